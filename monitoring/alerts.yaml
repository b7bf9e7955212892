# Prometheus rules for the metrics of queries.yaml; see docs/monitoring.md.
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
          summary: '{{ $labels.instance }} refuses to issue IDs; idgen_status.detail has the remedy.'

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
          summary: '{{ $labels.instance }} cannot get or renew its lease; see idgen_status.last_renewal_error.'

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
          summary: 'Calls for IDs have failed on {{ $labels.instance }}; its log has the errors.'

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

      # "up" ends when a target is removed, so a retired server raises nothing.
      - alert: IdgenMetricsMissing
        expr: |
          (max_over_time(idgen_extension_installed[1d]) unless idgen_refusing) and on (job, instance) up
            or absent(idgen_refusing) and absent(idgen_extension_installed)
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: 'No idgen metrics come from {{ or $labels.instance "any server" }}.'
