-- How the database's own generator and its leases keep apart.
--
-- The generator commits nothing, so its claims are read from its sequences.  It locks a machine ID, as a call for a
-- lease would, while it writes it there.  A lease reads the sequences once more when it has that lock.  So whichever
-- comes second sees the other, whatever its snapshot.
--
-- Most databases lend nothing, and their generator is spared that lock.  It looks at has_lent after it has written the
-- machine ID, and a lease sets has_lent before it reads that.

-- note_machine_id() writes the time first, so this reads it last.  A pin counts even if a rollback of idgen_configure()
-- has left another machine ID in the sequence.
CREATE FUNCTION idgen_catalog.own_claims() RETURNS TABLE (machine_id integer, layout snowflake_layout,
	valid_from timestamptz, valid_until timestamptz, layout_term integer)
LANGUAGE plpgsql STABLE ROWS 2 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
	pin integer := (idgen_catalog.current_settings()).machine_id;
	present integer[];
	earlier integer[];
	since_ms bigint;
BEGIN
	-- Each renewal comes here, and most coordinators issue no IDs.
	IF pin IS NULL AND pg_sequence_last_value('idgen_catalog.machine_id') IS NULL THEN
		RETURN;
	END IF;
	SELECT array_agg(r.machine_id) FILTER (WHERE r.age = 0) || pin, array_agg(r.machine_id) FILTER (WHERE r.age > 0)
	INTO present, earlier FROM idgen_catalog.recent_machine_ids(idgen_catalog.current_layout()) r;
	since_ms := pg_sequence_last_value('idgen_catalog.machine_id_since_ms');

	-- The database's layout is the latest: it differs from the leases' only once it has been accepted in their place.
	layout := idgen_catalog.configured_layout();
	SELECT least(coalesce(max(l.layout_term + (l.layout <> own_claims.layout)::integer::bigint), 0), 2147483647)
	INTO layout_term FROM idgen_catalog.leases l WHERE l.machine_id >= 0;

	RETURN QUERY
		SELECT id, layout, coalesce(idgen_catalog.from_unix_ms(since_ms), '-infinity'), timestamptz 'infinity',
			layout_term
		FROM unnest(present) id WHERE id IS NOT NULL
		UNION
		SELECT id, layout, '-infinity',
			idgen_catalog.from_unix_ms(greatest(since_ms, pg_sequence_last_value('idgen_catalog.skip_until_ms'))),
			layout_term
		FROM unnest(earlier) id;
END $$;
COMMENT ON FUNCTION idgen_catalog.own_claims() IS 'the generator''s machine ID, and those that it had before';

CREATE VIEW idgen_catalog.claims AS
SELECT machine_id, text 'this database' AS holder, NULL::text AS label, layout, valid_from, valid_until,
	NULL::text AS displaces, 0 AS holder_term, layout_term, text 'embedded' AS kind
FROM idgen_catalog.own_claims();
COMMENT ON VIEW idgen_catalog.claims IS 'the generator''s rows of idgen_leases, whose columns these are';

CREATE FUNCTION idgen_catalog.announce() RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
	PERFORM setval('idgen_catalog.has_lent', 1) WHERE NOT idgen_catalog.has_lent();

	-- A lease that was restored or written by hand is a fact, so the generator chooses again before its next tick.
	IF NEW.grantor IS DISTINCT FROM idgen_catalog.coordinator_id() THEN
		PERFORM setval('idgen_catalog.last_holder', 0)
		WHERE NEW.machine_id = pg_sequence_last_value('idgen_catalog.machine_id');
		RETURN NULL;
	ELSIF NEW.token_hash IS NULL OR NEW.token_hash = OLD.token_hash THEN
		-- Nothing new has been lent.
		RETURN NULL;
	END IF;

	-- This keeps idgen_configure() out until the transaction ends.
	PERFORM pg_sequence_last_value('idgen_catalog.open_tick');

	-- If the row had a token before, the generator cannot have taken its machine ID, so only the layout can clash.
	PERFORM FROM idgen_catalog.claims c
	WHERE c.layout <> NEW.layout
		OR c.machine_id = NEW.machine_id AND c.valid_until > NEW.valid_from AND OLD.token_hash IS NULL;
	IF FOUND THEN
		RAISE serialization_failure USING MESSAGE = 'could not serialize access due to concurrent update',
			DETAIL = 'The database''s own generator has just taken the machine ID, or another layout.',
			HINT = 'Try again.';
	END IF;
	RETURN NULL;
END $$;
COMMENT ON FUNCTION idgen_catalog.announce() IS 'keeps a new holder and the generator off one machine ID';
