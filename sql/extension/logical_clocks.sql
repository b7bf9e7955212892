-- The hybrid clock and the Lamport clock

CREATE FUNCTION hlc_next(seen bigint DEFAULT NULL) RETURNS bigint
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL SAFE;
COMMENT ON FUNCTION hlc_next(bigint) IS 'a hybrid timestamp, greater than seen and than all of this server''s';

CREATE FUNCTION hlc_time(hlc bigint) RETURNS timestamptz
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION hlc_time(bigint) IS 'the time in a hybrid timestamp';

CREATE FUNCTION idgen_reset_hlc() RETURNS void
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION idgen_reset_hlc() IS
	'brings the hybrid clock back to the present, after a clock that leapt forward has come back';
REVOKE ALL ON FUNCTION idgen_reset_hlc() FROM PUBLIC;

CREATE FUNCTION lamport_next(seen bigint DEFAULT NULL) RETURNS bigint
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL SAFE;
COMMENT ON FUNCTION lamport_next(bigint) IS 'a Lamport timestamp, greater than seen and than all of this server''s';

