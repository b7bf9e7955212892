-- The steps by which a table is copied and swapped.  They are rows in the table idgen_migration, and each is deleted by
-- the transaction that does it.  So wherever a run ends, or whatever a failover loses, the next goes on from there.

-- The actions, in their order:
--   watch       puts the trigger on the originals
--   copy        copies one table, a batch in each transaction
--   run         runs a statement that holds up no query, such as an index build on a shadow
--   catch up    applies the log to the shadows
--   mirror      catches up until the log is short, and makes the trigger mirror
--   await       waits for older snapshots
--   swap        puts the shadows in place, and adds the steps that validate constraints
--   run locked  runs a statement under short locks
CREATE TYPE pg_temp.step AS (
	n integer,
	action text,
	label text,
	statement text,
	rel oid,
	bytes bigint,      -- that it has yet to handle, for the progress bar
	next_block bigint, -- of a copy
	end_block bigint,
	state jsonb,       -- of the swap: what is copied, digests that tell whether that has changed, and retries left
	lock_names text[]  -- of 'run locked'; not OIDs, as the swap changes those
);

-- The table holds SQL, so we believe only one of our own.  Once it is open, it is the view pg_temp.steps.
CREATE FUNCTION pg_temp.open_steps() RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
	begun record;
BEGIN
	IF to_regclass('pg_temp.steps') IS NOT NULL THEN
		RETURN true;
	END IF;
	SELECT oid::regclass AS name, pg_get_userbyid(relowner) AS owner INTO begun FROM pg_class
	WHERE relname = 'idgen_migration' AND relpersistence = 'p'
		AND obj_description(oid, 'pg_class') ~ '^pg_idgen migrate'
	ORDER BY pg_get_userbyid(relowner) = current_user DESC;

	IF begun.name IS NULL THEN
		RETURN false;
	ELSIF begun.owner <> current_user THEN
		RAISE insufficient_privilege USING MESSAGE = format('role "%s" has begun a migration here', begun.owner),
			DETAIL = format('Its steps are in %s.', begun.name), HINT = 'Finish or abort it as that role.';
	END IF;
	EXECUTE format('CREATE TEMPORARY VIEW steps AS TABLE %s', begun.name);
	RETURN true;
END $$;

-- Tables are created before the copy.  The rest is built after it, indexes first, as a view can need a primary key.
CREATE FUNCTION pg_temp.shadow_steps(change pg_temp.change)
RETURNS TABLE (stage text, label text, statement text, bytes bigint) LANGUAGE sql STABLE AS $$
	WITH names AS MATERIALIZED (
		SELECT ARRAY(SELECT name FROM unnest(change.remade) WHERE prebuilt AND class = 'pg_class'::regclass) AS names
	),
	definitions AS (
		SELECT (thing).*, statement, ordinality FROM pg_temp.definitions(change) WITH ORDINALITY WHERE (thing).prebuilt
	),
	finishes AS (
		SELECT object, kind, array_to_string(ARRAY(SELECT pg_temp.column_settings(object) WHERE kind <> 'VIEW')
			|| pg_temp.revoke_and_set_owner(kind, name, owner), '; ') AS finish
		FROM pg_temp.owned_things(change) WHERE prebuilt
	)
	SELECT stage, label, pg_temp.redirect(statement, names, false), bytes
	FROM names, (
		SELECT 1, ordinality, 'create', NULL, statement, 0 FROM pg_temp.shadow_statements(change, false) WITH ORDINALITY
		UNION ALL
		SELECT 2, 0, 'create', NULL, finish, 0 FROM finishes WHERE kind = 'TABLE'
		UNION ALL
		-- A publication would refuse a DELETE without a replica identity.
		SELECT 2, 0, 'create', NULL, format('ALTER TABLE ONLY %s REPLICA IDENTITY FULL', rel::regclass), 0
		FROM unnest(pg_temp.leaf_tables(change.copied)) rel
		UNION ALL
		SELECT CASE WHEN host = ANY (change.copied) THEN 3 ELSE 6 END, ordinality, 'build', 'building index ' || name,
			pg_temp.widen_casts(pg_temp.index_definition(object, pg_temp.shadow_own_name(name)), change),
			pg_relation_size(object)
		FROM definitions WHERE kind = 'INDEX'
		UNION ALL
		SELECT 4, ordinality, 'build', 'attaching the indexes of partitions', statement, 0
		FROM pg_temp.index_attachments(change) WITH ORDINALITY attachments(statement, ordinality)
		UNION ALL
		SELECT 5, ordinality, 'build', 'preparing ' || name,
			format('SET LOCAL search_path = pg_catalog, pg_temp; %s; %s', statement, finish), 0
		FROM definitions JOIN finishes USING (object, kind)
		UNION ALL
		SELECT 7, ordinality, 'fill', 'filling ' || name,
			format('SET LOCAL row_security = on; REFRESH MATERIALIZED VIEW %s; ANALYZE %1$s', name),
			pg_table_size(object)
		FROM definitions JOIN pg_class c ON c.oid = object WHERE relkind = 'm' AND relispopulated
	) steps(step, place, stage, label, statement, bytes)
	ORDER BY step, place, statement COLLATE "C"
$$;

CREATE FUNCTION pg_temp.shape_digest(change pg_temp.change) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
	RETURN (
		SELECT encode(sha256(convert_to(string_agg(statement, ';'), 'UTF8')), 'hex') FROM pg_temp.shadow_steps(change));
END $$;

CREATE FUNCTION pg_temp.plan_steps(change pg_temp.change, OUT creation text[], OUT steps pg_temp.step[])
LANGUAGE plpgsql STABLE AS $$
DECLARE
	subject text := pg_temp.name_of(change.copied);
	leaves oid[] := pg_temp.leaf_tables(change.copied);
BEGIN
	creation := ARRAY(SELECT statement FROM pg_temp.shadow_steps(change) WHERE stage = 'create')
		|| ARRAY(SELECT pg_temp.watch_statements(unnest(leaves)));
	steps := ARRAY(
		SELECT (row_number() OVER (), action, label, statement, rel, bytes, 0, 0,
			CASE action WHEN 'swap' THEN jsonb_build_object(
				'tables', change.copied, 'columns', change.widened::text, 'arguments', change.arguments::text,
				'shape', pg_temp.shape_digest(change), 'storage', pg_temp.storage_digest(change.copied), 'retries', 3)
			END, NULL)::pg_temp.step
		FROM (
			SELECT 'watch', 'preparing ' || subject, NULL, NULL::oid, 0
			UNION ALL
			SELECT 'copy', 'copying ' || rel::regclass, NULL, rel, pg_table_size(rel) FROM unnest(leaves) rel
			UNION ALL
			SELECT 'run', 'indexing the copy of ' || subject,
				format('CREATE INDEX ON %s (idgen_ctid)', pg_temp.shadow_of(rel)), NULL, 0
			FROM unnest(leaves) rel
			UNION ALL
			-- The batches come from many snapshots, so a unique index needs this first.
			SELECT 'catch up', 'indexing the copy of ' || subject, NULL, NULL, 0
			UNION ALL
			SELECT 'run', label, statement, NULL, bytes FROM pg_temp.shadow_steps(change) WHERE stage = 'build'
			UNION ALL
			SELECT 'run', 'analyzing ' || subject, 'ANALYZE ' || pg_temp.shadow_of(rel), NULL, 0
			FROM pg_class c JOIN unnest(change.copied) rel ON c.oid = rel WHERE NOT relispartition
			UNION ALL
			SELECT 'catch up', 'catching up with ' || subject, NULL, NULL, 0
			UNION ALL
			SELECT 'run', label, statement, NULL, bytes FROM pg_temp.shadow_steps(change) WHERE stage = 'fill'
			UNION ALL
			VALUES ('mirror', 'catching up with ' || subject, NULL, NULL::oid, 0),
				('await', 'swapping ' || subject, NULL, NULL, 0),
				('swap', 'swapping ' || subject, NULL, NULL, pg_temp.size_of(change.copied) / 4)
		) steps(action, label, statement, rel, bytes));
END $$;

CREATE FUNCTION pg_temp.begin_copy(columns pg_temp.table_column[], arguments pg_temp.argument[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
	planned record;
	statement text;
BEGIN
	SELECT p.*, (SELECT format('%s.idgen_migration', relnamespace::regnamespace)
		FROM pg_class WHERE oid = change.copied[1]) AS name
	INTO planned FROM pg_temp.change_of('{}', columns, arguments, by_copy => true) change, pg_temp.plan_steps(change) p
	WHERE change.copied <> '{}';
	IF NOT FOUND THEN
		RETURN;
	END IF;

	FOREACH statement IN ARRAY planned.creation LOOP
		EXECUTE statement;
	END LOOP;
	EXECUTE format('CREATE TABLE %s (LIKE pg_temp.step, PRIMARY KEY (n)); COMMENT ON TABLE %1$s IS %L; %s',
		planned.name, 'pg_idgen migrate is under way; run it again to finish, or with --abort',
		pg_temp.revoke_and_set_owner('TABLE', planned.name, (SELECT oid FROM pg_roles WHERE rolname = current_user)));
	PERFORM pg_temp.open_steps();
	INSERT INTO pg_temp.steps SELECT * FROM unnest(planned.steps);
	UPDATE pg_temp.log_floor SET floor = '0';
END $$;

CREATE FUNCTION pg_temp.as_statements(texts text[]) RETURNS pg_temp.statement[] LANGUAGE sql AS $$
	SELECT ARRAY(SELECT ('locked', text, NULL)::pg_temp.statement FROM unnest(texts) text)
$$;

-- It returns every two seconds, so that the program can tell what it waits for.
CREATE FUNCTION pg_temp.attempt(plan pg_temp.plan, mode text) RETURNS oid LANGUAGE sql AS $$
	SELECT pg_temp.run_locked(plan, mode, pg_temp.users_path(), clock_timestamp() + '2 s')
$$;

CREATE FUNCTION pg_temp.attempt(relations oid[], mode text, statements text[]) RETURNS oid LANGUAGE sql AS $$
	SELECT pg_temp.attempt((NULL, pg_temp.as_statements(statements), relations, '{}', NULL)::pg_temp.plan, mode)
$$;

-- By name, so that it also finds what has lost its steps.  Our own tables are locked too, so that autovacuum yields.
CREATE FUNCTION pg_temp.remove_traces() RETURNS oid LANGUAGE sql AS $$
	SELECT pg_temp.attempt(
		ARRAY(SELECT tgrelid FROM pg_trigger WHERE tgname = '_idgen_copy') || tables, 'ACCESS EXCLUSIVE',
		ARRAY(SELECT format('DROP FUNCTION %s CASCADE', oid::regprocedure) FROM pg_proc
			WHERE proname ~ '^idgen_[0-9a-f]{16}$' AND pg_has_role(proowner, 'USAGE'))
		|| ARRAY(SELECT format('DROP TABLE IF EXISTS %s CASCADE', unnest(tables)::regclass)))
	FROM (
		SELECT array_agg(oid) FROM pg_class
		WHERE relkind IN ('r', 'p') AND pg_has_role(relowner, 'USAGE') AND relpersistence <> 't'
			AND (relname ~ '^idgen_[0-9a-f]{16}(_log)?$'
				OR (relname = 'idgen_migration' AND obj_description(oid, 'pg_class') ~ '^pg_idgen migrate'))
	) ours(tables)
$$;

CREATE FUNCTION pg_temp.tables_of(state jsonb) RETURNS oid[] LANGUAGE sql AS $$
	SELECT ARRAY(SELECT jsonb_array_elements_text(state->'tables')::oid)
$$;

CREATE FUNCTION pg_temp.drain_statement(state jsonb, must_be_empty boolean DEFAULT false) RETURNS text
LANGUAGE sql AS $$
	SELECT format('SELECT pg_temp.drain(%L, %L, %L)', pg_temp.tables_of(state), state->>'storage', must_be_empty)
$$;

CREATE FUNCTION pg_temp.watch(state jsonb) RETURNS oid LANGUAGE plpgsql AS $$
DECLARE
	tables oid[] := pg_temp.tables_of(state);
	busy oid := pg_temp.attempt(tables, 'SHARE ROW EXCLUSIVE',
		pg_temp.drain_statement(state) || ARRAY(SELECT pg_temp.trigger_statement(unnest(pg_temp.leaf_tables(tables)))));
BEGIN
	-- Rows beyond the present end will all be in the log.
	IF busy IS NULL THEN
		UPDATE pg_temp.steps SET end_block = pg_relation_size(rel) / current_setting('block_size')::integer
		WHERE action = 'copy';
		UPDATE pg_temp.steps s SET state = s.state || jsonb_build_object('storage', pg_temp.storage_digest(tables))
		WHERE action = 'swap';
	END IF;
	RETURN busy;
END $$;

-- Returns whether the table is done.  A batch is about 8 MB, with what is stored out of line.
CREATE FUNCTION pg_temp.copy_batch(step pg_temp.step) RETURNS boolean LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
	left_over bigint := step.end_block - step.next_block;
	blocks bigint := least(left_over, greatest(1, (8e6 * left_over / greatest(step.bytes, 1))::bigint));
BEGIN
	PERFORM pg_temp.run_on_data(format($sql$%s WHERE ctid >= '(%s,0)'::tid AND ctid < '(%s,0)'::tid$sql$,
		pg_temp.insert_text(step.rel), step.next_block, step.next_block + blocks));
	UPDATE pg_temp.steps SET next_block = next_block + blocks,
		bytes = bytes::numeric * (left_over - blocks) / greatest(left_over, 1)
	WHERE n = step.n;
	RETURN blocks = left_over;
END $$;

CREATE FUNCTION pg_temp.set_mirroring(state jsonb, mirrors boolean) RETURNS oid LANGUAGE sql AS $$
	SELECT pg_temp.attempt(pg_temp.tables_of(state), 'SHARE ROW EXCLUSIVE',
		ARRAY(SELECT pg_temp.drain_statement(state) WHERE mirrors)
		|| ARRAY(SELECT pg_temp.trigger_function(unnest(pg_temp.leaf_tables(pg_temp.tables_of(state))), mirrors)))
$$;

CREATE FUNCTION pg_temp.stop_at(obstacles text[]) RETURNS void LANGUAGE plpgsql STABLE AS $$
BEGIN
	IF obstacles <> '{}' THEN
		RAISE dependent_objects_still_exist USING MESSAGE = 'the schema has changed, and the migration cannot go on',
			DETAIL = array_to_string(obstacles, '; '),
			HINT = 'The application works as before. Change what is listed, and run the command again.';
	END IF;
END $$;

-- Raises ID003 if the shadows no longer have the shape of their originals.
--
-- An open snapshot would not see what the swap itself takes from the log, so the swap wants the log empty.  It gives in
-- after a few retries, as some applications make mirroring fall back on the log all the time.
CREATE FUNCTION pg_temp.swap_plan(state jsonb) RETURNS pg_temp.plan LANGUAGE plpgsql STABLE AS $$
DECLARE
	change pg_temp.change := pg_temp.change_of('{}', (state->>'columns')::pg_temp.table_column[],
		(state->>'arguments')::pg_temp.argument[], by_copy => true);
	leaves oid[] := pg_temp.leaf_tables(change.copied);
	plan pg_temp.plan;
BEGIN
	PERFORM pg_temp.stop_at(ARRAY(SELECT pg_temp.obstacles(change) UNION SELECT pg_temp.copy_obstacles(change)));
	IF pg_temp.shape_digest(change) IS DISTINCT FROM state->>'shape' THEN
		RAISE SQLSTATE 'ID003';
	END IF;

	plan := pg_temp.plan_of(change);

	-- In the order in which a mirroring writer takes them.
	plan.relations := plan.relations
		|| ARRAY(SELECT pg_temp.shadow_of(rel)::regclass::oid FROM unnest(change.copied) rel)
		|| ARRAY(SELECT (pg_temp.shadow_of(rel) || '_log')::regclass::oid FROM unnest(leaves) rel);
	plan.fingerprint := pg_temp.fingerprint(plan.relations, plan.routines);
	plan.statements := pg_temp.as_statements(pg_temp.drain_statement(state, (state->'retries')::integer > 0)
		|| ARRAY(SELECT format('DROP TRIGGER _idgen_copy ON %s; DROP FUNCTION %s; DROP TABLE %2$s_log; '
			'ALTER TABLE ONLY %2$s REPLICA IDENTITY DEFAULT', rel::regclass, pg_temp.shadow_of(rel))
			FROM unnest(leaves) rel)
		|| ARRAY(SELECT format('ALTER TABLE %s DROP COLUMN idgen_ctid', pg_temp.shadow_of(rel))
			FROM unnest(change.copied) rel WHERE NOT EXISTS (SELECT FROM pg_inherits WHERE inhrelid = rel)))
		|| plan.statements;
	RETURN plan;
END $$;

CREATE FUNCTION pg_temp.swap(step pg_temp.step) RETURNS oid LANGUAGE plpgsql AS $$
DECLARE
	plan pg_temp.plan := pg_temp.swap_plan(step.state);
	label text := 'checking the constraints of ' || pg_temp.name_of((plan.change).copied);
	busy oid;
	later pg_temp.step[] := ARRAY(
		SELECT (step.n + place, CASE stage WHEN 'later' THEN 'run' ELSE 'run locked' END, label, text, NULL,
			step.bytes / count(*) OVER (), 0, 0, NULL, ARRAY(
				SELECT rel::regclass::text
				FROM pg_temp.descendants(host || ARRAY(SELECT confrelid FROM pg_constraint WHERE conrelid = host))
				WHERE stage <> 'later' AND rel <> 0 ORDER BY level))::pg_temp.step
		FROM unnest(plan.statements) WITH ORDINALITY s(stage, text, host, place) WHERE stage ~ '^later');
BEGIN
	busy := pg_temp.attempt(plan, 'ACCESS EXCLUSIVE');
	IF busy IS NULL THEN
		INSERT INTO pg_temp.steps SELECT * FROM unnest(later);
	END IF;
	RETURN busy;
EXCEPTION WHEN SQLSTATE 'ID002' THEN
	-- Mirroring has fallen back on the log.  Catching up without a lock needs it switched off.  So the two steps
	-- before this one come again, and until then the swap is not done.
	busy := pg_temp.set_mirroring(step.state, false);
	IF busy IS NULL THEN
		INSERT INTO pg_temp.steps (n, action, label, bytes)
		VALUES (step.n - 2, 'mirror', step.label, 0), (step.n - 1, 'await', step.label, 0);
		UPDATE pg_temp.steps SET state = state || jsonb_build_object('retries', (state->'retries')::integer - 1)
		WHERE n = step.n;
	END IF;
	RETURN coalesce(busy, 0);
END $$;
