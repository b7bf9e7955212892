-- Backfills.  All of this runs with the caller's rights, and both editions share it.  Each has its own
-- snowflake_at(), note_column() and column_epoch().
--
-- A pass reads the rows that have no ID, draws their IDs in the order of time, and stores them in batches of
-- neighbouring rows.  Rows are known by ctid, and get an ID only if they still have none and still have its time.  So
-- it does no harm if another row has taken the place.  Locking each row first would cost nearly as much as the update,
-- so a first pass misses the rows that others change meanwhile, and a later one locks those.
--
-- The table's triggers must see the caller's search_path, and a procedure that commits cannot set one.  So whatever
-- leads to the UPDATE sets none, and qualifies every name.

CREATE FUNCTION idgen_catalog.backfill_check_table(tbl regclass) RETURNS void
	LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
	relation record;
BEGIN
	-- The server's catalogs have the OIDs below 12000.
	SELECT relname, relkind, relowner, relnamespace INTO relation FROM pg_class WHERE oid = tbl;
	IF NOT FOUND THEN
		RAISE undefined_table USING MESSAGE = format('table with OID %s does not exist', tbl::oid),
			DETAIL = 'It may have been dropped.', HINT = 'Pass the table''s name.';
	ELSIF relation.relkind NOT IN ('r', 'p') OR tbl::oid < 12000
		OR relation.relnamespace = 'idgen_catalog'::regnamespace
	THEN
		RAISE wrong_object_type USING MESSAGE = format('"%s" is not a user''s table', relation.relname),
			DETAIL = 'It is a view, a catalog or the like.', HINT = 'Name an ordinary or a partitioned table.';
	ELSIF NOT pg_has_role(relation.relowner, 'USAGE') THEN
		RAISE insufficient_privilege USING MESSAGE = format('must be owner of table %s', relation.relname),
			DETAIL = format('It belongs to %s.', relation.relowner::regrole), HINT = 'Call as that role.';
	END IF;
END $$;
COMMENT ON FUNCTION idgen_catalog.backfill_check_table(regclass) IS 'raises an error unless this is the caller''s table';

CREATE FUNCTION idgen_catalog.base_type(type oid) RETURNS regtype LANGUAGE sql STABLE AS $$
	WITH RECURSIVE line(base, depth) AS (
		SELECT type, 0
		UNION ALL
		SELECT typbasetype, depth + 1 FROM line JOIN pg_type ON oid = base WHERE typtype = 'd'
	)
	SELECT base FROM line ORDER BY depth DESC LIMIT 1
$$;
COMMENT ON FUNCTION idgen_catalog.base_type IS 'a type, or the one under all its domains';

CREATE FUNCTION idgen_catalog.backfill_check_columns(tbl regclass, id_column name, time_column name) RETURNS void
	LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
	col record;
BEGIN
	FOR col IN
		SELECT name, is_id, atttypid::regtype AS type, idgen_catalog.base_type(atttypid) AS base
		FROM (VALUES (id_column, true), (time_column, false)) wanted(name, is_id)
			LEFT JOIN pg_attribute ON attrelid = tbl AND attname = name AND attnum > 0 AND NOT attisdropped
		ORDER BY is_id DESC
	LOOP
		IF col.type IS NULL THEN
			RAISE undefined_column USING MESSAGE = format('column "%s" of relation "%s" does not exist', col.name,
					(SELECT relname FROM pg_class WHERE oid = tbl)),
				DETAIL = 'A column''s name is not read as SQL.',
				HINT = 'Give the name as it is stored, in its own letter case and without double quotes.';
		ELSIF col.is_id AND col.base <> 'bigint'::regtype AND NOT EXISTS (
			SELECT FROM pg_cast WHERE castsource = col.base AND casttarget = 'bigint'::regtype AND castmethod = 'b')
		THEN
			RAISE datatype_mismatch USING MESSAGE = format('column "%s" is not a bigint column', col.name),
				DETAIL = format('Its type is %s.', col.type),
				HINT = 'Name the ID column first. If it is a narrower integer, widen it with idgen_adopt().';
		ELSIF NOT col.is_id AND col.base <> ALL ('{timestamptz, timestamp, date}'::regtype[]) THEN
			RAISE datatype_mismatch USING MESSAGE = format('column "%s" does not hold times', col.name),
				DETAIL = format('Its type is %s.', col.type), HINT = 'Name a timestamptz, timestamp or date column.';
		END IF;
	END LOOP;
END $$;
COMMENT ON FUNCTION idgen_catalog.backfill_check_columns(regclass, name, name) IS
	'raises an error unless the columns can hold IDs and times';

CREATE FUNCTION idgen_catalog.backfill_check_reach(tbl regclass, root regclass) RETURNS void
	LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
	member record;
BEGIN
	FOR member IN
		WITH RECURSIVE family(oid) AS (
			SELECT tbl::oid UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = oid)
		SELECT oid, relname, relkind FROM pg_class WHERE oid IN (TABLE family UNION SELECT root::oid) ORDER BY oid
	LOOP
		IF member.relkind = 'f' THEN
			RAISE wrong_object_type USING MESSAGE = format('cannot backfill foreign table "%s"', member.relname),
				DETAIL = 'Its rows cannot be found by their place.', HINT = 'Backfill the other partitions one by one.';
		ELSIF row_security_active(member.oid) THEN
			RAISE insufficient_privilege USING
				MESSAGE = format('row-level security can hide rows of table "%s" from the backfill', member.relname),
				DETAIL = 'The table''s policies apply to this role.',
				HINT = 'Call as a role with BYPASSRLS, or use ALTER TABLE ... NO FORCE ROW LEVEL SECURITY for the time.';
		ELSIF member.oid = tbl AND EXISTS (
			SELECT FROM pg_rewrite WHERE ev_class = tbl AND ev_type = '2' AND is_instead AND ev_enabled <> 'D')
		THEN
			RAISE feature_not_supported USING
				MESSAGE = format('cannot backfill table "%s", which has a rule ON UPDATE DO INSTEAD', member.relname),
				DETAIL = 'The rule could keep rows from getting IDs.', HINT = 'Disable the rule for the backfill.';
		END IF;
	END LOOP;
END $$;
COMMENT ON FUNCTION idgen_catalog.backfill_check_reach(regclass, regclass) IS
	'raises an error if an UPDATE of the table could miss rows';

CREATE FUNCTION idgen_catalog.backfill_check_times(tbl regclass, id_column name, time_column name) RETURNS void
	LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
	epoch timestamptz := idgen_catalog.column_epoch(tbl, id_column);
	bad record;
BEGIN
	-- The clock is read after the snapshot is taken, so a row that has just been inserted is not in the future.
	EXECUTE format($query$
		SELECT count(*) AS total, count(*) FILTER (WHERE at IS NULL) AS nulls,
			count(*) FILTER (WHERE NOT isfinite(at)) AS infinite,
			count(*) FILTER (WHERE isfinite(at) AND at < $1) AS early,
			count(*) FILTER (WHERE isfinite(at) AND at >= $1) AS future,
			min(at) FILTER (WHERE isfinite(at) AND at < $1) AT TIME ZONE 'UTC' AS earliest
		FROM (SELECT %I::timestamptz FROM %s WHERE %I IS NULL) t(at)
		WHERE at IS NULL OR at < $1 OR at > (SELECT clock_timestamp())$query$, time_column, tbl, id_column)
		INTO bad USING epoch;

	IF bad.total > 0 THEN
		RAISE datetime_field_overflow USING
			MESSAGE = format('no ID can carry the time of %s of the rows in table "%s"', bad.total,
				(SELECT relname FROM pg_class WHERE oid = tbl)),
			DETAIL = format('The time is NULL in %s, infinite in %s, before the epoch (%s) in %s, and in the future in %s.',
				bad.nulls, bad.infinite, idgen_catalog.time_text(epoch), bad.early, bad.future),
			HINT = concat('No row has been changed. Correct those times, or give those rows IDs from snowflake_next().',
				CASE WHEN bad.earliest >= '0001-01-01' THEN
					format(' For the early ones, set a layout whose epoch is no later than %s.',
						to_char(bad.earliest, 'YYYY-MM-DD')) END);
	END IF;
END $$;
COMMENT ON FUNCTION idgen_catalog.backfill_check_times(regclass, name, name) IS
	'raises an error that counts the rows whose time no new ID can carry';

CREATE FUNCTION idgen_catalog.backfill_begin(tbl regclass, id_column name, time_column name) RETURNS void
	LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
	root regclass;
	parent regclass := tbl;
BEGIN
	IF current_setting('transaction_read_only')::boolean THEN
		RAISE read_only_sql_transaction USING MESSAGE = 'cannot execute idgen_backfill() in a read-only transaction',
			DETAIL = 'A backfill updates the table.', HINT = 'Call it on the primary, in a transaction that can write.';
	END IF;

	-- Partitions and children share the column with the topmost table that has it.
	WHILE parent IS NOT NULL LOOP
		root := parent;
		SELECT inhparent INTO parent FROM pg_inherits JOIN pg_attribute ON attrelid = inhparent
		WHERE inhrelid = root AND NOT inhdetachpending AND attname = id_column ORDER BY inhseqno LIMIT 1;
	END LOOP;

	PERFORM idgen_catalog.backfill_check_table(tbl);
	PERFORM idgen_catalog.backfill_check_table(root);
	PERFORM idgen_catalog.backfill_check_columns(tbl, id_column, time_column);
	PERFORM idgen_catalog.backfill_check_reach(tbl, root);
	PERFORM idgen_catalog.backfill_check_times(tbl, id_column, time_column);

	-- The column may hold IDs that came without their record: from version 0.1.0, another database or the user.
	PERFORM idgen_catalog.note_column(root, id_column);
END $$;
COMMENT ON FUNCTION idgen_catalog.backfill_begin(regclass, name, name) IS
	'checks what a backfill is given, and puts the IDs that the column has on record';

-- An UPDATE of a parent looks for each ctid in every child.  So we go to the table that stores the rows, unless that
-- would differ from an UPDATE of the one that was named, or the new IDs can move rows to other partitions.
CREATE FUNCTION idgen_catalog.backfill_target(tbl regclass, id_column name, store regclass) RETURNS text
	LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
	target regclass := store;
BEGIN
	-- Of tgtype, 1 stands for a row trigger and 16 for UPDATE.
	IF EXISTS (SELECT FROM pg_trigger WHERE tgrelid IN (tbl, store) AND tgtype & 17 = 16)
		OR EXISTS (SELECT FROM pg_rewrite WHERE ev_class IN (tbl, store))
		OR NOT pg_has_role((SELECT relowner FROM pg_class WHERE oid = store), 'USAGE')
	THEN
		target := tbl;
	END IF;

	-- A column that is in a partition key depends internally on its own table.
	target := coalesce((
		SELECT relid FROM pg_partition_ancestors(target) WITH ORDINALITY ancestor(relid, height)
			JOIN pg_attribute ON attrelid = relid AND attname = id_column
			JOIN pg_depend ON classid = 'pg_class'::regclass AND objid = relid AND objsubid = attnum
				AND refobjid = relid AND deptype = 'i'
		ORDER BY height DESC LIMIT 1), target);
	RETURN CASE WHEN target = store THEN 'ONLY ' ELSE '' END
		|| (pg_identify_object('pg_class'::regclass, target, 0)).identity;
END $$;
COMMENT ON FUNCTION idgen_catalog.backfill_target(regclass, name, regclass) IS
	'the table to name in an UPDATE of the rows that one partition or child stores';

-- The condition takes the places as $1 and the times as $2, and width_bucket() is a binary search of the places.  With
-- both a list and a range of ctids, the planner need not scan the table however dense the batch is, and num_nulls()
-- keeps it from an index.  The third test looks redundant.  But when another session has just updated the row, some
-- releases go on to its new version without repeating the first.
CREATE FUNCTION idgen_catalog.backfill_batches(tbl regclass, id_column name, time_column name, batch_size integer,
		locking text)
	RETURNS TABLE (target text, condition text, places tid[], times timestamptz[], ids bigint[])
	LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
	RETURN QUERY EXECUTE format($query$
		SELECT idgen_catalog.backfill_target($1, $2, store), format($4, $2, $3, store),
			array_agg(place ORDER BY place), array_agg(at ORDER BY place), array_agg(id ORDER BY place)
		FROM (
			SELECT *, (row_number() OVER (ORDER BY store, place) - 1) / $5 AS batch
			FROM (
				SELECT *, %5$s.snowflake_at(at) AS id
				FROM (
					SELECT tableoid, ctid, %3$I::timestamptz FROM %1$s WHERE %2$I IS NULL AND %3$I IS NOT NULL
					ORDER BY 3 %4$s) by_time(store, place, at)) drawn) numbered
		GROUP BY store, batch ORDER BY store, batch$query$,
		tbl, id_column, time_column, locking, idgen_catalog.home())
	USING tbl, id_column, time_column, $condition$
		ctid OPERATOR(pg_catalog.=) ANY ($1)
		AND ctid OPERATOR(pg_catalog.>=) $1[1] AND ctid OPERATOR(pg_catalog.<=) $1[pg_catalog.cardinality($1)]
		AND ctid OPERATOR(pg_catalog.=) $1[pg_catalog.width_bucket(ctid, $1)]
		AND tableoid OPERATOR(pg_catalog.=) '%3$s' AND pg_catalog.num_nulls(%1$I) OPERATOR(pg_catalog.=) 1
		AND %2$I::pg_catalog.timestamptz OPERATOR(pg_catalog.=) $2[pg_catalog.width_bucket(ctid, $1)]$condition$::text,
		batch_size;
END $$;
COMMENT ON FUNCTION idgen_catalog.backfill_batches(regclass, name, name, integer, text) IS
	'draws IDs for the rows that have none, and returns them in batches of neighbouring rows';

CREATE FUNCTION idgen_catalog.backfill_store(id_column name, batch record, skip_locked boolean) RETURNS bigint
	LANGUAGE plpgsql AS $$
DECLARE
	locked pg_catalog.tid[];
	is_filled boolean;
	filled bigint := 0;
BEGIN
	-- If the column has a unique index, the UPDATE needs the strongest lock.
	IF skip_locked THEN
		EXECUTE pg_catalog.format('SELECT ARRAY(SELECT ctid FROM %s WHERE %s FOR UPDATE SKIP LOCKED)',
			batch.target, batch.condition) INTO locked USING batch.places, batch.times;
	END IF;

	-- A trigger can skip a row, or take its ID away again.
	FOR is_filled IN EXECUTE pg_catalog.format(
		'UPDATE %1$s SET %3$I = $3[pg_catalog.width_bucket(ctid, $1)]
		WHERE %2$s AND ($4 IS NULL OR ctid OPERATOR(pg_catalog.=) ANY ($4)) RETURNING %3$I IS NOT NULL',
		batch.target, batch.condition, id_column) USING batch.places, batch.times, batch.ids, locked
	LOOP
		filled := filled OPERATOR(pg_catalog.+) is_filled::integer;
	END LOOP;
	RETURN filled;
END $$;
COMMENT ON FUNCTION idgen_catalog.backfill_store(name, record, boolean) IS
	'stores the IDs of one batch, and returns how many rows it filled';

CREATE FUNCTION idgen_catalog.backfill_pass(tbl regclass, id_column name, time_column name, locking text,
		OUT filled bigint, OUT missed bigint)
	LANGUAGE plpgsql AS $$
DECLARE
	batch record;
	wanted bigint := 0;
BEGIN
	filled := 0;

	-- A statement for each batch bounds the queue of AFTER triggers.
	FOR batch IN SELECT * FROM idgen_catalog.backfill_batches(tbl, id_column, time_column, 2000, locking) LOOP
		wanted := wanted OPERATOR(pg_catalog.+) pg_catalog.cardinality(batch.ids);
		filled := filled OPERATOR(pg_catalog.+) idgen_catalog.backfill_store(id_column, batch, skip_locked => false);
	END LOOP;
	missed := wanted OPERATOR(pg_catalog.-) filled;
END $$;
COMMENT ON FUNCTION idgen_catalog.backfill_pass(regclass, name, name, text) IS
	'fills the rows that have no ID, but for those that change meanwhile';

CREATE FUNCTION idgen_catalog.backfill_locked(tbl regclass, id_column name, time_column name, locking text)
	RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
	pass record;
	filled bigint := 0;
	missed_before bigint;
BEGIN
	LOOP
		pass := idgen_catalog.backfill_pass(tbl, id_column, time_column, locking);
		filled := filled OPERATOR(pg_catalog.+) pass.filled;
		IF pass.missed OPERATOR(pg_catalog.=) 0 THEN
			RETURN filled;
		ELSIF pass.missed OPERATOR(pg_catalog.>=) missed_before THEN
			RAISE triggered_action_exception USING
				MESSAGE = pg_catalog.format('a trigger keeps %s of the rows in table "%s" from getting IDs', pass.missed,
					(SELECT relname FROM pg_catalog.pg_class WHERE oid OPERATOR(pg_catalog.=) tbl::pg_catalog.oid)),
				DETAIL = 'They were locked and updated, and still have none.', HINT = 'Disable it for the backfill.';
		END IF;
		missed_before := pass.missed;
	END LOOP;
END $$;
COMMENT ON FUNCTION idgen_catalog.backfill_locked(regclass, name, name, text) IS
	'fills the rows that a locking clause gets, and returns how many';

-- An update of the extension replaces the function of 0.1.0, and so keeps its privileges.
CREATE OR REPLACE FUNCTION idgen_backfill(tbl regclass, id_column name, time_column name) RETURNS bigint
	LANGUAGE plpgsql VOLATILE STRICT AS $$
DECLARE
	pass record;
BEGIN
	PERFORM idgen_catalog.backfill_begin(tbl, id_column, time_column);
	pass := idgen_catalog.backfill_pass(tbl, id_column, time_column, locking => '');
	IF pass.missed OPERATOR(pg_catalog.=) 0 THEN
		RETURN pass.filled;
	END IF;
	RETURN pass.filled
		OPERATOR(pg_catalog.+) idgen_catalog.backfill_locked(tbl, id_column, time_column, 'FOR NO KEY UPDATE');
END $$;
COMMENT ON FUNCTION idgen_backfill(regclass, name, name) IS
	'gives each row without an ID one that carries the row''s time, and returns how many';

-- A deadlock needs us to wait while we hold a lock.  So we skip the rows that others have locked.  For any other lock,
-- such as one that a trigger needs, we give up long before the server would look for a deadlock and pick a victim.
-- Deferred triggers must run here too, and not at the commit.
--
-- Given a null row for a batch, this locks rows as it finds them.  That gets a row which changes too often to be still
-- in its place when its batch comes up.
CREATE FUNCTION idgen_catalog.backfill_try(tbl regclass, id_column name, time_column name, batch_size integer,
		batch record)
	RETURNS bigint LANGUAGE plpgsql SET lock_timeout = '10ms' AS $$
DECLARE
	filled bigint;
BEGIN
	IF batch IS NULL THEN
		filled := idgen_catalog.backfill_locked(tbl, id_column, time_column,
			pg_catalog.format('LIMIT %s FOR UPDATE SKIP LOCKED', batch_size));
	ELSE
		filled := idgen_catalog.backfill_store(id_column, batch, skip_locked => true);
	END IF;
	SET CONSTRAINTS ALL IMMEDIATE;
	RETURN filled;
EXCEPTION WHEN lock_not_available OR deadlock_detected OR serialization_failure THEN
	RETURN NULL;
END $$;
COMMENT ON FUNCTION idgen_catalog.backfill_try(regclass, name, name, integer, record) IS
	'fills rows without waiting for a lock, and returns how many, or NULL if it had to give up';

-- Each pass draws IDs for all rows that have none, and wastes those of locked rows.  So between passes we wait here.
CREATE PROCEDURE idgen_catalog.backfill_wait(tbl regclass, id_column name, time_column name, batch_size integer,
		INOUT filled bigint)
	LANGUAGE plpgsql AS $$
DECLARE
	pause_s double precision := 0.02;
	stored bigint;
	is_done boolean;
BEGIN
	LOOP
		stored := idgen_catalog.backfill_try(tbl, id_column, time_column, batch_size, batch => ROW(NULL::integer));
		COMMIT AND CHAIN;
		EXIT WHEN stored OPERATOR(pg_catalog.>) 0;
		EXECUTE pg_catalog.format('SELECT NOT EXISTS (SELECT FROM %s WHERE %I IS NULL AND %I IS NOT NULL)',
			tbl, id_column, time_column) INTO is_done;
		COMMIT AND CHAIN;
		EXIT WHEN is_done;

		PERFORM pg_catalog.pg_sleep(pause_s);
		pause_s := least(pause_s OPERATOR(pg_catalog.*) 2, 2);
		batch_size := greatest(batch_size OPERATOR(pg_catalog./) 2, 1);
	END LOOP;
	filled := filled OPERATOR(pg_catalog.+) coalesce(stored, 0);
END $$;
COMMENT ON PROCEDURE idgen_catalog.backfill_wait(regclass, name, name, integer, bigint) IS
	'returns when it has filled some rows that others had locked, or when none is left';

CREATE PROCEDURE idgen_backfill_in_batches(tbl regclass, id_column name, time_column name,
		batch_size integer DEFAULT 1000, INOUT filled bigint DEFAULT NULL)
	LANGUAGE plpgsql AS $$
DECLARE
	batch record;
	stored bigint;
	missed boolean;
	gave_up boolean;
BEGIN
	IF (batch_size OPERATOR(pg_catalog.>=) 1 AND batch_size OPERATOR(pg_catalog.<=) 100000) IS NOT TRUE THEN
		RAISE invalid_parameter_value USING MESSAGE = 'invalid value for argument "batch_size"',
			DETAIL = 'It must be from 1 to 100000.', HINT = 'Leave it out for batches of 1000 rows.';
	END IF;

	-- This frees any locks that the caller has, and fails before any work if we are in a transaction block.
	COMMIT;
	SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
	filled := NULL;
	IF tbl IS NULL OR id_column IS NULL OR time_column IS NULL THEN
		RETURN;
	END IF;
	PERFORM idgen_catalog.backfill_begin(tbl, id_column, time_column);

	filled := 0;
	LOOP
		missed := false;
		gave_up := false;
		FOR batch IN SELECT * FROM idgen_catalog.backfill_batches(tbl, id_column, time_column, batch_size, '') LOOP
			-- The first commit copies all the batches, which must not happen while we have rows locked.
			COMMIT AND CHAIN;
			stored := idgen_catalog.backfill_try(tbl, id_column, time_column, batch_size, batch);
			gave_up := gave_up OR stored IS NULL;
			missed := missed OR gave_up OR stored OPERATOR(pg_catalog.<) pg_catalog.cardinality(batch.ids);
			filled := filled OPERATOR(pg_catalog.+) coalesce(stored, 0);
		END LOOP;
		COMMIT AND CHAIN;
		EXIT WHEN NOT missed;

		-- A smaller batch needs fewer locks at once.
		IF gave_up THEN
			batch_size := greatest(batch_size OPERATOR(pg_catalog./) 2, 1);
		END IF;
		CALL idgen_catalog.backfill_wait(tbl, id_column, time_column, batch_size, filled);
	END LOOP;
END $$;
COMMENT ON PROCEDURE idgen_backfill_in_batches(regclass, name, name, integer, bigint) IS
	'does what idgen_backfill does in committed batches, which do not deadlock with other transactions';

