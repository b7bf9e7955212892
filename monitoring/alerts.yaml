# Prometheus rules for the metrics of queries.yaml and of "pg_idgen serve"; see
# docs/running.md.
groups:
  # A default lease lasts two minutes, so these cannot wait for the usual minute.
  # With a scrape every 15 seconds, "for: 20s" means two in a row.
  - name: idgen_urgent
    interval: 5s
    rules:
      # An embedded standby always refuses. A coordinator that only coordinates
      # may refuse too, as the fleet's layout and leases are in its table.
      - record: idgen:not_an_issuer
        expr: |
          idgen_in_fleet == 0
            and (idgen_standby == 1 or (idgen_coordinator_leases and idgen_ids_issued_total == 0))

      - alert: IdgenRefusing
        expr: idgen_refusing == 1 unless idgen:not_an_issuer
        for: 20s
        labels:
          severity: critical
        annotations:
          summary: '{{ $labels.instance }} refuses to issue IDs; see idgen_status.detail, or /readyz of a service.'

      # Three quarters are normally left. A default lease has 30 seconds or more when this fires.
      - alert: IdgenLeaseRunningLow
        expr: idgen_lease_remaining_seconds < 0.6 * idgen_lease_ttl_seconds
        for: 20s
        labels:
          severity: critical
        annotations:
          summary: '{{ $labels.instance }} has {{ $value | humanizeDuration }} of its lease left.'

      - alert: IdgenRenewalsFailing
        expr: idgen_renewal_failing == 1
        for: 20s
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.instance }} cannot get or renew its lease; see idgen_status.last_renewal_error, or the log of a service.'

      # A coordinator's standbys have the same rows.
      - alert: IdgenCoordinatorOnHold
        expr: idgen_coordinator_hold_remaining_seconds > 0 unless idgen_standby == 1
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.instance }} grants no new leases for {{ $value | humanizeDuration }}.'

  - name: idgen
    interval: 1m
    rules:
      # For refusals between two scrapes, and on servers that should get no calls.
      - alert: IdgenCallsFailing
        expr: increase(idgen_refusals_total[5m]) > 0
        labels:
          severity: warning
        annotations:
          summary: 'Calls for IDs have failed on {{ $labels.instance }}; a server logs the errors, and a service sends them to its callers.'

      - alert: IdgenClockStepped
        expr: increase(idgen_clock_steps_back_total[15m]) > 0 or increase(idgen_clock_steps_forward_total[15m]) > 0
        labels:
          severity: warning
        annotations:
          summary: 'The clock of {{ $labels.instance }} has stepped.'

      # With a true clock, a restart or a failover puts IDs a few seconds and a tick
      # ahead, and load can add the lead that the operator has allowed.
      - alert: IdgenAheadOfClock
        expr: |
          idgen_ahead_seconds > 5 + idgen_tick_seconds + idgen_max_clock_lead_seconds
            unless idgen:not_an_issuer
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: 'IDs on {{ $labels.instance }} are {{ $value | humanizeDuration }} ahead of its clock.'

      # The server remembers the change, so it shows after a restart, and on a promoted
      # standby that was never scraped. The age is negative after a step back of the clock.
      - alert: IdgenMachineIdChanged
        expr: idgen_machine_id and abs(idgen_machine_id_age_seconds) < 15 * 60
        labels:
          severity: info
        annotations:
          summary: '{{ $labels.instance }} has changed its machine ID to {{ $value }}.'

      # The lag already says how long this has lasted, so the rule needs no "for".
      - alert: IdgenWatermarkHeldBack
        expr: idgen_watermark_lag_seconds > 5 * 60
        labels:
          severity: warning
        annotations:
          summary: 'A transaction has held the watermark of {{ $labels.instance }} back for {{ $value | humanizeDuration }}; see idgen_status.watermark_pid and watermark_gid.'

      # "for" outlasts the range, so that one bulk load does not count.
      - alert: IdgenTicksOftenFull
        expr: rate(idgen_full_ticks_total[5m]) * idgen_tick_seconds > 0.1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: '{{ $value | humanizePercentage }} of the ticks on {{ $labels.instance }} are full.'

      - alert: IdgenRegionFillingUp
        expr: |
          idgen_region_free_machine_ids <= idgen_region_machine_ids / 10
            unless ignoring (idgen_region) idgen_standby == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: 'Machine IDs left in region {{ $labels.idgen_region }} of {{ $labels.instance }}: {{ $value }}.'

      # A year ahead is also where idgen_status and the log begin to warn.
      - alert: IdgenLayoutRunningOut
        expr: idgen_layout_remaining_seconds < 366 * 86400 unless idgen:not_an_issuer
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: 'The layout of {{ $labels.instance }} has {{ $value | humanizeDuration }} left.'

      # "up" ends when a target is removed, so a retired server raises nothing. A service
      # has no extension, and IdgenServiceDown covers it.
      - alert: IdgenMetricsMissing
        expr: |
          (max_over_time(idgen_extension_installed[1d]) unless idgen_refusing) and on (job, instance) up
            or absent(idgen_refusing) and absent(idgen_extension_installed)
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: 'No idgen metrics come from {{ or $labels.instance "any server or service" }}.'

  - name: idgen_service
    interval: 15s
    rules:
      # The job's name also finds a service that has never answered, or not for a day.
      - alert: IdgenServiceDown
        expr: |
          up{job="pg_idgen"} == 0
            or up == 0 and on (job, instance) max_over_time(idgen_http_connections[1d])
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: 'The service {{ $labels.instance }} does not answer.'

      # "for" outlasts the range, so that one stall does not count. With few requests,
      # the 99th percentile is a single one.
      - alert: IdgenServiceSlow
        expr: |
          histogram_quantile(0.99, rate(idgen_http_request_duration_seconds_bucket[5m])) > 0.01
            and rate(idgen_http_request_duration_seconds_count[5m]) > 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: 'The slowest 1% of the answers of {{ $labels.instance }} take over {{ $value | humanizeDuration }}.'

      - alert: IdgenConnectionsDisplaced
        expr: increase(idgen_http_connections_displaced_total[5m]) > 0
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.instance }} is at its limit of connections, and has closed some to make room.'
