SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS idgen;
SET timezone = 'UTC';
SET datestyle = iso;
\pset format unaligned

SELECT clock_timestamp() AS began \gset
CREATE TEMP TABLE drawn AS
SELECT n, ulid_next() AS id, ulid_at(at => '2016-07-30 22:36:16.385') AS old FROM generate_series(1, 20000) n;

SELECT bool_and(id > before) AS rise,
       count(*) FILTER (WHERE ulid_time(id) = ulid_time(before)) > 10000 AS within_a_millisecond,
       bool_and(id >= ulid_floor(:'began') AND ulid_time(id) <= clock_timestamp()) AS times
FROM (SELECT id, lag(id) OVER (ORDER BY n) AS before FROM drawn) pairs;

SELECT ulid_time(old), count(DISTINCT old) FROM drawn GROUP BY 1;

-- How many bits are fresh: they differ from the ID before half of the time, within 8 standard deviations.
CREATE TEMP VIEW bits AS
SELECT kind, n, ('x' || replace(value::text, '-', ''))::bit(128) AS bits
FROM drawn, LATERAL (VALUES ('ulid_next', id::uuid), ('ulid_at', old::uuid)) ids(kind, value);
SELECT kind, count(*) FILTER (WHERE place >= 70) AS of_last_58, CASE WHEN kind ~ 'at$' THEN count(*) END AS in_all
FROM (SELECT kind, place
      FROM (SELECT kind, bits # lag(bits) OVER (PARTITION BY kind ORDER BY n) AS flips FROM bits WHERE n <= 5000) steps,
           generate_series(0, 127) place
      GROUP BY 1, 2 HAVING avg(get_bit(flips, place)) BETWEEN 0.44 AND 0.56) fresh
GROUP BY kind ORDER BY kind COLLATE "C";

-- They sort as their times do, to the microsecond, also across the millisecond before PostgreSQL's own epoch.
SELECT count(*), count(*) FILTER (WHERE id <= before) AS out_of_order,
       bool_and(ulid_time(id) = date_trunc('ms', at)) AS times
FROM (SELECT *, lag(id) OVER (ORDER BY at) AS before
      FROM generate_series(timestamptz '1999-12-31 23:59:59.995', '2000-01-01 00:00:00.005', '1 us') at,
           ulid_at(at) id) pairs;

-- A time to come does not move the generator, though it would keep to a clock that far ahead.
SELECT ulid_at(now() + '1 hour') > ulid_next() AS above,
       ulid_time(ulid_next()) < now() + '30 min' AS untouched;

SELECT at, ulid_floor(at)
FROM unnest('{-infinity, 1969-12-31, 1970-01-01 00:00:00.001, 2022-02-22 19:22:22.000999,
              10889-08-02 05:31:50.655, 10889-08-02 05:31:50.656, infinity}'::timestamptz[]) at;

SELECT ulid_time(ulid_at('epoch')), ulid_time(ulid_at('10889-08-02 05:31:50.655')), ulid_at(NULL);
SELECT ulid_at('1969-12-31 23:59:59.9999');
\set VERBOSITY terse
SELECT ulid_at('10889-08-02 05:31:50.656');
SELECT ulid_at('infinity');
SELECT ulid_at('-infinity');

-- A reading of the clock serves many rows, but neither a later millisecond nor a later transaction.
SELECT count(*) FILTER (WHERE ulid_time(id) < date_trunc('millisecond', before)) AS from_an_earlier_millisecond
FROM (SELECT clock_timestamp() AS before, ulid_next() AS id FROM generate_series(1, 100000) OFFSET 0) drawn;
DO $$
DECLARE
	stale integer := 0;
BEGIN
	FOR i IN 1..1000 LOOP
		stale := stale + (ulid_next() < ulid_at(now() - interval '1 microsecond'))::integer;
		COMMIT;
	END LOOP;
	RAISE WARNING '% from before their transaction', stale;
END $$;
