-- UUIDs.  All random bits come from gen_random_uuid(), the only strong source that every server has.
--
-- A "stamp" is the ordered half of a version 7 UUID: 48 bits of Unix milliseconds above 16 bits of their fraction.  It
-- is kept less 2^63, so that as a bigint it sorts as the UUID does.

CREATE FUNCTION uuid_v4_opaque() RETURNS uuid PARALLEL SAFE RETURN gen_random_uuid();
COMMENT ON FUNCTION uuid_v4_opaque() IS 'a random version 4 UUID, which reveals no time, server or order';

CREATE FUNCTION idgen_catalog.stamp_of(at timestamptz) RETURNS bigint IMMUTABLE PARALLEL SAFE
RETURN floor(extract(epoch FROM greatest(at, 'epoch') - timestamptz 'epoch') * 65536000) - 9223372036854775808;
COMMENT ON FUNCTION idgen_catalog.stamp_of IS 'the stamp of a time, where one before 1970 counts as 1970';

CREATE FUNCTION idgen_catalog.end_of_stamps() RETURNS timestamptz IMMUTABLE PARALLEL SAFE
RETURN idgen_catalog.from_unix_ms(1::bigint << 48);
COMMENT ON FUNCTION idgen_catalog.end_of_stamps() IS 'the first time that is too late for a stamp';

-- RFC 9562, section 5.7.  The version and the variant cut the fraction in two.
CREATE FUNCTION idgen_catalog.uuid_v7_of(stamp bigint, noise bytea) RETURNS uuid IMMUTABLE PARALLEL SAFE
RETURN encode(int8send(((stamp # (1::bigint << 63)) & ~65535) | (7 << 12) | ((stamp & 65535) >> 4))
	|| set_byte(substr(noise, 9), 0, (2 << 6) | ((stamp & 15)::integer << 2) | (get_byte(noise, 8) & 3)), 'hex')::uuid;
COMMENT ON FUNCTION idgen_catalog.uuid_v7_of IS 'the version 7 UUID with a stamp, and the last 58 bits of 16 bytes';

-- The caller holds the stamps' lock, so the clock is read after the last stamp was written.  With nextval() most calls
-- could do without that lock, but it would change lastval(), by which some drivers find the key of a new row.
CREATE FUNCTION idgen_catalog.next_stamp() RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
	last bigint := pg_sequence_last_value('idgen_catalog.last_stamp');
	clock bigint := idgen_catalog.stamp_of(clock_timestamp());
BEGIN
	IF (last >> 16) - (clock >> 16) > idgen_catalog.day_ms() THEN
		RAISE WARNING 'new UUIDs sort before earlier ones'
			USING DETAIL = format('The clock is more than a day behind the last of them, which carries %s.',
				idgen_catalog.from_unix_ms((last >> 16) + (1::bigint << 47))),
			HINT = 'They are still unique. Check that the clock is now right.';
		last := NULL;
	END IF;
	RETURN setval('idgen_catalog.last_stamp', greatest(clock, last + 1));
END $$;
COMMENT ON FUNCTION idgen_catalog.next_stamp() IS 'the clock''s stamp, or the one after the last if that is later';

-- Only a rollback frees a lock before the transaction ends, and it undoes nothing in a sequence.
CREATE FUNCTION idgen_catalog.next_uuid() RETURNS uuid
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = 0 AS $$
DECLARE
	noise bytea := uuid_send(gen_random_uuid());
	stamp bigint;
BEGIN
	-- Every transaction on a standby is read-only too.
	IF current_setting('transaction_read_only')::boolean THEN
		stamp := idgen_catalog.stamp_of(clock_timestamp());
	ELSE
		BEGIN
			LOCK idgen_catalog.stamp_lock IN SHARE UPDATE EXCLUSIVE MODE;
			stamp := idgen_catalog.next_stamp();
			RAISE SQLSTATE 'ID000';
		EXCEPTION WHEN SQLSTATE 'ID000' THEN
		END;
	END IF;
	RETURN idgen_catalog.uuid_v7_of(stamp, noise);
END $$;
COMMENT ON FUNCTION idgen_catalog.next_uuid() IS 'a version 7 UUID with the next stamp, or the clock''s if read-only';

CREATE FUNCTION uuid_v7_next() RETURNS uuid RETURN idgen_catalog.next_uuid();
COMMENT ON FUNCTION uuid_v7_next() IS 'a new version 7 UUID, greater than the last of any session';

-- Old rows often share a time.  A microsecond spans 65 or 66 stamps, so six more random bits can choose among them,
-- and still keep the order of the times.
CREATE FUNCTION idgen_catalog.uuid_at(at timestamptz, noise bytea) RETURNS uuid
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp SET datestyle = iso AS $$
BEGIN
	IF at < timestamptz 'epoch' OR at >= idgen_catalog.end_of_stamps() THEN
		RAISE datetime_field_overflow USING MESSAGE = format('time %s is out of range for a UUID or ULID', at),
			DETAIL = 'They hold times from 1970 to August 10889.',
			HINT = 'For an earlier time, pass greatest(time, ''epoch'').';
	END IF;
	RETURN idgen_catalog.uuid_v7_of(idgen_catalog.stamp_of(at) + (get_byte(noise, 0) & 63), noise);
END $$;
COMMENT ON FUNCTION idgen_catalog.uuid_at IS 'the version 7 UUID for a time and the bytes of a random one, or an error';

CREATE FUNCTION uuid_v7_at(at timestamptz) RETURNS uuid STRICT PARALLEL SAFE
RETURN idgen_catalog.uuid_at(at, uuid_send(gen_random_uuid()));
COMMENT ON FUNCTION uuid_v7_at(timestamptz) IS 'a random version 7 UUID that carries this time';

CREATE FUNCTION uuid_v7_time(id uuid) RETURNS timestamptz IMMUTABLE STRICT PARALLEL SAFE
RETURN CASE WHEN get_byte(uuid_send(id), 6) >> 4 = 7 AND get_byte(uuid_send(id), 8) >> 6 = 2 THEN
	idgen_catalog.from_unix_ms(('x' || encode(substr(uuid_send(id), 1, 6), 'hex'))::bit(48)::bigint)
END;
COMMENT ON FUNCTION uuid_v7_time(uuid) IS 'the time in a version 7 UUID, or null for another version';

-- Any time will do, so that a range in a query can have an open end.
CREATE FUNCTION uuid_v7_floor(at timestamptz) RETURNS uuid IMMUTABLE STRICT PARALLEL SAFE
RETURN CASE WHEN at >= idgen_catalog.end_of_stamps() THEN uuid 'ffffffff-ffff-ffff-ffff-ffffffffffff'
	ELSE idgen_catalog.uuid_v7_of(idgen_catalog.stamp_of(at) & ~65535, decode(repeat('00', 16), 'hex'))
END;
COMMENT ON FUNCTION uuid_v7_floor(timestamptz) IS 'the lowest version 7 UUID of this millisecond';
