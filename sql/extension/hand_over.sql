
-- The extension's side of a move.  All of it runs with the rights of the database's owner, under move.sql's settings.
--
-- The server goes on using its machine ID for its other databases.  So the portable edition gets that claim as an
-- endless lease with no token, which keeps the machine ID from being picked, pinned or lent.  A move back makes it a
-- claim again, and knows it by its label.

CREATE FUNCTION idgen_catalog.home() RETURNS regnamespace LANGUAGE sql STABLE AS $$
	SELECT typnamespace FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
	WHERE (attrelid, attname) = ('idgen_catalog.leases'::regclass, 'layout')
$$;
COMMENT ON FUNCTION idgen_catalog.home IS 'the schema that idgen was installed in';

CREATE FUNCTION idgen_catalog.own_objects() RETURNS TABLE (class oid, object oid) LANGUAGE sql STABLE AS $$
	WITH RECURSIVE found(class, object) AS (
		SELECT tableoid, oid FROM pg_extension WHERE extname = 'idgen'
		UNION
		SELECT classid, objid FROM found JOIN pg_depend ON (refclassid, refobjid) = (class, object)
		WHERE deptype IN ('e', 'a', 'i')
	)
	TABLE found
$$;
COMMENT ON FUNCTION idgen_catalog.own_objects IS 'the extension and its members, with their parts';

CREATE FUNCTION idgen_catalog.server_status(OUT mode text, OUT layout text, OUT machine_id integer, OUT holder text,
	OUT horizon timestamptz, OUT pin integer, OUT region integer) LANGUAGE plpgsql AS $$
BEGIN
	EXECUTE format('SELECT mode, layout, machine_id, holder, horizon FROM %s.idgen_status',
		idgen_catalog.home())
	INTO mode, layout, machine_id, holder, horizon;
	pin := nullif(current_setting('idgen.machine_id')::integer, -1);
	region := nullif(current_setting('idgen.region')::integer, -1);
END $$;
COMMENT ON FUNCTION idgen_catalog.server_status IS 'what a move needs of idgen_status and of the settings';

-- Only the newest claims are carried over, so that half of the machine IDs that the settings allow stay free.
CREATE FUNCTION idgen_catalog.claims_as_leases() RETURNS SETOF idgen_catalog.leases LANGUAGE plpgsql AS $$
DECLARE
	server record := idgen_catalog.server_status();
	bits integer := substring(server.layout FROM ' machine=(\d+)')::integer
		- CASE WHEN server.region IS NULL THEN 0 ELSE substring(server.layout FROM ' region=(\d+)')::integer END;
BEGIN
	RETURN QUERY
		SELECT machine_id, holder, 'the extension idgen', layout, valid_from, valid_until, layout_term, 'lease',
			NULL::bytea, NULL::timestamptz, NULL::timestamptz, NULL::bigint
		FROM (
			SELECT DISTINCT ON (machine_id) * FROM idgen_catalog.claims WHERE valid_until = 'infinity'
			ORDER BY machine_id, layout_term DESC, holder_term DESC, valid_from DESC) latest
		ORDER BY machine_id = server.machine_id DESC, valid_from DESC LIMIT greatest((1::bigint << bits) / 2, 1);
END $$;
COMMENT ON FUNCTION idgen_catalog.claims_as_leases IS 'the machine IDs that servers may still use, as endless leases';

CREATE FUNCTION idgen_catalog.hand_over() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
	home regnamespace := idgen_catalog.home();
	server record := idgen_catalog.server_status();
	layouts text[];
	named text;
BEGIN
	IF server.mode <> 'embedded' THEN
		RAISE object_not_in_prerequisite_state USING MESSAGE = 'cannot move idgen on a server that is in a fleet',
			DETAIL = 'The portable edition cannot lease a machine ID.',
			HINT = 'Leave the fleet first: remove idgen.coordinator, reload, and wait for the mode "embedded".';
	END IF;

	-- An ID brings the claim and the horizon up to date.
	EXECUTE format('SELECT %s.snowflake_next()', home);
	server := idgen_catalog.server_status();

	-- Only the state file may know that a layout was retired, so try each that a definition names.
	layouts := ARRAY(SELECT layout::text FROM idgen_catalog.all_rows());
	FOR named IN
		SELECT DISTINCT quoted[1]
		FROM pg_temp.idgen_move_steps,
			regexp_matches(statement, '\.snowflake_next\((?:layout => )?''([^'']+)''', 'g') quoted
	LOOP
		EXECUTE format('SELECT %1$s.snowflake_next(%2$L::%1$s.snowflake_layout)', home, named);
		layouts := layouts || named;
	END LOOP;

	INSERT INTO pg_temp.idgen_move
	SELECT home, server.layout, ARRAY(SELECT unnest(layouts) EXCEPT SELECT server.layout), server.horizon,
		ARRAY[server.machine_id], server.pin, server.region, jsonb_agg(lease)
	FROM (
		SELECT DISTINCT ON (machine_id) *
		FROM (TABLE idgen_catalog.leases UNION ALL SELECT * FROM idgen_catalog.claims_as_leases()) candidates
		ORDER BY machine_id, token_hash IS NULL, valid_until DESC) lease;
END $$;
COMMENT ON FUNCTION idgen_catalog.hand_over IS 'notes the generator''s state for a move';

CREATE FUNCTION idgen_catalog.uninstall() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
	DROP EXTENSION idgen;
END $$;
COMMENT ON FUNCTION idgen_catalog.uninstall IS 'drops this edition, unless other objects depend on it';

-- The portable edition's machine IDs become claims that have ended.  Those show the layouts of earlier IDs, and are the
-- floor for a lease.  A claim on the server's own machine ID is made to end in 1970: if it ended just now, a step back
-- of the clock would make it look like another server's live claim.
CREATE FUNCTION idgen_catalog.receive_rows(own_machine_id integer) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
	INSERT INTO idgen_catalog.leases
	SELECT l.* FROM pg_temp.idgen_move m, jsonb_populate_recordset(NULL::idgen_catalog.leases, m.leases) l
	WHERE (l.label, l.token_hash) IS DISTINCT FROM ('the extension idgen', NULL);

	WITH carried AS (
		SELECT l.*, m.layout AS present_layout
		FROM pg_temp.idgen_move m, jsonb_populate_recordset(NULL::idgen_catalog.leases, m.leases) l
	),
	present(term) AS (SELECT coalesce(max(layout_term + (layout::text <> present_layout)::integer), 1) FROM carried)
	INSERT INTO idgen_catalog.claims (machine_id, holder, label, layout, valid_from, valid_until, holder_term,
		layout_term, kind)
	SELECT machine_id, holder, NULL, layout, valid_from, valid_until, 0, layout_term, 'embedded' FROM carried
	WHERE (label, token_hash) IS NOT DISTINCT FROM ('the extension idgen', NULL)
		AND machine_id IS DISTINCT FROM own_machine_id
	UNION ALL
	SELECT used.machine_id, 'portable edition', NULL, parsed.layout, 'epoch',
		CASE used.machine_id WHEN own_machine_id THEN 'epoch' ELSE m.horizon END, 0,
		term - (earlier.layout <> m.layout)::integer, 'embedded'
	FROM pg_temp.idgen_move m, unnest(m.machine_ids) used(machine_id),
		unnest(m.retired_layouts || m.layout) earlier(layout),
		jsonb_populate_record(NULL::idgen_catalog.claims, jsonb_build_object('layout', earlier.layout)) parsed, present;
END $$;
COMMENT ON FUNCTION idgen_catalog.receive_rows IS 'stores the leases that a move brings, and claims for its past';

CREATE FUNCTION idgen_catalog.resume_after_move(machine_id integer) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
	server record := idgen_catalog.server_status();
	moved record;
BEGIN
	SELECT * INTO moved FROM pg_temp.idgen_move;
	IF server.layout <> moved.layout THEN
		RAISE object_not_in_prerequisite_state USING MESSAGE = 'idgen.layout differs from the database''s layout',
			DETAIL = format('The server has "%s".', server.layout),
			HINT = format('Use a server with the database''s (LOAD ''idgen''; ALTER SYSTEM SET idgen.layout = %L; '
				'SELECT pg_reload_conf()).', moved.layout);
	END IF;
	PERFORM idgen_catalog.check_machine_id(machine_id, server.pin, server.region);

	-- An owner cannot move the server's generator, so wait for the clock.  A horizon may be a second ahead of it.
	PERFORM pg_sleep_until(moved.horizon) WHERE moved.horizon < clock_timestamp() + '2 s';
	PERFORM idgen_catalog.receive_rows(coalesce(server.pin, server.machine_id));
	EXECUTE format('SELECT %1$s.snowflake_after(%1$s.snowflake_floor($1) - 1)', idgen_catalog.home())
	USING moved.horizon;
END $$;
COMMENT ON FUNCTION idgen_catalog.resume_after_move IS 'goes on from the state that the other edition has handed over';

REVOKE ALL ON FUNCTION idgen_move_out(), idgen_move_in(integer) FROM PUBLIC;
GRANT EXECUTE ON FUNCTION idgen_move_out(), idgen_move_in(integer) TO pg_database_owner;

