-- Both editions run this file.
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS idgen;
\set SHOW_CONTEXT never
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
SET max_parallel_workers_per_gather = 0;

-- A value that is no ID of the layout has no time.
SELECT snowflake_during(-1, '(,)') AS negative, snowflake_during(1::bigint << 53, '(,)', 'js53') AS too_wide,
       snowflake_during(id => NULL, during => 'empty') AS null_id, snowflake_during(1, NULL) AS null_range;
SELECT during, snowflake_first(during), snowflake_last(during)
FROM unnest('{"(,)", empty, "[2025-01-01,2025-01-01]", "(,2025-01-01)"}'::tstzrange[]) during;

-- Arguments that must be evaluated only once.
CREATE TEMP SEQUENCE calls;
SELECT snowflake_during(nextval('calls'), '(,)') AS during, currval('calls');
SELECT snowflake_during(1, unnest('{"(,)", empty}'::tstzrange[]));

-- Plans.  A row every ten minutes for a year, and the same in twelve partitions.
CREATE TEMP TABLE flat (id bigint PRIMARY KEY, filler int);
INSERT INTO flat SELECT snowflake_floor(at) FROM generate_series(timestamptz '2025-01-01', '2025-12-31 23:59', '10min') at;
CREATE TEMP TABLE monthly (id bigint PRIMARY KEY, filler int) PARTITION BY RANGE (id);
DO $$
DECLARE
  month timestamptz;
BEGIN
  FOR month IN SELECT generate_series(timestamptz '2025-01-01', '2025-12-01', '1 month') LOOP
    EXECUTE format('CREATE TEMP TABLE m%s PARTITION OF monthly FOR VALUES FROM (%s) TO (%s)',
                   to_char(month, 'MM'), snowflake_floor(month), snowflake_floor(month + '1 month'));
  END LOOP;
END $$;
INSERT INTO monthly TABLE flat;
-- Every row is read: a random sample now and then makes an estimate miss.
SET default_statistics_target = 200;
ANALYZE flat, monthly;

-- The scans that ran, and whether the estimate was within a tenth.
CREATE FUNCTION pg_temp.plan_of(query text, OUT scans text, OUT rows numeric, OUT estimate_is_close boolean)
LANGUAGE plpgsql AS $$
DECLARE
  plan jsonb;
BEGIN
  EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || query INTO plan;
  rows := round((plan #> '{0, Plan, Actual Rows}')::numeric);
  estimate_is_close := abs((plan #> '{0, Plan, Plan Rows}')::numeric - rows) <= rows / 10 + 1;
  SELECT string_agg(concat(node ->> 'Relation Name', CASE WHEN node ? 'Index Cond' THEN ' by index' END), ', ')
  INTO scans FROM jsonb_path_query(plan, 'strict $.** ? (exists(@."Relation Name") && @."Actual Loops" > 0)') node;
END $$;

PREPARE of_flat(timestamptz, timestamptz) AS SELECT * FROM flat WHERE snowflake_during(id, tstzrange($1, $2));
PREPARE of_monthly(tstzrange) AS SELECT * FROM monthly WHERE snowflake_during(id, $1);
SELECT name, plan.* FROM (VALUES
  ('constants', $$SELECT * FROM flat WHERE snowflake_during(id, '[2025-03-04,2025-03-05)')$$),
  ('a layout', $$SELECT * FROM flat WHERE snowflake_during(id, '[2025-03-04,2025-03-05)', 'default')$$),
  ('now()', $$SELECT * FROM flat WHERE snowflake_during(id, tstzrange(now() - (now() - '2025-12-30'), now()))$$),
  ('parameters', $$EXECUTE of_flat('2025-03-04', '2025-03-05')$$),
  ('empty', $$SELECT * FROM flat WHERE snowflake_during(id, 'empty')$$),
  ('most of it', $$SELECT * FROM flat WHERE snowflake_during(id, '[2025-02-01,)') AND filler IS NULL$$),
  ('negated', $$SELECT * FROM flat WHERE NOT snowflake_during(id, '[2025-02-01,2025-03-01)')$$),
  ('partitions, constants', $$SELECT * FROM monthly WHERE snowflake_during(id, '[2025-03-04,2025-03-05)')$$),
  ('partitions, one month', $$SELECT * FROM monthly WHERE snowflake_during(id, '[2025-03-01,2025-04-01)')$$),
  ('partitions, and a tick', $$SELECT * FROM monthly WHERE snowflake_during(id, '[2025-03-01,2025-04-01]')$$),
  ('partitions, now()',
   $$SELECT * FROM monthly WHERE snowflake_during(id, tstzrange(now() - (now() - '2025-12-30'), now()))$$),
  ('partitions, parameters', $$EXECUTE of_monthly('[2025-03-31,2025-04-02)')$$)
) queries(name, query), pg_temp.plan_of(query) plan;

-- Where the planner cannot know the range, it makes its usual guess for one: a row in 200.
SET plan_cache_mode = force_generic_plan;
SELECT name, scans, rows FROM (VALUES
  ('generic', $$EXECUTE of_flat('2025-03-04', '2025-03-05')$$),
  ('partitions, generic', $$EXECUTE of_monthly('[2025-03-31,2025-04-02)')$$),
  ('subquery in FROM', $$SELECT * FROM monthly, (SELECT tstzrange '[2025-03-04,2025-03-05)' LIMIT 1) d(day)
                         WHERE snowflake_during(id, day)$$),
  ('join', $$SELECT * FROM flat JOIN unnest(ARRAY[tstzrange '[2025-03-04,2025-03-05)']) r ON snowflake_during(id, r)$$)
) queries(name, query), pg_temp.plan_of(query);
SELECT * FROM pg_temp.plan_of($$EXECUTE of_flat('2025-03-04', timestamptz '2025-03-04' + interval '365 days' / 200)$$);
RESET plan_cache_mode;

-- With a layout the bounds are constants, so partitions go before the plan is made.
EXPLAIN (COSTS OFF) SELECT * FROM monthly WHERE snowflake_during(id, '[2025-03-04,2025-03-05)', 'default');

-- A policy does not keep it from the index.
CREATE ROLE regress_idgen_reader;
GRANT regress_idgen_reader TO CURRENT_USER;
GRANT SELECT ON flat TO regress_idgen_reader;
CREATE POLICY visible ON flat USING (filler IS NULL);
ALTER TABLE flat ENABLE ROW LEVEL SECURITY;
SET ROLE regress_idgen_reader;
SELECT * FROM pg_temp.plan_of($$SELECT * FROM flat WHERE snowflake_during(id, '[2025-03-04,2025-03-05)')$$);
RESET ROLE;
DROP OWNED BY regress_idgen_reader;
DROP ROLE regress_idgen_reader;

-- The manual's table of shards.
SELECT id, snowflake_shard(id, 2) AS "2", snowflake_shard(id, 16) AS "16", snowflake_shard(id, 64) AS "64",
       snowflake_shard(id, 1000) AS "1000", snowflake_shard(id => id, shards => 2147483647) AS most
FROM unnest('{0, 1, -1, 260046848000413733, 2458300900036861227, 9223372036854775807}'::bigint[]) id;
SELECT snowflake_shard(1, 0);
SELECT snowflake_shard(1, -2147483648);
