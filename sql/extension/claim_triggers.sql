-- For the triggers on idgen_leases and its tables.  Dumps of 0.1.0 can have grants on these, so they stay in this schema.

CREATE FUNCTION idgen_leases_guard() RETURNS trigger
	AS 'MODULE_PATHNAME' LANGUAGE C;
CREATE FUNCTION idgen_leases_receive() RETURNS trigger
	AS 'MODULE_PATHNAME' LANGUAGE C;
COMMENT ON FUNCTION idgen_leases_guard() IS 'lets only the database''s owner and superusers write idgen_leases';
COMMENT ON FUNCTION idgen_leases_receive() IS 'drops a replicated row that the table has already';
REVOKE ALL ON FUNCTION idgen_leases_guard(), idgen_leases_receive() FROM PUBLIC;

