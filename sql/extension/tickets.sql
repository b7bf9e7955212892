-- Tickets.  They call nextval(), which no parallel query may.

CREATE FUNCTION ticket_next(name text) RETURNS bigint
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT;
COMMENT ON FUNCTION ticket_next(text) IS
	'the next number from a block of a sequence, the coordinator''s if there is one';

CREATE FUNCTION ticket_block(name text) RETURNS int8range
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT;
COMMENT ON FUNCTION ticket_block(text) IS 'a whole block of a sequence, the coordinator''s if there is one';

CREATE FUNCTION ticket_block_local(name text) RETURNS int8range
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT;
COMMENT ON FUNCTION ticket_block_local(text) IS 'a whole block of a sequence in this database';

CREATE FUNCTION ticket_block_remote(name text) RETURNS int8range
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT;
COMMENT ON FUNCTION ticket_block_remote(text) IS
	'a whole block of a sequence on the coordinator; all tickets from there need EXECUTE on this';
REVOKE ALL ON FUNCTION ticket_block_remote(text) FROM PUBLIC;

