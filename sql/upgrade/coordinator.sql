-- The database's owner may lease.  But a GRANT in a script makes all of a function's privileges the extension's own,
-- which dumps leave out.  So a function on which users have granted any stays as it is.

DO $$
DECLARE
	signature pg_catalog.regprocedure;
BEGIN
	FOREACH signature IN ARRAY ARRAY[
		'idgen_lease_acquire(text, snowflake_layout, interval, integer, integer, timestamptz, uuid, text, integer[],
			timestamptz)',
		'idgen_lease_renew(uuid, interval, timestamptz, uuid, boolean)',
		'idgen_lease_release(uuid, bigint)', 'idgen_lease_hold(interval)']
	LOOP
		IF NOT EXISTS (SELECT FROM pg_catalog.pg_proc, pg_catalog.aclexplode(proacl)
			WHERE oid OPERATOR(pg_catalog.=) signature AND grantee OPERATOR(pg_catalog.<>) proowner)
		THEN
			EXECUTE pg_catalog.format('GRANT EXECUTE ON FUNCTION %s TO pg_database_owner', signature);
		END IF;
	END LOOP;
END $$;

