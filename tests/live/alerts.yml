# For 'promtool test rules': each alert fires on the host "bad", and none on "good".
rule_files: [../../docs/prometheus/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'ioledger_disk_oldest_in_flight_seconds{instance="bad",disk="sda",type="write"}', values: 12+0x40}
      - {series: 'ioledger_disk_oldest_in_flight_seconds{instance="good",disk="sda",type="write"}', values: 0.1+0x40}
      - {series: 'ioledger_disk_errors_total{instance="bad",disk="sda",type="read"}', values: 0+1x40}
      - {series: 'ioledger_disk_errors_total{instance="good",disk="sda",type="read"}', values: 7+0x40}
      # The first flush of sdb fails. The error on "late" is from before it was first scraped.
      - {series: 'ioledger_disk_errors_total{instance="bad",disk="sdb",type="flush"}', values: _x33 1+0x7}
      - {series: 'ioledger_disk_errors_total{instance="late",disk="sda",type="read"}', values: _x33 1+0x7}
      - {series: 'ioledger_build_info{instance="bad"}', values: 1+0x40}
      - {series: 'ioledger_build_info{instance="good"}', values: 1+0x40}
      - {series: 'ioledger_build_info{instance="late"}', values: _x33 1+0x7}
      - {series: 'ioledger_disk_errors_total{instance="good",disk="sda",type="passthrough"}', values: 0+1x40}
      - {series: 'ioledger_disk_latency_seconds_bucket{instance="bad",disk="sda",type="read",le="0.1"}', values: 0+0x40}
      - {series: 'ioledger_disk_latency_seconds_bucket{instance="bad",disk="sda",type="read",le="0.25"}', values: 0+0x40}
      - {series: 'ioledger_disk_latency_seconds_bucket{instance="bad",disk="sda",type="read",le="+Inf"}', values: 0+60x40}
      - {series: 'ioledger_disk_latency_seconds_bucket{instance="good",disk="sda",type="read",le="0.1"}', values: 0+60x40}
      - {series: 'ioledger_disk_latency_seconds_bucket{instance="good",disk="sda",type="read",le="+Inf"}', values: 0+60x40}
      # On both, the backup holds the disk and is slow itself. Only on "bad" does the database suffer.
      - {series: 'ioledger_process_busy_seconds_total{instance="bad",disk="sda",cgroup="/backup"}', values: 0+48x40}
      - {series: 'ioledger_process_busy_seconds_total{instance="bad",disk="sda",cgroup="/db"}', values: 0+6x40}
      - {series: 'ioledger_process_latency_seconds_sum{instance="bad",disk="sda",cgroup="/db"}', values: 0+30x40}
      - {series: 'ioledger_process_latency_seconds_count{instance="bad",disk="sda",cgroup="/db"}', values: 0+600x40}
      - {series: 'ioledger_process_busy_seconds_total{instance="good",disk="sda",cgroup="/backup"}', values: 0+48x40}
      - {series: 'ioledger_process_latency_seconds_sum{instance="good",disk="sda",cgroup="/backup"}', values: 0+300x40}
      - {series: 'ioledger_process_latency_seconds_count{instance="good",disk="sda",cgroup="/backup"}', values: 0+600x40}
      - {series: 'ioledger_process_latency_seconds_sum{instance="good",disk="sda",cgroup="/db"}', values: 0+1x40}
      - {series: 'ioledger_process_latency_seconds_count{instance="good",disk="sda",cgroup="/db"}', values: 0+600x40}
      - {series: 'ioledger_lost_ios_total{instance="bad"}', values: 0+5x40}
      - {series: 'ioledger_lost_ios_total{instance="good"}', values: 5+0x40}
      - {series: 'ioledger_staleness_seconds{instance="bad"}', values: 0+60x40}
      - {series: 'ioledger_staleness_seconds{instance="good"}', values: 0.1+0x40}
      - {series: 'ioledger_disk_ios_total{instance="bad"}', values: 0+600x40}
      - {series: 'ioledger_disk_ios_total{instance="good"}', values: 0+600x40}
      - {series: 'ioledger_process_ios_total{instance="bad",cgroup="other"}', values: 0+300x40}
      - {series: 'ioledger_process_ios_total{instance="good",cgroup="other"}', values: 0+6x40}
      - {series: 'ioledger_snapshots_blocked{instance="bad"}', values: 1+0x40}
      - {series: 'ioledger_snapshots_blocked{instance="good"}', values: 0+0x40}
      - {series: 'ioledger_snapshots_failed_total{instance="bad"}', values: 0+1x40}
      - {series: 'ioledger_snapshots_failed_total{instance="good"}', values: 3+0x40}
      - {series: 'ioledger_waiter_oldest_wait_seconds{instance="bad",process="db",reason="frozen"}', values: 45+0x40}
      - {series: 'ioledger_waiter_oldest_wait_seconds{instance="good",process="db",reason="read"}', values: 1+0x40}
      - {series: 'ioledger_culprit_wait_seconds_total{instance="bad",process="dd",reason="read"}', values: 0+24x40}
      - {series: 'ioledger_culprit_wait_seconds_total{instance="bad",process="dd",reason="flush"}', values: 0+24x40}
      - {series: 'ioledger_culprit_wait_seconds_total{instance="good",process="dd",reason="read"}', values: 900+6x40}
    alert_rule_test:
      - eval_time: 35m
        alertname: ThreadStuckOnStorage
        exp_alerts:
          - exp_labels: {instance: bad, process: db, reason: frozen, severity: critical}
            exp_annotations: {summary: db on bad has waited on storage (frozen) for 45s}
      - eval_time: 35m
        alertname: ProcessStallsOthers
        exp_alerts:
          - exp_labels: {instance: bad, process: dd, severity: warning}
            exp_annotations: {summary: dd on bad keeps others waiting for 0.80 s each second}
      - eval_time: 35m
        alertname: IoledgerCannotSave
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: "bad cannot save snapshots; 'ioledger status' says why"}
      - eval_time: 35m
        alertname: IoledgerLostSnapshot
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: "bad saw slow I/O and saved no snapshot; 'ioledger status' says why"}
      - eval_time: 35m
        alertname: DiskRequestStuck
        exp_alerts:
          - exp_labels: {instance: bad, disk: sda, severity: critical}
            exp_annotations: {summary: sda on bad has held a request for 12s}
      - eval_time: 35m
        alertname: DiskErrors
        exp_alerts:
          - exp_labels: {instance: bad, disk: sda, severity: critical}
            exp_annotations: {summary: I/O fails on sda of bad}
          - exp_labels: {instance: bad, disk: sdb, severity: critical}
            exp_annotations: {summary: I/O fails on sdb of bad}
      - eval_time: 35m
        alertname: DiskSlow
        exp_alerts:
          - exp_labels: {instance: bad, disk: sda, severity: warning}
            exp_annotations: {summary: sda on bad has a p99 latency of 250ms}
      - eval_time: 35m
        alertname: ServiceSlowsOthers
        exp_alerts:
          - exp_labels: {instance: bad, disk: sda, cgroup: /backup, severity: warning}
            exp_annotations: {summary: "/backup holds sda on bad 80% of the time, and others wait"}
      - eval_time: 35m
        alertname: IoledgerLosesIO
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: The figures of bad are too low; raise --buffer}
      - eval_time: 35m
        alertname: IoledgerStale
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: The figures of bad stand still; its trace's disk may be stalled}
      - eval_time: 35m
        alertname: IoledgerOutOfSeries
        exp_alerts:
          - exp_labels: {instance: bad, severity: info}
            exp_annotations: {summary: 50% of the I/O of bad has no name; raise --metrics-series}
