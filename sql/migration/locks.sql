-- Runs statements under locks, without keeping the application queued behind a lock that we do not have yet.

-- In the order in which queries take them: views from the outside in, tables from the top down, then sequences.
CREATE FUNCTION idgen_catalog.locked_relations(change idgen_catalog.change) RETURNS oid[] LANGUAGE sql STABLE AS $$
	SELECT ARRAY(
		SELECT rel FROM (
			SELECT idgen_catalog.altered_relations(change)
			UNION
			SELECT idgen_catalog.foreign_key_ends(change)
			UNION
			SELECT idgen_catalog.narrow_sequences(change)
			UNION
			SELECT sequence FROM idgen_catalog.sequences()
			WHERE tie <> 'default'
				AND (rel = ANY (change.copied) OR (rel, num) IN (SELECT * FROM unnest(change.keys || change.widened)))
		) locked(rel) JOIN pg_class c ON c.oid = rel LEFT JOIN unnest(change.remade) ON kind ~ 'VIEW' AND object = rel
		ORDER BY depth DESC NULLS LAST, relkind = 'S', relispartition, rel)
$$;
COMMENT ON FUNCTION idgen_catalog.locked_relations IS 'all that the statements of a change lock exclusively';

-- Planning takes too long to do it under the locks.  So a plan is made first, with a fingerprint from the same
-- snapshot, and holds if that is unchanged once we have the locks.
CREATE FUNCTION idgen_catalog.fingerprint(relations oid[], routines oid[]) RETURNS numeric LANGUAGE plpgsql STABLE
SET enable_seqscan = off AS $$
BEGIN RETURN (
	WITH related(class, object) AS MATERIALIZED (
		SELECT 'pg_class'::regclass::oid, unnest(relations)
		UNION ALL
		SELECT 'pg_proc'::regclass, unnest(routines)
		UNION ALL
		SELECT classid, objid FROM pg_depend WHERE refclassid = 'pg_class'::regclass AND refobjid = ANY (relations)
		UNION ALL
		SELECT 'pg_class'::regclass, indexrelid FROM pg_index WHERE indrelid = ANY (relations)
	),
	objects(oids) AS (SELECT ARRAY(SELECT DISTINCT object FROM related))
	SELECT sum(hashtextextended(version, 0)) FROM objects, LATERAL (
		SELECT concat(class, ' ', object) FROM related
		UNION ALL SELECT concat(oid, 'c', xmin) FROM pg_class WHERE oid = ANY (oids)
		UNION ALL SELECT concat(attrelid, 'a', xmin) FROM pg_attribute WHERE attrelid = ANY (oids)
		UNION ALL SELECT concat(indexrelid, 'i', xmin) FROM pg_index WHERE indexrelid = ANY (oids)
		UNION ALL SELECT concat(oid, 'k', xmin) FROM pg_constraint WHERE oid = ANY (oids)
		UNION ALL SELECT concat(oid, 't', xmin) FROM pg_trigger WHERE oid = ANY (oids)
		UNION ALL SELECT concat(oid, 'r', xmin) FROM pg_rewrite WHERE oid = ANY (oids)
		UNION ALL SELECT concat(oid, 'p', xmin) FROM pg_policy WHERE oid = ANY (oids)
		UNION ALL SELECT concat(oid, 'f', xmin) FROM pg_proc WHERE oid = ANY (oids)
		UNION ALL SELECT concat(oid, 'x', xmin) FROM pg_statistic_ext WHERE oid = ANY (oids)
		UNION ALL SELECT concat(seqrelid, 's', xmin) FROM pg_sequence WHERE seqrelid = ANY (oids)
		UNION ALL SELECT concat(objoid, 'd', xmin) FROM pg_description WHERE objoid = ANY (oids)
	) versions(version));
END $$;
COMMENT ON FUNCTION idgen_catalog.fingerprint IS
	'a number that changes with the definitions of objects and their dependents';

CREATE TYPE idgen_catalog.plan AS (
	change idgen_catalog.change,
	statements idgen_catalog.statement[],
	relations oid[],
	routines oid[],
	fingerprint numeric
);

CREATE FUNCTION idgen_catalog.plan_of(change idgen_catalog.change, generator oid DEFAULT NULL, call text DEFAULT NULL)
RETURNS idgen_catalog.plan LANGUAGE plpgsql STABLE AS $$
DECLARE
	relations oid[] := idgen_catalog.locked_relations(change);
	routines oid[] := ARRAY(SELECT object FROM unnest(change.remade) WHERE kind = 'ROUTINE') || generator;
BEGIN
	RETURN (change, idgen_catalog.statements(change, generator, call), relations, routines,
		idgen_catalog.fingerprint(relations, routines));
END $$;
COMMENT ON FUNCTION idgen_catalog.plan_of IS
	'the statements and locks of a change, which must come from the same snapshot';

-- LOCK takes only tables, or a view with all that it reads.  Giving a relation to its own owner locks it, and no more.
CREATE FUNCTION idgen_catalog.take_relation(rel oid, mode text, deadline timestamptz) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
	statement text;
BEGIN
	SELECT CASE
		WHEN relkind IN ('r', 'p') AND has_table_privilege(oid, 'UPDATE, DELETE, TRUNCATE')
			THEN format('LOCK TABLE ONLY %s IN %s MODE', oid::regclass, mode)
		WHEN mode = 'ACCESS EXCLUSIVE' AND pg_has_role(relowner, 'USAGE')
			THEN format('ALTER TABLE %s OWNER TO %s', oid::regclass, relowner::regrole) END
	INTO statement FROM pg_class WHERE oid = rel;

	IF statement IS NOT NULL THEN
		PERFORM set_config('lock_timeout',
			greatest(1, ceil(1000 * extract(epoch FROM deadline - clock_timestamp())))::text, true);
		EXECUTE statement;
	END IF;
END $$;
COMMENT ON FUNCTION idgen_catalog.take_relation IS 'locks one relation by a deadline, or raises lock_not_available';

CREATE FUNCTION idgen_catalog.holders(rel oid, wanted_mode text) RETURNS TABLE (transaction text, pid integer)
LANGUAGE sql AS $$
	SELECT virtualtransaction, pid FROM pg_locks
	WHERE relation = rel AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
		AND granted AND pid IS DISTINCT FROM pg_backend_pid() AND mode NOT IN ('ShareUpdateExclusiveLock', 'SIReadLock')
		AND (wanted_mode = 'ACCESS EXCLUSIVE' OR mode NOT IN ('AccessShareLock', 'RowShareLock'))
$$;
COMMENT ON FUNCTION idgen_catalog.holders IS 'the transactions, other than vacuums, that stand in the way of a lock';

-- An application takes its locks in any order, so no order of ours is safe.  An attempt gives up long before a deadlock
-- check could pick a victim, and the next begins with the relation that was busy.  None is made while a transaction
-- that was in the way is still there.
--
-- Never stop a table's writers first and ask for more later.  A transaction that has read the table and then writes to
-- it would close a cycle on that one lock, which the server ends at once with an error.
--
-- Returns NULL once the statements have run, or the relation that was still busy at the deadline, or 0 if the plan no
-- longer holds or has no relation to blame.
CREATE FUNCTION idgen_catalog.run_locked(plan idgen_catalog.plan, mode text, users_path text, deadline timestamptz)
RETURNS oid LANGUAGE plpgsql
SET lock_timeout = 0 SET search_path = pg_catalog, pg_temp SET client_min_messages = warning AS $$
DECLARE
	deadlock_check interval := current_setting('deadlock_timeout');
	relations oid[] := plan.relations;
	rel oid;
	began timestamptz;
	patience interval;
	stall interval;
	in_the_way text[];
	statement idgen_catalog.statement;
BEGIN
	LOOP
		BEGIN
			-- This mode holds up no query, so we can wait for it until autovacuum yields.
			FOREACH rel IN ARRAY relations LOOP
				PERFORM idgen_catalog.take_relation(rel, 'SHARE UPDATE EXCLUSIVE',
					least(deadline, clock_timestamp() + 1.5 * deadlock_check));
			END LOOP;

			began := clock_timestamp();
			patience := least(deadlock_check / 10, '100 ms') * (0.1 + 0.9 * random());
			FOREACH rel IN ARRAY relations LOOP
				-- The first two relations are those that were busy last.  If a holder of the second is waiting for our
				-- lock on the first, it will not let go, so give up at once.
				IF rel = relations[2] THEN
					IF EXISTS (SELECT FROM idgen_catalog.holders(rel, mode)
						WHERE pg_backend_pid() = ANY (pg_blocking_pids(pid)))
					THEN
						RAISE lock_not_available;
					END IF;
				END IF;
				PERFORM idgen_catalog.take_relation(rel, mode, began + patience);
			END LOOP;
			IF plan.fingerprint IS NOT NULL
				AND plan.fingerprint <> idgen_catalog.fingerprint(plan.relations, plan.routines)
			THEN
				RAISE SQLSTATE 'ID001';
			END IF;

			SET LOCAL lock_timeout = '20ms';
			FOREACH statement IN ARRAY plan.statements LOOP
				CONTINUE WHEN statement.stage ~ '^later';
				PERFORM set_config('search_path',
					CASE statement.stage WHEN 'data' THEN users_path ELSE 'pg_catalog, pg_temp' END, true);
				EXECUTE statement.text;
			END LOOP;
			RETURN NULL;
		EXCEPTION
			WHEN lock_not_available THEN
				NULL;
			WHEN SQLSTATE 'ID001' THEN
				RETURN 0;
			WHEN undefined_table THEN
				IF plan.fingerprint IS NULL
					OR plan.fingerprint = idgen_catalog.fingerprint(plan.relations, plan.routines)
				THEN
					RAISE;
				END IF;
				RETURN 0;
		END;

		stall := least(clock_timestamp() - began, patience);
		relations := rel || array_remove(relations, rel);
		in_the_way := ARRAY(SELECT transaction FROM idgen_catalog.holders(rel, mode));
		PERFORM pg_sleep_for(2 * coalesce(stall, '10 ms'));
		LOOP
			IF clock_timestamp() >= deadline THEN
				RETURN coalesce(rel, 0);
			END IF;
			EXIT WHEN NOT EXISTS (SELECT FROM idgen_catalog.holders(rel, mode) WHERE transaction = ANY (in_the_way));
			PERFORM pg_sleep(0.05);
		END LOOP;
	END LOOP;
END $$;
COMMENT ON FUNCTION idgen_catalog.run_locked IS 'takes all locks of a plan at once, and runs its statements';
