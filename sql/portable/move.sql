-- The portable edition's side of a move.  All of it runs under the settings of sql/extension/move.sql.

-- include sql/portable/remove.sql

CREATE FUNCTION idgen_catalog.hand_over() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
	-- The move has locked the generator, so this ID stays the last.
	last_id bigint := idgen_catalog.issue(-1);
	settings idgen_catalog.settings := idgen_catalog.current_settings();
	layout idgen_catalog.layout := idgen_catalog.current_layout();
	horizon_ms bigint := idgen_catalog.tick_start_ms(layout, idgen_catalog.tick_of(layout, last_id) + 1);
	skip_until_ms bigint := pg_sequence_last_value('idgen_catalog.skip_until_ms');
BEGIN
	IF skip_until_ms > horizon_ms THEN
		RAISE object_in_use USING MESSAGE = 'cannot move idgen before the times that a leap of the clock has used',
			DETAIL = format('IDs were issued for times up to %s, and only this generator knows to skip them.',
				idgen_catalog.from_unix_ms(skip_until_ms)),
			HINT = 'Move after that time. If none of those IDs is in use, forget them with '
				'SELECT setval(''idgen_catalog.skip_until_ms'', 0).';
	END IF;

	INSERT INTO pg_temp.idgen_move
	SELECT idgen_catalog.home(), idgen_catalog.layout_text(layout), settings.retired_layouts,
		idgen_catalog.from_unix_ms(horizon_ms),
		ARRAY(SELECT r.machine_id FROM idgen_catalog.recent_machine_ids(layout) r),
		settings.machine_id, settings.region, (SELECT jsonb_agg(l) FROM idgen_catalog.leases l);
END $$;
COMMENT ON FUNCTION idgen_catalog.hand_over IS 'notes the generator''s state for a move';

CREATE FUNCTION idgen_catalog.uninstall() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
	EXECUTE coalesce('DROP EXTENSION ' || quote_ident(idgen_catalog.own_extension()), 'SELECT idgen_catalog.remove()');
END $$;
COMMENT ON FUNCTION idgen_catalog.uninstall IS 'drops this edition, unless other objects depend on it';

CREATE FUNCTION idgen_catalog.resume_after_move(machine_id integer) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
	moved record;
	layout idgen_catalog.layout;
	settings idgen_catalog.settings := idgen_catalog.current_settings();
BEGIN
	SELECT * INTO moved FROM pg_temp.idgen_move;
	layout := idgen_catalog.parse_layout(moved.layout);
	settings.layout := moved.layout;
	settings.retired_layouts := moved.retired_layouts;
	settings.region := coalesce(settings.region, moved.region);
	settings.machine_id := nullif(coalesce(machine_id, settings.machine_id), -1);
	settings.pinned_in := CASE WHEN settings.machine_id IS NOT NULL THEN idgen_catalog.database_identity() END;
	PERFORM idgen_catalog.check_machine_id(machine_id, settings.machine_id, settings.region);

	INSERT INTO idgen_catalog.leases SELECT * FROM jsonb_populate_recordset(NULL::idgen_catalog.leases, moved.leases);
	PERFORM idgen_catalog.check_settings(settings);
	INSERT INTO idgen_catalog.settings SELECT (settings).*;

	-- No other session can see this generator yet, so it needs no lock.
	PERFORM idgen_catalog.stay_above(idgen_catalog.unix_ms(moved.horizon) + layout.tick_ms - 1);
	PERFORM idgen_catalog.take_machine_id();
END $$;
COMMENT ON FUNCTION idgen_catalog.resume_after_move IS 'goes on from the state that the other edition has handed over';

-- include sql/extension/move.sql
