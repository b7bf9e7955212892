-- Which machine ID the generator has.  Whatever changes it runs under the generator's lock.
--
-- SQL cannot tell a restart from a copy or a failover, so each of them makes a new holder, which takes a new machine
-- ID.

-- The path holds the database's OID and the sequence's file, so it differs in a template's copy and in a restored dump.
CREATE FUNCTION idgen_catalog.holder() RETURNS bigint STABLE
RETURN hashtextextended(pg_relation_filepath('idgen_catalog.open_tick'),
	interval_hash_extended(pg_postmaster_start_time() - timestamptz 'epoch', 0));
COMMENT ON FUNCTION idgen_catalog.holder() IS 'a hash of this database and this start of its server';

-- A standby cannot read an unlogged sequence.
CREATE FUNCTION idgen_catalog.has_machine_id() RETURNS boolean
RETURN NOT pg_is_in_recovery() AND pg_sequence_last_value('idgen_catalog.first_id') IS NOT NULL
	AND pg_sequence_last_value('idgen_catalog.last_holder') IS NOT DISTINCT FROM idgen_catalog.holder();
COMMENT ON FUNCTION idgen_catalog.has_machine_id() IS 'whether this holder has chosen one, with no crash since';

-- A restart, a failover and pg_upgrade keep both OIDs.
CREATE FUNCTION idgen_catalog.database_identity() RETURNS text STABLE
RETURN (SELECT oid || '/' || 'idgen_catalog.open_tick'::regclass::oid FROM pg_database
	WHERE datname = current_database());
COMMENT ON FUNCTION idgen_catalog.database_identity() IS 'tells this database from a dump or a template of it';

-- The earlier machine IDs are packed into one sequence.  Each is stored plus one, so that 0 marks an empty slot.
CREATE FUNCTION idgen_catalog.recent_machine_ids(layout idgen_catalog.layout, OUT machine_id integer, OUT age integer)
RETURNS SETOF record BEGIN ATOMIC
	SELECT id, 0 FROM pg_sequence_last_value('idgen_catalog.machine_id') id WHERE id IS NOT NULL
	UNION ALL
	SELECT stored - 1, slot + 1
	FROM generate_series(0, 63 / layout.machine_bits - 1) slot, CAST(
		(pg_sequence_last_value('idgen_catalog.earlier_machine_ids') >> (slot * layout.machine_bits))
			& idgen_catalog.ones(layout.machine_bits) AS bigint) stored
	WHERE stored > 0;
END;
COMMENT ON FUNCTION idgen_catalog.recent_machine_ids IS 'the last machine ID, whose age is 0, and those before it';

CREATE FUNCTION idgen_catalog.has_lent() RETURNS boolean
RETURN pg_sequence_last_value('idgen_catalog.has_lent') IS NOT NULL;
COMMENT ON FUNCTION idgen_catalog.has_lent() IS 'whether this database may have leases, seen or not';

-- A lease that has not been released can be renewed even after its end.
CREATE FUNCTION idgen_catalog.is_held(lease idgen_catalog.leases) RETURNS boolean IMMUTABLE
RETURN lease.token_hash IS NOT NULL OR lease.valid_until = 'infinity';
COMMENT ON FUNCTION idgen_catalog.is_held IS 'whether a lease''s holder may yet stamp later times';

-- The database that this one was copied from may still use a recent machine ID, so those are avoided, up to half of the
-- range.  The pick is random, or two copies would agree.  It does not use random(), whose seed is the user's.
CREATE FUNCTION idgen_catalog.pick_machine_id(layout idgen_catalog.layout, region integer, busy integer[])
RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
	allowed record := idgen_catalog.choice(idgen_catalog.layout_text(layout), region, NULL);
	size bigint := allowed.last - allowed.first + 1;
	start bigint := uuid_hash_extended(gen_random_uuid(), 0) & idgen_catalog.ones(62);
	last integer := pg_sequence_last_value('idgen_catalog.machine_id');
BEGIN
	RETURN coalesce((
		SELECT candidate.id
		FROM (SELECT allowed.first + generate_series(start, start + size - 1) % size) AS candidate (id)
		WHERE candidate.id NOT IN (
			SELECT r.machine_id FROM idgen_catalog.recent_machine_ids(layout) r WHERE r.age < size / 2
			UNION ALL
			SELECT l.machine_id FROM idgen_catalog.leases l
			WHERE idgen_catalog.is_held(l) OR l.valid_until > clock_timestamp()
			UNION ALL
			SELECT unnest(busy))
		LIMIT 1), (
		SELECT last WHERE busy = '{}' AND last BETWEEN allowed.first AND allowed.last
			AND last NOT IN (SELECT l.machine_id FROM idgen_catalog.leases l WHERE idgen_catalog.is_held(l))));
END $$;
COMMENT ON FUNCTION idgen_catalog.pick_machine_id IS 'an automatic machine ID: the last if no other is free, or null';

-- A restore with --disable-triggers stores settings without putting them in force.  A row with an xmax is not such a
-- one: it has been replaced, and only an old snapshot shows it.
CREATE FUNCTION idgen_catalog.restored_settings() RETURNS idgen_catalog.settings STABLE
RETURN (SELECT s FROM idgen_catalog.settings s
	WHERE s.xmax = 0 AND s::text <> idgen_catalog.current_settings()::text LIMIT 1);
COMMENT ON FUNCTION idgen_catalog.restored_settings() IS 'stored settings that are not in force, or null';

CREATE FUNCTION idgen_catalog.choose_machine_id(settings idgen_catalog.settings, layout idgen_catalog.layout,
	busy integer[] DEFAULT '{}') RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
	chosen integer := coalesce(settings.machine_id, idgen_catalog.pick_machine_id(layout, settings.region, busy));
	fleets_layout text := (
		SELECT l.layout FROM idgen_catalog.leases l WHERE l.machine_id >= 0 ORDER BY l.layout_term DESC LIMIT 1);
BEGIN
	IF (idgen_catalog.restored_settings()).layout IS NOT NULL THEN
		RAISE object_not_in_prerequisite_state USING MESSAGE = 'idgen''s restored settings are not in force',
			DETAIL = 'They were restored with triggers turned off.', HINT = 'Call idgen_configure() with no argument.';
	ELSIF idgen_catalog.parse_layout(fleets_layout) <> layout AND fleets_layout <> ALL (settings.retired_layouts) THEN
		RAISE object_not_in_prerequisite_state USING MESSAGE = 'the layout differs from that of earlier IDs',
			DETAIL = format('This database has given out leases under "%s".', fleets_layout),
			HINT = format('Call idgen_configure(layout => %L).', fleets_layout);
	ELSIF settings.pinned_in <> idgen_catalog.database_identity() THEN
		RAISE object_not_in_prerequisite_state
			USING MESSAGE = format('machine ID %s is held by another server', chosen),
			DETAIL = 'It was pinned in the database that this one was copied or restored from.',
			HINT = format('Call idgen_configure() with another machine_id, or with -1 for an automatic one, or with %s '
				'if that database has stopped for good.', chosen);
	ELSIF chosen IS NULL THEN
		RAISE object_not_in_prerequisite_state USING MESSAGE = 'no machine ID is free',
			DETAIL = 'All that the settings allow are leased.',
			HINT = 'Release a lease, or call idgen_configure() with another region.';
	ELSIF settings.machine_id IN (
		SELECT unnest(busy) UNION ALL SELECT l.machine_id FROM idgen_catalog.leases l WHERE idgen_catalog.is_held(l))
	THEN
		RAISE object_not_in_prerequisite_state
			USING MESSAGE = format('machine ID %s is held by another server', chosen),
			DETAIL = 'It is pinned here, and idgen_leases has a lease on it.',
			HINT = 'Call idgen_configure() with another machine_id, or have that holder release it.';
	END IF;
	RETURN chosen;
END $$;
COMMENT ON FUNCTION idgen_catalog.choose_machine_id IS 'the machine ID for a new holder, or an error; writes nothing';

CREATE FUNCTION idgen_catalog.note_machine_id(layout idgen_catalog.layout, chosen integer) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
	last integer := pg_sequence_last_value('idgen_catalog.machine_id');
BEGIN
	IF chosen IS DISTINCT FROM last THEN
		PERFORM setval('idgen_catalog.machine_id_since_ms',
			greatest(pg_sequence_last_value('idgen_catalog.horizon_ms'), idgen_catalog.unix_ms(clock_timestamp())));
		PERFORM setval('idgen_catalog.earlier_machine_ids', idgen_catalog.ones(63)
			& (coalesce(pg_sequence_last_value('idgen_catalog.earlier_machine_ids'), 0) << layout.machine_bits)
			| (coalesce(last + 1::bigint, 0) & idgen_catalog.ones(layout.machine_bits)));
		PERFORM setval('idgen_catalog.machine_id', chosen);
	END IF;
END $$;
COMMENT ON FUNCTION idgen_catalog.note_machine_id IS 'makes a machine ID the last, and remembers the one before';

-- This waits for no lease's commit, and finds a lease that the snapshot hides.  See claims.sql.
CREATE FUNCTION idgen_catalog.lock_unleased(wanted integer) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
	lease idgen_catalog.leases;
BEGIN
	IF NOT idgen_catalog.lock_to_insert(wanted, false) THEN
		RETURN false;
	END IF;
	SELECT * INTO lease FROM idgen_catalog.leases WHERE machine_id = wanted FOR UPDATE NOWAIT;
	IF FOUND THEN
		RETURN NOT idgen_catalog.is_held(lease);
	END IF;

	-- Only an attempt to add the row shows whether it is there.
	BEGIN
		INSERT INTO idgen_catalog.leases (machine_id, holder, layout, valid_from, valid_until, layout_term, kind)
		VALUES (wanted, '', 'default', now(), now(), 0, 'lease') ON CONFLICT DO NOTHING;
		RAISE SQLSTATE 'ID000';
	EXCEPTION WHEN SQLSTATE 'ID000' THEN
		RETURN true;
	END;
EXCEPTION WHEN lock_not_available OR serialization_failure THEN
	RETURN false;
END $$;
COMMENT ON FUNCTION idgen_catalog.lock_unleased IS 'keeps a machine ID from being leased; false if it is, or may be';

CREATE FUNCTION idgen_catalog.note_unleased_machine_id(layout idgen_catalog.layout) RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
	busy integer[] := '{}';
	chosen integer;
	is_safe boolean;
BEGIN
	FOR attempt IN 1 .. 32 LOOP
		chosen := idgen_catalog.choose_machine_id(idgen_catalog.current_settings(), layout, busy);

		-- The coordinator never lends the machine ID that the generator had last, so keeping that one needs no lock.
		is_safe := CASE WHEN chosen = pg_sequence_last_value('idgen_catalog.machine_id') THEN true
			WHEN idgen_catalog.has_lent() THEN idgen_catalog.lock_unleased(chosen) END;
		IF is_safe IS NOT FALSE THEN
			PERFORM idgen_catalog.note_machine_id(layout, chosen);
			IF is_safe OR NOT idgen_catalog.has_lent() OR idgen_catalog.lock_unleased(chosen) THEN
				RETURN chosen;
			END IF;
		END IF;
		busy := busy || chosen;
	END LOOP;
	RAISE serialization_failure USING MESSAGE = 'could not serialize access due to concurrent update',
		DETAIL = 'Each machine ID that the generator tried may have been leased.', HINT = 'Retry the transaction.';
END $$;
COMMENT ON FUNCTION idgen_catalog.note_unleased_machine_id IS 'chooses a machine ID that no lease has, and notes it';

-- This can be cancelled between any two steps.  The holder is written last, so the next call then begins again.
CREATE FUNCTION idgen_catalog.take_machine_id() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
	layout idgen_catalog.layout := idgen_catalog.current_layout();
	chosen integer;
	leased_until_ms bigint;
BEGIN
	-- A rollback of idgen_configure() would make the last holder the present one again.
	PERFORM setval('idgen_catalog.last_holder', 0);
	chosen := idgen_catalog.note_unleased_machine_id(layout);
	leased_until_ms := (SELECT idgen_catalog.unix_ms(l.valid_until) + layout.tick_ms FROM idgen_catalog.leases l
		WHERE l.machine_id = chosen AND isfinite(l.valid_until));
	IF leased_until_ms IS NOT NULL THEN
		PERFORM idgen_catalog.stay_above(leased_until_ms);
	END IF;
	PERFORM idgen_catalog.begin_at_horizon(layout, chosen);
	PERFORM setval('idgen_catalog.last_holder', idgen_catalog.holder());
END $$;
COMMENT ON FUNCTION idgen_catalog.take_machine_id() IS 'starts the generator for a new holder';

