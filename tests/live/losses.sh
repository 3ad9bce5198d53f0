# Each way to lose a name or a time, provoked. What is lost is unknown and counted, and never wrong.
# shellcheck shell=bash source=tests/lib/flight.sh
source "$ROOT/tests/lib/flight.sh"

expect_lost() {
	expect "SELECT value > 0 FROM trace_info WHERE key = 'loss.$1'" 1
}

# read_all FILE...
read_all() {
	xfs_io -r -d -c 'pread -q 0 4k' "$@"
}

test_names_that_find_their_ring_full_are_unknown() {
	new_fs ext4
	local long
	long=$MNT/$(printf 'a/%.0s' {1..400})
	mkdir -p "$long"
	fill data 1
	split --bytes=4096 --numeric-suffixes --suffix-length=3 data "$long"
	sync -f "$MNT"
	start_recording --buffer 512K
	while_stopped read_all "$long"0[0-4]*
	stop_recording names
	expect "SELECT count(*), count(path) BETWEEN 1 AND 49, sum(path NOT GLOB '${long}0[0-4][0-9]') FROM disk_io WHERE kind = 'data'" "50|1|0"
}

# The ring fills with pieces while the disk holds their requests, and has room again when they end.
test_pieces_that_find_their_ring_full_are_unknown() {
	new_stallable_disk
	hold_writeback
	# The last to close a device writes its cache back, and waits.
	exec 3<"$DISK"
	start_recording --buffer 16K
	quiet_fio even --thread --filename="$DISK" --rw=write:4k --bs=4k --size=1M --number_ios=128
	quiet_fio odd --thread --filename="$DISK" --rw=write:4k --bs=4k --offset=4k --size=1M --number_ios=128
	fsfreeze --freeze "$MNT"
	while_stopped taskset --cpu-list 0 xfs_io -c 'sync_range -w 0 1m' "$DISK"
	let_recorder_catch_up
	fsfreeze --unfreeze "$MNT"
	sync "$DISK"
	stop_recording parts
	exec 3<&-
	expect "SELECT sum(size_bytes) / 1024, count(process) BETWEEN 1 AND 255,
		sum(process_name != iif(min_offset_bytes % 8192, 'odd', 'even')) FROM disk_io_part WHERE io_type = 'write'" "1024|1|0"
}

# scatter_writes NAME OFFSET COUNT: one page in each of so many stretches of the file.
scatter_writes() {
	quiet_fio "$1" --thread --filename="$MNT/f" --rw=write:124k --bs=4k --offset="$2" --size=$(($3 * 128))k --number_ios="$3"
}

start_with_a_sparse_file() {
	new_fs ext4
	fill "$MNT/f" 1 conv=fsync
	truncate -s 11G "$MNT/f"
	start_recording
}

test_a_files_only_writer_is_never_forgotten() {
	start_with_a_sparse_file
	scatter_writes one 0 80000
	sync -f "$MNT"
	stop_recording
	expect_data process_name "one|320000"
}

test_forgotten_dirtiers_are_unknown() {
	start_with_a_sparse_file
	scatter_writes one 0 40000
	scatter_writes two 5G 40000
	sync -f "$MNT"
	ioledger stop --name "$RECORDING"
	expect "SELECT sum(size_bytes) / 1024, sum(process_name != iif(file_offset_bytes < 5 << 30, 'one', 'two')),
		(count(*) > count(attribution)) <= (SELECT value > 0 FROM trace_info WHERE key = 'loss.owners')
		FROM disk_io_part WHERE kind = 'data'" "320000|0|1"
	echo "measured: $(query "SELECT total(size_bytes) / 1024 FROM disk_io_part WHERE kind = 'data' AND attribution IS NULL") of 320000 KiB lost their owner"
}

test_forgotten_files_have_no_owner() {
	new_loop 2G
	mkfs.ext4 -q -N 150000 -E lazy_itable_init=0,lazy_journal_init=0,nodiscard "$DISK"
	MNT=$WORK/mnt
	mount_at "$MNT" -o noatime,noauto_da_alloc "$DISK"
	start_recording
	head -c 140000 /dev/zero | split --bytes=1 --suffix-length=4 - "$MNT/"
	sync -f "$MNT"
	ioledger stop --name "$RECORDING"
	expect "SELECT sum(size_bytes) / 4096, group_concat(DISTINCT process_name),
		(count(*) > count(path)) <= (SELECT value > 0 FROM trace_info WHERE key = 'loss.names'),
		(count(*) > count(process)) <= (SELECT value > 0 FROM trace_info WHERE key = 'loss.owners')
		FROM disk_io_part WHERE kind = 'data'" "140000|split|1|1"
	echo "measured: $(query "SELECT (sum(size_bytes * (process IS NULL)) / 4096) || ' of 140000 files lost their owner, and '
		|| (140000 - count(path)) FROM disk_io_part WHERE kind = 'data'") their path"
}

# With iostats off the disk has no count of its own to go by.
test_a_hidden_completion_is_no_stuck_request() {
	new_stallable_disk
	set_queue iostats 0
	defer fsfreeze --unfreeze "$MNT"
	start_flight --keep 60s --trigger-latency 4s --trigger-after 1ms
	fsfreeze --freeze "$MNT"
	as held dd if=/dev/zero of="$DISK" bs=4k count=1 oflag=direct status=none &
	local writer=$!
	is_held() { snapshot && expect "SELECT issue_time_ns NOT NULL FROM disk_io WHERE process_name = 'held'" 1; }
	await "the write" eval '(is_held)'
	"$BUILD/tests/live/programs/pause-probes" "$(recorder_pid)" sh -c "fsfreeze --unfreeze $MNT; while pgrep -x -P $writer,$BASHPID held; do sleep 0.05; done"
	wait
	sleep 4.5
	status_has "armed; 0 saved"
	snapshot
	expect "SELECT count(*) FROM disk_io WHERE state = 'unfinished'" 0
	ioledger stop --name "$RECORDING"
	expect_snapshots 0
}

test_a_hidden_completion_is_a_partial_row() {
	new_stallable_disk
	start_recording
	fsfreeze --freeze "$MNT"
	as held dd if=/dev/zero of="$DISK" bs=4k count=1 oflag=direct status=none &
	await "the write" grep -q '[1-9]' "/sys/block/${DISK##*/}/inflight"
	"$BUILD/tests/live/programs/pause-probes" "$(recorder_pid)" sh -c "fsfreeze --unfreeze $MNT; while grep -q '[1-9]' /sys/block/${DISK##*/}/inflight; do sleep 0.05; done"
	wait
	ioledger stop --name "$RECORDING"
	expect_lost completion_missed
	expect "SELECT state, size_bytes, complete_time_ns FROM disk_io WHERE process_name = 'held'" "partial|4096|NULL"
	expect "SELECT count(*), sum(kernel != traced) FROM reconciliation" "7|0"
}
