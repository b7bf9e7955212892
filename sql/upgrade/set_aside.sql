-- The table idgen_leases makes way for a view.  The users' views on it are noted now, while it goes by that name.

-- With this search_path all of the users' names are qualified, so no object that is made meanwhile can stand in.
CREATE FUNCTION idgen_catalog.query_of(view oid) RETURNS text
	SET search_path = pg_catalog, pg_temp RETURN pg_catalog.pg_get_viewdef(view);

CREATE TABLE idgen_catalog.dependent_views AS
SELECT oid, idgen_catalog.query_of(oid) AS query
FROM pg_catalog.pg_class
WHERE relkind IN ('v', 'm') AND oid IN (
	SELECT ev_class FROM pg_catalog.pg_rewrite JOIN pg_catalog.pg_depend ON objid = pg_rewrite.oid
	WHERE classid = 'pg_catalog.pg_rewrite'::pg_catalog.regclass::pg_catalog.oid
		AND refclassid = 'pg_catalog.pg_class'::pg_catalog.regclass::pg_catalog.oid
		AND refobjid = 'idgen_leases'::pg_catalog.regclass::pg_catalog.oid);

DROP FUNCTION idgen_catalog.query_of(oid);
ALTER TABLE idgen_leases SET SCHEMA idgen_catalog;

