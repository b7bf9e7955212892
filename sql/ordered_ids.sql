-- Both editions run this file.
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS idgen;
SET timezone = 'UTC';
SET datestyle = iso;
\set SHOW_CONTEXT never
\pset format unaligned

-- RFC 9562's example, other versions, and a version 7 of another variant.
SELECT id, uuid_v7_time(id)
FROM unnest('{017f22e2-79b0-7cc3-98c4-dc0c0c07398f, 919108f7-52d1-4320-9bac-f847db4148a8,
              c232ab00-9414-11ec-b3c8-9f6bdeced846, 017f22e2-79b0-7cc3-d8c4-dc0c0c07398f,
              00000000-0000-0000-0000-000000000000, ffffffff-ffff-7fff-bfff-ffffffffffff}'::uuid[]) id;

SELECT clock_timestamp() AS began \gset
CREATE TEMP TABLE drawn AS
SELECT n, uuid_v7_next() AS id, uuid_v7_at(at => '2016-07-30 22:36:16.385999') AS old FROM generate_series(1, 5000) n;

SELECT bool_and(id > before) AS rise,
       count(*) FILTER (WHERE uuid_v7_time(id) = uuid_v7_time(before)) > 2500 AS within_a_millisecond,
       bool_and(id >= uuid_v7_floor(:'began') AND uuid_v7_time(id) <= clock_timestamp()) AS times
FROM (SELECT id, lag(id) OVER (ORDER BY n) AS before FROM drawn) pairs;

SELECT uuid_v7_time(old), count(DISTINCT old) FROM drawn GROUP BY 1;

-- How many bits are fresh: they differ from the ID before half of the time, within 8 standard deviations.
CREATE TEMP VIEW bits AS
SELECT kind, n, ('x' || replace(value::text, '-', ''))::bit(128) AS bits
FROM drawn, LATERAL (VALUES ('uuid_v7_next', id), ('uuid_v7_at', old)) ids(kind, value);
SELECT kind, count(*) FILTER (WHERE place >= 70) AS of_last_58, CASE WHEN kind ~ 'at$' THEN count(*) END AS in_all
FROM (SELECT kind, place
      FROM (SELECT kind, bits # lag(bits) OVER (PARTITION BY kind ORDER BY n) AS flips FROM bits) steps,
           generate_series(0, 127) place
      GROUP BY 1, 2 HAVING avg(get_bit(flips, place)) BETWEEN 0.44 AND 0.56) fresh
GROUP BY kind ORDER BY kind COLLATE "C";

-- They sort as their times do, to the microsecond, also across the millisecond before PostgreSQL's own epoch.
SELECT count(*), count(*) FILTER (WHERE id <= before) AS out_of_order,
       bool_and(uuid_v7_time(id) = date_trunc('ms', at)) AS times
FROM (SELECT *, lag(id) OVER (ORDER BY at) AS before
      FROM generate_series(timestamptz '1999-12-31 23:59:59.995', '2000-01-01 00:00:00.005', '1 us') at,
           uuid_v7_at(at) id) pairs;

-- A time to come does not move the generator, though it would keep to a clock that far ahead.
SELECT uuid_v7_at(now() + '1 hour') > uuid_v7_next() AS above,
       uuid_v7_time(uuid_v7_next()) < now() + '30 min' AS untouched;

SELECT at, uuid_v7_floor(at)
FROM unnest('{-infinity, 1969-12-31, 1970-01-01 00:00:00.001, 2022-02-22 19:22:22.000999,
              10889-08-02 05:31:50.655, 10889-08-02 05:31:50.656, infinity}'::timestamptz[]) at;

SELECT uuid_v7_time(uuid_v7_at('epoch')), uuid_v7_time(uuid_v7_at('10889-08-02 05:31:50.655')), uuid_v7_at(NULL);
SELECT uuid_v7_at('1969-12-31 23:59:59.9999');
\set VERBOSITY terse
SELECT uuid_v7_at('10889-08-02 05:31:50.656');
SELECT uuid_v7_at('infinity');
SELECT uuid_v7_at('-infinity');
