-- Watching.  The columns are the extension's.  Those for counters, a fleet or the watermark are null.

-- This follows try_to_issue(), but only reads, for the status and for an adoption's dry run.
CREATE FUNCTION idgen_catalog.lowest_next_id() RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
	layout idgen_catalog.layout := idgen_catalog.current_layout();
	horizon_ms bigint := pg_sequence_last_value('idgen_catalog.horizon_ms');
	last_tick bigint := greatest(idgen_catalog.tick_at(layout, horizon_ms) - 1, -1);
	last_id bigint;
	clock_ms bigint := idgen_catalog.unix_ms(clock_timestamp());
	clock_tick bigint := idgen_catalog.tick_at(layout, clock_ms);
BEGIN
	IF pg_is_in_recovery() THEN
		RAISE read_only_sql_transaction USING MESSAGE = 'cannot issue Snowflake IDs during recovery',
			HINT = 'Use the primary.';
	ELSIF idgen_catalog.has_machine_id() THEN
		last_tick := idgen_catalog.tick_of(layout, pg_sequence_last_value('idgen_catalog.first_id'));
		last_id := idgen_catalog.id_in(layout, idgen_catalog.holder(),
			pg_sequence_last_value('idgen_catalog.open_tick'));
	ELSE
		PERFORM idgen_catalog.choose_machine_id(idgen_catalog.current_settings(), layout);
	END IF;

	PERFORM idgen_catalog.check_tick(layout, last_tick, clock_tick);
	IF clock_tick NOT BETWEEN 0 AND idgen_catalog.ones(layout.time_bits) THEN
		clock_tick := 0;
	ELSIF last_tick > clock_tick + idgen_catalog.day_ms() / layout.tick_ms AND idgen_catalog.can_return(clock_ms) THEN
		last_tick := idgen_catalog.tick_at(layout, pg_sequence_last_value('idgen_catalog.pause_from_ms')) - 1;
		last_id := NULL;
	END IF;
	RETURN greatest(coalesce(last_id + 1, idgen_catalog.id_of(layout, last_tick + 1, 0, 0)),
		idgen_catalog.id_of(layout, clock_tick, 0, 0));
END $$;
COMMENT ON FUNCTION idgen_catalog.lowest_next_id IS
	'a value that the next ID is not below, or the error that a call for it would raise';

CREATE FUNCTION idgen_catalog.refusal() RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	detail text;
	hint text;
BEGIN
	PERFORM idgen_catalog.lowest_next_id();
	RETURN CASE WHEN current_setting('transaction_read_only')::boolean
		THEN 'cannot issue Snowflake IDs in a read-only transaction. Use one that can write.' END;
EXCEPTION WHEN read_only_sql_transaction OR object_not_in_prerequisite_state OR sequence_generator_limit_exceeded THEN
	GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
	RETURN concat_ws(' ', SQLERRM || '.', nullif(detail, ''), hint);
END $$;
COMMENT ON FUNCTION idgen_catalog.refusal IS 'why a call for an ID would fail now, or null';

CREATE FUNCTION idgen_status(OUT state text, OUT detail text, OUT machine_id integer, OUT layout snowflake_layout,
	OUT last_id bigint, OUT horizon timestamptz, OUT layout_ends_at timestamptz, OUT free_machine_ids integer,
	OUT holder text, OUT ids_issued bigint, OUT full_ticks bigint, OUT clock_steps_back bigint,
	OUT clock_steps_forward bigint, OUT time_waited interval, OUT refusals bigint, OUT mode text,
	OUT lease_remaining interval, OUT last_renewal_at timestamptz, OUT last_renewal_duration interval,
	OUT last_renewal_error text, OUT failed_renewals bigint, OUT ahead_by interval, OUT previous_machine_id integer,
	OUT machine_id_changed_at timestamptz, OUT watermark_lag interval, OUT watermark_pid integer,
	OUT watermark_gid text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
	fields idgen_catalog.layout := idgen_catalog.current_layout();
	horizon_ms bigint := pg_sequence_last_value('idgen_catalog.horizon_ms');
	last_tick bigint := coalesce(idgen_catalog.tick_at(fields, horizon_ms) - 1, -1);
	ends_ms numeric := fields.epoch_ms + idgen_catalog.ones(fields.time_bits)::numeric * fields.tick_ms;
	first_id bigint;
	clock_ms bigint;
BEGIN
	machine_id := (idgen_catalog.current_settings()).machine_id;
	IF idgen_catalog.has_machine_id() THEN
		first_id := pg_sequence_last_value('idgen_catalog.first_id');
		machine_id := idgen_catalog.machine_id_of(fields, first_id);
		last_tick := idgen_catalog.tick_of(fields, first_id);
		last_id := idgen_catalog.id_in(fields, idgen_catalog.holder(),
			pg_sequence_last_value('idgen_catalog.open_tick'));
	END IF;

	clock_ms := idgen_catalog.unix_ms(clock_timestamp());
	ahead_by := greatest(CASE WHEN last_tick >= 0 THEN idgen_catalog.tick_start_ms(fields, last_tick) END - clock_ms, 0)
		* interval '1 ms';
	detail := idgen_catalog.refusal();
	state := CASE WHEN detail IS NULL THEN 'ready' ELSE 'refusing' END;
	detail := coalesce(detail, nullif(concat_ws(' ',
		CASE WHEN ahead_by > '2 s' THEN 'The clock is behind earlier IDs, so new ones carry a later time.' END,
		CASE WHEN ends_ms - clock_ms < 365 * idgen_catalog.day_ms() THEN 'The layout ends within a year.' END), ''));

	layout := idgen_catalog.layout_text(fields);
	layout_ends_at := CASE WHEN ends_ms < 9e15 THEN idgen_catalog.from_unix_ms(ends_ms::bigint) ELSE 'infinity' END;
	horizon := idgen_catalog.from_unix_ms(horizon_ms);
	holder := to_hex(idgen_catalog.holder());
	mode := 'embedded';
	SELECT r.machine_id, idgen_catalog.from_unix_ms(pg_sequence_last_value('idgen_catalog.machine_id_since_ms'))
	INTO previous_machine_id, machine_id_changed_at FROM idgen_catalog.recent_machine_ids(fields) r WHERE r.age = 1;
END $$;
CREATE VIEW idgen_status AS SELECT * FROM idgen_status();

COMMENT ON FUNCTION idgen_status() IS 'the row of the view idgen_status';
COMMENT ON VIEW idgen_status IS 'whether this database can issue Snowflake IDs, and if not, why';

