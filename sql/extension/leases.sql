-- Machine IDs.  src/snowflake/claim_table.c knows these columns, and idgen keeps no index.
-- There are no defaults: each new session would have to read them before its first ID.

CREATE TABLE idgen_leases (
	machine_id integer NOT NULL,
	holder text NOT NULL,
	label text,
	layout snowflake_layout NOT NULL,
	valid_from timestamptz NOT NULL,
	valid_until timestamptz NOT NULL,
	displaces text,
	holder_term integer NOT NULL,
	layout_term integer NOT NULL,
	kind text NOT NULL,
	token_hash bytea,
	renewed_at timestamptz,
	expires_at timestamptz,
	grantor bigint
) USING heap WITH (fillfactor = 60);
ALTER TABLE idgen_leases REPLICA IDENTITY FULL;
GRANT SELECT ON idgen_leases TO PUBLIC;
SELECT pg_catalog.pg_extension_config_dump('idgen_leases', '');

COMMENT ON TABLE idgen_leases IS 'which servers have stamped which machine IDs into this database''s keys, and a coordinator''s leases';
COMMENT ON COLUMN idgen_leases.machine_id IS 'the whole machine field';
COMMENT ON COLUMN idgen_leases.holder IS 'the server, as hashes of its identity, its data directory, and its host and path';
COMMENT ON COLUMN idgen_leases.label IS 'the holder''s cluster_name';
COMMENT ON COLUMN idgen_leases.layout IS 'the layout of the holder''s IDs';
COMMENT ON COLUMN idgen_leases.valid_from IS 'the time in the holder''s IDs when it began to use the machine ID here';
COMMENT ON COLUMN idgen_leases.valid_until IS 'the holder stamps no later time';
COMMENT ON COLUMN idgen_leases.displaces IS 'the holder that the machine ID was taken over from';
COMMENT ON COLUMN idgen_leases.holder_term IS 'rises with each take-over; ranks holders that displace each other';
COMMENT ON COLUMN idgen_leases.layout_term IS 'rises with each accepted layout; the highest marks the current one';
COMMENT ON COLUMN idgen_leases.kind IS 'embedded or member for a server that made keys here; lease or hold on a coordinator';
COMMENT ON COLUMN idgen_leases.token_hash IS 'a hash of the lease''s token; null once it is released';
COMMENT ON COLUMN idgen_leases.renewed_at IS 'when the holder last showed its token, by the coordinator''s clock';
COMMENT ON COLUMN idgen_leases.expires_at IS 'when the machine ID can go to another, by the coordinator''s clock';
COMMENT ON COLUMN idgen_leases.grantor IS 'a hash of the coordinator that wrote the row, by which a restore is noticed';

CREATE FUNCTION idgen_leases_guard() RETURNS trigger
	AS 'MODULE_PATHNAME' LANGUAGE C;
CREATE TRIGGER guard BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON idgen_leases
	FOR EACH STATEMENT EXECUTE FUNCTION idgen_leases_guard();
ALTER TABLE idgen_leases ENABLE ALWAYS TRIGGER guard;
COMMENT ON FUNCTION idgen_leases_guard() IS 'lets only superusers write idgen_leases, and tells running sessions';
COMMENT ON TRIGGER guard ON idgen_leases IS 'lets only superusers write, and tells running sessions';

CREATE FUNCTION idgen_leases_receive() RETURNS trigger
	AS 'MODULE_PATHNAME' LANGUAGE C;
CREATE TRIGGER receive BEFORE INSERT OR UPDATE OR DELETE ON idgen_leases
	FOR EACH ROW EXECUTE FUNCTION idgen_leases_receive();
ALTER TABLE idgen_leases ENABLE REPLICA TRIGGER receive;
COMMENT ON FUNCTION idgen_leases_receive() IS 'drops a replicated row that idgen_leases has already, and a coordinator''s changes';
COMMENT ON TRIGGER receive ON idgen_leases IS 'keeps rows from circling between subscribers';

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

REVOKE ALL ON FUNCTION idgen_leases_guard(), idgen_leases_receive(), idgen_take_over(), idgen_take_over(integer),
	idgen_switch_machine_id(), idgen_accept_layout() FROM PUBLIC;

