-- Guesses by name which columns and arguments hold a key's values without a foreign key.

CREATE FUNCTION idgen_catalog.user_tables() RETURNS SETOF oid LANGUAGE sql STABLE AS $$
	SELECT oid FROM pg_class c
	-- Lower OIDs are those of initdb.
	WHERE oid >= 16384 AND relkind IN ('r', 'p', 'f') AND relpersistence <> 't'
		AND relname !~ '^idgen_([0-9a-f]{16}(_log)?|migration)$' AND relnamespace::regnamespace::text <> 'idgen_catalog'
		AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = (c.tableoid, c.oid, 'e'))
$$;
COMMENT ON FUNCTION idgen_catalog.user_tables IS
	'the tables that are not the server''s, idgen''s, another extension''s or a migration''s';

-- The portable edition is no extension, but its function members() depends on all its routines in the user's schema.
-- pg_depend tells that without a call of code that we may not trust.
CREATE FUNCTION idgen_catalog.user_routines() RETURNS SETOF pg_proc LANGUAGE sql STABLE AS $$
	SELECT p.* FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace JOIN pg_language l ON l.oid = prolang
	WHERE p.oid >= 16384 AND nspname !~ '^pg_|^idgen_catalog$' AND lanname NOT IN ('c', 'internal')
		AND proname !~ '^idgen_[0-9a-f]{16}$'
		AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = (p.tableoid, p.oid, 'e'))
		AND p.oid NOT IN (
			SELECT refobjid FROM pg_proc list JOIN pg_depend ON (classid, objid) = (list.tableoid, list.oid)
			WHERE (list.proname, list.pronamespace::regnamespace::text) = ('members', 'idgen_catalog')
				AND refclassid = classid)
$$;
COMMENT ON FUNCTION idgen_catalog.user_routines IS 'the same for functions and procedures that are not in C';

CREATE FUNCTION idgen_catalog.quote_pattern(name text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
	SELECT regexp_replace(name, '\W', '\\\&', 'g')
$$;
COMMENT ON FUNCTION idgen_catalog.quote_pattern IS 'a regular expression that matches just this text';

-- PostgreSQL records no dependencies for a body that is given as a string, so only its text can tell.
CREATE FUNCTION idgen_catalog.routines_naming(relations oid[]) RETURNS TABLE (routine oid, rel oid)
LANGUAGE sql STABLE AS $$
	SELECT p.oid, c.oid FROM idgen_catalog.user_routines() p, pg_class c
	WHERE c.oid = ANY (relations) AND CASE WHEN strpos(lower(prosrc), lower(relname)) > 0
		THEN prosrc ~* ('(?<!\w)' || idgen_catalog.quote_pattern(relname) || '(?!\w)') END
$$;
COMMENT ON FUNCTION idgen_catalog.routines_naming IS 'the routines whose bodies have the names of relations';

CREATE FUNCTION idgen_catalog.generated_keys() RETURNS SETOF idgen_catalog.table_column LANGUAGE sql STABLE AS $$
	SELECT rel, num
	FROM pg_constraint, unnest(conkey) key_column, idgen_catalog.columns() JOIN pg_type t ON t.oid = type
	WHERE contype = 'p' AND (rel, num) = (conrelid, key_column) AND rel IN (SELECT idgen_catalog.user_tables())
		AND (typsend IN ('int2send'::regproc, 'int4send'::regproc, 'int8send'::regproc) OR typname = 'snowflake')
		AND (attidentity <> '' OR EXISTS (
			SELECT FROM pg_attrdef WHERE (adrelid, adnum) = (rel, num)
				AND pg_get_expr(adbin, adrelid) ~ '^(nextval|([^(]+\.)?snowflake_next)\(.*\)$' AND attgenerated = ''))
$$;
COMMENT ON FUNCTION idgen_catalog.generated_keys IS
	'the columns of primary keys that a sequence, an identity or idgen feeds';

CREATE FUNCTION idgen_catalog.words(name text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
	SELECT lower(regexp_replace(regexp_replace(name, '([a-z0-9])([A-Z])', '\1_\2', 'g'), '[\s-]+', '_', 'g'))
$$;
COMMENT ON FUNCTION idgen_catalog.words IS 'a name as lower-case words, so that orderId is order_id';

-- Frameworks put a prefix before the noun, as in shop_orders.
CREATE FUNCTION idgen_catalog.nouns(table_name text) RETURNS SETOF text LANGUAGE sql IMMUTABLE AS $$
	SELECT DISTINCT regexp_replace(noun, plural, singular)
	FROM idgen_catalog.words(table_name) words, unnest(ARRAY[words, regexp_replace(words, '.*_(?=.)', '')]) noun,
		(VALUES ('$', ''), ('s$', ''), ('es$', ''), ('ies$', 'y'), ('ves$', 'f'), ('people$', 'person')) endings(plural,
			singular)
	WHERE regexp_replace(noun, plural, singular) <> ''
$$;
COMMENT ON FUNCTION idgen_catalog.nouns IS 'what one row of a table may be called';

-- A name such as follower_id does not say what it refers to, so it counts unless it has the noun of another key.
CREATE FUNCTION idgen_catalog.reference_names(names text[], keys idgen_catalog.table_column[]) RETURNS SETOF text
LANGUAGE sql STABLE AS $$
	WITH nouns AS MATERIALIZED (
		SELECT noun, bool_or((rel, num) IN (SELECT * FROM unnest(keys))) AS ours
		FROM (SELECT * FROM unnest(keys) UNION SELECT * FROM idgen_catalog.generated_keys()) k
			JOIN pg_class c ON c.oid = rel, idgen_catalog.nouns(relname) noun
		GROUP BY noun
	),
	telling(ending, ours) AS MATERIALIZED (
		SELECT noun || joint, ours FROM nouns, unnest('{_id, _ids, id, ids}'::text[]) joint
		UNION
		SELECT idgen_catalog.words(attname), true FROM unnest(idgen_catalog.linked(keys))
			JOIN idgen_catalog.columns() USING (rel, num)
		WHERE lower(attname) <> 'id'
	),
	endings AS (
		SELECT name, words, array_to_string(parts[first:], '_') AS ending
		FROM (SELECT DISTINCT unnest(names)) given(name), idgen_catalog.words(name) words,
			string_to_array(words, '_') parts, generate_subscripts(parts, 1) first
	)
	SELECT name FROM endings LEFT JOIN telling USING (ending)
	GROUP BY name, words
	HAVING coalesce(bool_or(ours), words ~ '._(ids?|by)$') OR words IN (SELECT noun FROM nouns WHERE ours)
$$;
COMMENT ON FUNCTION idgen_catalog.reference_names IS 'those of some names that look like references to these keys';

CREATE FUNCTION idgen_catalog.likely_references(keys idgen_catalog.table_column[])
RETURNS SETOF idgen_catalog.table_column LANGUAGE sql STABLE AS $$
	WITH candidates AS MATERIALIZED (
		SELECT rel, num, attname::text, relname FROM idgen_catalog.columns() col JOIN pg_class c ON c.oid = rel
		WHERE rel IN (SELECT idgen_catalog.user_tables()) AND attinhcount = 0 AND (narrow OR type = 'bigint'::regtype)
			AND (rel, num) NOT IN (SELECT * FROM unnest(idgen_catalog.linked(keys)))
			AND NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = rel AND contype = 'f' AND num = ANY (conkey))
			AND (rel, num) NOT IN (SELECT rel, num FROM idgen_catalog.sequences() WHERE tie <> 'owned')
	)
	SELECT rel, num FROM candidates
	WHERE attname IN (SELECT idgen_catalog.reference_names(ARRAY(SELECT attname FROM candidates), keys))
	UNION
	-- As in orders_archive.id.
	SELECT copy.rel, copy.num
	FROM unnest(keys) JOIN idgen_catalog.columns() USING (rel, num) JOIN pg_class c ON c.oid = rel
		JOIN candidates copy USING (attname)
	WHERE strpos(copy.relname, c.relname) > 0
$$;
COMMENT ON FUNCTION idgen_catalog.likely_references IS 'the columns that look like references, and have no foreign key';

-- A call with a bigint finds no routine that takes an integer, and RETURN QUERY needs the very types of its columns.
-- So arguments must be widened with the columns, but here a wrong guess does harm.  We go by the columns that an
-- argument is named after, and are sure if those all end up wide.  For a bare "id", only the tables in the body count.
--
-- Even so, we leave a routine that could clash with an overload, or whose index or check would have to be rebuilt.
CREATE FUNCTION idgen_catalog.likely_arguments(keys idgen_catalog.table_column[], linked idgen_catalog.table_column[])
RETURNS TABLE (routine oid, argument idgen_catalog.argument, is_result boolean, can_widen boolean)
LANGUAGE sql STABLE AS $$
	WITH candidates AS MATERIALIZED (
		SELECT p.oid, pronamespace, proname, proowner, name, coalesce(mode, 'i') NOT IN ('i', 'v') AS is_result,
			regexp_replace(idgen_catalog.words(name), '^(p|in|a|arg)?_', '') AS words
		FROM idgen_catalog.user_routines() p,
			unnest(proargnames, coalesce(proallargtypes, proargtypes::oid[]), proargmodes) arguments(name, type, mode)
		WHERE type = ANY ('{smallint, integer, smallint[], integer[]}'::regtype[]) AND name <> ''
	),
	columns AS MATERIALIZED (
		SELECT rel, idgen_catalog.words(attname) AS words, is_linked
		FROM idgen_catalog.columns(), LATERAL (SELECT (rel, num) IN (SELECT * FROM unnest(linked))) l(is_linked)
		WHERE rel IN (SELECT idgen_catalog.user_tables()) AND (narrow OR is_linked)
	),
	namesakes(oid, name, is_linked) AS (
		SELECT oid, name, is_linked
		FROM candidates, string_to_array(words, '_') parts, generate_subscripts(parts, 1) first, columns
		WHERE columns.words = regexp_replace(array_to_string(parts[first:], '_'), '_ids$', '_id')
			AND columns.words ~ '._(id|by)$'
		UNION ALL
		SELECT candidates.oid, name, true
		FROM candidates, unnest(keys) JOIN pg_class c ON c.oid = rel, idgen_catalog.nouns(relname) noun
		WHERE right('_' || regexp_replace(words, 's$', ''), length(noun) + 4) = '_' || noun || '_id'
		UNION ALL
		SELECT oid, name, is_linked
		FROM candidates JOIN columns USING (words)
			JOIN idgen_catalog.routines_naming(ARRAY(SELECT DISTINCT rel FROM columns)) n
			ON (n.routine, n.rel) = (oid, columns.rel)
	),
	judged AS (
		SELECT oid, name, bool_and(is_linked) AS is_sure FROM namesakes GROUP BY oid, name HAVING bool_or(is_linked)
	)
	SELECT oid, (pronamespace, proname, name)::idgen_catalog.argument, is_result,
		is_sure IS TRUE AND pg_has_role(proowner, 'USAGE') AND has_schema_privilege(proowner, pronamespace, 'CREATE')
			AND NOT EXISTS (SELECT FROM pg_proc p
				WHERE (p.pronamespace, p.proname) = (c.pronamespace, c.proname) AND p.oid <> c.oid)
			AND NOT EXISTS (SELECT FROM idgen_catalog.direct_dependents('pg_proc'::regclass, c.oid) d,
					idgen_catalog.describe_dependent(d.class, d.object, 1)
				WHERE (kind ~ 'VIEW|RULE|POLICY|TRIGGER|DEFAULT|ROUTINE') IS NOT TRUE)
	FROM candidates c LEFT JOIN judged USING (oid, name)
	WHERE is_sure IS NOT NULL OR name IN (
		SELECT idgen_catalog.reference_names(ARRAY(SELECT name FROM candidates), keys))
$$;
COMMENT ON FUNCTION idgen_catalog.likely_arguments IS 'the narrow arguments of routines that look like references';
