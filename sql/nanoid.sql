-- Both editions run this file.
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS idgen;
\set SHOW_CONTEXT never
\pset format unaligned

-- The characters seen, and whether each is as common as the others, to within 7 standard deviations.
CREATE FUNCTION pg_temp.spread(ids text, OUT characters bigint, OUT even boolean) LANGUAGE sql AS $$
    SELECT count(*), bool_and(abs(times - mean) < 7 * sqrt(mean))
    FROM (SELECT count(*) AS times, avg(count(*)) OVER () AS mean FROM string_to_table(ids, NULL) c GROUP BY c) counts
$$;
SELECT count(DISTINCT id) FILTER (WHERE id ~ '^[A-Za-z0-9_-]{21}$'), pg_temp.spread(string_agg(id, ''))
FROM (SELECT nanoid_next() AS id FROM generate_series(1, 5000)) drawn;

-- A remainder would favor 56 of these 100 characters by half.
SELECT pg_temp.spread(string_agg(nanoid_next(1024, alphabet), ''))
FROM generate_series(1, 300), (SELECT string_agg(chr(n), '') FROM generate_series(21, 120) n) a(alphabet);

-- The arguments can change from row to row.
SELECT size, alphabet, nanoid_next(size, alphabet) ~ format('^[%s]{%s}$', alphabet, size) AS fits
FROM (VALUES (1, '01'), (200, '012'), (200, '01'), (200, 'ab')) given(size, alphabet);
SELECT length(nanoid_next(size => 10)), length(nanoid_next(alphabet => 'xy')), nanoid_next(NULL), nanoid_next(5, NULL);

SELECT nanoid_next(0);
SELECT nanoid_next(1025);
SELECT nanoid_next(5, '');
SELECT nanoid_next(5, 'a');
SELECT nanoid_next(5, 'a-z0-9');
SELECT nanoid_next(5, repeat('ab', 1000000));
