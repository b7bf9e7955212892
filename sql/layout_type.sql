-- What snowflake_layout has as a base type, and lacks as the portable edition's domain.
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS idgen;
\pset format unaligned

-- A literal is checked and made canonical at once.
SELECT 'twitter'::snowflake_layout;
SELECT 'default node=4'::snowflake_layout;

-- The binary form is the stored form, so it must never change.
SELECT snowflake_layout_send('sonyflake');

-- Stored bytes that are no layout.
CREATE FUNCTION pg_temp.as_stored(cstring) RETURNS snowflake_layout LANGUAGE internal STRICT AS 'namein';
SELECT snowflake_time(1, pg_temp.as_stored('seventeen letters'));
\echo :SQLSTATE

-- Comparing, sorting and hashing.
CREATE TEMP TABLE layouts AS
SELECT layout FROM generate_series(1, 2), unnest('{default, js53, twitter, discord, instagram, mastodon, sonyflake,
                                                  sonyflake2, pgedge, tsid, snowid}'::snowflake_layout[]) layout;
SELECT count(*) FILTER (WHERE a = b) AS eq, count(*) FILTER (WHERE a <> b) AS ne,
       count(*) FILTER (WHERE a < b) AS lt, count(*) FILTER (WHERE a <= b) AS le,
       count(*) FILTER (WHERE a > b) AS gt, count(*) FILTER (WHERE a >= b) AS ge
FROM layouts x (a), (VALUES ('twitter'::snowflake_layout)) y (b);
SELECT count(DISTINCT layout) AS sorted FROM layouts;
SET enable_sort = off;
SELECT count(*) AS hashed FROM (SELECT FROM layouts GROUP BY layout) x;
SELECT bool_and(snowflake_layout_hash_extended(layout, 0)::bit(32) = snowflake_layout_hash(layout)::bit(32)) AS seed_0
FROM layouts;
SELECT bool_and(amvalidate(oid)) AS valid, count(*) FROM pg_opclass WHERE opcname = 'snowflake_layout_ops';
