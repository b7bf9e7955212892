-- Which times have been used.  Whatever changes that runs under the generator's lock.
--
-- Every tick that was ever opened ends by the horizon, or lies in the "skip".  Both are in the WAL, so they reach a
-- standby and a dump.  Each function writes in an order that keeps this true if it is cancelled between two steps.
--
-- A clock that leaps forward leaves a "pause" of unused times behind it.  If it comes back, the generator returns to
-- that pause, and the times that it used meanwhile become the skip.
--
-- Only one pause of over a day is remembered.  So IDs stay ahead of the clock after two leaps in a row, or after a leap
-- that lasted nearly as long as it was far.  A step back of over a day into idle days looks like a return, and lowers
-- the IDs.  After returns from two dates, IDs skip from the first date to the second when the clock gets there.

CREATE FUNCTION idgen_catalog.stay_above(ms bigint) RETURNS void BEGIN ATOMIC
	SELECT setval('idgen_catalog.pause_from_ms', greatest(pg_sequence_last_value('idgen_catalog.pause_from_ms'), ms));
	SELECT setval('idgen_catalog.horizon_ms', greatest(pg_sequence_last_value('idgen_catalog.horizon_ms'), ms));
END;
COMMENT ON FUNCTION idgen_catalog.stay_above IS 'counts all times before this one as used';

-- first_id becomes the last ID before the horizon.  No real tick starts at its last number, so a call can tell this
-- from a full tick, and need not wait.
CREATE FUNCTION idgen_catalog.begin_at_horizon(layout idgen_catalog.layout, machine_id integer) RETURNS void
BEGIN ATOMIC
	SELECT setval('idgen_catalog.open_tick', -9223372036854775808),
		setval('idgen_catalog.opened_during', -9223372036854775808);
	SELECT setval('idgen_catalog.first_id', idgen_catalog.id_of(layout, least(idgen_catalog.ones(layout.time_bits),
		greatest(-1, idgen_catalog.tick_at(layout, pg_sequence_last_value('idgen_catalog.horizon_ms')) - 1)),
		machine_id, idgen_catalog.ones(layout.sequence_bits)));
END;
COMMENT ON FUNCTION idgen_catalog.begin_at_horizon IS
	'closes the open tick, so that the next is the horizon''s or later';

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

-- Half a second early, so that a commit has most likely flushed the horizon before any ID relies on it.
CREATE FUNCTION idgen_catalog.is_well_covered(layout idgen_catalog.layout, tick bigint) RETURNS boolean
RETURN coalesce(tick <= idgen_catalog.ones(layout.time_bits) AND tick * layout.tick_ms
	<= pg_sequence_last_value('idgen_catalog.horizon_ms') - (layout.epoch_ms + layout.tick_ms + 500), false);
COMMENT ON FUNCTION idgen_catalog.is_well_covered IS 'whether a tick can be opened with no need to move the horizon';

-- The skip can lie within a pause.
CREATE FUNCTION idgen_catalog.note_pause(until_ms bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
	from_ms bigint := coalesce(pg_sequence_last_value('idgen_catalog.horizon_ms'),
		pg_sequence_last_value('idgen_catalog.pause_from_ms'));
BEGIN
	-- After a return, the last pause is about to be used.
	IF from_ms < pg_sequence_last_value('idgen_catalog.pause_until_ms') THEN
		PERFORM setval('idgen_catalog.pause_until_ms', -9223372036854775808);
	END IF;
	IF until_ms > from_ms + idgen_catalog.day_ms() THEN
		PERFORM setval('idgen_catalog.pause_from_ms', from_ms);
		PERFORM setval('idgen_catalog.pause_until_ms', until_ms);
	END IF;
END $$;
COMMENT ON FUNCTION idgen_catalog.note_pause IS
	'remembers the times from the horizon to this one, if they make a pause';

CREATE FUNCTION idgen_catalog.is_before_skip(layout idgen_catalog.layout, tick bigint) RETURNS boolean
RETURN idgen_catalog.tick_start_ms(layout, tick + 1) <= pg_sequence_last_value('idgen_catalog.skip_from_ms');
COMMENT ON FUNCTION idgen_catalog.is_before_skip IS 'whether a tick ends before the skip; null if there is none';

CREATE FUNCTION idgen_catalog.avoid_skip(layout idgen_catalog.layout, tick bigint) RETURNS bigint
RETURN CASE WHEN idgen_catalog.is_before_skip(layout, tick) THEN tick
	ELSE greatest(tick, idgen_catalog.tick_at(layout, pg_sequence_last_value('idgen_catalog.skip_until_ms')))
END;
COMMENT ON FUNCTION idgen_catalog.avoid_skip IS 'the tick, or the first after the skip if it lies in that';

-- The horizon runs a second ahead of the clock, and not of the tick, so that restarts pile up no lead.  It stops at the
-- skip, since no call looks for that below the horizon.
CREATE FUNCTION idgen_catalog.move_horizon(layout idgen_catalog.layout, tick bigint, clock_ms bigint) RETURNS bigint
RETURN setval('idgen_catalog.horizon_ms', greatest(
	pg_sequence_last_value('idgen_catalog.horizon_ms'), idgen_catalog.tick_start_ms(layout, tick + 1),
	least(coalesce(clock_ms + 1000, layout.epoch_ms), CASE WHEN idgen_catalog.is_before_skip(layout, tick)
		THEN pg_sequence_last_value('idgen_catalog.skip_from_ms') END)));
COMMENT ON FUNCTION idgen_catalog.move_horizon IS 'moves the horizon past a tick; the clock is null if it is wrong';

CREATE FUNCTION idgen_catalog.can_return(clock_ms bigint) RETURNS boolean
RETURN clock_ms + idgen_catalog.day_ms() >= pg_sequence_last_value('idgen_catalog.pause_from_ms')
	AND clock_ms + idgen_catalog.day_ms() < pg_sequence_last_value('idgen_catalog.pause_until_ms');
COMMENT ON FUNCTION idgen_catalog.can_return IS 'whether the pause, and nothing after it, is within a day of the clock';

CREATE FUNCTION idgen_catalog.return_to_pause(layout idgen_catalog.layout, machine_id integer) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
	pause_from_ms bigint := pg_sequence_last_value('idgen_catalog.pause_from_ms');
	skip_until_ms bigint := pg_sequence_last_value('idgen_catalog.skip_until_ms');
BEGIN
	PERFORM setval('idgen_catalog.skip_from_ms', least(pg_sequence_last_value('idgen_catalog.pause_until_ms'),
		CASE WHEN skip_until_ms > pause_from_ms THEN pg_sequence_last_value('idgen_catalog.skip_from_ms') END));
	PERFORM setval('idgen_catalog.skip_until_ms',
		greatest(skip_until_ms, pg_sequence_last_value('idgen_catalog.horizon_ms')));
	PERFORM setval('idgen_catalog.horizon_ms', pause_from_ms);
	PERFORM idgen_catalog.begin_at_horizon(layout, machine_id);
	RAISE WARNING 'idgen has returned to the clock, which had leapt forward'
		USING DETAIL = 'New IDs are unique, but lower than those that were issued meanwhile.';
END $$;
COMMENT ON FUNCTION idgen_catalog.return_to_pause IS 'goes on from before a leap of the clock';

