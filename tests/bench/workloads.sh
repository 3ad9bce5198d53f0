# What recording costs work that is mostly not I/O.
# shellcheck shell=bash
bench_fs

buffered_write() {
	dd if=/dev/zero of="$MNT/f" bs="$1" count="$2" status=none
}

fork_and_exec() {
	local i
	for ((i = 0; i < 500; i++)); do
		/bin/true
	done
}

measure_writes() {
	# A hypervisor takes back memory that lay free, and fetching it again dwarfs the probes.
	buffered_write 1M 1536
	rm "$MNT/f"
	timed "large.$1" buffered_write 1M 1024
	rm "$MNT/f"
	timed "small.$1" buffered_write 4k 262144
	rm "$MNT/f"
}

measure_execs() {
	# One pass is left out, so that what follows a start or a stop is not timed.
	fork_and_exec
	timed "exec.$1" fork_and_exec
}

interleave $((2 * ROUNDS)) measure_writes
# Speed drifts over seconds, so these rounds are many and short.
interleave $((6 * ROUNDS)) measure_execs
show_beside_untraced "1 GiB buffered, in 1 MiB writes" large '<= 1.05'
show "1 GiB buffered, in 4 KiB writes: untraced" "$(median small.untraced)" s
show_beside_untraced "1 GiB buffered, in 4 KiB writes" small '<= 1.05'
show_beside_untraced "fork and exec" exec '<= 1.05'
