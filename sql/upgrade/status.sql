-- New columns of idgen_status.  The view is replaced, not dropped, so that views on it stay.

ALTER FUNCTION idgen_status() RENAME TO idgen_status_0_1_0;
CREATE FUNCTION idgen_status(
	OUT state text,
	OUT detail text,
	OUT machine_id integer,
	OUT layout snowflake_layout,
	OUT last_id bigint,
	OUT horizon timestamptz,
	OUT layout_ends_at timestamptz,
	OUT free_machine_ids integer,
	OUT holder text,
	OUT ids_issued bigint,
	OUT full_ticks bigint,
	OUT clock_steps_back bigint,
	OUT clock_steps_forward bigint,
	OUT time_waited interval,
	OUT refusals bigint,
	OUT mode text,
	OUT lease_remaining interval,
	OUT last_renewal_at timestamptz,
	OUT last_renewal_duration interval,
	OUT last_renewal_error text,
	OUT failed_renewals bigint,
	OUT ahead_by interval,
	OUT previous_machine_id integer,
	OUT machine_id_changed_at timestamptz,
	OUT watermark_lag interval,
	OUT watermark_pid integer,
	OUT watermark_gid text)
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;
CREATE OR REPLACE VIEW idgen_status AS SELECT * FROM idgen_status();
DROP FUNCTION idgen_status_0_1_0();

COMMENT ON FUNCTION idgen_status() IS 'the row of the view idgen_status';
COMMENT ON COLUMN idgen_status.ahead_by IS 'how far the time in the next ID is ahead of the clock';
COMMENT ON COLUMN idgen_status.previous_machine_id IS 'the machine ID before the last change, or null';
COMMENT ON COLUMN idgen_status.machine_id_changed_at IS 'when the machine ID last changed, or null';
COMMENT ON COLUMN idgen_status.watermark_lag IS 'the age of the oldest ID of an open transaction in this database';
COMMENT ON COLUMN idgen_status.watermark_pid IS 'that transaction''s process, or null';
COMMENT ON COLUMN idgen_status.watermark_gid IS 'its name if it is prepared, or null';

