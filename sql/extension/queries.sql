-- IDs in queries.  The planner turns snowflake_during into comparisons with these two bounds.

CREATE FUNCTION snowflake_first(during tstzrange) RETURNS bigint
	AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowflake_first(during tstzrange, layout snowflake_layout) RETURNS bigint
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_first(tstzrange) IS 'the lowest ID whose time is in a range, or 0 if there is none';
COMMENT ON FUNCTION snowflake_first(tstzrange, snowflake_layout) IS
	'the lowest ID whose time is in a range in a given layout, or 0 if there is none';

CREATE FUNCTION snowflake_last(during tstzrange) RETURNS bigint
	AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowflake_last(during tstzrange, layout snowflake_layout) RETURNS bigint
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_last(tstzrange) IS 'the highest ID whose time is in a range, or -1 if there is none';
COMMENT ON FUNCTION snowflake_last(tstzrange, snowflake_layout) IS
	'the highest ID whose time is in a range in a given layout, or -1 if there is none';

CREATE FUNCTION snowflake_during_support(internal) RETURNS internal
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_during_support(internal) IS 'planner support for snowflake_during';

CREATE FUNCTION snowflake_during(id bigint, during tstzrange) RETURNS boolean
	AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE SUPPORT snowflake_during_support;
CREATE FUNCTION snowflake_during(id bigint, during tstzrange, layout snowflake_layout) RETURNS boolean
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE SUPPORT snowflake_during_support;
COMMENT ON FUNCTION snowflake_during(bigint, tstzrange) IS 'whether the time in an ID is in a range; can use an index';
COMMENT ON FUNCTION snowflake_during(bigint, tstzrange, snowflake_layout) IS
	'whether the time in an ID is in a range in a given layout; can use an index';

CREATE FUNCTION snowflake_shard(id bigint, shards integer) RETURNS integer
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_shard(bigint, integer) IS 'an ID''s shard, from 0 to shards - 1, by jump consistent hashing';

