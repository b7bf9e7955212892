SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS idgen;
CREATE SCHEMA app;
SET search_path = app;
SET max_parallel_workers_per_gather = 0;
\pset format unaligned
\pset tuples_only on

CREATE TABLE visits (id public.ulid PRIMARY KEY, n integer, typed public.snowflake UNIQUE) WITH (autovacuum_enabled = off);
INSERT INTO visits SELECT lpad(n::text, 26, '0')::public.ulid, n, n FROM generate_series(1, 20000) n;
ANALYZE visits;

-- The result of a query, and whether it looks at no more rows than an index points it to.
CREATE FUNCTION try(query text, OUT result text, OUT by_index boolean) LANGUAGE plpgsql AS $$
DECLARE
	plan jsonb;
BEGIN
	EXECUTE 'EXPLAIN (ANALYZE, FORMAT json) ' || query INTO plan;
	by_index := NOT plan @? 'strict $.** ? (@."Actual Rows" > 10 || @."Rows Removed by Filter" > 10)';
	EXECUTE query INTO result;
END $$;
SELECT try('SELECT id FROM visits WHERE n = 7');

\set seven '''00000000000000000000000007'''
CREATE VIEW lookups AS
SELECT *
FROM unnest(ARRAY['id = ?', '? = id', 'id = ?::public.ulid', 'id < ?', 'id BETWEEN ? AND ?', 'id IN (?, ?)',
                  '(id, n) <= (?, 7)', 'id IN (SELECT id FROM visits WHERE typed = 7)',
                  'id OPERATOR(public.=) ?', '? OPERATOR(public.=) id', 'id OPERATOR(public.<) ?::public.ulid']) condition,
     try('SELECT sum(n) FROM visits WHERE ' || replace(condition, '?', :'seven'));
TABLE lookups;

-- Parameters that a driver leaves untyped.
SET plan_cache_mode = force_generic_plan;
PREPARE one AS SELECT n FROM visits WHERE id = $1;
PREPARE many AS SELECT n FROM visits WHERE id = ANY ($1);
SELECT name, parameter_types FROM pg_prepared_statements ORDER BY name;
SELECT try(format('EXECUTE one(%L)', :seven)), try(format('EXECUTE many(%L)', ARRAY[:seven]));

SELECT try('SELECT min(id) FROM visits'), try('SELECT public.max(id) FROM visits'),
       try('SELECT to_json(max(typed)) FROM visits');

-- jsonb would put the first two in order, and tell the next two apart.
CREATE VIEW others AS
SELECT a < b OR a <= b OR a > b OR a >= b AS ordered, a = '{"a": 2, "z": 0}' AS equal, a <> '{"a": 2, "z": 0}' AS unequal,
       a < '{"a": 2, "b": 1}' AS before, a -> 'a' AS count, layout = 'discord' AS same_layout,
       layout IS DISTINCT FROM 'twitter' AS other_layout
FROM CAST('{"a": 2}' AS public.vector_clock) a, CAST('{"a": 1, "b": 1}' AS public.vector_clock) b,
     CAST('epoch=2015-01-01' AS public.snowflake_layout) layout;
TABLE others;

-- Each qualified operator agrees with the real one.
SELECT type, bool_and((try(format('SELECT (a %1$s b) = (a OPERATOR(public.%1$s) b)
                                   FROM CAST(%3$L AS public.%2$s) a, CAST(%4$L AS public.%2$s) b', op, type, a, b))).result::boolean)
FROM (VALUES ('ulid', ARRAY[:seven, repeat('7', 26)]), ('snowflake_layout', '{twitter, discord}'),
             ('vector_clock', ARRAY['{"a": 1}', '{"a": 2}', '{"b": 1}'])) t(type, samples),
     unnest(samples) a, unnest(samples) b, unnest('{=, <>, <, <=, >, >=}'::text[]) op
GROUP BY type ORDER BY type;

-- The aliases do not get in the way when they come first.
SET search_path = app, public, pg_catalog;
SELECT count(*), bool_and(by_index) FROM lookups;

DROP SCHEMA app CASCADE;
