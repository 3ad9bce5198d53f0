# What recording costs the machine for each I/O, beside perf record of three block tracepoints.
# shellcheck shell=bash
bench_fs
fill "$MNT/f" 1024 oflag=direct

# The load and its meter, which perf runs as its command, so that neither tracer's start is counted.
declare -f machine_cpu_us read_count disk_reads random_reads calculate >load
cat >>load <<EOF
DISK=$DISK MNT=$MNT
cpu=\$(machine_cpu_us) reads=\$(disk_reads)
random_reads --time_based --runtime=$RUN_SECONDS
cpu=\$((\$(machine_cpu_us) - cpu)) reads=\$((\$(disk_reads) - reads))
calculate "\$cpu / \$reads" >>"\$1.cpu"
calculate "\$reads / $RUN_SECONDS" >>"\$1.iops"
echo "\$reads" >reads
EOF

device=$(($(stat -c '0x%t << 20 | 0x%T' "$DISK")))
events=()
for event in block_bio_queue block_rq_issue block_rq_complete; do
	events+=(--event "block:$event" --filter "dev == $device")
done

lost=0
# Speed drifts over seconds by more than either tracer adds, so the rounds are many and short.
for ((round = 0; round < 6 * ROUNDS; round++)); do
	bash load untraced
	begin_trace t.db
	bash load ioledger
	end_trace
	lost=$((lost + $(trace_value t.db lost_ios)))
	calculate "$(stat -c %s t.db) / $(<reads)" >>ioledger.bytes
	calculate "$(trace_value t.db recorder_cpu_ns) / 1000 / $(<reads)" >>daemon.cpu
	unshare --mount sh -c 'mount -t tracefs none /sys/kernel/tracing && exec "$@"' - \
		perf record --output=perf.data --quiet --all-cpus --no-buildid --no-bpf-event "${events[@]}" -- bash load perf
	calculate "$(stat -c %s perf.data) / $(<reads)" >>perf.bytes
	rm t.db perf.data
done

for tracer in untraced ioledger perf; do
	show "$tracer: IOPS" "$(median $tracer.iops)" ""
	show "$tracer: machine CPU per I/O" "$(median $tracer.cpu)" us
done
show "ioledger: of that, the daemon, its start included" "$(median daemon.cpu)" us
show "CPU added per I/O, ioledger / perf" \
	"($(median ioledger.cpu) - $(median untraced.cpu)) / ($(median perf.cpu) - $(median untraced.cpu))" x '<= 0.5'
show_interval untraced.cpu ioledger.cpu perf.cpu
show "IOPS, ioledger / untraced" "$(median ioledger.iops) / $(median untraced.iops)" x '>= 0.85'
show "I/Os lost in all rounds" $lost "" '== 0'
show "perf: bytes per I/O" "$(median perf.bytes)" B
show "ioledger: bytes per I/O" "$(median ioledger.bytes)" B '<= 64'
