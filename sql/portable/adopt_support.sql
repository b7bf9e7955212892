-- What adopt_checks.sql needs of the portable edition.  sql/extension/adopt_support.sql has the same functions.

CREATE FUNCTION idgen_catalog.key_layout(tbl regclass, col name) RETURNS snowflake_layout STRICT BEGIN ATOMIC
	SELECT idgen_catalog.column_epoch(tbl, col);
	SELECT idgen_catalog.layout_text(idgen_catalog.current_layout());
END;
COMMENT ON FUNCTION idgen_catalog.key_layout IS
	'the database''s layout, or an error if the column''s default names another';

-- SQL cannot read past a policy that is forced on the owner.
CREATE FUNCTION idgen_catalog.largest_id(tbl regclass, col name) RETURNS bigint
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp SET row_security = off AS $$
DECLARE
	largest bigint;
BEGIN
	IF row_security_active(tbl) THEN
		RAISE insufficient_privilege USING MESSAGE = format('row-level security can hide the largest ID of table "%s"',
				(SELECT relname FROM pg_class WHERE oid = tbl)),
			DETAIL = 'The table''s policies apply to this role.',
			HINT = 'Call as a role with BYPASSRLS, or use ALTER TABLE ... NO FORCE ROW LEVEL SECURITY for the time.';
	END IF;
	EXECUTE format('SELECT max(%I)::bigint FROM %s', col, tbl) INTO largest;
	RETURN largest;
END $$;
COMMENT ON FUNCTION idgen_catalog.largest_id IS 'the largest value in a column, or an error if a policy could hide it';

-- This follows try_to_issue(), but only reads, so that a dry run works in a read-only transaction.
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
	ELSIF last_tick > clock_tick + 86400000 / layout.tick_ms AND idgen_catalog.can_return(clock_ms) THEN
		last_tick := idgen_catalog.tick_at(layout, pg_sequence_last_value('idgen_catalog.pause_from_ms')) - 1;
		last_id := NULL;
	END IF;
	RETURN greatest(coalesce(last_id + 1, idgen_catalog.id_of(layout, last_tick + 1, 0, 0)),
		idgen_catalog.id_of(layout, clock_tick, 0, 0));
END $$;
COMMENT ON FUNCTION idgen_catalog.lowest_next_id IS
	'a value that the next ID is not below, or the error that a call for it would raise';

CREATE FUNCTION idgen_catalog.how_to_switch(layout text) RETURNS text STABLE
RETURN format('with idgen_configure(layout => %L), or with idgen_accept_layout() if this database has issued IDs',
	layout);
COMMENT ON FUNCTION idgen_catalog.how_to_switch IS 'the end of a hint that advises another layout';
