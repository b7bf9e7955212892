-- How far the replicas are behind.  A managed service may revoke the functions of the WAL, or make them fail, and a
-- migration must work without them.

CREATE FUNCTION pg_temp.wal_end() RETURNS pg_lsn LANGUAGE plpgsql AS $$
BEGIN
	RETURN pg_current_wal_lsn();
EXCEPTION WHEN insufficient_privilege OR feature_not_supported OR object_not_in_prerequisite_state THEN
	RETURN NULL;
END $$;

-- A sender that this role may not watch has no state.  If the whole view is closed, a row of nulls stands for them all.
CREATE FUNCTION pg_temp.senders() RETURNS TABLE (name text, state text, sent pg_lsn, replayed pg_lsn)
LANGUAGE plpgsql AS $$
BEGIN
	RETURN QUERY SELECT application_name, r.state, sent_lsn, replay_lsn FROM pg_stat_replication r;
EXCEPTION WHEN insufficient_privilege OR feature_not_supported THEN
	RETURN NEXT;
END $$;

-- Without the end of the WAL, we go by the furthest that any replica has come.
CREATE FUNCTION pg_temp.lagging_replica() RETURNS text LANGUAGE sql AS $$
	WITH replicas(name, sent, position) AS MATERIALIZED (
		SELECT name, sent, replayed FROM pg_temp.senders()
		UNION ALL
		SELECT slot_name, position, position
		FROM pg_replication_slots, coalesce(confirmed_flush_lsn, restart_lsn) slot(position) WHERE active
	)
	SELECT format('replica "%s" to catch up (--max-lag=0 does not wait)', name)
	FROM replicas, pg_temp.option_values('max-lag') megabytes
	WHERE megabytes <> '0'
		AND coalesce(pg_temp.wal_end(), (SELECT max(sent) FROM replicas)) - position > megabytes::bigint << 20
	ORDER BY position LIMIT 1
$$;
