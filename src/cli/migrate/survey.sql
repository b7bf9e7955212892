-- Divides a migration into tasks, finds all obstacles, and tells the plan.  A foreign key works between an integer and
-- a bigint, so each table can be swapped by itself, in a moment, and needs its disk space twice only until then.

-- The method is 'arguments', 'copy', 'rewrite', 'sequences' or 'switch'.  The last two wait until all else is wide.
CREATE TABLE pg_temp.tasks (
	n serial,
	method text,
	subject text,
	columns pg_temp.table_column[] DEFAULT '{}',
	arguments pg_temp.argument[] DEFAULT '{}',
	bytes bigint DEFAULT 0
);

CREATE TYPE pg_temp.line AS (section text, text text);

CREATE FUNCTION pg_temp.size_of(tables oid[]) RETURNS bigint LANGUAGE sql AS $$
	SELECT coalesce(sum(pg_total_relation_size(rel)), 0)::bigint FROM unnest(tables) rel
$$;

CREATE FUNCTION pg_temp.name_of(tables oid[]) RETURNS text LANGUAGE sql STABLE AS $$
	SELECT string_agg(rel::regclass::text, ', ' ORDER BY rel::regclass::text COLLATE "C") FROM unnest(tables) rel
	WHERE NOT EXISTS (SELECT FROM pg_inherits WHERE inhrelid = rel AND inhparent = ANY (tables))
$$;

-- Some things work only if all their tables change at once: a routine that returns their IDs, and a query that needs
-- equal types, as recursion and arrays do.  A materialized view would be filled again for each table.
CREATE FUNCTION pg_temp.groups(linked pg_temp.table_column[], results pg_temp.argument[])
RETURNS TABLE (tables oid[], arguments pg_temp.argument[]) LANGUAGE sql STABLE AS $$
	WITH RECURSIVE families(members) AS MATERIALIZED (
		SELECT DISTINCT pg_temp.relatives(ARRAY[rel])
		FROM (SELECT DISTINCT rel FROM unnest(linked) JOIN pg_temp.columns() USING (rel, num)
			WHERE narrow AND attinhcount = 0) tops
	),
	reach AS MATERIALIZED (
		SELECT members, object, kind FROM families, pg_temp.dependents_of(tables => members)
		WHERE kind ~ 'TABLE|VIEW|RULE|POLICY'
	),
	ties(members, tie) AS MATERIALIZED (
		-- In a tree, 1005 and 1007 are the narrow array types, and a sublink of type 6 is ARRAY(SELECT ...).
		SELECT members, object FROM reach
			LEFT JOIN pg_class c ON c.oid = object
			LEFT JOIN pg_rewrite r ON r.oid = object OR (kind ~ 'VIEW' AND ev_class = object)
			LEFT JOIN pg_policy p ON p.oid = object
		WHERE (relkind = 'm' AND relispopulated)
			OR concat(ev_action, polqual, polwithcheck) ~ ':hasRecursive true|type(id)? 100[57] |:subLinkType 6 '
		UNION
		SELECT members, routine FROM reach JOIN pg_temp.routines_naming(ARRAY(SELECT object FROM reach)) ON rel = object
			JOIN pg_proc p ON p.oid = routine
		WHERE (pronamespace, proname) IN (SELECT schema, routine FROM unnest(results))
	),
	joined(members, other) AS (
		SELECT members, members FROM families
		UNION
		SELECT joined.members, b.members FROM joined JOIN ties a ON a.members = other JOIN ties b USING (tie)
	)
	SELECT DISTINCT tables, ARRAY(
		SELECT DISTINCT result FROM unnest(results) result
			JOIN pg_proc p ON (pronamespace, proname) = (result.schema, result.routine)
			JOIN ties ON tie = p.oid
		WHERE members <@ tables)
	FROM (SELECT array_agg(rel ORDER BY rel) FROM joined, unnest(other) rel GROUP BY members) merged(tables)
$$;

CREATE FUNCTION pg_temp.copy_obstacles(change pg_temp.change) RETURNS SETOF text LANGUAGE sql STABLE AS $$
	SELECT format('%s %s', pg_describe_object(class, object, 0), reason) FROM (
		SELECT c.tableoid, c.oid, CASE
			WHEN relkind = 'f' THEN 'is on another server, and cannot be copied'
			WHEN reloftype <> 0 THEN format('comes from the type %s', reloftype::regtype)
			WHEN NOT has_table_privilege(c.oid, 'SELECT') THEN 'cannot be read by this role'
			WHEN reltablespace <> 0 AND NOT has_tablespace_privilege(reltablespace, 'CREATE')
				THEN 'is in a tablespace that is closed to this role'
			WHEN EXISTS (SELECT FROM pg_depend
				WHERE (classid, objid, deptype) = ('pg_namespace'::regclass, relnamespace, 'e'))
				THEN 'is in the schema of an extension, which would not know its copy'
			WHEN EXISTS (SELECT FROM pg_subscription_rel WHERE srrelid = c.oid)
				THEN 'is filled by a subscription, which would not know its copy; widen it with ALTER TABLE'
			ELSE (
				SELECT format('has a copy for a while, which publication %I would send to subscribers that lack it; '
					'list the tables in it by name', min(pubname))
				FROM pg_publication p
				WHERE (puballtables OR EXISTS (
					SELECT FROM pg_publication_namespace WHERE (pnpubid, pnnspid) = (p.oid, relnamespace)))
					AND EXISTS (SELECT FROM pg_replication_slots WHERE database = current_database()
						AND plugin = 'pgoutput')
				HAVING count(*) > 0) END
		FROM pg_class c WHERE c.oid = ANY (change.copied)
		UNION
		SELECT 'pg_class'::regclass, rel,
			'hides rows from its owner; use a role with BYPASSRLS, or NO FORCE ROW LEVEL SECURITY'
		FROM (SELECT unnest(change.copied) UNION SELECT pg_temp.foreign_key_ends(change)) read(rel)
		WHERE row_security_active(rel)
		UNION
		SELECT d.class, d.object, format('needs %s, which must be made again', needed.name)
		FROM unnest(change.remade) needed, pg_temp.direct_dependents(needed.class, needed.object) d
			JOIN unnest(change.remade) shadowed ON (shadowed.class, shadowed.object) = (d.class, d.object)
		WHERE shadowed.prebuilt AND NOT needed.prebuilt
		UNION
		SELECT class, object, 'needs something that must be made again, and would take too long to build'
		FROM unnest(change.remade) JOIN pg_class c ON c.oid = host
		WHERE kind = 'INDEX' AND NOT prebuilt AND relkind <> 'm'
		UNION
		-- Until the swap, a shadow has another name and one more column.
		SELECT class, object,
			'uses whole rows or names of a table, and a materialized view needs it; empty that with REFRESH ... WITH '
			'NO DATA first'
		FROM unnest(change.remade)
		WHERE CASE WHEN prebuilt
			AND kind ~ 'VIEW' THEN pg_get_viewdef(object) ~ '\.\*|\m(tableoid|ctid)\M|::regclass|ROW\(.*\)::' END
		UNION
		-- A shadow has no grants or policies yet when a materialized view is filled from it.
		SELECT class, object, 'would not see the same rows in the copies; empty it with REFRESH ... WITH NO DATA first'
		FROM pg_temp.owned_things(change) filled
		WHERE kind = 'MATERIALIZED VIEW' AND prebuilt AND EXISTS (
			SELECT FROM unnest(change.remade) source
				JOIN pg_class c ON (source.class, source.object) = (c.tableoid, c.oid)
			WHERE source.prebuilt AND (relowner <> filled.owner OR relforcerowsecurity))
	) found(class, object, reason)
	WHERE reason IS NOT NULL
$$;

CREATE FUNCTION pg_temp.rewrites_quickly(change pg_temp.change) RETURNS boolean LANGUAGE sql AS $$
	SELECT pg_temp.size_of(ARRAY(SELECT rel FROM unnest(change.widened) UNION SELECT pg_temp.foreign_key_ends(change)
		UNION SELECT host FROM unnest(change.remade) WHERE kind IN ('INDEX', 'CONSTRAINT'))) <= 512 * 1024
		AND NOT EXISTS (SELECT FROM unnest(change.remade) JOIN pg_class c ON kind = 'MATERIALIZED VIEW'
			AND c.oid = object WHERE relispopulated)
$$;

-- Even a small table is copied if it can be, as a rewrite makes it look empty to a transaction with an older snapshot.
CREATE FUNCTION pg_temp.add_table_task(tables oid[], linked pg_temp.table_column[], arguments pg_temp.argument[])
RETURNS SETOF pg_temp.line LANGUAGE plpgsql AS $$
DECLARE
	columns pg_temp.table_column[] := ARRAY(SELECT col FROM unnest(linked) col WHERE col.rel = ANY (tables));
	subject text := pg_temp.name_of(tables);
	change pg_temp.change;
	in_place pg_temp.change;
	obstacles text[];
BEGIN
	-- The rollback lets go of the locks that reading definitions takes.
	BEGIN
		change := pg_temp.change_of('{}', columns, arguments, by_copy => true);
		obstacles := ARRAY(SELECT pg_temp.obstacles(change) UNION SELECT * FROM pg_temp.copy_obstacles(change));
		IF obstacles <> '{}' THEN
			in_place := pg_temp.change_of('{}', columns, arguments);
			IF pg_temp.rewrites_quickly(in_place) AND NOT EXISTS (SELECT pg_temp.obstacles(in_place)) THEN
				change := in_place;
				obstacles := '{}';
			END IF;
		END IF;
		RAISE SQLSTATE 'ID000';
	EXCEPTION WHEN SQLSTATE 'ID000' THEN
	END;

	INSERT INTO pg_temp.tasks
	VALUES (DEFAULT, CASE change.copied WHEN '{}' THEN 'rewrite' ELSE 'copy' END, subject, columns, arguments,
		pg_temp.size_of(tables || ARRAY(SELECT object FROM unnest(change.remade)
			WHERE prebuilt AND kind = 'MATERIALIZED VIEW')));

	RETURN QUERY SELECT 'obstacle', unnest(obstacles);
	RETURN QUERY SELECT 'warning', format('%s is small and cannot be copied, so it is rewritten. A REPEATABLE READ '
		'transaction that began before, and reads it only afterwards, finds it empty.', subject)
	WHERE change.copied = '{}';
	RETURN QUERY SELECT 'warning',
		format('The swap of %s replaces %s objects, and may hold up queries for over 250 ms.',
		subject, cardinality(change.remade))
	WHERE cardinality(change.remade) > 200;
END $$;

CREATE FUNCTION pg_temp.add_widening_tasks(linked pg_temp.table_column[], keys pg_temp.table_column[],
	arguments pg_temp.argument[])
RETURNS SETOF pg_temp.line LANGUAGE plpgsql AS $$
DECLARE
	results pg_temp.argument[] := ARRAY(SELECT argument FROM pg_temp.likely_arguments(keys, linked)
		WHERE is_result AND argument = ANY (arguments));
	grouped record;
	change pg_temp.change;
BEGIN
	FOR grouped IN SELECT * FROM pg_temp.groups(linked, results) ORDER BY pg_temp.name_of(tables) COLLATE "C" LOOP
		RETURN QUERY SELECT * FROM pg_temp.add_table_task(grouped.tables, linked, grouped.arguments);
		arguments := ARRAY(SELECT a FROM unnest(arguments) a WHERE a <> ALL (grouped.arguments));
	END LOOP;

	-- These go first: a routine that takes a bigint takes an integer too.
	IF arguments <> '{}' THEN
		change := pg_temp.change_of(arguments => arguments);
		INSERT INTO pg_temp.tasks (n, method, subject, arguments) VALUES (0, 'arguments', 'routines', arguments);
		RETURN QUERY SELECT 'obstacle', pg_temp.obstacles(change);
		RETURN QUERY SELECT 'obstacle',
			format('%s needs a routine that is to be widened, and would take too long to build again; '
			'leave the argument out with --skip', pg_describe_object(class, object, 0))
		FROM unnest(change.remade) JOIN pg_class c ON c.oid = host
		WHERE kind IN ('MATERIALIZED VIEW', 'INDEX', 'CONSTRAINT') AND relispopulated;
	END IF;
END $$;

-- Either edition has its functions in idgen_catalog, and they run with our rights, even in a dry run.  But any role
-- that can create a schema could make one of that name.  So their owners must have all our rights already, as the
-- extension's has.  A role that cannot become a superuser also trusts the database's owner.  It is the session's role
-- that counts, as code can go back to that.
CREATE FUNCTION pg_temp.generator_obstacles() RETURNS SETOF text LANGUAGE sql STABLE AS $$
	WITH routines AS MATERIALIZED (
		SELECT proname, proowner, nspowner FROM pg_proc JOIN pg_namespace n ON n.oid = pronamespace
		WHERE nspname = 'idgen_catalog'
	)
	SELECT 'the database lacks idgen 0.2.0; run CREATE EXTENSION idgen, ALTER EXTENSION idgen UPDATE or, where the '
		'server has no such extension, the file idgen-portable.sql; or pass --keep-sequences'
	WHERE NOT EXISTS (SELECT FROM routines WHERE proname = 'key_default')
	UNION
	SELECT format('idgen belongs to the role %s here, whose code would run with your rights; connect as that role, or '
		'pass --keep-sequences', owner::regrole)
	FROM routines, unnest(ARRAY[proowner, nspowner]) owner
	WHERE NOT pg_has_role(owner, session_user, 'USAGE') AND (NOT pg_has_role(owner, 'pg_database_owner', 'USAGE')
		OR EXISTS (SELECT FROM pg_roles WHERE rolsuper AND pg_has_role(session_user, oid, 'MEMBER')))
$$;

CREATE FUNCTION pg_temp.add_switch_tasks(keys pg_temp.table_column[],
	OUT switched pg_temp.table_column[], OUT next_id bigint, OUT loses_digits boolean, OUT obstacles text[])
LANGUAGE plpgsql AS $$
DECLARE
	key record;
	wanted record;
	detail text;
	hint text;
BEGIN
	switched := '{}';
	obstacles := ARRAY(SELECT pg_temp.generator_obstacles() WHERE keys <> '{}');
	IF obstacles <> '{}' THEN
		RETURN;
	END IF;

	FOR key IN SELECT rel, num, attname FROM unnest(keys) JOIN pg_temp.columns() USING (rel, num) LOOP
		BEGIN
			wanted := idgen_catalog.key_default(key.rel, key.attname);
			IF NOT wanted.adopted THEN
				next_id := idgen_catalog.next_id_above(key.rel, key.attname);
				switched := switched || (key.rel, key.num)::pg_temp.table_column;
				loses_digits := loses_digits OR wanted.loses_digits;
				obstacles := obstacles || ARRAY(SELECT pg_temp.obstacles(
					pg_temp.change_of(keys => pg_temp.with_heirs(switched[cardinality(switched):])), wanted.generator));
			END IF;
			RAISE SQLSTATE 'ID000';
		EXCEPTION
			WHEN SQLSTATE 'ID000' THEN
			WHEN object_not_in_prerequisite_state OR insufficient_privilege OR data_exception THEN
				GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
				obstacles := obstacles || rtrim(format('%s. %s %s', SQLERRM, detail, hint), '. ');
		END;
	END LOOP;

	-- Keys that share a sequence leave it together.
	INSERT INTO pg_temp.tasks (method, subject, columns)
	SELECT 'switch', string_agg(pg_temp.column_name(rel, num), ', ') COLLATE "C",
		array_agg((rel, num)::pg_temp.table_column)
	FROM unnest(switched) k
	GROUP BY coalesce((SELECT min(sequence) FROM pg_temp.old_sequences(ARRAY[k])), rel)
	ORDER BY 2;
END $$;

CREATE FUNCTION pg_temp.task_lines(certain pg_temp.table_column[]) RETURNS SETOF pg_temp.line LANGUAGE sql AS $$
	SELECT section, text FROM (
		SELECT 1, n, 'table', format('%s (%s%s): %s', subject, pg_size_pretty(bytes), CASE method
			WHEN 'rewrite' THEN ', rewritten' END, (
			SELECT string_agg(CASE WHEN strpos(subject, ', ') > 0
				OR rel::regclass::text <> subject THEN pg_temp.column_name(rel, num)
				ELSE quote_ident(attname) END || CASE WHEN col <> ALL (certain) THEN ' (by its name)' ELSE '' END, ', '
					ORDER BY col)
			FROM unnest(columns) col JOIN pg_temp.columns() USING (rel, num) WHERE narrow AND attinhcount = 0))
		FROM pg_temp.tasks WHERE method IN ('copy', 'rewrite')
		UNION ALL
		SELECT 2, 0, 'routine',
			format('%s.%I: %s', schema::regnamespace, routine, string_agg(quote_ident(name), ', ' ORDER BY name))
		FROM pg_temp.tasks, unnest(arguments) GROUP BY schema, routine
		UNION ALL
		SELECT 3, n, method, subject FROM pg_temp.tasks WHERE method IN ('sequences', 'switch')
		UNION ALL
		-- Rows grow a little, and a copy has one more index for a while.
		SELECT 4, 0, 'disk', format('About %s, for one copy at a time, and the WAL for %s in all.',
			pg_size_pretty((1.5 * max(bytes))::bigint), pg_size_pretty((1.5 * sum(bytes))::bigint))
		FROM pg_temp.tasks HAVING max(bytes) > 0
	) lines(step, n, section, text)
	ORDER BY step, n, text COLLATE "C"
$$;

CREATE FUNCTION pg_temp.copy_warnings() RETURNS SETOF text LANGUAGE sql AS $$
	SELECT warning FROM (VALUES
		(true, 'A call of nextval(), or of a PL/pgSQL routine, that is under way at the moment of a swap can fail '
			'once.'),
		(true, 'Each copied table gets a new OID, and its counters in pg_stat_user_tables begin again.'),
		(EXISTS (SELECT FROM pg_replication_slots WHERE database = current_database()),
			'Logical decoding that is not limited to named tables also sees the copies, whose names begin with '
				'idgen_.'),
		(EXISTS (SELECT FROM pg_temp.senders() WHERE name IS NOT NULL AND state IS NULL),
			'This role cannot see how far replicas have replayed, only what those with a slot have received. '
				'pg_read_all_stats would let it.'),
		((pg_temp.wal_end() IS NULL OR EXISTS (SELECT FROM pg_temp.senders() WHERE name IS NULL))
				AND '0' NOT IN (SELECT pg_temp.option_values('max-lag')),
			'This role cannot call all functions of the WAL, so the copy may not pause for a replica that lags. Watch '
				'the replicas yourself.')
	) warnings(applies, warning)
	WHERE applies AND EXISTS (SELECT FROM pg_temp.tasks WHERE method = 'copy')
$$;

CREATE FUNCTION pg_temp.survey() RETURNS SETOF pg_temp.line LANGUAGE plpgsql AS $$
DECLARE
	asked record := pg_temp.requested();
	keys pg_temp.table_column[] := pg_temp.with_heirs(asked.keys);
	findings pg_temp.line[];
	switch record;
	whole pg_temp.change;
BEGIN
	DELETE FROM pg_temp.tasks;
	findings := ARRAY(SELECT pg_temp.add_widening_tasks(asked.linked, keys, asked.arguments));
	switch := pg_temp.add_switch_tasks(CASE WHEN pg_temp.has_option('keep-sequences') THEN '{}' ELSE asked.keys END);
	whole := pg_temp.change_of(pg_temp.with_heirs(switch.switched), asked.linked, asked.arguments, by_copy => true);

	-- Such a one is left where a key was widened by hand.
	INSERT INTO pg_temp.tasks (method, subject, columns)
	SELECT 'sequences', sequence::regclass::text, ARRAY[col]
	FROM unnest(asked.linked) col,
		pg_temp.narrow_sequences((whole.keys, ARRAY[col], '{}', '{}', '{}', whole.remade)) sequence
	WHERE col <> ALL (whole.widened);

	findings := findings || ARRAY(SELECT ('obstacle', unnest(switch.obstacles))::pg_temp.line) || ARRAY(
		SELECT ('obstacle', format('column %s is skipped, but a foreign key or a parent passes the new IDs to it',
			pg_temp.column_name(rel, num)))::pg_temp.line
		FROM unnest(pg_temp.linked(keys)) col JOIN pg_temp.columns() USING (rel, num)
		WHERE narrow AND col <> ALL (asked.linked) AND NOT pg_temp.has_option('keep-sequences'));
	IF EXISTS (SELECT FROM pg_temp.tasks) THEN
		findings := findings || ARRAY(
			SELECT ('warning', pg_temp.warnings(whole, keys, switch.loses_digits))::pg_temp.line)
			|| ARRAY(SELECT ('warning', pg_temp.copy_warnings())::pg_temp.line)
			|| ARRAY(SELECT (CASE WHEN is_obstacle THEN 'obstacle' ELSE 'warning' END, message)::pg_temp.line
				FROM pg_temp.trial_findings(whole, switch.next_id, pg_temp.users_path()));
	END IF;

	RETURN QUERY SELECT * FROM pg_temp.task_lines(asked.certain);
	RETURN QUERY SELECT section, text FROM unnest(findings) WITH ORDINALITY GROUP BY section, text
		ORDER BY section = 'obstacle', min(ordinality);
END $$;
