-- snowflake_watermark in one session.  test/t/07*.pl have what takes several.
-- Autovacuum can commit between a snapshot and its call, so exact values are those of a second try.
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS idgen;

CREATE TABLE outbox (id bigint PRIMARY KEY DEFAULT snowflake_next(), n integer);
INSERT INTO outbox (n) SELECT generate_series(1, 1000);
CREATE ROLE regress_idgen_poller;
GRANT SELECT ON outbox TO regress_idgen_poller;

-- With no writer, it is the last ID.  Our own IDs hold it back, even those of a savepoint that was rolled back.
SELECT snowflake_watermark() AS first_try \gset
SELECT snowflake_watermark() = max(id) AS is_last FROM outbox;
BEGIN;
SAVEPOINT s;
SELECT snowflake_next() AS first \gset
ROLLBACK TO s;
SELECT count(*) FROM snowflake_batch(10000);
SELECT snowflake_watermark() AS first_try \gset
SELECT snowflake_watermark() - :first AS distance, watermark_pid = pg_backend_pid() AS is_ours FROM idgen_status;
COMMIT;
SELECT snowflake_watermark() AS first_try \gset
SELECT snowflake_watermark() = last_id AS is_last, watermark_lag = '0' AS is_free, watermark_pid, watermark_gid
FROM idgen_status;

-- Each transaction of a procedure has a bound of its own.
DO $$
DECLARE
	id bigint;
BEGIN
	FOR i IN 1 .. 3 LOOP
		id := snowflake_next();
		PERFORM snowflake_watermark();
		ASSERT snowflake_watermark() = id - 1;
		COMMIT;
		PERFORM snowflake_watermark();
		ASSERT snowflake_watermark() = id;
	END LOOP;
END $$;

-- Both comparisons use the index, for a role that can only read, and with row security.
ALTER TABLE outbox ENABLE ROW LEVEL SECURITY;
CREATE POLICY positive ON outbox USING (n > 0);
SET ROLE regress_idgen_poller;
SET plan_cache_mode = force_generic_plan;
SET enable_bitmapscan = off;
PREPARE poll (bigint) AS
SELECT n FROM outbox WHERE id > $1 AND id <= snowflake_watermark($1) ORDER BY id LIMIT 3;
EXPLAIN (COSTS OFF) EXECUTE poll (0);
BEGIN ISOLATION LEVEL SERIALIZABLE READ ONLY;
EXECUTE poll (0);
COMMIT;

-- A place above the server's IDs is an error, also in a scan where no row gets past "id > $1".
\set VERBOSITY terse
EXECUTE poll (9000000000000000000);
SET enable_indexscan = off;
DISCARD PLANS;
EXPLAIN (COSTS OFF) EXECUTE poll (0);
EXECUTE poll (9000000000000000000);
\echo :SQLSTATE
\set VERBOSITY default
RESET enable_indexscan;

-- A poller can start from now, although the last ID and its first call are older, or from any low place.
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT snowflake_watermark() > 0 AS is_called, pg_sleep(0.002);
SELECT snowflake_watermark(snowflake_floor(clock_timestamp())) = snowflake_watermark() AS from_now,
       snowflake_watermark(-5) = snowflake_watermark() AS from_below, snowflake_watermark(NULL) AS from_null;
COMMIT;
RESET ROLE;

-- A key of the type snowflake.
ALTER TABLE outbox ALTER id TYPE snowflake;
PREPARE poll_typed (snowflake) AS
SELECT n FROM outbox WHERE id > $1 AND id <= snowflake_watermark($1) ORDER BY id LIMIT 3;
EXPLAIN (COSTS OFF) EXECUTE poll_typed (0);

-- A function that is wrongly marked as parallel safe.
CREATE FUNCTION in_parallel() RETURNS bigint STABLE PARALLEL SAFE LANGUAGE plpgsql
	AS 'BEGIN RETURN snowflake_watermark(); END';
SELECT count(set_config(name, 'on', false)) FROM pg_settings WHERE name IN ('force_parallel_mode', 'debug_parallel_query');
\set VERBOSITY terse
SELECT in_parallel();

DROP FUNCTION in_parallel;
DROP TABLE outbox;
DROP ROLE regress_idgen_poller;
