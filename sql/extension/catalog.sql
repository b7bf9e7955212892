-- Who may do what in idgen_catalog.  Anyone who can dump the database must be able to read it, and the database's owner
-- to restore it; src/snowflake/catalog.h says how far idgen trusts what it then finds.  The objects stay the
-- superuser's.  An owner of the tables could hang code on them, which a superuser would then run.

-- Default privileges may have let others in, and in a superuser's database idgen believes what it finds.
DO $$
DECLARE
	granted record;
BEGIN
	FOR granted IN
		SELECT DISTINCT coalesce(nullif(grantee, 0::pg_catalog.oid)::pg_catalog.regrole::pg_catalog.text, 'PUBLIC') AS role
		FROM pg_catalog.pg_default_acl, pg_catalog.aclexplode(defaclacl)
		WHERE grantee OPERATOR(pg_catalog.<>) defaclrole
	LOOP
		EXECUTE pg_catalog.format('REVOKE ALL ON SCHEMA idgen_catalog FROM %1$s;
			REVOKE ALL ON ALL TABLES IN SCHEMA idgen_catalog FROM %1$s;
			REVOKE ALL ON ALL SEQUENCES IN SCHEMA idgen_catalog FROM %1$s;
			REVOKE ALL ON ALL FUNCTIONS IN SCHEMA idgen_catalog FROM %1$s', granted.role);
	END LOOP;
END $$;

REVOKE ALL ON ALL FUNCTIONS IN SCHEMA idgen_catalog FROM PUBLIC;
GRANT EXECUTE ON FUNCTION idgen_catalog.all_rows, idgen_catalog.time_text, idgen_catalog.base_type TO PUBLIC;
GRANT EXECUTE ON ROUTINE idgen_catalog.note_past_id, idgen_catalog.note_column, idgen_catalog.column_epoch,
	idgen_catalog.backfill_check_table, idgen_catalog.backfill_check_columns, idgen_catalog.backfill_check_reach,
	idgen_catalog.backfill_check_times, idgen_catalog.backfill_begin, idgen_catalog.backfill_target,
	idgen_catalog.backfill_batches, idgen_catalog.backfill_store, idgen_catalog.backfill_pass,
	idgen_catalog.backfill_locked, idgen_catalog.backfill_try, idgen_catalog.backfill_wait TO PUBLIC;
GRANT USAGE ON SCHEMA idgen_catalog TO PUBLIC;
GRANT SELECT ON idgen_catalog.claims, idgen_catalog.leases, idgen_catalog.past_ids, idgen_leases TO PUBLIC;
GRANT INSERT, UPDATE, DELETE ON idgen_leases TO pg_database_owner;
GRANT INSERT, UPDATE, DELETE, TRUNCATE ON idgen_catalog.claims, idgen_catalog.leases TO pg_database_owner;
GRANT SELECT ON ALL SEQUENCES IN SCHEMA idgen_catalog TO PUBLIC;
GRANT UPDATE ON ALL SEQUENCES IN SCHEMA idgen_catalog TO pg_database_owner;

-- A tool that empties every table of the database must not fail on this one.  It removes the rows that had the IDs too.
GRANT INSERT, DELETE, TRUNCATE ON idgen_catalog.past_ids TO pg_database_owner;

SELECT pg_catalog.pg_extension_config_dump('idgen_catalog.claims', '');
SELECT pg_catalog.pg_extension_config_dump('idgen_catalog.leases', '');

