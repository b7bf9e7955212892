-- All that the coordinator needs of C.  Beside these, it uses only its tables and the type snowflake_layout.
-- sql/portable/coordinator_support.sql has the same functions in SQL.

-- The costs make a scan hash its token once, and ask for the coordinator's identity only at the row that it finds.
CREATE FUNCTION idgen_catalog.hash_token(token uuid) RETURNS bytea
	AS 'MODULE_PATHNAME', 'idgen_hash_token' LANGUAGE C IMMUTABLE STRICT COST 100;
COMMENT ON FUNCTION idgen_catalog.hash_token(uuid) IS 'what is stored of a token, since everyone may read the leases';

CREATE FUNCTION idgen_catalog.coordinator_id() RETURNS bigint
	AS 'MODULE_PATHNAME', 'idgen_coordinator_id' LANGUAGE C VOLATILE COST 1000;
COMMENT ON FUNCTION idgen_catalog.coordinator_id() IS 'a number that changes when the database is copied or restored';

CREATE FUNCTION idgen_catalog.take_lock(subject text, key integer, wait boolean) RETURNS boolean
	AS 'MODULE_PATHNAME', 'idgen_take_lock' LANGUAGE C VOLATILE STRICT;
COMMENT ON FUNCTION idgen_catalog.take_lock(text, integer, boolean) IS
	'takes an advisory lock until the end of the transaction; false if that needs a wait which is not allowed';

CREATE FUNCTION idgen_catalog.unseen_leases() RETURNS SETOF idgen_catalog.leases
	AS 'MODULE_PATHNAME', 'idgen_unseen_leases' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION idgen_catalog.unseen_leases() IS 'the rows that were committed after the statement''s snapshot';

-- The type's input function has done this already.
CREATE FUNCTION idgen_catalog.canonical_layout(layout snowflake_layout) RETURNS snowflake_layout
	LANGUAGE sql IMMUTABLE AS 'SELECT $1';
COMMENT ON FUNCTION idgen_catalog.canonical_layout(snowflake_layout) IS 'a layout in the form that is stored';

CREATE FUNCTION idgen_catalog.configured_layout() RETURNS snowflake_layout
	AS 'MODULE_PATHNAME', 'idgen_configured_layout' LANGUAGE C STABLE;
COMMENT ON FUNCTION idgen_catalog.configured_layout() IS 'the value of idgen.layout';

CREATE FUNCTION idgen_catalog.layout_is_retired(layout snowflake_layout) RETURNS boolean
	AS 'MODULE_PATHNAME', 'idgen_layout_is_retired' LANGUAGE C STABLE STRICT;
COMMENT ON FUNCTION idgen_catalog.layout_is_retired(snowflake_layout) IS
	'whether idgen_accept_layout() has allowed another layout in its place';

CREATE FUNCTION idgen_catalog.how_to_change_layout() RETURNS text LANGUAGE sql IMMUTABLE AS $$
	SELECT 'set idgen.layout on the coordinator and call idgen_accept_layout() there'
$$;
COMMENT ON FUNCTION idgen_catalog.how_to_change_layout() IS 'a part of a hint';

CREATE FUNCTION idgen_catalog.layouts_differ(snowflake_layout, snowflake_layout) RETURNS boolean
	AS 'MODULE_PATHNAME', 'snowflake_layout_ne' LANGUAGE C IMMUTABLE STRICT;
COMMENT ON FUNCTION idgen_catalog.layouts_differ(snowflake_layout, snowflake_layout) IS
	'the operator <>, which costs a new connection less to look up as a function';

CREATE FUNCTION idgen_catalog.machine_bits(layout snowflake_layout) RETURNS integer
	AS 'MODULE_PATHNAME', 'idgen_machine_bits' LANGUAGE C IMMUTABLE STRICT;
COMMENT ON FUNCTION idgen_catalog.machine_bits(snowflake_layout) IS 'the width of the machine field';

CREATE FUNCTION idgen_catalog.region_bits(layout snowflake_layout) RETURNS integer
	AS 'MODULE_PATHNAME', 'idgen_region_bits' LANGUAGE C IMMUTABLE STRICT;
COMMENT ON FUNCTION idgen_catalog.region_bits(snowflake_layout) IS
	'how many of the machine field''s bits are the region';

CREATE FUNCTION idgen_catalog.tick_start(at timestamptz, layout snowflake_layout) RETURNS timestamptz
	AS 'MODULE_PATHNAME', 'idgen_tick_start' LANGUAGE C IMMUTABLE STRICT;
COMMENT ON FUNCTION idgen_catalog.tick_start(timestamptz, snowflake_layout) IS
	'the start of the tick that holds a time';

CREATE FUNCTION idgen_catalog.tick_end(id bigint, layout snowflake_layout) RETURNS timestamptz
	AS 'MODULE_PATHNAME', 'idgen_tick_end' LANGUAGE C IMMUTABLE STRICT;
COMMENT ON FUNCTION idgen_catalog.tick_end(bigint, snowflake_layout) IS
	'the end of an ID''s tick, or of the layout if the ID lies beyond it';

