-- The view idgen_leases, and what may be written through it.

CREATE FUNCTION idgen_leases_guard() RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
	IF NOT pg_has_role((SELECT relowner FROM pg_class WHERE oid = TG_RELID), 'USAGE') THEN
		RAISE insufficient_privilege USING MESSAGE = 'permission denied to change idgen_leases',
			DETAIL = 'Its rows keep servers from repeating each other''s IDs, and idgen maintains them.',
			HINT = 'Change it as the role that installed idgen.';
	END IF;
	RETURN NULL;
END $$;
COMMENT ON FUNCTION idgen_leases_guard() IS 'lets only the owner write idgen_leases';

-- include sql/extension/leases_view.sql

CREATE FUNCTION idgen_catalog.refuse_claim() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
	IF OLD.kind NOT IN ('lease', 'hold') OR TG_OP <> 'DELETE' AND (NEW.kind IN ('lease', 'hold')) IS NOT TRUE THEN
		RAISE feature_not_supported USING MESSAGE = 'cannot change rows of idgen_leases other than leases and holds',
			DETAIL = 'In the portable edition, the others only show the state of the generator.',
			HINT = 'Keep to the kinds "lease" and "hold", or call idgen_configure().';
	END IF;
	RETURN CASE TG_OP WHEN 'DELETE' THEN OLD ELSE NEW END;
END $$;
COMMENT ON FUNCTION idgen_catalog.refuse_claim() IS 'raises an error for a row that is in no table';

-- Triggers fire in the order of their names, so this comes before write_row, and the next before receive.
CREATE TRIGGER refuse_claim INSTEAD OF INSERT OR UPDATE OR DELETE ON idgen_leases
	FOR EACH ROW EXECUTE FUNCTION idgen_catalog.refuse_claim();
COMMENT ON TRIGGER refuse_claim ON idgen_leases IS 'keeps the generator''s rows from being changed';

CREATE FUNCTION idgen_catalog.normalize_lease() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
	NEW.layout := idgen_catalog.canonical_layout(NEW.layout);
	RETURN NEW;
END $$;
COMMENT ON FUNCTION idgen_catalog.normalize_lease() IS 'checks a row''s layout, and makes it canonical';

CREATE TRIGGER normalize BEFORE INSERT OR UPDATE OF layout ON idgen_catalog.leases
	FOR EACH ROW EXECUTE FUNCTION idgen_catalog.normalize_lease();
COMMENT ON TRIGGER normalize ON idgen_catalog.leases IS 'lets stored layouts be compared as text';
ALTER TABLE idgen_catalog.leases ENABLE ALWAYS TRIGGER normalize;
