-- What adopt_checks.sql needs of the extension.  sql/portable/adopt_support.sql has the same functions.

CREATE FUNCTION idgen_catalog.key_layout(tbl regclass, col name) RETURNS snowflake_layout
	AS 'MODULE_PATHNAME', 'idgen_key_layout' LANGUAGE C VOLATILE STRICT;
COMMENT ON FUNCTION idgen_catalog.key_layout IS
	'the server''s layout, or an error if the column''s default names another';

CREATE FUNCTION idgen_catalog.largest_id(tbl regclass, col name) RETURNS bigint
	AS 'MODULE_PATHNAME', 'idgen_largest_id' LANGUAGE C VOLATILE STRICT SET search_path = pg_catalog, pg_temp;
COMMENT ON FUNCTION idgen_catalog.largest_id IS 'the largest value in a column, whatever its table''s policies';

CREATE FUNCTION idgen_catalog.lowest_next_id() RETURNS bigint
	AS 'MODULE_PATHNAME', 'idgen_lowest_next_id' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION idgen_catalog.lowest_next_id IS
	'a value that the next ID is not below, or the error that a call for it would raise';

CREATE FUNCTION idgen_catalog.how_to_switch(layout text) RETURNS text LANGUAGE sql STABLE AS $$
	SELECT format('(LOAD ''idgen''; ALTER SYSTEM SET idgen.layout = %L; SELECT pg_reload_conf()), and call '
		'idgen_accept_layout() if this server has issued IDs', layout)
$$;
COMMENT ON FUNCTION idgen_catalog.how_to_switch IS 'the end of a hint that advises another layout';

