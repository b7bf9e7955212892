-- The old table's rows and the users' views move to the new view.

INSERT INTO idgen_leases SELECT * FROM idgen_catalog.idgen_leases;

CREATE FUNCTION idgen_catalog.rebind_view(view oid, query text) RETURNS void
	AS 'MODULE_PATHNAME', 'idgen_rebind_view' LANGUAGE C VOLATILE STRICT SET search_path = pg_catalog, pg_temp;
REVOKE ALL ON FUNCTION idgen_catalog.rebind_view(oid, text) FROM PUBLIC;
SELECT idgen_catalog.rebind_view(oid, query) FROM idgen_catalog.dependent_views;
DROP FUNCTION idgen_catalog.rebind_view(oid, text);

ALTER EXTENSION idgen DROP TABLE idgen_catalog.idgen_leases;
DROP TABLE idgen_catalog.dependent_views, idgen_catalog.idgen_leases;

COMMENT ON FUNCTION idgen_leases_guard() IS 'lets only the database''s owner and superusers write idgen_leases';
COMMENT ON FUNCTION idgen_leases_receive() IS 'drops a replicated row that the table has already';

