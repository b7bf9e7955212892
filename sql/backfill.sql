-- Both editions run this file.
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS idgen;
\set SHOW_CONTEXT never
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
CREATE SCHEMA backfill;
SET search_path = backfill, public;

-- Rows in no order get their own times and the reserved machine ID.  Those with an ID keep it.
CREATE TABLE events (id bigint UNIQUE, at timestamptz, n int);
INSERT INTO events
SELECT CASE WHEN n % 10 = 0 THEN n END, timestamptz '2025-06-01' + n * 7919 % 5003 * interval '333 microseconds', n
FROM generate_series(1, 5000) n;
SELECT idgen_backfill(tbl => 'events', id_column => 'id', time_column => 'at');
SELECT count(*) FILTER (WHERE id = n) AS kept,
       count(*) FILTER (WHERE (created_at, machine_id) = (date_trunc('milliseconds', at), 1023)) AS filled
FROM events, snowflake_decode(id);
SELECT array_agg(n ORDER BY id) = array_agg(n ORDER BY at) AS in_order FROM events WHERE id <> n;
SELECT idgen_backfill('events', 'id', 'at');

-- Again, for new rows with the same times.
INSERT INTO events (at, n) SELECT at, -n FROM events;
SELECT idgen_backfill('events', 'id', 'at');
SELECT count(DISTINCT id), bool_and(snowflake_time(id) = date_trunc('milliseconds', at)) AS on_time
FROM events WHERE n < 0;

-- Ties spill over, pushing later rows along and stepping over IDs that are in the column but on no record.
CREATE TABLE ties (id bigint, at timestamptz);
INSERT INTO ties SELECT snowflake_compose('2025-03-01 00:00:00.001', 1023, n) FROM generate_series(0, 3000) n;
INSERT INTO ties VALUES (NULL, '2025-03-01 00:00:00.002'), (NULL, '2025-03-01 00:00:01');
INSERT INTO ties SELECT NULL, '2025-03-01' FROM generate_series(1, 20000);
SELECT idgen_backfill('ties', 'id', 'at');
SELECT at, count(DISTINCT id), snowflake_time(min(id)) AS first, snowflake_time(max(id)) AS last
FROM ties GROUP BY at ORDER BY at;
SELECT count(*) = count(DISTINCT id) AS distinct FROM ties;

-- No ID comes again: not in another table, after a DELETE or a rollback, or from snowflake_at().
CREATE TABLE given (id bigint PRIMARY KEY);
CREATE TABLE twin AS SELECT NULL::bigint AS id, at FROM events;
INSERT INTO given SELECT id FROM events;
CALL idgen_backfill_in_batches('twin', 'id', 'at', batch_size => 700);
INSERT INTO given SELECT id FROM twin;
DELETE FROM twin;
INSERT INTO twin SELECT NULL, at FROM events;
BEGIN;
SELECT idgen_backfill('twin', 'id', 'at');
SELECT array_agg(id) AS undone FROM twin \gset
ROLLBACK;
INSERT INTO given SELECT unnest(:'undone'::bigint[]);
SELECT idgen_backfill('twin', 'id', 'at');
INSERT INTO given SELECT id FROM twin;
INSERT INTO given SELECT snowflake_at(at) FROM events ORDER BY at;
SELECT count(*) FROM given;

-- Batches are transactions of their own, at READ COMMITTED, and IDs follow the times across them.
UPDATE twin SET id = NULL;
ALTER TABLE twin ADD CHECK (id IS NULL OR current_setting('transaction_isolation') = 'read committed');
SET default_transaction_isolation = 'repeatable read';
CALL idgen_backfill_in_batches('twin', 'id', 'at');
RESET default_transaction_isolation;
SELECT count(DISTINCT xmin::text) AS transactions, array_agg(at ORDER BY id) = array_agg(at ORDER BY at) AS in_order
FROM twin;

-- The record grows with neither the rows of a backfill nor its batches.
CREATE TABLE spread AS
SELECT NULL::bigint AS id, timestamptz '2025-08-01' + n * 7919 % 20011 * interval '1 minute' AS at
FROM generate_series(1, 20000) n;
SELECT count(*) AS before FROM idgen_catalog.past_ids \gset
CALL idgen_backfill_in_batches('spread', 'id', 'at', 500);
SELECT count(*) - :before AS counters FROM idgen_catalog.past_ids;

-- Calls in no order get their own times too.
WITH drawn AS ((SELECT snowflake_at(at) AS id, at FROM spread LIMIT 600) UNION ALL TABLE spread)
SELECT count(DISTINCT id), bool_and(snowflake_time(id) = at) AS on_time FROM drawn;

-- snowflake_at() takes the present, but no time that an ID cannot carry.
SELECT snowflake_time(snowflake_at(now())) = date_trunc('milliseconds', now()) AS present, snowflake_at(NULL);
SELECT snowflake_decode(snowflake_at('2025-01-01'));
\set VERBOSITY terse
SELECT snowflake_at('2024-12-31 23:59:59.999999');
SELECT snowflake_at('-infinity');
SELECT snowflake_at('2094-01-01');
SELECT snowflake_at('infinity');
\set VERBOSITY default
BEGIN READ ONLY;
SELECT snowflake_at(now());
ROLLBACK;

-- Nobody can use up the IDs of the future.
SELECT count(*) AS before FROM idgen_catalog.past_ids \gset
SELECT idgen_catalog.note_past_id(snowflake_compose('2094-01-01', 1023, 4095));
SELECT count(*) - :before AS counters FROM idgen_catalog.past_ids;

-- A date or timestamp is read in the session's time zone.  Names stay names, and domains count as their base.
CREATE DOMAIN key AS bigint CHECK (VALUE > 0);
CREATE DOMAIN day AS date;
CREATE TABLE "Odd; ""Table" ("The ID" key, "id" bigint, "select" day, "a'b%s" timestamp);
INSERT INTO "Odd; ""Table" SELECT NULL, NULL, '2025-06-01', '2025-06-01 12:00' FROM generate_series(1, 2);
SET TimeZone = 'Asia/Tokyo';
SELECT idgen_backfill('"Odd; ""Table"', 'The ID', 'select'), idgen_backfill('"Odd; ""Table"', 'id', 'a''b%s');
SET TimeZone = 'UTC';
SELECT snowflake_time("The ID"), snowflake_time(id) FROM "Odd; ""Table" ORDER BY id;

-- Partitions have the same ctids, and one at a time they still share the column.
CREATE TABLE parts (n int, id bigint, at timestamptz) PARTITION BY LIST (n);
CREATE TABLE part1 PARTITION OF parts FOR VALUES IN (1);
CREATE TABLE part2 (at timestamptz, id bigint, n int);
ALTER TABLE parts ATTACH PARTITION part2 FOR VALUES IN (2);
CREATE TABLE part3 PARTITION OF parts DEFAULT;
INSERT INTO parts SELECT n % 3, NULL, '2025-04-01' FROM generate_series(1, 7500) n;
SELECT idgen_backfill('part1', 'id', 'at');
SELECT idgen_backfill('parts', 'id', 'at');
INSERT INTO parts VALUES (2, NULL, '2025-06-01');
SELECT idgen_backfill('part2', 'id', 'at');
SELECT count(DISTINCT id) FROM parts;

-- Batches fetch rows by ctid.  One scan checks the times, one reads the IDs, and one finds the rows.
CREATE TABLE small AS SELECT NULL::bigint AS id, date '2025-04-01' AS at FROM generate_series(1, 20000);
BEGIN;
SELECT pg_stat_get_xact_numscans('small'::regclass) AS scans \gset
SELECT idgen_backfill('small', 'id', 'at');
SELECT pg_stat_get_xact_numscans('small'::regclass) - :scans AS scans;
COMMIT;

-- The statement triggers that fire are those of the table that is named.
CREATE TABLE audit (name name, rows bigint);
CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS
  $$BEGIN INSERT INTO audit SELECT TG_TABLE_NAME, count(*) FROM changed; RETURN NULL; END$$;
CREATE TRIGGER audit AFTER UPDATE ON part1 REFERENCING NEW TABLE changed EXECUTE FUNCTION audit();
INSERT INTO parts VALUES (1, NULL, '2025-06-01');
SELECT idgen_backfill('parts', 'id', 'at');
CREATE TRIGGER audit AFTER UPDATE ON parts REFERENCING NEW TABLE changed EXECUTE FUNCTION audit();
INSERT INTO parts VALUES (1, NULL, '2025-06-01'), (2, NULL, '2025-06-01');
SELECT idgen_backfill('parts', 'id', 'at');
SELECT name, sum(rows) FROM audit GROUP BY name;
DROP TRIGGER audit ON parts;

-- Children share the column too, up to the topmost table that has it.
CREATE TABLE dated (at date);
CREATE TABLE parent (id bigint) INHERITS (dated);
CREATE TABLE child () INHERITS (parent);
INSERT INTO parent VALUES ('2025-06-01');
INSERT INTO child VALUES ('2025-06-01');
SELECT idgen_backfill('parent', 'id', 'at');
CREATE TABLE sibling () INHERITS (parent);
INSERT INTO sibling VALUES ('2025-06-01');
SELECT idgen_backfill('sibling', 'id', 'at');
SELECT tableoid::regclass, snowflake_time(id) FROM parent ORDER BY id;

-- Rows move to the partition of their new ID.
CREATE TABLE by_id (id bigint, at date) PARTITION BY RANGE (id);
CREATE TABLE june PARTITION OF by_id FOR VALUES FROM (snowflake_floor('2025-06-01')) TO (snowflake_floor('2025-07-01'));
CREATE TABLE rest PARTITION OF by_id DEFAULT;
INSERT INTO by_id VALUES (NULL, '2025-06-30'), (NULL, '2025-07-01'), (snowflake_floor('2025-06-02'), NULL);
SELECT idgen_backfill('by_id', 'id', 'at');
SELECT tableoid::regclass, snowflake_time(id), at FROM by_id ORDER BY id;

-- Times that no ID can carry are all counted, and no row is filled.
CREATE TABLE bad (id bigint, at timestamptz);
INSERT INTO bad (at) VALUES ('2025-01-01'), (NULL), ('infinity'), ('-infinity'), ('2024-12-31 23:59:59.999999'),
  ('2019-03-04'), ('2020-01-01'), ('2094-09-07 15:47:35.552'), (now() + interval '1 hour');
INSERT INTO bad VALUES (1, NULL);
SELECT idgen_backfill('bad', 'id', 'at');
CALL idgen_backfill_in_batches('bad', 'id', 'at');
SELECT count(id) FROM bad;

-- The hint names an epoch only if one would help.
TRUNCATE bad;
INSERT INTO bad VALUES (NULL, NULL);
SELECT idgen_backfill('bad', 'id', 'at');
UPDATE bad SET at = '0044-03-15 BC';
SELECT idgen_backfill('bad', 'id', 'at');

-- Triggers fire.  One that moves other rows costs a pass; one that stops the update is an error.
CREATE TABLE busy (id bigint, at date, n int, touched int DEFAULT 0);
INSERT INTO busy (at, n) SELECT '2025-04-01', generate_series(1, 5000);
CREATE FUNCTION touch_last() RETURNS trigger LANGUAGE plpgsql AS
  $$BEGIN UPDATE busy SET touched = touched + 1 WHERE n = 5000; RETURN NULL; END$$;
CREATE TRIGGER touch AFTER UPDATE ON busy FOR EACH ROW WHEN (NEW.n = 1) EXECUTE FUNCTION touch_last();
SELECT idgen_backfill('busy', 'id', 'at');
SELECT count(DISTINCT id), sum(touched) FROM busy;

UPDATE busy SET id = NULL;
CREATE FUNCTION sabotage() RETURNS trigger LANGUAGE plpgsql AS
  $$BEGIN NEW.id := NULL; RETURN CASE NEW.n WHEN 2 THEN NEW END; END$$;
CREATE TRIGGER sabotage BEFORE UPDATE ON busy FOR EACH ROW WHEN (NEW.n IN (2, 3)) EXECUTE FUNCTION sabotage();
SELECT idgen_backfill('busy', 'id', 'at');
SELECT count(id) FROM busy;
CALL idgen_backfill_in_batches('busy', 'id', 'at');
SELECT count(id) FROM busy;
UPDATE busy SET id = NULL;

-- Nor can one that makes a new row for each that is filled keep it going.
DELETE FROM busy WHERE n > 2;
CREATE FUNCTION keep_version() RETURNS trigger LANGUAGE plpgsql AS
  $$BEGIN INSERT INTO busy VALUES (OLD.*); RETURN NULL; END$$;
CREATE TRIGGER keep_version AFTER UPDATE ON busy FOR EACH ROW WHEN (NEW.n = 1) EXECUTE FUNCTION keep_version();
SELECT idgen_backfill('busy', 'id', 'at');
CALL idgen_backfill_in_batches('busy', 'id', 'at');
CREATE RULE frozen AS ON UPDATE TO busy WHERE OLD.n < 0 DO INSTEAD NOTHING;
SELECT idgen_backfill('busy', 'id', 'at');

-- A rule that does more is no obstacle, and a temporary table none either.
CREATE TEMP TABLE ruled AS SELECT NULL::bigint AS id, date '2025-06-01' AS at;
CREATE RULE noted AS ON UPDATE TO ruled DO ALSO INSERT INTO audit VALUES ('ruled', 1);
SELECT idgen_backfill('ruled', 'id', 'at');
SELECT count(*) FROM audit WHERE name = 'ruled';

-- Bad arguments.
CREATE VIEW a_view AS TABLE events;
SELECT idgen_backfill('a_view', 'id', 'at');
SELECT idgen_backfill(0, 'id', 'at');
SELECT idgen_backfill('events', 'ID', 'at');
SELECT idgen_backfill('events', 'id', 'ctid');
SELECT idgen_backfill('events', 'n', 'at');
SELECT idgen_backfill('events', 'id', 'n');
SELECT idgen_backfill('events', NULL, 'at');
BEGIN READ ONLY;
SELECT idgen_backfill('events', 'id', 'at');
ROLLBACK;
CALL idgen_backfill_in_batches('events', NULL, 'at');
CALL idgen_backfill_in_batches('events', 'id', 'at', 0);
CALL idgen_backfill_in_batches('events', 'id', 'at', NULL);
BEGIN;
CALL idgen_backfill_in_batches('events', 'id', 'at');
ROLLBACK;

-- Only the owner may, and only if no row is hidden.
CREATE ROLE regress_idgen_owner;
GRANT regress_idgen_owner TO CURRENT_USER;
GRANT ALL ON SCHEMA backfill TO regress_idgen_owner, pg_database_owner;
ALTER TABLE events OWNER TO pg_database_owner;
GRANT ALL ON events TO regress_idgen_owner;
SET ROLE regress_idgen_owner;
SELECT idgen_backfill('events', 'id', 'at');
CREATE TABLE guarded AS SELECT NULL::bigint AS id, date '2025-06-01' AS at;
ALTER TABLE guarded ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
SELECT idgen_backfill('guarded', 'id', 'at');
ALTER TABLE guarded NO FORCE ROW LEVEL SECURITY;
SELECT idgen_backfill('guarded', 'id', 'at');
INSERT INTO guarded VALUES (NULL, '2025-06-01'), (snowflake_at('2025-06-01'), NULL);
CALL idgen_backfill_in_batches('guarded', 'id', 'at');
DELETE FROM idgen_catalog.past_ids;
RESET ROLE;

-- Owning the parent is enough.
ALTER TABLE parts OWNER TO regress_idgen_owner;
INSERT INTO parts VALUES (2, NULL, '2025-06-01');
SET ROLE regress_idgen_owner;
SELECT idgen_backfill('parts', 'id', 'at');
RESET ROLE;

DROP SCHEMA backfill CASCADE;
DROP ROLE regress_idgen_owner;
