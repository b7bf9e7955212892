-- Times one query of many rows, inside the server.

CREATE FUNCTION pg_temp.time_of(query text, OUT seconds float8, OUT busy_seconds float8) LANGUAGE plpgsql AS $$
DECLARE
	started timestamptz := clock_timestamp();
	was_busy float8 := processor_seconds();
BEGIN
	EXECUTE query;
	busy_seconds := processor_seconds() - was_busy;
	seconds := extract(epoch FROM clock_timestamp() - started);
END $$;

SELECT * FROM pg_temp.time_of(:'warm_up') \gset
SELECT * FROM pg_temp.time_of(:'query') \gset
VALUES ('ns a row', round(:seconds * 1e9 / :rows, 3)), ('% of a core', round(100.0 * :busy_seconds / :seconds, 1));
