# What recording costs the machine for each I/O, start and stop included, beside perf record of three
# block tracepoints and beside biosnoop. ioledger runs twice in a round, to show how well it agrees with itself.
# shellcheck shell=bash
bench_fs
fill "$MNT/f" 256 oflag=direct
seconds=$((5 * RUN_SECONDS))

device=$(($(stat -c '0x%t << 20 | 0x%T' "$DISK")))
events=()
for event in block_bio_queue block_rq_issue block_rq_complete; do
	events+=(--event "block:$event" --filter "dev == $device")
done

with_tracefs() {
	unshare --mount sh -c 'mount -t tracefs none /sys/kernel/tracing && exec "$@"' - "$@"
}

# under TRACER COMMAND...
under() {
	case $1 in
	untraced) "${@:2}" ;;
	perf) with_tracefs perf record --output=trace --quiet --all-cpus --no-buildid --no-bpf-event "${events[@]}" -- "${@:2}" ;;
	biosnoop)
		# shellcheck disable=SC2016
		with_tracefs bash -c 'biosnoop -d "$1" >trace & until [[ -s trace ]]; do sleep 0.05; done; "${@:2}"; kill -INT $!; wait' \
			- "${DISK##*/}" "${@:2}"
		;;
	baseline) "$BASELINE" record --disk "$DISK" -o trace -- "${@:2}" 2>/dev/null ;;
	*)
		ioledger record --disk "$DISK" -o trace -- "${@:2}" 2>/dev/null
		trace_value trace lost_ios >>lost
		;;
	esac
}

# measure TRACER LOAD FIO-OPTION...
measure() {
	local cpu reads
	cpu=$(machine_cpu_us) reads=$(disk_reads)
	under "$1" fio "${RANDOM_READS[@]}" --filename="$MNT/f" --time_based --runtime=$seconds --cpus_allowed=0 "${@:3}"
	cpu=$(($(machine_cpu_us) - cpu)) reads=$(($(disk_reads) - reads))
	calculate "$cpu / $reads" >>"$2.$1.cpu"
	calculate "$reads / $seconds" >>"$2.$1.iops"
	[[ ! -e trace ]] || calculate "$(stat -c %s trace) / $reads" >>"$2.$1.bytes"
	rm -f trace
}

tracers=(untraced ioledger perf again ${BASELINE:+baseline})
if with_tracefs timeout --preserve-status --signal=INT 3 biosnoop -d "${DISK##*/}" >/dev/null 2>said; then
	tracers+=(biosnoop)
else
	echo "biosnoop does not run here: $(head -n 1 said)"
fi

# A slower submitter makes the loop device's worker sleep more often, and each wakeup costs more than
# a probe does. In batches the wakeups are few, whatever the tracer.
batches=(--iodepth_batch_submit=32 --iodepth_batch_complete_min=32 --iodepth_batch_complete_max=32)
for ((round = 0; round < ROUNDS; round++)); do
	for tracer in "${tracers[@]}"; do
		[[ ${LOADS-single} != *single* ]] || measure "$tracer" single
		[[ ${LOADS-batches} != *batches* ]] || measure "$tracer" batches "${batches[@]}"
	done
done

added() {
	echo "($(median "$1.$2.cpu") - $(median "$1.untraced.cpu"))"
}

for load in ${LOADS-single batches}; do
	echo "-- $load"
	for tracer in "${tracers[@]}"; do
		show "$tracer: IOPS" "$(median "$load.$tracer.iops")" ""
		show "$tracer: machine CPU per I/O" "$(median "$load.$tracer.cpu")" us
		[[ $tracer == untraced ]] || show "$tracer: bytes per I/O" "$(median "$load.$tracer.bytes")" B
	done
	show "CPU added per I/O, ioledger / perf" "$(added "$load" ioledger) / $(added "$load" perf)" x '<= 0.4'
	show_interval "$load".{untraced,ioledger,perf}.cpu
	show "CPU added per I/O, ioledger again / ioledger" "$(added "$load" again) / $(added "$load" ioledger)" x
	show "IOPS, ioledger / untraced" "$(median "$load.ioledger.iops") / $(median "$load.untraced.iops")" x '>= 0.85'
done
show "I/Os lost in all rounds" "$(paste -sd + lost)" "" '== 0'
