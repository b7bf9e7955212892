-- The table idgen_leases makes way for a view.  The users' views on it are noted now, while it goes by that name.

CREATE TABLE idgen_catalog.dependent_views AS
SELECT oid, pg_catalog.pg_get_viewdef(oid) AS query
FROM pg_catalog.pg_class
WHERE relkind IN ('v', 'm') AND oid IN (
	SELECT ev_class FROM pg_catalog.pg_rewrite JOIN pg_catalog.pg_depend ON objid = pg_rewrite.oid
	WHERE classid = 'pg_catalog.pg_rewrite'::pg_catalog.regclass::pg_catalog.oid
		AND refclassid = 'pg_catalog.pg_class'::pg_catalog.regclass::pg_catalog.oid
		AND refobjid = 'idgen_leases'::pg_catalog.regclass::pg_catalog.oid);

ALTER TABLE idgen_leases SET SCHEMA idgen_catalog;

