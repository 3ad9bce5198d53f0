# What --file-io adds to a call, beside a plain recording.
# shellcheck shell=bash
bench_fs
fill "$MNT/f" 512 oflag=direct
fill "$MNT/cached" 1
count=500000

cached_reads() {
	"$ROOT/build/tests/live/programs/make-calls" reread "$MNT/cached" $count
}

buffered_writes() {
	dd if=/dev/zero of="$MNT/new" bs=1k count=$count conv=fsync status=none
}

direct_reads() {
	dd if="$MNT/f" of=/dev/null bs=1k count=$count iflag=direct status=none
}

other_calls() {
	dd if=/dev/zero of=/dev/null bs=1 count=$((count / 2)) status=none
}

loads=(cached_reads buffered_writes direct_reads other_calls)
for ((round = 0; round < (ROUNDS + 1) / 2; round++)); do
	for load in "${loads[@]}"; do
		for mode in plain calls; do
			options=(--file-io)
			[[ $mode == calls ]] || options=()
			rm -f "$MNT/new"
			begin_trace t.db "${options[@]}"
			timed "$load.$mode" "$load"
			end_trace
			trace_value t.db recorder_cpu_ns >>"$load.$mode.daemon"
			stat -c %s t.db >>"$load.$mode.bytes"
		done
		trace_value t.db loss.calls >>lost
		trace_value t.db recorder_peak_bytes >>memory
	done
done

added() {
	echo "($(median "$1.calls$2") - $(median "$1.plain$2")) / $count"
}

for load in "${loads[@]}"; do
	show "${load/_/ }: each, in a plain recording" "$(median "$load.plain") / $count * 1e6" us
	show "${load/_/ }: added to the caller" "$(added "$load" "") * 1e6" us
	show "${load/_/ }: added to the daemon" "$(added "$load" .daemon) / 1e3" us
	show "${load/_/ }: added to the trace" "$(added "$load" .bytes)" B
done
show "the daemon's largest resident size" "$(sort -g memory | tail -n 1) / 1e6" MB
show "calls lost in all rounds" "$(paste -sd + lost)" ""
