SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS idgen;
\pset format unaligned

-- The presets, against the figures that their owners publish.
CREATE TEMP TABLE presets (name text, epoch_ms bigint, tick_ms int, time_bits int, machine_bits int,
                           region_bits int, sequence_bits int, field_order text, last_tick timestamp);
INSERT INTO presets VALUES
  ('default', 1735689600000, 1, 41, 10, 5, 12, 'machine-sequence', '2094-09-07 15:47:35.551'),
  ('js53', 1735689600000, 1, 41, 4, 0, 8, 'machine-sequence', '2094-09-07 15:47:35.551'),
  ('twitter', 1288834974657, 1, 41, 10, 5, 12, 'machine-sequence', '2080-07-10 17:30:30.208'),
  ('discord', 1420070400000, 1, 41, 10, 5, 12, 'machine-sequence', '2084-09-06 15:47:35.551'),
  ('instagram', 1314220021721, 1, 40, 13, 0, 10, 'machine-sequence', '2046-06-27 17:00:49.496'),
  ('mastodon', 0, 1, 47, 0, 0, 16, 'machine-sequence', '6429-10-17 02:45:55.327'),
  ('sonyflake', 1409529600000, 10, 39, 16, 0, 8, 'sequence-machine', '2188-11-16 03:28:58.870'),
  ('sonyflake2', 1735689600000, 10, 39, 16, 0, 8, 'sequence-machine', '2199-03-19 03:28:58.870'),
  ('pgedge', 1672531200000, 1, 41, 10, 0, 12, 'machine-sequence', '2092-09-06 15:47:35.551'),
  ('tsid', 1577836800000, 1, 41, 10, 0, 12, 'machine-sequence', '2089-09-06 15:47:35.551'),
  ('snowid', 1704067200000, 1, 41, 10, 0, 12, 'machine-sequence', '2093-09-06 15:47:35.551');
SELECT name,
       name::snowflake_layout = format('epoch=%s tick=%sms time=%s machine=%s region=%s sequence=%s order=%s',
           epoch_ms, tick_ms, time_bits, machine_bits, region_bits, sequence_bits, field_order)::snowflake_layout AS pairs,
       snowflake_time((2::numeric ^ (time_bits + machine_bits + sequence_bits) - 1)::bigint, name::snowflake_layout)
           = last_tick AT TIME ZONE 'UTC' AS last_tick,
       name::snowflake_layout::text::snowflake_layout = name::snowflake_layout AS round_trip,
       name::snowflake_layout AS layout
FROM presets;

-- Text as people type it, under settings that must not matter.
SET TimeZone = 'Pacific/Kiritimati';
SET DateStyle = 'German, DMY';
SELECT typed, typed::snowflake_layout AS layout FROM unnest(ARRAY[
    '  Twitter ',
    'default machine=6 sequence=16',
    'DEFAULT, Machine = 6, REGION = 2, Sequence = 16,',
    'sequence=8;order=Sequence-Machine',
    'epoch=2020-01-02 tick=10ms time=39 machine=8 sequence=16',
    'epoch=2020/1/2 tick=1 s',
    'epoch=1577923200000 tick=4',
    'epoch=2020-01-02T03:04:05.6z tick=1min',
    'epoch=2020-01-02 03:04 UTC time=40',
    'epoch=''2020-01-02 03:04:05.678000+05:30''',
    'js53 epoch="2020-01-02 00:00:00 -0800"',
    '{twitter, machine=6}',
    '`epoch=1,288,834,974,657, tick=10`',
    'epoch=1_288_834_974_657',
    'epoch=1420070400s',
    'epoch=1420070400 ms',
    'epoch=0',
    'epoch=2020-01-02+02']) typed;
SELECT E'default\r\n\tmachine=6\n'::snowflake_layout = 'machine=6' AS any_white_space;

CREATE FUNCTION pg_temp.error_of(typed text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    detail text;
BEGIN
    RETURN 'accepted as ' || typed::snowflake_layout;
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
    RETURN SQLSTATE || ' ' || detail;
END $$;
SELECT left(typed, 40) AS typed, pg_temp.error_of(typed) FROM unnest(ARRAY[
    '', 'twiter', 'twitter discord', 'machine 6', 'machine=6 twitter', 'machine=', '=6', 'machine==6',
    'machine=6sequence=16', 'machine=6 machine=6', 'machine=six', 'machine=-1', 'machine=32', 'sequence=32',
    'time=0', 'time=64', 'time=99999999999999999999', 'region=11', 'tick=0', 'tick=61s', 'tick=1.5ms',
    'tick=999999999999999999min', 'order=up', 'epoch=now', 'epoch=01/02/2020', 'epoch=2021-02-29',
    'epoch=2020-01-01 00:00 Europe/Paris', 'epoch=253402300800000', 'epoch=1420070400', 'epoch=2020', 'epoch=-86400',
    'epoch=1420070400000000', 'epoch=9223372036854775807s', 'tick=1,000', repeat('x', 1001)]) typed;
SELECT 'epoch=1420070400'::snowflake_layout;
SELECT 'default node=4'::snowflake_layout;
\echo :SQLSTATE
SELECT 'default sequence=13'::snowflake_layout;
\echo :SQLSTATE

-- The binary form is the stored form, so it must never change.
SELECT snowflake_layout_send('sonyflake');

-- Stored bytes that are no layout.
CREATE FUNCTION pg_temp.as_stored(cstring) RETURNS snowflake_layout LANGUAGE internal STRICT AS 'namein';
SELECT snowflake_time(1, pg_temp.as_stored('seventeen letters'));
\echo :SQLSTATE

-- Comparing, sorting and hashing.
CREATE TEMP TABLE layouts AS SELECT name::snowflake_layout AS layout FROM presets, generate_series(1, 2);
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
