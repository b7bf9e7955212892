-- IDs in queries.  The two bounds are built as the readers in reading.sql are.

CREATE FUNCTION snowflake_first(during tstzrange) RETURNS bigint
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE COST 1 AS $$
BEGIN
	RETURN idgen_catalog.first_rule(idgen_catalog.current_layout(), during);
END $$;
COMMENT ON FUNCTION snowflake_first(tstzrange) IS 'the lowest ID whose time is in a range, or 0 if there is none';

CREATE FUNCTION idgen_catalog.first_in(layout idgen_catalog.layout, during tstzrange,
	needs regproc DEFAULT 'idgen_catalog.first_rule') RETURNS bigint
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE COST 1 AS $$
BEGIN
	RETURN idgen_catalog.first_rule(layout, during);
END $$;
COMMENT ON FUNCTION idgen_catalog.first_in IS 'snowflake_first() with a parsed layout';

CREATE FUNCTION snowflake_first(during tstzrange, layout snowflake_layout) RETURNS bigint
IMMUTABLE STRICT PARALLEL SAFE
RETURN idgen_catalog.first_in(idgen_catalog.parse_layout(layout), during);
COMMENT ON FUNCTION snowflake_first(tstzrange, snowflake_layout) IS
	'the lowest ID whose time is in a range in a given layout, or 0 if there is none';

CREATE FUNCTION snowflake_last(during tstzrange) RETURNS bigint
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE COST 1 AS $$
BEGIN
	RETURN idgen_catalog.last_rule(idgen_catalog.current_layout(), during);
END $$;
COMMENT ON FUNCTION snowflake_last(tstzrange) IS 'the highest ID whose time is in a range, or -1 if there is none';

CREATE FUNCTION idgen_catalog.last_in(layout idgen_catalog.layout, during tstzrange,
	needs regproc DEFAULT 'idgen_catalog.last_rule') RETURNS bigint
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE COST 1 AS $$
BEGIN
	RETURN idgen_catalog.last_rule(layout, during);
END $$;
COMMENT ON FUNCTION idgen_catalog.last_in IS 'snowflake_last() with a parsed layout';

CREATE FUNCTION snowflake_last(during tstzrange, layout snowflake_layout) RETURNS bigint
IMMUTABLE STRICT PARALLEL SAFE
RETURN idgen_catalog.last_in(idgen_catalog.parse_layout(layout), during);
COMMENT ON FUNCTION snowflake_last(tstzrange, snowflake_layout) IS
	'the highest ID whose time is in a range in a given layout, or -1 if there is none';

-- The planner inlines these two comparisons, unless an argument is volatile, has a subquery, or costs more than ten
-- operators.  A null argument gives null, but it would not inline an AND into a function that is declared STRICT.
CREATE FUNCTION snowflake_during(id bigint, during tstzrange) RETURNS boolean STABLE PARALLEL SAFE COST 1
RETURN id >= snowflake_first(during) AND id <= snowflake_last(during);
COMMENT ON FUNCTION snowflake_during(bigint, tstzrange) IS 'whether the time in an ID is in a range; can use an index';

CREATE FUNCTION idgen_catalog.during_in(layout idgen_catalog.layout, id bigint, during tstzrange) RETURNS boolean
IMMUTABLE PARALLEL SAFE COST 1
RETURN id >= idgen_catalog.first_in(layout, during) AND id <= idgen_catalog.last_in(layout, during);
COMMENT ON FUNCTION idgen_catalog.during_in IS 'snowflake_during() with a parsed layout';

-- This uses each argument once, so it is always inlined, and a constant is parsed once even where during_in() is not.
CREATE FUNCTION snowflake_during(id bigint, during tstzrange, layout snowflake_layout) RETURNS boolean
IMMUTABLE PARALLEL SAFE
RETURN idgen_catalog.during_in(idgen_catalog.parse_layout(layout), id, during);
COMMENT ON FUNCTION snowflake_during(bigint, tstzrange, snowflake_layout) IS
	'whether the time in an ID is in a range in a given layout; can use an index';
