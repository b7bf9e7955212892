-- Version 7 UUIDs and ULIDs

CREATE FUNCTION uuid_v7_next() RETURNS uuid
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL SAFE;
COMMENT ON FUNCTION uuid_v7_next() IS 'a new version 7 UUID, greater than the last of any session';

CREATE FUNCTION uuid_v7_at(at timestamptz) RETURNS uuid
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION uuid_v7_at(timestamptz) IS 'a random version 7 UUID that carries this time';

CREATE FUNCTION uuid_v7_time(id uuid) RETURNS timestamptz
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION uuid_v7_time(uuid) IS 'the time in a version 7 UUID, or null for another version';

CREATE FUNCTION uuid_v7_floor(at timestamptz) RETURNS uuid
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION uuid_v7_floor(timestamptz) IS 'the lowest version 7 UUID of this millisecond';

CREATE FUNCTION ulid_next() RETURNS ulid
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL SAFE;
COMMENT ON FUNCTION ulid_next() IS 'a new ULID, greater than the last of any session';

CREATE FUNCTION ulid_at(at timestamptz) RETURNS ulid
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_at(timestamptz) IS 'a random ULID that carries this time';

CREATE FUNCTION ulid_time(id ulid) RETURNS timestamptz
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_time(ulid) IS 'the time in a ULID';

CREATE FUNCTION ulid_floor(at timestamptz) RETURNS ulid
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_floor(timestamptz) IS 'the lowest ULID of this millisecond';

