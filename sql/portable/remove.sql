-- Removing the portable edition.  No extension holds its objects together, so this finds them as PostgreSQL would.

-- The parts of an object are what goes along with it, such as a table's indexes and a view's rule.
CREATE FUNCTION idgen_catalog.own_objects() RETURNS TABLE (class oid, object oid)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
	WITH RECURSIVE routines(object) AS (
		SELECT unnest(idgen_catalog.members())::oid
		UNION ALL
		SELECT oid FROM pg_proc WHERE pronamespace = 'idgen_catalog'::regnamespace
	),
	domain(object) AS (
		SELECT oid FROM pg_type WHERE (typnamespace, typname) = (idgen_catalog.home(), 'snowflake_layout')
	),
	found(class, object) AS (
		SELECT 'pg_proc'::regclass::oid, object FROM routines
		UNION
		SELECT 'pg_type'::regclass, object FROM domain
		UNION
		SELECT tableoid, oid FROM pg_operator
		WHERE oprcode IN (TABLE routines) AND EXISTS (SELECT FROM domain WHERE object IN (oprleft, oprright))
		UNION
		SELECT tableoid, oid FROM pg_class
		WHERE relnamespace = idgen_catalog.home() AND relname IN ('idgen_status', 'idgen_leases')
		UNION
		SELECT classid, objid FROM pg_depend
		WHERE (refclassid, refobjid) = ('pg_namespace'::regclass, 'idgen_catalog'::regnamespace)
		UNION
		SELECT classid, objid FROM found JOIN pg_depend ON (refclassid, refobjid) = (class, object)
		WHERE deptype IN ('a', 'i')
	)
	TABLE found
$$;
COMMENT ON FUNCTION idgen_catalog.own_objects() IS 'all that idgen has made in this database, with its parts';

CREATE FUNCTION idgen_catalog.own_extension() RETURNS name STABLE
RETURN (SELECT extname FROM pg_depend JOIN pg_extension e ON (refclassid, refobjid) = (e.tableoid, e.oid)
	WHERE (classid, objid, deptype) = ('pg_type'::regclass, 'snowflake_layout'::regtype, 'e'));
COMMENT ON FUNCTION idgen_catalog.own_extension() IS 'the extension that pg_tle has made of this edition, or null';

CREATE FUNCTION idgen_catalog.check_nothing_depends() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
	needs text;
BEGIN
	-- A view depends on things through its rule.
	WITH own AS MATERIALIZED (SELECT * FROM idgen_catalog.own_objects())
	SELECT string_agg(DISTINCT format('%s depends on %s',
		coalesce(pg_describe_object('pg_class'::regclass, ev_class, 0), pg_describe_object(classid, objid, objsubid)),
		pg_describe_object(class, object, 0)), E'\n')
	INTO needs
	FROM own JOIN pg_depend ON (refclassid, refobjid) = (class, object)
		LEFT JOIN pg_rewrite r ON (classid, objid, rulename) = (r.tableoid, r.oid, '_RETURN')
	WHERE (classid, objid) NOT IN (TABLE own);

	IF needs IS NOT NULL THEN
		RAISE dependent_objects_still_exist USING MESSAGE = 'cannot remove idgen because other objects depend on it',
			DETAIL = needs, HINT = 'Drop or change those first. To go over to the extension, call idgen_move_out().';
	END IF;
END $$;
COMMENT ON FUNCTION idgen_catalog.check_nothing_depends() IS 'raises an error that lists what still needs idgen';

-- idgen's objects need each other across kinds, so only CASCADE can drop them.  The check makes sure that it finds
-- nothing else, and so must see all that has been committed.
CREATE FUNCTION idgen_catalog.remove() RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET client_min_messages = warning AS $$
DECLARE
	command text;
BEGIN
	IF idgen_catalog.own_extension() IS NOT NULL THEN
		RAISE dependent_objects_still_exist USING MESSAGE = 'cannot remove idgen because it belongs to an extension',
			HINT = format('Use DROP EXTENSION %I.', idgen_catalog.own_extension());
	ELSIF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
		RAISE invalid_transaction_state USING MESSAGE = 'idgen_remove() needs the isolation level READ COMMITTED',
			DETAIL = 'It must see every object that has been committed.',
			HINT = 'Call it after BEGIN ISOLATION LEVEL READ COMMITTED.';
	END IF;

	-- This changes nothing.  It fails for all but the owner, and waits for the transactions that have drawn an ID.
	ALTER SEQUENCE idgen_catalog.open_tick OWNED BY NONE;
	PERFORM idgen_catalog.check_nothing_depends();

	-- The operators go with the domain.
	command := format('DROP ROUTINE %2$s CASCADE; DROP VIEW IF EXISTS %1$s.idgen_status, %1$s.idgen_leases CASCADE;
		DROP SCHEMA idgen_catalog CASCADE; DROP DOMAIN %1$s.snowflake_layout CASCADE',
		idgen_catalog.home(), array_to_string(idgen_catalog.members(), ', '));
	EXECUTE command;
END $$;
COMMENT ON FUNCTION idgen_catalog.remove() IS 'idgen_remove() under fixed settings';

CREATE FUNCTION idgen_remove() RETURNS void BEGIN ATOMIC
	SELECT idgen_catalog.remove();
END;
COMMENT ON FUNCTION idgen_remove() IS 'drops idgen and all its state, unless other objects depend on it';
