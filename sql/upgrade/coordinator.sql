-- A dump has the differences from the privileges that a script last set, and those name the functions' old owner.  So
-- set them again, but not where users have granted any: dumps would then leave those grants out.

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
			EXECUTE pg_catalog.format('REVOKE ALL ON FUNCTION %s FROM PUBLIC', signature);
		END IF;
	END LOOP;
END $$;

