# What top and the metrics cost the recorder's process for each I/O, beside a plain recording.
# shellcheck shell=bash
bench_fs
fill "$MNT/f" 256 oflag=direct

# meter NAME PID: under a steady load.
meter() {
	local cpu reads
	cpu=$(process_cpu_us "$2") reads=$(disk_reads)
	random_reads --time_based --runtime=$((2 * RUN_SECONDS)) --rate_iops=50000
	sleep 1.2
	calculate "($(process_cpu_us "$2") - $cpu) / ($(disk_reads) - $reads)" >>"$1.cpu"
}

for ((round = 0; round < ROUNDS; round++)); do
	begin_trace t.db
	meter trace "$(recorder_pid)"
	end_trace
	begin_trace t.db --metrics-listen 0 --metrics-path "$MNT"
	meter trace+metrics "$(recorder_pid)"
	end_trace
	ioledger start --name "$RECORDING" --disk "$DISK" --keep 10s --metrics-listen 0 --metrics-path "$MNT" 2>/dev/null
	meter keep+metrics "$(recorder_pid)"
	end_trace
	ioledger top --disk "$DISK" >"top$round" 2>/dev/null &
	await "the first table" test -s "top$round"
	meter top $!
	kill $!
	wait $!
done

for kind in trace trace+metrics keep+metrics top; do
	show "$kind: CPU per I/O, at 50,000 IOPS" "$(median "$kind.cpu")" us
done
