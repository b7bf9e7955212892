-- Who may lease.  An update must not run this: see sql/upgrade/coordinator.sql.

REVOKE ALL ON FUNCTION idgen_lease_acquire(text, snowflake_layout, interval, integer, integer, timestamptz, uuid, text,
	integer[], timestamptz), idgen_lease_renew(uuid, interval, timestamptz, uuid, boolean),
	idgen_lease_release(uuid, bigint), idgen_lease_hold(interval) FROM PUBLIC;
GRANT EXECUTE ON FUNCTION idgen_lease_acquire(text, snowflake_layout, interval, integer, integer, timestamptz, uuid, text,
	integer[], timestamptz), idgen_lease_renew(uuid, interval, timestamptz, uuid, boolean),
	idgen_lease_release(uuid, bigint), idgen_lease_hold(interval) TO pg_database_owner;

