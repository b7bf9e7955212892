-- The types compare the same on any search_path.
--
-- PostgreSQL looks for an operator only on the search_path.  If it does not find ours, it takes uuid's for a ulid,
-- which reads no ULID's text and uses no index, and jsonb's for a vector_clock, which gives wrong answers.  Only
-- pg_catalog is on every path, so the operators move there.  They keep their identity, so indexes and views stay as
-- they are, and they remain members of the extension for pg_dump, pg_upgrade and DROP EXTENSION.

ALTER OPERATOR < (ulid, ulid) SET SCHEMA pg_catalog;
ALTER OPERATOR <= (ulid, ulid) SET SCHEMA pg_catalog;
ALTER OPERATOR = (ulid, ulid) SET SCHEMA pg_catalog;
ALTER OPERATOR <> (ulid, ulid) SET SCHEMA pg_catalog;
ALTER OPERATOR >= (ulid, ulid) SET SCHEMA pg_catalog;
ALTER OPERATOR > (ulid, ulid) SET SCHEMA pg_catalog;

ALTER OPERATOR < (snowflake_layout, snowflake_layout) SET SCHEMA pg_catalog;
ALTER OPERATOR <= (snowflake_layout, snowflake_layout) SET SCHEMA pg_catalog;
ALTER OPERATOR = (snowflake_layout, snowflake_layout) SET SCHEMA pg_catalog;
ALTER OPERATOR <> (snowflake_layout, snowflake_layout) SET SCHEMA pg_catalog;
ALTER OPERATOR >= (snowflake_layout, snowflake_layout) SET SCHEMA pg_catalog;
ALTER OPERATOR > (snowflake_layout, snowflake_layout) SET SCHEMA pg_catalog;

ALTER OPERATOR < (vector_clock, vector_clock) SET SCHEMA pg_catalog;
ALTER OPERATOR <= (vector_clock, vector_clock) SET SCHEMA pg_catalog;
ALTER OPERATOR = (vector_clock, vector_clock) SET SCHEMA pg_catalog;
ALTER OPERATOR <> (vector_clock, vector_clock) SET SCHEMA pg_catalog;
ALTER OPERATOR >= (vector_clock, vector_clock) SET SCHEMA pg_catalog;
ALTER OPERATOR > (vector_clock, vector_clock) SET SCHEMA pg_catalog;

-- Copies of those in ulid_type.sql, which stay because dumps of 0.1.0 name them.
CREATE AGGREGATE pg_catalog.min(ulid) (
	SFUNC = ulid_smaller, COMBINEFUNC = ulid_smaller, STYPE = ulid, SORTOP = OPERATOR(pg_catalog.<), PARALLEL = SAFE
);
COMMENT ON AGGREGATE pg_catalog.min(ulid) IS 'the lowest of all ULIDs';
CREATE AGGREGATE pg_catalog.max(ulid) (
	SFUNC = ulid_larger, COMBINEFUNC = ulid_larger, STYPE = ulid, SORTOP = OPERATOR(pg_catalog.>), PARALLEL = SAFE
);
COMMENT ON AGGREGATE pg_catalog.max(ulid) IS 'the highest of all ULIDs';

-- Dumps of 0.1.0, and queries that qualify all names, say OPERATOR(schema.=).  An operator class has room for only one
-- "=", so these are aliases.  Where an index or a join depends on it, the planner inlines them into the real operator.
--
-- With a domain on their right, ulid's aliases are no exact match, so the real ones win even on a search_path that has
-- pg_catalog last.  An IN list or a row comparison cannot be inlined, and would otherwise lose the index there.

CREATE DOMAIN ulid_operand AS ulid;
COMMENT ON DOMAIN ulid_operand IS 'a ulid to the right of an operator that is qualified with this schema';

CREATE FUNCTION ulid_lt_alias(ulid, ulid_operand) RETURNS boolean
	IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE RETURN $1 OPERATOR(pg_catalog.<) $2::ulid;
CREATE OPERATOR < (LEFTARG = ulid, RIGHTARG = ulid_operand, FUNCTION = ulid_lt_alias);
COMMENT ON FUNCTION ulid_lt_alias(ulid, ulid_operand) IS 'implementation of < operator';
COMMENT ON OPERATOR @extschema@.< (ulid, ulid_operand) IS 'alias of pg_catalog.<';

CREATE FUNCTION ulid_le_alias(ulid, ulid_operand) RETURNS boolean
	IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE RETURN $1 OPERATOR(pg_catalog.<=) $2::ulid;
CREATE OPERATOR <= (LEFTARG = ulid, RIGHTARG = ulid_operand, FUNCTION = ulid_le_alias);
COMMENT ON FUNCTION ulid_le_alias(ulid, ulid_operand) IS 'implementation of <= operator';
COMMENT ON OPERATOR @extschema@.<= (ulid, ulid_operand) IS 'alias of pg_catalog.<=';

CREATE FUNCTION ulid_eq_alias(ulid, ulid_operand) RETURNS boolean
	IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE RETURN $1 OPERATOR(pg_catalog.=) $2::ulid;
CREATE OPERATOR = (LEFTARG = ulid, RIGHTARG = ulid_operand, FUNCTION = ulid_eq_alias);
COMMENT ON FUNCTION ulid_eq_alias(ulid, ulid_operand) IS 'implementation of = operator';
COMMENT ON OPERATOR @extschema@.= (ulid, ulid_operand) IS 'alias of pg_catalog.=';

CREATE FUNCTION ulid_ne_alias(ulid, ulid_operand) RETURNS boolean
	IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE RETURN $1 OPERATOR(pg_catalog.<>) $2::ulid;
CREATE OPERATOR <> (LEFTARG = ulid, RIGHTARG = ulid_operand, FUNCTION = ulid_ne_alias);
COMMENT ON FUNCTION ulid_ne_alias(ulid, ulid_operand) IS 'implementation of <> operator';
COMMENT ON OPERATOR @extschema@.<> (ulid, ulid_operand) IS 'alias of pg_catalog.<>';

CREATE FUNCTION ulid_ge_alias(ulid, ulid_operand) RETURNS boolean
	IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE RETURN $1 OPERATOR(pg_catalog.>=) $2::ulid;
CREATE OPERATOR >= (LEFTARG = ulid, RIGHTARG = ulid_operand, FUNCTION = ulid_ge_alias);
COMMENT ON FUNCTION ulid_ge_alias(ulid, ulid_operand) IS 'implementation of >= operator';
COMMENT ON OPERATOR @extschema@.>= (ulid, ulid_operand) IS 'alias of pg_catalog.>=';

CREATE FUNCTION ulid_gt_alias(ulid, ulid_operand) RETURNS boolean
	IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE RETURN $1 OPERATOR(pg_catalog.>) $2::ulid;
CREATE OPERATOR > (LEFTARG = ulid, RIGHTARG = ulid_operand, FUNCTION = ulid_gt_alias);
COMMENT ON FUNCTION ulid_gt_alias(ulid, ulid_operand) IS 'implementation of > operator';
COMMENT ON OPERATOR @extschema@.> (ulid, ulid_operand) IS 'alias of pg_catalog.>';

CREATE FUNCTION snowflake_layout_eq_alias(snowflake_layout, snowflake_layout) RETURNS boolean
	IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE RETURN $1 OPERATOR(pg_catalog.=) $2;
CREATE OPERATOR = (LEFTARG = snowflake_layout, RIGHTARG = snowflake_layout, FUNCTION = snowflake_layout_eq_alias);
COMMENT ON FUNCTION snowflake_layout_eq_alias(snowflake_layout, snowflake_layout) IS 'implementation of = operator';
COMMENT ON OPERATOR @extschema@.= (snowflake_layout, snowflake_layout) IS 'alias of pg_catalog.=';

CREATE OPERATOR < (LEFTARG = snowflake_layout, RIGHTARG = snowflake_layout, FUNCTION = snowflake_layout_lt);
CREATE OPERATOR <= (LEFTARG = snowflake_layout, RIGHTARG = snowflake_layout, FUNCTION = snowflake_layout_le);
CREATE OPERATOR <> (LEFTARG = snowflake_layout, RIGHTARG = snowflake_layout, FUNCTION = snowflake_layout_ne);
CREATE OPERATOR >= (LEFTARG = snowflake_layout, RIGHTARG = snowflake_layout, FUNCTION = snowflake_layout_ge);
CREATE OPERATOR > (LEFTARG = snowflake_layout, RIGHTARG = snowflake_layout, FUNCTION = snowflake_layout_gt);
COMMENT ON OPERATOR @extschema@.< (snowflake_layout, snowflake_layout) IS 'alias of pg_catalog.<';
COMMENT ON OPERATOR @extschema@.<= (snowflake_layout, snowflake_layout) IS 'alias of pg_catalog.<=';
COMMENT ON OPERATOR @extschema@.<> (snowflake_layout, snowflake_layout) IS 'alias of pg_catalog.<>';
COMMENT ON OPERATOR @extschema@.>= (snowflake_layout, snowflake_layout) IS 'alias of pg_catalog.>=';
COMMENT ON OPERATOR @extschema@.> (snowflake_layout, snowflake_layout) IS 'alias of pg_catalog.>';

CREATE FUNCTION vector_clock_eq_alias(vector_clock, vector_clock) RETURNS boolean
	IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE RETURN $1 OPERATOR(pg_catalog.=) $2;
CREATE OPERATOR = (LEFTARG = vector_clock, RIGHTARG = vector_clock, FUNCTION = vector_clock_eq_alias);
COMMENT ON FUNCTION vector_clock_eq_alias(vector_clock, vector_clock) IS 'implementation of = operator';
COMMENT ON OPERATOR @extschema@.= (vector_clock, vector_clock) IS 'alias of pg_catalog.=';

CREATE OPERATOR < (LEFTARG = vector_clock, RIGHTARG = vector_clock, FUNCTION = vector_clock_lt);
CREATE OPERATOR <= (LEFTARG = vector_clock, RIGHTARG = vector_clock, FUNCTION = vector_clock_le);
CREATE OPERATOR <> (LEFTARG = vector_clock, RIGHTARG = vector_clock, FUNCTION = vector_clock_ne);
CREATE OPERATOR >= (LEFTARG = vector_clock, RIGHTARG = vector_clock, FUNCTION = vector_clock_ge);
CREATE OPERATOR > (LEFTARG = vector_clock, RIGHTARG = vector_clock, FUNCTION = vector_clock_gt);
COMMENT ON OPERATOR @extschema@.< (vector_clock, vector_clock) IS 'alias of pg_catalog.<';
COMMENT ON OPERATOR @extschema@.<= (vector_clock, vector_clock) IS 'alias of pg_catalog.<=';
COMMENT ON OPERATOR @extschema@.<> (vector_clock, vector_clock) IS 'alias of pg_catalog.<>';
COMMENT ON OPERATOR @extschema@.>= (vector_clock, vector_clock) IS 'alias of pg_catalog.>=';
COMMENT ON OPERATOR @extschema@.> (vector_clock, vector_clock) IS 'alias of pg_catalog.>';

