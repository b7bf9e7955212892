-- Both editions run this file.
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS idgen;
\set SHOW_CONTEXT never

-- Known values.
SELECT id, snowflake_to_base62(id) = base62 AS to_62, snowflake_from_base62(base62) = id AS from_62,
       snowflake_to_base32(id) = base32 AS to_32, snowflake_from_base32(base32) = id AS from_32
FROM (VALUES (0, '00000000000', '0000000000000'), (61, '0000000000z', '000000000001X'),
             (62, '00000000010', '000000000001Y'), (973113317, '0000013r5E5', '0000000X011Z5'),
             (175928847299117063, '0Czks0tP37X', '04W86BB0G4007'),
             (9223372036854775807, 'AzL8n0Y58m7', '7ZZZZZZZZZZZZ')) known(id, base62, base32);

-- IDs of every size, and their neighbors, come back and sort as they should.
CREATE TEMP TABLE samples AS
SELECT DISTINCT (hashint8extended(n, 0) & 9223372036854775806) / (1::bigint << n % 63) + step AS id
FROM generate_series(1, 20000) n, generate_series(0, 1) step;
SELECT count(*) > 20000 AS many,
       bool_and(base62 ~ '^[0-9A-Za-z]{11}$' AND snowflake_from_base62(base62) = id) AS base62,
       bool_and(base32 ~ '^[0-9A-HJKMNP-TV-Z]{13}$' AND snowflake_from_base32(base32) = id) AS base32,
       array_agg(id ORDER BY base62 COLLATE "C") = array_agg(id ORDER BY id) AS base62_sorts,
       array_agg(id ORDER BY base32 COLLATE "C") = array_agg(id ORDER BY id) AS base32_sorts
FROM samples, snowflake_to_base62(id) base62, snowflake_to_base32(id) base32;

-- What people paste.
\pset format unaligned
\pset tuples_only on
SELECT count(*), array_agg(DISTINCT snowflake_from_base62(encoded => pasted))
FROM unnest(ARRAY['13r5E5', ' 13r5E5', E'\t0000013r5E5 \r\n', '"13r5E5"', '(`13r5E5`)', repeat('0', 994) || '13r5E5']) pasted;
SELECT count(*), array_agg(DISTINCT snowflake_from_base32(pasted))
FROM unnest(ARRAY['X011Z5', 'x011z5', 'XoIlZ5', 'XOiLZ5', 'X01-1Z5', E' 0000-000X-011Z-5\n', '-X0--11Z5- ',
                  '0000 000X 011Z 5', '{X011Z5}']) pasted;
SELECT snowflake_from_base62('a'), snowflake_from_base62('A'), snowflake_from_base62('O'), snowflake_to_base62(NULL),
       snowflake_from_base32(NULL);

SELECT snowflake_from_base62('');
SELECT snowflake_from_base62('  ');
SELECT snowflake_from_base32('--');
SELECT snowflake_from_base62('13r-5E5');
SELECT snowflake_from_base62(' 13r 5E5');
SELECT snowflake_from_base62(E'13r\t5E5');
SELECT snowflake_from_base32('X011U5');
SELECT snowflake_from_base32('919108f7-52d1-4320-9bac-f847db4148a8/');
SELECT snowflake_from_base62('AzL8n0Y58m8');
SELECT snowflake_from_base32('8000000000000');

-- These are 2^64, which would wrap to 0.
SELECT snowflake_from_base62('LygHa16AHYG');
SELECT snowflake_from_base32('G000000000000');

SELECT snowflake_from_base62(repeat('0', 1001));
SELECT snowflake_to_base62(-1);
SELECT snowflake_to_base32(-9223372036854775808);
