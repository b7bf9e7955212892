-- Built by make from the files in sql/upgrade, and those in sql/extension that are new since 0.1.0.
\echo Use "ALTER EXTENSION idgen UPDATE" to load this file. \quit

-- This script runs the extension's objects as a superuser, so nobody else must have been able to change them.
DO $$
DECLARE
	owner pg_catalog.name;
BEGIN
	SELECT rolname INTO owner
	FROM pg_catalog.pg_extension e, pg_catalog.pg_depend member, pg_catalog.pg_shdepend owning, pg_catalog.pg_roles r,
		pg_catalog.pg_database d
	WHERE e.extname = 'idgen' AND member.refclassid = e.tableoid AND member.refobjid = e.oid AND member.deptype = 'e'
		AND d.datname = pg_catalog.current_database() AND owning.dbid = d.oid AND owning.classid = member.classid
		AND owning.objid = member.objid AND owning.deptype = 'o' AND r.oid = owning.refobjid AND NOT r.rolsuper;
	IF FOUND THEN
		RAISE insufficient_privilege USING MESSAGE = 'cannot update idgen while an ordinary role owns its objects',
			DETAIL = pg_catalog.format('They belong to "%s", which is no superuser.', owner),
			HINT = 'Make that role a superuser for the update, or give the objects to one with REASSIGN OWNED.';
	END IF;
END $$;

