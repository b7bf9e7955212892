-- What backfill.sql cannot ask of the portable edition, or of a role that is no superuser.
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS idgen;
\set SHOW_CONTEXT never
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
CREATE SCHEMA backfill;
SET search_path = backfill, public;

-- The record grows slowly with calls in no order.
CREATE TABLE spread AS
SELECT NULL::bigint AS id, timestamptz '2025-10-01' + n * 7919 % 20011 * interval '1 minute' AS at
FROM generate_series(1, 20000) n;
SELECT count(*) AS before FROM idgen_catalog.past_ids \gset
SELECT idgen_backfill('spread', 'id', 'at');
WITH drawn AS (SELECT snowflake_at(at) AS id, at FROM spread UNION ALL TABLE spread)
SELECT count(DISTINCT id), bool_and(snowflake_time(id) = at) AS on_time FROM drawn;
SELECT count(*) - :before AS counters FROM idgen_catalog.past_ids;

-- A rollback gives no ID back, in any of the blocks that it touched.
BEGIN;
SELECT array_agg(snowflake_at(at)) AS undone FROM spread \gset
ROLLBACK;
SELECT snowflake_at(at) FROM spread INTERSECT SELECT unnest(:'undone'::bigint[]);

-- The hint names the setting.
SELECT snowflake_at('2024-12-31 23:59:59.999999');

CREATE TABLE parts (n int, id bigint, at timestamptz) PARTITION BY LIST (n);
CREATE FOREIGN DATA WRAPPER regress_idgen_wrapper;
CREATE SERVER regress_idgen_server FOREIGN DATA WRAPPER regress_idgen_wrapper;
CREATE FOREIGN TABLE far PARTITION OF parts FOR VALUES IN (9) SERVER regress_idgen_server;
SELECT idgen_backfill('parts', 'id', 'at');
DROP FOREIGN DATA WRAPPER regress_idgen_wrapper CASCADE;

DROP SCHEMA backfill CASCADE;
