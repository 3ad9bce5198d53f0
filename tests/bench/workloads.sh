# What recording costs work that is mostly not I/O.
# shellcheck shell=bash
bench_fs

buffered_write() {
	dd if=/dev/zero of="$MNT/f" bs="$1" count="$2" status=none
}

fork_and_exec() {
	local i
	for ((i = 0; i < 2000; i++)); do
		/bin/true
	done
}

measure() {
	# A hypervisor takes back memory that lay free, and fetching it again dwarfs the probes.
	buffered_write 1M 1536
	rm "$MNT/f"
	timed "large.$1" buffered_write 1M 1024
	rm "$MNT/f"
	timed "small.$1" buffered_write 4k 262144
	rm "$MNT/f"
	timed "exec.$1" fork_and_exec
}

for ((round = 0; round < 2 * ROUNDS; round++)); do
	measure untraced
	begin_trace t.db
	measure ioledger
	end_trace
done
ratio() {
	echo "$(median "$1.ioledger") / $(median "$1.untraced")"
}
show "1 GiB buffered, in 1 MiB writes: time / untraced" "$(ratio large)" x '<= 1.05'
show "1 GiB buffered, in 4 KiB writes: time / untraced" "$(ratio small)" x '<= 1.05'
show "fork and exec: time / untraced" "$(ratio exec)" x '<= 1.05'
