-- In a schema of its own, off the search_path, as an ordinary user.
SET client_min_messages = warning;
DROP EXTENSION IF EXISTS idgen;
CREATE SCHEMA "ID gen";
CREATE EXTENSION idgen SCHEMA "ID gen";
CREATE ROLE regress_idgen_user;
GRANT USAGE ON SCHEMA "ID gen" TO regress_idgen_user;
SET ROLE regress_idgen_user;

-- A table of the same name must not stand in for the real one.
CREATE TEMP TABLE idgen_leases (LIKE "ID gen".idgen_leases);
SELECT "ID gen".snowflake_after("ID gen".snowflake_next()) > 0 AS after,
       "ID gen".snowflake_time("ID gen".snowflake_batch(1)) <= clock_timestamp() AS batch,
       "ID gen".uuid_v4_opaque() IS NOT NULL AS uuid;
SELECT "ID gen".uuid_v7_time("ID gen".uuid_v7_next()) <= clock_timestamp() AS uuid,
       "ID gen".ulid_time("ID gen".max("ID gen".ulid_next())) <= clock_timestamp() AS ulid,
       "ID gen".hlc_next() > 0 AND "ID gen".lamport_next() > 0 AS clocks,
       "ID gen".vector_clock_merge("ID gen".vector_clock_tick('{}', 'a'))::jsonb AS vector;
SELECT state, (SELECT count(*) FROM "ID gen".idgen_leases) AS real,
       (SELECT count(*) FROM pg_temp.idgen_leases) AS decoy
FROM "ID gen".idgen_status;
DROP TABLE pg_temp.idgen_leases;

SET idgen.max_clock_wait = '5s';
SET idgen.machine_id = 9;
SET idgen.region = 1;
SET idgen.layout = 'twitter';
SET idgen.max_clock_lead = '1s';
SET idgen.sequence_start = random;
SET idgen.hlc_max_offset = '1h';

SELECT "ID gen".idgen_take_over();
SELECT "ID gen".idgen_take_over(1);
SELECT "ID gen".idgen_switch_machine_id();
SELECT "ID gen".idgen_accept_layout();
SELECT "ID gen".idgen_reset_hlc();
DELETE FROM "ID gen".idgen_leases;

-- A sweeping grant does not open the table.
RESET ROLE;
GRANT ALL ON ALL TABLES IN SCHEMA "ID gen" TO regress_idgen_user;
SET ROLE regress_idgen_user;
DELETE FROM "ID gen".idgen_leases;
\echo :SQLSTATE
\set VERBOSITY terse
TRUNCATE idgen_catalog.claims;
UPDATE "ID gen".idgen_leases SET machine_id = 1;
INSERT INTO "ID gen".idgen_leases SELECT * FROM "ID gen".idgen_leases;
RESET ROLE;

-- An altered table is an error, not a misread.
BEGIN;
ALTER TABLE idgen_catalog.claims ALTER holder TYPE integer USING 1;
DELETE FROM idgen_catalog.claims;
SELECT state FROM "ID gen".idgen_status;
SELECT "ID gen".snowflake_next();
ROLLBACK;

-- So is a function that another one needs, under a new name.
BEGIN;
ALTER FUNCTION "ID gen".snowflake_first(tstzrange) RENAME TO first_id;
\set VERBOSITY default
SELECT FROM generate_series(1::bigint, 2) id WHERE "ID gen".snowflake_during(id, '[2026-01-01,)');
\echo :SQLSTATE
ROLLBACK;

SELECT idgen_catalog.announce();
SELECT "ID gen".idgen_leases_receive();
\echo :SQLSTATE

DROP EXTENSION idgen;
DROP SCHEMA "ID gen";
DROP ROLE regress_idgen_user;
