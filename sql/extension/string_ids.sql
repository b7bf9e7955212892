-- IDs that are text

CREATE FUNCTION objectid_next() RETURNS text
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL SAFE;
COMMENT ON FUNCTION objectid_next() IS 'a new ObjectID, in MongoDB''s layout';

CREATE FUNCTION objectid_time(id text) RETURNS timestamptz
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION objectid_time(text) IS 'the time in an ObjectID, to the second';

CREATE FUNCTION nanoid_next(size integer DEFAULT 21,
	alphabet text DEFAULT 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-') RETURNS text
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION nanoid_next(integer, text) IS 'a Nano ID: random characters of an alphabet';

CREATE FUNCTION cuid2_next(size integer DEFAULT 24) RETURNS text
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION cuid2_next(integer) IS 'a random ID in CUID2''s format';

