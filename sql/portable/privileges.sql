-- Who may do what.  Managed services often set default privileges that let their API's roles into every new object, so
-- all grants are made afresh.  Functions in idgen_catalog run with the caller's rights, unless any role may call them.

CREATE OR REPLACE FUNCTION idgen_catalog.set_privileges(is_first boolean) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
	restricted text := (SELECT string_agg(oid::regprocedure::text, ', ') FROM pg_proc
		WHERE oid = ANY (idgen_catalog.members()) AND proname ~ '^idgen_(lease_|configure|accept_layout|remove|move_)');
	-- A restore without privileges leaves no list of them.
	views text := (SELECT string_agg(oid::regclass::text, ', ') FROM pg_class WHERE (is_first OR relacl IS NULL)
		AND relnamespace = idgen_catalog.home() AND relname IN ('idgen_status', 'idgen_leases'));
	role text;
	relation regclass;
BEGIN
	-- A later run keeps what the owner has granted since.
	FOR role IN
		SELECT DISTINCT coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC') FROM pg_default_acl, aclexplode(defaclacl)
		WHERE defaclrole = quote_ident(current_user)::regrole AND grantee <> defaclrole
	LOOP
		EXECUTE format('REVOKE ALL ON SCHEMA idgen_catalog FROM %1$s;
			REVOKE ALL ON ALL TABLES IN SCHEMA idgen_catalog FROM %1$s;
			REVOKE ALL ON ALL SEQUENCES IN SCHEMA idgen_catalog FROM %1$s', role);
		IF is_first THEN
			EXECUTE format('REVOKE ALL ON FUNCTION %2$s FROM %1$s; REVOKE ALL ON %3$s FROM %1$s',
				role, restricted, views);
		END IF;
	END LOOP;

	GRANT USAGE ON SCHEMA idgen_catalog TO PUBLIC;
	GRANT EXECUTE ON ALL ROUTINES IN SCHEMA idgen_catalog TO PUBLIC;

	-- A trigger needs no privilege to fire.  With one, any role could hang this on its own table, and write leases.
	REVOKE ALL ON FUNCTION idgen_catalog.receive_lease() FROM PUBLIC;
	GRANT SELECT ON ALL TABLES IN SCHEMA idgen_catalog TO PUBLIC;
	GRANT SELECT ON ALL SEQUENCES IN SCHEMA idgen_catalog TO PUBLIC;
	GRANT USAGE ON SEQUENCE idgen_catalog.open_tick TO PUBLIC;
	IF is_first THEN
		EXECUTE format('GRANT EXECUTE ON ROUTINE %s TO PUBLIC', array_to_string(idgen_catalog.members(), ', '));
	END IF;
	EXECUTE concat('REVOKE ALL ON FUNCTION ', restricted, ' FROM PUBLIC;', 'GRANT SELECT ON ' || views || ' TO PUBLIC');

	-- Under pg_tle these belong to an extension, whose data a dump leaves out unless it is told.  Each call
	-- updates the extension's row, which one command cannot do twice.
	FOR relation IN
		SELECT c.oid FROM pg_class c JOIN pg_depend d ON d.objid = c.oid
		WHERE is_first AND c.relnamespace = 'idgen_catalog'::regnamespace AND c.relkind IN ('r', 'S')
			AND c.relpersistence = 'p' AND d.classid = 'pg_class'::regclass AND d.deptype = 'e'
	LOOP
		PERFORM pg_extension_config_dump(relation, '');
	END LOOP;
END $$;
COMMENT ON FUNCTION idgen_catalog.set_privileges IS 'the last step of an installation';
