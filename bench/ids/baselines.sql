-- What idgen is measured against, and with.

CREATE EXTENSION idgen;
CREATE SEQUENCE tickets INCREMENT BY 10000;

CREATE FUNCTION nothing() RETURNS bigint AS 'floor' LANGUAGE C;
CREATE FUNCTION nil_uuid() RETURNS uuid AS 'floor' LANGUAGE C;
CREATE SEQUENCE plain;
CREATE SEQUENCE cached CACHE 1000;

-- The usual kind: the clock, a fixed machine ID, and a sequence that wraps.
CREATE SEQUENCE wrapping;
CREATE FUNCTION plpgsql_snowflake() RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
	ms bigint := floor(date_part('epoch', clock_timestamp()) * 1000) - 1735689600000;
BEGIN
	RETURN (ms << 22) | (1 << 12) | (nextval('wrapping') % 4096);
END $$;

CREATE FUNCTION processor_seconds() RETURNS float8 AS 'floor' LANGUAGE C;
CREATE FUNCTION peak_memory_kb() RETURNS bigint AS 'floor' LANGUAGE C;
