-- The database's record, which src/snowflake/record.c keeps.  Sequences reach a standby, a dump and
-- pg_upgrade, and no rollback takes them back.  Whoever dumps the database must be able to read them.

CREATE SCHEMA idgen_catalog;
COMMENT ON SCHEMA idgen_catalog IS 'idgen''s own records';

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

-- Default privileges may have let others call setval(), which would move the whole server's IDs.
DO $$
DECLARE
	granted record;
BEGIN
	FOR granted IN
		SELECT DISTINCT oid::pg_catalog.regclass AS name,
			coalesce(nullif(grantee, 0::pg_catalog.oid)::pg_catalog.regrole::pg_catalog.text, 'PUBLIC') AS grantee
		FROM pg_catalog.pg_class, pg_catalog.aclexplode(relacl)
		WHERE relnamespace = 'idgen_catalog'::pg_catalog.regnamespace::pg_catalog.oid AND grantee <> relowner
	LOOP
		EXECUTE pg_catalog.format('REVOKE ALL ON SEQUENCE %s FROM %s', granted.name, granted.grantee);
	END LOOP;
END $$;
GRANT USAGE ON SCHEMA idgen_catalog TO PUBLIC;
GRANT SELECT ON ALL SEQUENCES IN SCHEMA idgen_catalog TO PUBLIC;
SELECT pg_catalog.pg_extension_config_dump('idgen_catalog.snowflake_horizon', '');
SELECT pg_catalog.pg_extension_config_dump('idgen_catalog.uuid_horizon', '');
SELECT pg_catalog.pg_extension_config_dump('idgen_catalog.hybrid_horizon', '');
SELECT pg_catalog.pg_extension_config_dump('idgen_catalog.lamport_horizon', '');
SELECT pg_catalog.pg_extension_config_dump('idgen_catalog.created_at', '');
SELECT pg_catalog.pg_extension_config_dump('idgen_catalog.last_holder', '');
SELECT pg_catalog.pg_extension_config_dump('idgen_catalog.last_timeline', '');

