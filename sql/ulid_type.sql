SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS idgen;
\pset format unaligned

-- Known values.
SELECT id, id::uuid, id::bytea, extract(epoch FROM ulid_time(id)), id::uuid::ulid = id AND id::bytea::ulid = id AS back
FROM unnest('{01ARYZ6S41TSV4RRFFQ69G5FAV, 7ZZZZZZZZZZZZZZZZZZZZZZZZZ, 00000000000000000000000000}'::ulid[]) id;

-- What people paste.
SELECT count(*), array_agg(DISTINCT pasted::ulid)
FROM unnest(ARRAY['01aryz6s41tsv4rrffq69g5fav', E' 01ARYZ6S41TSV4RRFFQ69G5FAV\r\n', 'OIARYZ6S4lTSV4RRFFQ69G5FAV',
                  '{01ARYZ6S41TSV4RRFFQ69G5FAV}', '[ "01ARYZ6S41TSV4RRFFQ69G5FAV" ]', '01ARYZ6S41-TSV4RRFFQ69G5FAV',
                  '01AR YZ6S 41TS V4RR FFQ6 9G5F AV', '01AR-YZ6S-41TS-V4RR-FFQ6-9G5F-AV',
                  '01563df3-6481-d676-4c61-efb99302bd5b', '{01563DF36481D6764C61EFB99302BD5B}']) pasted;

SELECT '81ARYZ6S41TSV4RRFFQ69G5FAV'::text::ulid;
SELECT '01ARYZ6S41TSV4RRFFQ69G5FA'::text::ulid;
SELECT '01ARYZ6S41TSV4RRFFQ69G5FAVV'::text::ulid;
SELECT '01ARYZ6S41TSV4RRFFQ69G5FAU'::text::ulid;
SELECT '{01ARYZ6S41TSV4RRFFQ69G5FAV'::text::ulid;
SELECT '01563df3-6481-d676-4c61-efb99302bd5g'::text::ulid;
-- A UUID that is cut short at 26 digits is no ULID.
SELECT '01563df3-6481-d676-4c61-efb993'::text::ulid;
SELECT ''::text::ulid;
SELECT repeat('0', 100000)::ulid;
SELECT '\x00'::bytea::ulid;

CREATE TEMP TABLE ulids (id ulid PRIMARY KEY, n integer);
INSERT INTO ulids SELECT md5(n::text)::uuid, n FROM generate_series(1, 10000) n;
INSERT INTO ulids SELECT id FROM ulids WHERE n = 1;
ANALYZE ulids;

-- It sorts as its text and its bytes do.
SELECT array_agg(n ORDER BY id) = array_agg(n ORDER BY id::text COLLATE "C") AS text,
       array_agg(n ORDER BY id) = array_agg(n ORDER BY id::bytea) AS bytes,
       min(id)::text = min(id::text COLLATE "C") AS min, max(id)::text = max(id::text COLLATE "C") AS max
FROM ulids;
SELECT count(*), bool_and((a.id < b.id, a.id <= b.id, a.id = b.id, a.id <> b.id, a.id >= b.id, a.id > b.id) =
                          (x < y, x <= y, x = y, x <> y, x >= y, x > y))
FROM ulids a, ulids b, CAST(a.id AS bytea) x, CAST(b.id AS bytea) y WHERE a.n <= 30 AND b.n <= 30;

SELECT oprname, oprcom::regoperator, oprnegate::regoperator, oprcanhash, oprcanmerge
FROM pg_operator WHERE oprright = 'ulid'::regtype ORDER BY oprname COLLATE "C";
SELECT amname, amvalidate(class.oid),
       (SELECT array_agg(amprocnum ORDER BY amprocnum) FROM pg_amproc WHERE amprocfamily = opcfamily) AS support
FROM pg_opclass class JOIN pg_am am ON am.oid = opcmethod WHERE opcintype = 'ulid'::regtype ORDER BY 1;

CREATE FUNCTION pg_temp.uses(query text, node text, OUT planned boolean, OUT result text) LANGUAGE plpgsql AS $$
DECLARE
    plan json;
BEGIN
    EXECUTE 'EXPLAIN (FORMAT json) ' || query INTO plan;
    planned := strpos(plan::text, node) > 0;
    EXECUTE query INTO result;
END $$;

SELECT pg_temp.uses('SELECT max(id) FROM ulids', 'ulids_pkey');
SELECT pg_temp.uses($$SELECT count(*) FROM ulids WHERE NOT ulid_floor('2000-01-01') <= id$$, 'ulids_pkey');
SET enable_nestloop = off;
CREATE TEMP TABLE copies AS TABLE ulids;
SET enable_mergejoin = off;
SELECT pg_temp.uses('SELECT count(*) FROM ulids JOIN copies USING (id)', 'Hash Join');
RESET enable_mergejoin;
SET enable_hashjoin = off;
SELECT pg_temp.uses('SELECT count(*) FROM ulids JOIN copies USING (id)', 'Merge Join');

SET enable_seqscan = off;
ALTER TABLE ulids DROP CONSTRAINT ulids_pkey;
CREATE INDEX by_hash ON ulids USING hash (id);
SELECT pg_temp.uses($$SELECT n FROM ulids WHERE id = md5('77')::uuid::ulid$$, 'by_hash');
CREATE INDEX by_range ON ulids USING brin (id);
SELECT pg_temp.uses($$SELECT count(*) FROM ulids WHERE id < ulid_floor('2000-01-01')$$, 'by_range');
RESET enable_seqscan;

CREATE TEMP TABLE parts (id ulid) PARTITION BY HASH (id);
CREATE TEMP TABLE even PARTITION OF parts FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TEMP TABLE odd PARTITION OF parts FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO parts SELECT id FROM ulids;
SELECT count(*) BETWEEN 4500 AND 5500 AS spread FROM even;

SELECT to_json(id), pg_column_size(id) FROM ulids WHERE n = 1;

-- A column changes to and from uuid with no rewrite.
SELECT pg_relation_filenode('ulids') AS file \gset
DROP INDEX by_hash, by_range;
ALTER TABLE ulids ALTER id TYPE uuid;
SELECT id, pg_relation_filenode('ulids') = :file AS same_file FROM ulids WHERE n = 1;
