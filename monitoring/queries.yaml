# For prometheus-postgres-exporter's --extend.query-path; see docs/running.md.
#
# "master" keeps a query to the database of the data source, on standbys too.
# The exporter turns NULL into NaN, which no alert's comparison matches.

# This works without the extension, so it marks the servers that should have it.
idgen_extension:
  master: true
  query: |
    SELECT count(*) AS installed FROM pg_extension WHERE extname = 'idgen'
  metrics:
    - installed:
        usage: GAUGE
        description: Whether the exporter's database has the extension.

# The view loads the library, and only that defines the settings, so they are
# NULL in the portable edition. The columns that 0.1.0 lacks are read through
# JSON, which gives NULL until the update.
idgen:
  master: true
  query: |
    SELECT (state = 'refusing')::int AS refusing,
           pg_is_in_recovery()::int AS standby,
           (mode <> 'embedded')::int AS in_fleet,
           machine_id,
           CASE WHEN machine_id IS NOT NULL THEN previous_id END AS previous_machine_id,
           CASE WHEN machine_id IS NOT NULL THEN extract(epoch FROM clock_timestamp() - changed_at)
           END AS machine_id_age_seconds,
           free_machine_ids,
           CASE WHEN free_machine_ids IS NULL THEN NULL
                WHEN region < 0 THEN 2 ^ machine_bits - 1
                ELSE 2 ^ (machine_bits - region_bits) - (region = 2 ^ region_bits - 1)::int
           END AS machine_ids,
           extract(epoch FROM lease_remaining) AS lease_remaining_seconds,
           extract(epoch FROM current_setting('idgen.lease_ttl', true)::interval) AS lease_ttl_seconds,
           (last_renewal_error IS NOT NULL)::int AS renewal_failing,
           extract(epoch FROM last_renewal_duration) AS last_renewal_duration_seconds,
           failed_renewals AS failed_renewals_total,
           extract(epoch FROM ahead) AS ahead_seconds,
           extract(epoch FROM current_setting('idgen.max_clock_lead', true)::interval) AS max_clock_lead_seconds,
           extract(epoch FROM held_back) AS watermark_lag_seconds,
           tick_ms / 1000.0 AS tick_seconds,
           extract(epoch FROM layout_ends_at) - extract(epoch FROM now()) AS layout_remaining_seconds,
           ids_issued AS ids_issued_total,
           refusals AS refusals_total,
           full_ticks AS full_ticks_total,
           clock_steps_back AS clock_steps_back_total,
           clock_steps_forward AS clock_steps_forward_total,
           extract(epoch FROM time_waited) AS waited_seconds_total
    FROM idgen_status,
         LATERAL (SELECT (status ->> 'ahead_by')::interval AS ahead,
                         (status ->> 'previous_machine_id')::int AS previous_id,
                         (status ->> 'machine_id_changed_at')::timestamptz AS changed_at,
                         (status ->> 'watermark_lag')::interval AS held_back
                  FROM to_jsonb(idgen_status) AS status) AS newer,
         LATERAL (SELECT substring(layout::text, 'tick=(\d+)ms')::int AS tick_ms,
                         substring(layout::text, 'machine=(\d+)')::int AS machine_bits,
                         substring(layout::text, 'region=(\d+)')::int AS region_bits,
                         current_setting('idgen.region', true)::int AS region) AS shape
  metrics:
    - refusing:
        usage: GAUGE
        description: Whether a call for an ID would fail now.
    - standby:
        usage: GAUGE
        description: Whether the server is in recovery.
    - in_fleet:
        usage: GAUGE
        description: Whether the server needs a lease.
    - machine_id:
        usage: GAUGE
        description: The server's machine ID.
    - previous_machine_id:
        usage: GAUGE
        description: The machine ID before the last change; NaN if there was none.
    - machine_id_age_seconds:
        usage: GAUGE
        description: The time since that change, by the server's clock.
    - free_machine_ids:
        usage: GAUGE
        description: Automatic machine IDs that no known server has had; NaN when pinned or in a fleet.
    - machine_ids:
        usage: GAUGE
        description: Automatic machine IDs that the layout and region allow; NaN when pinned or in a fleet.
    - lease_remaining_seconds:
        usage: GAUGE
        description: How long IDs flow if the coordinator fails now.
    - lease_ttl_seconds:
        usage: GAUGE
        description: The setting idgen.lease_ttl.
    - renewal_failing:
        usage: GAUGE
        description: Whether the last attempt to get or renew a lease failed.
    - last_renewal_duration_seconds:
        usage: GAUGE
        description: How long that attempt took, with connecting.
    - failed_renewals_total:
        usage: COUNTER
        description: Attempts to get or renew a lease that have failed.
    - ahead_seconds:
        usage: GAUGE
        description: How far the time in the next ID is ahead of the clock.
    - max_clock_lead_seconds:
        usage: GAUGE
        description: The setting idgen.max_clock_lead.
    - watermark_lag_seconds:
        usage: GAUGE
        description: The age of the oldest ID of an open transaction in this database; NaN on a standby.
    - tick_seconds:
        usage: GAUGE
        description: The length of the layout's tick.
    - layout_remaining_seconds:
        usage: GAUGE
        description: The time until the layout's last tick.
    - ids_issued_total:
        usage: COUNTER
        description: Snowflake IDs issued.
    - refusals_total:
        usage: COUNTER
        description: Calls for an ID that ended in an error.
    - full_ticks_total:
        usage: COUNTER
        description: Ticks whose sequence was used up.
    - clock_steps_back_total:
        usage: COUNTER
        description: Times that the clock read less than it had before.
    - clock_steps_forward_total:
        usage: COUNTER
        description: Leaps of the clock by more than a minute.
    - waited_seconds_total:
        usage: COUNTER
        description: Time that calls have slept, summed over sessions.

# No row unless the database has served as a coordinator.
idgen_coordinator:
  master: true
  query: |
    SELECT count(*) FILTER (WHERE kind = 'lease' AND ends_at > now()) AS leases,
           greatest(0, extract(epoch FROM max(ends_at) FILTER (WHERE kind = 'hold'))
                       - extract(epoch FROM now())) AS hold_remaining_seconds
    FROM idgen_leases, coalesce(expires_at, valid_until) AS ends_at
    WHERE kind IN ('lease', 'hold')
    HAVING count(*) > 0
  metrics:
    - leases:
        usage: GAUGE
        description: Live leases that this coordinator has granted.
    - hold_remaining_seconds:
        usage: GAUGE
        description: How long the coordinator will keep new leases back.

# The fleet's layout need not be the coordinator's own. The highest machine ID is
# never picked. A label "region" would clash with a common one of targets.
idgen_region:
  master: true
  query: |
    WITH fleet AS (
      SELECT substring(layout::text, 'machine=(\d+)')::int AS machine_bits,
             substring(layout::text, 'region=(\d+)')::int AS region_bits
      FROM idgen_leases WHERE kind = 'lease' ORDER BY layout_term DESC LIMIT 1
    ), known AS (
      SELECT machine_id >> (machine_bits - region_bits) AS region,
             2 ^ (machine_bits - region_bits)
               - (machine_id >> (machine_bits - region_bits) = 2 ^ region_bits - 1)::int AS size,
             machine_id, kind,
             CASE kind WHEN 'lease' THEN coalesce(expires_at, valid_until) > now()
                       ELSE valid_until = 'infinity' END AS is_taken
      FROM idgen_leases, fleet
      WHERE kind IN ('lease', 'embedded') AND machine_id < 2 ^ machine_bits - 1
    )
    SELECT region::text AS idgen_region, size AS machine_ids,
           size - count(DISTINCT machine_id) FILTER (WHERE is_taken) AS free_machine_ids
    FROM known GROUP BY region, size HAVING bool_or(kind = 'lease')
  metrics:
    - idgen_region:
        usage: LABEL
        description: A region in which this coordinator has granted a lease.
    - machine_ids:
        usage: GAUGE
        description: Automatic machine IDs in the region.
    - free_machine_ids:
        usage: GAUGE
        description: Those that neither a live lease nor an embedded server holds.
