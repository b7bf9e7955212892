-- The arithmetic of layouts.  Nothing here checks its arguments, and the planner inlines all of it.  A body that begins
-- with RETURN finds its names when it is created, so it needs no search_path.

CREATE FUNCTION idgen_catalog.unix_ms(at timestamptz) RETURNS bigint IMMUTABLE PARALLEL SAFE
RETURN floor(extract(epoch FROM at - timestamptz 'epoch') * 1000);
COMMENT ON FUNCTION idgen_catalog.unix_ms IS 'a finite time in Unix milliseconds, rounded down';

-- One product would be rounded for times that are centuries away.
CREATE FUNCTION idgen_catalog.from_unix_ms(ms bigint) RETURNS timestamptz IMMUTABLE PARALLEL SAFE
RETURN timezone(interval '0', timestamp 'epoch' + make_interval(days => (ms / 86400000)::integer)
	+ (ms % 86400000) * interval '1 ms');
COMMENT ON FUNCTION idgen_catalog.from_unix_ms IS 'the time of so many Unix milliseconds';

CREATE FUNCTION idgen_catalog.day_ms() RETURNS bigint IMMUTABLE PARALLEL SAFE RETURN 24 * 60 * 60 * 1000;
COMMENT ON FUNCTION idgen_catalog.day_ms IS 'a day, which is what tells a leap of the clock from a step';

CREATE FUNCTION idgen_catalog.ones(bits integer) RETURNS bigint IMMUTABLE PARALLEL SAFE
RETURN ~(-1::bigint << bits);
COMMENT ON FUNCTION idgen_catalog.ones IS 'the highest number of so many bits, up to 63';

CREATE FUNCTION idgen_catalog.tick_at(layout idgen_catalog.layout, ms bigint) RETURNS bigint IMMUTABLE PARALLEL SAFE
RETURN (ms - layout.epoch_ms - CASE WHEN ms < layout.epoch_ms THEN layout.tick_ms - 1 ELSE 0 END) / layout.tick_ms;
COMMENT ON FUNCTION idgen_catalog.tick_at IS 'the tick that holds a Unix time, even if the layout does not';

-- Floating point is the quickest way from a time to a number.  At the very start of a tick it can give the one before.
CREATE FUNCTION idgen_catalog.clock_tick(layout idgen_catalog.layout) RETURNS bigint
RETURN floor(date_part('epoch', clock_timestamp() - idgen_catalog.from_unix_ms(layout.epoch_ms))
	* (1000::float8 / layout.tick_ms));
COMMENT ON FUNCTION idgen_catalog.clock_tick IS 'the tick that holds the present';

CREATE FUNCTION idgen_catalog.tick_start_ms(layout idgen_catalog.layout, tick bigint) RETURNS bigint
IMMUTABLE PARALLEL SAFE RETURN layout.epoch_ms + tick * layout.tick_ms;
COMMENT ON FUNCTION idgen_catalog.tick_start_ms IS 'the Unix time at which a tick starts';

CREATE FUNCTION idgen_catalog.id_of(layout idgen_catalog.layout, tick bigint, machine_id bigint, sequence bigint)
RETURNS bigint IMMUTABLE PARALLEL SAFE
RETURN (tick << (layout.machine_bits + layout.sequence_bits)) | CASE
	WHEN layout.sequence_first THEN (sequence << layout.machine_bits) | machine_id
	ELSE (machine_id << layout.sequence_bits) | sequence
END;
COMMENT ON FUNCTION idgen_catalog.id_of IS 'the ID with these fields';

CREATE FUNCTION idgen_catalog.tick_of(layout idgen_catalog.layout, id bigint) RETURNS bigint IMMUTABLE PARALLEL SAFE
RETURN id >> (layout.machine_bits + layout.sequence_bits);
COMMENT ON FUNCTION idgen_catalog.tick_of IS 'an ID''s tick';

CREATE FUNCTION idgen_catalog.machine_id_of(layout idgen_catalog.layout, id bigint) RETURNS integer
IMMUTABLE PARALLEL SAFE
RETURN (id >> CASE WHEN layout.sequence_first THEN 0 ELSE layout.sequence_bits END)
	& idgen_catalog.ones(layout.machine_bits);
COMMENT ON FUNCTION idgen_catalog.machine_id_of IS 'an ID''s machine ID';

CREATE FUNCTION idgen_catalog.sequence_of(layout idgen_catalog.layout, id bigint) RETURNS integer
IMMUTABLE PARALLEL SAFE
RETURN (id >> CASE WHEN layout.sequence_first THEN layout.machine_bits ELSE 0 END)
	& idgen_catalog.ones(layout.sequence_bits);
COMMENT ON FUNCTION idgen_catalog.sequence_of IS 'an ID''s sequence number';

