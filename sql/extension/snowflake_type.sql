-- The type snowflake: a bigint that JSON carries as a string, which a domain would not be.
--
-- It borrows bigint's operators and operator classes through the cast, so that indexes, joins and pruning work across
-- the two types.  Adding operators to integer_ops instead would break pg_upgrade.

CREATE TYPE snowflake;

CREATE FUNCTION snowflake_in(cstring) RETURNS snowflake
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowflake_out(snowflake) RETURNS cstring
	AS 'int8out' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowflake_recv(internal) RETURNS snowflake
	AS 'int8recv' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowflake_send(snowflake) RETURNS bytea
	AS 'int8send' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;

CREATE TYPE snowflake (
	INPUT = snowflake_in, OUTPUT = snowflake_out, RECEIVE = snowflake_recv, SEND = snowflake_send,
	LIKE = bigint, CATEGORY = 'N'
);

COMMENT ON TYPE snowflake IS 'a bigint that JSON carries as a string';
COMMENT ON FUNCTION snowflake_in(cstring) IS 'I/O';
COMMENT ON FUNCTION snowflake_out(snowflake) IS 'I/O';
COMMENT ON FUNCTION snowflake_recv(internal) IS 'I/O';
COMMENT ON FUNCTION snowflake_send(snowflake) IS 'I/O';

CREATE CAST (bigint AS snowflake) WITHOUT FUNCTION AS IMPLICIT;
CREATE CAST (snowflake AS bigint) WITHOUT FUNCTION AS IMPLICIT;
COMMENT ON CAST (bigint AS snowflake) IS 'the same bits';
COMMENT ON CAST (snowflake AS bigint) IS 'the same bits';

-- Casts on bigint's own functions would need the two above, an order that pg_upgrade does not know of in version 15.
-- An implicit cast to numeric would let a comparison bypass the index unnoticed.

CREATE FUNCTION snowflake_from_int2(smallint) RETURNS snowflake
	AS 'int28' LANGUAGE internal IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
CREATE CAST (smallint AS snowflake) WITH FUNCTION snowflake_from_int2(smallint) AS IMPLICIT;
COMMENT ON FUNCTION snowflake_from_int2(smallint) IS 'implementation of a cast';
COMMENT ON CAST (smallint AS snowflake) IS 'as for bigint';

CREATE FUNCTION snowflake_from_int4(integer) RETURNS snowflake
	AS 'int48' LANGUAGE internal IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
CREATE CAST (integer AS snowflake) WITH FUNCTION snowflake_from_int4(integer) AS IMPLICIT;
COMMENT ON FUNCTION snowflake_from_int4(integer) IS 'implementation of a cast';
COMMENT ON CAST (integer AS snowflake) IS 'as for bigint';

CREATE FUNCTION snowflake_from_numeric(numeric) RETURNS snowflake
	AS 'numeric_int8' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
CREATE CAST (numeric AS snowflake) WITH FUNCTION snowflake_from_numeric(numeric) AS ASSIGNMENT;
COMMENT ON FUNCTION snowflake_from_numeric(numeric) IS 'implementation of a cast';
COMMENT ON CAST (numeric AS snowflake) IS 'as for bigint';

CREATE FUNCTION snowflake_to_int2(snowflake) RETURNS smallint
	AS 'int82' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
CREATE CAST (snowflake AS smallint) WITH FUNCTION snowflake_to_int2(snowflake) AS ASSIGNMENT;
COMMENT ON FUNCTION snowflake_to_int2(snowflake) IS 'implementation of a cast';
COMMENT ON CAST (snowflake AS smallint) IS 'as for bigint';

CREATE FUNCTION snowflake_to_int4(snowflake) RETURNS integer
	AS 'int84' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
CREATE CAST (snowflake AS integer) WITH FUNCTION snowflake_to_int4(snowflake) AS ASSIGNMENT;
COMMENT ON FUNCTION snowflake_to_int4(snowflake) IS 'implementation of a cast';
COMMENT ON CAST (snowflake AS integer) IS 'as for bigint';

CREATE FUNCTION snowflake_to_numeric(snowflake) RETURNS numeric
	AS 'int8_numeric' LANGUAGE internal IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
CREATE CAST (snowflake AS numeric) WITH FUNCTION snowflake_to_numeric(snowflake) AS ASSIGNMENT;
COMMENT ON FUNCTION snowflake_to_numeric(snowflake) IS 'implementation of a cast';
COMMENT ON CAST (snowflake AS numeric) IS 'as for bigint';

