-- Reading IDs.  Each reader has one rule, and two ways to it.
--
-- With no layout it is in PL/pgSQL, whose plan has the database's layout as a constant until that changes.  If the
-- caller's planner could inline it, that would take it for IMMUTABLE, and let it into an index.
--
-- With a layout it is inlined, so that a constant is parsed once.  A STRICT function is inlined only if all that it
-- calls is STRICT, and a rule is not, so a function in PL/pgSQL stands between them.  parse_layout() explains "needs".
--
-- The bodies in PL/pgSQL have only qualified names and no operator, so they are spared the time that it takes to set a
-- search_path.  The costs are the extension's, so that queries get the same plans.

-- include sql/portable/layout_type.sql
-- include sql/portable/reading_rules.sql

CREATE FUNCTION snowflake_decode(id bigint) RETURNS idgen_catalog.decoded
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE COST 1 AS $$
BEGIN
	RETURN idgen_catalog.decode_rule(idgen_catalog.current_layout(), id);
END $$;
COMMENT ON FUNCTION snowflake_decode(bigint) IS 'the fields of an ID';

CREATE FUNCTION idgen_catalog.decode_in(layout idgen_catalog.layout, id bigint,
	needs regproc DEFAULT 'idgen_catalog.decode_rule') RETURNS idgen_catalog.decoded
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE COST 1 AS $$
BEGIN
	RETURN idgen_catalog.decode_rule(layout, id);
END $$;
COMMENT ON FUNCTION idgen_catalog.decode_in IS 'snowflake_decode() with a parsed layout';

CREATE FUNCTION snowflake_decode(id bigint, layout snowflake_layout) RETURNS idgen_catalog.decoded
IMMUTABLE STRICT PARALLEL SAFE
RETURN idgen_catalog.decode_in(idgen_catalog.parse_layout(layout), id);
COMMENT ON FUNCTION snowflake_decode(bigint, snowflake_layout) IS 'the fields of an ID in a given layout';

CREATE FUNCTION snowflake_time(id bigint) RETURNS timestamptz
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE COST 1 AS $$
BEGIN
	RETURN idgen_catalog.time_rule(idgen_catalog.current_layout(), id);
END $$;
COMMENT ON FUNCTION snowflake_time(bigint) IS 'the time in an ID';

CREATE FUNCTION idgen_catalog.time_in(layout idgen_catalog.layout, id bigint,
	needs regproc DEFAULT 'idgen_catalog.time_rule') RETURNS timestamptz
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE COST 1 AS $$
BEGIN
	RETURN idgen_catalog.time_rule(layout, id);
END $$;
COMMENT ON FUNCTION idgen_catalog.time_in IS 'snowflake_time() with a parsed layout';

CREATE FUNCTION snowflake_time(id bigint, layout snowflake_layout) RETURNS timestamptz
IMMUTABLE STRICT PARALLEL SAFE
RETURN idgen_catalog.time_in(idgen_catalog.parse_layout(layout), id);
COMMENT ON FUNCTION snowflake_time(bigint, snowflake_layout) IS 'the time in an ID in a given layout';

CREATE FUNCTION snowflake_floor(at timestamptz) RETURNS bigint
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE COST 1 AS $$
BEGIN
	RETURN idgen_catalog.floor_rule(idgen_catalog.current_layout(), at);
END $$;
COMMENT ON FUNCTION snowflake_floor(timestamptz) IS 'the lowest ID of a time, for use as a range bound';

CREATE FUNCTION idgen_catalog.floor_in(layout idgen_catalog.layout, at timestamptz,
	needs regproc DEFAULT 'idgen_catalog.floor_rule') RETURNS bigint
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE COST 1 AS $$
BEGIN
	RETURN idgen_catalog.floor_rule(layout, at);
END $$;
COMMENT ON FUNCTION idgen_catalog.floor_in IS 'snowflake_floor() with a parsed layout';

CREATE FUNCTION snowflake_floor(at timestamptz, layout snowflake_layout) RETURNS bigint
IMMUTABLE STRICT PARALLEL SAFE
RETURN idgen_catalog.floor_in(idgen_catalog.parse_layout(layout), at);
COMMENT ON FUNCTION snowflake_floor(timestamptz, snowflake_layout) IS 'the lowest ID of a time in a given layout';

CREATE FUNCTION snowflake_compose(at timestamptz, machine_id integer, sequence integer) RETURNS bigint
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE COST 1 AS $$
BEGIN
	RETURN idgen_catalog.compose_rule(idgen_catalog.current_layout(), at, machine_id, sequence);
END $$;
COMMENT ON FUNCTION snowflake_compose(timestamptz, integer, integer) IS 'the ID with these fields; reserves nothing';

CREATE FUNCTION idgen_catalog.compose_in(layout idgen_catalog.layout, at timestamptz, machine_id integer,
	sequence integer, needs regproc DEFAULT 'idgen_catalog.compose_rule') RETURNS bigint
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE COST 1 AS $$
BEGIN
	RETURN idgen_catalog.compose_rule(layout, at, machine_id, sequence);
END $$;
COMMENT ON FUNCTION idgen_catalog.compose_in IS 'snowflake_compose() with a parsed layout';

CREATE FUNCTION snowflake_compose(at timestamptz, machine_id integer, sequence integer, layout snowflake_layout)
RETURNS bigint IMMUTABLE STRICT PARALLEL SAFE
RETURN idgen_catalog.compose_in(idgen_catalog.parse_layout(layout), at, machine_id, sequence);
COMMENT ON FUNCTION snowflake_compose(timestamptz, integer, integer, snowflake_layout) IS
	'the ID with these fields in a given layout; reserves nothing';

-- include sql/portable/queries.sql
-- include sql/portable/shard.sql
