-- What idgen_adopt() and pg_idgen migrate ask of the generator: whether it can feed a column, with which default, and
-- whether its next ID is above the column's.  This issues no ID, as that would commit the database to a layout that we
-- may advise against.  What differs between the editions is in each one's adopt_support.sql.

-- Check before locking, so that only the owner can queue for the lock.  Check again afterwards, since the table can be
-- dropped during the wait.
CREATE FUNCTION idgen_catalog.lock_users_table(tbl regclass) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
	PERFORM idgen_catalog.backfill_check_table(tbl);
	EXECUTE concat((SELECT format('LOCK ONLY %s.%I IN ACCESS SHARE MODE', relnamespace::regnamespace, relname)
		FROM pg_class WHERE oid = tbl));
	PERFORM idgen_catalog.backfill_check_table(tbl);
END $$;
COMMENT ON FUNCTION idgen_catalog.lock_users_table IS
	'keeps a table from being altered, or raises an error unless it is the caller''s';

CREATE FUNCTION idgen_catalog.check_key(tbl regclass, col name) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
	key record;
BEGIN
	PERFORM idgen_catalog.lock_users_table(tbl);
	SELECT type::regtype, idgen_catalog.base_type(type) AS base, attgenerated INTO key
	FROM idgen_catalog.columns() WHERE (rel, attname) = (tbl, col);
	IF NOT FOUND THEN
		RAISE undefined_column USING MESSAGE = format('column "%s" of relation "%s" does not exist', col,
				(SELECT relname FROM pg_class WHERE oid = tbl)),
			HINT = 'Give the name as it is stored, in its own letter case and without double quotes.';
	ELSIF key.base <> ALL ('{smallint, integer, bigint}'::regtype[]) AND NOT EXISTS (
		SELECT FROM pg_cast
		WHERE (castsource, casttarget, castmethod, castcontext) = (key.base, 'bigint'::regtype, 'b', 'i'))
	THEN
		RAISE datatype_mismatch USING MESSAGE = format('column "%s" is not an integer column', col),
			DETAIL = format('Its type is %s.', key.type),
			HINT = 'Add a bigint column, fill it with idgen_backfill(), and adopt that.';
	ELSIF key.attgenerated <> '' THEN
		RAISE wrong_object_type USING MESSAGE = format('cannot adopt generated column "%s"', col),
			HINT = 'Use ALTER TABLE ... DROP EXPRESSION first.';
	END IF;
END $$;
COMMENT ON FUNCTION idgen_catalog.check_key IS 'raises an error unless the caller can adopt this column';

CREATE FUNCTION idgen_catalog.same_layout(named text, layout snowflake_layout) RETURNS boolean STABLE
RETURN named::snowflake_layout = layout;
COMMENT ON FUNCTION idgen_catalog.same_layout IS 'whether a text is one way to write a layout';

-- The plain form of the generator stands for the default layout.  A default that names the server's is as good.
CREATE FUNCTION idgen_catalog.key_default(tbl regclass, col name,
	OUT generator oid, OUT call text, OUT adopted boolean, OUT loses_digits boolean)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
	server record;
BEGIN
	PERFORM idgen_catalog.check_key(tbl, col);
	SELECT layout, t.oid::regtype AS type, idgen_catalog.same_layout('default', layout) AS is_default,
		concat(nullif(typnamespace::regnamespace::text, 'pg_catalog') || '.', 'snowflake_next') AS function
	INTO server FROM idgen_catalog.key_layout(tbl, col) layout JOIN pg_type t ON t.oid = pg_typeof(layout);

	call := format(CASE WHEN server.is_default THEN '%s()' ELSE '%s(%L::%s)' END,
		server.function, server.layout, server.type);
	generator := format('%s(%s)', server.function, CASE WHEN NOT server.is_default THEN server.type END)::regprocedure;

	-- Where the type is a domain, PostgreSQL writes a literal of it as text with a cast.
	SELECT bool_and(CASE
			WHEN expression IN (format('%s(%L::%s)', server.function, named, server.type),
				format('%s((%L::text)::%s)', server.function, named, server.type))
			THEN idgen_catalog.same_layout(named, server.layout)
			ELSE expression = call END IS TRUE),
		-- The type snowflake becomes a JSON string.
		bool_or(typoutput IN ('int2out'::regproc, 'int4out'::regproc, 'int8out'::regproc))
			AND (SELECT sum(bits[1]::integer) > 53
				FROM regexp_matches(server.layout::text, '(?:time|machine|sequence)=([0-9]+)', 'g') bits)
	INTO adopted, loses_digits
	FROM idgen_catalog.descendants(ARRAY[tbl::oid]) JOIN idgen_catalog.columns() USING (rel)
		JOIN pg_type t ON t.oid = type
		LEFT JOIN pg_attrdef ON (adrelid, adnum) = (rel, num),
		pg_get_expr(adbin, adrelid) expression, substring(expression FROM '[(]''([^'']*)''::') named
	WHERE attname = col;
END $$;
COMMENT ON FUNCTION idgen_catalog.key_default IS 'the default that a column should have, and whether it has it';

-- The times only help to guess a layout for a hint, so we do without them if row security applies to the table.
CREATE FUNCTION idgen_catalog.row_times(tbl regclass, col name, id bigint) RETURNS timestamptz[] LANGUAGE plpgsql AS $$
DECLARE
	times timestamptz[];
BEGIN
	IF NOT row_security_active(tbl) THEN
		EXECUTE format('SELECT ARRAY[%s]::timestamptz[] FROM %s WHERE %I = $1 LIMIT 1', (
			SELECT string_agg(quote_ident(attname), ', ' ORDER BY num) FROM idgen_catalog.columns()
			WHERE rel = tbl AND idgen_catalog.base_type(type) = ANY ('{timestamptz, timestamp, date}'::regtype[])
		), tbl, col)
		INTO times USING id;
	END IF;
	RETURN ARRAY(SELECT at FROM unnest(times) at WHERE isfinite(at));
END $$;
COMMENT ON FUNCTION idgen_catalog.row_times IS 'the finite times in the row of an ID';

CREATE FUNCTION idgen_catalog.headroom_advice(id bigint, row_times timestamptz[], own_layout text) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
	now timestamptz := clock_timestamp();
	own_time timestamptz := idgen_catalog.time_under(id, own_layout);
BEGIN
	-- Another server of the fleet may be as far ahead as idgen_catalog.checked_clock() allows.
	IF own_time < now + interval '65 min' OR idgen_catalog.fits_row(own_time, row_times) THEN
		RETURN format('The ID has this server''s layout and a time in the future. Try again after %s, or give the row '
			'another ID.', idgen_catalog.time_text(own_time + substring(own_layout FROM 'tick=([^ ]+)')::interval));
	END IF;

	RETURN coalesce((
		SELECT string_agg(format(CASE place
				WHEN 1 THEN 'The ID looks like one of layout "%s", made at %s. Switch to that %s.'
				WHEN 2 THEN ' It could also be "%s" (%s)'
				ELSE ' or "%s" (%s)' END,
			layout, idgen_catalog.time_text(made_at), idgen_catalog.how_to_switch(layout)), '' ORDER BY place)
			|| CASE WHEN count(*) > 1 THEN '.' ELSE '' END
		FROM idgen_catalog.guess_layouts(id, row_times, now) WITH ORDINALITY guesses(layout, made_at, place)),
		'No preset has room above this ID. Switch to the layout of its generator, or fill a new column with '
			'idgen_backfill().');
END $$;
COMMENT ON FUNCTION idgen_catalog.headroom_advice IS 'what to do about an ID that is not below the next';

CREATE FUNCTION idgen_catalog.next_id_above(tbl regclass, col name) RETURNS bigint
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
	largest bigint;
	next_id bigint;
BEGIN
	-- In this order, or an ID that is issued between the two would look too large.
	PERFORM idgen_catalog.check_key(tbl, col);
	largest := idgen_catalog.largest_id(tbl, col);
	next_id := idgen_catalog.lowest_next_id();
	IF largest >= next_id THEN
		RAISE object_not_in_prerequisite_state
			USING MESSAGE = format('the largest ID in column "%s" of table "%s" is not below the next Snowflake', col,
				(SELECT relname FROM pg_class WHERE oid = tbl)),
			DETAIL = format('It is %s, and new IDs begin at %s, so they could repeat old ones.', largest, next_id),
			HINT = idgen_catalog.headroom_advice(largest, idgen_catalog.row_times(tbl, col, largest),
				idgen_catalog.key_layout(tbl, col)::text);
	END IF;
	RETURN next_id;
END $$;
COMMENT ON FUNCTION idgen_catalog.next_id_above IS
	'a value that the next ID is not below, or an error unless the column''s IDs are';
