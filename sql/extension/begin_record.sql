-- The record's first values

CREATE FUNCTION idgen_catalog.begin_record(has_values boolean) RETURNS void
	AS 'MODULE_PATHNAME', 'idgen_begin_record' LANGUAGE C VOLATILE STRICT;
SELECT idgen_catalog.begin_record(has_values => false);
DROP FUNCTION idgen_catalog.begin_record(boolean);

