SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS idgen;
SET timezone = 'UTC';
SET datestyle = iso;
\pset format unaligned

SELECT date_trunc('second', clock_timestamp()) AS began \gset
CREATE TEMP TABLE drawn AS
SELECT n, objectid_next() AS objectid, cuid2_next() AS cuid2 FROM generate_series(1, 20000) n;

SELECT count(DISTINCT objectid) FILTER (WHERE objectid ~ '^[0-9a-f]{24}$') AS objectids,
       count(DISTINCT cuid2) FILTER (WHERE cuid2 ~ '^[a-z][a-z0-9]{23}$') AS cuid2s
FROM drawn;

-- An ObjectID has the time, one value for the process, and a counter.  The next process has another value.
SELECT bool_and(objectid_time(objectid) BETWEEN :'began' AND clock_timestamp()) AS times,
       count(DISTINCT substr(objectid, 9, 10)) AS processes,
       count(DISTINCT (('x' || right(objectid, 6))::bit(24)::int - n) & 16777215) AS counter_starts
FROM drawn;

SELECT DISTINCT objectid_time(id => pasted)
FROM unnest(ARRAY['507f1f77bcf86cd799439011', E' 507F1F77BCF86CD799439011\n', 'ObjectId("507f1f77bcf86cd799439011")',
                  $$ObjectId('507f1f77bcf86cd799439011')$$, '"507f1f77bcf86cd799439011"',
                  '507f1f77-bcf86cd799-439011']) pasted;
SELECT objectid_time('ffffffff0000000000000000'), objectid_time(repeat('0', 24));
SELECT objectid_time('507f1f77bcf86cd79943901');
\set VERBOSITY terse
SELECT objectid_time('507f1f77bcf86cd79943901g');
SELECT objectid_time('ObjectId(');
SELECT objectid_time(repeat('0', 1001));
\set VERBOSITY default

-- The characters seen, and whether each is as common as the others, to within 7 standard deviations.
CREATE FUNCTION pg_temp.spread(ids text, OUT characters bigint, OUT even boolean) LANGUAGE sql AS $$
    SELECT count(*), bool_and(abs(times - mean) < 7 * sqrt(mean))
    FROM (SELECT count(*) AS times, avg(count(*)) OVER () AS mean FROM string_to_table(ids, NULL) c GROUP BY c) counts
$$;
SELECT pg_temp.spread(string_agg(left(cuid2, 1), '')) AS first_of_cuid2,
       pg_temp.spread(string_agg(substr(cuid2, 2), '')) AS rest_of_cuid2
FROM drawn;

SELECT length(cuid2_next(2)), length(cuid2_next(size => 32)), cuid2_next(NULL);
SELECT cuid2_next(1);
SELECT cuid2_next(33);

SELECT substr(objectid, 9, 10) AS process FROM drawn LIMIT 1 \gset
\connect
SELECT substr(objectid_next(), 9, 10) <> :'process' AS new_process;
