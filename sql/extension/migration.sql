-- Migration.  These run with the caller's rights, who must own the table.

CREATE FUNCTION idgen_backfill(tbl regclass, id_column name, time_column name) RETURNS bigint
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT;
COMMENT ON FUNCTION idgen_backfill(regclass, name, name) IS
	'gives each row without an ID one that carries the row''s time, and returns how many';

