-- The generator.
--
-- The sequence open_tick gives the IDs of one tick.  Its value is the ID, rotated so that the sequence number is at the
-- top, under a set sign bit.  So nextval(), which every role may call, changes only that number.  Past the last number
-- the sequence cycles to a value with no tick, and stays closed until issue() opens a later one under the lock.
--
--     an ID:      | 0 | tick     | machine ID | sequence   |
--     open_tick:  | 1 | sequence | tick       | machine ID |
--
-- The tick's bits are mixed with a hash of the holder, so that in a copy they read as another tick.
--
-- If the operating system stops a session while it opens a tick, the other sessions wait for it at the lock.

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
	CASE WHEN date_bin(interval '%1$s ms', clock_timestamp(), %2$L::timestamptz)
		= %2$L::timestamptz + interval '%1$s ms' * ((nullif(nextval('idgen_catalog.open_tick') & %3$L::bigint,
			bigint '0') # idgen_catalog.planned_holder(%3$L)) >> %4$s)
	THEN (((currval('idgen_catalog.open_tick') & %5$L::bigint) # idgen_catalog.planned_holder(%3$L)) << %6$s)
		| ((currval('idgen_catalog.open_tick') >> %7$s) & %8$L::bigint)
	ELSE idgen_catalog.issue('-1') END$$,
	layout.tick_ms, to_json(idgen_catalog.from_unix_ms(layout.epoch_ms)) #>> '{}', idgen_catalog.tick_mask(layout),
	idgen_catalog.tick_shift(layout), idgen_catalog.ones(63 - idgen_catalog.rotation(layout)),
	idgen_catalog.rotation(layout), 63 - idgen_catalog.rotation(layout),
	idgen_catalog.ones(idgen_catalog.rotation(layout)));
COMMENT ON FUNCTION idgen_catalog.fast_path IS 'the body of snowflake_next() for a layout';

CREATE FUNCTION idgen_catalog.id_in(layout idgen_catalog.layout, holder bigint, value bigint) RETURNS bigint IMMUTABLE
RETURN CASE WHEN value & idgen_catalog.tick_mask(layout) <> 0 THEN
	(((value & idgen_catalog.ones(63 - idgen_catalog.rotation(layout))) # (holder & idgen_catalog.tick_mask(layout)))
		<< idgen_catalog.rotation(layout))
	| ((value >> (63 - idgen_catalog.rotation(layout))) & idgen_catalog.ones(idgen_catalog.rotation(layout)))
END;
COMMENT ON FUNCTION idgen_catalog.id_in IS 'the ID that a value of open_tick stands for, or null if that is closed';

-- With no sequence bits, the first ID fills its tick.
CREATE FUNCTION idgen_catalog.value_for(layout idgen_catalog.layout, holder bigint, id bigint) RETURNS bigint IMMUTABLE
RETURN -9223372036854775808 | CASE WHEN layout.sequence_bits = 0 THEN 0 ELSE
	(id << (63 - idgen_catalog.rotation(layout)))
	| ((id >> idgen_catalog.rotation(layout)) # (holder & idgen_catalog.tick_mask(layout)))
END;
COMMENT ON FUNCTION idgen_catalog.value_for IS 'the value of open_tick that stands for an ID';

-- A tick starts at a random number, so that id % n spreads, but within its first sixteenth, so that it does not fill
-- early.
CREATE FUNCTION idgen_catalog.first_id_of(layout idgen_catalog.layout, tick bigint, earlier_id bigint) RETURNS bigint
IMMUTABLE RETURN idgen_catalog.id_of(layout, tick, 0, 0)
	| (earlier_id & idgen_catalog.id_of(layout, 0, idgen_catalog.ones(layout.machine_bits), 0))
	| (hashint8(earlier_id)
		& idgen_catalog.id_of(layout, 0, 0, idgen_catalog.ones(greatest(layout.sequence_bits - 4, 0))));
COMMENT ON FUNCTION idgen_catalog.first_id_of IS 'the ID that opens a tick, with the machine ID of an earlier one';

-- The caller holds the generator's lock.  Others go on drawing from the open tick meanwhile, which is safe because only
-- a later tick replaces it.
CREATE FUNCTION idgen_catalog.try_to_issue(above bigint) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
	layout idgen_catalog.layout := idgen_catalog.current_layout();
	holder bigint := idgen_catalog.holder();
	value bigint := nextval('idgen_catalog.open_tick');
	id bigint := idgen_catalog.id_in(layout, holder, value);
	first_id bigint := pg_sequence_last_value('idgen_catalog.first_id');
	last_tick bigint := idgen_catalog.tick_of(layout, first_id);
	clock_ms bigint := idgen_catalog.unix_ms(clock_timestamp());
	clock_tick bigint := idgen_catalog.tick_at(layout, clock_ms);
	tick bigint := greatest(clock_tick, last_tick + 1);
BEGIN
	IF NOT idgen_catalog.has_machine_id() THEN
		PERFORM idgen_catalog.take_machine_id();
		RETURN idgen_catalog.try_to_issue(above);
	ELSIF clock_tick NOT BETWEEN 0 AND idgen_catalog.ones(layout.time_bits) THEN
		-- A clock outside the layout is wrong, and only sets the pace.
		clock_ms := NULL;
		tick := last_tick + 1;
	ELSIF last_tick > clock_tick + idgen_catalog.day_ms() / layout.tick_ms AND idgen_catalog.can_return(clock_ms) THEN
		PERFORM idgen_catalog.return_to_pause(layout, idgen_catalog.machine_id_of(layout, first_id));
		RETURN idgen_catalog.try_to_issue(above);
	END IF;

	-- The clock has not passed the last tick.  At most one more is opened in each tick of the clock, so no load can
	-- take the generator further from it.
	IF tick <> clock_tick THEN
		IF idgen_catalog.tick_of(layout, id) = last_tick AND id > above THEN
			RETURN id;
		END IF;
		PERFORM idgen_catalog.check_tick(layout, last_tick, clock_tick);
		IF clock_tick = pg_sequence_last_value('idgen_catalog.opened_during') OR clock_tick = last_tick
			AND idgen_catalog.sequence_of(layout, first_id) <= idgen_catalog.ones(layout.sequence_bits) / 16
		THEN
			RETURN NULL;
		END IF;
		PERFORM setval('idgen_catalog.opened_during', clock_tick);
	END IF;

	PERFORM idgen_catalog.note_pause(idgen_catalog.tick_start_ms(layout, tick));
	tick := idgen_catalog.avoid_skip(layout, tick);
	PERFORM idgen_catalog.check_tick(layout, tick - 1, 0);

	-- A cancel can come between any two of these writes.  first_id comes first, so that the horizon is never past the
	-- skip while first_id is before it.  open_tick comes last, so that no tick is open above the horizon.
	id := setval('idgen_catalog.first_id', idgen_catalog.first_id_of(layout, tick, first_id));
	IF NOT idgen_catalog.is_well_covered(layout, tick) THEN
		PERFORM idgen_catalog.move_horizon(layout, tick, clock_ms);
	END IF;
	value := setval('idgen_catalog.open_tick', idgen_catalog.value_for(layout, holder, id));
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

-- Only a rollback frees a lock before the transaction ends, and it undoes nothing in a sequence.  ID000 is an error of
-- our own, which is raised only to cause one.
CREATE FUNCTION idgen_catalog.issue_under_lock(above bigint) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
	id bigint;
	tried_at timestamptz;
BEGIN
	LOOP
		tried_at := clock_timestamp();
		BEGIN
			-- To choose a machine ID needs these, and must not wait for them under the generator's lock.
			IF idgen_catalog.has_lent() AND NOT idgen_catalog.has_machine_id() THEN
				LOCK idgen_catalog.leases, idgen_catalog.locks IN ROW EXCLUSIVE MODE;
			END IF;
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
COMMENT ON FUNCTION idgen_catalog.issue_under_lock IS 'handles any call of issue()';

CREATE FUNCTION idgen_catalog.due_id() RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
	first_id bigint := pg_sequence_last_value('idgen_catalog.first_id');
	tick bigint := idgen_catalog.clock_tick(idgen_catalog.current_layout());
BEGIN
	IF tick > idgen_catalog.tick_of(idgen_catalog.current_layout(), first_id)
		AND idgen_catalog.is_well_covered(idgen_catalog.current_layout(), tick)
	THEN
		RETURN idgen_catalog.first_id_of(idgen_catalog.current_layout(), tick, first_id);
	END IF;
	RETURN NULL;
END $$;
COMMENT ON FUNCTION idgen_catalog.due_id IS 'the first ID of the clock''s tick, if that is new and ready to be opened';

-- The slow path.  It runs in each tick, and PL/pgSQL sets up each operator anew in each transaction.  So it has short
-- cuts for the two usual cases, which name current_layout() so that the planner does its arithmetic.
CREATE FUNCTION idgen_catalog.issue(above bigint) RETURNS bigint
LANGUAGE plpgsql STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = 0 AS $$
DECLARE
	holder bigint := pg_sequence_last_value('idgen_catalog.last_holder');
	tick bigint := idgen_catalog.clock_tick(idgen_catalog.current_layout());
	id bigint;
	value bigint;
BEGIN
	-- Reading open_tick waits for any idgen_configure().  It also makes this plan depend on that sequence, so that the
	-- constant from planned_holder() is computed again when the holder changes.
	IF (pg_sequence_last_value('idgen_catalog.open_tick') IS NOT NULL AND holder = idgen_catalog.planned_holder(-1))
		IS NOT TRUE
	THEN
		RETURN idgen_catalog.issue_under_lock(above);
	END IF;

	-- Ask again under the lock.  If sessions in its queue left a tick unopened, all others would join them.
	IF idgen_catalog.due_id() IS NOT NULL THEN
		BEGIN
			LOCK idgen_catalog.generator_lock IN SHARE UPDATE EXCLUSIVE MODE;
			id := setval('idgen_catalog.first_id', idgen_catalog.due_id());
			IF id IS NOT NULL THEN
				value := setval('idgen_catalog.open_tick',
					idgen_catalog.value_for(idgen_catalog.current_layout(), holder, id));
			END IF;
			RAISE SQLSTATE 'ID000';
		EXCEPTION WHEN SQLSTATE 'ID000' THEN
			IF id IS NOT NULL THEN
				RETURN id;
			END IF;
		END;
	END IF;

	-- Another session has just opened the clock's tick, or the clock is behind by less than a day.
	value := nextval('idgen_catalog.open_tick');
	id := idgen_catalog.id_in(idgen_catalog.current_layout(), holder, value);
	IF id > above AND idgen_catalog.tick_of(idgen_catalog.current_layout(), id)
			= idgen_catalog.tick_of(idgen_catalog.current_layout(), pg_sequence_last_value('idgen_catalog.first_id'))
		AND idgen_catalog.tick_of(idgen_catalog.current_layout(), id) - tick
			BETWEEN 0 AND idgen_catalog.day_ms() / (idgen_catalog.current_layout()).tick_ms
	THEN
		RETURN id;
	END IF;
	RETURN idgen_catalog.issue_under_lock(above);
END $$;
COMMENT ON FUNCTION idgen_catalog.issue IS 'a new ID; opens a later tick if the open one''s next ID is not above this';

