-- The portable edition's types and state.  All that the generator changes is in sequences, since no rollback takes
-- them back, no snapshot hides them, and nobody waits for another's commit.

CREATE SCHEMA idgen_catalog;
COMMENT ON SCHEMA idgen_catalog IS 'idgen''s own tables, sequences and functions';

-- With a constraint, the planner could not fold a cast to this type, and each row would parse its layout anew.  So the
-- text is checked where it is used.
CREATE DOMAIN snowflake_layout AS text;
COMMENT ON DOMAIN snowflake_layout IS 'how a Snowflake ID divides into time, machine and sequence';

CREATE FUNCTION idgen_catalog.home() RETURNS regnamespace STABLE PARALLEL SAFE
RETURN (SELECT typnamespace FROM pg_type WHERE oid = 'snowflake_layout'::regtype);
COMMENT ON FUNCTION idgen_catalog.home() IS 'the schema of idgen''s public functions';

CREATE TYPE idgen_catalog.layout AS (epoch_ms bigint, tick_ms integer, time_bits integer, machine_bits integer,
	region_bits integer, sequence_bits integer, sequence_first boolean);
COMMENT ON TYPE idgen_catalog.layout IS 'a snowflake_layout, parsed';

CREATE TABLE idgen_catalog.settings (layout text NOT NULL, machine_id integer, region integer, pinned_in text,
	retired_layouts text[] NOT NULL);
ALTER TABLE idgen_catalog.settings REPLICA IDENTITY FULL;
COMMENT ON TABLE idgen_catalog.settings IS 'what idgen_configure() was last given; a new row puts itself in force';

-- These two give constants, which settings.sql replaces.
CREATE FUNCTION idgen_catalog.current_settings() RETURNS idgen_catalog.settings STABLE PARALLEL SAFE
RETURN '(default,,,,{})'::idgen_catalog.settings;
COMMENT ON FUNCTION idgen_catalog.current_settings() IS 'the settings in force, whatever the snapshot';
CREATE FUNCTION idgen_catalog.current_layout() RETURNS idgen_catalog.layout STABLE PARALLEL SAFE
RETURN NULL::idgen_catalog.layout;
COMMENT ON FUNCTION idgen_catalog.current_layout() IS 'the layout in force, which the planner inlines as a constant';

-- Any role can take an advisory lock, and so could stall the generator.  Only the owner can lock a view in this way,
-- and neither vacuum nor a dump ever does.
CREATE VIEW idgen_catalog.generator_lock AS SELECT;
COMMENT ON VIEW idgen_catalog.generator_lock IS 'is locked in SHARE UPDATE EXCLUSIVE mode to change the generator';

-- Unlogged sequences write no WAL.  A crash empties them, which shows it even if the postmaster has lived on.
CREATE UNLOGGED SEQUENCE idgen_catalog.open_tick MINVALUE -9223372036854775808 MAXVALUE -1 CYCLE;
CREATE UNLOGGED SEQUENCE idgen_catalog.first_id MINVALUE -9223372036854775808;
CREATE UNLOGGED SEQUENCE idgen_catalog.opened_during MINVALUE -9223372036854775808;
CREATE UNLOGGED SEQUENCE idgen_catalog.last_holder MINVALUE -9223372036854775808;
COMMENT ON SEQUENCE idgen_catalog.open_tick IS 'gives the IDs of the latest tick, rotated and mixed with the holder';
COMMENT ON SEQUENCE idgen_catalog.first_id IS 'the first ID of that tick';
COMMENT ON SEQUENCE idgen_catalog.opened_during IS 'the clock''s tick when a tick was last opened ahead of it';
COMMENT ON SEQUENCE idgen_catalog.last_holder IS 'the holder that chose the machine ID';

CREATE SEQUENCE idgen_catalog.machine_id MINVALUE 0;
CREATE SEQUENCE idgen_catalog.machine_id_since_ms MINVALUE -9223372036854775808;
CREATE SEQUENCE idgen_catalog.earlier_machine_ids MINVALUE 0;
COMMENT ON SEQUENCE idgen_catalog.machine_id IS 'the machine ID that was last chosen';
COMMENT ON SEQUENCE idgen_catalog.machine_id_since_ms IS 'the horizon or the clock when it was, whichever was later';
COMMENT ON SEQUENCE idgen_catalog.earlier_machine_ids IS 'as many of those before it as fit, the latest lowest';

CREATE SEQUENCE idgen_catalog.has_lent;
COMMENT ON SEQUENCE idgen_catalog.has_lent IS 'is set once this database has begun to write a lease';

CREATE SEQUENCE idgen_catalog.horizon_ms MINVALUE -9223372036854775808;
CREATE SEQUENCE idgen_catalog.pause_from_ms MINVALUE -9223372036854775808;
CREATE SEQUENCE idgen_catalog.pause_until_ms MINVALUE -9223372036854775808;
CREATE SEQUENCE idgen_catalog.skip_from_ms MINVALUE -9223372036854775808;
CREATE SEQUENCE idgen_catalog.skip_until_ms MINVALUE -9223372036854775808;
COMMENT ON SEQUENCE idgen_catalog.horizon_ms IS 'a Unix time that no ID has passed, but for those in the skip';
COMMENT ON SEQUENCE idgen_catalog.pause_from_ms IS 'the start of the last stretch of over a day with no ID';
COMMENT ON SEQUENCE idgen_catalog.pause_until_ms IS 'its end';
COMMENT ON SEQUENCE idgen_catalog.skip_from_ms IS 'the start of the times that a clock has used while it had leapt';
COMMENT ON SEQUENCE idgen_catalog.skip_until_ms IS 'their end';

-- If the very first ID comes during a leap, this is the time to return to.
SELECT setval('idgen_catalog.pause_from_ms', (extract(epoch FROM clock_timestamp()) * 1000)::bigint);

-- include sql/portable/past_table.sql
-- include sql/portable/uuid_state.sql
-- include sql/portable/lock_table.sql
-- include sql/portable/decoded.sql
