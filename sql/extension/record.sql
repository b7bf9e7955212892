-- All that idgen stores is in a schema of its own, out of the way of tools that go through the user's.

-- Some dumps, such as Rails' schema.rb, create every schema before the extensions.  An empty one is made anew, as its
-- owner could tamper with what is put there.  One that holds anything is an error.
DROP SCHEMA IF EXISTS idgen_catalog RESTRICT;
CREATE SCHEMA idgen_catalog;
COMMENT ON SCHEMA idgen_catalog IS 'idgen''s own tables and sequences';

-- The database's record, which src/snowflake/record.c keeps.  Sequences reach a standby, a dump and
-- pg_upgrade, and no rollback takes them back.

CREATE SEQUENCE idgen_catalog.snowflake_horizon MINVALUE 0;
CREATE SEQUENCE idgen_catalog.uuid_horizon MINVALUE 0;
CREATE SEQUENCE idgen_catalog.hybrid_horizon MINVALUE 0;
CREATE SEQUENCE idgen_catalog.lamport_horizon MINVALUE 0;
CREATE SEQUENCE idgen_catalog.created_at MINVALUE 0;
CREATE SEQUENCE idgen_catalog.last_holder MINVALUE 0;
CREATE SEQUENCE idgen_catalog.last_timeline MINVALUE 0;

COMMENT ON SEQUENCE idgen_catalog.snowflake_horizon IS 'above every Snowflake ID drawn in this database';
COMMENT ON SEQUENCE idgen_catalog.uuid_horizon IS 'above every version 7 UUID and ULID drawn in this database';
COMMENT ON SEQUENCE idgen_catalog.hybrid_horizon IS 'above every hybrid timestamp drawn in this database';
COMMENT ON SEQUENCE idgen_catalog.lamport_horizon IS 'above every Lamport timestamp drawn in this database';
COMMENT ON SEQUENCE idgen_catalog.created_at IS 'when this record began';
COMMENT ON SEQUENCE idgen_catalog.last_holder IS 'the machine ID and the server that last drew IDs here';
COMMENT ON SEQUENCE idgen_catalog.last_timeline IS 'that server''s system identifier and timeline';

SELECT pg_catalog.pg_extension_config_dump('idgen_catalog.snowflake_horizon', '');
SELECT pg_catalog.pg_extension_config_dump('idgen_catalog.uuid_horizon', '');
SELECT pg_catalog.pg_extension_config_dump('idgen_catalog.hybrid_horizon', '');
SELECT pg_catalog.pg_extension_config_dump('idgen_catalog.lamport_horizon', '');
SELECT pg_catalog.pg_extension_config_dump('idgen_catalog.created_at', '');
SELECT pg_catalog.pg_extension_config_dump('idgen_catalog.last_holder', '');
SELECT pg_catalog.pg_extension_config_dump('idgen_catalog.last_timeline', '');

