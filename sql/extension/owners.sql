-- A superuser who installs idgen may not stay one.  So what has a superuser's powers goes to the role that always is.
-- This comes last in the script, so that it misses nothing.
DO $$
DECLARE
	member record;
BEGIN
	FOR member IN
		SELECT o.type, o.identity
		FROM pg_catalog.pg_extension e, pg_catalog.pg_depend d, pg_catalog.pg_identify_object(d.classid, d.objid, 0) o
		WHERE e.extname = 'idgen' AND d.refclassid = e.tableoid AND d.refobjid = e.oid AND d.deptype = 'e'
			AND (o.type = 'schema' OR o.type = 'event trigger' OR o.schema = 'idgen_catalog' AND o.type <> 'type'
				OR o.type = 'type' AND d.objid IN (SELECT reltype FROM pg_catalog.pg_class WHERE relkind = 'c')
				OR o.type = 'function' AND d.objid IN (SELECT oid FROM pg_catalog.pg_proc WHERE prosecdef))
	LOOP
		EXECUTE pg_catalog.format('ALTER %s %s OWNER TO %s', member.type, member.identity,
			10::pg_catalog.oid::pg_catalog.regrole);
	END LOOP;
END $$;
