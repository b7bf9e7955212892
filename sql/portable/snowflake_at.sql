-- snowflake_at(), and when it refuses.

CREATE FUNCTION idgen_catalog.require_writable(function text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
	IF current_setting('transaction_read_only')::boolean THEN
		RAISE read_only_sql_transaction
			USING MESSAGE = format('cannot execute %s in a read-only transaction', function),
			DETAIL = 'IDs for the past are recorded in a table.',
			HINT = 'Call it on the primary, in a transaction that can write.';
	END IF;
END $$;
COMMENT ON FUNCTION idgen_catalog.require_writable IS 'raises an error unless the record of past IDs can be written';

CREATE FUNCTION idgen_catalog.refuse_past_time(layout idgen_catalog.layout, at timestamptz, now timestamptz)
RETURNS void LANGUAGE plpgsql SET DateStyle = 'ISO' AS $$
BEGIN
	IF at > now THEN
		RAISE datetime_field_overflow USING MESSAGE = format('time "%s" is in the future', at),
			DETAIL = format('This server''s clock reads %s.', idgen_catalog.date_text(idgen_catalog.unix_ms(now))),
			HINT = 'Check the time and its zone, or use snowflake_next().';
	END IF;
	RAISE datetime_field_overflow USING MESSAGE = format('time "%s" is out of range for the layout', at),
		DETAIL = format('Valid times run from %s to %s.', idgen_catalog.date_text(layout.epoch_ms),
			idgen_catalog.date_text(idgen_catalog.tick_start_ms(layout, idgen_catalog.ones(layout.time_bits)))),
		HINT = 'Correct the time, use snowflake_next(), or give idgen_configure() a layout that holds it.';
END $$;
COMMENT ON FUNCTION idgen_catalog.refuse_past_time IS 'raises the error for a time that no new ID can carry';

-- An ID must not lie in the future, so a spill cannot outrun the clock.
CREATE FUNCTION idgen_catalog.wait_for_past_tick(layout idgen_catalog.layout, tick bigint) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
	now timestamptz := clock_timestamp();
BEGIN
	IF tick > idgen_catalog.ones(layout.time_bits) THEN
		RAISE sequence_generator_limit_exceeded USING MESSAGE = 'cannot issue IDs past the end of the layout',
			DETAIL = format('Its last tick is %s, and no ID is left from the time that was given until then.',
				idgen_catalog.date_text(idgen_catalog.tick_start_ms(layout, idgen_catalog.ones(layout.time_bits)))),
			HINT = 'Give idgen_accept_layout() a layout that lasts longer.';
	END IF;
	WHILE tick > idgen_catalog.last_past_tick(layout, now) LOOP
		IF tick > idgen_catalog.last_past_tick(layout, now) + 1 THEN
			RAISE object_in_use USING MESSAGE = 'could not issue an ID because the clock is behind earlier IDs',
				DETAIL = format('From the time that was given, the next free ID for the past is at %s.',
					idgen_catalog.date_text(idgen_catalog.tick_start_ms(layout, tick))),
				HINT = 'Retry later, or correct the clock.';
		END IF;
		PERFORM idgen_catalog.wait_for_next_tick(layout, now);
		now := clock_timestamp();
	END LOOP;
END $$;
COMMENT ON FUNCTION idgen_catalog.wait_for_past_tick IS 'returns once a tick has begun, or raises an error';

-- Drawing an ID also commits the database to the layout, and keeps idgen_configure() out until the transaction ends.
CREATE FUNCTION idgen_catalog.check_reserved_machine_id(layout idgen_catalog.layout) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
	reserved integer := idgen_catalog.ones(layout.machine_bits);
	drawn bigint := idgen_catalog.issue(-1);
	earlier_holder text;
BEGIN
	IF idgen_catalog.machine_id_of(layout, drawn) = reserved THEN
		RAISE object_not_in_prerequisite_state
			USING MESSAGE = format('cannot issue IDs for the past while this server has machine ID %s', reserved),
			DETAIL = 'They have the highest machine ID, so they could repeat this server''s.',
			HINT = 'Call idgen_configure() with another machine_id.';
	ELSIF current_setting('idgen_catalog.past_warned', true) = 'on' THEN
		RETURN;
	END IF;

	SELECT l.holder INTO earlier_holder FROM idgen_catalog.leases l
	WHERE l.machine_id = reserved AND l.layout = idgen_catalog.layout_text(check_reserved_machine_id.layout);
	IF FOUND THEN
		RAISE WARNING 'machine ID % has been used by "%"', reserved, earlier_holder
			USING DETAIL = 'IDs for the past can repeat its IDs, except those in a column that has been backfilled.',
			HINT = 'Give no server the highest machine ID.';
		PERFORM set_config('idgen_catalog.past_warned', 'on', false);
	END IF;
END $$;
COMMENT ON FUNCTION idgen_catalog.check_reserved_machine_id IS
	'raises an error if the generator has the machine ID of IDs for the past, and warns once if another has had it';

-- A snapshot that hides the table's entry in the catalog also hides any rows that came with it from the extension.
CREATE FUNCTION idgen_catalog.check_past_snapshot() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
	IF NOT EXISTS (SELECT FROM pg_class WHERE oid = 'idgen_catalog.past_ids'::regclass) THEN
		RAISE serialization_failure USING MESSAGE = 'could not read the record of IDs for the past',
			DETAIL = 'idgen was installed after this transaction took its snapshot.', HINT = 'Retry the transaction.';
	END IF;
END $$;
COMMENT ON FUNCTION idgen_catalog.check_past_snapshot() IS 'raises an error if the snapshot is older than the record';

CREATE FUNCTION snowflake_at(at timestamptz) RETURNS bigint
LANGUAGE plpgsql STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
	now timestamptz := clock_timestamp();
	at_ms bigint := CASE WHEN isfinite(at) AND at <= now THEN idgen_catalog.unix_ms(at) END;
	tick bigint := idgen_catalog.tick_at(idgen_catalog.current_layout(), at_ms);
	caller idgen_catalog.past_caller;
	number bigint;
	seal bigint;
BEGIN
	IF (tick BETWEEN 0 AND idgen_catalog.ones((idgen_catalog.current_layout()).time_bits)) IS NOT TRUE THEN
		PERFORM idgen_catalog.refuse_past_time(idgen_catalog.current_layout(), at, now);
	END IF;

	caller := idgen_catalog.kept_caller();
	IF caller IS NULL THEN
		PERFORM idgen_catalog.require_writable('snowflake_at()');
		PERFORM idgen_catalog.check_past_snapshot();
		PERFORM idgen_catalog.check_reserved_machine_id(idgen_catalog.current_layout());
	END IF;

	-- We do not remember which earlier ticks have had the numbers that we own.
	IF caller IS NULL OR tick < caller.asked_tick THEN
		caller := ROW(tick, 0, tick, idgen_catalog.tier_share(idgen_catalog.current_layout()), '{}', NULL);
	ELSE
		caller.ties := CASE WHEN tick = caller.asked_tick THEN caller.ties + 1 ELSE 0 END;
		caller.asked_tick := tick;
		IF tick > caller.tick THEN
			caller := idgen_catalog.advance_caller(caller, tick);
		END IF;
	END IF;

	LOOP
		number := lower(caller.owned * multirange(int8range(caller.number, NULL)));
		EXIT WHEN number IS NOT NULL;
		caller := idgen_catalog.supply_caller(caller);
	END LOOP;
	caller.number := number + 1;
	seal := idgen_catalog.keep_caller(caller);
	RETURN idgen_catalog.past_id(idgen_catalog.current_layout(), caller.tick, number);
END $$;
COMMENT ON FUNCTION snowflake_at(timestamptz) IS 'a new Snowflake ID that carries a past time';
