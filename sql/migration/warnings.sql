-- What a change cannot judge, and what the application will notice.

CREATE FUNCTION idgen_catalog.routine_warnings(change idgen_catalog.change) RETURNS SETOF text LANGUAGE sql STABLE AS $$
	WITH routines AS MATERIALIZED (
		SELECT oid, prosrc, prosrc ~* '\m(int|int2|int4|integer|smallint)\M'
			OR (prorettype IN ('smallint'::regtype, 'integer'::regtype) AND proargmodes IS NULL)
			OR EXISTS (SELECT
				FROM unnest(proargnames, coalesce(proallargtypes, proargtypes::oid[])) arguments(name, type)
				WHERE type IN ('smallint'::regtype, 'integer'::regtype)
					AND (name = ANY (idgen_catalog.widened_arguments(oid, change))) IS NOT TRUE) AS narrow
		FROM idgen_catalog.user_routines()
	)
	SELECT warning COLLATE "C" FROM (
		SELECT format('Function %s names an old sequence or calls lastval().', oid::regprocedure)
		FROM routines, (SELECT array_agg(sequence) FROM idgen_catalog.old_sequences(change.keys)) s(sequences)
		WHERE sequences IS NOT NULL
			AND (prosrc ~* '\mlastval\s*\(' OR oid IN (SELECT routine FROM idgen_catalog.routines_naming(sequences)))
		UNION
		SELECT format('Function %s names a table or view with these IDs, and has a narrow integer, which no ID may go '
			'into.%s', oid::regprocedure,
			CASE WHEN prosrc ~* '\mreturn\s+query\M'
				THEN ' Its RETURN QUERY fails if a widened column meets an integer result.' END)
		FROM routines
		WHERE narrow AND oid IN (SELECT routine FROM idgen_catalog.routines_naming(
			ARRAY(SELECT rel FROM unnest(change.linked) UNION SELECT object FROM unnest(change.remade)
				WHERE kind ~ 'VIEW')))
		UNION
		SELECT format('Function %s gets bigint arguments. Check that its body can take them.', p.oid::regprocedure)
		FROM unnest(change.arguments) JOIN pg_proc p ON (pronamespace, proname) = (schema, routine)
			JOIN pg_language l ON l.oid = prolang
		WHERE lanname <> 'sql'
		UNION
		SELECT format('Trigger function %s sees these IDs. Check that it puts none into a narrow integer or a short '
			'text.', tgfoid::regprocedure)
		FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid
		WHERE tgrelid IN (SELECT rel FROM unnest(change.linked)) AND tgname <> '_idgen_copy'
			AND pronamespace <> 'pg_catalog'::regnamespace
	) warnings(warning)
	ORDER BY 1
$$;
COMMENT ON FUNCTION idgen_catalog.routine_warnings IS 'the routines whose bodies may not take a wide ID';

CREATE FUNCTION idgen_catalog.key_warnings(change idgen_catalog.change) RETURNS SETOF text LANGUAGE sql STABLE AS $$
	WITH keys AS (
		SELECT *, pg_get_expr(adbin, adrelid) AS old_default
		FROM unnest(change.keys) JOIN idgen_catalog.columns() USING (rel, num)
			LEFT JOIN pg_attrdef ON (adrelid, adnum) = (rel, num)
	),
	switched AS (
		SELECT * FROM keys WHERE coalesce(old_default, '') !~ '^([^(]+\.)?snowflake_next\((\([^()]*\))?[^()]*\)$')
	SELECT warning FROM (
		SELECT 1, 'currval() and lastval() no longer give the ID of a new row; use INSERT ... RETURNING.'
		WHERE EXISTS (SELECT FROM idgen_catalog.old_sequences(change.keys))
		UNION ALL
		SELECT 2, format('Sequence %s still fills %s, so that currval() can give one of those IDs.', sequence::regclass,
			string_agg(idgen_catalog.column_name(rel, num), ', '
				ORDER BY idgen_catalog.column_name(rel, num) COLLATE "C"))
		FROM idgen_catalog.old_sequences(change.keys) JOIN idgen_catalog.sequences() USING (sequence)
		WHERE tie <> 'owned' AND (rel, num) NOT IN (SELECT rel, num FROM keys)
		GROUP BY sequence
		UNION ALL
		SELECT 3, format('GENERATED ALWAYS no longer guards %s: INSERT and UPDATE can set any value.',
			idgen_catalog.column_name(rel, num))
		FROM keys WHERE attidentity = 'a' AND (rel, num) IN (SELECT rel, num FROM idgen_catalog.sequences())
		UNION ALL
		SELECT DISTINCT 4, format('The default was %s.', old_default)
		FROM switched WHERE old_default !~ '^nextval\(''[^'']*''::regclass\)$'
		UNION ALL
		SELECT 5, format('Column %s refers to %s by the foreign key %I, which a new ID would violate. You may have '
			'meant that table''s key.', idgen_catalog.column_name(rel, num), confrelid::regclass, conname)
		FROM switched JOIN pg_constraint ON conrelid = rel AND num = ANY (conkey)
		WHERE contype = 'f' AND attinhcount = 0 AND confrelid <> rel AND conparentid = 0
	) warnings(step, warning)
	ORDER BY step, warning COLLATE "C"
$$;
COMMENT ON FUNCTION idgen_catalog.key_warnings IS 'what goes with the old default';

CREATE FUNCTION idgen_catalog.width_warnings(change idgen_catalog.change) RETURNS SETOF text LANGUAGE sql STABLE AS $$
	WITH widened AS (SELECT * FROM unnest(change.widened) JOIN idgen_catalog.columns() USING (rel, num)
		JOIN pg_class c ON c.oid = rel)
	SELECT warning FROM (
		SELECT 1, 'Clients get a bigint where they got a narrower integer. Statements that they have prepared fail '
			'until they prepare them again, or reconnect.'
		WHERE change.widened <> '{}'
		UNION ALL
		SELECT 2, format('Column %s becomes a bigint[], which PostgreSQL does not compare with an integer[]. Queries '
			'may need a cast.',
			idgen_catalog.column_name(rel, num))
		FROM widened WHERE wide_type = 'bigint[]' AND attinhcount = 0
		UNION ALL
		SELECT DISTINCT 3, format('Foreign table %s is widened only here. Widen the remote table too.', rel::regclass)
		FROM widened WHERE relkind = 'f'
		UNION ALL
		SELECT DISTINCT 4, format('Publication %I sends widened columns. Widen them on its subscribers first.', pubname)
		FROM pg_publication_tables p JOIN pg_namespace n ON nspname = schemaname
			JOIN widened ON (relnamespace, relname) = (n.oid, tablename)
		UNION ALL
		SELECT DISTINCT 5, format('Foreign keys of %s have disabled triggers, and come back enabled and checked.',
			tgrelid::regclass)
		FROM unnest(change.remade) JOIN pg_trigger ON kind = 'FOREIGN KEY' AND tgconstraint = object
		WHERE tgenabled <> 'O'
		UNION ALL
		SELECT 6, format('Materialized view %s is refreshed.', name)
		FROM unnest(change.remade) JOIN pg_class c ON kind = 'MATERIALIZED VIEW' AND c.oid = object WHERE relispopulated
	) warnings(step, warning)
	ORDER BY step, warning COLLATE "C"
$$;
COMMENT ON FUNCTION idgen_catalog.width_warnings IS 'what goes with wider columns';

CREATE FUNCTION idgen_catalog.warnings(change idgen_catalog.change, keys idgen_catalog.table_column[],
	loses_digits boolean)
RETURNS SETOF text LANGUAGE sql STABLE AS $$
	SELECT idgen_catalog.width_warnings(change)
	UNION ALL
	SELECT idgen_catalog.key_warnings(change)
	UNION ALL
	(SELECT format('%s looks like a reference, and stays narrow. If it is one, new IDs will overflow it.',
		what) COLLATE "C"
	FROM (
		SELECT 'Column ' || idgen_catalog.column_name(rel, num)
		FROM idgen_catalog.likely_references(keys) JOIN idgen_catalog.columns() USING (rel, num)
		WHERE narrow AND (rel, num) NOT IN (SELECT * FROM unnest(change.widened))
		UNION ALL
		SELECT format('Argument %I of %s', (argument).name, routine::regprocedure)
		FROM idgen_catalog.likely_arguments(keys, change.linked) WHERE argument <> ALL (change.arguments)
	) narrow(what)
	ORDER BY 1)
	UNION ALL
	SELECT idgen_catalog.routine_warnings(change)
	UNION ALL
	SELECT 'JavaScript loses digits of JSON numbers above 2^53, as these IDs are. Send them as strings.'
	WHERE loses_digits
$$;
COMMENT ON FUNCTION idgen_catalog.warnings IS 'all warnings of a change that need no trial';
