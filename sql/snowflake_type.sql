SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS idgen;
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
SET max_parallel_workers_per_gather = 0;
CREATE SCHEMA typed;
SET search_path = typed, public;
\pset format unaligned
\pset tuples_only on

-- Its text is bigint's.  It brings no operator or operator class that would be chosen before bigint's.
SELECT ' +42 '::snowflake, '9223372036854775807'::snowflake, '-1'::snowflake, pg_column_size(1::snowflake);
SELECT '9223372036854775808'::snowflake;
SELECT '1.5'::snowflake;
SELECT castsource::regtype, casttarget::regtype, castcontext, castmethod FROM pg_cast
WHERE 'snowflake'::regtype IN (castsource, casttarget) ORDER BY castsource, casttarget;
SELECT string_agg(oprname, ' ' ORDER BY oprname COLLATE "C") FROM pg_operator WHERE 'snowflake'::regtype IN (oprleft, oprright);
SELECT opcname, opcdefault, amvalidate(oid) FROM pg_opclass WHERE opcintype = 'snowflake'::regtype;
SELECT (-7)::smallint::snowflake, (-7)::snowflake, 9007199254740993.4::snowflake, 9007199254740993::snowflake::numeric,
       7::snowflake::smallint, 7::snowflake::integer;
SELECT 32768::snowflake::smallint;
SELECT 2147483648::snowflake::integer;
SELECT 9223372036854775808::snowflake;

-- What people paste, and what only looks like an ID.
SELECT count(*), array_agg(DISTINCT pasted::snowflake)
FROM unnest(ARRAY['"175928847299117063"', E' \'175928847299117063\'\r\n', '175,928,847,299,117,063', '175 928 847 299 117 063',
                  '175.928.847.299.117.063', '175_928_847_299_117_063', '000175928847299117063']) pasted;
SELECT '1.75929E+17'::text::snowflake;
SELECT '101,102'::text::snowflake;
SELECT '[101,102,103,104]'::text::snowflake;
SELECT '"17592884'::text::snowflake;
SELECT '"9223372036854775808"'::text::snowflake;
\echo :SQLSTATE

-- JSON gets strings, and gives strings or numbers.
CREATE TABLE docs (id snowflake, related snowflake[], plain bigint);
INSERT INTO docs VALUES (9007199254740993, '{9223372036854775807,NULL}', 9007199254740993);
SELECT to_json(id), to_jsonb(id), row_to_json(docs), to_jsonb(docs) FROM docs;
SELECT json_agg(id), jsonb_agg(related), json_object_agg(id, id), to_json(array_agg(id)) FROM docs;
SELECT json_build_object('id', id), jsonb_build_array(id) FROM docs;
CREATE DOMAIN doc_id AS snowflake CHECK (VALUE > 0);
SELECT to_json(1::doc_id);
\set docs '''[{"id": "9007199254740993", "related": ["1", 9223372036854775807]}, {"id": 9007199254740993}]'''
SELECT json_populate_record(NULL::docs, doc), jsonb_populate_record(NULL::docs, doc::jsonb)
FROM json_array_elements(:docs) doc;
SELECT * FROM jsonb_to_recordset(:docs) t(id snowflake);

-- What keeps the type, and what falls back to bigint.
SELECT pg_typeof(coalesce(id, 0)), pg_typeof(greatest(id, id)), pg_typeof(related[1]), pg_typeof(lag(id) OVER ()),
       pg_typeof(CASE WHEN true THEN id END), pg_typeof(coalesce(id, plain))
FROM docs;
SELECT pg_typeof(id + 1), pg_typeof(nullif(id, 0)), pg_typeof(coalesce(plain, id)), pg_typeof(snowflake_after(0::snowflake)),
       pg_typeof(CASE WHEN true THEN id ELSE plain END)
FROM docs;
SELECT to_json(min(id)), to_json(max(id)), to_json(max(id::doc_id)), to_json(max(plain)) FROM docs;
SELECT to_json(id) FROM (SELECT id FROM docs UNION SELECT plain FROM docs) t;
SELECT to_json(plain) FROM (SELECT plain FROM docs UNION SELECT id FROM docs) t;

-- min() and max() give what bigint's do, for the extremes, nulls and no rows too.
SELECT min(id), max(id), min(id) FILTER (WHERE id < 0), max(id) FILTER (WHERE id < -1), min(id) FILTER (WHERE id > 1),
       max(id) FILTER (WHERE id IS NULL) IS NULL, min(id) FILTER (WHERE false) IS NULL
FROM unnest('{NULL, 1, -9223372036854775808, 9223372036854775807, NULL, -1}'::snowflake[]) id;
SELECT count(*), bool_and(same)
FROM (SELECT (min(id) OVER w, max(id) OVER w, max(id) OVER (ORDER BY n)) =
             (min(plain) OVER w, max(plain) OVER w, max(plain) OVER (ORDER BY n)) AS same
      FROM generate_series(1, 500) n, hashint4extended(n, 0) plain, CAST(plain AS snowflake) id
      WINDOW w AS (ORDER BY n ROWS 3 PRECEDING)) t;
SELECT snowflake_max_step(state, 2), state FROM (SELECT '{1}'::snowflake[] OFFSET 0) t(state);
SELECT snowflake_min_max_final('{NULL}');

-- Those of other types are chosen as before.
CREATE DOMAIN small_id AS integer;
SELECT pg_typeof(max(1::smallint)), pg_typeof(min(1)), pg_typeof(max(1::bigint)), pg_typeof(max(1::small_id)),
       pg_typeof(max(1.0)), pg_typeof(max(1::oid)), pg_typeof(min('1')), pg_typeof(max(NULL)), pg_typeof(sum(1::snowflake));
PREPARE untyped AS SELECT max($1);
SELECT parameter_types FROM pg_prepared_statements WHERE name = 'untyped';

-- It compares with any integer, and with a numeric only after a cast.
SELECT id = '9007199254740993', id = plain, plain = id, id > 1, id > 1::smallint, id IN (1, 9007199254740993),
       id = 9007199254740993.0::snowflake
FROM docs;
\set VERBOSITY sqlstate
SELECT id = 9007199254740993.0 FROM docs;
SELECT id = 9007199254740993::float8 FROM docs;
\set VERBOSITY default

-- Every function that takes an ID takes the type.
SELECT snowflake_decode(id, 'discord'), snowflake_time(id, 'discord'), snowflake_time(id),
       snowflake_decode(id) = snowflake_decode(id::bigint), snowflake_during(id, '[2016-04-30,2016-05-01)', 'discord'),
       snowflake_shard(id, 100) = snowflake_shard(id::bigint, 100), snowflake_to_base62(id), snowflake_to_base32(id),
       snowflake_unmask(snowflake_mask(id, '', sha256('')), '', sha256('')) = id
FROM (VALUES (175928847299117063::snowflake)) t(id);
SELECT idgen_lease_release(gen_random_uuid(), 1::snowflake);

-- A primary key, and foreign keys from and to bigint.
CREATE TABLE users (id snowflake PRIMARY KEY DEFAULT snowflake_next());
CREATE TABLE orders (id bigint PRIMARY KEY, user_id bigint REFERENCES users ON UPDATE CASCADE ON DELETE CASCADE);
CREATE TABLE items (order_id snowflake REFERENCES orders ON UPDATE CASCADE, user_id snowflake REFERENCES users);
INSERT INTO users DEFAULT VALUES RETURNING snowflake_time(id) > now() - interval '1 hour';
INSERT INTO users VALUES (1), (2);
INSERT INTO users VALUES (1);
INSERT INTO users VALUES (1) ON CONFLICT (id) DO NOTHING RETURNING id;
INSERT INTO orders VALUES (10, 1), (20, 2);
INSERT INTO items VALUES (10, NULL), (NULL, 2);
INSERT INTO orders VALUES (30, 3);
INSERT INTO items VALUES (30, NULL);
INSERT INTO items VALUES (NULL, 3);
UPDATE users SET id = 5 WHERE id = 1;
UPDATE orders SET id = 50 WHERE id = 10 RETURNING user_id;
SELECT order_id FROM items WHERE order_id IS NOT NULL;
DELETE FROM users WHERE id = 5;
DELETE FROM users WHERE id = 2;

-- An integer can refer to it, but it cannot refer to an integer.
CREATE TABLE narrow (id int PRIMARY KEY, user_id int REFERENCES users);
\set VERBOSITY sqlstate
CREATE TABLE wide (narrow_id snowflake REFERENCES narrow);
\set VERBOSITY default

-- The scans and joins of a query's plan, in the same form on every version.
CREATE FUNCTION plan(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	plan jsonb;
BEGIN
	EXECUTE 'EXPLAIN (FORMAT json) ' || query INTO plan;
	RETURN string_agg(concat_ws(' ', node->>'Node Type', coalesce(node->>'Index Name', node->>'Relation Name'),
	                            CASE WHEN node ? 'Index Cond' THEN 'by key' END), ', ')
	FROM jsonb_path_query(plan, 'strict $.** ? (@."Node Type" like_regex "Scan|Join|Loop|Sort")') node;
END $$;

-- One row an hour.  A visit of autovacuum could change a plan.
CREATE TABLE typed (id snowflake PRIMARY KEY, n int) WITH (autovacuum_enabled = off);
CREATE TABLE plain (id bigint PRIMARY KEY, n int) WITH (autovacuum_enabled = off);
INSERT INTO typed SELECT snowflake_floor(timestamptz '2025-01-01' + n * interval '1 hour'), n FROM generate_series(0, 19999) n;
INSERT INTO plain TABLE typed;
ANALYZE typed, plain;

SELECT condition, plan('SELECT n FROM typed WHERE ' || condition)
FROM unnest(ARRAY['id = 0', 'id = 15099494400000', $$id = '0'$$, 'id = 0::snowflake', 'id < 100', 'id IN (0, 1)',
                  $$id = ANY ('{0,1}'::snowflake[])$$, $$id = ANY ('{0,1}'::bigint[])$$,
                  $$snowflake_during(id, '[2025-03-01,2025-03-02)')$$, 'true ORDER BY id DESC LIMIT 1']) condition;
SELECT count(*) FROM typed WHERE snowflake_during(id, '[2025-03-01,2025-03-02)');
-- From 19 on, the plan for max() has no index condition if the column is NOT NULL.
CREATE TABLE nullable (id snowflake UNIQUE) WITH (autovacuum_enabled = off);
INSERT INTO nullable SELECT id FROM typed;
ANALYZE nullable;
SELECT plan('SELECT max(id) FROM nullable');
SELECT plan('SELECT min(id), max(id), max(id::bigint) FROM nullable'), min(id), max(id) FROM nullable;
SELECT plan('SELECT max(id) FROM nullable WHERE id < 15099494400001'), max(id) FROM nullable WHERE id < 15099494400001;
SELECT plan('SELECT (SELECT min(id) FROM nullable WHERE id > typed.id) FROM typed WHERE id = 0'),
       (SELECT min(id) FROM nullable WHERE id > typed.id) FROM typed WHERE id = 0;
SELECT plan('SELECT max(id) FROM (TABLE nullable UNION ALL TABLE nullable) t');
DROP TABLE nullable;
SELECT plan('SELECT * FROM plain JOIN typed USING (id) WHERE plain.n = 1');
SELECT plan('SELECT * FROM typed JOIN plain USING (id) WHERE typed.n = 1');
SELECT plan('SELECT * FROM typed JOIN plain ON typed.id = plain.id ORDER BY plain.id LIMIT 500');
SELECT plan('SELECT * FROM typed JOIN plain USING (id)'), count(*) FROM typed JOIN plain USING (id);
SET plan_cache_mode = force_generic_plan;
PREPARE by_id(snowflake) AS SELECT n FROM typed WHERE id = $1;
SELECT plan('EXECUTE by_id(0)');

-- The statistics serve as bigint's do.
CREATE FUNCTION estimate(query text) RETURNS int LANGUAGE plpgsql AS $$
DECLARE
	plan jsonb;
BEGIN
	EXECUTE 'EXPLAIN (FORMAT json) ' || query INTO plan;
	RETURN plan->0->'Plan'->'Plan Rows';
END $$;
SELECT estimate($$SELECT FROM typed WHERE snowflake_during(id, '[2025-03-01,2025-03-11)')$$) BETWEEN 235 AND 245;

-- BRIN and hash indexes.
ALTER TABLE typed DROP CONSTRAINT typed_pkey;
CREATE INDEX typed_brin ON typed USING brin (id) WITH (pages_per_range = 2);
SELECT plan($$SELECT n FROM typed WHERE snowflake_during(id, '[2025-03-01,2025-03-02)')$$), count(*)
FROM typed WHERE snowflake_during(id, '[2025-03-01,2025-03-02)');
CREATE INDEX typed_hash ON typed USING hash (id);
SELECT plan('SELECT n FROM typed WHERE id = 15099494400000'), n FROM typed WHERE id = 15099494400000;

-- Range partitions are pruned, also for a parameter.
CREATE TABLE ranged (id snowflake PRIMARY KEY) PARTITION BY RANGE (id);
CREATE TABLE ranged_2025 PARTITION OF ranged FOR VALUES FROM (MINVALUE) TO (snowflake_floor('2026-01-01'))
  WITH (autovacuum_enabled = off);
CREATE TABLE ranged_later PARTITION OF ranged FOR VALUES FROM (snowflake_floor('2026-01-01')) TO (MAXVALUE)
  WITH (autovacuum_enabled = off);
INSERT INTO ranged SELECT id FROM typed;
SELECT tableoid::regclass, count(*) FROM ranged GROUP BY 1 ORDER BY 1;
ANALYZE ranged;
SELECT plan($$SELECT * FROM ranged WHERE snowflake_during(id, '[2026-01-01,)')$$);
PREPARE ranged_by_id(snowflake) AS SELECT tableoid FROM ranged WHERE id = $1;
SELECT plan('EXECUTE ranged_by_id(0)');

-- min() and max() ask each partition's index, or else combine the results of partitions and workers.
SELECT plan('SELECT min(id), max(id) FROM ranged') ~ '^(Index Only Scan ranged_\w+_pkey( by key)?(, |$)){4}$',
       min(id), max(id) FROM ranged;
SET enable_partitionwise_aggregate = on;
SET max_parallel_workers_per_gather = 2;
SET min_parallel_table_scan_size = 0;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
\set extremes 'SELECT id < 0, min(id), max(id), max(id) FILTER (WHERE id = 0), min(id) FILTER (WHERE id < 0) FROM ranged GROUP BY 1'
CREATE FUNCTION plan_has(query text, part text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
	plan jsonb;
BEGIN
	EXECUTE 'EXPLAIN (FORMAT json) ' || query INTO plan;
	RETURN strpos(plan::text, part) > 0;
END $$;
SELECT plan_has(:'extremes', '"Partial Mode": "Partial"'), plan_has(:'extremes', 'Gather');
:extremes;
SET max_parallel_workers_per_gather = 0;

-- A hash partition holds the rows that bigint's would.
CREATE TABLE hashed (id snowflake) PARTITION BY HASH (id);
CREATE TABLE hashed_0 PARTITION OF hashed FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE hashed_1 PARTITION OF hashed FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TABLE hashed_plain (id bigint) PARTITION BY HASH (id);
INSERT INTO hashed SELECT id FROM typed;
SELECT tableoid::regclass, count(*) > 9000, bool_or(satisfies_hash_partition('hashed_plain'::regclass, 2, 0, id::bigint)),
       bool_or(satisfies_hash_partition('hashed_plain'::regclass, 2, 1, id::bigint))
FROM hashed GROUP BY 1 ORDER BY 1;
SELECT plan('SELECT * FROM hashed WHERE id = 15099494400000') = 'Seq Scan ' || tableoid::regclass
FROM hashed WHERE id = 15099494400000;

-- Arrays.
SELECT ids, ids::bigint[], ids @> '{3}', ids || 4::snowflake, array_position(ids, 1), 3 = ANY (ids), ids < '{4}',
       ARRAY(SELECT DISTINCT unnest(ids) ORDER BY 1)
FROM (VALUES ('{3,1,9223372036854775807,1}'::snowflake[])) t(ids);
CREATE INDEX docs_gin ON docs USING gin (related);
SET enable_seqscan = off;
SELECT plan($$SELECT FROM docs WHERE related @> '{1}'$$), id FROM docs WHERE related @> '{9223372036854775807}';
RESET enable_seqscan;

-- A change of type, either way, rewrites neither tables nor indexes, and the default goes on working.
CREATE TABLE parents (id bigint PRIMARY KEY DEFAULT snowflake_next());
CREATE TABLE children (parent_id bigint REFERENCES parents);
CREATE INDEX children_index ON children (parent_id);
WITH new AS (INSERT INTO parents DEFAULT VALUES RETURNING id) INSERT INTO children TABLE new;
CREATE VIEW files AS
SELECT array_agg(pg_relation_filenode(name)) AS files FROM unnest('{parents,parents_pkey,children,children_index}'::text[]) name;
SELECT files FROM files \gset
ALTER TABLE parents ALTER id TYPE snowflake;
ALTER TABLE children ALTER parent_id TYPE snowflake;
SELECT files = :'files' FROM files;
INSERT INTO parents DEFAULT VALUES RETURNING json_typeof(to_json(id));
INSERT INTO children VALUES (1);
ALTER TABLE parents ALTER id TYPE bigint;
SELECT files = :'files' FROM files;

-- Migrations take it for a bigint.
CREATE TABLE old (id snowflake PRIMARY KEY CHECK (id > 0), at timestamptz, late_id snowflake);
INSERT INTO old VALUES (1, '2025-06-01');
SELECT * FROM idgen_adopt('old', 'id');
SELECT count(*) FROM idgen_adopt('old', 'id') WHERE kind = 'statement';
SELECT idgen_backfill('old', 'late_id', 'at');
SELECT snowflake_time(late_id) FROM old;
CREATE TABLE bounded (id snowflake) PARTITION BY RANGE (id);
CREATE TABLE bounded_low PARTITION OF bounded FOR VALUES FROM (0) TO (1000);
\set SHOW_CONTEXT never
SELECT * FROM idgen_adopt('bounded', 'id');

DROP SCHEMA typed CASCADE;
