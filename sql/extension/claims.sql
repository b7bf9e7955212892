-- The servers that have made this database's keys.  src/snowflake/claim_table.c appends to this table, and keeps
-- no index.  There are no defaults, which a session would have to read before its first ID.

CREATE TABLE idgen_catalog.claims (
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
	seal bytea
) USING heap;
ALTER TABLE idgen_catalog.claims REPLICA IDENTITY FULL;

COMMENT ON TABLE idgen_catalog.claims IS 'the servers'' rows of idgen_leases, whose columns these are';
COMMENT ON COLUMN idgen_catalog.claims.seal IS 'shows that this server, or one that it is a physical copy of, wrote the row';

CREATE SEQUENCE idgen_catalog.checked_generation MINVALUE 0;
COMMENT ON SEQUENCE idgen_catalog.checked_generation IS 'spares new sessions from reading the claims and leases';

CREATE FUNCTION idgen_catalog.announce() RETURNS trigger
	AS 'MODULE_PATHNAME', 'idgen_announce' LANGUAGE C;
COMMENT ON FUNCTION idgen_catalog.announce() IS 'makes sessions read the claims and leases before their next ID';

-- After its first copy, a subscription fires only row triggers and those for TRUNCATE.
CREATE TRIGGER announce AFTER INSERT OR UPDATE OR DELETE ON idgen_catalog.claims
	FOR EACH ROW EXECUTE FUNCTION idgen_catalog.announce();
CREATE TRIGGER announce_truncate AFTER TRUNCATE ON idgen_catalog.claims
	FOR EACH STATEMENT EXECUTE FUNCTION idgen_catalog.announce();
CREATE TRIGGER receive BEFORE INSERT ON idgen_catalog.claims
	FOR EACH ROW WHEN (pg_catalog.current_setting('session_replication_role') OPERATOR(pg_catalog.=) 'replica')
	EXECUTE FUNCTION idgen_leases_receive();
ALTER TABLE idgen_catalog.claims
	ENABLE ALWAYS TRIGGER announce, ENABLE ALWAYS TRIGGER announce_truncate, ENABLE ALWAYS TRIGGER receive;

