-- The coordinator.
--
-- A machine ID has one row, and a new lease begins no earlier than that ends.  This alone keeps IDs apart.  The
-- coordinator's clock only decides when a silent holder has lost its turn.
--
-- A machine ID is locked until commit, and calls for others go on, also while that commit waits for a standby.  Locks
-- are taken in this order: the caller's, a machine ID's, the layout's, the hold's.
--
-- These functions run as the owner of the tables, so EXECUTE is all that a caller needs.  They find every name in
-- pg_catalog or idgen_catalog.  In GMT, each day has 24 hours.

CREATE OR REPLACE FUNCTION idgen_lease_acquire(holder text, layout snowflake_layout, ttl interval,
	region integer DEFAULT NULL, INOUT machine_id integer DEFAULT NULL, clock timestamptz DEFAULT NULL,
	INOUT token uuid DEFAULT NULL, label text DEFAULT NULL, avoid integer[] DEFAULT NULL,
	held_until timestamptz DEFAULT NULL, OUT valid_from timestamptz, OUT valid_until timestamptz)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET timezone = 'GMT' AS $$
#variable_conflict use_variable
DECLARE
	token_hash bytea := idgen_catalog.hash_token(token);
	lease idgen_catalog.leases;
	old idgen_catalog.leases;
	choice record;
	fleet record;
	taken record;
	now timestamptz;
	stored_hold timestamptz;
	hold timestamptz;
BEGIN
	layout := idgen_catalog.canonical_layout(layout);
	PERFORM idgen_catalog.begin_call('idgen_lease_acquire');
	IF holder IS NULL OR layout IS NULL OR ttl IS NULL THEN
		PERFORM idgen_catalog.reject(
			CASE WHEN holder IS NULL THEN 'holder' WHEN layout IS NULL THEN 'layout' ELSE 'ttl' END,
			'It must not be null.');
	ELSIF octet_length(holder) NOT BETWEEN 1 AND 200 THEN
		PERFORM idgen_catalog.reject('holder', 'It must have 1 to 200 bytes.');
	ELSIF octet_length(label) NOT BETWEEN 1 AND 200 THEN
		PERFORM idgen_catalog.reject('label', 'It must have 1 to 200 bytes.');
	ELSIF idgen_catalog.machine_bits(layout) = 0 THEN
		PERFORM idgen_catalog.reject('layout', 'It has no machine bits.');
	END IF;
	ttl := idgen_catalog.checked_duration('ttl', ttl, '1 s');

	-- As with the settings, a machine ID overrides the region.
	machine_id := idgen_catalog.checked_field('machine_id', machine_id, idgen_catalog.machine_bits(layout));
	IF machine_id IS NULL THEN
		region := idgen_catalog.checked_field('region', region, idgen_catalog.region_bits(layout));
	END IF;
	choice := idgen_catalog.choice(layout, region, machine_id);
	IF cardinality(avoid) > 100000 OR num_nulls(VARIADIC avoid) > 0 THEN
		PERFORM idgen_catalog.reject('avoid', 'It may list up to 100000 machine IDs, and no null.');
	ELSIF held_until IS NOT NULL AND machine_id IS NULL THEN
		PERFORM idgen_catalog.reject('held_until', 'It needs a machine_id.');
	END IF;

	-- A retry must find what its first try wrote, even if that is still running.
	PERFORM idgen_catalog.take_lock('caller', hashtext(coalesce(token::text, holder)), true);

	-- A retry is known by its token, or else by the holder's name.  Anyone can read the names, so a name counts only
	-- for a lease whose holder has never shown its token, and so may have missed the reply.
	IF token IS NOT NULL THEN
		SELECT * INTO lease FROM idgen_catalog.leases l WHERE l.token_hash = token_hash LIMIT 1 FOR UPDATE;
	ELSE
		SELECT * INTO lease FROM idgen_catalog.leases l
		WHERE l.holder = holder AND l.renewed_at IS NULL AND l.machine_id BETWEEN choice.first AND choice.last
			AND coalesce(l.expires_at, l.valid_until) > clock_timestamp()
		LIMIT 1 FOR UPDATE;
	END IF;
	IF NOT FOUND AND machine_id IS NOT NULL THEN
		old := idgen_catalog.lock_row(machine_id);
	END IF;

	-- The layout may have changed during those waits, so it comes after them.
	fleet := idgen_catalog.check_layout(layout, true);
	IF fleet.is_new THEN
		PERFORM idgen_catalog.take_lock('layout', 0, true);
		fleet := idgen_catalog.check_layout(layout, true);
	END IF;

	-- If the snapshot is too old for the machine ID's own row, locking that row fails.  But a newer hold, layout or
	-- first try of this call would go unnoticed, so look for those.
	IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
		PERFORM FROM idgen_catalog.unseen_leases() l
		WHERE l.machine_id = -1 OR idgen_catalog.layouts_differ(l.layout, layout)
			OR coalesce(l.token_hash = token_hash, l.holder = holder);
		IF FOUND THEN
			RAISE serialization_failure USING MESSAGE = 'could not serialize access due to concurrent update';
		END IF;
	END IF;

	-- All waiting is over.
	now := date_trunc('milliseconds', clock_timestamp());
	clock := idgen_catalog.checked_clock(clock, now);

	-- After a restore, the first lease or renewal stores the hold, and from its commit on restore_hold() finds nothing.
	-- So call that first.  In the other order the commit could fall between the two reads, and both would find nothing.
	hold := idgen_catalog.restore_hold(now);
	SELECT coalesce(l.expires_at, l.valid_until) INTO stored_hold FROM idgen_catalog.leases l WHERE l.machine_id = -1;
	hold := greatest(hold, stored_hold, now);

	IF lease.machine_id IS NOT NULL THEN
		machine_id := lease.machine_id;
		valid_from := lease.valid_from;
	ELSIF hold > now AND held_until IS NULL THEN
		RAISE object_in_use USING MESSAGE = 'the coordinator is holding back new leases',
			DETAIL = format('It may have lost leases in a restore, and their holders have until %s to come back.',
				idgen_catalog.time_text(hold)),
			HINT = 'Try again then. If you know that it has lost none, call idgen_lease_hold(''0'') there.';
	ELSIF machine_id IS NULL THEN
		taken := idgen_catalog.take_free(choice.first, choice.last, avoid, holder, clock, ttl);
		IF taken.machine_id IS NULL THEN
			RAISE object_in_use USING MESSAGE = coalesce('region ' || region || ' is full', 'the fleet is full'),
				DETAIL = format('Each of its machine IDs, %s to %s, is or may be in use.', choice.first, choice.last),
				HINT = 'Try again when a lease has ended, or use another region or a layout with more machine IDs.';
		END IF;
		machine_id := taken.machine_id;
		valid_from := greatest(taken.floor, idgen_catalog.tick_start(clock, layout));
	ELSE
		taken := idgen_catalog.take_named(machine_id, old, holder, held_until, now, clock, ttl);
		valid_from := greatest(taken.floor, idgen_catalog.tick_start(clock, layout));

		-- Where one live lease was lost, others probably were.
		IF taken.was_forgotten AND hold = now THEN
			hold := now + ttl;
		END IF;
	END IF;

	valid_until := greatest(lease.valid_until, clock + ttl);
	lease.renewed_at := CASE WHEN token IS NOT NULL THEN now END;
	token := coalesce(token, gen_random_uuid());
	SELECT machine_id, holder, label, layout, valid_from, valid_until, fleet.term, 'lease',
		idgen_catalog.hash_token(token), CASE WHEN isfinite(valid_until) THEN now + ttl END,
		idgen_catalog.coordinator_id()
	INTO lease.machine_id, lease.holder, lease.label, lease.layout, lease.valid_from, lease.valid_until,
		lease.layout_term, lease.kind, lease.token_hash, lease.expires_at, lease.grantor;
	PERFORM idgen_catalog.store(lease);
	IF hold > greatest(stored_hold, now) THEN
		PERFORM idgen_catalog.store_hold(now, hold, false);
	END IF;
END $$;
COMMENT ON FUNCTION idgen_lease_acquire(text, snowflake_layout, interval, integer, integer, timestamptz, uuid, text,
	integer[], timestamptz) IS 'leases a machine ID, for the ticks that start from valid_from and before valid_until';

-- idgen_lease_renew() repeats these rules, and those of begin_call(), for the usual case.  Change them together.
CREATE FUNCTION idgen_catalog.renew(OUT machine_id integer, INOUT token uuid, ttl interval,
	clock timestamptz, next_token uuid, forever boolean, OUT valid_from timestamptz, OUT valid_until timestamptz)
LANGUAGE plpgsql AS $$
#variable_conflict use_variable
DECLARE
	token_hash bytea := idgen_catalog.hash_token(token);
	next_hash bytea := idgen_catalog.hash_token(next_token);
	lease idgen_catalog.leases;
	now timestamptz;
	hold timestamptz;
BEGIN
	PERFORM idgen_catalog.begin_call('idgen_lease_renew');
	IF token IS NULL THEN
		PERFORM idgen_catalog.reject('token', 'It must not be null.');
	END IF;
	ttl := idgen_catalog.checked_duration('ttl', ttl, '1 s');

	-- A retry finds the lease under its next token.
	FOR lease IN
		SELECT * FROM idgen_catalog.leases l WHERE l.token_hash = token_hash OR l.token_hash = next_hash FOR UPDATE
	LOOP
		EXIT WHEN lease.token_hash = next_hash;
	END LOOP;
	IF NOT FOUND THEN
		PERFORM idgen_catalog.check_token_is_seen(token_hash, next_hash);
		RAISE undefined_object USING MESSAGE = 'no lease has this token',
			DETAIL = 'The lease was released or has gone to another holder, or its token was replaced.',
			HINT = 'Stop stamping IDs, and acquire a new lease.';
	END IF;

	now := date_trunc('milliseconds', clock_timestamp());
	clock := idgen_catalog.checked_clock(clock, now);
	ttl := coalesce(ttl, idgen_catalog.last_ttl(lease));
	PERFORM idgen_catalog.check_layout(lease.layout, false);
	hold := idgen_catalog.restore_hold(now);

	-- A lease is never shortened here, as its holder may not get the reply.  But one without an end gets one when its
	-- holder is back in the fleet.  A retry proves no such thing: it may have been held up until after the holder left.
	valid_until := CASE
		WHEN forever THEN 'infinity'
		WHEN isfinite(lease.valid_until) OR lease.token_hash = next_hash THEN greatest(lease.valid_until, clock + ttl)
		ELSE greatest(lease.valid_from, clock + ttl)
	END;
	UPDATE idgen_catalog.leases l
	SET valid_until = valid_until, token_hash = coalesce(next_hash, token_hash), renewed_at = now,
		expires_at = CASE WHEN isfinite(valid_until) THEN now + ttl END, grantor = idgen_catalog.coordinator_id()
	WHERE l.machine_id = lease.machine_id
	RETURNING l.machine_id, coalesce(next_token, token), l.valid_from INTO STRICT machine_id, token, valid_from;

	IF hold > now THEN
		PERFORM idgen_catalog.store_hold(now, hold, false);
	END IF;
END $$;
COMMENT ON FUNCTION idgen_catalog.renew(uuid, interval, timestamptz, uuid, boolean) IS 'handles any renewal';

-- Each of a keeper's renewals comes on a new connection, which must compile and plan all that it runs.  So this is a
-- short cut for the usual one: a single statement, which finds no row if the call needs anything more.  It keeps to
-- few operators, as each costs a look-up.
CREATE OR REPLACE FUNCTION idgen_lease_renew(OUT machine_id integer, INOUT token uuid, ttl interval DEFAULT NULL,
	clock timestamptz DEFAULT NULL, next_token uuid DEFAULT NULL, forever boolean DEFAULT false,
	OUT valid_from timestamptz, OUT valid_until timestamptz)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET timezone = 'GMT' AS $$
#variable_conflict use_variable
DECLARE
	now timestamptz := date_trunc('milliseconds', clock_timestamp());
BEGIN
	IF ttl >= '1 s' AND '1 day' >= ttl AND clock >= now + '-1 h' AND now + '1 h' >= clock
		AND next_token IS NOT NULL AND NOT forever AND current_setting('transaction_read_only') = 'off'
		AND current_setting('synchronous_commit') = 'on' AND NOT current_setting('client_min_messages') = 'error'
	THEN
		-- OFFSET keeps the planner from spending time on joins.
		UPDATE idgen_catalog.leases l
		SET valid_until = greatest(l.valid_until, date_trunc('milliseconds', clock + justify_interval(ttl))),
			expires_at = date_trunc('milliseconds', now + justify_interval(ttl)), renewed_at = now,
			token_hash = idgen_catalog.hash_token(next_token)
		WHERE l.token_hash = idgen_catalog.hash_token(token) AND l.grantor = idgen_catalog.coordinator_id()
			AND isfinite(l.valid_until)
			AND NOT EXISTS (
				SELECT FROM idgen_catalog.leases o
				WHERE (o.token_hash = idgen_catalog.hash_token(next_token) OR o.token_hash = l.token_hash
						OR idgen_catalog.layouts_differ(o.layout, l.layout) AND o.layout_term >= l.layout_term)
					AND o.machine_id >= 0 AND NOT o.machine_id = l.machine_id
				OFFSET 0)
			AND NOT EXISTS (
				SELECT FROM idgen_catalog.claims c
				WHERE idgen_catalog.layouts_differ(c.layout, l.layout) AND c.layout_term >= l.layout_term OFFSET 0)
		RETURNING l.machine_id, l.valid_from, l.valid_until INTO machine_id, valid_from, valid_until;
	END IF;
	IF FOUND THEN
		token := next_token;
	ELSE
		SELECT * INTO machine_id, token, valid_from, valid_until
		FROM idgen_catalog.renew(token, ttl, clock, next_token, forever);
	END IF;
END $$;
COMMENT ON FUNCTION idgen_lease_renew(uuid, interval, timestamptz, uuid, boolean) IS 'extends a lease';

-- A release carries no clock to check the coordinator's against, which may be wrong.  So it stores no time in the
-- future, and leaves it to the next call to notice a restore.  An unknown token is no error, so that a retry is none.
CREATE OR REPLACE FUNCTION idgen_lease_release(token uuid, last_id bigint DEFAULT NULL) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET timezone = 'GMT' AS $$
BEGIN
	PERFORM idgen_catalog.begin_call('idgen_lease_release');
	IF token IS NULL THEN
		PERFORM idgen_catalog.reject('token', 'It must not be null.');
	ELSIF last_id < 0 THEN
		PERFORM idgen_catalog.reject('last_id', 'It must not be negative.');
	END IF;

	-- Never cut the lease to before its start: the row is all that keeps the next holder off earlier leases' times.
	UPDATE idgen_catalog.leases SET token_hash = NULL, (valid_until, expires_at) = (
		SELECT cut, least(cut, date_trunc('milliseconds', clock_timestamp()))
		FROM coalesce(idgen_catalog.tick_end(last_id, layout), 'infinity') AS used,
			least(valid_until, greatest(valid_from, used)) AS cut)
	WHERE token_hash = idgen_catalog.hash_token(token);
	IF FOUND THEN
		RETURN true;
	END IF;
	PERFORM idgen_catalog.check_token_is_seen(idgen_catalog.hash_token(token));
	RETURN false;
END $$;
COMMENT ON FUNCTION idgen_lease_release(uuid, bigint) IS 'ends a lease at its last ID; false if no lease has the token';

CREATE OR REPLACE FUNCTION idgen_lease_hold(duration interval) RETURNS timestamptz
LANGUAGE plpgsql STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET timezone = 'GMT' AS $$
DECLARE
	now timestamptz := date_trunc('milliseconds', clock_timestamp());
	until timestamptz;
BEGIN
	PERFORM idgen_catalog.begin_call('idgen_lease_hold');
	until := now + idgen_catalog.checked_duration('duration', duration, '0 s');
	PERFORM idgen_catalog.store_hold(now, until, true);
	RETURN until;
END $$;
COMMENT ON FUNCTION idgen_lease_hold(interval) IS
	'keeps new leases back, so that holders can reclaim those that a restore has lost';

