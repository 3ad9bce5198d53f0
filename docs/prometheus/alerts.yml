# Example alerts on ioledger's metrics. The thresholds suit SSDs; see ../metrics.md.
groups:
  - name: ioledger-disks
    rules:
      - alert: DiskRequestStuck
        expr: max by (instance, disk) (ioledger_disk_oldest_in_flight_seconds) > 5
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.disk }} on {{ $labels.instance }} has held a request for {{ $value | humanizeDuration }}"

      # increase() misses the errors that a series is born with, as when a disk fails from its first I/O.
      - alert: DiskErrors
        expr: >
          sum by (instance, disk) (
            increase(ioledger_disk_errors_total{type=~"read|write|flush"}[5m]) > 0
            or ((ioledger_disk_errors_total{type=~"read|write|flush"} > 0
                unless ioledger_disk_errors_total offset 5m)
              and on (instance) ioledger_build_info offset 5m)
          )
        labels: {severity: critical}
        annotations:
          summary: "I/O fails on {{ $labels.disk }} of {{ $labels.instance }}"

      - alert: DiskSlow
        expr: >
          histogram_quantile(0.99, sum by (instance, disk, le)
            (rate(ioledger_disk_latency_seconds_bucket{type=~"read|write|flush"}[5m]))) > 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.disk }} on {{ $labels.instance }} has a p99 latency of {{ $value | humanizeDuration }}"

      # One cgroup holds the disk for over half the time, and another's I/O on it is slow.
      - alert: ServiceSlowsOthers
        expr: >
          sum by (instance, disk, cgroup) (rate(ioledger_process_busy_seconds_total[5m])) > 0.5
          and on (instance, disk) (
            sum by (instance, disk, cgroup) (rate(ioledger_process_latency_seconds_sum[5m]))
              / sum by (instance, disk, cgroup) (rate(ioledger_process_latency_seconds_count[5m])) > 0.02
            unless sum by (instance, disk, cgroup) (rate(ioledger_process_busy_seconds_total[5m])) > 0.5
          )
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.cgroup }} holds {{ $labels.disk }} on {{ $labels.instance }} {{ $value | humanizePercentage }} of the time, and others wait"

  - name: ioledger-waits
    rules:
      - alert: ThreadStuckOnStorage
        expr: ioledger_waiter_oldest_wait_seconds > 30
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.process }} on {{ $labels.instance }} has waited on storage ({{ $labels.reason }}) for {{ $value | humanizeDuration }}"

      - alert: ProcessStallsOthers
        expr: sum by (instance, cgroup, process) (rate(ioledger_culprit_wait_seconds_total[5m])) > 0.5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.process }} on {{ $labels.instance }} keeps others waiting for {{ $value | printf `%.2f` }} s each second"

  - name: ioledger-recorder
    rules:
      - alert: IoledgerLosesIO
        expr: increase(ioledger_lost_ios_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The figures of {{ $labels.instance }} are too low; raise --buffer"

      - alert: IoledgerStale
        expr: ioledger_staleness_seconds > 30
        labels: {severity: warning}
        annotations:
          summary: "The figures of {{ $labels.instance }} stand still; its trace's disk may be stalled"

      - alert: IoledgerCannotSave
        expr: ioledger_snapshots_blocked == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot save snapshots; 'ioledger status' says why"

      - alert: IoledgerLostSnapshot
        expr: increase(ioledger_snapshots_failed_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} saw slow I/O and saved no snapshot; 'ioledger status' says why"

      - alert: IoledgerOutOfSeries
        expr: >
          sum by (instance) (rate(ioledger_process_ios_total{cgroup="other"}[15m]))
            / sum by (instance) (rate(ioledger_disk_ios_total[15m])) > 0.1
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the I/O of {{ $labels.instance }} has no name; raise --metrics-series"
