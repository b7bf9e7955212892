-- idgen_adopt(), which makes one column default to snowflake_next(), in the caller's transaction and with the caller's
-- rights.

CREATE FUNCTION idgen_catalog.rewrite_warnings(plan idgen_catalog.plan) RETURNS SETOF text LANGUAGE sql STABLE AS $$
	WITH rewritten AS (SELECT DISTINCT rel FROM unnest((plan.change).widened) JOIN pg_class c ON c.oid = rel
		WHERE relkind = 'r')
	(SELECT format('Table %s (%s with its indexes) is rewritten. Its ACCESS EXCLUSIVE lock stops reads and writes '
		'until the transaction ends.', rel::regclass, pg_size_pretty(pg_total_relation_size(rel))) COLLATE "C"
	FROM rewritten ORDER BY 1)
	UNION ALL
	SELECT format('These are not rewritten, but have an ACCESS EXCLUSIVE lock until the transaction ends: %s.',
		string_agg(rel::regclass::text, ', ' ORDER BY rel::regclass::text COLLATE "C"))
	FROM unnest(plan.relations) rel WHERE rel NOT IN (TABLE rewritten) HAVING count(*) > 0
	UNION ALL
	-- A rough count: a table has its new file and its types, and a constraint its index or triggers.
	SELECT 'This may take more locks than the server has room for. Raise max_locks_per_transaction first.'
	WHERE 4 * cardinality(plan.relations) + 5 * cardinality((plan.change).remade)
		> current_setting('max_locks_per_transaction')::bigint * current_setting('max_connections')::bigint
$$;
COMMENT ON FUNCTION idgen_catalog.rewrite_warnings IS 'what an adoption locks';

CREATE FUNCTION idgen_catalog.plan_adoption(tbl regclass, col name, users_path text, OUT plan idgen_catalog.plan,
	OUT warnings text[])
LANGUAGE plpgsql AS $$
DECLARE
	wanted record := idgen_catalog.key_default(tbl, col);
	keys idgen_catalog.table_column[] := idgen_catalog.with_heirs(ARRAY(
		SELECT (rel, num)::idgen_catalog.table_column FROM idgen_catalog.columns() WHERE (rel, attname) = (tbl, col)));
	linked idgen_catalog.table_column[] := idgen_catalog.linked(keys);
	arguments idgen_catalog.argument[];
	findings idgen_catalog.finding[];
	obstacles text[];
BEGIN
	IF wanted.adopted AND NOT EXISTS (SELECT FROM unnest(linked) JOIN idgen_catalog.columns() USING (rel, num)
		WHERE narrow)
	THEN
		RETURN;
	ELSIF (SELECT attinhcount > 0 FROM pg_attribute WHERE (attrelid, attname) = (tbl, col)) THEN
		RAISE wrong_object_type USING MESSAGE = format('cannot adopt inherited column "%s"', col),
			DETAIL = format('Table "%s" has it from a parent.', (SELECT relname FROM pg_class WHERE oid = tbl)),
			HINT = 'Adopt it in the topmost table, which covers all partitions and children.';
	END IF;

	-- Of the arguments that may be references, only those are widened whose callers could not be made again otherwise.
	arguments := ARRAY(
		SELECT DISTINCT argument
		FROM idgen_catalog.likely_arguments(keys, linked || ARRAY(SELECT idgen_catalog.likely_references(keys))),
			idgen_catalog.direct_dependents('pg_proc'::regclass, routine)
		WHERE can_widen AND NOT is_result
			AND (class, object) IN (
				SELECT class, object FROM unnest((idgen_catalog.change_of(linked => linked)).remade)));
	plan := idgen_catalog.plan_of(
		idgen_catalog.change_of(CASE WHEN wanted.adopted THEN '{}' ELSE keys END, linked, arguments),
		wanted.generator, wanted.call);

	findings := ARRAY(
		SELECT idgen_catalog.trial_findings(plan.change, idgen_catalog.next_id_above(tbl, col), users_path));
	obstacles := ARRAY(SELECT idgen_catalog.obstacles(plan.change, wanted.generator))
		|| ARRAY(SELECT message FROM unnest(findings) WHERE is_obstacle);
	IF obstacles <> '{}' THEN
		RAISE dependent_objects_still_exist
			USING MESSAGE = format('cannot adopt column "%s" of table "%s"', col, (
				SELECT relname FROM pg_class WHERE oid = tbl)),
			DETAIL = array_to_string(obstacles, E'\n'),
			HINT = 'Nothing has been changed. Drop or change what is listed, or call as a role that owns it all; then '
				'adopt the column, and put back what you dropped.';
	END IF;
	warnings := ARRAY(SELECT idgen_catalog.rewrite_warnings(plan)) || ARRAY(SELECT message FROM unnest(findings))
		|| ARRAY(SELECT idgen_catalog.warnings(plan.change, keys, wanted.loses_digits));

	-- A row can come in while we wait for the locks, so check the largest ID again under them.  That check holds only
	-- for the present layout, so end by drawing an ID, which commits the server to it.
	plan.statements := ('check', format('SELECT idgen_catalog.next_id_above(%L, %L)', tbl, col),
		NULL)::idgen_catalog.statement
		|| plan.statements || ('check', 'SELECT ' || wanted.call, NULL)::idgen_catalog.statement;
END $$;
COMMENT ON FUNCTION idgen_catalog.plan_adoption IS 'plans and checks an adoption; NULL if there is nothing to do';

-- Nothing stops another session from dropping what we plan for, and PostgreSQL then fails to write its definition.
CREATE FUNCTION idgen_catalog.current_plan(tbl regclass, col name, users_path text, OUT plan idgen_catalog.plan,
	OUT warnings text[])
LANGUAGE plpgsql AS $$
DECLARE
	planned record;
	cause text;
BEGIN
	FOR attempt IN 1 .. 3 LOOP
		BEGIN
			planned := idgen_catalog.plan_adoption(tbl, col, users_path);
			plan := planned.plan;
			warnings := planned.warnings;
			IF plan.fingerprint <> idgen_catalog.fingerprint(plan.relations, plan.routines) THEN
				RAISE serialization_failure USING MESSAGE = 'a definition has changed';
			END IF;

			-- The rollback lets go of the locks that planning has taken.
			RAISE SQLSTATE 'ID000';
		EXCEPTION
			WHEN SQLSTATE 'ID000' THEN
				RETURN;
			WHEN serialization_failure OR SQLSTATE 'XX000' THEN
				cause := SQLERRM;
		END;
	END LOOP;
	RAISE serialization_failure USING MESSAGE = 'could not plan the adoption',
		DETAIL = format('Another session has changed what it involves: %s.', cause),
		HINT = 'Nothing has been changed. Try again, in a new transaction.';
END $$;
COMMENT ON FUNCTION idgen_catalog.current_plan IS 'a plan that held a moment ago; it keeps no lock';

-- The settings make definitions read back exactly, whatever the session's are.  Recursive queries look costly, and
-- compiling them would take seconds.
CREATE FUNCTION idgen_catalog.adopt(tbl regclass, col name, dry_run boolean, users_path text)
RETURNS TABLE (kind text, message text) LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp SET datestyle = ISO SET intervalstyle = postgres SET extra_float_digits = 3
SET standard_conforming_strings = on SET quote_all_identifiers = off SET array_nulls = on
SET transform_null_equals = off SET xmloption = content SET default_tablespace = '' SET check_function_bodies = off
SET jit = off AS $$
DECLARE
	deadline timestamptz := clock_timestamp() + nullif(current_setting('lock_timeout')::interval, '0');
	planned record;
	busy oid := 0;
BEGIN
	IF NOT dry_run AND current_setting('transaction_read_only')::boolean THEN
		RAISE read_only_sql_transaction USING MESSAGE = 'cannot execute idgen_adopt() in a read-only transaction';
	ELSIF NOT dry_run AND current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
		RAISE invalid_transaction_state USING MESSAGE = 'idgen_adopt() needs the isolation level READ COMMITTED',
			DETAIL = 'It must see every row that has been committed.',
			HINT = 'Call it after BEGIN ISOLATION LEVEL READ COMMITTED.';
	END IF;

	WHILE busy IS NOT NULL LOOP
		IF busy = 0 THEN
			planned := idgen_catalog.current_plan(tbl, col, users_path);
		END IF;
		IF planned.warnings IS NULL THEN
			RAISE NOTICE 'column "%" of table "%" is already adopted, so there is nothing to do', col, (
				SELECT relname FROM pg_class WHERE oid = tbl);
			RETURN;
		END IF;
		EXIT WHEN dry_run;

		busy := idgen_catalog.run_locked(planned.plan, 'ACCESS EXCLUSIVE', users_path,
			least(deadline, clock_timestamp() + '5 s'));

		-- The server cannot see a deadlock with a session that waits for a lock which the caller took earlier.
		IF busy <> 0 AND (clock_timestamp() >= deadline
			OR EXISTS (SELECT FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))))
		THEN
			RAISE lock_not_available USING MESSAGE = 'could not lock all that the adoption changes',
				DETAIL = format('Other sessions kept %s busy.', busy::regclass),
				HINT = 'Try again at a quieter time, in a transaction of its own, or with a longer lock_timeout.';
		END IF;
	END LOOP;

	RETURN QUERY SELECT 'statement', text || ';' FROM unnest((planned.plan).statements) WHERE stage <> 'check';
	RETURN QUERY SELECT 'warning', unnest(planned.warnings);
END $$;
COMMENT ON FUNCTION idgen_catalog.adopt IS
	'idgen_adopt() under fixed settings; users'' functions run on the given path';

-- OR REPLACE keeps the grants on the function of 0.1.0.
CREATE OR REPLACE FUNCTION idgen_adopt(tbl regclass, col name, dry_run boolean DEFAULT false)
RETURNS TABLE (kind text, message text) LANGUAGE sql VOLATILE STRICT ROWS 20 AS $$
	SELECT * FROM idgen_catalog.adopt(tbl, col, dry_run,
		pg_catalog.concat_ws(', ', 'pg_catalog', nullif(pg_catalog.current_setting('search_path'), '')))
$$;
COMMENT ON FUNCTION idgen_adopt(regclass, name, boolean) IS
	'makes an integer column default to snowflake_next(), and returns the statements and warnings';
