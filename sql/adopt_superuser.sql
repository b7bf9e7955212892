-- The cases of idgen_adopt() that need a superuser to set them up, or the extension itself.
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS idgen;
CREATE SCHEMA adopt;
SET search_path = adopt, public;
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never

-- Without sizes, and the text of views, which vary between releases.
CREATE FUNCTION report(tbl regclass, col name, dry_run boolean DEFAULT false) RETURNS SETOF text LANGUAGE sql AS $$
  SELECT kind || ': ' || regexp_replace(regexp_replace(regexp_replace(message, '\(\d+ \w+ with', '(N with'),
    ' AS\n.*', ' AS ...'), 'idgen_[0-9a-f]{16}', 'idgen_OLD')
  FROM idgen_adopt(tbl => tbl, col => col, dry_run => dry_run) $$;
CREATE FUNCTION statements(tbl regclass, col name) RETURNS SETOF text LANGUAGE sql AS $$
  SELECT substr(line, 12) FROM report(tbl, col) line WHERE line LIKE 'statement: %' $$;
CREATE FUNCTION warnings(tbl regclass, col name, pattern text) RETURNS SETOF text LANGUAGE sql AS $$
  SELECT substr(line, 10) FROM report(tbl, col, true) line WHERE line ~ ('^warning: .*' || pattern) $$;

SET client_min_messages = error;

-- A remote table is out of reach, and a foreign key comes back with its triggers enabled.
CREATE TABLE plain (id serial PRIMARY KEY);
CREATE TABLE copies (id int REFERENCES plain);
CREATE FOREIGN DATA WRAPPER regress_idgen_wrapper;
CREATE SERVER regress_idgen_server FOREIGN DATA WRAPPER regress_idgen_wrapper;
CREATE FOREIGN TABLE far_copies () INHERITS (copies) SERVER regress_idgen_server;
ALTER TABLE copies DISABLE TRIGGER ALL;
SELECT warnings('plain', 'id', 'Foreign');
DROP FOREIGN DATA WRAPPER regress_idgen_wrapper CASCADE;

-- An extension's view cannot be made again.
CREATE VIEW member AS TABLE plain;
ALTER EXTENSION idgen ADD VIEW member;
SELECT * FROM idgen_adopt('plain', 'id');
ALTER EXTENSION idgen DROP VIEW member;

-- A trial's failure that is no fault of the definition comes as it is.
INSERT INTO plain DEFAULT VALUES;
CREATE FUNCTION no_room() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
CREATE EVENT TRIGGER regress_idgen_no_room ON ddl_command_start WHEN TAG IN ('CREATE VIEW') EXECUTE FUNCTION no_room();
SELECT * FROM idgen_adopt('plain', 'id');
\echo :SQLSTATE
DROP EVENT TRIGGER regress_idgen_no_room;
SELECT *, pg_typeof(id) FROM member;

-- The extension's IDs come from no sequence, so the session is left with no last value.
SELECT count(*) > 0 FROM idgen_adopt('plain', 'id');
INSERT INTO plain DEFAULT VALUES;
SELECT count(*) FROM pg_trigger WHERE tgrelid = 'copies'::regclass AND tgenabled <> 'O';
SELECT lastval();

-- The functions in C check their arguments too.
SELECT idgen_catalog.largest_id('member', 'id');
SELECT idgen_catalog.key_layout('plain', 'nothing') = 'default';

-- An ordinary owner.
CREATE ROLE regress_idgen_owner;
CREATE ROLE regress_idgen_writers;
CREATE ROLE regress_idgen_writer IN ROLE regress_idgen_writers;
CREATE ROLE regress_idgen_viewer;
GRANT USAGE ON SCHEMA adopt TO PUBLIC;
GRANT CREATE ON SCHEMA adopt TO regress_idgen_owner;
SET ROLE regress_idgen_owner;
\set VERBOSITY terse
SELECT * FROM idgen_adopt('plain', 'id', true);
SELECT idgen_catalog.largest_id('plain', 'id');
\set VERBOSITY default
CREATE TABLE owned (id serial PRIMARY KEY, note text);
CREATE VIEW owned_view AS TABLE owned;
GRANT INSERT (note) ON owned TO regress_idgen_writers;
GRANT INSERT ON owned_view TO regress_idgen_viewer WITH GRANT OPTION;
SET ROLE regress_idgen_viewer;
GRANT INSERT ON owned_view TO regress_idgen_writer;
RESET ROLE;
CREATE TABLE not_owned (id int REFERENCES owned);
ALTER TABLE not_owned OWNER TO regress_idgen_viewer;
ALTER TABLE owned ADD FOREIGN KEY (id) REFERENCES plain;
REVOKE EXECUTE ON FUNCTION snowflake_next() FROM PUBLIC;
REVOKE CREATE ON SCHEMA adopt FROM regress_idgen_owner;
SET ROLE regress_idgen_owner;
SELECT * FROM idgen_adopt('owned', 'id');

-- A superuser can give the new default to all who insert.
RESET ROLE;
ALTER TABLE owned DROP CONSTRAINT owned_id_fkey;
REVOKE GRANT OPTION FOR INSERT ON owned_view FROM regress_idgen_viewer CASCADE;
SELECT statements('owned', 'id');
SET ROLE regress_idgen_writer;
INSERT INTO owned (note) VALUES ('by a group');
SET ROLE regress_idgen_viewer;
INSERT INTO owned_view (note) VALUES ('by a view');
RESET ROLE;
SELECT note FROM owned WHERE id > 2 ^ 53 ORDER BY id;
GRANT EXECUTE ON FUNCTION snowflake_next() TO PUBLIC;

-- No policy hides a row from the check of a foreign key.
GRANT CREATE ON SCHEMA adopt TO regress_idgen_owner;
CREATE TABLE tenants (id int PRIMARY KEY);
CREATE TABLE leases (id int REFERENCES tenants);
INSERT INTO tenants VALUES (1);
INSERT INTO leases VALUES (1);
ALTER TABLE leases OWNER TO regress_idgen_owner;
ALTER TABLE tenants OWNER TO regress_idgen_owner, ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
SET ROLE regress_idgen_owner;
SELECT statements('tenants', 'id');
SELECT count(*) FROM tenants;
RESET ROLE;

-- Nor the largest ID from its check.
CREATE TABLE hidden AS SELECT 9223372036854775807 AS id;
ALTER TABLE hidden OWNER TO regress_idgen_owner, ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
SET ROLE regress_idgen_owner;
\set VERBOSITY terse
SELECT * FROM idgen_adopt('hidden', 'id');
SELECT count(*) FROM hidden;
RESET ROLE;

DROP SCHEMA adopt CASCADE;
DROP OWNED BY regress_idgen_owner, regress_idgen_writers, regress_idgen_viewer;
DROP ROLE regress_idgen_owner, regress_idgen_writer, regress_idgen_writers, regress_idgen_viewer;
