-- The statements of a change, in order.

-- The stage says when and how a statement runs:
--   locked         in the change's transaction, under its locks
--   data           the same, but on the user's search_path, as it runs the user's functions
--   check          the same as 'locked', but it changes nothing and is not shown
--   later          after a swap, in a transaction of its own
--   later, locked  the same, with its host locked
CREATE TYPE idgen_catalog.statement AS (stage text, text text, host oid);

CREATE FUNCTION idgen_catalog.narrow_sequences(change idgen_catalog.change) RETURNS SETOF oid LANGUAGE sql STABLE AS $$
	SELECT DISTINCT sequence
	FROM unnest(change.linked) JOIN idgen_catalog.sequences() USING (rel, num) JOIN pg_sequence ON seqrelid = sequence
	WHERE tie <> 'identity' AND seqtypid <> 'bigint'::regtype AND idgen_catalog.caller_owns(sequence)
		AND sequence NOT IN (SELECT object FROM unnest(change.remade) WHERE kind = 'SEQUENCE')
$$;
COMMENT ON FUNCTION idgen_catalog.narrow_sequences IS 'the sequences that would run out before their wide columns';

-- A sequence that is made again is renamed first, so that its successor can have its name and position.  One that has
-- fed a key becomes a plain bigint one, which a framework can reset to max(id).  It is set to its next value, as
-- setting it to its last would give this session a currval().
CREATE FUNCTION idgen_catalog.successor_statements(change idgen_catalog.change)
RETURNS TABLE (name text, step bigint, statement text) LANGUAGE sql STABLE AS $$
	SELECT name, step, statement
	FROM unnest(change.remade) JOIN pg_sequence ON kind = 'SEQUENCE' AND seqrelid = object
		JOIN pg_class c ON c.oid = object
		LEFT JOIN (idgen_catalog.sequences() JOIN idgen_catalog.columns() USING (rel, num))
			ON sequence = object AND tie = 'identity' AND rel = ANY (change.copied),
		LATERAL (SELECT rel IS NULL, (rel, num) IN (SELECT * FROM unnest(change.widened))) how(is_plain, widens),
		format('INCREMENT %s MINVALUE %s MAXVALUE %s START %s CACHE %s%s', seqincrement,
			CASE WHEN (is_plain AND seqincrement < 0) OR (widens AND seqmin IN (-32768, -2147483648))
				THEN -9223372036854775808 ELSE seqmin END,
			CASE WHEN is_plain OR (widens AND seqmax IN (32767, 2147483647)) THEN 9223372036854775807 ELSE seqmax END,
			seqstart, seqcache, CASE WHEN seqcycle THEN ' CYCLE' END) options,
		unnest(ARRAY[
			format('ALTER SEQUENCE %s RENAME TO %s', name, idgen_catalog.shadow_own_name(name)),
			CASE WHEN is_plain
				THEN format('CREATE %sSEQUENCE %s %s', CASE relpersistence WHEN 'u' THEN 'UNLOGGED ' END, name, options)
				ELSE format('ALTER TABLE %s ALTER COLUMN %I ADD GENERATED %s AS IDENTITY (SEQUENCE NAME %s %s)',
					idgen_catalog.shadow_name(rel::regclass::text), attname,
					CASE attidentity WHEN 'a' THEN 'ALWAYS' ELSE 'BY DEFAULT' END, name, options) END,
			format('SELECT setval(%L, %s) FROM %s', name,
				CASE WHEN is_plain THEN format('last_value + %s * is_called::integer, false', seqincrement)
					ELSE 'last_value, is_called' END,
				idgen_catalog.shadow_name(name))
		]) WITH ORDINALITY steps(statement, step)
$$;
COMMENT ON FUNCTION idgen_catalog.successor_statements IS 'makes the sequences that take the place of others';

CREATE FUNCTION idgen_catalog.sequence_statements(change idgen_catalog.change) RETURNS SETOF text
LANGUAGE sql STABLE AS $$
	SELECT statement FROM (
		SELECT * FROM idgen_catalog.successor_statements(change)
		UNION ALL
		SELECT sequence::regclass::text, 1, format('ALTER SEQUENCE %s OWNED BY %s.%I', sequence::regclass,
			idgen_catalog.shadow_name(rel::regclass::text), attname)
		FROM idgen_catalog.sequences() JOIN idgen_catalog.columns() USING (rel, num)
		WHERE rel = ANY (change.copied) AND tie = 'owned'
		UNION ALL
		-- A framework resets an owned sequence to its table's max(id), which would give the other tables Snowflakes.
		SELECT sequence::regclass::text, 1, format('ALTER SEQUENCE %s OWNED BY NONE', sequence::regclass)
		FROM idgen_catalog.old_sequences(change.keys)
		WHERE shared AND owned AND NOT is_identity
		UNION ALL
		SELECT sequence::regclass::text, 2, format('ALTER SEQUENCE %s AS bigint', sequence::regclass)
		FROM idgen_catalog.narrow_sequences(change) sequence
	) steps
	ORDER BY name COLLATE "C", step
$$;
COMMENT ON FUNCTION idgen_catalog.sequence_statements IS 'hands sequences over, before anything is dropped';

CREATE FUNCTION idgen_catalog.drop_statements(change idgen_catalog.change) RETURNS SETOF text LANGUAGE sql STABLE AS $$
	SELECT statement FROM (
		SELECT kind <> 'FOREIGN KEY', -depth, k.coninhcount, CASE
			WHEN kind = 'DEFAULT' THEN format('ALTER TABLE ONLY %s ALTER COLUMN %I DROP DEFAULT', host::regclass,
				own_name)
			WHEN k.oid IS NOT NULL THEN format('ALTER TABLE %s DROP CONSTRAINT %I', host::regclass, own_name)
			WHEN kind = 'PUBLICATION' THEN (
				SELECT format('ALTER PUBLICATION %I DROP TABLE ONLY %s', pubname, host::regclass)
				FROM pg_publication_rel r JOIN pg_publication p ON p.oid = prpubid WHERE r.oid = object)
			WHEN rel IS NOT NULL THEN format('ALTER TABLE %s ALTER COLUMN %I DROP IDENTITY', rel::regclass, attname)
			WHEN kind = 'SEQUENCE' THEN 'DROP SEQUENCE ' || idgen_catalog.shadow_name(name)
			ELSE format('DROP %s %s', kind, name) END
		FROM unnest(change.remade)
			LEFT JOIN pg_constraint k ON conrelid = host
				AND ((class, object) = (k.tableoid, k.oid) OR (kind = 'INDEX' AND conindid = object AND contype <> 'f'))
			LEFT JOIN (idgen_catalog.sequences() JOIN idgen_catalog.columns() USING (rel, num))
				ON kind = 'SEQUENCE' AND sequence = object AND tie = 'identity'
		-- What needs nothing but a copied table goes with that.
		WHERE NOT inherited AND (coalesce(rel, host) = ANY (change.copied) AND (depth <= 1 OR prebuilt)) IS NOT TRUE
		UNION ALL
		SELECT true, 0, 0, 'DROP TABLE ' || string_agg(name, ', ' ORDER BY name COLLATE "C")
		FROM unnest(change.remade) WHERE kind = 'TABLE' HAVING count(*) > 0
	) steps(late, height, inherited, statement)
	ORDER BY late, height, inherited, statement COLLATE "C"
$$;
COMMENT ON FUNCTION idgen_catalog.drop_statements IS
	'drops the dependents; never by CASCADE, so that none is lost unseen';

-- One statement for each table, so that it is rewritten once.
CREATE FUNCTION idgen_catalog.rewrite_statements(change idgen_catalog.change) RETURNS SETOF text
LANGUAGE sql STABLE AS $$
	SELECT format('ALTER TABLE %s %s', rel::regclass,
		string_agg(format('ALTER COLUMN %I TYPE %s', attname, wide_type), ', ' ORDER BY num)) COLLATE "C"
	FROM unnest(change.widened) JOIN idgen_catalog.columns() USING (rel, num)
	WHERE attinhcount = 0 AND change.copied = '{}'
	GROUP BY rel
	ORDER BY 1
$$;
COMMENT ON FUNCTION idgen_catalog.rewrite_statements IS 'widens columns in place';

-- A session keeps the types that a PL/pgSQL routine met when it was compiled, until the routine's row changes.
CREATE FUNCTION idgen_catalog.recompile_statements(change idgen_catalog.change) RETURNS SETOF text
LANGUAGE sql STABLE AS $$
	WITH retyped(rel) AS (
		SELECT rel FROM unnest(change.widened) UNION SELECT object FROM unnest(change.remade) WHERE kind ~ 'VIEW'
	)
	SELECT format('ALTER ROUTINE %s SECURITY %s', p.oid::regprocedure, CASE WHEN prosecdef THEN 'DEFINER'
		ELSE 'INVOKER' END)
		COLLATE "C"
	FROM pg_proc p JOIN pg_language l ON l.oid = prolang
	WHERE lanname = 'plpgsql' AND pg_has_role(proowner, 'USAGE')
		AND p.oid NOT IN (SELECT object FROM unnest(change.remade) WHERE kind = 'ROUTINE')
		AND p.oid IN (SELECT routine FROM idgen_catalog.routines_naming(ARRAY(TABLE retyped))
			UNION SELECT tgfoid FROM pg_trigger WHERE tgrelid IN (TABLE retyped) AND change.copied = '{}')
	ORDER BY 1
$$;
COMMENT ON FUNCTION idgen_catalog.recompile_statements IS
	'makes open sessions compile routines again, and changes nothing';

CREATE FUNCTION idgen_catalog.inserters_without_execute(change idgen_catalog.change, generator oid)
RETURNS TABLE (role oid, routine oid) LANGUAGE sql STABLE AS $$
	-- Rows can come in through views too.
	WITH RECURSIVE inlets(rel) AS (
		SELECT rel FROM unnest(change.keys)
		UNION
		SELECT ev_class FROM inlets JOIN pg_depend ON (refclassid, refobjid) = ('pg_class'::regclass, rel)
			JOIN pg_rewrite r ON (classid, objid) = (r.tableoid, r.oid)
	),
	-- In the portable edition, the form that names a layout calls the plain one.
	called(routine) AS (
		SELECT generator
		UNION
		SELECT refobjid FROM pg_depend
		WHERE (classid, objid, refclassid) = ('pg_proc'::regclass, generator, 'pg_proc'::regclass)
	)
	SELECT role, routine FROM called, (SELECT oid, rolname FROM pg_roles WHERE rolname !~ '^pg_'
		UNION ALL SELECT 0, 'public') roles(role, name)
	WHERE NOT has_function_privilege(name, routine, 'EXECUTE')
		AND EXISTS (SELECT FROM inlets WHERE has_any_column_privilege(name, rel, 'INSERT'))
$$;
COMMENT ON FUNCTION idgen_catalog.inserters_without_execute IS
	'who can insert now, and could not call a function of the new default; 0 is PUBLIC';

CREATE FUNCTION idgen_catalog.default_statements(change idgen_catalog.change, generator oid, call text)
RETURNS SETOF text
LANGUAGE sql STABLE AS $$
	SELECT statement FROM (
		SELECT 1, format('ALTER SEQUENCE %s OWNED BY %s', name, idgen_catalog.column_name(rel, num))
		FROM unnest(change.remade) JOIN idgen_catalog.sequences() ON kind = 'SEQUENCE' AND sequence = object
			AND tie <> 'default'
			JOIN idgen_catalog.old_sequences(change.keys) USING (sequence)
		WHERE NOT shared
		UNION ALL
		SELECT 2, format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT ', rel::regclass, attname) || call
		FROM unnest(change.keys) JOIN idgen_catalog.columns() USING (rel, num)
		WHERE NOT EXISTS (SELECT FROM pg_inherits JOIN unnest(change.keys) parent ON parent.rel = inhparent
				JOIN idgen_catalog.columns() same ON (same.rel, same.num) = (parent.rel, parent.num)
			WHERE inhrelid = columns.rel AND same.attname = columns.attname)
		UNION ALL
		-- A role needs no grant of its own if it inherits one.
		SELECT 3, format('GRANT EXECUTE ON FUNCTION %s TO %s', routine::regprocedure, idgen_catalog.role_name(role))
		FROM idgen_catalog.inserters_without_execute(change, generator) member
		WHERE NOT EXISTS (SELECT FROM idgen_catalog.inserters_without_execute(change, generator) other
			WHERE other.routine = member.routine AND other.role <> member.role
				AND (other.role = 0 OR (member.role <> 0 AND pg_has_role(member.role, other.role, 'USAGE'))))
	) steps(step, statement)
	ORDER BY step, statement COLLATE "C"
$$;
COMMENT ON FUNCTION idgen_catalog.default_statements IS 'gives the keys their new default';

-- A swap has no time to validate a constraint, so it makes it NOT VALID, which checks new rows all the same.  Before
-- PostgreSQL 18 a partitioned table cannot have such a foreign key, and gets its own once those of its partitions are
-- valid.
CREATE FUNCTION idgen_catalog.create_statements(change idgen_catalog.change) RETURNS SETOF idgen_catalog.statement
LANGUAGE sql STABLE AS $$
	WITH made AS MATERIALIZED (
		SELECT (thing).*, statement, ordinality,
			change.copied <> '{}' AND contype IN ('c', 'f') AND convalidated AS unchecked,
			contype = 'f' AND relkind = 'p' AS needs_partitions
		FROM idgen_catalog.definitions(change) WITH ORDINALITY
			LEFT JOIN pg_constraint k ON (k.tableoid, k.oid) = ((thing).class, (thing).object)
			LEFT JOIN pg_class c ON c.oid = (thing).host
		WHERE NOT (thing).prebuilt
	)
	SELECT stage, statement, host FROM (
		SELECT 1, ordinality, CASE WHEN kind IN ('INDEX', 'CONSTRAINT') THEN 'data' ELSE 'locked' END,
			statement || CASE WHEN unchecked THEN ' NOT VALID' ELSE '' END, host
		FROM made WHERE kind <> 'FOREIGN KEY'
		UNION ALL
		SELECT 2, ordinality, 'locked', statement, NULL
		FROM idgen_catalog.index_attachments(change) WITH ORDINALITY a(statement, ordinality) WHERE change.copied = '{}'
		UNION ALL
		SELECT 3, ordinality, 'locked', statement || CASE WHEN unchecked THEN ' NOT VALID' ELSE '' END, host
		FROM made WHERE kind = 'FOREIGN KEY' AND NOT (unchecked AND needs_partitions)
		UNION ALL
		SELECT 4, ordinality, 'later', format('ALTER TABLE %s VALIDATE CONSTRAINT %I', host::regclass, own_name), host
		FROM made WHERE unchecked AND NOT needs_partitions
		UNION ALL
		SELECT 5, ordinality, 'later, locked', statement, host FROM made WHERE unchecked AND needs_partitions
		UNION ALL
		SELECT 6, ordinality, CASE WHEN change.copied <> '{}' AND (thing).kind = 'FOREIGN KEY' THEN 'later'
			ELSE 'locked' END,
			statement, (thing).host
		FROM idgen_catalog.comment_statements(change) WITH ORDINALITY
	) steps(step, place, stage, statement, host)
	ORDER BY step, place
$$;
COMMENT ON FUNCTION idgen_catalog.create_statements IS 'makes the dependents that have no shadow, and all comments';

-- A change of type drops the statistics of a column.  A shadow has its own, but for the extended ones.
CREATE FUNCTION idgen_catalog.refresh_statements(change idgen_catalog.change) RETURNS SETOF idgen_catalog.statement
LANGUAGE sql STABLE AS $$
	SELECT 'data', 'REFRESH MATERIALIZED VIEW ' || name, object
	FROM unnest(change.remade)
	WHERE kind = 'MATERIALIZED VIEW' AND NOT prebuilt AND (SELECT relispopulated FROM pg_class WHERE oid = object)
	UNION ALL
	(SELECT CASE change.copied WHEN '{}' THEN 'data' ELSE 'later' END, 'ANALYZE ' || rel::regclass::text COLLATE "C",
		rel
	FROM (
		SELECT rel FROM unnest(change.widened) JOIN pg_class c ON c.oid = rel
		WHERE change.copied = '{}' AND NOT relispartition AND relkind <> 'f'
		UNION
		SELECT host FROM unnest(change.remade) WHERE kind = 'STATISTICS'
	) analyzed
	ORDER BY 2)
$$;
COMMENT ON FUNCTION idgen_catalog.refresh_statements IS 'fills materialized views and statistics again';

CREATE FUNCTION idgen_catalog.statements(change idgen_catalog.change, generator oid, call text)
RETURNS idgen_catalog.statement[] LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan AS $$
DECLARE
	-- The owner checks a foreign key by a query, and must see all rows.
	unforced oid[] := ARRAY(
		SELECT rel FROM idgen_catalog.foreign_key_ends(change) rel
		WHERE row_security_active(rel) AND idgen_catalog.caller_owns(rel) ORDER BY rel);
	result idgen_catalog.statement[];
BEGIN
	result := ARRAY(
		SELECT (stage, text, host)::idgen_catalog.statement FROM (
			SELECT 'locked', *, NULL::oid FROM idgen_catalog.sequence_statements(change)
			UNION ALL
			SELECT 'locked', *, NULL FROM idgen_catalog.drop_statements(change)
			UNION ALL
			SELECT 'locked', format('ALTER TABLE %s NO FORCE ROW LEVEL SECURITY', unnest(unforced)::regclass), NULL
			UNION ALL
			SELECT 'data', *, NULL FROM idgen_catalog.rewrite_statements(change)
			UNION ALL
			SELECT 'locked', format('ALTER %s %s RENAME TO %I', kind, idgen_catalog.shadow_name(name), own_name), NULL
			FROM unnest(change.remade) WHERE prebuilt AND class = 'pg_class'::regclass
			UNION ALL
			SELECT * FROM idgen_catalog.create_statements(change)
			UNION ALL
			SELECT 'locked', *, NULL FROM idgen_catalog.privilege_statements(change)
			UNION ALL
			SELECT 'locked', *, NULL FROM idgen_catalog.state_statements(change)
			UNION ALL
			SELECT 'locked', format('ALTER TABLE %s FORCE ROW LEVEL SECURITY', unnest(unforced)::regclass), NULL
			UNION ALL
			SELECT 'locked', *, NULL FROM idgen_catalog.recompile_statements(change)
			UNION ALL
			SELECT 'locked', *, NULL FROM idgen_catalog.default_statements(change, generator, call)
			WHERE change.keys <> '{}'
			UNION ALL
			SELECT * FROM idgen_catalog.refresh_statements(change)
		) steps(stage, text, host));

	IF EXISTS (SELECT FROM unnest(result) WHERE text IS NULL) THEN
		RAISE serialization_failure USING MESSAGE = 'an object was dropped during the planning';
	END IF;
	RETURN result;
END $$;
COMMENT ON FUNCTION idgen_catalog.statements IS 'all statements of a change; the keys get the call for a default';
