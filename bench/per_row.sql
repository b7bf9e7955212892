-- Nanoseconds per row of each generator and its baseline, best of five.

CREATE EXTENSION idgen;
CREATE SEQUENCE baseline;
CREATE SEQUENCE tickets INCREMENT BY 10000;
CREATE TABLE timings (name text, ns float8, asleep float8);
SET jit = off;

-- The cases take turns, so that a slow moment does not fall on one of them.
CREATE PROCEDURE measure(row_count bigint, VARIADIC cases text[]) LANGUAGE plpgsql AS $$
DECLARE
	pair text[];
	started timestamptz;
	waited interval;
	seconds float8;
BEGIN
	FOR round IN 1..5 LOOP
		FOREACH pair SLICE 1 IN ARRAY cases LOOP
			waited := (SELECT time_waited FROM idgen_status);
			started := clock_timestamp();
			EXECUTE format('SELECT count(%s) FROM (SELECT generate_series(1, %s)) x', pair[2], row_count);
			seconds := extract(epoch FROM clock_timestamp() - started);
			INSERT INTO timings
			SELECT pair[1], seconds * 1e9 / row_count, extract(epoch FROM time_waited - waited) / seconds
			FROM idgen_status;
			COMMIT;
		END LOOP;
	END LOOP;
END $$;

\echo Measuring :rows rows, five times for each case
CALL measure(:rows, VARIADIC ARRAY[
	['snowflake_next(), default', 'snowflake_next()'],
	['uuid_v4_opaque()', 'uuid_v4_opaque()'],
	['uuid_v7_next()', 'uuid_v7_next()'],
	['ulid_next()', 'ulid_next()'],
	['objectid_next()', 'objectid_next()'],
	['nanoid_next()', 'nanoid_next()'],
	['cuid2_next()', 'cuid2_next()'],
	['gen_random_uuid()', 'gen_random_uuid()']] ||
	CASE WHEN :SERVER_VERSION_NUM >= 180000 THEN ARRAY[['uuidv7()', 'uuidv7()']] END);

ALTER SYSTEM SET idgen.layout = 'default machine=6 sequence=16';
SELECT pg_reload_conf() \gset
SELECT pg_sleep(1) \gset
SELECT idgen_accept_layout() = 'default machine=6 sequence=16' AS is_wide \gset
\if :is_wide
CALL measure(:rows, VARIADIC ARRAY[
	['snowflake_next(), wide', 'snowflake_next()'],
	['ticket_next()', $$ticket_next('tickets')$$],
	['hlc_next()', 'hlc_next()'],
	['lamport_next()', 'lamport_next()'],
	['nextval()', $$nextval('baseline')$$],
	['no function', '1']]);
\else
DO $$ BEGIN RAISE 'the server has not reloaded its settings'; END $$;
\endif

CREATE VIEW best AS SELECT DISTINCT ON (name) * FROM timings ORDER BY name, ns;

SELECT name AS "case", round(min(ns)::numeric, 1) AS "best ns/row", round(max(ns)::numeric, 1) AS worst
FROM timings GROUP BY name ORDER BY 2;

SELECT name AS "case",
	format('%s%% of 4,096,000 a second, asleep %s%% of the time',
		round((1e9 / ns / 4096000 * 100)::numeric, 1), round(asleep * 100)) AS result
FROM best WHERE name = 'snowflake_next(), default'
UNION ALL
SELECT ours.name, format('%s times as fast as %s', round((theirs.ns / ours.ns)::numeric, 1), theirs.name)
FROM best ours JOIN best theirs ON CASE theirs.name
	WHEN 'nextval()' THEN ours.name ~ 'wide|^(ticket|hlc|lamport)_'
	WHEN 'gen_random_uuid()' THEN ours.name ~ '^(uuid|ulid|objectid|nanoid|cuid2)_'
	WHEN 'uuidv7()' THEN ours.name ~ '^(uuid_v7|ulid)_'
END;
