-- The generator for defaults that name their layout.

CREATE FUNCTION snowflake_next(layout snowflake_layout) RETURNS bigint
	AS 'MODULE_PATHNAME', 'snowflake_next_in_layout' LANGUAGE C VOLATILE PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_next(snowflake_layout) IS 'a new Snowflake ID, or an error on a server with another layout';

