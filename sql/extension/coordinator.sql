-- The coordinator.  These write idgen_leases directly, so EXECUTE is all that a caller needs.

CREATE FUNCTION idgen_lease_acquire(holder text, layout snowflake_layout, ttl interval,
	region integer DEFAULT NULL, machine_id integer DEFAULT NULL, clock timestamptz DEFAULT NULL,
	token uuid DEFAULT NULL, label text DEFAULT NULL, avoid integer[] DEFAULT NULL, held_until timestamptz DEFAULT NULL,
	OUT machine_id integer, OUT token uuid, OUT valid_from timestamptz, OUT valid_until timestamptz)
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION idgen_lease_acquire(text, snowflake_layout, interval, integer, integer, timestamptz, uuid, text,
	integer[], timestamptz) IS 'leases a machine ID, for the ticks that start from valid_from and before valid_until';

CREATE FUNCTION idgen_lease_renew(token uuid, ttl interval DEFAULT NULL, clock timestamptz DEFAULT NULL,
	next_token uuid DEFAULT NULL, forever boolean DEFAULT false,
	OUT machine_id integer, OUT token uuid, OUT valid_from timestamptz, OUT valid_until timestamptz)
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION idgen_lease_renew(uuid, interval, timestamptz, uuid, boolean) IS 'extends a lease';

CREATE FUNCTION idgen_lease_release(token uuid, last_id bigint DEFAULT NULL) RETURNS boolean
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION idgen_lease_release(uuid, bigint) IS 'ends a lease at its last ID; false if no lease has the token';

CREATE FUNCTION idgen_lease_hold(duration interval) RETURNS timestamptz
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT;
COMMENT ON FUNCTION idgen_lease_hold(interval) IS
	'keeps new leases back, so that holders can reclaim those that a restore has lost';

REVOKE ALL ON FUNCTION
	idgen_lease_acquire(text, snowflake_layout, interval, integer, integer, timestamptz, uuid, text, integer[],
		timestamptz),
	idgen_lease_renew(uuid, interval, timestamptz, uuid, boolean), idgen_lease_release(uuid, bigint),
	idgen_lease_hold(interval) FROM PUBLIC;

