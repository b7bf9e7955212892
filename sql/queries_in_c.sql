-- What takes a planner support function, or too many rows for PL/pgSQL.  test/portable/readers.pl shows that the
-- portable edition computes the same.
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS idgen;
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
SET max_parallel_workers_per_gather = 0;

-- snowflake_during agrees with snowflake_time.  Bounds and IDs crowd around the same few ticks and the layout's ends.
SELECT setseed(0.5);
CREATE TEMP TABLE ticks AS
SELECT layout, low_bits, tick_ms, tick, snowflake_time(tick << low_bits, layout) AS start
FROM (VALUES ('default'::snowflake_layout, 41, 22, 1), ('js53', 41, 12, 1), ('sonyflake', 39, 24, 10),
             ('epoch=1969-12-31T23:59:59.999 tick=7ms time=3 machine=1 sequence=1', 3, 2, 7),
             ('epoch=1999-12-31T23:00 tick=1min time=20 machine=0 sequence=0', 20, 0, 60000))
       layouts(layout, time_bits, low_bits, tick_ms),
     LATERAL (SELECT (1::bigint << time_bits) - 1) l(last),
     unnest(ARRAY[0, 1, (random() * last)::bigint, last - 1, last]) tick;
CREATE TEMP TABLE ids AS
SELECT DISTINCT layout, (tick << low_bits) + unnest(ARRAY[0, floor(random() * 2 ^ low_bits), 2 ^ low_bits - 1]::bigint[]) AS id
FROM ticks;
CREATE TEMP TABLE bounds AS
SELECT layout, start + us * interval '1 microsecond' AS at
FROM ticks, unnest(ARRAY[-1, 0, 1, floor(random() * tick_ms * 1000), tick_ms * 1000, tick_ms * 1000 + 1]) us
UNION
SELECT layout, unnest('{NULL, -infinity, infinity, 4714-11-24 BC, 294276-12-31 23:59:59.999999}'::timestamptz[])
FROM ticks;
CREATE TEMP TABLE cases AS
SELECT layout, id, tstzrange(a.at, b.at, ends) AS range
FROM bounds a JOIN bounds b USING (layout) JOIN ids USING (layout), unnest(ARRAY['[)', '[]', '()', '(]']) ends
WHERE a.at <= b.at IS NOT FALSE;

-- A volatile argument keeps the call from being rewritten.
SELECT count(*) > 100000 AS many, avg(expected::int) BETWEEN 0.2 AND 0.8 AS mixed, bool_or(isempty(range)) AS empty,
       count(*) FILTER (WHERE snowflake_during(id, range, layout) IS DISTINCT FROM expected) AS wrong_rewritten,
       count(*) FILTER (WHERE snowflake_during(id + (random() * 0)::int, range, layout) IS DISTINCT FROM expected)
         AS wrong_called,
       count(*) FILTER (WHERE layout = 'default' AND snowflake_during(id, range) IS DISTINCT FROM expected)
         AS wrong_without_layout
FROM cases, LATERAL (SELECT range @> snowflake_time(id, layout)) e(expected);

-- Shards of IDs made one a millisecond, with sequence 0.  Chi-squared stays within four deviations of its mean.
CREATE TEMP TABLE steady AS
SELECT snowflake_compose(timestamptz '2026-01-01' + ms * interval '1ms', 5, 0) AS id FROM generate_series(1, 100000) ms;
SELECT shards, min(shard), max(shard),
       sum((rows - 1e5 / shards) ^ 2 / (1e5 / shards)) < shards - 1 + 4 * sqrt(2 * (shards - 1)) AS even
FROM (SELECT shards, snowflake_shard(id, shards) AS shard, count(*) AS rows
      FROM steady, unnest('{2, 3, 16, 100, 1024}'::int[]) shards GROUP BY 1, 2) counts
GROUP BY shards ORDER BY shards;

-- One more shard takes its share, and no other ID moves.
SELECT shards, round(avg((before <> after)::int) * (shards + 1), 1) AS shares_moved,
       bool_and(after IN (before, shards)) AS only_to_the_new
FROM steady, unnest('{1, 2, 15, 16, 100}'::int[]) shards,
     snowflake_shard(id, shards) before, snowflake_shard(id => id, shards => shards + 1) after
GROUP BY shards ORDER BY shards;

-- Plans.  A row every ten minutes for a year, in one table and in two partitions.
CREATE TEMP TABLE flat (id bigint PRIMARY KEY, filler int);
INSERT INTO flat SELECT snowflake_floor(at) FROM generate_series(timestamptz '2025-01-01', '2025-12-31 23:59', '10min') at;
CREATE TEMP TABLE halves (id bigint PRIMARY KEY, filler int) PARTITION BY RANGE (id);
CREATE TEMP TABLE h1 PARTITION OF halves FOR VALUES FROM (0) TO (snowflake_floor('2025-07-01'));
CREATE TEMP TABLE h2 PARTITION OF halves DEFAULT;
INSERT INTO halves TABLE flat;
ANALYZE flat, halves;

-- The scans that ran.
CREATE FUNCTION pg_temp.plan_of(query text, OUT scans text, OUT rows numeric) LANGUAGE plpgsql AS $$
DECLARE
  plan jsonb;
BEGIN
  EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || query INTO plan;
  rows := round((plan #> '{0, Plan, Actual Rows}')::numeric);
  SELECT string_agg(concat(node ->> 'Relation Name', CASE WHEN node ? 'Index Cond' THEN ' by index' END), ', ')
  INTO scans FROM jsonb_path_query(plan, 'strict $.** ? (exists(@."Relation Name") && @."Actual Loops" > 0)') node;
END $$;

SELECT * FROM pg_temp.plan_of(
  $$SELECT * FROM halves WHERE snowflake_during(id, (SELECT tstzrange '[2025-03-04,2025-03-05)'))$$);

-- Subqueries that could give two ranges are run once, at the price of the index.
CREATE TEMP TABLE days AS SELECT tstzrange '[2025-03-04,2025-03-05)' AS day;
SELECT subquery, scans, rows
FROM unnest(ARRAY['days TABLESAMPLE BERNOULLI (100)', 'days FOR UPDATE SKIP LOCKED', '(TABLE days LIMIT 1) d',
                  'days ORDER BY day LIMIT 1']) subquery,
     pg_temp.plan_of('SELECT * FROM flat WHERE snowflake_during(id, (SELECT day FROM ' || subquery || '))');

-- Calls in a call's arguments.  A few leave it the index, and more change only the plan.
CREATE FUNCTION pg_temp.nested(pattern text, depth int) RETURNS text LANGUAGE sql AS $$
  SELECT CASE depth WHEN 0 THEN 'tstzrange ''[2025-03-04,2025-03-05)'''
         ELSE format(pattern, pg_temp.nested(pattern, depth - 1)) END
$$;
SELECT name, depth, split_part(scans, ',', 1) AS scan, rows
FROM (VALUES ('CASE', $$CASE WHEN snowflake_during(snowflake_floor('2025-03-04'), %s) THEN tstzrange '[2025-03-04,2025-03-05)' END$$),
             ('subquery', $$(SELECT day FROM days WHERE snowflake_during(snowflake_floor(lower(day)), %s))$$)) ways(name, pattern),
     unnest('{1, 2, 8}'::int[]) depth,
     pg_temp.plan_of('SELECT * FROM flat WHERE snowflake_during(id, ' || pg_temp.nested(pattern, depth) || ')')
ORDER BY name COLLATE "C", depth;

-- As a grouping expression it is NULL in the total.  In WHERE it still has the index.
SELECT snowflake_during(id, '[2025-01-01,2025-02-01)') AS january, count(*) FROM flat
GROUP BY ROLLUP (1) HAVING snowflake_during(id, '[2025-01-01,2025-02-01)');
SELECT snowflake_during(id, '[2025-01-01,2025-02-01)') AS january,
       NOT snowflake_during(id, '[2025-01-01,2025-02-01)') AS later, count(*)
FROM flat GROUP BY ROLLUP (1) ORDER BY 3;
SELECT CASE WHEN snowflake_during(id, '[2025-01-01,2025-02-01)') THEN 'january' ELSE 'later' END AS month, count(*)
FROM flat GROUP BY ROLLUP (1) ORDER BY 2;
SELECT scans FROM pg_temp.plan_of(
  $$SELECT count(*) FROM flat WHERE snowflake_during(id, '[2025-03-04,2025-03-05)') GROUP BY ROLLUP (filler)$$);
