-- IDs for the past.  src/migrate/past_ids.h explains the counters, and src/migrate/past_table.c keeps them.

-- The index is not unique, so that a dump can be restored into a database that is in use.
CREATE TABLE idgen_catalog.past_ids (first_id bigint NOT NULL, used bigint NOT NULL) USING heap;
ALTER TABLE idgen_catalog.past_ids REPLICA IDENTITY FULL;
CREATE INDEX past_ids_first_id ON idgen_catalog.past_ids (first_id);
SELECT pg_catalog.pg_extension_config_dump('idgen_catalog.past_ids', '');

COMMENT ON TABLE idgen_catalog.past_ids IS 'counters that keep IDs for the past from being issued twice';
COMMENT ON COLUMN idgen_catalog.past_ids.first_id IS 'the lowest ID of a block of ticks and sequence numbers';
COMMENT ON COLUMN idgen_catalog.past_ids.used IS 'how many of those numbers are used, in all of those ticks';

CREATE FUNCTION snowflake_at(at timestamptz) RETURNS bigint
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT;
COMMENT ON FUNCTION snowflake_at(timestamptz) IS 'a new Snowflake ID that carries a past time';

CREATE FUNCTION idgen_catalog.note_past_id(id bigint) RETURNS void
	AS 'MODULE_PATHNAME', 'idgen_note_past_id' LANGUAGE C VOLATILE STRICT;
COMMENT ON FUNCTION idgen_catalog.note_past_id(bigint) IS 'keeps snowflake_at() from giving an ID that is in use';

CREATE FUNCTION idgen_catalog.note_column(tbl regclass, col name) RETURNS void
	LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
	EXECUTE format('SELECT count(idgen_catalog.note_past_id(%1$I::bigint)) FROM %2$s WHERE %1$I IS NOT NULL', col, tbl);
END $$;
COMMENT ON FUNCTION idgen_catalog.note_column(regclass, name) IS 'puts the IDs that a column has on record';

CREATE FUNCTION idgen_catalog.column_epoch(tbl regclass, col name) RETURNS timestamptz
	AS 'MODULE_PATHNAME', 'idgen_column_epoch' LANGUAGE C STABLE STRICT;
COMMENT ON FUNCTION idgen_catalog.column_epoch(regclass, name) IS
	'the server''s epoch, or an error if the column''s default names another layout';

