-- Reading IDs.  With a layout these are IMMUTABLE, and can be indexed.

CREATE FUNCTION snowflake_decode(id bigint,
	OUT created_at timestamptz, OUT machine_id integer, OUT region integer, OUT worker integer, OUT sequence integer)
	AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowflake_decode(id bigint, layout snowflake_layout,
	OUT created_at timestamptz, OUT machine_id integer, OUT region integer, OUT worker integer, OUT sequence integer)
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_decode(bigint) IS 'the fields of an ID';
COMMENT ON FUNCTION snowflake_decode(bigint, snowflake_layout) IS 'the fields of an ID in a given layout';

CREATE FUNCTION snowflake_time(id bigint) RETURNS timestamptz
	AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowflake_time(id bigint, layout snowflake_layout) RETURNS timestamptz
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_time(bigint) IS 'the time in an ID';
COMMENT ON FUNCTION snowflake_time(bigint, snowflake_layout) IS 'the time in an ID in a given layout';

CREATE FUNCTION snowflake_floor(at timestamptz) RETURNS bigint
	AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowflake_floor(at timestamptz, layout snowflake_layout) RETURNS bigint
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_floor(timestamptz) IS 'the lowest ID of a time, for use as a range bound';
COMMENT ON FUNCTION snowflake_floor(timestamptz, snowflake_layout) IS 'the lowest ID of a time in a given layout';

CREATE FUNCTION snowflake_compose(at timestamptz, machine_id integer, sequence integer) RETURNS bigint
	AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowflake_compose(at timestamptz, machine_id integer, sequence integer, layout snowflake_layout)
	RETURNS bigint
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_compose(timestamptz, integer, integer) IS 'the ID with these fields; reserves nothing';
COMMENT ON FUNCTION snowflake_compose(timestamptz, integer, integer, snowflake_layout) IS
	'the ID with these fields in a given layout; reserves nothing';

