-- idgen @version@, portable edition: Snowflake IDs and UUIDs in plain SQL, for servers that cannot load the extension.
--
-- Run this as the database's owner.  The functions go into the first schema of the search_path, and their state into
-- the schema idgen_catalog.  To run it again, or a later version, keeps that state.  It is a single statement, so it
-- works through any driver and inside a transaction, and it succeeds or fails as a whole.
--
-- "make portable" builds it from sql/portable/install.sql.  docs/managed.md is its manual.
DO $idgen_install$
DECLARE
	-- Created once.
	state text := $idgen_state$
-- include sql/portable/state.sql
-- include sql/extension/lease_table.sql
$idgen_state$;

	-- Created once, and replaced by each later run.
	code text := $idgen_code$
-- include sql/portable/layout.sql
-- include sql/portable/pasted_text.sql
-- include sql/portable/layout_text.sql
-- include sql/portable/machine_id.sql
-- include sql/portable/horizon.sql
-- include sql/portable/generator.sql
-- include sql/portable/settings.sql
-- include sql/portable/issuing.sql
-- include sql/portable/status.sql
-- include sql/portable/reading.sql
-- include sql/portable/text_forms.sql
-- include sql/portable/uuids.sql
-- include sql/portable/nanoid.sql
-- include sql/portable/typeid.sql
-- include sql/portable/ksuid.sql
-- include sql/portable/xid.sql
-- include sql/portable/coordinator.sql
-- include sql/portable/past_ids.sql
-- include sql/portable/adopt.sql
-- include sql/portable/move.sql
$idgen_code$;

	-- These find what "code" has made.
	finish text := $idgen_finish$
-- include sql/portable/privileges.sql
$idgen_finish$;

	-- What this changes, and puts back at its end.
	users_settings jsonb := (SELECT pg_catalog.jsonb_object_agg(name, pg_catalog.current_setting(name))
		FROM pg_catalog.unnest('{search_path, check_function_bodies, client_min_messages, standard_conforming_strings,
			role}'::pg_catalog.text[]) name);
	target pg_catalog.regnamespace := pg_catalog.to_regnamespace(pg_catalog.quote_ident(pg_catalog.current_schema()));
	is_first boolean := pg_catalog.to_regprocedure('idgen_catalog.members()') IS NULL;
	owner name;
	others oid[];
	command text;
	problem record;
BEGIN
	PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
	IF current_setting('server_version_num')::integer < 150000 THEN
		RAISE feature_not_supported USING MESSAGE = 'idgen needs PostgreSQL 15 or later';
	ELSIF is_first AND EXISTS (SELECT FROM pg_proc WHERE proname = 'snowflake_layout_in') THEN
		RAISE duplicate_object USING MESSAGE = 'this database has the extension idgen',
			DETAIL = 'A database can have only one edition.',
			HINT = 'Keep it, or call idgen_move_out() first, in the same transaction.';
	ELSIF is_first AND target IS NULL THEN
		RAISE invalid_schema_name USING MESSAGE = 'no schema has been selected to create idgen in',
			HINT = 'Put a schema that exists first on the search_path.';
	ELSIF is_first THEN
		-- Some dumps, such as Rails' schema.rb, create every schema beforehand.  One that holds anything is an error.
		IF to_regnamespace('idgen_catalog') IS NOT NULL THEN
			DROP SCHEMA idgen_catalog RESTRICT;
		END IF;
		others := ARRAY(SELECT oid FROM pg_proc WHERE pronamespace = target);

		-- Some shared files say OR REPLACE, which here could only hit a function of the user's.
		code := state || regexp_replace(code, '^CREATE OR REPLACE ', 'CREATE ', 'gn');
	ELSE
		IF string_to_array(idgen_catalog.version(), '.')::integer[] > string_to_array('@version@', '.')::integer[] THEN
			RAISE object_not_in_prerequisite_state USING MESSAGE = 'this database has a later version of idgen',
				DETAIL = format('It has %s, and this file is %s.', idgen_catalog.version(), '@version@'),
				HINT = 'Run the later file.';
		END IF;

		-- New objects must have the owner of the old ones.
		owner := (SELECT pg_get_userbyid(nspowner) FROM pg_namespace WHERE nspname = 'idgen_catalog');
		IF NOT pg_has_role(owner, 'MEMBER') THEN
			RAISE insufficient_privilege USING MESSAGE = 'idgen belongs to another role',
				HINT = format('Run this as %I.', owner);
		ELSIF owner <> current_user THEN
			PERFORM set_config('role', owner, true);
		END IF;
		target := idgen_catalog.home();
		others := ARRAY(SELECT oid FROM pg_proc WHERE pronamespace = target AND oid <> ALL (idgen_catalog.members()));

		-- A type cannot be replaced.  Only idgen's own functions use those in "code".
		code := concat((
			SELECT format('DROP TYPE IF EXISTS %s CASCADE;', string_agg(name[1], ', '))
			FROM regexp_matches(code, '^CREATE TYPE ([^ ]+)', 'gn') name HAVING count(*) > 0),
			regexp_replace(code, '^CREATE (FUNCTION|PROCEDURE|VIEW|TRIGGER) ', E'CREATE OR REPLACE \\1 ', 'gn'));
	END IF;

	BEGIN
		-- These are the settings under which CREATE EXTENSION runs a script.
		PERFORM set_config('client_min_messages', 'warning', true), set_config('check_function_bodies', 'off', true),
			set_config('standard_conforming_strings', 'on', true),
			set_config('search_path', format('%s, pg_temp', target), true);
		EXECUTE code;

		-- As constants, these follow a rename, and a dump has them by name.
		SELECT format($$
			CREATE %1$s FUNCTION idgen_catalog.members() RETURNS regprocedure[] STABLE RETURN ARRAY[%2$s];
			CREATE %1$s FUNCTION idgen_catalog.version() RETURNS text STABLE RETURN '@version@';
			COMMENT ON FUNCTION idgen_catalog.members() IS 'idgen''s routines outside this schema';
			COMMENT ON FUNCTION idgen_catalog.version() IS 'the version of the file that was last run';$$,
			CASE WHEN NOT is_first THEN 'OR REPLACE' END,
			string_agg(format('%L::regprocedure', oid::regprocedure), ', ' ORDER BY oid::regprocedure::text))
		INTO command FROM pg_proc WHERE pronamespace = target::oid AND oid <> ALL (others);
		EXECUTE command;
		EXECUTE finish;
		PERFORM idgen_catalog.set_privileges(is_first);
		PERFORM set_config(key, value, true) FROM jsonb_each_text(users_settings) WHERE value <> current_setting(key);
	EXCEPTION WHEN OTHERS THEN
		-- The error's context would quote all of "code".
		SELECT '' AS detail, '' AS hint INTO problem;
		GET STACKED DIAGNOSTICS problem.detail = PG_EXCEPTION_DETAIL, problem.hint = PG_EXCEPTION_HINT;
		RAISE USING ERRCODE = SQLSTATE, MESSAGE = 'could not install idgen: ' || SQLERRM,
			DETAIL = coalesce(nullif(problem.detail, ''), 'Nothing has been changed.'),
			HINT = coalesce(nullif(problem.hint, ''),
				'Run this as the database''s owner, in a schema of its own that has none of idgen''s names.');
	END;
END $idgen_install$;
