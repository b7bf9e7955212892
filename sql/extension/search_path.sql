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

CREATE FUNCTION ulid_le_alias(ulid, ulid_operand) RETURNS boolean
	IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE RETURN $1 OPERATOR(pg_catalog.<=) $2::ulid;
CREATE OPERATOR <= (LEFTARG = ulid, RIGHTARG = ulid_operand, FUNCTION = ulid_le_alias);
COMMENT ON FUNCTION ulid_le_alias(ulid, ulid_operand) IS 'implementation of <= operator';

CREATE FUNCTION ulid_eq_alias(ulid, ulid_operand) RETURNS boolean
	IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE RETURN $1 OPERATOR(pg_catalog.=) $2::ulid;
CREATE OPERATOR = (LEFTARG = ulid, RIGHTARG = ulid_operand, FUNCTION = ulid_eq_alias);
COMMENT ON FUNCTION ulid_eq_alias(ulid, ulid_operand) IS 'implementation of = operator';

CREATE FUNCTION ulid_ne_alias(ulid, ulid_operand) RETURNS boolean
	IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE RETURN $1 OPERATOR(pg_catalog.<>) $2::ulid;
CREATE OPERATOR <> (LEFTARG = ulid, RIGHTARG = ulid_operand, FUNCTION = ulid_ne_alias);
COMMENT ON FUNCTION ulid_ne_alias(ulid, ulid_operand) IS 'implementation of <> operator';

CREATE FUNCTION ulid_ge_alias(ulid, ulid_operand) RETURNS boolean
	IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE RETURN $1 OPERATOR(pg_catalog.>=) $2::ulid;
CREATE OPERATOR >= (LEFTARG = ulid, RIGHTARG = ulid_operand, FUNCTION = ulid_ge_alias);
COMMENT ON FUNCTION ulid_ge_alias(ulid, ulid_operand) IS 'implementation of >= operator';

CREATE FUNCTION ulid_gt_alias(ulid, ulid_operand) RETURNS boolean
	IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE RETURN $1 OPERATOR(pg_catalog.>) $2::ulid;
CREATE OPERATOR > (LEFTARG = ulid, RIGHTARG = ulid_operand, FUNCTION = ulid_gt_alias);
COMMENT ON FUNCTION ulid_gt_alias(ulid, ulid_operand) IS 'implementation of > operator';

CREATE FUNCTION snowflake_layout_eq_alias(snowflake_layout, snowflake_layout) RETURNS boolean
	IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE RETURN $1 OPERATOR(pg_catalog.=) $2;
CREATE OPERATOR = (LEFTARG = snowflake_layout, RIGHTARG = snowflake_layout, FUNCTION = snowflake_layout_eq_alias);
COMMENT ON FUNCTION snowflake_layout_eq_alias(snowflake_layout, snowflake_layout) IS 'implementation of = operator';

CREATE OPERATOR < (LEFTARG = snowflake_layout, RIGHTARG = snowflake_layout, FUNCTION = snowflake_layout_lt);
CREATE OPERATOR <= (LEFTARG = snowflake_layout, RIGHTARG = snowflake_layout, FUNCTION = snowflake_layout_le);
CREATE OPERATOR <> (LEFTARG = snowflake_layout, RIGHTARG = snowflake_layout, FUNCTION = snowflake_layout_ne);
CREATE OPERATOR >= (LEFTARG = snowflake_layout, RIGHTARG = snowflake_layout, FUNCTION = snowflake_layout_ge);
CREATE OPERATOR > (LEFTARG = snowflake_layout, RIGHTARG = snowflake_layout, FUNCTION = snowflake_layout_gt);

CREATE FUNCTION vector_clock_eq_alias(vector_clock, vector_clock) RETURNS boolean
	IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE RETURN $1 OPERATOR(pg_catalog.=) $2;
CREATE OPERATOR = (LEFTARG = vector_clock, RIGHTARG = vector_clock, FUNCTION = vector_clock_eq_alias);
COMMENT ON FUNCTION vector_clock_eq_alias(vector_clock, vector_clock) IS 'implementation of = operator';

CREATE OPERATOR < (LEFTARG = vector_clock, RIGHTARG = vector_clock, FUNCTION = vector_clock_lt);
CREATE OPERATOR <= (LEFTARG = vector_clock, RIGHTARG = vector_clock, FUNCTION = vector_clock_le);
CREATE OPERATOR <> (LEFTARG = vector_clock, RIGHTARG = vector_clock, FUNCTION = vector_clock_ne);
CREATE OPERATOR >= (LEFTARG = vector_clock, RIGHTARG = vector_clock, FUNCTION = vector_clock_ge);
CREATE OPERATOR > (LEFTARG = vector_clock, RIGHTARG = vector_clock, FUNCTION = vector_clock_gt);

-- The aliases' names must be qualified, and PostgreSQL does not put a schema with a quote in its name into a script.
DO $$
DECLARE
	alias record;
BEGIN
	FOR alias IN
		SELECT oprnamespace::pg_catalog.regnamespace, oprname, oprleft::pg_catalog.regtype, oprright::pg_catalog.regtype
		FROM pg_catalog.pg_extension e, pg_catalog.pg_depend d, pg_catalog.pg_operator o
		WHERE e.extname = 'idgen' AND d.refclassid = e.tableoid AND d.refobjid = e.oid AND d.deptype = 'e'
			AND d.classid = o.tableoid AND d.objid = o.oid AND o.oprnamespace = e.extnamespace
			AND pg_catalog.obj_description(o.oid, 'pg_operator') IS NULL
	LOOP
		EXECUTE pg_catalog.format('COMMENT ON OPERATOR %1$s.%2$s (%3$s, %4$s) IS ''alias of pg_catalog.%2$s''',
			alias.oprnamespace, alias.oprname, alias.oprleft, alias.oprright);
	END LOOP;
END $$;

