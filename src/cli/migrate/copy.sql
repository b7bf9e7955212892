-- Keeps a shadow table equal to its original.  Rows are known by ctid, and the original is only read, so no trigger of
-- the application fires, and none of its rows is locked.
--
-- A trigger logs the ctid of each row version that comes or goes.  To catch up is to read those places again, in one
-- snapshot with the log, after which the shadow is the original as of that snapshot.  Shortly before the swap the
-- trigger changes to mirroring: it writes to the shadow itself, so that each snapshot from then on finds the same rows
-- in both.  Otherwise a REPEATABLE READ transaction that had queued behind the swap would miss the last writes.

CREATE FUNCTION pg_temp.shadow_of(rel oid) RETURNS text LANGUAGE sql STABLE AS $$
	SELECT pg_temp.shadow_name(rel::regclass::text)
$$;

CREATE FUNCTION pg_temp.leaf_tables(tables oid[]) RETURNS oid[] LANGUAGE sql STABLE AS $$
	SELECT ARRAY(SELECT oid FROM pg_class WHERE oid = ANY (tables) AND relkind = 'r' ORDER BY oid)
$$;

CREATE FUNCTION pg_temp.column_list(table_oid oid, prefix text DEFAULT '') RETURNS text LANGUAGE sql STABLE AS $$
	SELECT coalesce(string_agg(format('%s%I, ', prefix, attname), '' ORDER BY num), '') FROM pg_temp.columns()
	WHERE rel = table_oid AND attgenerated = ''
$$;

CREATE FUNCTION pg_temp.insert_text(rel oid) RETURNS text LANGUAGE sql STABLE AS $$
	SELECT format('INSERT INTO %s (%sidgen_ctid) SELECT %2$sctid FROM ONLY %s',
		pg_temp.shadow_of(rel), pg_temp.column_list(rel), rel::regclass)
$$;

-- A shadow can still hold a row that the log has yet to remove.  A deferred check would find it at the application's
-- commit, where the trigger cannot catch the error.
CREATE FUNCTION pg_temp.immediate_checks(rel oid) RETURNS text LANGUAGE sql STABLE AS $$
	SELECT 'SET CONSTRAINTS ' || string_agg(format('%s.%I', connamespace::regnamespace, conname), ', ') || ' IMMEDIATE;'
	FROM pg_constraint WHERE conrelid = to_regclass(pg_temp.shadow_of(rel)) AND condeferrable
$$;

-- What mirroring cannot do, it logs, so the application never meets an error of ours.
CREATE FUNCTION pg_temp.trigger_function(rel oid, mirrors boolean) RETURNS text LANGUAGE sql STABLE AS $$
	SELECT format('CREATE OR REPLACE FUNCTION %s() RETURNS trigger LANGUAGE plpgsql '
			'SECURITY DEFINER SET search_path = %s AS %L',
		shadow, CASE WHEN mirrors THEN pg_temp.users_path() ELSE 'pg_catalog, pg_temp' END, format($body$
		BEGIN %s
			IF TG_OP = 'UPDATE' THEN
				INSERT INTO %2$s_log (place) VALUES (OLD.ctid), (NEW.ctid);
			ELSIF TG_OP = 'INSERT' THEN
				INSERT INTO %2$s_log (place) VALUES (NEW.ctid);
			ELSE
				INSERT INTO %2$s_log (place) VALUES (OLD.ctid);
			END IF;
			RETURN NULL;
		END$body$, CASE WHEN mirrors THEN format($mirror$
			BEGIN
				%4$s
				IF TG_OP <> 'INSERT' THEN
					DELETE FROM ONLY %1$s idgen_shadow WHERE idgen_shadow.idgen_ctid = OLD.ctid;
					IF NOT FOUND THEN
						RAISE no_data_found;
					END IF;
				END IF;
				IF TG_OP <> 'DELETE' THEN
					INSERT INTO %1$s (%2$sidgen_ctid) VALUES (%3$sNEW.ctid);
				END IF;
				RETURN NULL;
			EXCEPTION WHEN OTHERS THEN
			END;$mirror$, shadow, pg_temp.column_list(rel), pg_temp.column_list(rel, 'NEW.'),
			pg_temp.immediate_checks(rel)) END, shadow))
	FROM pg_temp.shadow_of(rel) shadow
$$;

-- Default privileges must not open a shadow, whose rows no policy guards.
CREATE FUNCTION pg_temp.revoke_and_set_owner(kind text, name text, owner oid) RETURNS text LANGUAGE sql STABLE AS $$
	SELECT format('REVOKE ALL ON %s %s FROM %s; ALTER %4$s %2$s OWNER TO %5$s',
		CASE kind WHEN 'ROUTINE' THEN kind END, name,
		(SELECT string_agg(pg_temp.role_name(role), ', ') FROM unnest(pg_temp.default_grantees() || 0::oid) role
			WHERE pg_get_userbyid(role) <> current_user),
		kind, owner::regrole)
$$;

CREATE FUNCTION pg_temp.watch_statements(rel oid) RETURNS SETOF text LANGUAGE sql STABLE AS $$
	SELECT unnest(ARRAY[
		format('CREATE %sTABLE %s_log (place tid, xid xid8 DEFAULT pg_current_xact_id())',
			CASE relpersistence WHEN 'u' THEN 'UNLOGGED ' END, shadow),
		format('CREATE INDEX ON %s_log (xid); ALTER TABLE %1$s_log REPLICA IDENTITY FULL', shadow),
		pg_temp.revoke_and_set_owner('TABLE', shadow || '_log', relowner),
		pg_temp.trigger_function(rel, false),
		pg_temp.revoke_and_set_owner('ROUTINE', shadow || '()', relowner)])
	FROM pg_class, pg_temp.shadow_of(rel) shadow WHERE oid = rel
$$;

-- The name makes it fire before most of the application's triggers, which may change the row again.
CREATE FUNCTION pg_temp.trigger_statement(rel oid) RETURNS text LANGUAGE sql STABLE AS $$
	SELECT format('CREATE TRIGGER _idgen_copy AFTER INSERT OR UPDATE OR DELETE ON %s '
		'FOR EACH ROW EXECUTE FUNCTION %s(); ALTER TABLE ONLY %1$s ENABLE ALWAYS TRIGGER _idgen_copy',
		rel::regclass, pg_temp.shadow_of(rel))
$$;

-- TRUNCATE, VACUUM FULL, a change of columns and DISABLE TRIGGER all get past the log.  Each changes this.
CREATE FUNCTION pg_temp.storage_digest(tables oid[]) RETURNS text LANGUAGE sql AS $$
	SELECT string_agg(concat_ws(' ', c.oid::regclass, relfilenode,
		(SELECT xmin FROM pg_trigger WHERE (tgrelid, tgname) = (c.oid, '_idgen_copy')),
		(SELECT hashtextextended(string_agg(concat_ws(' ', num, attname, type, attgenerated), ' ' ORDER BY num), 0)
			FROM pg_temp.columns() WHERE rel = c.oid)), ' ' ORDER BY c.oid)
	FROM pg_class c WHERE c.oid = ANY (tables)
$$;

CREATE FUNCTION pg_temp.run_on_data(statement text) RETURNS void LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp AS $$
BEGIN
	PERFORM set_config('search_path', pg_temp.users_path(), true);
	EXECUTE statement;
END $$;

-- No entry that is still in a log has a transaction ID below this, so a round need not go through the deleted ones.
CREATE TABLE pg_temp.log_floor AS SELECT '0'::xid8 AS floor;

CREATE FUNCTION pg_temp.backlog(tables oid[], enough integer) RETURNS bigint LANGUAGE plpgsql
SET enable_seqscan = off AS $$
DECLARE
	rel oid;
	entries bigint;
	total bigint := 0;
BEGIN
	FOREACH rel IN ARRAY pg_temp.leaf_tables(tables) LOOP
		EXECUTE format('SELECT count(*) FROM (SELECT FROM %s_log WHERE xid >= $1 LIMIT $2) entries',
			pg_temp.shadow_of(rel))
		INTO entries USING (SELECT floor FROM pg_temp.log_floor), enough;
		total := total + entries;
	END LOOP;
	RETURN total;
END $$;

-- While the trigger mirrors, this may run only with writers locked out.  The count makes the DELETE run first.
CREATE FUNCTION pg_temp.catch_up(tables oid[]) RETURNS void LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
	oldest xid8 := pg_snapshot_xmin(pg_current_snapshot());
	rel oid;
BEGIN
	FOREACH rel IN ARRAY pg_temp.leaf_tables(tables) LOOP
		PERFORM pg_temp.run_on_data(format($sql$
			WITH changed AS (DELETE FROM %1$s_log WHERE xid >= %2$L::xid8 RETURNING place),
			removed AS (DELETE FROM ONLY %1$s WHERE idgen_ctid = ANY (ARRAY(TABLE changed)) RETURNING true)
			%3$s WHERE ctid = ANY (ARRAY(TABLE changed)) AND (SELECT count(*) FROM removed) >= 0$sql$,
			pg_temp.shadow_of(rel), (SELECT floor FROM pg_temp.log_floor), pg_temp.insert_text(rel)))
		WHERE pg_temp.backlog(ARRAY[rel], 1) > 0;
	END LOOP;
	UPDATE pg_temp.log_floor SET floor = oldest;
END $$;

CREATE FUNCTION pg_temp.is_nearly_caught_up(tables oid[]) RETURNS boolean LANGUAGE sql AS $$
	SELECT pg_temp.backlog(tables, 1000) < 1000
$$;

-- For use under locks.  Raises ID002 if the log is too long, and ID003 if the shadows are spoilt.
CREATE FUNCTION pg_temp.drain(tables oid[], digest text, must_be_empty boolean) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
	IF pg_temp.storage_digest(tables) IS DISTINCT FROM digest THEN
		RAISE SQLSTATE 'ID003';
	ELSIF NOT pg_temp.is_nearly_caught_up(tables) OR (must_be_empty AND pg_temp.backlog(tables, 1) > 0) THEN
		RAISE SQLSTATE 'ID002';
	END IF;
	PERFORM pg_temp.catch_up(tables);

	-- A table with checks pending cannot be altered.
	SET CONSTRAINTS ALL IMMEDIATE;
END $$;
