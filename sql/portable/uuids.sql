-- UUIDs and Nano IDs.  All random bits come from gen_random_uuid(), the only strong source that every server has.

CREATE FUNCTION uuid_v4_opaque() RETURNS uuid PARALLEL SAFE RETURN gen_random_uuid();
COMMENT ON FUNCTION uuid_v4_opaque() IS 'a random version 4 UUID, which reveals no time, server or order';
