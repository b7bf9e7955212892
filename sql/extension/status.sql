-- Watching.  The function starts a subtransaction, which rules out parallel plans.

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
CREATE VIEW idgen_status AS SELECT * FROM idgen_status();
GRANT SELECT ON idgen_status TO PUBLIC;

COMMENT ON FUNCTION idgen_status() IS 'the row of the view idgen_status';
COMMENT ON VIEW idgen_status IS 'whether this server can issue Snowflake IDs, and if not, why';
COMMENT ON COLUMN idgen_status.state IS 'what a call made now would meet: ready, waiting or refusing';
COMMENT ON COLUMN idgen_status.detail IS 'the reason, the remedy and any warnings';
COMMENT ON COLUMN idgen_status.machine_id IS 'null until an automatic one has been chosen';
COMMENT ON COLUMN idgen_status.layout IS 'the server''s idgen.layout';
COMMENT ON COLUMN idgen_status.last_id IS 'the last ID issued since the server started';
COMMENT ON COLUMN idgen_status.horizon IS 'the time on disk that no ID of this machine ID has passed';
COMMENT ON COLUMN idgen_status.layout_ends_at IS 'the last tick of the layout';
COMMENT ON COLUMN idgen_status.free_machine_ids IS 'automatic machine IDs that no known server has had';
COMMENT ON COLUMN idgen_status.holder IS 'this server''s name in idgen_leases';
COMMENT ON COLUMN idgen_status.ids_issued IS 'since the server started, like all the counters';
COMMENT ON COLUMN idgen_status.full_ticks IS 'ticks whose sequence was used up';
COMMENT ON COLUMN idgen_status.clock_steps_back IS 'times that the clock read less than it had before';
COMMENT ON COLUMN idgen_status.clock_steps_forward IS 'leaps of more than a minute';
COMMENT ON COLUMN idgen_status.time_waited IS 'time that calls have slept, summed over sessions';
COMMENT ON COLUMN idgen_status.refusals IS 'calls for an ID that ended in an error';
COMMENT ON COLUMN idgen_status.mode IS 'embedded, coordinator, or leaving while the coordinator has yet to be told';
COMMENT ON COLUMN idgen_status.lease_remaining IS 'how long IDs flow if the coordinator fails now; null when embedded';
COMMENT ON COLUMN idgen_status.last_renewal_at IS 'when the last attempt to get or renew a lease began';
COMMENT ON COLUMN idgen_status.last_renewal_duration IS 'how long it took, with connecting';
COMMENT ON COLUMN idgen_status.last_renewal_error IS 'why it failed, or null';
COMMENT ON COLUMN idgen_status.failed_renewals IS 'attempts that have failed';
COMMENT ON COLUMN idgen_status.ahead_by IS 'how far the time in the next ID is ahead of the clock';
COMMENT ON COLUMN idgen_status.previous_machine_id IS 'the machine ID before the last change, or null';
COMMENT ON COLUMN idgen_status.machine_id_changed_at IS 'when the machine ID last changed, or null';
COMMENT ON COLUMN idgen_status.watermark_lag IS 'the age of the oldest ID of an open transaction in this database';
COMMENT ON COLUMN idgen_status.watermark_pid IS 'that transaction''s process, or null';
COMMENT ON COLUMN idgen_status.watermark_gid IS 'its name if it is prepared, or null';

