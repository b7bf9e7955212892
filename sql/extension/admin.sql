-- Administration.  These act on the whole server.

CREATE FUNCTION idgen_take_over() RETURNS integer
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE;
CREATE FUNCTION idgen_take_over(machine_id integer) RETURNS integer
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT;
COMMENT ON FUNCTION idgen_take_over() IS 'claims the pinned machine ID from holders that have stopped for good';
COMMENT ON FUNCTION idgen_take_over(integer) IS 'claims a machine ID from holders that have stopped for good';

CREATE FUNCTION idgen_switch_machine_id() RETURNS integer
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION idgen_switch_machine_id() IS
	'goes on at the present time under another machine ID, after a clock that leapt forward has come back';

CREATE FUNCTION idgen_accept_layout() RETURNS snowflake_layout
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION idgen_accept_layout() IS 'allows idgen.layout although earlier IDs have another layout';

REVOKE ALL ON FUNCTION idgen_take_over(), idgen_take_over(integer), idgen_switch_machine_id(), idgen_accept_layout()
	FROM PUBLIC;

-- For the triggers on idgen_leases and its tables.  Dumps of 0.1.0 can have grants on these, so they stay in this schema.

CREATE FUNCTION idgen_leases_guard() RETURNS trigger
	AS 'MODULE_PATHNAME' LANGUAGE C;
CREATE FUNCTION idgen_leases_receive() RETURNS trigger
	AS 'MODULE_PATHNAME' LANGUAGE C;
COMMENT ON FUNCTION idgen_leases_guard() IS 'lets only the database''s owner and superusers write idgen_leases';
COMMENT ON FUNCTION idgen_leases_receive() IS 'drops a replicated row that the table has already';
REVOKE ALL ON FUNCTION idgen_leases_guard(), idgen_leases_receive() FROM PUBLIC;

