-- What the program calls.  Each call of advance() is one transaction, and is sent as one statement, so that no lock
-- ever waits for the client.

CREATE TABLE pg_temp.run AS
SELECT false AS has_widened, NULL::text[] AS old_snapshots, '{}'::text[] AS way_back, 0 AS tables, 0 AS keys,
	'{}'::text[] AS spoilt;

CREATE FUNCTION pg_temp.snapshot_holders() RETURNS TABLE (transaction text, pid integer) LANGUAGE sql AS $$
	SELECT virtualxid, pid FROM pg_stat_activity JOIN pg_locks USING (pid)
	WHERE datname = current_database() AND pid <> pg_backend_pid() AND backend_xmin IS NOT NULL AND usesysid IS NOT NULL
		AND virtualxid = virtualtransaction
$$;

-- A snapshot from before the mirroring began would miss rows in the copy.
CREATE FUNCTION pg_temp.old_snapshot() RETURNS text LANGUAGE sql AS $$
	UPDATE pg_temp.run SET old_snapshots = ARRAY(
		SELECT transaction FROM pg_temp.snapshot_holders()
		WHERE old_snapshots IS NULL OR transaction = ANY (old_snapshots));
	SELECT format('the transaction of process %s, which has an old snapshot', pid)
	FROM pg_temp.snapshot_holders(), pg_temp.run WHERE transaction = ANY (old_snapshots) ORDER BY pid LIMIT 1
$$;

-- From the result of run_locked(): NULL if it is done, and otherwise what to wait for, which may be nothing.
CREATE FUNCTION pg_temp.hindrance(busy oid) RETURNS text LANGUAGE sql STRICT AS $$
	SELECT CASE busy WHEN 0 THEN '' ELSE format('a lock on %s%s', busy::regclass,
		(SELECT ', which process ' || min(pid) || ' is using' FROM pg_temp.holders(busy, 'ACCESS EXCLUSIVE'))) END
$$;

-- Returns what hindrance() does.
CREATE FUNCTION pg_temp.do_step(step pg_temp.step, state jsonb) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	tables oid[] := pg_temp.tables_of(state);
	waiting text := CASE WHEN step.action IN ('copy', 'run') AND state IS NOT NULL THEN pg_temp.lagging_replica() END;
BEGIN
	IF pg_temp.storage_digest(tables) IS DISTINCT FROM state->>'storage' THEN
		RAISE SQLSTATE 'ID003';
	ELSIF waiting IS NOT NULL THEN
		RETURN waiting;
	END IF;

	CASE step.action
	WHEN 'watch' THEN
		waiting := pg_temp.hindrance(pg_temp.watch(state));
	WHEN 'copy' THEN
		waiting := CASE WHEN NOT pg_temp.copy_batch(step) THEN '' END;
	WHEN 'run' THEN
		PERFORM pg_temp.run_on_data(step.statement);
	WHEN 'run locked' THEN
		waiting := pg_temp.hindrance(pg_temp.attempt(
			ARRAY(SELECT to_regclass(unnest(step.lock_names))::oid),
			'ACCESS EXCLUSIVE', ARRAY[step.statement]));
	WHEN 'catch up' THEN
		PERFORM pg_temp.catch_up(tables);
	WHEN 'mirror' THEN
		UPDATE pg_temp.run SET old_snapshots = NULL;
		PERFORM pg_temp.catch_up(tables);
		BEGIN
			waiting := CASE WHEN pg_temp.is_nearly_caught_up(tables)
				THEN pg_temp.hindrance(pg_temp.set_mirroring(state, true)) ELSE '' END;
		EXCEPTION WHEN SQLSTATE 'ID002' THEN
			waiting := 'a moment with fewer writes';
		END;
	WHEN 'await' THEN
		waiting := pg_temp.old_snapshot();
	WHEN 'swap' THEN
		waiting := pg_temp.hindrance(pg_temp.swap(step));
		UPDATE pg_temp.run SET tables = run.tables + jsonb_array_length(state->'tables') WHERE waiting IS NULL;
	END CASE;

	DELETE FROM pg_temp.steps WHERE n = step.n AND waiting IS NULL;
	RETURN waiting;
END $$;

CREATE FUNCTION pg_temp.switch_keys(columns pg_temp.table_column[]) RETURNS oid LANGUAGE plpgsql AS $$
DECLARE
	wanted record;
	undoing text[];
	busy oid;
BEGIN
	SELECT d.* INTO wanted
	FROM unnest(columns) JOIN pg_temp.columns() USING (rel, num), idgen_catalog.key_default(rel, attname) d;
	undoing := ARRAY(
		SELECT format('ALTER TABLE %s ALTER %I SET DEFAULT nextval(%L);', rel::regclass, attname, sequence::regclass)
		FROM unnest(columns) k JOIN pg_temp.columns() USING (rel, num), pg_temp.old_sequences(ARRAY[k]));

	-- The survey's check holds for one layout, and an ID commits the server to that.
	EXECUTE 'SELECT ' || wanted.call;
	busy := pg_temp.attempt(
		pg_temp.plan_of(pg_temp.change_of(keys => pg_temp.with_heirs(columns)),
			wanted.generator, wanted.call), 'ACCESS EXCLUSIVE');
	UPDATE pg_temp.run SET way_back = way_back || undoing, keys = keys + cardinality(columns) WHERE busy IS NULL;
	RETURN busy;
END $$;

CREATE FUNCTION pg_temp.do_task(task pg_temp.tasks) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	busy oid;
BEGIN
	-- The application may have added a narrow column meanwhile, or made us give up a copy.
	IF (task.n IS NULL OR task.method IN ('sequences', 'switch')) AND (SELECT has_widened FROM pg_temp.run) THEN
		UPDATE pg_temp.run SET has_widened = false;
		PERFORM pg_temp.stop_at(ARRAY(SELECT text FROM pg_temp.survey() WHERE section = 'obstacle'));
		RETURN NULL;
	END IF;

	CASE task.method
	WHEN 'copy' THEN
		busy := pg_temp.remove_traces();
		PERFORM pg_temp.begin_copy(task.columns, task.arguments) WHERE busy IS NULL;
	WHEN 'switch' THEN
		busy := pg_temp.switch_keys(task.columns);
	ELSE
		busy := pg_temp.attempt(
			pg_temp.plan_of(pg_temp.change_of('{}', task.columns, task.arguments)), 'ACCESS EXCLUSIVE');
		UPDATE pg_temp.run SET tables = tables + 1 WHERE task.method = 'rewrite' AND busy IS NULL;
	END CASE;

	UPDATE pg_temp.run SET has_widened = true WHERE task.method NOT IN ('sequences', 'switch');
	DELETE FROM pg_temp.tasks WHERE n = task.n AND busy IS NULL;
	RETURN pg_temp.hindrance(busy);
END $$;

CREATE FUNCTION pg_temp.next_task() RETURNS SETOF pg_temp.tasks LANGUAGE sql AS $$
	SELECT * FROM pg_temp.tasks ORDER BY n LIMIT 1
$$;

CREATE FUNCTION pg_temp.give_up_copy(subject text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
	IF (SELECT cardinality(array_positions(spoilt, subject)) >= 3 FROM pg_temp.run) THEN
		RAISE object_in_use USING MESSAGE = format('%s keeps being altered, truncated or rewritten', subject),
			HINT = 'Pause what does that, and run the command again.';
	END IF;
	DELETE FROM pg_temp.steps;
	UPDATE pg_temp.run SET has_widened = true, spoilt = spoilt || subject;
	RETURN format('%s was altered, truncated or rewritten meanwhile, so its copy will begin again', subject);
END $$;

-- After a swap there is no going back, so a constraint that old rows break stays NOT VALID.  A partitioned table's
-- foreign key would then scan its partitions under a lock, so that is left to the user too.
CREATE FUNCTION pg_temp.give_up_step(step pg_temp.step, error text) RETURNS text LANGUAGE sql AS $$
	WITH left_out AS (DELETE FROM pg_temp.steps WHERE n = step.n OR action = 'run locked' RETURNING n, statement)
	SELECT format('%s; once that is mended, run: %s;', error, string_agg(statement, '; ' ORDER BY n)) FROM left_out
$$;

-- An abort gives up a copy that has not been swapped in, but still checks the foreign keys of one that has.
CREATE FUNCTION pg_temp.advance_copy(OUT waiting_for text, OUT notice text) LANGUAGE plpgsql AS $$
DECLARE
	step pg_temp.step := (SELECT ROW(s.*)::pg_temp.step FROM pg_temp.steps s ORDER BY n LIMIT 1);
	state jsonb := (SELECT s.state FROM pg_temp.steps s WHERE action = 'swap');
BEGIN
	UPDATE pg_temp.run SET has_widened = true WHERE NOT has_widened AND NOT pg_temp.has_option('abort');
	DELETE FROM pg_temp.tasks WHERE columns[1].rel = ANY (pg_temp.tables_of(state)) AND method = 'copy';
	IF step.n IS NULL OR (state IS NOT NULL AND pg_temp.has_option('abort')) THEN
		waiting_for := pg_temp.hindrance(pg_temp.remove_traces());
	ELSE
		waiting_for := pg_temp.do_step(step, state);
	END IF;
EXCEPTION WHEN OTHERS THEN
	-- A table that changes after the step has checked it can make the step fail in any way.
	IF SQLSTATE = 'ID003' OR pg_temp.storage_digest(pg_temp.tables_of(state)) IS DISTINCT FROM state->>'storage' THEN
		notice := pg_temp.give_up_copy(coalesce(pg_temp.name_of(pg_temp.tables_of(state)), 'a table'));
	ELSIF state IS NULL AND step.n IS NOT NULL AND SQLSTATE ~ '^(23|42)' THEN
		notice := pg_temp.give_up_step(step, SQLERRM);
	ELSE
		RAISE;
	END IF;
END $$;

-- Each task counts for a quarter more, for validating its constraints, and a megabyte, as even an empty one takes time.
CREATE FUNCTION pg_temp.progress(OUT next_step text, OUT bytes_left bigint) LANGUAGE plpgsql AS $$
BEGIN
	SELECT coalesce(sum(1.25 * bytes + 1e6), 0) INTO bytes_left FROM pg_temp.tasks;
	IF pg_temp.open_steps() THEN
		SELECT coalesce((array_agg(label ORDER BY n))[1], 'tidying up'), bytes_left + coalesce(sum(bytes), 0)
		INTO next_step, bytes_left FROM pg_temp.steps;
	ELSE
		SELECT CASE
			WHEN has_widened AND coalesce(method, 'switch') IN ('sequences', 'switch')
				THEN 'checking that nothing narrow is left'
			ELSE CASE method WHEN 'copy' THEN 'preparing ' WHEN 'switch' THEN 'switching ' ELSE 'widening ' END
				|| subject END
		INTO next_step FROM pg_temp.run LEFT JOIN pg_temp.next_task() ON true;
	END IF;
END $$;

-- The next step is NULL at the end.
CREATE FUNCTION pg_temp.advance(OUT next_step text, OUT bytes_left bigint, OUT waiting_for text, OUT notice text)
LANGUAGE plpgsql AS $$
BEGIN
	IF pg_temp.open_steps() THEN
		SELECT * INTO waiting_for, notice FROM pg_temp.advance_copy();
	ELSIF pg_temp.has_option('abort') THEN
		waiting_for := pg_temp.hindrance(pg_temp.remove_traces());
	ELSE
		waiting_for := pg_temp.do_task((SELECT task FROM pg_temp.next_task() task));
	END IF;
	SELECT * INTO next_step, bytes_left FROM pg_temp.progress();
	next_step := coalesce(next_step, CASE WHEN waiting_for IS NOT NULL THEN 'tidying up' END);
END $$;

CREATE FUNCTION pg_temp.summary() RETURNS SETOF pg_temp.line LANGUAGE sql AS $$
	SELECT 'summary', format('Tables widened: %s. Keys switched to Snowflakes: %s.', tables, keys) FROM pg_temp.run
	UNION ALL
	SELECT 'way back', unnest(way_back) FROM pg_temp.run
$$;

-- A key is as full as its sequence, against the narrowest column that its values must fit.
CREATE FUNCTION pg_temp.status() RETURNS SETOF pg_temp.line LANGUAGE plpgsql AS $$
BEGIN
	RETURN QUERY
		SELECT 'key', format('%s: %s', pg_temp.column_name(key.rel, key.num), CASE
			WHEN sequence IS NULL AND narrowest IS NULL THEN 'Snowflakes'
			WHEN sequence IS NULL THEN format('Snowflakes, which do not fit %s', narrowest)
			WHEN NOT has_sequence_privilege(sequence, 'SELECT, USAGE') THEN 'its sequence is closed to this role'
			WHEN ceiling > 2147483647 THEN 'bigint, from a sequence'
			ELSE format('%s%% full, at %s of %s, the most for %s', trunc(100.0 * used / ceiling, 1), used, ceiling,
				CASE WHEN ceiling = room THEN narrowest ELSE sequence::regclass::text END) END)
		FROM unnest(pg_temp.requested_keys()) key
			LEFT JOIN LATERAL (SELECT sequence FROM pg_temp.old_sequences(ARRAY[key]) LIMIT 1) s ON true
			LEFT JOIN pg_sequence ON seqrelid = sequence
			LEFT JOIN LATERAL (
				SELECT pg_temp.column_name(rel, num), CASE typlen WHEN 2 THEN 32767 ELSE 2147483647 END
				FROM unnest(pg_temp.linked(ARRAY[key])) col JOIN pg_temp.columns() USING (rel, num)
					JOIN pg_type t ON t.oid = type
				WHERE narrow ORDER BY 2, col <> key, attinhcount LIMIT 1) n(narrowest, room) ON true,
			LATERAL (SELECT nullif(least(room, seqmax), 0), CASE WHEN has_sequence_privilege(sequence, 'SELECT, USAGE')
				THEN coalesce(pg_sequence_last_value(sequence), 0) END) u(ceiling, used)
		ORDER BY used::numeric / ceiling DESC NULLS LAST, pg_temp.column_name(key.rel, key.num) COLLATE "C";

	RETURN QUERY SELECT 'migration', format('Running, in process %s.', pid) FROM pg_locks
	WHERE locktype = 'advisory' AND granted
		AND (classid::bigint << 32 | objid::bigint, objsubid) = (pg_temp.run_lock(), 1)
		AND database = (SELECT oid FROM pg_database WHERE datname = current_database());
	RETURN QUERY SELECT 'migration', pg_temp.unfinished();
END $$;

CREATE FUNCTION pg_temp.unfinished() RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
	IF pg_temp.open_steps() THEN
		RETURN QUERY SELECT format(
			'Unfinished: %s, with %s left to copy or index. Writes are logged until it is finished or aborted.',
			next_step, pg_size_pretty(bytes_left)) FROM pg_temp.progress();
		DROP VIEW pg_temp.steps;
	END IF;
EXCEPTION WHEN insufficient_privilege THEN
	RETURN NEXT format('Unfinished: %s.', SQLERRM);
END $$;

CREATE FUNCTION pg_temp.run_lock() RETURNS bigint LANGUAGE sql AS $$
	SELECT x'696467656e206d69'::bigint -- "idgen mi"
$$;

-- The session of a run that was killed takes a moment to notice.
CREATE FUNCTION pg_temp.begin_run() RETURNS void LANGUAGE plpgsql SET lock_timeout = '5s' AS $$
BEGIN
	PERFORM pg_advisory_lock(pg_temp.run_lock());
EXCEPTION WHEN lock_not_available THEN
	RAISE lock_not_available USING MESSAGE = 'another pg_idgen migrate is running in this database',
		HINT = 'Let it finish, or stop it. --status tells its process.';
END $$;
