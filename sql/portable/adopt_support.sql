-- What adopt_checks.sql needs of the portable edition.  It also calls lowest_next_id(), in status.sql.

CREATE FUNCTION idgen_catalog.key_layout(tbl regclass, col name) RETURNS snowflake_layout STRICT BEGIN ATOMIC
	SELECT idgen_catalog.column_epoch(tbl, col);
	SELECT idgen_catalog.configured_layout();
END;
COMMENT ON FUNCTION idgen_catalog.key_layout IS
	'the database''s layout, or an error if the column''s default names another';

-- SQL cannot read past a policy that is forced on the owner.
CREATE FUNCTION idgen_catalog.largest_id(tbl regclass, col name) RETURNS bigint
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp SET row_security = off AS $$
DECLARE
	largest bigint;
BEGIN
	IF row_security_active(tbl) THEN
		RAISE insufficient_privilege USING MESSAGE = format('row-level security can hide the largest ID of table "%s"',
				(SELECT relname FROM pg_class WHERE oid = tbl)),
			DETAIL = 'The table''s policies apply to this role.',
			HINT = 'Call as a role with BYPASSRLS, or use ALTER TABLE ... NO FORCE ROW LEVEL SECURITY for the time.';
	END IF;
	EXECUTE format('SELECT max(%I)::bigint FROM %s', col, tbl) INTO largest;
	RETURN largest;
END $$;
COMMENT ON FUNCTION idgen_catalog.largest_id IS 'the largest value in a column, or an error if a policy could hide it';

CREATE FUNCTION idgen_catalog.how_to_switch(layout text) RETURNS text STABLE
RETURN format('with idgen_configure(layout => %L), or with idgen_accept_layout() if this database has issued IDs',
	layout);
COMMENT ON FUNCTION idgen_catalog.how_to_switch IS 'the end of a hint that advises another layout';
