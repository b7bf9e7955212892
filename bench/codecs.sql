-- Nanoseconds per row of masks, slugs and text forms, and their ratios to a baseline in the same round.

CREATE EXTENSION idgen;
SET client_min_messages = warning;
SELECT idgen_create_key() \gset
CREATE FUNCTION nothing(bigint) RETURNS bigint AS 'floor' LANGUAGE C STRICT;
SET jit = off;
SET max_parallel_workers_per_gather = 0;

-- A table for each input, so that no case pays to step over another's column.
\set rows 200000
CREATE TABLE ids AS SELECT snowflake_next() + 4096 * 977 * n::bigint AS value FROM generate_series(1, :rows) n;
CREATE TABLE masks AS SELECT snowflake_mask(value) AS value FROM ids;
CREATE TABLE scoped_masks AS SELECT snowflake_mask(value, 'orders') AS value FROM ids;
CREATE TABLE keyed_masks AS SELECT snowflake_mask(value, 'orders', sha256('')) AS value FROM ids;
CREATE TABLE slugs AS SELECT snowflake_to_slug(value, 'orders') AS value FROM ids;
CREATE TABLE base62 AS SELECT snowflake_to_base62(value) AS value FROM ids;
CREATE TABLE base32 AS SELECT snowflake_to_base32(value) AS value FROM ids;
VACUUM FREEZE;

CREATE TABLE cases (call, input, baseline) AS VALUES
	('nothing(value)', 'ids', NULL),
	('snowflake_mask(value)', 'ids', 'nothing(value)'),
	($$snowflake_mask(value, 'orders')$$, 'ids', 'nothing(value)'),
	($$snowflake_mask(value, 'orders', sha256(''))$$, 'ids', 'nothing(value)'),
	('snowflake_unmask(value)', 'masks', 'nothing(value)'),
	($$snowflake_unmask(value, 'orders')$$, 'scoped_masks', 'nothing(value)'),
	($$snowflake_unmask(value, 'orders', sha256(''))$$, 'keyed_masks', 'nothing(value)'),
	('snowflake_to_slug(value)', 'ids', 'nothing(value)'),
	($$snowflake_to_slug(value, 'orders')$$, 'ids', 'nothing(value)'),
	($$snowflake_to_slug(value, 'orders', sha256(''))$$, 'ids', 'nothing(value)'),
	('snowflake_from_slug(value)', 'slugs', 'nothing(value)'),
	($$snowflake_from_slug(value, 'orders')$$, 'slugs', 'nothing(value)'),
	($$snowflake_from_slug(value, 'orders', sha256(''))$$, 'slugs', 'nothing(value)'),
	('value::text', 'ids', NULL),
	('snowflake_to_base62(value)', 'ids', 'value::text'),
	('snowflake_to_base32(value)', 'ids', 'value::text'),
	('snowflake_from_base62(value)', 'base62', 'value::text'),
	('snowflake_from_base32(value)', 'base32', 'value::text');

CREATE FUNCTION ns_per_row(call text, input text, row_count int) RETURNS float8 LANGUAGE plpgsql AS $$
DECLARE
	started timestamptz := clock_timestamp();
	results int;
BEGIN
	EXECUTE format('SELECT count(%s) FROM %I', call, input) INTO results;
	ASSERT results = row_count, call || ' gave NULLs';
	RETURN extract(epoch FROM clock_timestamp() - started) * 1e9 / row_count;
END $$;

\echo Measuring :rows rows, :rounds times for each case
CREATE TABLE timings AS
SELECT *, ns_per_row(call, input, :rows) AS ns
FROM (SELECT * FROM generate_series(1, :rounds) round, cases ORDER BY round, random() OFFSET 0) turns;

SELECT ours.call, round(percentile_disc(0.5) WITHIN GROUP (ORDER BY ours.ns)) AS "ns/row", ours.baseline,
	round(percentile_disc(0.5) WITHIN GROUP (ORDER BY ratio), 2) AS ratio,
	percentile_disc('{0.1,0.9}'::float8[]) WITHIN GROUP (ORDER BY round(ratio, 2)) AS "10th and 90th percentile"
FROM timings ours
LEFT JOIN timings theirs ON (theirs.round, theirs.call) = (ours.round, ours.baseline),
LATERAL (SELECT (ours.ns / theirs.ns)::numeric) r(ratio)
GROUP BY ours.call, ours.baseline
ORDER BY coalesce(ours.baseline, ours.call), ours.call COLLATE "C";
