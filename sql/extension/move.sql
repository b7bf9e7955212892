
-- Moving a database from one edition to the other, in one transaction.
--
-- idgen_move_out() notes idgen's state and the definitions of all that depends on it in temporary tables, and drops
-- both.  The caller installs the other edition, and idgen_move_in() puts everything back.  Those tables have only
-- built-in types, as idgen's are gone in between.
--
-- Both editions have this file.  Each has its own home(), own_objects(), hand_over(), uninstall() and
-- resume_after_move().

-- Objects of other kinds, such as columns of idgen's types, cannot be dropped and made again.  They are left in place,
-- so that dropping idgen fails and lists them.
CREATE FUNCTION idgen_catalog.movable_dependents() RETURNS idgen_catalog.change LANGUAGE sql STABLE AS $$
	WITH RECURSIVE own AS MATERIALIZED (SELECT * FROM idgen_catalog.own_objects()),
	found(class, object, depth) AS (
		SELECT *, 0 FROM own
		UNION
		SELECT d.class, d.object, found.depth + 1
		FROM found, idgen_catalog.direct_dependents(found.class, found.object) d
		WHERE found.depth < 100 AND (d.class, d.object) NOT IN (TABLE own) AND (
			SELECT kind FROM idgen_catalog.describe_dependent(d.class, d.object, 1)
		) IN ('DEFAULT', 'VIEW', 'INDEX', 'CONSTRAINT', 'POLICY', 'ROUTINE', 'TRIGGER', 'RULE', 'STATISTICS')
	)
	SELECT ('{}', '{}', '{}', '{}', '{}', ARRAY(
		SELECT idgen_catalog.describe_dependent(class, object, max(depth)) FROM found WHERE depth > 0
		GROUP BY class, object))::idgen_catalog.change
$$;
COMMENT ON FUNCTION idgen_catalog.movable_dependents IS 'what depends on idgen, and can be made again with no rewrite';

CREATE FUNCTION idgen_catalog.domain_defaults(change idgen_catalog.change)
RETURNS TABLE (domain regtype, expression text) LANGUAGE sql STABLE AS $$
	SELECT DISTINCT t.oid, pg_get_expr(typdefaultbin, 0)
	FROM pg_type t JOIN pg_depend ON (classid, objid) = (t.tableoid, t.oid)
	WHERE typdefaultbin IS NOT NULL AND (refclassid, refobjid) IN (
		SELECT * FROM idgen_catalog.own_objects() UNION ALL SELECT class, object FROM unnest(change.remade))
$$;
COMMENT ON FUNCTION idgen_catalog.domain_defaults IS 'the defaults of domains that need idgen or its dependents';

-- A statement that waits for one of these locks is planned anew afterwards, and so finds the other edition.
CREATE FUNCTION idgen_catalog.lock_for_move() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
	change idgen_catalog.change := idgen_catalog.movable_dependents();
	relations oid[] := idgen_catalog.locked_relations(change)
		|| ARRAY(SELECT DISTINCT rel FROM idgen_catalog.columns() JOIN pg_class c ON c.oid = rel
			WHERE type IN (SELECT domain FROM idgen_catalog.domain_defaults(change)) AND relkind IN ('r', 'p', 'f'))
		|| ARRAY(SELECT object FROM idgen_catalog.own_objects() JOIN pg_class c ON (class, object) = (c.tableoid, c.oid)
			WHERE relkind IN ('v', 'r', 'S') ORDER BY relkind DESC);
	busy oid := idgen_catalog.run_locked((change, '{}', relations, '{}', NULL), 'ACCESS EXCLUSIVE', '',
		clock_timestamp() + coalesce(nullif(current_setting('lock_timeout')::interval, '0'), '1 min'));
BEGIN
	IF busy IS NOT NULL THEN
		RAISE lock_not_available USING MESSAGE = 'could not lock all that the move changes',
			DETAIL = format('Other sessions kept %s busy.', busy::regclass),
			HINT = 'Try again at a quieter time, or with a longer lock_timeout.';
	END IF;
END $$;
COMMENT ON FUNCTION idgen_catalog.lock_for_move IS 'locks all that depends on idgen, and what it can of idgen''s own';

-- The portable edition's layout is a domain, whose constants are written as casts from text.  The extension would not
-- take those for constants, and so would not see which layout a default names.
CREATE FUNCTION idgen_catalog.restoring_statements(change idgen_catalog.change)
RETURNS TABLE (stage text, statement text) LANGUAGE sql STABLE AS $$
	SELECT stage, regexp_replace(text, '\((''[^'']*'')::text\)(::'
		|| idgen_catalog.quote_pattern(idgen_catalog.home()::text) || '\.snowflake_layout\M)', '\1\2', 'g')
	FROM (
		SELECT stage, text FROM idgen_catalog.create_statements(change)
		UNION ALL
		SELECT 'locked', format('ALTER DOMAIN %s SET DEFAULT ', domain) || expression
		FROM idgen_catalog.domain_defaults(change)
		UNION ALL
		SELECT 'locked', * FROM idgen_catalog.privilege_statements(change)
		UNION ALL
		SELECT 'locked', * FROM idgen_catalog.state_statements(change)
	) steps
$$;
COMMENT ON FUNCTION idgen_catalog.restoring_statements IS 'makes the dependents again, in either edition';

-- The transaction cannot commit while idgen_move has its row.
CREATE FUNCTION idgen_catalog.create_move_tables() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
	CREATE TEMP TABLE idgen_move (schema text, layout text, retired_layouts text[], horizon timestamptz,
		machine_ids integer[], pin integer, region integer, leases jsonb);
	CREATE TEMP TABLE idgen_move_past_ids (first_id bigint, used bigint);
	CREATE TEMP TABLE idgen_move_steps (stage text, statement text, place bigint);
	CREATE TEMP TABLE idgen_move_needs (dependent text, needed text);
	CREATE TEMP TABLE idgen_move_grants (routine text, role oid);

	CREATE FUNCTION pg_temp.idgen_move_guard() RETURNS trigger LANGUAGE plpgsql AS $guard$
	BEGIN
		IF EXISTS (SELECT FROM pg_temp.idgen_move) THEN
			RAISE invalid_transaction_termination USING MESSAGE = 'cannot commit in the middle of a move of idgen',
				DETAIL = 'Nothing has been changed.',
				HINT = 'Call idgen_move_out(), install the other edition and call idgen_move_in(), in one transaction.';
		END IF;
		RETURN NULL;
	END $guard$;
	CREATE CONSTRAINT TRIGGER idgen_move_guard AFTER INSERT ON pg_temp.idgen_move INITIALLY DEFERRED
		FOR EACH ROW EXECUTE FUNCTION pg_temp.idgen_move_guard();
	ALTER TABLE pg_temp.idgen_move ENABLE ALWAYS TRIGGER idgen_move_guard;
END $$;
COMMENT ON FUNCTION idgen_catalog.create_move_tables IS 'makes the temporary tables that outlive an edition';

CREATE FUNCTION idgen_catalog.drop_move_tables() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
	DELETE FROM pg_temp.idgen_move;
	SET CONSTRAINTS pg_temp.idgen_move_guard IMMEDIATE;
	DROP TABLE pg_temp.idgen_move, pg_temp.idgen_move_past_ids, pg_temp.idgen_move_steps, pg_temp.idgen_move_needs,
		pg_temp.idgen_move_grants;
	DROP FUNCTION pg_temp.idgen_move_guard();
END $$;
COMMENT ON FUNCTION idgen_catalog.drop_move_tables IS 'lets the transaction of a move commit';

-- The owners of the routines and of the database are left out, as each edition gives them their rights itself.
CREATE FUNCTION idgen_catalog.routine_grants() RETURNS TABLE (routine text, role oid) LANGUAGE sql STABLE AS $$
	SELECT p.oid::regprocedure::text, granted.grantee
	FROM idgen_catalog.own_objects() JOIN pg_proc p ON (class, object) = (p.tableoid, p.oid)
		LEFT JOIN aclexplode(coalesce(proacl, acldefault('f', proowner))) granted
			ON grantee NOT IN (proowner, 'pg_database_owner'::regrole)
	WHERE pronamespace = idgen_catalog.home() AND prorettype <> 'trigger'::regtype
$$;
COMMENT ON FUNCTION idgen_catalog.routine_grants IS 'idgen''s public routines, and who else may call each; 0 is PUBLIC';

CREATE FUNCTION idgen_catalog.note_dependents(change idgen_catalog.change) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
	INSERT INTO pg_temp.idgen_move_steps SELECT * FROM idgen_catalog.restoring_statements(change) WITH ORDINALITY;
	INSERT INTO pg_temp.idgen_move_grants SELECT * FROM idgen_catalog.routine_grants();

	-- What is in idgen_catalog differs between the editions, and is in no definition's text.
	WITH own AS MATERIALIZED (SELECT * FROM idgen_catalog.own_objects())
	INSERT INTO pg_temp.idgen_move_needs
	SELECT DISTINCT pg_describe_object(d.class, d.object, 0), pg_describe_object(own.class, own.object, 0)
	FROM own, idgen_catalog.direct_dependents(own.class, own.object) d
	WHERE (d.class, d.object) NOT IN (TABLE own)
		AND (pg_identify_object(own.class, own.object, 0)).schema IS DISTINCT FROM 'idgen_catalog';
END $$;
COMMENT ON FUNCTION idgen_catalog.note_dependents IS 'notes how to make the dependents again, and what they need';

CREATE FUNCTION idgen_catalog.refuse_move(reasons text) RETURNS void LANGUAGE plpgsql STRICT AS $$
BEGIN
	RAISE dependent_objects_still_exist USING MESSAGE = 'cannot move idgen because some objects cannot go with it',
		DETAIL = reasons, HINT = 'Change or drop those objects first.';
END $$;
COMMENT ON FUNCTION idgen_catalog.refuse_move IS 'raises an error, unless the reasons are null';

-- The settings make definitions read back exactly, as in adopt().
CREATE FUNCTION idgen_catalog.move_out() RETURNS void LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp SET datestyle = ISO SET intervalstyle = postgres SET extra_float_digits = 3
SET standard_conforming_strings = on SET quote_all_identifiers = off SET jit = off AS $$
DECLARE
	change idgen_catalog.change;
	command text;
	reasons text;
BEGIN
	IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
		RAISE invalid_transaction_state USING MESSAGE = 'idgen_move_out() needs the isolation level READ COMMITTED',
			DETAIL = 'It must see every row that has been committed.',
			HINT = 'Call it after BEGIN ISOLATION LEVEL READ COMMITTED.';
	END IF;

	PERFORM idgen_catalog.lock_for_move();
	change := idgen_catalog.movable_dependents();
	PERFORM idgen_catalog.refuse_move(string_agg(reason, E'\n')) FROM idgen_catalog.obstacles(change) reason;

	PERFORM idgen_catalog.create_move_tables();
	PERFORM idgen_catalog.note_dependents(change);
	PERFORM idgen_catalog.hand_over();
	INSERT INTO pg_temp.idgen_move_past_ids SELECT first_id, max(used) FROM idgen_catalog.past_ids GROUP BY first_id;

	BEGIN
		FOREACH command IN ARRAY
			ARRAY(SELECT format('ALTER DOMAIN %s DROP DEFAULT', domain) FROM idgen_catalog.domain_defaults(change))
			|| ARRAY(SELECT idgen_catalog.drop_statements(change))
		LOOP
			EXECUTE command;
		END LOOP;
		PERFORM idgen_catalog.uninstall();
	EXCEPTION WHEN dependent_objects_still_exist THEN
		GET STACKED DIAGNOSTICS reasons = PG_EXCEPTION_DETAIL;
		PERFORM idgen_catalog.refuse_move(reasons);
	END;
END $$;
COMMENT ON FUNCTION idgen_catalog.move_out IS 'idgen_move_out() under fixed settings';

CREATE FUNCTION idgen_catalog.check_arrival() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
	old_schema text;
BEGIN
	IF to_regclass('pg_temp.idgen_move') IS NULL THEN
		RAISE object_not_in_prerequisite_state USING MESSAGE = 'no move of idgen is in progress',
			HINT = 'Call idgen_move_out(), install the other edition and call idgen_move_in(), in one transaction.';
	END IF;

	SELECT schema INTO old_schema FROM pg_temp.idgen_move;
	IF old_schema <> idgen_catalog.home()::text THEN
		RAISE invalid_schema_name USING MESSAGE = 'cannot move idgen to another schema',
			DETAIL = format('It was in %s, and is now in %s.', old_schema, idgen_catalog.home()),
			HINT = format('Put %s first on the search_path.', old_schema);
	END IF;

	PERFORM idgen_catalog.refuse_move(string_agg(
		format('%s depends on %s, which this edition lacks', dependent, needed), E'\n' ORDER BY dependent, needed))
	FROM pg_temp.idgen_move_needs
	WHERE needed NOT IN (SELECT pg_describe_object(class, object, 0) FROM idgen_catalog.own_objects());
END $$;
COMMENT ON FUNCTION idgen_catalog.check_arrival IS 'raises an error unless this edition can take the other''s place';

-- Whoever has assigned a pin or a region relies on it, so a move must not quietly turn it into a random pick.
CREATE FUNCTION idgen_catalog.check_machine_id(wanted integer, pin integer, region integer) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
	old record;
BEGIN
	SELECT m.pin, m.region INTO old FROM pg_temp.idgen_move m;
	IF wanted <> coalesce(pin, -1) THEN
		RAISE object_not_in_prerequisite_state USING MESSAGE = format('idgen.machine_id is not %s', wanted),
			DETAIL = 'The extension has one machine ID for the whole server.',
			HINT = format('Set it and reload, or pass %s.', coalesce(pin, -1));
	ELSIF wanted IS NULL AND pin IS NULL
		AND (old.pin IS NOT NULL OR old.region IS NOT NULL AND old.region IS DISTINCT FROM region)
	THEN
		RAISE object_not_in_prerequisite_state USING MESSAGE = 'the move would give up a pin or a region',
			DETAIL = coalesce('The machine ID was pinned to ' || old.pin, 'The region was ' || old.region) || '.',
			HINT = 'Pass idgen_move_in() the machine_id that this database is to have, or -1 for an automatic one.';
	END IF;
END $$;
COMMENT ON FUNCTION idgen_catalog.check_machine_id IS 'raises an error unless the caller can have meant these settings';

-- The extension's routines are a superuser's.  For any other caller, PostgreSQL answers each of these with a warning.
CREATE FUNCTION idgen_catalog.grant_statements() RETURNS SETOF text LANGUAGE plpgsql STABLE AS $$
BEGIN
	RETURN QUERY
		WITH old AS (TABLE pg_temp.idgen_move_grants), new AS (SELECT * FROM idgen_catalog.routine_grants())
		SELECT format('REVOKE ALL ON ROUTINE %s FROM PUBLIC', routine)
		FROM (TABLE new EXCEPT TABLE old) gained WHERE role = 0 AND routine IN (SELECT routine FROM old)
		UNION ALL
		SELECT format('GRANT EXECUTE ON ROUTINE %s TO %s', routine, idgen_catalog.role_name(role))
		FROM (TABLE old EXCEPT TABLE new) lost WHERE role IS NOT NULL AND routine IN (SELECT routine FROM new);
END $$;
COMMENT ON FUNCTION idgen_catalog.grant_statements IS 'lets the same roles call idgen''s routines as before the move';

CREATE FUNCTION idgen_catalog.move_in(machine_id integer, users_path text) RETURNS void LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp SET datestyle = ISO SET intervalstyle = postgres
SET standard_conforming_strings = on SET quote_all_identifiers = off SET array_nulls = on
SET transform_null_equals = off SET xmloption = content SET default_tablespace = '' SET check_function_bodies = off
SET jit = off AS $$
DECLARE
	step record;
BEGIN
	PERFORM idgen_catalog.check_arrival();
	PERFORM idgen_catalog.resume_after_move(machine_id);
	INSERT INTO idgen_catalog.past_ids (first_id, used) TABLE pg_temp.idgen_move_past_ids;

	-- A statement of the stage "data" reads rows, so it can run users' functions.
	FOR step IN
		(SELECT stage, statement FROM pg_temp.idgen_move_steps ORDER BY place)
		UNION ALL
		SELECT 'locked', idgen_catalog.grant_statements()
	LOOP
		PERFORM set_config('search_path', concat_ws(', ', 'pg_catalog', nullif(users_path, '')), true)
		WHERE step.stage = 'data';
		EXECUTE step.statement;
		SET LOCAL search_path = pg_catalog, pg_temp;
	END LOOP;
	PERFORM idgen_catalog.drop_move_tables();
END $$;
COMMENT ON FUNCTION idgen_catalog.move_in IS 'idgen_move_in() under fixed settings; users'' functions run on that path';

CREATE FUNCTION idgen_move_out() RETURNS void BEGIN ATOMIC
	SELECT idgen_catalog.move_out();
END;
COMMENT ON FUNCTION idgen_move_out() IS 'removes this edition, and keeps for idgen_move_in() what depends on it';

CREATE FUNCTION idgen_move_in(machine_id integer DEFAULT NULL) RETURNS void BEGIN ATOMIC
	SELECT idgen_catalog.move_in(machine_id, pg_catalog.current_setting('search_path'));
END;
COMMENT ON FUNCTION idgen_move_in(integer) IS 'puts back what idgen_move_out() has kept in this transaction';
