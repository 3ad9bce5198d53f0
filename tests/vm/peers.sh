# One workload, recorded by ioledger and by other tracers at the same time.
# shellcheck shell=bash source=tests/lib/stacks.sh
source "$ROOT/tests/lib/stacks.sh"

in_guest || fail "this test changes the whole machine; tests/vm/run runs it in a guest"

# requests_of TRACE [CONDITION]
requests_of() {
	sqlite3 -readonly "$1" "SELECT io_type, min_offset_bytes, size_bytes, count(*) FROM disk_io WHERE ${2:-1} GROUP BY 1, 2, 3"
}

test_blktrace_and_perf_see_the_same_requests() {
	new_fs ext4
	set_queue scheduler mq-deadline
	set_queue max_sectors_kb 64
	fill "$MNT/f" 4
	umount "$MNT"
	mount_at /sys/kernel/debug -t debugfs none
	mountpoint -q /sys/kernel/tracing || mount_at /sys/kernel/tracing -t tracefs none
	cat >workload <<-EOF
		mount ${MOUNT_ARGUMENTS[*]} $MNT
		fio --output=/dev/null --filename=$MNT/f --size=4M --ioengine=libaio --direct=1 --fsync=8 --iodepth=16 \
			--iodepth_batch=16 --name=merging --rw=rw --bs=4k --io_size=1M --name=splitting --stonewall --rw=randrw --bsrange=4k-256k
		dd if=/dev/zero of=$MNT/log bs=4k count=5 oflag=dsync status=none
		umount $MNT
	EOF
	start_recording
	blktrace --dev="$DISK" --output=peer >/dev/null &
	local blktrace=$!
	defer kill "$blktrace"
	await blktrace grep -q 1 "/sys/block/${DISK##*/}/trace/enable"
	blktrace_started() { [[ -e peer.blktrace.0 ]] && sleep 2; }
	await blktrace blktrace_started
	perf record --output=perf.data --quiet --all-cpus --no-buildid --no-bpf-event --mmap-pages=1024 --event 'block:block_bio_*' --event 'block:block_rq_*' \
		--event block:block_split --event block:block_getrq -- sh -e workload
	sleep 1
	kill -INT "$blktrace"
	wait "$blktrace"
	stop_recording

	ioledger import peer.blktrace.* -o blktrace.db
	perf script --input=perf.data | ioledger import - -o perf.db
	requests_of t.db >ours
	(($(wc -l <ours) > 100)) || fail "the workload was too small"
	# 7.3 takes FUA for a zone operation, and hides those writes from this version of blktrace.
	local visible=1
	blkparse --input=peer --format='%d\n' --output=operations >/dev/null
	grep -q WF operations || visible="coalesce(flags, '') NOT LIKE '%fua%' AND io_type != 'flush'"
	diff <(requests_of t.db "$visible") <(requests_of blktrace.db "$visible") || fail "blktrace disagrees"
	diff ours <(requests_of perf.db) || fail "perf disagrees"
	echo "measured: $(query 'SELECT count(*) FROM disk_io') requests, the same in all three"
}

# What a profile of a program says of its mappings, and of its faults in a file.
profile_of_faults() {
	remount
	perf record --output=perf.data --quiet --no-buildid --no-bpf-event --event major-faults --count 1 --data -- \
		"$PROGRAMS/make-calls" touch "$MNT/mapped" 8 >/dev/null
	perf script --input=perf.data --show-mmap-events --fields addr | sed -En 's/.*MMAP2 [0-9/]*: (.*)/\1/p; s/^ *([0-9a-f]*005)$/fault at \1/p'
}

test_a_profile_is_the_same_beside_a_recording() {
	new_fs ext4
	fill "$MNT/mapped" 2
	profile_of_faults >alone
	expect_contains "the file's mapping" "$(grep "$MNT/mapped" alone)" " $(stat -c %i "$MNT/mapped") "
	expect_contains "the program's mapping" "$(<alone)" "r-xp $PROGRAMS/make-calls"
	expect_equal faults "$(grep -c '^fault' alone)" 8
	start_recording --stacks --file-io
	expect_output profile_of_faults <alone
	# This one asks for build ids, and many kernels then flag our records too.
	local build_ids=--buildid-mmap
	! is_older_than 5.12 || build_ids=--no-buildid
	perf record --output=perf.data --quiet --all-cpus $build_ids --synth=no --no-bpf-event --event dummy -- \
		"$PROGRAMS/writer" "$MNT/f" direct compact
	ioledger stop --name "$RECORDING"
	expect_stacks f <<<"10 writer!_start;writer!main;writer!compact"
}

test_stacks_that_the_kernel_cannot_take_are_counted() {
	local limit=/proc/sys/kernel/perf_event_max_stack
	new_fs ext4
	defer write_file $limit "$(<$limit)"
	write_file $limit 0
	start_recording --stacks=kernel --wait-threshold 0
	"$PROGRAMS/writer" "$MNT/f" direct compact
	# Only its stack tells that a sleep was for storage. Those writes may all end before the writer sleeps.
	write_while_frozen held
	await "the held writer" pgrep --runstates D -x held
	fsfreeze --unfreeze "$MNT"
	wait
	stop_with_losses stacks_failed waits
	expect_stacks f <<<"10 NULL"
	expect "SELECT value >= 10 FROM trace_info WHERE key = 'loss.stacks_failed'" 1
}
