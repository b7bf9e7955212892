-- What the command line asks for, as columns.  The SQL files here are loaded into pg_temp after those of sql/migration,
-- so the command needs nothing installed, and leaves nothing behind.

CREATE TABLE pg_temp.options (name text, value text);

CREATE FUNCTION pg_temp.option_values(option text) RETURNS SETOF text LANGUAGE sql STABLE AS $$
	SELECT btrim(value, E' \t\r\n') FROM pg_temp.options WHERE name = option
$$;

CREATE FUNCTION pg_temp.has_option(option text) RETURNS boolean LANGUAGE sql STABLE AS $$
	SELECT EXISTS (SELECT FROM pg_temp.options WHERE name = option)
$$;

-- Checks, indexes and generated columns may call functions that rely on the session's own search_path.
CREATE FUNCTION pg_temp.users_path() RETURNS text LANGUAGE sql STABLE AS $$
	SELECT concat_ws(', ', 'pg_catalog', nullif(nullif(pg_temp.option_values('search_path'), ''), '""'), 'pg_temp')
$$;

-- A shell takes the quotes off "User", so a name counts as SQL reads it, or else as it is typed.
CREATE FUNCTION pg_temp.spellings(name text) RETURNS SETOF text[] LANGUAGE plpgsql STABLE AS $$
BEGIN
	RETURN NEXT string_to_array(name, '.');
	RETURN NEXT parse_ident(name);
EXCEPTION WHEN invalid_parameter_value THEN
END $$;

CREATE FUNCTION pg_temp.table_named(parts text[]) RETURNS oid
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
	name text := array_to_string(ARRAY(SELECT quote_ident(part) FROM unnest(parts) part), '.');
	named oid;
BEGIN
	IF cardinality(parts) IN (1, 2) AND '' <> ALL (parts) THEN
		PERFORM set_config('search_path', pg_temp.users_path(), true);
		named := to_regclass(name);
		PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
	END IF;
	RETURN (SELECT rel FROM pg_temp.user_tables() rel WHERE rel = named);
END $$;

-- What is asked of a partition's or child's column is asked of its parent's.
CREATE FUNCTION pg_temp.topmost(col pg_temp.table_column) RETURNS pg_temp.table_column LANGUAGE sql STABLE AS $$
	WITH RECURSIVE line(rel, num, attname, height) AS (
		SELECT rel, num, attname, 0 FROM pg_temp.columns() WHERE (rel, num) = (col.rel, col.num)
		UNION ALL
		SELECT parent.rel, parent.num, attname, height + 1
		FROM line JOIN pg_inherits ON inhrelid = line.rel JOIN pg_temp.columns() parent USING (attname)
		WHERE parent.rel = inhparent
	)
	SELECT rel, num FROM line ORDER BY height DESC, rel LIMIT 1
$$;

CREATE FUNCTION pg_temp.reject_option(option text, value text, detail text, hint text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
	RAISE invalid_parameter_value USING MESSAGE = format('invalid value "%s" for option --%s', value, option),
		DETAIL = detail, HINT = hint;
END $$;

CREATE FUNCTION pg_temp.arguments_named(value text) RETURNS SETOF pg_temp.argument LANGUAGE sql STABLE AS $$
	SELECT pronamespace, proname, name
	FROM pg_temp.user_routines() JOIN pg_namespace n ON n.oid = pronamespace, unnest(proargnames) name,
		pg_temp.spellings(value) parts
	WHERE parts IN (ARRAY[proname::text, name], ARRAY[nspname::text, proname::text, name])
$$;

CREATE FUNCTION pg_temp.named_columns(option text) RETURNS pg_temp.table_column[] LANGUAGE plpgsql AS $$
DECLARE
	result pg_temp.table_column[] := '{}';
	value text;
	col record;
BEGIN
	FOR value IN SELECT pg_temp.option_values(option) LOOP
		SELECT rel, num, type, narrow INTO col
		FROM pg_temp.spellings(value) WITH ORDINALITY s(parts, place),
			pg_temp.table_named(parts[:cardinality(parts) - 1]) named
			JOIN pg_temp.columns() ON rel = named
		WHERE attname = parts[cardinality(parts)]
		ORDER BY place DESC;

		IF NOT FOUND THEN
			CONTINUE WHEN option = 'skip' AND EXISTS (SELECT pg_temp.arguments_named(value));
			PERFORM pg_temp.reject_option(option, value, 'There is no such column.',
				'Write it as TABLE.COLUMN or SCHEMA.TABLE.COLUMN.');
		ELSIF option = 'also' AND NOT col.narrow AND col.type NOT IN ('bigint'::regtype, 'bigint[]'::regtype) THEN
			PERFORM pg_temp.reject_option(option, value, format('Its type is %s.', col.type::regtype),
				'Name a column of integers.');
		END IF;
		result := result || pg_temp.topmost((col.rel, col.num));
	END LOOP;
	RETURN result;
END $$;

CREATE FUNCTION pg_temp.named_schemas() RETURNS oid[] LANGUAGE plpgsql AS $$
DECLARE
	result oid[];
	value text;
	schema oid;
BEGIN
	FOR value IN SELECT pg_temp.option_values('schema') LOOP
		SELECT oid INTO schema FROM pg_namespace WHERE ARRAY[nspname::text] IN (SELECT pg_temp.spellings(value))
		ORDER BY nspname = value;
		IF NOT FOUND THEN
			PERFORM pg_temp.reject_option('schema', value, 'There is no such schema.',
				'Give the option once for each schema.');
		END IF;
		result := result || schema;
	END LOOP;
	RETURN result;
END $$;

CREATE FUNCTION pg_temp.requested_keys() RETURNS pg_temp.table_column[] LANGUAGE plpgsql AS $$
DECLARE
	every pg_temp.table_column[] := ARRAY(SELECT DISTINCT pg_temp.topmost(key) FROM pg_temp.generated_keys() key);
	schemas oid[] := pg_temp.named_schemas();
	skipped pg_temp.table_column[] := pg_temp.named_columns('skip');
	tables oid[];
	value text;
	named oid;
BEGIN
	FOR value IN SELECT pg_temp.option_values('table') LOOP
		SELECT rel INTO named FROM pg_temp.spellings(value) WITH ORDINALITY s(parts, place),
			pg_temp.table_named(parts) rel
		WHERE rel IS NOT NULL ORDER BY place DESC;
		IF NOT FOUND THEN
			PERFORM pg_temp.reject_option('table', value, 'There is no such table.',
				'Give the option once for each table, as TABLE or SCHEMA.TABLE.');
		ELSIF NOT EXISTS (SELECT FROM unnest(pg_temp.with_heirs(every)) WHERE rel = named) THEN
			PERFORM pg_temp.reject_option('table', value, 'It has no primary key that a sequence or an identity feeds.',
				'Widen its columns with --also, or switch one with idgen_adopt().');
		END IF;
		tables := tables || named;
	END LOOP;

	RETURN ARRAY(
		SELECT key FROM unnest(every) key JOIN pg_class c ON c.oid = key.rel
		WHERE key <> ALL (skipped) AND ((schemas IS NULL AND tables IS NULL) OR relnamespace = ANY (schemas)
			OR EXISTS (SELECT FROM pg_temp.descendants(ARRAY[key.rel]) d WHERE d.rel = ANY (tables)))
		ORDER BY key.rel::regclass::text COLLATE "C", key.num);
END $$;

CREATE FUNCTION pg_temp.requested(OUT keys pg_temp.table_column[], OUT certain pg_temp.table_column[],
	OUT linked pg_temp.table_column[], OUT arguments pg_temp.argument[])
LANGUAGE plpgsql AS $$
DECLARE
	schemas oid[] := pg_temp.named_schemas();
	skipped pg_temp.table_column[] := pg_temp.with_heirs(pg_temp.named_columns('skip'));
	with_heirs pg_temp.table_column[];
BEGIN
	keys := pg_temp.requested_keys();
	with_heirs := pg_temp.with_heirs(keys);
	certain := pg_temp.linked(with_heirs || pg_temp.named_columns('also'));
	linked := pg_temp.linked(certain || ARRAY(
		SELECT guess FROM pg_temp.likely_references(with_heirs) guess JOIN pg_class c ON c.oid = guess.rel
		WHERE keys <> '{}' AND guess <> ALL (skipped) AND (schemas IS NULL OR relnamespace = ANY (schemas))));
	linked := ARRAY(SELECT col FROM unnest(linked) col WHERE col <> ALL (skipped));
	arguments := ARRAY(
		SELECT argument FROM pg_temp.likely_arguments(with_heirs, linked)
		WHERE can_widen AND argument <> ALL (ARRAY(SELECT pg_temp.arguments_named(pg_temp.option_values('skip'))))
			AND (schemas IS NULL OR (argument).schema = ANY (schemas)));
END $$;
