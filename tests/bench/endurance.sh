# A flight recorder beside a plain recording, under steady reads and many brief processes and files.
# ENDURANCE_SECONDS (600), ENDURANCE_PROCESSES (100000), ENDURANCE_IOPS (5000) and ENDURANCE_KEEP (60) set the load.
# Idle names stay for over two minutes, so memory is judged only in a run of five or more.
# shellcheck shell=bash
seconds=${ENDURANCE_SECONDS:-600} processes=${ENDURANCE_PROCESSES:-100000} keep=${ENDURANCE_KEEP:-60}
bench_fs
fill "$MNT/f" 256 oflag=direct

# Two probes on a tracepoint cost the same, so the daemons are what differs.
begin_trace plain.db
plain=$(recorder_pid)
ioledger start --name "flight-$RECORDING" --disk "$DISK" --keep "$keep" --trigger-latency 30s 2>said || fail "$(<said)"
defer ioledger stop --name "flight-$RECORDING"
flight=$(RECORDING=flight-$RECORDING recorder_pid)

cpu_ns() {
	awk '{ sum += $1 } END { printf "%.0f\n", sum }' "/proc/$1"/task/*/schedstat
}

# A file whose name the recorder will have dropped long before its next use.
exec 3<>"$MNT/idle"
rm "$MNT/idle"
write_idle() { as sleeper dd if=/dev/zero bs=4k count=1 conv=fsync status=none >&3; }
write_idle

flight_ns=$(cpu_ns "$flight") plain_ns=$(cpu_ns "$plain")
random_reads --time_based --runtime="$seconds" --rate_iops="${ENDURANCE_IOPS:-5000}" &
defer kill $!
ways=(oflag=direct conv=fsync conv=notrunc)
ln -s "$(type -P dd)" brief
began=${EPOCHREALTIME/./} made=0
for ((second = 1; second <= seconds; second++)); do
	# One file in each second outlives its process, and is left to writeback or to the sync at the end.
	dd if=/dev/zero of="$MNT/lasting-$second" bs=4k count=1 status=none
	for (( ; made < processes * second / seconds; made++)); do
		./brief if=/dev/zero of="$MNT/brief-$made" bs=4k count=1 "${ways[made % 3]}" status=none
	done
	rm -f "$MNT"/brief-*
	awk '/^VmRSS/ { print $2 * 1024 / 1e6 }' "/proc/$flight/status" >>resident
	left_us=$((began + second * 1000000 - ${EPOCHREALTIME/./}))
	((left_us <= 0)) || sleep "$(calculate "$left_us / 1e6")"
done
took=$(calculate "(${EPOCHREALTIME/./} - $began) / 1e6")
wait
flight_ns=$(($(cpu_ns "$flight") - flight_ns)) plain_ns=$(($(cpu_ns "$plain") - plain_ns))
write_idle
exec 3>&-
sync -f "$MNT"
timed saving ioledger snapshot --name "flight-$RECORDING" -o window.db
end_trace
ios=$(sqlite3 plain.db "SELECT max(io_id) FROM disk_io")

peak_between() {
	sed -n "$(($1 + 1)),$2p" resident | sort -g | tail -n 1
}
window() {
	sqlite3 -readonly window.db "$1"
}

show "brief processes, each with a file" $made ""
show "  in" "$took" s
show "I/Os" "$ios" ""
for sixth in {1..6}; do
	show "resident size, peak up to $((seconds * sixth / 6)) s" "$(peak_between $((seconds * (sixth - 1) / 6)) $((seconds * sixth / 6)))" MB
done
((seconds < 300)) ||
	show "resident size, last sixth / fourth sixth" "$(peak_between $((seconds * 5 / 6)) "$seconds") / $(peak_between $((seconds / 2)) $((seconds * 2 / 3)))" x '<= 1.05'
show "plain recording: daemon CPU per I/O" "$plain_ns / 1000 / $ios" us
show "flight recorder: daemon CPU per I/O" "$flight_ns / 1000 / $ios" us
show "CPU per I/O, flight recorder / plain" "$flight_ns / $plain_ns" x '<= 1'
show "snapshot: I/Os" "$(window "SELECT count(*) FROM disk_io")" ""
show "snapshot: time to save" "$(<saving)" s
show "snapshot: data without its process or path" \
	"$(window "SELECT count(*) FROM disk_io_part WHERE kind = 'data' AND state != 'unfinished' AND (process_name IS NULL OR path IS NULL)")" "" '== 0'
show "snapshot: files written back after their process had gone" "$(window "SELECT count(DISTINCT path) FROM disk_io_part WHERE path GLOB '*/lasting-*' AND process_name = 'dd'")" "" '> 0'
show "snapshot: the idle file is named, and known to be deleted" \
	"$(window "SELECT coalesce(min(deleted), 0) FROM disk_io_part WHERE path = '$MNT/idle'")" "" '== 1'
show "snapshot: I/Os and names lost" "$(trace_value window.db lost_ios) + $(trace_value window.db loss.names)" "" '== 0'
