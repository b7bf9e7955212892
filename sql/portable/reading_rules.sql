-- What the readers compute, as in src/snowflake/layout.c.  Each rule is one expression that the planner inlines, and
-- none expects a null.

CREATE FUNCTION idgen_catalog.low_bits(layout idgen_catalog.layout) RETURNS integer IMMUTABLE PARALLEL SAFE
RETURN layout.machine_bits + layout.sequence_bits;
COMMENT ON FUNCTION idgen_catalog.low_bits IS 'how many bits an ID has below its tick';

CREATE FUNCTION idgen_catalog.highest_id(layout idgen_catalog.layout) RETURNS bigint IMMUTABLE PARALLEL SAFE
RETURN idgen_catalog.ones(layout.time_bits + idgen_catalog.low_bits(layout));
COMMENT ON FUNCTION idgen_catalog.highest_id IS 'the highest number that fits a layout';

-- A very wide time field ends early, in the year 293,000 or so, where timestamps do.
CREATE FUNCTION idgen_catalog.final_tick(layout idgen_catalog.layout) RETURNS bigint IMMUTABLE PARALLEL SAFE
RETURN least(idgen_catalog.ones(layout.time_bits), (9200000000000000 - layout.epoch_ms) / layout.tick_ms);
COMMENT ON FUNCTION idgen_catalog.final_tick IS 'the last tick of a layout';

-- No layout reaches these two limits, and between them a subtraction cannot overflow.
CREATE FUNCTION idgen_catalog.tick_up_to(layout idgen_catalog.layout, at timestamptz, is_included boolean)
RETURNS bigint IMMUTABLE PARALLEL SAFE
RETURN greatest(0, least(idgen_catalog.final_tick(layout) + 2, (floor(1000 * extract(epoch FROM
	greatest(timestamptz '0002-01-01 00:00+00 BC', least(timestamptz '294000-01-01 00:00+00', at)) - timestamptz 'epoch'
	- CASE WHEN is_included THEN interval '0' ELSE interval '1 us' END))::bigint
	- layout.epoch_ms + layout.tick_ms) / layout.tick_ms)) - 1;
COMMENT ON FUNCTION idgen_catalog.tick_up_to IS
	'the last tick to start by a time, or before it; -1 before the epoch, and one past the last after the end';

CREATE FUNCTION idgen_catalog.reject_field(field text, value bigint, highest bigint) RETURNS bigint
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
	RAISE numeric_value_out_of_range USING MESSAGE = format('%s %s is out of range for the layout', field, value),
		DETAIL = format('Valid values run from 0 to %s.', highest),
		HINT = 'Check the value, and that the layout is the right one.';
END $$;
COMMENT ON FUNCTION idgen_catalog.reject_field IS 'raises the error for a number that does not fit a layout';

CREATE FUNCTION idgen_catalog.reject_id(layout idgen_catalog.layout, id bigint) RETURNS timestamptz
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
	IF id NOT BETWEEN 0 AND idgen_catalog.highest_id(layout) THEN
		PERFORM idgen_catalog.reject_field('ID', id, idgen_catalog.highest_id(layout));
	END IF;
	RAISE datetime_field_overflow USING MESSAGE = format('the time in ID %s is out of range', id),
		DETAIL = format('Times run up to %s.',
			idgen_catalog.date_text(idgen_catalog.tick_start_ms(layout, idgen_catalog.final_tick(layout)))),
		HINT = 'Check that the layout is the right one.';
END $$;
COMMENT ON FUNCTION idgen_catalog.reject_id IS 'raises the error for a number that has no time in a layout';

CREATE FUNCTION idgen_catalog.reject_time(layout idgen_catalog.layout, at timestamptz) RETURNS bigint
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp SET datestyle = 'ISO' AS $$
BEGIN
	RAISE datetime_field_overflow USING MESSAGE = format('time "%s" is out of range for the layout', at),
		DETAIL = format('Valid times run from %s to %s.', idgen_catalog.date_text(layout.epoch_ms),
			idgen_catalog.date_text(idgen_catalog.tick_start_ms(layout, idgen_catalog.final_tick(layout)))),
		HINT = 'For a range bound, use snowflake_floor(), which takes any time.';
END $$;
COMMENT ON FUNCTION idgen_catalog.reject_time IS 'raises the error for a time that a layout does not hold';

CREATE FUNCTION idgen_catalog.time_rule(layout idgen_catalog.layout, id bigint) RETURNS timestamptz
IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN idgen_catalog.tick_of(layout, id) BETWEEN 0 AND idgen_catalog.final_tick(layout)
	THEN idgen_catalog.from_unix_ms(idgen_catalog.tick_start_ms(layout, idgen_catalog.tick_of(layout, id)))
	ELSE idgen_catalog.reject_id(layout, id)
END;
COMMENT ON FUNCTION idgen_catalog.time_rule IS 'the start of an ID''s tick, or an error';

CREATE FUNCTION idgen_catalog.decode_rule(layout idgen_catalog.layout, id bigint) RETURNS idgen_catalog.decoded
IMMUTABLE PARALLEL SAFE
RETURN ROW(idgen_catalog.time_rule(layout, id), idgen_catalog.machine_id_of(layout, id),
	idgen_catalog.machine_id_of(layout, id) >> (layout.machine_bits - layout.region_bits),
	idgen_catalog.machine_id_of(layout, id) & idgen_catalog.ones(layout.machine_bits - layout.region_bits),
	idgen_catalog.sequence_of(layout, id))::idgen_catalog.decoded;
COMMENT ON FUNCTION idgen_catalog.decode_rule IS 'the fields of an ID, or an error';

-- Past the end the floor lies above every ID, where a bigint has room for that, so that "id < floor" takes all.
CREATE FUNCTION idgen_catalog.floor_rule(layout idgen_catalog.layout, at timestamptz) RETURNS bigint
IMMUTABLE PARALLEL SAFE
RETURN coalesce(
	nullif(greatest(idgen_catalog.tick_up_to(layout, at, true), 0), idgen_catalog.final_tick(layout) + 1)
		<< idgen_catalog.low_bits(layout),
	least(idgen_catalog.highest_id(layout), idgen_catalog.ones(63) - 1) + 1);
COMMENT ON FUNCTION idgen_catalog.floor_rule IS 'the lowest ID of the tick that holds a time';

CREATE FUNCTION idgen_catalog.compose_rule(layout idgen_catalog.layout, at timestamptz, machine_id integer,
	sequence integer) RETURNS bigint IMMUTABLE PARALLEL SAFE
RETURN CASE
	WHEN idgen_catalog.tick_up_to(layout, at, true) = ANY (ARRAY[-1, idgen_catalog.final_tick(layout) + 1])
	THEN idgen_catalog.reject_time(layout, at)
	WHEN machine_id NOT BETWEEN 0 AND idgen_catalog.ones(layout.machine_bits)
	THEN idgen_catalog.reject_field('machine ID', machine_id, idgen_catalog.ones(layout.machine_bits))
	WHEN sequence NOT BETWEEN 0 AND idgen_catalog.ones(layout.sequence_bits)
	THEN idgen_catalog.reject_field('sequence', sequence, idgen_catalog.ones(layout.sequence_bits))
	ELSE idgen_catalog.id_of(layout, idgen_catalog.tick_up_to(layout, at, true), machine_id, sequence)
END;
COMMENT ON FUNCTION idgen_catalog.compose_rule IS 'the ID with these fields, or an error';

CREATE FUNCTION idgen_catalog.first_tick_during(layout idgen_catalog.layout, during tstzrange) RETURNS bigint
IMMUTABLE PARALLEL SAFE
RETURN idgen_catalog.tick_up_to(layout, coalesce(lower(during), '-infinity'), NOT lower_inc(during)) + 1;
COMMENT ON FUNCTION idgen_catalog.first_tick_during IS 'the first tick that does not start before a range';

CREATE FUNCTION idgen_catalog.last_tick_during(layout idgen_catalog.layout, during tstzrange) RETURNS bigint
IMMUTABLE PARALLEL SAFE
RETURN least(idgen_catalog.tick_up_to(layout, coalesce(upper(during), 'infinity'), upper_inc(during)),
	idgen_catalog.final_tick(layout));
COMMENT ON FUNCTION idgen_catalog.last_tick_during IS 'the last tick that does not start after a range';

CREATE FUNCTION idgen_catalog.has_tick(layout idgen_catalog.layout, during tstzrange) RETURNS boolean
IMMUTABLE PARALLEL SAFE
RETURN NOT isempty(during)
	AND idgen_catalog.first_tick_during(layout, during) <= idgen_catalog.last_tick_during(layout, during);
COMMENT ON FUNCTION idgen_catalog.has_tick IS 'whether any tick starts in a range';

CREATE FUNCTION idgen_catalog.first_rule(layout idgen_catalog.layout, during tstzrange) RETURNS bigint
IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN idgen_catalog.has_tick(layout, during)
	THEN idgen_catalog.first_tick_during(layout, during) << idgen_catalog.low_bits(layout)
	ELSE 0
END;
COMMENT ON FUNCTION idgen_catalog.first_rule IS 'the lowest ID whose time is in a range, or 0';

CREATE FUNCTION idgen_catalog.last_rule(layout idgen_catalog.layout, during tstzrange) RETURNS bigint
IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN idgen_catalog.has_tick(layout, during)
	THEN (idgen_catalog.last_tick_during(layout, during) << idgen_catalog.low_bits(layout))
		| idgen_catalog.ones(idgen_catalog.low_bits(layout))
	ELSE -1
END;
COMMENT ON FUNCTION idgen_catalog.last_rule IS 'the highest ID whose time is in a range, or -1';
