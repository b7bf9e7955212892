-- Both editions run this file.
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS idgen;
\set SHOW_CONTEXT never
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';

-- The twitter, discord, mastodon and pgedge IDs are public; the rest are constructed.
CREATE TEMP TABLE known (layout text, id bigint, created_at timestamptz,
                         machine_id int, region int, worker int, sequence int);
INSERT INTO known VALUES
  ('default', 0, '2025-01-01 00:00:00.000', 0, 0, 0, 0),
  ('default', 260046848000413733, '2026-12-19 14:13:20.000', 101, 3, 5, 37),
  ('default', 9223372036854775807, '2094-09-07 15:47:35.551', 1023, 31, 31, 4095),
  ('js53', 9007199254740991, '2094-09-07 15:47:35.551', 15, 0, 15, 255),
  ('twitter', 1050118621198921728, '2018-10-10 20:19:24.211', 347, 10, 27, 0),
  ('twitter', 1888944671579078978, '2025-02-10 13:34:39.256', 360, 11, 8, 322),
  ('discord', 175928847299117063, '2016-04-30 11:18:25.796', 32, 1, 0, 7),
  ('mastodon', 103270115826048975, '2019-12-08 03:48:33.849', 0, 0, 0, 40911),
  ('sonyflake', 417244747766235394, '2022-07-19 10:34:09.750', 258, 0, 258, 1),
  ('pgedge', 170505378935607296, '2024-04-15 12:07:30.175', 1, 0, 1, 0);
SELECT layout, id,
       snowflake_decode(id, l) = (created_at, machine_id, region, worker, sequence) AS decode,
       snowflake_time(id, l) = created_at AS time,
       snowflake_compose(created_at, machine_id, sequence, l) = id AS compose,
       snowflake_floor(created_at, l) = snowflake_compose(created_at, 0, 0, l) AS floor
FROM known, CAST(layout AS snowflake_layout) l;

-- With no layout they use the server's.  Argument names are part of the interface.
SELECT * FROM snowflake_decode(id => 260046848000413733);
SELECT snowflake_time(id => 260046848000413733), snowflake_floor(at => '2026-12-19 14:13:20'),
       snowflake_compose(at => '2026-12-19 14:13:20', machine_id => 101, sequence => 37);
SELECT snowflake_time(layout => 'twitter', id => 0);

-- Times round down to their tick, before 1970 and 2000 too.
SELECT snowflake_floor('2025-01-01 00:00:00.001999') AS "default",
       snowflake_time(snowflake_floor('2022-07-19 10:34:09.759', 'sonyflake'), 'sonyflake') AS sonyflake,
       snowflake_floor('1960-01-01 00:00:00.001999', 'epoch=1960-01-01') AS early;

-- snowflake_floor clamps: below every ID, or above them where a bigint can be.
SELECT at, snowflake_floor(at) AS "default", snowflake_floor(at, 'js53') AS js53
FROM unnest('{-infinity, 4714-11-24 BC, 2024-12-31 23:59:59.999999, 2094-09-07 15:47:35.551999,
              2094-09-07 15:47:35.552, 294276-12-31, infinity}'::timestamptz[]) at;

SELECT snowflake_decode(NULL) IS NULL AND snowflake_decode(1, NULL) IS NULL AND snowflake_time(NULL) IS NULL
   AND snowflake_floor(NULL) IS NULL AND snowflake_compose(now(), NULL, 0) IS NULL AS nulls;

SELECT snowflake_decode(-1);
\echo :SQLSTATE
SELECT snowflake_time(9007199254740992, 'js53');
\echo :SQLSTATE
SELECT snowflake_time(9223372036854775807, 'time=63 machine=0 sequence=0');
\echo :SQLSTATE
SELECT snowflake_compose('2026-01-01', 1024, 0);
\echo :SQLSTATE
SELECT snowflake_compose('2026-01-01', 0, 4096);
SELECT snowflake_compose('2024-12-31 23:59:59.999999', 0, 0);
\echo :SQLSTATE
\set VERBOSITY terse
SELECT snowflake_compose('2026-01-01', -1, 0);
SELECT snowflake_compose('2026-01-01', 0, -1);
SELECT snowflake_compose('2026-01-01', 1, 0, 'mastodon');
SELECT snowflake_compose('2094-09-07 15:47:35.552', 0, 0);
SELECT snowflake_compose('infinity', 0, 0);

-- With a layout they can be stored and indexed; a floor bounds an index scan.
CREATE TEMP TABLE events (id bigint PRIMARY KEY,
                          at timestamptz GENERATED ALWAYS AS (snowflake_time(id, 'default')) STORED);
SET enable_seqscan = off;
SET enable_bitmapscan = off;
EXPLAIN (COSTS OFF) SELECT * FROM events WHERE id >= snowflake_floor(now());

-- A layout that a call names must be the server's, in any spelling.  test/t/045_named_layouts.pl has other servers.
SELECT snowflake_next('default') < snowflake_next() AND snowflake_next() < snowflake_next(layout => 'epoch=2025-01-01')
       AS one_generator;
SELECT snowflake_next(NULL);
\set VERBOSITY sqlstate
SELECT count(snowflake_next(layout)) FROM unnest('{default, default, js53}'::snowflake_layout[]) layout;
