# The recorder's own CPU for each I/O, beside BASELINE's. It and the load take turns, so that it works
# on records that are waiting in memory, and shares no CPU or cache line with the probes.
# shellcheck shell=bash
bench_fs
fill "$MNT/f" 256 oflag=direct

# meter NAME PROGRAM
meter() {
	local pid load cpu reads turn
	"$2" start --name "$RECORDING" --disk "$DISK" --force -o t.db 2>/dev/null
	defer "$2" stop --name "$RECORDING"
	pid=$("$2" status --name "$RECORDING" | sed -n 's/^Pid *//p')
	defer kill -CONT "$pid"
	fio "${RANDOM_READS[@]}" --filename="$MNT/f" --thread --time_based --runtime=600 --cpus_allowed=0 &
	load=$!
	defer kill -KILL "$load"
	sleep 1
	cpu=$(process_cpu_us "$pid") reads=$(disk_reads)
	for ((turn = 0; turn < 10 * RUN_SECONDS; turn++)); do
		kill -STOP "$pid" && kill -CONT "$load" && sleep 0.1
		kill -STOP "$load" && kill -CONT "$pid" && sleep 0.05
	done
	calculate "($(process_cpu_us "$pid") - $cpu) / ($(disk_reads) - $reads)" >>"$1"
	kill -KILL "$load"
	wait "$load" 2>/dev/null || true
	"$2" stop --name "$RECORDING" 2>/dev/null
	trace_value t.db lost_ios >>lost
}

for ((round = 0; round < ROUNDS; round++)); do
	meter ioledger ioledger
	meter baseline "${BASELINE:-ioledger}"
done
show "ioledger: CPU per I/O" "$(median ioledger)" us
show "baseline, or else ioledger again: CPU per I/O" "$(median baseline)" us
show "the first / the second" "$(median ioledger) / $(median baseline)" x
show_ratio_interval ioledger baseline
show "I/Os lost in all rounds" "$(paste -sd + lost)" "" '== 0'
