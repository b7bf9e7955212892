-- The settings.  They are compiled into functions, so that an ID costs no look-up, no snapshot can hide a change, and
-- a dump of the schema alone has them.  The table carries them in a dump that has no functions: one of the data
-- alone, or of an extension under pg_tle.

CREATE FUNCTION idgen_catalog.compile(settings idgen_catalog.settings) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET timezone = 'GMT' AS $$
DECLARE
	layout idgen_catalog.layout := idgen_catalog.parse_layout(settings.layout);
BEGIN
	-- This waits for all transactions that have drawn an ID, and makes a new holder.
	IF (settings, layout) IS DISTINCT FROM (idgen_catalog.current_settings(), idgen_catalog.current_layout()) THEN
		EXECUTE format('ALTER SEQUENCE idgen_catalog.open_tick INCREMENT BY %s RESTART',
			1::bigint << (63 - greatest(layout.sequence_bits, 1)));
	END IF;
	EXECUTE format($replace$
		CREATE OR REPLACE FUNCTION idgen_catalog.current_settings() RETURNS idgen_catalog.settings STABLE PARALLEL SAFE
		RETURN %L::idgen_catalog.settings;
		CREATE OR REPLACE FUNCTION idgen_catalog.current_layout() RETURNS idgen_catalog.layout STABLE PARALLEL SAFE
		RETURN %L::idgen_catalog.layout;
		CREATE OR REPLACE FUNCTION %s.snowflake_next() RETURNS bigint RETURN %s$replace$,
		settings, layout, idgen_catalog.home(), idgen_catalog.fast_path(layout));
END $$;
COMMENT ON FUNCTION idgen_catalog.compile IS 'puts settings in force';

-- The placeholder makes a first run fail if the schema has a function of this name, which would be replaced.
CREATE FUNCTION snowflake_next() RETURNS bigint RETURN NULL::bigint;
SELECT idgen_catalog.compile(idgen_catalog.current_settings());
COMMENT ON FUNCTION snowflake_next() IS 'a new Snowflake ID, greater than all that this database has issued';

CREATE FUNCTION idgen_catalog.receive_settings() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
	-- A subscriber has settings of its own.
	IF EXISTS (SELECT FROM pg_stat_subscription WHERE pid = pg_backend_pid()) THEN
		RETURN NULL;
	END IF;
	PERFORM idgen_catalog.compile(NEW);
	DELETE FROM idgen_catalog.settings;
	RETURN NEW;
END $$;
COMMENT ON FUNCTION idgen_catalog.receive_settings() IS 'puts a new row in force, in place of the old';
CREATE TRIGGER receive BEFORE INSERT ON idgen_catalog.settings
	FOR EACH ROW EXECUTE FUNCTION idgen_catalog.receive_settings();
ALTER TABLE idgen_catalog.settings ENABLE ALWAYS TRIGGER receive;

CREATE FUNCTION idgen_catalog.check_settings(settings idgen_catalog.settings) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
	layout idgen_catalog.layout := idgen_catalog.parse_layout(settings.layout);
	misfit record;
BEGIN
	IF layout.machine_bits = 0 THEN
		RAISE invalid_parameter_value USING MESSAGE = 'cannot issue IDs with a layout that has no machine bits',
			DETAIL = 'A copy of the database could not keep its IDs apart.', HINT = 'Give the layout machine bits.';
	END IF;

	-- The highest machine ID is kept for IDs for the past, so a region that has only that one has none.
	FOR misfit IN
		SELECT * FROM (VALUES ('machine_id', settings.machine_id, idgen_catalog.ones(layout.machine_bits)),
			('region', settings.region,
				idgen_catalog.ones(layout.region_bits) - (layout.region_bits = layout.machine_bits)::integer)
		) AS field (name, value, highest) WHERE value NOT BETWEEN 0 AND highest
	LOOP
		RAISE invalid_parameter_value
			USING MESSAGE = format('%s %s does not fit the layout', misfit.name, misfit.value),
			DETAIL = format('The layout allows 0 to %s.', misfit.highest),
			HINT = 'Pass a number in that range, or -1 to leave the choice to idgen.';
	END LOOP;

	PERFORM FROM idgen_catalog.leases l WHERE l.machine_id = settings.machine_id AND idgen_catalog.is_held(l);
	IF FOUND THEN
		RAISE object_in_use USING MESSAGE = format('machine ID %s is leased to another holder', settings.machine_id),
			DETAIL = 'idgen_leases shows which.', HINT = 'Pin another, or have that holder release it.';
	END IF;
END $$;
COMMENT ON FUNCTION idgen_catalog.check_settings IS 'raises an error unless IDs can be issued under these settings';

CREATE FUNCTION idgen_catalog.change_layout(settings INOUT idgen_catalog.settings, layout idgen_catalog.layout,
	is_accepted boolean) LANGUAGE plpgsql AS $$
DECLARE
	old idgen_catalog.layout := idgen_catalog.parse_layout(settings.layout);
	horizon_ms bigint := pg_sequence_last_value('idgen_catalog.horizon_ms');
	next_ms bigint := greatest(horizon_ms, idgen_catalog.unix_ms(clock_timestamp()));
	used text[] := ARRAY(
		SELECT l.layout::text FROM idgen_catalog.leases l WHERE l.machine_id >= 0
		UNION SELECT idgen_catalog.layout_text(old) WHERE horizon_ms IS NOT NULL
		EXCEPT SELECT unnest(settings.retired_layouts || idgen_catalog.layout_text(layout)::text));
BEGIN
	IF used <> '{}' AND NOT is_accepted THEN
		RAISE object_not_in_prerequisite_state USING MESSAGE = 'the layout differs from that of earlier IDs',
			DETAIL = format('They have "%s". Another layout misreads them, and can repeat them.', used[1]),
			HINT = format('Keep it, or consent with idgen_accept_layout(%L).', idgen_catalog.layout_text(layout));
	ELSIF horizon_ms IS NOT NULL AND idgen_catalog.tick_at(layout, next_ms) * 2::numeric
		^ (layout.machine_bits + layout.sequence_bits - old.machine_bits - old.sequence_bits)
		< idgen_catalog.tick_at(old, horizon_ms)
	THEN
		RAISE WARNING 'new IDs start below earlier ones' USING DETAIL = 'They can repeat those.';
	END IF;
	settings.layout := idgen_catalog.layout_text(layout);
	settings.retired_layouts := array_remove(settings.retired_layouts || used, settings.layout);
END $$;
COMMENT ON FUNCTION idgen_catalog.change_layout IS 'the settings with another layout, if that is allowed';

CREATE FUNCTION idgen_catalog.configure(layout text, machine_id integer, region integer, is_accepted boolean)
RETURNS text LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
	parsed idgen_catalog.layout := idgen_catalog.parse_layout(layout);
	settings idgen_catalog.settings;
BEGIN
	-- Calls take turns.  One that changes nothing, as a start-up script's does, must not hold up the generator.
	LOCK idgen_catalog.settings IN SHARE ROW EXCLUSIVE MODE;
	settings := coalesce(idgen_catalog.restored_settings(), idgen_catalog.current_settings());
	settings.region := nullif(coalesce(region, settings.region), -1);
	IF machine_id IS NOT NULL THEN
		settings.machine_id := nullif(machine_id, -1);
		settings.pinned_in := CASE WHEN machine_id <> -1 THEN idgen_catalog.database_identity() END;
	END IF;
	IF settings IS NOT DISTINCT FROM idgen_catalog.current_settings() AND NOT is_accepted
		AND (parsed IS NULL OR parsed = idgen_catalog.current_layout())
	THEN
		RETURN idgen_catalog.configured_layout();
	END IF;

	-- This changes nothing, and keeps new IDs and leases out while we check.
	ALTER SEQUENCE idgen_catalog.open_tick OWNED BY NONE;
	IF layout IS NOT NULL THEN
		settings := idgen_catalog.change_layout(settings, parsed, is_accepted);
	END IF;
	PERFORM idgen_catalog.check_settings(settings);
	INSERT INTO idgen_catalog.settings SELECT (settings).*;
	RETURN idgen_catalog.configured_layout();
END $$;
COMMENT ON FUNCTION idgen_catalog.configure IS 'changes the settings that are not null, and returns the layout';

CREATE FUNCTION idgen_configure(layout snowflake_layout DEFAULT NULL, machine_id integer DEFAULT NULL,
	region integer DEFAULT NULL) RETURNS void
BEGIN ATOMIC
	SELECT idgen_catalog.configure(layout, machine_id, region, false);
END;
COMMENT ON FUNCTION idgen_configure(snowflake_layout, integer, integer) IS
	'sets the layout, the machine ID or the region; null keeps a setting, and -1 leaves the choice to idgen';

CREATE FUNCTION idgen_accept_layout(layout snowflake_layout) RETURNS snowflake_layout STRICT
RETURN idgen_catalog.configure(layout, NULL, NULL, true);
COMMENT ON FUNCTION idgen_accept_layout(snowflake_layout) IS 'sets the layout although earlier IDs have another';

