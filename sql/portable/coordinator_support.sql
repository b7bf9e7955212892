-- What sql/extension/coordinator_support.sql has in C.

-- The extension's hashes are shorter, which tells take_named() that a row has come from the other edition.
CREATE FUNCTION idgen_catalog.hash_token(token uuid) RETURNS bytea IMMUTABLE STRICT RETURN sha256(uuid_send(token));
COMMENT ON FUNCTION idgen_catalog.hash_token(uuid) IS 'what is stored of a token, since everyone may read the leases';

-- Managed services restore from a snapshot, which SQL cannot tell from a restart.  To take a restart for a restore
-- costs at most a hold, and only if all leases have run out.  The opposite mistake could repeat IDs.
CREATE FUNCTION idgen_catalog.coordinator_id() RETURNS bigint STABLE RETURN idgen_catalog.holder();
COMMENT ON FUNCTION idgen_catalog.coordinator_id() IS
	'a number that changes when the database is copied, restored or restarted';

-- Whoever inserts the same key waits until this transaction ends, although the row has been deleted.
CREATE FUNCTION idgen_catalog.wait_for_lock(subject text, key integer) RETURNS boolean BEGIN ATOMIC
	INSERT INTO idgen_catalog.locks VALUES (subject, key);
	DELETE FROM idgen_catalog.locks l WHERE (l.subject, l.key) = (wait_for_lock.subject, wait_for_lock.key)
	RETURNING true;
END;
COMMENT ON FUNCTION idgen_catalog.wait_for_lock IS 'takes a lock until the end of the transaction';

CREATE FUNCTION idgen_catalog.try_lock(subject text, key integer) RETURNS boolean
LANGUAGE plpgsql SET lock_timeout = '1ms' AS $$
BEGIN
	RETURN idgen_catalog.wait_for_lock(subject, key);
EXCEPTION WHEN lock_not_available THEN
	RETURN false;
END $$;
COMMENT ON FUNCTION idgen_catalog.try_lock IS 'the same, or false if another transaction has it';

CREATE FUNCTION idgen_catalog.take_lock(subject text, key integer, wait boolean) RETURNS boolean
RETURN CASE WHEN wait THEN idgen_catalog.wait_for_lock(subject, key) ELSE idgen_catalog.try_lock(subject, key) END;
COMMENT ON FUNCTION idgen_catalog.take_lock(text, integer, boolean) IS
	'takes a lock until the end of the transaction; false if that needs a wait which is not allowed';

-- This is called only above READ COMMITTED, and only where a row that the snapshot hides would change the answer.
CREATE FUNCTION idgen_catalog.unseen_leases() RETURNS SETOF idgen_catalog.leases LANGUAGE plpgsql AS $$
BEGIN
	RAISE feature_not_supported USING MESSAGE = 'cannot look for leases at this isolation level',
		DETAIL = 'The portable edition cannot see those that are newer than the transaction''s snapshot.',
		HINT = 'Use READ COMMITTED.';
END $$;
COMMENT ON FUNCTION idgen_catalog.unseen_leases() IS 'raises an error, as SQL cannot read past its snapshot';

CREATE FUNCTION idgen_catalog.canonical_layout(layout snowflake_layout) RETURNS snowflake_layout IMMUTABLE STRICT
RETURN idgen_catalog.layout_text(idgen_catalog.parse_layout(layout));
COMMENT ON FUNCTION idgen_catalog.canonical_layout(snowflake_layout) IS 'a layout in the form that is stored';

CREATE FUNCTION idgen_catalog.configured_layout() RETURNS snowflake_layout STABLE
RETURN idgen_catalog.layout_text(idgen_catalog.current_layout());
COMMENT ON FUNCTION idgen_catalog.configured_layout() IS 'the database''s layout';

CREATE FUNCTION idgen_catalog.layout_is_retired(layout snowflake_layout) RETURNS boolean STABLE
RETURN layout = ANY ((idgen_catalog.current_settings()).retired_layouts);
COMMENT ON FUNCTION idgen_catalog.layout_is_retired(snowflake_layout) IS
	'whether idgen_accept_layout() has allowed another layout in its place';

CREATE FUNCTION idgen_catalog.how_to_change_layout() RETURNS text IMMUTABLE
RETURN 'call idgen_accept_layout() on the coordinator';
COMMENT ON FUNCTION idgen_catalog.how_to_change_layout() IS 'a part of a hint';

CREATE FUNCTION idgen_catalog.layouts_differ(a snowflake_layout, b snowflake_layout) RETURNS boolean IMMUTABLE
RETURN a <> b;
COMMENT ON FUNCTION idgen_catalog.layouts_differ(snowflake_layout, snowflake_layout) IS
	'compares two canonical layouts, without parsing them';

CREATE FUNCTION idgen_catalog.machine_bits(layout snowflake_layout) RETURNS integer IMMUTABLE STRICT
RETURN (idgen_catalog.parse_layout(layout)).machine_bits;
COMMENT ON FUNCTION idgen_catalog.machine_bits(snowflake_layout) IS 'the width of the machine field';

CREATE FUNCTION idgen_catalog.region_bits(layout snowflake_layout) RETURNS integer IMMUTABLE STRICT
RETURN (idgen_catalog.parse_layout(layout)).region_bits;
COMMENT ON FUNCTION idgen_catalog.region_bits(snowflake_layout) IS
	'how many of the machine field''s bits are the region';

CREATE FUNCTION idgen_catalog.tick_start(at timestamptz, layout snowflake_layout) RETURNS timestamptz
LANGUAGE plpgsql IMMUTABLE STRICT AS $$
DECLARE
	parsed idgen_catalog.layout := idgen_catalog.parse_layout(layout);
BEGIN
	RETURN idgen_catalog.from_unix_ms(
		idgen_catalog.tick_start_ms(parsed, idgen_catalog.tick_at(parsed, idgen_catalog.unix_ms(at))));
END $$;
COMMENT ON FUNCTION idgen_catalog.tick_start(timestamptz, snowflake_layout) IS
	'the start of the tick that holds a time';

CREATE FUNCTION idgen_catalog.tick_end(id bigint, layout snowflake_layout) RETURNS timestamptz
LANGUAGE plpgsql IMMUTABLE STRICT AS $$
DECLARE
	parsed idgen_catalog.layout := idgen_catalog.parse_layout(layout);
	tick bigint := least(idgen_catalog.tick_of(parsed, id), idgen_catalog.ones(parsed.time_bits));
BEGIN
	RETURN idgen_catalog.from_unix_ms(idgen_catalog.tick_start_ms(parsed, tick + 1));
EXCEPTION WHEN data_exception THEN
	-- A layout can outlast timestamptz.
	RETURN 'infinity';
END $$;
COMMENT ON FUNCTION idgen_catalog.tick_end(bigint, snowflake_layout) IS
	'the end of an ID''s tick, or of the layout if the ID lies beyond it';
