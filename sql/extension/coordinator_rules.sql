-- Which layout, which machine ID, and whether new leases are held back.  These run under the settings of
-- coordinator.sql's functions.
--
-- check_layout(), take_named() and pick() must be STABLE, which gives all statements of a call one snapshot.  Otherwise
-- a row that is changed between two of them could be missed by both.

-- Layouts.  The rows with the highest layout_term show the fleet's.  The first lease sets it, and after
-- idgen_accept_layout() the first lease under the new layout changes it.

CREATE FUNCTION idgen_catalog.check_layout(layout snowflake_layout, may_change boolean,
	OUT term integer, OUT is_new boolean) LANGUAGE plpgsql STABLE AS $$
#variable_conflict use_variable
DECLARE
	other record;
BEGIN
	term := greatest((SELECT max(l.layout_term) FROM idgen_catalog.leases l WHERE l.machine_id <> -1),
		(SELECT max(c.layout_term) FROM idgen_catalog.claims c));
	is_new := term IS NULL;

	FOR other IN
		SELECT l.layout FROM idgen_catalog.leases l
		WHERE l.layout_term = term AND idgen_catalog.layouts_differ(l.layout, layout) AND l.machine_id <> -1
		UNION ALL
		SELECT c.layout FROM idgen_catalog.claims c
		WHERE c.layout_term = term AND idgen_catalog.layouts_differ(c.layout, layout)
	LOOP
		IF NOT may_change OR idgen_catalog.layouts_differ(layout, idgen_catalog.configured_layout())
			OR NOT idgen_catalog.layout_is_retired(other.layout)
		THEN
			RAISE invalid_parameter_value USING MESSAGE = 'the holder''s layout differs from the fleet''s',
				DETAIL = format('The coordinator''s leases are under "%s".', other.layout),
				HINT = format('Use that layout. To change the fleet''s, %s.', idgen_catalog.how_to_change_layout());
		END IF;
		is_new := true;
	END LOOP;

	IF is_new THEN
		term := least(coalesce(term, -1), 2147483646) + 1;
	END IF;
END $$;
COMMENT ON FUNCTION idgen_catalog.check_layout(snowflake_layout, boolean) IS
	'the layout_term for a lease, and whether it would be the first under its layout';

-- Holds

CREATE FUNCTION idgen_catalog.last_ttl(lease idgen_catalog.leases) RETURNS interval
LANGUAGE sql STABLE AS $$
	SELECT make_interval(secs => least(86400, greatest(1, CASE
		WHEN lease.renewed_at IS NULL THEN extract(epoch FROM lease.valid_until) - extract(epoch FROM lease.valid_from)
		ELSE extract(epoch FROM coalesce(lease.expires_at, lease.valid_until)) - extract(epoch FROM lease.renewed_at)
	END)))
$$;
COMMENT ON FUNCTION idgen_catalog.last_ttl(idgen_catalog.leases) IS 'for how long a lease was last given';

CREATE FUNCTION idgen_catalog.opened_at(now timestamptz) RETURNS timestamptz LANGUAGE plpgsql AS $$
DECLARE
	callee bigint := idgen_catalog.coordinator_id() # (extract(epoch FROM pg_postmaster_start_time()) * 1000)::bigint;
	now_ms bigint := extract(epoch FROM now) * 1000;
	first_ms bigint;
BEGIN
	-- The time is written first and read last, so nobody takes an earlier coordinator's for this one's.
	IF callee = (SELECT last_value FROM idgen_catalog.opened_by) THEN
		first_ms := (SELECT last_value FROM idgen_catalog.opened_at_ms);
	END IF;
	IF first_ms <= now_ms THEN
		RETURN to_timestamp(first_ms / 1000.0);
	END IF;
	PERFORM setval('idgen_catalog.opened_at_ms', now_ms);
	PERFORM setval('idgen_catalog.opened_by', callee);
	RETURN now;
END $$;
COMMENT ON FUNCTION idgen_catalog.opened_at(timestamptz) IS
	'when this was first called since the server started, or since its clock was set back past that';

-- If other coordinators wrote all rows, and every lease has run out unreleased, this is probably an old backup, and
-- the holders are alive.  After a failover the rows are another coordinator's too, but some leases are still running.
CREATE FUNCTION idgen_catalog.restore_hold(now timestamptz) RETURNS timestamptz LANGUAGE plpgsql AS $$
DECLARE
	self bigint := idgen_catalog.coordinator_id();
	last_expiry timestamptz;
	longest_ttl interval;
	opened_at timestamptz;
BEGIN
	PERFORM FROM idgen_catalog.leases WHERE grantor = self LIMIT 1;
	IF FOUND THEN
		RETURN NULL;
	END IF;

	SELECT max(coalesce(expires_at, valid_until)), max(idgen_catalog.last_ttl(l)) INTO last_expiry, longest_ttl
	FROM idgen_catalog.leases l WHERE token_hash IS NOT NULL AND coalesce(expires_at, valid_until) < 'infinity';
	IF last_expiry IS NOT NULL THEN
		opened_at := idgen_catalog.opened_at(now);
	END IF;
	RETURN CASE WHEN last_expiry <= opened_at THEN opened_at + longest_ttl END;
END $$;
COMMENT ON FUNCTION idgen_catalog.restore_hold(timestamptz) IS
	'until when the holders of leases that a restore has lost may come back; null if there is no sign of one';

-- Writing

-- A row that is not there yet cannot be locked, so whoever may add it takes this lock.  Machine IDs share 1,024 of
-- them, so that a large restore does not fill the server's lock table.
CREATE FUNCTION idgen_catalog.lock_to_insert(machine_id integer, wait boolean) RETURNS boolean
LANGUAGE sql AS $$
	SELECT idgen_catalog.take_lock('machine ID', machine_id % 1024, wait)
$$;
COMMENT ON FUNCTION idgen_catalog.lock_to_insert(integer, boolean) IS 'keeps others from adding a machine ID''s row';

CREATE FUNCTION idgen_catalog.lock_row(machine_id integer) RETURNS idgen_catalog.leases
LANGUAGE plpgsql AS $$
#variable_conflict use_variable
DECLARE
	stored idgen_catalog.leases;
BEGIN
	SELECT * INTO stored FROM idgen_catalog.leases l WHERE l.machine_id = machine_id FOR UPDATE;
	IF NOT FOUND THEN
		PERFORM idgen_catalog.lock_to_insert(machine_id, true);
		SELECT * INTO stored FROM idgen_catalog.leases l WHERE l.machine_id = machine_id FOR UPDATE;
	END IF;
	RETURN stored;
END $$;
COMMENT ON FUNCTION idgen_catalog.lock_row(integer) IS 'waits for a machine ID, and gives its row, or nulls';

-- The caller must have locked the machine ID.  ON CONFLICT turns a row that the snapshot hides into error 40001.
CREATE FUNCTION idgen_catalog.store(new idgen_catalog.leases) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
	UPDATE idgen_catalog.leases
	SET holder = new.holder, label = new.label, layout = new.layout, valid_from = new.valid_from,
		valid_until = new.valid_until, layout_term = new.layout_term, kind = new.kind, token_hash = new.token_hash,
		renewed_at = new.renewed_at, expires_at = new.expires_at, grantor = new.grantor
	WHERE machine_id = new.machine_id;
	IF NOT FOUND THEN
		INSERT INTO idgen_catalog.leases (machine_id, holder, label, layout, valid_from, valid_until, layout_term, kind,
			token_hash, renewed_at, expires_at, grantor)
		VALUES (new.machine_id, new.holder, new.label, new.layout, new.valid_from, new.valid_until, new.layout_term,
			new.kind, new.token_hash, new.renewed_at, new.expires_at, new.grantor)
		ON CONFLICT DO NOTHING RETURNING machine_id INTO STRICT new.machine_id;
	END IF;
END $$;
COMMENT ON FUNCTION idgen_catalog.store(idgen_catalog.leases) IS 'replaces or adds a machine ID''s row';

CREATE FUNCTION idgen_catalog.store_hold(now timestamptz, until timestamptz, may_shorten boolean)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
	hold idgen_catalog.leases := idgen_catalog.lock_row(-1);
BEGIN
	IF NOT may_shorten AND coalesce(hold.expires_at, hold.valid_until) >= until THEN
		RETURN;
	END IF;
	SELECT -1, 'coordinator', 'hold', idgen_catalog.configured_layout(), 0, now, until, until,
		idgen_catalog.coordinator_id()
	INTO hold.machine_id, hold.holder, hold.kind, hold.layout, hold.layout_term, hold.valid_from, hold.valid_until,
		hold.expires_at, hold.grantor;
	PERFORM idgen_catalog.store(hold);
END $$;
COMMENT ON FUNCTION idgen_catalog.store_hold(timestamptz, timestamptz, boolean) IS 'keeps new leases back until a time';

-- Machine IDs

CREATE FUNCTION idgen_catalog.choice(layout snowflake_layout, region integer, machine_id integer,
	OUT first integer, OUT last integer) LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
	bits integer := idgen_catalog.machine_bits(layout);
	region_size bigint := 1::bigint << (bits - idgen_catalog.region_bits(layout));
BEGIN
	-- The highest machine ID is kept for backfills, and is given only by name.
	first := coalesce(machine_id, region * region_size, 0);
	last := coalesce(machine_id, least((region * region_size) + region_size - 1, (1::bigint << bits) - 2));
END $$;
COMMENT ON FUNCTION idgen_catalog.choice(snowflake_layout, integer, integer) IS
	'the machine IDs that would serve a call';

-- A claim stops counting when its holder has made a later one, or has been displaced by one.
CREATE FUNCTION idgen_catalog.embedded_holders(OUT machine_id integer, OUT holder text, OUT label text)
RETURNS SETOF record LANGUAGE sql STABLE AS $$
	SELECT c.machine_id, c.holder, c.label FROM idgen_catalog.claims c
	WHERE c.kind <> 'member' AND c.valid_until = 'infinity' AND NOT EXISTS (
		SELECT FROM idgen_catalog.claims later, unnest(ARRAY[later.holder, later.displaces]) AS named
		WHERE later.machine_id = c.machine_id AND named = c.holder AND later.holder_term > c.holder_term)
$$;
COMMENT ON FUNCTION idgen_catalog.embedded_holders() IS 'the servers that may be using machine IDs without a lease';

-- A server's name is three hashes: of all that identifies it, of its data directory, and of its host and path.
CREATE FUNCTION idgen_catalog.is_same_server(a text, b text) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
	SELECT a = b OR (a || ' ' || b) ~ '^([0-9a-f]{16}-[0-9a-f]{16}-[0-9a-f]{16}( |$)){2}$'
		AND (split_part(a, '-', 2) = split_part(b, '-', 2) OR split_part(a, '-', 3) = split_part(b, '-', 3))
$$;
COMMENT ON FUNCTION idgen_catalog.is_same_server(text, text) IS
	'whether two holders are one, or one the other''s predecessor';

CREATE FUNCTION idgen_catalog.raise_held(machine_id integer, holder text, label text, until timestamptz,
	expires_at timestamptz, now timestamptz) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
	name text := coalesce('"' || label || '" (' || holder || ')', holder);
BEGIN
	RAISE object_in_use USING MESSAGE = format('machine ID %s is leased to another holder', machine_id),
		DETAIL = CASE
			WHEN until = 'infinity' THEN format('Its holder, %s, has it for good.', name)
			WHEN expires_at > now THEN
				format('Its holder, %s, has it until %s unless it renews.', name, idgen_catalog.time_text(expires_at))
			ELSE format('It has been used up to %s.', idgen_catalog.time_text(until))
		END,
		HINT = 'Try again when that lease has ended, or ask for another machine ID.';
END $$;
COMMENT ON FUNCTION idgen_catalog.raise_held(integer, text, text, timestamptz, timestamptz, timestamptz) IS
	'raises the error for a machine ID that is not free';

-- The caller must have locked the machine ID, whose row is "old".
CREATE FUNCTION idgen_catalog.take_named(machine_id integer, old idgen_catalog.leases, holder text,
	held_until timestamptz, now timestamptz, clock timestamptz, ttl interval,
	OUT floor timestamptz, OUT was_forgotten boolean) LANGUAGE plpgsql STABLE AS $$
#variable_conflict use_variable
DECLARE
	expires_at timestamptz := coalesce(old.expires_at, old.valid_until);

	-- No token matches a hash that the other edition has made.
	was_moved boolean := held_until >= old.valid_until
		AND octet_length(old.token_hash) <> octet_length(idgen_catalog.hash_token(gen_random_uuid()));
BEGIN
	PERFORM idgen_catalog.raise_held(machine_id, e.holder, e.label, 'infinity', NULL, now)
	FROM idgen_catalog.embedded_holders() e
	WHERE e.machine_id = machine_id AND NOT idgen_catalog.is_same_server(e.holder, holder);

	SELECT greatest(old.valid_until, max(c.valid_until), '-infinity') INTO floor
	FROM idgen_catalog.claims c WHERE c.machine_id = machine_id AND c.valid_until < 'infinity';
	was_forgotten := coalesce(held_until > greatest(clock, floor), false);

	-- A holder's new lease may follow on its own outdated row.  But names are public, so one must not unseat a lease
	-- that this coordinator knows to be live.
	IF (was_forgotten OR was_moved) AND old.holder = holder
		AND old.grantor IS DISTINCT FROM idgen_catalog.coordinator_id()
	THEN
		expires_at := NULL;
	END IF;
	IF expires_at > now OR floor >= clock + ttl THEN
		PERFORM idgen_catalog.raise_held(machine_id, old.holder, old.label, floor, expires_at, now);
	END IF;
END $$;
COMMENT ON FUNCTION idgen_catalog.take_named(integer, idgen_catalog.leases, text, timestamptz, timestamptz, timestamptz,
	interval) IS
	'the end of a free machine ID''s use, and whether the holder has a live lease on it that was lost here';

-- The holder's own from before, or else an unused one, or else the one that has lain idle longest.  So a server that
-- restarts or is cut off finds its machine ID again, and a clock that is behind seldom has to wait for a floor.
CREATE FUNCTION idgen_catalog.pick(first integer, last integer, avoid integer[], holder text,
	now timestamptz, clock timestamptz, ttl interval, OUT machine_id integer, OUT floor timestamptz)
LANGUAGE plpgsql STABLE AS $$
#variable_conflict use_variable
DECLARE
	size bigint := last - first + 1;
	start bigint := random() * size;
	is_own boolean;
	used_count bigint;
	unused integer;
BEGIN
	PERFORM FROM (
		SELECT l.machine_id FROM idgen_catalog.leases l WHERE coalesce(l.expires_at, l.valid_until) <= now
		UNION ALL SELECT c.machine_id FROM idgen_catalog.claims c) AS maybe_idle
	WHERE maybe_idle.machine_id BETWEEN first AND last LIMIT 1;

	-- This is the dearest statement of a call, and a new fleet can do without it.
	IF FOUND THEN
		WITH used AS (
			SELECT u.id, max(u.until) AS until, bool_or(u.is_held) AS is_held, bool_or(u.is_own) AS is_own
			FROM (
				SELECT l.machine_id, l.valid_until, coalesce(l.expires_at, l.valid_until) > now, l.holder = holder
				FROM idgen_catalog.leases l
				UNION ALL
				SELECT c.machine_id, coalesce(nullif(c.valid_until, 'infinity'), '-infinity'), false, false
				FROM idgen_catalog.claims c
				UNION ALL
				SELECT e.machine_id, NULL, e.holder <> holder, false FROM idgen_catalog.embedded_holders() e
			) AS u (id, until, is_held, is_own)
			WHERE u.id BETWEEN first AND last GROUP BY u.id)
		SELECT u.id, u.until, u.is_own, (SELECT count(*) FROM used) INTO machine_id, floor, is_own, used_count
		FROM used u WHERE NOT u.is_held AND u.until < clock + ttl AND u.id NOT IN (SELECT unnest(avoid))
		ORDER BY u.is_own DESC, u.until, u.id LIMIT 1;

		-- From 1,024 rows on, the table grows only if it must.
		IF is_own OR (used_count >= 1024 AND floor <= clock) THEN
			RETURN;
		END IF;
	END IF;

	-- From a random machine ID on, so that concurrent callers seldom meet.
	SELECT candidate.id INTO unused
	FROM (SELECT (first + generate_series(start, start + size - 1) % size)::integer) AS candidate (id)
	WHERE candidate.id NOT IN (SELECT unnest(avoid)
		UNION ALL SELECT l.machine_id FROM idgen_catalog.leases l
		UNION ALL SELECT c.machine_id FROM idgen_catalog.claims c)
	LIMIT 1;
	IF FOUND THEN
		machine_id := unused;
		floor := '-infinity';
	END IF;
END $$;
COMMENT ON FUNCTION idgen_catalog.pick(integer, integer, integer[], text, timestamptz, timestamptz, interval) IS
	'the best free machine ID in a range and the end of its use, or nulls';

-- Another machine ID would do as well, so this waits for none.  It gives up if a restore has locked them all.
CREATE FUNCTION idgen_catalog.take_free(first integer, last integer, avoid integer[], holder text,
	clock timestamptz, ttl interval, OUT machine_id integer, OUT floor timestamptz) LANGUAGE plpgsql AS $$
#variable_conflict use_variable
DECLARE
	missed integer;
BEGIN
	FOR attempt IN 1 .. 1000 LOOP
		SELECT * INTO machine_id, floor
		FROM idgen_catalog.pick(first, last, avoid, holder, clock_timestamp(), clock, ttl);
		EXIT WHEN machine_id IS NULL;

		-- The pick holds if nobody has changed its row since, or if nobody has added one.
		PERFORM FROM idgen_catalog.leases l
		WHERE l.machine_id = machine_id AND coalesce(l.expires_at, l.valid_until) <= clock_timestamp()
			AND l.valid_until <= floor
		FOR UPDATE SKIP LOCKED;
		IF FOUND THEN
			RETURN;
		END IF;
		IF idgen_catalog.lock_to_insert(machine_id, false) THEN
			PERFORM FROM idgen_catalog.leases l WHERE l.machine_id = machine_id;
			IF NOT FOUND THEN
				RETURN;
			END IF;
		END IF;

		-- A change that has committed shows in the next pick.  One that has not leads to the same pick again.
		IF machine_id = missed THEN
			avoid := ARRAY(SELECT unnest(avoid)) || machine_id;
		END IF;
		missed := machine_id;
	END LOOP;
	machine_id := NULL;
END $$;
COMMENT ON FUNCTION idgen_catalog.take_free(integer, integer, integer[], text, timestamptz, interval) IS
	'locks the best free machine ID in a range, and gives the end of its use, or nulls';

