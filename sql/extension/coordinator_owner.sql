-- The database's owner can put triggers on the coordinator's tables, so its functions must not run as a superuser.

ALTER FUNCTION idgen_lease_acquire(text, snowflake_layout, interval, integer, integer, timestamptz, uuid, text,
	integer[], timestamptz) OWNER TO pg_database_owner;
ALTER FUNCTION idgen_lease_renew(uuid, interval, timestamptz, uuid, boolean) OWNER TO pg_database_owner;
ALTER FUNCTION idgen_lease_release(uuid, bigint) OWNER TO pg_database_owner;
ALTER FUNCTION idgen_lease_hold(interval) OWNER TO pg_database_owner;
ALTER FUNCTION idgen_catalog.receive_lease() OWNER TO pg_database_owner;

DO $$
DECLARE
	name pg_catalog.text;
BEGIN
	FOREACH name IN ARRAY ARRAY['begin_call', 'check_layout', 'checked_clock', 'checked_duration', 'checked_field',
		'choice', 'configured_layout', 'coordinator_id', 'embedded_holders', 'first_call', 'hash_token',
		'is_same_server', 'last_ttl', 'layout_is_retired', 'layouts_differ', 'lock_row', 'lock_to_insert',
		'machine_bits', 'pick', 'raise_held', 'receive_lease', 'region_bits', 'reject', 'renew', 'restore_hold',
		'store', 'store_hold', 'take_free', 'take_lock', 'take_named', 'tick_end', 'tick_start', 'time_text',
		'unseen_leases']
	LOOP
		EXECUTE pg_catalog.format('REVOKE ALL ON FUNCTION idgen_catalog.%1$I FROM PUBLIC;
			GRANT EXECUTE ON FUNCTION idgen_catalog.%1$I TO pg_database_owner', name);
	END LOOP;
END $$;

