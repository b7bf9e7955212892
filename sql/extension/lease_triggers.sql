-- Rows that reach idgen_catalog.leases in other ways than through the coordinator's functions.

-- Merged dumps can have several leases for a machine ID, and the one that ends last counts.
--
-- A subscription only adds machine IDs that the table lacks.  A subscriber publishes those rows in its turn, so
-- between two servers they come back, and must then neither go round again nor undo a later change.
CREATE FUNCTION idgen_catalog.receive_lease() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
	is_subscribed boolean := false;
	stored idgen_catalog.leases;
BEGIN
	-- People set this too, to restore a dump.
	IF current_setting('session_replication_role') = 'replica' THEN
		is_subscribed := EXISTS (SELECT FROM pg_stat_subscription WHERE pid = pg_backend_pid());
	END IF;
	IF TG_OP <> 'INSERT' THEN
		RETURN CASE WHEN is_subscribed THEN NULL WHEN TG_OP = 'UPDATE' THEN NEW ELSE OLD END;
	END IF;

	IF NEW.kind = 'hold' THEN
		NEW.machine_id := -1;
	END IF;
	stored := idgen_catalog.lock_row(NEW.machine_id);
	IF stored.machine_id IS NULL THEN
		RETURN NEW;
	END IF;

	-- In place, so that a call which waits for the row finds it.
	IF NOT is_subscribed AND NEW.valid_until > stored.valid_until THEN
		PERFORM idgen_catalog.store(NEW);
	END IF;
	RETURN NULL;
END $$;
COMMENT ON FUNCTION idgen_catalog.receive_lease() IS
	'keeps one row for each machine ID, and drops the changes that a subscription brings';

CREATE TRIGGER receive BEFORE INSERT ON idgen_catalog.leases
	FOR EACH ROW EXECUTE FUNCTION idgen_catalog.receive_lease();
COMMENT ON TRIGGER receive ON idgen_catalog.leases IS
	'keeps a restore or a subscription from failing on the primary key';

CREATE TRIGGER receive_change BEFORE UPDATE OR DELETE ON idgen_catalog.leases
	FOR EACH ROW WHEN (pg_catalog.current_setting('session_replication_role') OPERATOR(pg_catalog.=) 'replica')
	EXECUTE FUNCTION idgen_catalog.receive_lease();
COMMENT ON TRIGGER receive_change ON idgen_catalog.leases IS
	'keeps a subscriber from applying a coordinator''s changes';

-- A renewal or a release does not set the holder.  Changes by hand come through idgen_leases, which announces them.
CREATE TRIGGER announce AFTER INSERT OR UPDATE OF holder ON idgen_catalog.leases
	FOR EACH ROW EXECUTE FUNCTION idgen_catalog.announce();
COMMENT ON TRIGGER announce ON idgen_catalog.leases IS 'tells running sessions of a new holder';

ALTER TABLE idgen_catalog.leases
	ENABLE ALWAYS TRIGGER receive, ENABLE ALWAYS TRIGGER receive_change, ENABLE ALWAYS TRIGGER announce;

