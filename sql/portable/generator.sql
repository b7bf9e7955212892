-- The generator.
--
-- The sequence open_tick gives the IDs of one tick.  Its value is the ID, rotated so that the sequence number is at the
-- top, under a set sign bit.  So nextval(), which every role may call, changes only that number.  Past the last number
-- the sequence cycles to a value with no tick, and stays closed until issue() opens a later one under the lock.
--
-- The tick's bits are mixed with a hash of the holder, so that in a copy they read as another tick.

CREATE FUNCTION idgen_catalog.rotation(layout idgen_catalog.layout) RETURNS integer IMMUTABLE
RETURN layout.sequence_bits + CASE WHEN layout.sequence_first THEN layout.machine_bits ELSE 0 END;
COMMENT ON FUNCTION idgen_catalog.rotation IS 'how many of an ID''s low bits open_tick has at its top';

CREATE FUNCTION idgen_catalog.tick_shift(layout idgen_catalog.layout) RETURNS integer IMMUTABLE
RETURN CASE WHEN layout.sequence_first THEN 0 ELSE layout.machine_bits END;
COMMENT ON FUNCTION idgen_catalog.tick_shift IS 'how many bits open_tick has below its tick';

-- No more bits than make a valid timestamp, whatever they hold.  That is enough for 70,000 years.
CREATE FUNCTION idgen_catalog.tick_mask(layout idgen_catalog.layout) RETURNS bigint IMMUTABLE
RETURN idgen_catalog.ones(least(63 - layout.machine_bits - layout.sequence_bits,
	52 - length(ltrim((layout.tick_ms - 1)::bit(32)::text, '0')))) << idgen_catalog.tick_shift(layout);
COMMENT ON FUNCTION idgen_catalog.tick_mask IS 'the bits of open_tick that hold its tick';

-- A plan lives in one session, whose holder changes only with an ALTER SEQUENCE, and that discards the plan.  So this
-- can be IMMUTABLE, and cost nothing for each ID.  A plan that had the wrong value would only take the slow path.
CREATE FUNCTION idgen_catalog.planned_holder(mask bigint) RETURNS bigint LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
	RETURN pg_catalog.int8and(idgen_catalog.holder(), mask);
END $$;
COMMENT ON FUNCTION idgen_catalog.planned_holder IS 'some bits of the holder, as a constant in the plan';

-- One expression, which the planner inlines.  It takes the next value if that is of the clock's tick.
CREATE FUNCTION idgen_catalog.fast_path(layout idgen_catalog.layout) RETURNS text STABLE
RETURN format($$
	CASE WHEN date_bin(interval '%1$s ms', clock_timestamp(), %2$L::timestamptz) = %2$L::timestamptz + interval '%1$s ms'
		* ((nullif(nextval('idgen_catalog.open_tick') & %3$L::bigint, bigint '0')
			# idgen_catalog.planned_holder(%3$L)) >> %4$s)
	THEN (((currval('idgen_catalog.open_tick') & %5$L::bigint) # idgen_catalog.planned_holder(%3$L)) << %6$s)
		| ((currval('idgen_catalog.open_tick') >> %7$s) & %8$L::bigint)
	ELSE idgen_catalog.issue('-1') END$$,
	layout.tick_ms, to_json(idgen_catalog.from_unix_ms(layout.epoch_ms)) #>> '{}', idgen_catalog.tick_mask(layout),
	idgen_catalog.tick_shift(layout), idgen_catalog.ones(63 - idgen_catalog.rotation(layout)),
	idgen_catalog.rotation(layout), 63 - idgen_catalog.rotation(layout),
	idgen_catalog.ones(idgen_catalog.rotation(layout)));
COMMENT ON FUNCTION idgen_catalog.fast_path IS 'the body of snowflake_next() for a layout';

CREATE FUNCTION idgen_catalog.id_in(layout idgen_catalog.layout, value bigint) RETURNS bigint STABLE
RETURN CASE WHEN value & idgen_catalog.tick_mask(layout) <> 0 THEN
	(((value & idgen_catalog.ones(63 - idgen_catalog.rotation(layout)))
		# (idgen_catalog.holder() & idgen_catalog.tick_mask(layout))) << idgen_catalog.rotation(layout))
	| ((value >> (63 - idgen_catalog.rotation(layout))) & idgen_catalog.ones(idgen_catalog.rotation(layout)))
END;
COMMENT ON FUNCTION idgen_catalog.id_in IS 'the ID that a value of open_tick stands for, or null if that is closed';

-- With no sequence bits, the first ID fills its tick.
CREATE FUNCTION idgen_catalog.value_for(layout idgen_catalog.layout, id bigint) RETURNS bigint STABLE
RETURN -9223372036854775808 | CASE WHEN layout.sequence_bits = 0 THEN 0 ELSE
	(id << (63 - idgen_catalog.rotation(layout)))
	| ((id >> idgen_catalog.rotation(layout)) # (idgen_catalog.holder() & idgen_catalog.tick_mask(layout)))
END;
COMMENT ON FUNCTION idgen_catalog.value_for IS 'the value of open_tick that stands for an ID';

CREATE FUNCTION idgen_catalog.check_tick(layout idgen_catalog.layout, last_tick bigint, clock_tick bigint) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
	IF last_tick < 0 AND clock_tick < 0 THEN
		RAISE object_not_in_prerequisite_state USING MESSAGE = 'cannot issue IDs before the layout''s epoch',
			DETAIL = format('The layout is "%s".', idgen_catalog.layout_text(layout)),
			HINT = 'Correct the clock, or call idgen_configure() with an earlier epoch.';
	ELSIF last_tick >= idgen_catalog.ones(layout.time_bits)
		OR last_tick < 0 AND clock_tick > idgen_catalog.ones(layout.time_bits)
	THEN
		RAISE sequence_generator_limit_exceeded USING MESSAGE = 'cannot issue IDs past the end of the layout',
			DETAIL = format('The layout is "%s".', idgen_catalog.layout_text(layout)),
			HINT = 'Correct the clock, or call idgen_accept_layout() with a layout that lasts longer.';
	END IF;
END $$;
COMMENT ON FUNCTION idgen_catalog.check_tick IS 'raises an error if neither the clock nor an earlier ID gives a tick';

-- The caller holds the generator's lock.  Others go on drawing from the open tick meanwhile, which is safe because only
-- a later tick replaces it.
--
-- This runs once in each tick, so it names current_layout() wherever it needs it, and the planner does that arithmetic.
CREATE FUNCTION idgen_catalog.try_to_issue(above bigint) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
	-- First, as it waits for idgen_configure().
	value bigint := nextval('idgen_catalog.open_tick');
	id bigint := idgen_catalog.id_in(idgen_catalog.current_layout(), value);
	first_id bigint := pg_sequence_last_value('idgen_catalog.first_id');
	last_tick bigint := idgen_catalog.tick_of(idgen_catalog.current_layout(), first_id);
	clock_ms bigint := idgen_catalog.unix_ms(clock_timestamp());
	clock_tick bigint := idgen_catalog.tick_at(idgen_catalog.current_layout(), clock_ms);
	tick bigint := greatest(clock_tick, last_tick + 1);
	size bigint := 1::bigint << (idgen_catalog.current_layout()).sequence_bits;
BEGIN
	IF NOT idgen_catalog.has_machine_id() THEN
		PERFORM idgen_catalog.take_machine_id();
		RETURN idgen_catalog.try_to_issue(above);
	ELSIF clock_tick < 0 OR clock_tick > idgen_catalog.ones((idgen_catalog.current_layout()).time_bits) THEN
		-- A clock outside the layout is wrong, and only sets the pace.
		clock_ms := NULL;
		tick := last_tick + 1;
	ELSIF last_tick > clock_tick AND idgen_catalog.can_return(clock_ms)
		AND idgen_catalog.tick_start_ms(idgen_catalog.current_layout(), last_tick) > clock_ms + 86400000
	THEN
		PERFORM idgen_catalog.return_to_pause(idgen_catalog.current_layout(),
			idgen_catalog.machine_id_of(idgen_catalog.current_layout(), first_id));
		RETURN idgen_catalog.try_to_issue(above);
	END IF;

	-- Another session has opened the clock's tick, or the clock is behind.
	IF (clock_tick <= last_tick OR clock_ms IS NULL) AND id > above
		AND idgen_catalog.tick_of(idgen_catalog.current_layout(), id) = last_tick
	THEN
		RETURN id;
	END IF;

	-- At most one tick is opened in each tick of the clock, so no load can take the generator further from it.
	IF tick <> clock_tick THEN
		PERFORM idgen_catalog.check_tick(idgen_catalog.current_layout(), last_tick, clock_tick);
		IF clock_tick IN (last_tick, pg_sequence_last_value('idgen_catalog.opened_during')) THEN
			RETURN NULL;
		END IF;
		PERFORM setval('idgen_catalog.opened_during', clock_tick);
	END IF;

	-- Half a second early, so that a commit has most likely flushed the horizon before any ID relies on it.
	IF (pg_sequence_last_value('idgen_catalog.horizon_ms')
		>= greatest(clock_ms + 500, idgen_catalog.tick_start_ms(idgen_catalog.current_layout(), tick + 1))) IS NOT TRUE
	THEN
		tick := idgen_catalog.move_horizon(idgen_catalog.current_layout(), tick, clock_ms);
		PERFORM idgen_catalog.check_tick(idgen_catalog.current_layout(), tick - 1, 0);
	END IF;

	-- A tick starts at a random number, so that id % n spreads.  After a busy one it starts at 0, so as not to fill early.
	id := idgen_catalog.id_of(idgen_catalog.current_layout(), tick,
		idgen_catalog.machine_id_of(idgen_catalog.current_layout(), first_id),
		CASE WHEN tick > last_tick + 1 OR idgen_catalog.sequence_of(idgen_catalog.current_layout(), id)
			- idgen_catalog.sequence_of(idgen_catalog.current_layout(), first_id) < size / 16
		THEN hashint8extended(tick, value) & (size - 1) ELSE 0 END);
	first_id := setval('idgen_catalog.first_id', id);
	value := setval('idgen_catalog.open_tick', idgen_catalog.value_for(idgen_catalog.current_layout(), id));
	RETURN id;
END $$;
COMMENT ON FUNCTION idgen_catalog.try_to_issue IS 'an ID, or null if that must wait for the clock''s next tick';

-- pg_sleep() takes at least a millisecond, and goes by the clock, so a step back would prolong it by that much.  So it
-- is used only for long ticks.
CREATE FUNCTION idgen_catalog.wait_for_next_tick(layout idgen_catalog.layout, since timestamptz) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
	tick interval := layout.tick_ms * interval '1 ms';
	start timestamptz := date_bin(tick, since, idgen_catalog.from_unix_ms(layout.epoch_ms));
BEGIN
	WHILE date_bin(tick, clock_timestamp(), start) = start LOOP
		IF layout.tick_ms > 1 THEN
			PERFORM pg_sleep(least(extract(epoch FROM start + tick - clock_timestamp()), layout.tick_ms / 1000.0));
		END IF;
	END LOOP;
END $$;
COMMENT ON FUNCTION idgen_catalog.wait_for_next_tick IS 'returns once the clock has left the tick of a time';

-- The slow path.  Only a rollback frees a lock before the transaction ends, and it undoes nothing in a sequence.
CREATE FUNCTION idgen_catalog.issue(above bigint) RETURNS bigint
LANGUAGE plpgsql STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = 0 AS $$
DECLARE
	id bigint;
	tried_at timestamptz;
BEGIN
	LOOP
		tried_at := clock_timestamp();
		BEGIN
			LOCK idgen_catalog.generator_lock IN SHARE UPDATE EXCLUSIVE MODE;
			id := idgen_catalog.try_to_issue(above);
			RAISE SQLSTATE 'ID000';
		EXCEPTION WHEN SQLSTATE 'ID000' THEN
			IF id IS NOT NULL THEN
				RETURN id;
			END IF;
		END;
		PERFORM idgen_catalog.wait_for_next_tick(idgen_catalog.current_layout(), tried_at);
	END LOOP;
END $$;
COMMENT ON FUNCTION idgen_catalog.issue IS 'a new ID, from the next tick if that of the open one would not be above this';

-- For the coordinator, which must know the generator's machine ID before it lends one.
CREATE FUNCTION idgen_catalog.own_machine_id() RETURNS integer LANGUAGE plpgsql AS $$
BEGIN
	-- This keeps idgen_configure() out until the transaction ends.
	PERFORM pg_sequence_last_value('idgen_catalog.open_tick');
	IF NOT idgen_catalog.has_machine_id() THEN
		BEGIN
			LOCK idgen_catalog.generator_lock IN SHARE UPDATE EXCLUSIVE MODE;
			PERFORM idgen_catalog.take_machine_id() WHERE NOT idgen_catalog.has_machine_id();
			RAISE SQLSTATE 'ID000';
		EXCEPTION WHEN SQLSTATE 'ID000' THEN
		END;
	END IF;
	RETURN pg_sequence_last_value('idgen_catalog.machine_id');
END $$;
COMMENT ON FUNCTION idgen_catalog.own_machine_id() IS 'the generator''s machine ID, which this chooses if need be';

