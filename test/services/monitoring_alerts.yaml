# For "promtool test rules". Each instance is named for its case, and those that an
# alert does not list must stay quiet. promtool ignores the groups' intervals.
rule_files: [../../monitoring/alerts.yaml]
evaluation_interval: 5s
group_eval_order: [idgen_urgent, idgen, idgen_service]

tests:
  - name: refusing
    interval: 15s
    input_series:
      - {series: 'idgen_refusing{instance="ready"}', values: 0x4}
      - {series: 'idgen_refusing{instance="blip"}', values: 0 1 0 0 0}
      - {series: 'idgen_refusing{instance="primary"}', values: 0 1x3}
      - {series: 'idgen_in_fleet{instance="primary"}', values: 0x4}
      - {series: 'idgen_standby{instance="primary"}', values: 0x4}
      - {series: 'idgen_refusing{instance="embedded_standby"}', values: 1x4}
      - {series: 'idgen_in_fleet{instance="embedded_standby"}', values: 0x4}
      - {series: 'idgen_standby{instance="embedded_standby"}', values: 1x4}
      - {series: 'idgen_refusing{instance="member_standby"}', values: 0 1x3}
      - {series: 'idgen_in_fleet{instance="member_standby"}', values: 1x4}
      - {series: 'idgen_standby{instance="member_standby"}', values: 1x4}
      - {series: 'idgen_refusing{instance="mode_unknown"}', values: 0 1x3}
      - {series: 'idgen_in_fleet{instance="mode_unknown"}', values: NaN NaN NaN NaN NaN}
      - {series: 'idgen_refusing{instance="coordinator"}', values: 1x4}
      - {series: 'idgen_in_fleet{instance="coordinator"}', values: 0x4}
      - {series: 'idgen_coordinator_leases{instance="coordinator"}', values: 3x4}
      - {series: 'idgen_ids_issued_total{instance="coordinator"}', values: 0x4}
      - {series: 'idgen_refusing{instance="issuing_coordinator"}', values: 0 1x3}
      - {series: 'idgen_in_fleet{instance="issuing_coordinator"}', values: 0x4}
      - {series: 'idgen_coordinator_leases{instance="issuing_coordinator"}', values: 3x4}
      - {series: 'idgen_ids_issued_total{instance="issuing_coordinator"}', values: 9x4}
    alert_rule_test:
      - {eval_time: 25s, alertname: IdgenRefusing, exp_alerts: []}
      - eval_time: 35s
        alertname: IdgenRefusing
        exp_alerts:
          - exp_labels: {instance: primary, severity: critical}
            exp_annotations: {summary: 'primary refuses to issue IDs; see idgen_status.detail, or /readyz of a service.'}
          - exp_labels: {instance: member_standby, severity: critical}
            exp_annotations: {summary: 'member_standby refuses to issue IDs; see idgen_status.detail, or /readyz of a service.'}
          - exp_labels: {instance: mode_unknown, severity: critical}
            exp_annotations: {summary: 'mode_unknown refuses to issue IDs; see idgen_status.detail, or /readyz of a service.'}
          - exp_labels: {instance: issuing_coordinator, severity: critical}
            exp_annotations: {summary: 'issuing_coordinator refuses to issue IDs; see idgen_status.detail, or /readyz of a service.'}

  - name: an outage with the default lease
    interval: 15s
    input_series:
      # The worst case: a scrape just misses the threshold. IDs stop at 1m57s.
      - {series: 'idgen_lease_remaining_seconds{instance="outage"}', values: 117-15x7}
      - {series: 'idgen_lease_ttl_seconds{instance="outage"}', values: 120x7}
      - {series: 'idgen_renewal_failing{instance="outage"}', values: 0 0 1x5}
      - {series: 'idgen_lease_remaining_seconds{instance="healthy"}', values: 120 105 90 120 105 90 120 105}
      - {series: 'idgen_lease_ttl_seconds{instance="healthy"}', values: 120x7}
      - {series: 'idgen_renewal_failing{instance="healthy"}', values: 0 0 1 0 0 1 0 0}
      - {series: 'idgen_lease_remaining_seconds{instance="starting"}', values: 0 120 105 90 120 105 90 120}
      - {series: 'idgen_lease_ttl_seconds{instance="starting"}', values: 120x7}
      - {series: 'idgen_lease_remaining_seconds{instance="short_lease"}', values: 8x7}
      - {series: 'idgen_lease_ttl_seconds{instance="short_lease"}', values: 10x7}
      - {series: 'idgen_lease_remaining_seconds{instance="embedded"}', values: NaN NaN NaN NaN NaN NaN NaN NaN}
      - {series: 'idgen_lease_ttl_seconds{instance="embedded"}', values: 120x7}
    alert_rule_test:
      - {eval_time: 40s, alertname: IdgenRenewalsFailing, exp_alerts: []}
      - eval_time: 50s
        alertname: IdgenRenewalsFailing
        exp_alerts:
          - exp_labels: {instance: outage, severity: warning}
            exp_annotations: {summary: 'outage cannot get or renew its lease; see idgen_status.last_renewal_error, or the log of a service.'}
      - {eval_time: 10s, alertname: IdgenLeaseRunningLow, exp_alerts: []}
      - {eval_time: 75s, alertname: IdgenLeaseRunningLow, exp_alerts: []}
      - eval_time: 80s
        alertname: IdgenLeaseRunningLow
        exp_alerts:
          - exp_labels: {instance: outage, severity: critical}
            exp_annotations: {summary: 'outage has 42s of its lease left.'}

  - name: an outage with a long lease
    interval: 15s
    input_series:
      - {series: 'idgen_lease_remaining_seconds{instance="outage"}', values: 2190-15x6}
      - {series: 'idgen_lease_ttl_seconds{instance="outage"}', values: 3600x6}
    alert_rule_test:
      - {eval_time: 45s, alertname: IdgenLeaseRunningLow, exp_alerts: []}
      - eval_time: 65s
        alertname: IdgenLeaseRunningLow
        exp_alerts:
          - exp_labels: {instance: outage, severity: critical}
            exp_annotations: {summary: 'outage has 35m 30s of its lease left.'}

  - name: a hold
    interval: 15s
    input_series:
      - {series: 'idgen_coordinator_hold_remaining_seconds{instance="leader"}', values: 0 30 15 0}
      - {series: 'idgen_standby{instance="leader"}', values: 0x3}
      - {series: 'idgen_coordinator_hold_remaining_seconds{instance="replica"}', values: 0 30 15 0}
      - {series: 'idgen_standby{instance="replica"}', values: 1x3}
    alert_rule_test:
      - {eval_time: 10s, alertname: IdgenCoordinatorOnHold, exp_alerts: []}
      - eval_time: 15s
        alertname: IdgenCoordinatorOnHold
        exp_alerts:
          - exp_labels: {instance: leader, severity: warning}
            exp_annotations: {summary: 'leader grants no new leases for 30s.'}
      - {eval_time: 45s, alertname: IdgenCoordinatorOnHold, exp_alerts: []}

  - name: failed calls and clock steps
    interval: 1m
    input_series:
      - {series: 'idgen_refusals_total{instance="failing"}', values: 0 0 1x16}
      - {series: 'idgen_refusals_total{instance="restarted"}', values: 5 5 0x16}
      - {series: 'idgen_refusals_total{instance="unknown"}', values: 5 NaN 5x16}
      - {series: 'idgen_clock_steps_back_total{instance="back"}', values: 0 0 1x16}
      - {series: 'idgen_clock_steps_forward_total{instance="back"}', values: 0x18}
      - {series: 'idgen_clock_steps_back_total{instance="forward"}', values: 0x18}
      - {series: 'idgen_clock_steps_forward_total{instance="forward"}', values: 0 0 1x16}
      - {series: 'idgen_clock_steps_back_total{instance="restarted"}', values: 5 5 0x16}
      - {series: 'idgen_clock_steps_forward_total{instance="restarted"}', values: 5 5 0x16}
    alert_rule_test:
      - {eval_time: 1m, alertname: IdgenCallsFailing, exp_alerts: []}
      - eval_time: 2m
        alertname: IdgenCallsFailing
        exp_alerts:
          - exp_labels: {instance: failing, severity: warning}
            exp_annotations: {summary: 'Calls for IDs have failed on failing; a server logs the errors, and a service sends them to its callers.'}
      - {eval_time: 7m, alertname: IdgenCallsFailing, exp_alerts: []}
      - {eval_time: 1m, alertname: IdgenClockStepped, exp_alerts: []}
      - eval_time: 2m
        alertname: IdgenClockStepped
        exp_alerts:
          - exp_labels: {instance: back, severity: warning}
            exp_annotations: {summary: 'The clock of back has stepped.'}
          - exp_labels: {instance: forward, severity: warning}
            exp_annotations: {summary: 'The clock of forward has stepped.'}
      - {eval_time: 17m, alertname: IdgenClockStepped, exp_alerts: []}

  - name: ahead of the clock
    interval: 1m
    input_series:
      - {series: 'idgen_ahead_seconds{instance="behind"}', values: 0 200 140 80 20 0}
      - {series: 'idgen_tick_seconds{instance="behind"}', values: 0.001x5}
      - {series: 'idgen_max_clock_lead_seconds{instance="behind"}', values: 0x5}
      - {series: 'idgen_ahead_seconds{instance="short_step"}', values: 0 70 10 0 0 0}
      - {series: 'idgen_tick_seconds{instance="short_step"}', values: 0.001x5}
      - {series: 'idgen_max_clock_lead_seconds{instance="short_step"}', values: 0x5}
      - {series: 'idgen_ahead_seconds{instance="restarting"}', values: 2x5}
      - {series: 'idgen_tick_seconds{instance="restarting"}', values: 0.001x5}
      - {series: 'idgen_max_clock_lead_seconds{instance="restarting"}', values: 0x5}
      - {series: 'idgen_ahead_seconds{instance="long_ticks"}', values: 60x5}
      - {series: 'idgen_tick_seconds{instance="long_ticks"}', values: 60x5}
      - {series: 'idgen_max_clock_lead_seconds{instance="long_ticks"}', values: 0x5}
      - {series: 'idgen_ahead_seconds{instance="allowed_lead"}', values: 60x5}
      - {series: 'idgen_tick_seconds{instance="allowed_lead"}', values: 0.001x5}
      - {series: 'idgen_max_clock_lead_seconds{instance="allowed_lead"}', values: 60x5}
      - {series: 'idgen_ahead_seconds{instance="not_updated"}', values: NaN NaN NaN NaN NaN NaN}
      - {series: 'idgen_tick_seconds{instance="not_updated"}', values: 0.001x5}
      - {series: 'idgen_max_clock_lead_seconds{instance="not_updated"}', values: 0x5}
      - {series: 'idgen_ahead_seconds{instance="replica"}', values: 60x5}
      - {series: 'idgen_tick_seconds{instance="replica"}', values: 0.001x5}
      - {series: 'idgen_max_clock_lead_seconds{instance="replica"}', values: 0x5}
      - {series: 'idgen_in_fleet{instance="replica"}', values: 0x5}
      - {series: 'idgen_standby{instance="replica"}', values: 1x5}
    alert_rule_test:
      - {eval_time: 2m, alertname: IdgenAheadOfClock, exp_alerts: []}
      - eval_time: 3m
        alertname: IdgenAheadOfClock
        exp_alerts:
          - exp_labels: {instance: behind, severity: warning}
            exp_annotations: {summary: 'IDs on behind are 1m 20s ahead of its clock.'}
      - {eval_time: 5m, alertname: IdgenAheadOfClock, exp_alerts: []}

  - name: changes of machine ID
    interval: 1m
    input_series:
      - {series: 'idgen_machine_id{instance="switched"}', values: 7 7 0x15}
      - {series: 'idgen_machine_id_age_seconds{instance="switched"}', values: NaN NaN 10+60x15}
      - {series: 'idgen_machine_id{instance="new_target"}', values: _ _ 9x15}
      - {series: 'idgen_machine_id_age_seconds{instance="new_target"}', values: _ _ 10+60x15}
      - {series: 'idgen_machine_id{instance="long_ago"}', values: 3x17}
      - {series: 'idgen_machine_id_age_seconds{instance="long_ago"}', values: 7200+60x17}
      - {series: 'idgen_machine_id{instance="stepped_back"}', values: 4x17}
      - {series: 'idgen_machine_id_age_seconds{instance="stepped_back"}', values: 7200 -7200+60x16}
    alert_rule_test:
      - {eval_time: 1m, alertname: IdgenMachineIdChanged, exp_alerts: []}
      - eval_time: 2m
        alertname: IdgenMachineIdChanged
        exp_alerts:
          - exp_labels: {instance: switched, severity: info}
            exp_annotations: {summary: 'switched has changed its machine ID to 0.'}
          - exp_labels: {instance: new_target, severity: info}
            exp_annotations: {summary: 'new_target has changed its machine ID to 9.'}
      - {eval_time: 17m, alertname: IdgenMachineIdChanged, exp_alerts: []}

  - name: a watermark that is held back
    interval: 1m
    input_series:
      - {series: 'idgen_watermark_lag_seconds{instance="forgotten"}', values: 0+60x7 0}
      - {series: 'idgen_watermark_lag_seconds{instance="bulk_load"}', values: 0 0+60x5 0 0}
      - {series: 'idgen_watermark_lag_seconds{instance="busy"}', values: 2x8}
      - {series: 'idgen_watermark_lag_seconds{instance="replica"}', values: NaN NaN NaN NaN NaN NaN NaN NaN NaN}
    alert_rule_test:
      - {eval_time: 5m, alertname: IdgenWatermarkHeldBack, exp_alerts: []}
      - eval_time: 6m
        alertname: IdgenWatermarkHeldBack
        exp_alerts:
          - exp_labels: {instance: forgotten, severity: warning}
            exp_annotations: {summary: 'A transaction has held the watermark of forgotten back for 6m 0s; see idgen_status.watermark_pid and watermark_gid.'}
      - {eval_time: 8m, alertname: IdgenWatermarkHeldBack, exp_alerts: []}

  - name: full ticks
    interval: 1m
    input_series:
      # The same count is a fifth of the long ticks, and a fiftieth of the short.
      - {series: 'idgen_full_ticks_total{instance="long_ticks"}', values: 0+1200x16}
      - {series: 'idgen_tick_seconds{instance="long_ticks"}', values: 0.01x16}
      - {series: 'idgen_full_ticks_total{instance="short_ticks"}', values: 0+1200x16}
      - {series: 'idgen_tick_seconds{instance="short_ticks"}', values: 0.001x16}
      - {series: 'idgen_full_ticks_total{instance="bulk_load"}', values: 0 60000 120000x14}
      - {series: 'idgen_tick_seconds{instance="bulk_load"}', values: 0.001x16}
    alert_rule_test:
      - {eval_time: 6m, alertname: IdgenTicksOftenFull, exp_alerts: []}
      - eval_time: 15m
        alertname: IdgenTicksOftenFull
        exp_alerts:
          - exp_labels: {instance: long_ticks, severity: warning}
            exp_annotations: {summary: '20% of the ticks on long_ticks are full.'}

  - name: running out
    interval: 1m
    input_series:
      - {series: 'idgen_layout_remaining_seconds{instance="few"}', values: 31536000x5}
      - {series: 'idgen_layout_remaining_seconds{instance="enough"}', values: 31708800x5}
      - {series: 'idgen_layout_remaining_seconds{instance="replica"}', values: 60x5}
      - {series: 'idgen_in_fleet{instance="replica"}', values: 0x5}
      - {series: 'idgen_standby{instance="replica"}', values: 1x5}
      - {series: 'idgen_region_free_machine_ids{instance="replica", idgen_region="7"}', values: 3x5}
      - {series: 'idgen_region_machine_ids{instance="replica", idgen_region="7"}', values: 32x5}
      - {series: 'idgen_standby{instance="leader"}', values: 0x5}
      - {series: 'idgen_region_free_machine_ids{instance="leader", idgen_region="7"}', values: 3x5}
      - {series: 'idgen_region_machine_ids{instance="leader", idgen_region="7"}', values: 32x5}
      - {series: 'idgen_region_free_machine_ids{instance="leader", idgen_region="8"}', values: 4x5}
      - {series: 'idgen_region_machine_ids{instance="leader", idgen_region="8"}', values: 32x5}
    alert_rule_test:
      - {eval_time: 4m, alertname: IdgenRegionFillingUp, exp_alerts: []}
      - eval_time: 5m
        alertname: IdgenRegionFillingUp
        exp_alerts:
          - exp_labels: {instance: leader, idgen_region: '7', severity: warning}
            exp_annotations: {summary: 'Machine IDs left in region 7 of leader: 3.'}
      - {eval_time: 4m, alertname: IdgenLayoutRunningOut, exp_alerts: []}
      - eval_time: 5m
        alertname: IdgenLayoutRunningOut
        exp_alerts:
          - exp_labels: {instance: few, severity: warning}
            exp_annotations: {summary: 'The layout of few has 365d 0h 0m 0s left.'}

  - name: metrics missing from some servers
    interval: 1m
    input_series:
      - {series: 'up{instance="healthy"}', values: 1x4}
      - {series: 'idgen_extension_installed{instance="healthy"}', values: 1x4}
      - {series: 'idgen_refusing{instance="healthy"}', values: 0x4}
      - {series: 'up{instance="down"}', values: 1 0x3}
      - {series: 'idgen_extension_installed{instance="down"}', values: 1 stale}
      - {series: 'idgen_refusing{instance="down"}', values: 0 stale}
      - {series: 'up{instance="restarted"}', values: 1x4}
      - {series: 'idgen_extension_installed{instance="restarted"}', values: 1 stale 1x2}
      - {series: 'idgen_refusing{instance="restarted"}', values: 0 stale 0x2}
      - {series: 'up{instance="retired"}', values: 1 stale}
      - {series: 'idgen_extension_installed{instance="retired"}', values: 1 stale}
      - {series: 'idgen_refusing{instance="retired"}', values: 0 stale}
      - {series: 'up{instance="no_extension"}', values: 1x4}
      - {series: 'idgen_extension_installed{instance="no_extension"}', values: 0x4}
      - {series: 'up{instance="unrelated"}', values: 1x4}
    alert_rule_test:
      - {eval_time: 1m, alertname: IdgenMetricsMissing, exp_alerts: []}
      - eval_time: 3m
        alertname: IdgenMetricsMissing
        exp_alerts:
          - exp_labels: {instance: down, severity: warning}
            exp_annotations: {summary: 'No idgen metrics come from down.'}
          - exp_labels: {instance: no_extension, severity: warning}
            exp_annotations: {summary: 'No idgen metrics come from no_extension.'}

  - name: metrics missing from all
    interval: 1m
    input_series:
      - {series: 'up{instance="no_queries"}', values: 1x2}
    alert_rule_test:
      - {eval_time: 1m, alertname: IdgenMetricsMissing, exp_alerts: []}
      - eval_time: 2m
        alertname: IdgenMetricsMissing
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: 'No idgen metrics come from any server or service.'}

  - name: services that are down
    interval: 15s
    input_series:
      - {series: 'up{job="pg_idgen", instance="healthy"}', values: 1x12}
      - {series: 'idgen_http_connections{job="pg_idgen", instance="healthy"}', values: 1x12}
      - {series: 'idgen_refusing{job="pg_idgen", instance="healthy"}', values: 0x12}
      - {series: 'up{job="pg_idgen", instance="down"}', values: 1 0x11}
      - {series: 'idgen_http_connections{job="pg_idgen", instance="down"}', values: 1 stale}
      - {series: 'idgen_refusing{job="pg_idgen", instance="down"}', values: 0 stale}
      - {series: 'up{job="pg_idgen", instance="never_up"}', values: _ 0x11}
      - {series: 'up{job="pg_idgen", instance="restarted"}', values: 1 0 0 0 1x8}
      - {series: 'up{job="other", instance="other_job"}', values: 1 0x11}
      - {series: 'idgen_http_connections{job="other", instance="other_job"}', values: 1 stale}
      - {series: 'up{job="other", instance="retired"}', values: 1 stale}
      - {series: 'idgen_http_connections{job="other", instance="retired"}', values: 1 stale}
      - {series: 'up{job="other", instance="unrelated"}', values: 1 0x11}
    alert_rule_test:
      - {eval_time: 70s, alertname: IdgenServiceDown, exp_alerts: []}
      - eval_time: 75s
        alertname: IdgenServiceDown
        exp_alerts:
          - exp_labels: {job: pg_idgen, instance: down, severity: critical}
            exp_annotations: {summary: 'The service down does not answer.'}
          - exp_labels: {job: pg_idgen, instance: never_up, severity: critical}
            exp_annotations: {summary: 'The service never_up does not answer.'}
          - exp_labels: {job: other, instance: other_job, severity: critical}
            exp_annotations: {summary: 'The service other_job does not answer.'}
      - {eval_time: 3m, alertname: IdgenMetricsMissing, exp_alerts: []}

  - name: slow answers
    interval: 1m
    input_series:
      # Of all answers, 1.5% and 0.9% take over 10 ms.
      - {series: 'idgen_http_request_duration_seconds_bucket{instance="slow", le="0.01"}', values: 0+985x16}
      - {series: 'idgen_http_request_duration_seconds_bucket{instance="slow", le="0.025"}', values: 0+1000x16}
      - {series: 'idgen_http_request_duration_seconds_bucket{instance="slow", le="+Inf"}', values: 0+1000x16}
      - {series: 'idgen_http_request_duration_seconds_count{instance="slow"}', values: 0+1000x16}
      - {series: 'idgen_http_request_duration_seconds_bucket{instance="fast", le="0.01"}', values: 0+991x16}
      - {series: 'idgen_http_request_duration_seconds_bucket{instance="fast", le="0.025"}', values: 0+1000x16}
      - {series: 'idgen_http_request_duration_seconds_bucket{instance="fast", le="+Inf"}', values: 0+1000x16}
      - {series: 'idgen_http_request_duration_seconds_count{instance="fast"}', values: 0+1000x16}
      - {series: 'idgen_http_request_duration_seconds_bucket{instance="one_stall", le="0.01"}', values: 0 1000 1000+1000x14}
      - {series: 'idgen_http_request_duration_seconds_bucket{instance="one_stall", le="0.025"}', values: 0+1000x16}
      - {series: 'idgen_http_request_duration_seconds_bucket{instance="one_stall", le="+Inf"}', values: 0+1000x16}
      - {series: 'idgen_http_request_duration_seconds_count{instance="one_stall"}', values: 0+1000x16}
      - {series: 'idgen_http_request_duration_seconds_bucket{instance="unused", le="0.01"}', values: 0+3x16}
      - {series: 'idgen_http_request_duration_seconds_bucket{instance="unused", le="0.025"}', values: 0+4x16}
      - {series: 'idgen_http_request_duration_seconds_bucket{instance="unused", le="+Inf"}', values: 0+4x16}
      - {series: 'idgen_http_request_duration_seconds_count{instance="unused"}', values: 0+4x16}
    alert_rule_test:
      - {eval_time: 10m, alertname: IdgenServiceSlow, exp_alerts: []}
      - eval_time: 13m
        alertname: IdgenServiceSlow
        exp_alerts:
          - exp_labels: {instance: slow, severity: warning}
            exp_annotations: {summary: 'The slowest 1% of the answers of slow take over 15ms.'}

  - name: displaced connections
    interval: 1m
    input_series:
      - {series: 'idgen_http_connections_displaced_total{instance="crowded"}', values: 0 0 1x6}
      - {series: 'idgen_http_connections_displaced_total{instance="restarted"}', values: 5 5 0x6}
    alert_rule_test:
      - {eval_time: 1m, alertname: IdgenConnectionsDisplaced, exp_alerts: []}
      - eval_time: 2m
        alertname: IdgenConnectionsDisplaced
        exp_alerts:
          - exp_labels: {instance: crowded, severity: warning}
            exp_annotations: {summary: 'crowded is at its limit of connections, and has closed some to make room.'}
      - {eval_time: 7m, alertname: IdgenConnectionsDisplaced, exp_alerts: []}
