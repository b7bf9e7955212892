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

