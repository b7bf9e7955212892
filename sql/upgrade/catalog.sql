-- The old table's rows and the users' views move to the new view.

INSERT INTO idgen_leases SELECT * FROM idgen_catalog.idgen_leases;

-- A script may replace only the extension's own objects, so each view is one for a moment.
DO $$
DECLARE
	dependent record;
BEGIN
	FOR dependent IN SELECT * FROM idgen_catalog.dependent_views LOOP
		EXECUTE pg_catalog.format(
			'ALTER EXTENSION idgen ADD VIEW %1$s; CREATE OR REPLACE VIEW %1$s %2$s AS %3$s;
			 ALTER EXTENSION idgen DROP VIEW %1$s', dependent.oid::pg_catalog.regclass,
			CASE WHEN dependent.options IS NOT NULL THEN pg_catalog.format('WITH (%s)', dependent.options) END,
			dependent.query);
	END LOOP;
END $$;

ALTER EXTENSION idgen DROP TABLE idgen_catalog.idgen_leases;
DROP TABLE idgen_catalog.dependent_views, idgen_catalog.idgen_leases;

COMMENT ON FUNCTION idgen_leases_guard() IS 'lets only the database''s owner and superusers write idgen_leases';
COMMENT ON FUNCTION idgen_leases_receive() IS 'drops a replicated row that the table has already';

