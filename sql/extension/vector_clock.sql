-- The type vector_clock

CREATE TYPE vector_clock;

CREATE FUNCTION vector_clock_in(cstring) RETURNS vector_clock
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION vector_clock_in(cstring) IS 'I/O';
CREATE FUNCTION vector_clock_out(vector_clock) RETURNS cstring
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION vector_clock_out(vector_clock) IS 'I/O';
CREATE FUNCTION vector_clock_recv(internal) RETURNS vector_clock
	AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION vector_clock_recv(internal) IS 'I/O';
CREATE FUNCTION vector_clock_send(vector_clock) RETURNS bytea
	AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION vector_clock_send(vector_clock) IS 'I/O';

CREATE TYPE vector_clock (
	INPUT = vector_clock_in, OUTPUT = vector_clock_out, RECEIVE = vector_clock_recv, SEND = vector_clock_send,
	STORAGE = extended
);
COMMENT ON TYPE vector_clock IS 'how many events of each node have been seen';

CREATE FUNCTION vector_clock_from_jsonb(jsonb) RETURNS vector_clock
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION vector_clock_from_jsonb(jsonb) IS 'convert jsonb to vector_clock';
CREATE FUNCTION vector_clock_to_jsonb(vector_clock) RETURNS jsonb
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION vector_clock_to_jsonb(vector_clock) IS 'convert vector_clock to jsonb';
CREATE FUNCTION vector_clock_to_json(vector_clock) RETURNS json
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION vector_clock_to_json(vector_clock) IS 'convert vector_clock to json';

CREATE CAST (jsonb AS vector_clock) WITH FUNCTION vector_clock_from_jsonb(jsonb) AS ASSIGNMENT;
COMMENT ON CAST (jsonb AS vector_clock) IS 'an object of counts';
-- Implicit, so that jsonb's functions and operators read a clock.
CREATE CAST (vector_clock AS jsonb) WITH FUNCTION vector_clock_to_jsonb(vector_clock) AS IMPLICIT;
COMMENT ON CAST (vector_clock AS jsonb) IS 'an object of counts';
CREATE CAST (json AS vector_clock) WITH INOUT AS ASSIGNMENT;
COMMENT ON CAST (json AS vector_clock) IS 'an object of counts';
CREATE CAST (vector_clock AS json) WITH FUNCTION vector_clock_to_json(vector_clock) AS ASSIGNMENT;
COMMENT ON CAST (vector_clock AS json) IS 'makes to_json() and its kin give an object';

-- Equal clocks have equal bytes.

CREATE FUNCTION vector_clock_eq(vector_clock, vector_clock) RETURNS boolean
	AS 'byteaeq' LANGUAGE internal IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION vector_clock_eq(vector_clock, vector_clock) IS 'implementation of = operator';
CREATE OPERATOR = (
	LEFTARG = vector_clock, RIGHTARG = vector_clock, FUNCTION = vector_clock_eq,
	COMMUTATOR = =, NEGATOR = <>, RESTRICT = eqsel, JOIN = eqjoinsel, HASHES
);
COMMENT ON OPERATOR = (vector_clock, vector_clock) IS 'equal';

CREATE FUNCTION vector_clock_ne(vector_clock, vector_clock) RETURNS boolean
	AS 'byteane' LANGUAGE internal IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION vector_clock_ne(vector_clock, vector_clock) IS 'implementation of <> operator';
CREATE OPERATOR <> (
	LEFTARG = vector_clock, RIGHTARG = vector_clock, FUNCTION = vector_clock_ne,
	COMMUTATOR = <>, NEGATOR = =, RESTRICT = neqsel, JOIN = neqjoinsel
);
COMMENT ON OPERATOR <> (vector_clock, vector_clock) IS 'not equal';

-- A partial order, so there are no negators.  Without these, the cast would bring in the order of jsonb.

CREATE FUNCTION vector_clock_lt(vector_clock, vector_clock) RETURNS boolean
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION vector_clock_lt(vector_clock, vector_clock) IS 'implementation of < operator';
CREATE OPERATOR < (LEFTARG = vector_clock, RIGHTARG = vector_clock, FUNCTION = vector_clock_lt, COMMUTATOR = >);
COMMENT ON OPERATOR < (vector_clock, vector_clock) IS 'before';

CREATE FUNCTION vector_clock_le(vector_clock, vector_clock) RETURNS boolean
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION vector_clock_le(vector_clock, vector_clock) IS 'implementation of <= operator';
CREATE OPERATOR <= (LEFTARG = vector_clock, RIGHTARG = vector_clock, FUNCTION = vector_clock_le, COMMUTATOR = >=);
COMMENT ON OPERATOR <= (vector_clock, vector_clock) IS 'before or equal';

CREATE FUNCTION vector_clock_gt(vector_clock, vector_clock) RETURNS boolean
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION vector_clock_gt(vector_clock, vector_clock) IS 'implementation of > operator';
CREATE OPERATOR > (LEFTARG = vector_clock, RIGHTARG = vector_clock, FUNCTION = vector_clock_gt, COMMUTATOR = <);
COMMENT ON OPERATOR > (vector_clock, vector_clock) IS 'after';

CREATE FUNCTION vector_clock_ge(vector_clock, vector_clock) RETURNS boolean
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION vector_clock_ge(vector_clock, vector_clock) IS 'implementation of >= operator';
CREATE OPERATOR >= (LEFTARG = vector_clock, RIGHTARG = vector_clock, FUNCTION = vector_clock_ge, COMMUTATOR = <=);
COMMENT ON OPERATOR >= (vector_clock, vector_clock) IS 'after or equal';

CREATE FUNCTION vector_clock_hash(vector_clock) RETURNS integer
	AS 'hashvarlena' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION vector_clock_hash(vector_clock) IS 'hash';
CREATE FUNCTION vector_clock_hash_extended(vector_clock, bigint) RETURNS bigint
	AS 'hashvarlenaextended' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION vector_clock_hash_extended(vector_clock, bigint) IS 'hash';
CREATE OPERATOR CLASS vector_clock_ops DEFAULT FOR TYPE vector_clock USING hash AS
	OPERATOR 1 =, FUNCTION 1 vector_clock_hash(vector_clock), FUNCTION 2 vector_clock_hash_extended(vector_clock, bigint);
COMMENT ON OPERATOR CLASS vector_clock_ops USING hash IS 'hashes vector clocks';
COMMENT ON OPERATOR FAMILY vector_clock_ops USING hash IS 'hashes vector clocks';

CREATE FUNCTION vector_clock_tick(clock vector_clock, node text) RETURNS vector_clock
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION vector_clock_tick(vector_clock, text) IS 'the clock with one more event of this node';

CREATE FUNCTION vector_clock_merge(a vector_clock, b vector_clock) RETURNS vector_clock
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION vector_clock_merge(vector_clock, vector_clock) IS 'the higher count of each node';

CREATE FUNCTION vector_clock_merge_step(internal, vector_clock) RETURNS internal
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION vector_clock_merge_step(internal, vector_clock) IS 'aggregate transition function';
CREATE FUNCTION vector_clock_merge_final(internal) RETURNS vector_clock
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION vector_clock_merge_final(internal) IS 'aggregate final function';
CREATE AGGREGATE vector_clock_merge(clock vector_clock) (
	SFUNC = vector_clock_merge_step, FINALFUNC = vector_clock_merge_final, STYPE = internal, PARALLEL = SAFE
);
COMMENT ON AGGREGATE vector_clock_merge(vector_clock) IS 'the highest count of each node';

CREATE FUNCTION vector_clock_compare(a vector_clock, b vector_clock) RETURNS text
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION vector_clock_compare(vector_clock, vector_clock) IS
	'whether a is before, after, equal to or concurrent with b';

