-- Issuing IDs

CREATE FUNCTION snowflake_next() RETURNS bigint
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_next() IS 'a new Snowflake ID, greater than all that this server has issued';

CREATE FUNCTION snowflake_next(layout snowflake_layout) RETURNS bigint
	AS 'MODULE_PATHNAME', 'snowflake_next_in_layout' LANGUAGE C VOLATILE PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_next(snowflake_layout) IS 'a new Snowflake ID, or an error on a server with another layout';

CREATE FUNCTION snowflake_batch(count bigint) RETURNS SETOF bigint
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_batch(bigint) IS 'so many new Snowflake IDs, in ascending order';

CREATE FUNCTION snowflake_after(id bigint) RETURNS bigint
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_after(bigint) IS 'a new Snowflake ID, greater than one that may come from any server';

CREATE FUNCTION uuid_v4_opaque() RETURNS uuid
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL SAFE;
COMMENT ON FUNCTION uuid_v4_opaque() IS 'a random version 4 UUID, which reveals no time, server or order';

