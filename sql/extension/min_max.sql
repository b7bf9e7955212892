-- min() and max() of a snowflake.  src/snowflake/min_max.c says why they have an order of their own, and an array for
-- their state.  That order's operators are not named < and so on, since those would be chosen in place of bigint's.

CREATE FUNCTION snowflake_lt(snowflake, snowflake) RETURNS boolean
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
CREATE OPERATOR ~<~ (LEFTARG = snowflake, RIGHTARG = snowflake, FUNCTION = snowflake_lt);
COMMENT ON FUNCTION snowflake_lt(snowflake, snowflake) IS 'implementation of ~<~ operator';
COMMENT ON OPERATOR ~<~ (snowflake, snowflake) IS 'less than, for min() and max()';

CREATE FUNCTION snowflake_le(snowflake, snowflake) RETURNS boolean
	AS 'int8le' LANGUAGE internal IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
CREATE OPERATOR ~<=~ (LEFTARG = snowflake, RIGHTARG = snowflake, FUNCTION = snowflake_le);
COMMENT ON FUNCTION snowflake_le(snowflake, snowflake) IS 'implementation of ~<=~ operator';
COMMENT ON OPERATOR ~<=~ (snowflake, snowflake) IS 'less than or equal, for min() and max()';

CREATE FUNCTION snowflake_eq(snowflake, snowflake) RETURNS boolean
	AS 'int8eq' LANGUAGE internal IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
CREATE OPERATOR ~=~ (LEFTARG = snowflake, RIGHTARG = snowflake, FUNCTION = snowflake_eq);
COMMENT ON FUNCTION snowflake_eq(snowflake, snowflake) IS 'implementation of ~=~ operator';
COMMENT ON OPERATOR ~=~ (snowflake, snowflake) IS 'equal, for min() and max()';

CREATE FUNCTION snowflake_ge(snowflake, snowflake) RETURNS boolean
	AS 'int8ge' LANGUAGE internal IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
CREATE OPERATOR ~>=~ (LEFTARG = snowflake, RIGHTARG = snowflake, FUNCTION = snowflake_ge);
COMMENT ON FUNCTION snowflake_ge(snowflake, snowflake) IS 'implementation of ~>=~ operator';
COMMENT ON OPERATOR ~>=~ (snowflake, snowflake) IS 'greater than or equal, for min() and max()';

CREATE FUNCTION snowflake_gt(snowflake, snowflake) RETURNS boolean
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
CREATE OPERATOR ~>~ (LEFTARG = snowflake, RIGHTARG = snowflake, FUNCTION = snowflake_gt);
COMMENT ON FUNCTION snowflake_gt(snowflake, snowflake) IS 'implementation of ~>~ operator';
COMMENT ON OPERATOR ~>~ (snowflake, snowflake) IS 'greater than, for min() and max()';

CREATE FUNCTION snowflake_cmp(snowflake, snowflake) RETURNS integer
	AS 'btint8cmp' LANGUAGE internal IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
CREATE OPERATOR CLASS snowflake_min_max_ops FOR TYPE snowflake USING btree AS
	OPERATOR 1 ~<~, OPERATOR 2 ~<=~, OPERATOR 3 ~=~, OPERATOR 4 ~>=~, OPERATOR 5 ~>~,
	FUNCTION 1 snowflake_cmp(snowflake, snowflake);
COMMENT ON FUNCTION snowflake_cmp(snowflake, snowflake) IS 'less-equal-greater';
COMMENT ON OPERATOR CLASS snowflake_min_max_ops USING btree IS 'for min() and max(), not for indexes';
COMMENT ON OPERATOR FAMILY snowflake_min_max_ops USING btree IS 'for min() and max(), not for indexes';

CREATE FUNCTION snowflake_min_max_final(snowflake[]) RETURNS snowflake
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_min_max_final(snowflake[]) IS 'aggregate final function';

-- In pg_catalog, or else bigint's would be chosen whenever the extension's schema is off the search_path.

CREATE FUNCTION snowflake_min_step(snowflake[], snowflake) RETURNS snowflake[]
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowflake_min_combine(snowflake[], snowflake[]) RETURNS snowflake[]
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
CREATE AGGREGATE pg_catalog.min(snowflake) (
	STYPE = snowflake[], SSPACE = 32, INITCOND = '{}', SORTOP = ~<~, PARALLEL = SAFE,
	SFUNC = snowflake_min_step, COMBINEFUNC = snowflake_min_combine, FINALFUNC = snowflake_min_max_final
);
COMMENT ON FUNCTION snowflake_min_step(snowflake[], snowflake) IS 'aggregate transition function';
COMMENT ON FUNCTION snowflake_min_combine(snowflake[], snowflake[]) IS 'aggregate combine function';
COMMENT ON AGGREGATE pg_catalog.min(snowflake) IS 'the lowest of all IDs';

CREATE FUNCTION snowflake_max_step(snowflake[], snowflake) RETURNS snowflake[]
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowflake_max_combine(snowflake[], snowflake[]) RETURNS snowflake[]
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
CREATE AGGREGATE pg_catalog.max(snowflake) (
	STYPE = snowflake[], SSPACE = 32, INITCOND = '{}', SORTOP = ~>~, PARALLEL = SAFE,
	SFUNC = snowflake_max_step, COMBINEFUNC = snowflake_max_combine, FINALFUNC = snowflake_min_max_final
);
COMMENT ON FUNCTION snowflake_max_step(snowflake[], snowflake) IS 'aggregate transition function';
COMMENT ON FUNCTION snowflake_max_combine(snowflake[], snowflake[]) IS 'aggregate combine function';
COMMENT ON AGGREGATE pg_catalog.max(snowflake) IS 'the highest of all IDs';

