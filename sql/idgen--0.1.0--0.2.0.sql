\echo Use "ALTER EXTENSION idgen UPDATE" to load this file. \quit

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

CREATE FUNCTION idgen_catalog.begin_record(has_values boolean) RETURNS void
	AS 'MODULE_PATHNAME', 'idgen_begin_record' LANGUAGE C VOLATILE STRICT;
SELECT idgen_catalog.begin_record(has_values => true);
DROP FUNCTION idgen_catalog.begin_record(boolean);

-- New columns of idgen_status.  The view is replaced, not dropped, so that views on it stay.

ALTER FUNCTION idgen_status() RENAME TO idgen_status_0_1_0;
CREATE FUNCTION idgen_status(
	OUT state text,
	OUT detail text,
	OUT machine_id integer,
	OUT layout snowflake_layout,
	OUT last_id bigint,
	OUT horizon timestamptz,
	OUT layout_ends_at timestamptz,
	OUT free_machine_ids integer,
	OUT holder text,
	OUT ids_issued bigint,
	OUT full_ticks bigint,
	OUT clock_steps_back bigint,
	OUT clock_steps_forward bigint,
	OUT time_waited interval,
	OUT refusals bigint,
	OUT mode text,
	OUT lease_remaining interval,
	OUT last_renewal_at timestamptz,
	OUT last_renewal_duration interval,
	OUT last_renewal_error text,
	OUT failed_renewals bigint,
	OUT ahead_by interval,
	OUT previous_machine_id integer,
	OUT machine_id_changed_at timestamptz)
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;
CREATE OR REPLACE VIEW idgen_status AS SELECT * FROM idgen_status();
DROP FUNCTION idgen_status_0_1_0();

COMMENT ON FUNCTION idgen_status() IS 'the row of the view idgen_status';
COMMENT ON COLUMN idgen_status.ahead_by IS 'how far the time in the next ID is ahead of the clock';
COMMENT ON COLUMN idgen_status.previous_machine_id IS 'the machine ID before the last change, or null';
COMMENT ON COLUMN idgen_status.machine_id_changed_at IS 'when the machine ID last changed, or null';
COMMENT ON COLUMN idgen_leases.valid_from IS 'the time in the holder''s IDs when it began to use the machine ID here';
