-- Following a table by its key.  A parallel query could neither take the snapshot nor mark the command that these need.

CREATE FUNCTION snowflake_watermark() RETURNS bigint
	AS 'MODULE_PATHNAME' LANGUAGE C STABLE PARALLEL UNSAFE;
COMMENT ON FUNCTION snowflake_watermark() IS 'the ID up to which this statement sees every row that will ever commit';

CREATE FUNCTION snowflake_watermark_support(internal) RETURNS internal
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_watermark_support(internal) IS 'planner support for snowflake_watermark';

CREATE FUNCTION snowflake_watermark(last_seen bigint) RETURNS bigint
	AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL UNSAFE SUPPORT snowflake_watermark_support;
COMMENT ON FUNCTION snowflake_watermark(bigint) IS 'the watermark, or an error if new IDs would be below last_seen';

