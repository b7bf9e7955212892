-- The other ways to draw a Snowflake ID.  settings.sql makes snowflake_next() itself.

-- With the settings as an argument, the planner makes this check once, and again when they change.
CREATE FUNCTION idgen_catalog.check_named_layout(named text, settings idgen_catalog.settings) RETURNS boolean
LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
	layout idgen_catalog.layout := idgen_catalog.parse_layout(named);
BEGIN
	IF named IS NULL THEN
		RAISE null_value_not_allowed USING MESSAGE = 'layout for snowflake_next() is null',
			HINT = 'Name a layout, or pass no argument.';
	ELSIF layout <> idgen_catalog.parse_layout(settings.layout)
		AND idgen_catalog.layout_text(layout) <> ALL (settings.retired_layouts)
	THEN
		RAISE object_not_in_prerequisite_state
			USING MESSAGE = 'the database''s layout differs from the layout given to snowflake_next()',
			DETAIL = format('The database has "%s".', settings.layout),
			HINT = format('Call idgen_configure(layout => %L), or name the database''s.', named);
	END IF;
	RETURN true;
END $$;
COMMENT ON FUNCTION idgen_catalog.check_named_layout IS 'true if the layout is in force or was replaced, or an error';

CREATE FUNCTION snowflake_next(layout snowflake_layout) RETURNS bigint
RETURN CASE WHEN idgen_catalog.check_named_layout(layout, idgen_catalog.current_settings()) THEN snowflake_next() END;
COMMENT ON FUNCTION snowflake_next(snowflake_layout) IS
	'a new Snowflake ID, or an error in a database with another layout';

CREATE FUNCTION idgen_catalog.checked_count(count bigint) RETURNS bigint
LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
	IF count < 0 THEN
		RAISE invalid_parameter_value USING MESSAGE = format('batch count %s is negative', count),
			HINT = 'Pass 0 or more.';
	END IF;
	RETURN count;
END $$;
COMMENT ON FUNCTION idgen_catalog.checked_count IS 'the size of a batch, or an error';

-- In FROM, generate_series() would store all of its rows first.
CREATE FUNCTION snowflake_batch(count bigint) RETURNS SETOF bigint STRICT BEGIN ATOMIC
	SELECT snowflake_next() FROM (SELECT generate_series(1, idgen_catalog.checked_count(count))) AS series;
END;
COMMENT ON FUNCTION snowflake_batch(bigint) IS 'so many new Snowflake IDs, in ascending order';

-- No argument may move the generator, so this waits for the clock to reach the ID.
CREATE FUNCTION idgen_catalog.issue_after(id bigint, drawn bigint) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
	layout idgen_catalog.layout := idgen_catalog.current_layout();
	tick bigint := idgen_catalog.tick_of(layout, id);
	longest_wait text := coalesce(nullif(current_setting('idgen.max_clock_wait', true), ''), '1s');
BEGIN
	IF id NOT BETWEEN 0 AND idgen_catalog.highest_id(layout) THEN
		PERFORM idgen_catalog.reject_field('ID', id, idgen_catalog.highest_id(layout));
	END IF;

	WHILE drawn <= id LOOP
		IF tick > idgen_catalog.tick_of(layout, drawn) THEN
			-- As for any setting, a bare number is in milliseconds.
			IF tick > idgen_catalog.tick_at(layout, idgen_catalog.unix_ms(
				clock_timestamp() + concat(longest_wait, CASE WHEN longest_wait !~ '[a-z]' THEN 'ms' END)::interval))
			THEN
				RAISE object_in_use USING MESSAGE = format('ID %s is too far ahead of this server''s clock', id),
					DETAIL = format('The longest wait is %s.', longest_wait),
					HINT = 'Retry later, or raise idgen.max_clock_wait.';
			END IF;
			PERFORM pg_sleep_until(idgen_catalog.from_unix_ms(idgen_catalog.tick_start_ms(layout, tick)));
		END IF;
		drawn := idgen_catalog.issue(id);
	END LOOP;
	RETURN drawn;
END $$;
COMMENT ON FUNCTION idgen_catalog.issue_after IS 'the ID that was drawn if it is above the first, or else a later one';

CREATE FUNCTION snowflake_after(id bigint) RETURNS bigint STRICT RETURN idgen_catalog.issue_after(id, snowflake_next());
COMMENT ON FUNCTION snowflake_after(bigint) IS 'a new Snowflake ID, greater than one that may come from any server';

