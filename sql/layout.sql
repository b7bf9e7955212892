-- Both editions run this file.
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS idgen;
\set SHOW_CONTEXT never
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
       snowflake_layout(name)::text::snowflake_layout = name::snowflake_layout AS round_trip,
       snowflake_layout(name) AS layout
FROM presets;

-- Text as people type it, under settings that must not matter.
SET TimeZone = 'Pacific/Kiritimati';
SET DateStyle = 'German, DMY';
SELECT typed, snowflake_layout(typed) AS layout FROM unnest(ARRAY[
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
    RETURN 'accepted as ' || snowflake_layout(typed);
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
    'epoch=1420070400000000', 'epoch=9223372036854775807s', 'epoch=200000000000000min', 'tick=1,000',
    repeat('x', 1001)]) typed;
SELECT snowflake_layout(text 'epoch=1420070400');
SELECT snowflake_layout(text 'default node=4');
\echo :SQLSTATE
SELECT snowflake_layout(text 'default sequence=13');
\echo :SQLSTATE

-- Layouts compare by what they mean.
SELECT layout = 'default' AS eq, 'default' <> layout AS ne, layout IN ('js53', 'epoch=2025-01-01') AS listed,
       layout NOT IN ('js53', 'twitter') AS unlisted, layout IS DISTINCT FROM 'tick=1' AS is_distinct
FROM idgen_status;
