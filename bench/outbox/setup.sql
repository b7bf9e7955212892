-- The tables and the two pollers of bench/watermark.

CREATE EXTENSION idgen;

CREATE SCHEMA shipped;
CREATE FUNCTION shipped.next_id() RETURNS bigint AS 'idgen', 'snowflake_next' LANGUAGE C;
CREATE TABLE shipped.keys (id bigint PRIMARY KEY DEFAULT shipped.next_id());
SELECT shipped.next_id();

CREATE TABLE unrelated ();
CREATE TABLE outbox (id bigint PRIMARY KEY DEFAULT snowflake_next(), xact xid8 DEFAULT pg_current_xact_id());
CREATE INDEX ON outbox (xact);

-- Polls every 5 ms, and gives two percentiles of the time from a row's commit to the poll that got it.
CREATE PROCEDURE follow(method text, seconds integer, INOUT median_ms float8 = NULL, INOUT p99_ms float8 = NULL)
LANGUAGE plpgsql AS $$
DECLARE
	ends_at timestamptz := clock_timestamp() + seconds * interval '1 s';
	last_id bigint := snowflake_next();
	last_xact xid8 := pg_current_xact_id();
	commits timestamptz[];
	delays float8[] := '{}';
BEGIN
	SET enable_seqscan = off;
	WHILE clock_timestamp() < ends_at LOOP
		COMMIT;
		PERFORM pg_sleep(0.005);
		IF method = 'watermark' THEN
			SELECT coalesce(max(id), last_id), array_agg(pg_xact_commit_timestamp(xmin)) INTO last_id, commits
			FROM outbox WHERE id > last_id AND id <= snowflake_watermark(last_id);
		ELSE
			SELECT coalesce(max(xact), last_xact), array_agg(pg_xact_commit_timestamp(xmin)) INTO last_xact, commits
			FROM outbox WHERE xact > last_xact AND xact < pg_snapshot_xmin(pg_current_snapshot());
		END IF;
		delays := delays || ARRAY(SELECT 1000 * extract(epoch FROM clock_timestamp() - unnest(commits))::float8);
	END LOOP;
	SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY delay), percentile_cont(0.99) WITHIN GROUP (ORDER BY delay)
	INTO median_ms, p99_ms FROM unnest(delays) delay;
END $$;

-- Creating the function loads the second library, which takes a new session.
\connect
CREATE SCHEMA baseline;
CREATE FUNCTION baseline.next_id() RETURNS bigint AS :'baseline', 'snowflake_next' LANGUAGE C;
CREATE TABLE baseline.keys (id bigint PRIMARY KEY DEFAULT baseline.next_id());
