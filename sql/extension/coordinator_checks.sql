-- The coordinator's checks of a call and its arguments.  These run under the settings of coordinator.sql's functions.

CREATE FUNCTION idgen_catalog.begin_call(name text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
	IF current_setting('transaction_read_only') = 'on' THEN
		RAISE read_only_sql_transaction USING MESSAGE = format('cannot execute %s() in a read-only transaction', name);
	END IF;

	-- A lease that a failover forgot could be given out twice.
	IF current_setting('synchronous_commit') IN ('off', 'local', 'remote_write') THEN
		SET LOCAL synchronous_commit = on;
	END IF;

	-- Only a warning tells that the wait for the standby was cancelled.
	IF current_setting('client_min_messages') = 'error' THEN
		SET LOCAL client_min_messages = warning;
	END IF;
END $$;
COMMENT ON FUNCTION idgen_catalog.begin_call(text) IS 'sees that the transaction can write, and will commit durably';

CREATE FUNCTION idgen_catalog.reject(argument text, detail text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
	RAISE invalid_parameter_value USING MESSAGE = format('invalid value for argument "%s"', argument),
		DETAIL = detail, HINT = 'Correct the argument, and call again.';
END $$;
COMMENT ON FUNCTION idgen_catalog.reject(text, text) IS 'raises the error for a bad argument';

-- The 30 days of '1 mon' must not become 28 or 31 when they are added to a time, so justify_interval() cancels them.
CREATE FUNCTION idgen_catalog.checked_duration(argument text, value interval, shortest interval)
RETURNS interval LANGUAGE plpgsql AS $$
BEGIN
	IF value < shortest OR value > '1 day' THEN
		PERFORM idgen_catalog.reject(argument,
			format('It must be from %s s to 1 day.', extract(epoch FROM shortest)::integer));
	END IF;
	RETURN date_trunc('milliseconds', justify_interval(value));
END $$;
COMMENT ON FUNCTION idgen_catalog.checked_duration(text, interval, interval) IS
	'a duration of up to a day, in whole milliseconds';

CREATE FUNCTION idgen_catalog.checked_field(argument text, value integer, bits integer)
RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
	highest bigint := (1::bigint << bits) - 1;
BEGIN
	IF value < -1 OR value > highest THEN
		PERFORM idgen_catalog.reject(argument, format('The layout allows 0 to %s, not %s.', highest, value));
	END IF;
	RETURN nullif(value, -1);
END $$;
COMMENT ON FUNCTION idgen_catalog.checked_field(text, integer, integer) IS
	'a region or machine ID; null and -1 both leave the choice to the coordinator';

-- A clock that is further off could keep a machine ID from others for long.  The limit allows for a step of a whole
-- hour by a clock that was not quite right.  The simulation's MAX_CLOCK_SKEW_MS is the same.
CREATE FUNCTION idgen_catalog.checked_clock(clock timestamptz, now timestamptz)
RETURNS timestamptz LANGUAGE plpgsql AS $$
BEGIN
	clock := date_trunc('milliseconds', coalesce(clock, now));
	IF clock > now + '3900 s' OR now + '-3900 s' > clock THEN
		RAISE datetime_field_overflow USING MESSAGE = 'the holder''s clock is too far from the coordinator''s',
			DETAIL = format('It is %s s %s, and may be off by up to 3900 s.',
				round(abs(extract(epoch FROM clock) - extract(epoch FROM now))),
				CASE WHEN clock > now THEN 'ahead' ELSE 'behind' END),
			HINT = 'Correct the clock that is wrong.';
	END IF;
	RETURN clock;
END $$;
COMMENT ON FUNCTION idgen_catalog.checked_clock(timestamptz, timestamptz) IS
	'the holder''s time in whole milliseconds, or else the coordinator''s';

CREATE FUNCTION idgen_catalog.check_token_is_seen(VARIADIC hashes bytea[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
	IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable')
		AND EXISTS (SELECT FROM idgen_catalog.unseen_leases() WHERE token_hash = ANY (hashes))
	THEN
		RAISE serialization_failure USING MESSAGE = 'could not serialize access due to concurrent update';
	END IF;
END $$;
COMMENT ON FUNCTION idgen_catalog.check_token_is_seen(bytea[]) IS
	'keeps a lease that is newer than the snapshot from passing for none';

CREATE FUNCTION idgen_catalog.time_text(at timestamptz) RETURNS text LANGUAGE sql STABLE AS $$
	SELECT regexp_replace(coalesce(to_char(at AT TIME ZONE 'GMT', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"'), at::text),
		'T00:00:00[.]000Z|[.]000(?=Z)', '')
$$;
COMMENT ON FUNCTION idgen_catalog.time_text(timestamptz) IS 'a time as idgen''s messages give it';

