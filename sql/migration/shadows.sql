-- A shadow is a relation as it will be afterwards, under a name of its own.  pg_idgen fills shadows and swaps them in.
-- A rehearsal makes them empty and temporary, to see that every definition works with wide columns.

CREATE FUNCTION idgen_catalog.shadow_own_name(name text) RETURNS name LANGUAGE sql STABLE AS $$
	SELECT ('idgen_' || left(encode(sha256(convert_to(name, 'UTF8')), 'hex'), 16))::name
$$;
COMMENT ON FUNCTION idgen_catalog.shadow_own_name IS 'the name, without a schema, of the shadow of a qualified name';

CREATE FUNCTION idgen_catalog.shadow_name(name text, temporary boolean DEFAULT false) RETURNS text
LANGUAGE sql STABLE AS $$
	SELECT format('%I.%s', CASE WHEN temporary THEN 'pg_temp' ELSE (parse_ident(name))[1] END,
		idgen_catalog.shadow_own_name(name))
$$;
COMMENT ON FUNCTION idgen_catalog.shadow_name IS 'the same with its schema';

-- PostgreSQL writes definitions in one style: keywords in capitals, and relations qualified.  It refers to a relation
-- that has no alias, and to the routine of an argument, by the bare name, which then has to change too.
CREATE FUNCTION idgen_catalog.redirect(statement text, names text[], temporary boolean) RETURNS text
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan AS $$
BEGIN
	names := ARRAY(SELECT name FROM unnest(names) name WHERE strpos(statement, name) > 0);
	RETURN (
		WITH tokens AS (
			SELECT place, parts[1] AS token, parts[2] AS qualifier, parts[3] AS rest,
				concat(lead(parts[1]) OVER text, lead(parts[1], 2) OVER text) ~ '^ [a-z_"]' AS has_alias,
				lag(parts[1], 2) OVER text AS keyword,
				lag(parts[1], 6) OVER text IN ('FOR', 'KEY') AS may_be_locked
			FROM regexp_matches(statement, $re$((?:'[^']*')+|((?:"[^"]*")+|\w+)(\.(?:(?:"[^"]*")+|\w+|\*))?|.)$re$, 'g')
				WITH ORDINALITY t(parts, place)
			WINDOW text AS (ORDER BY place)
		),
		bare AS (
			SELECT substr(rest, 2) AS qualifier, min(token) AS name,
				bool_or(keyword IN ('FUNCTION', 'PROCEDURE')) AS is_routine
			FROM tokens WHERE token = ANY (names) AND NOT has_alias AND keyword <> 'VIEW'
			GROUP BY 1
		)
		SELECT string_agg(CASE
			WHEN token = ANY (names) THEN idgen_catalog.shadow_name(token, temporary)
			WHEN name IS NULL THEN token
			WHEN rest = '.*' OR (rest IS NOT NULL AND is_routine) OR (keyword = 'OF' AND may_be_locked) OR EXISTS (
					SELECT FROM pg_attribute WHERE attrelid = to_regclass(name) AND '.' || quote_ident(attname) = rest)
				THEN concat(idgen_catalog.shadow_own_name(name), rest)
			ELSE token END, '' ORDER BY place)
		FROM tokens LEFT JOIN bare USING (qualifier));
END $$;
COMMENT ON FUNCTION idgen_catalog.redirect IS 'a statement with shadows in the place of some qualified names';

CREATE FUNCTION idgen_catalog.column_definitions(table_oid oid, change idgen_catalog.change, with_checks boolean)
RETURNS SETOF text LANGUAGE sql STABLE AS $$
	SELECT definition FROM (
		SELECT attnum, concat(quote_ident(a.attname), ' ',
			CASE WHEN (rel, num) IN (SELECT * FROM unnest(change.widened)) THEN wide_type
				ELSE format_type(atttypid, atttypmod) END,
			' COLLATE ' || nullif(nullif(attcollation, typcollation), 0)::regcollation,
			CASE WHEN a.attgenerated <> '' THEN format(' GENERATED ALWAYS AS (%s) %s',
				idgen_catalog.widen_casts(pg_get_expr(adbin, adrelid), change),
				CASE a.attgenerated WHEN 's' THEN 'STORED' ELSE 'VIRTUAL' END) END,
			-- From PostgreSQL 18 on, NOT NULL is a constraint with a name.
			CASE WHEN attnotnull AND current_setting('server_version_num')::integer < 180000 THEN ' NOT NULL' END)
		FROM idgen_catalog.columns() JOIN pg_attribute a ON (attrelid, attnum) = (rel, num)
			JOIN pg_type t ON t.oid = atttypid
			JOIN pg_class c ON c.oid = rel LEFT JOIN pg_attrdef ON (adrelid, adnum) = (rel, num)
		WHERE rel = table_oid AND (attislocal OR relispartition)
		UNION ALL
		SELECT NULL, format('CONSTRAINT %I %s', conname, idgen_catalog.widen_casts(pg_get_constraintdef(k.oid), change))
		FROM pg_constraint k JOIN pg_class c ON c.oid = conrelid
		WHERE conrelid = table_oid AND (contype = 'n' OR (contype = 'c' AND with_checks)) AND convalidated
			AND (conislocal OR relispartition)
	) parts(attnum, definition)
	ORDER BY attnum, definition COLLATE "C"
$$;
COMMENT ON FUNCTION idgen_catalog.column_definitions IS
	'what CREATE TABLE lists in parentheses, but for defaults and keys';

-- Each shadow table notes in idgen_ctid where its row is in the original, so that a copy needs no primary key.
-- A rehearsal adds the checks one by one, to tell which fails.
CREATE FUNCTION idgen_catalog.table_statements(table_oid oid, change idgen_catalog.change, temporary boolean)
RETURNS SETOF text LANGUAGE sql STABLE AS $$
	SELECT statement FROM pg_class c,
		LATERAL (SELECT string_agg(inhparent::regclass::text, ', ' ORDER BY inhseqno) FROM pg_inherits
			WHERE inhrelid = c.oid) i(parents),
		unnest(ARRAY[
			format('CREATE %sTABLE %s (%s)%s%s%s', CASE WHEN relpersistence = 'u'
				AND NOT temporary THEN 'UNLOGGED ' END,
				c.oid::regclass,
				array_to_string(ARRAY(SELECT idgen_catalog.column_definitions(c.oid, change, NOT temporary))
					|| CASE WHEN NOT temporary AND (relispartition OR parents IS NULL) THEN 'idgen_ctid tid' END, ', '),
				CASE WHEN NOT relispartition THEN ' INHERITS (' || parents || ')' END,
				' PARTITION BY ' || pg_get_partkeydef(c.oid), idgen_catalog.storage_clauses(c.oid)),
			'ALTER TABLE ' || parents || ' ATTACH PARTITION ' || c.oid::regclass || ' '
				|| pg_get_expr(relpartbound, c.oid),
			-- With no policy yet, this keeps out all but the owner.
			CASE WHEN relrowsecurity THEN format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', c.oid::regclass) END
		] || ARRAY(
			SELECT format('ALTER TABLE ONLY %s ALTER COLUMN %I %s NOT NULL', c.oid::regclass, attname,
				CASE WHEN attnotnull THEN 'SET' ELSE 'DROP' END)
			FROM pg_attribute
			WHERE attrelid = c.oid AND attinhcount > 0 AND NOT relispartition
				AND current_setting('server_version_num')::integer < 180000
			ORDER BY attnum
		)) statement
	WHERE c.oid = table_oid AND statement IS NOT NULL
$$;
COMMENT ON FUNCTION idgen_catalog.table_statements IS 'makes a table with wide columns, under its parents';

CREATE FUNCTION idgen_catalog.shadow_statements(change idgen_catalog.change, temporary boolean)
RETURNS TABLE (thing idgen_catalog.dependent, statement text) LANGUAGE sql STABLE AS $$
	SELECT thing, statement
	FROM unnest(change.remade) thing JOIN idgen_catalog.descendants(change.copied) ON kind = 'TABLE' AND rel = object,
		idgen_catalog.table_statements(object, change, temporary) WITH ORDINALITY s(statement, step)
	ORDER BY level, name COLLATE "C", step
$$;
COMMENT ON FUNCTION idgen_catalog.shadow_statements IS
	'makes all copied tables, parents first, still by their own names';
