# Totals against the kernel's and fio's.
# shellcheck shell=bash source=tests/lib/disks.sh
source "$ROOT/tests/lib/disks.sh"

# The file system is mounted only inside the recording, so nothing can fall on either side.
fio_reconciles() {
	new_fs ext4
	set_queue scheduler "$1"
	fill "$MNT/f" 16
	umount "$MNT"
	start_recording
	mount "${MOUNT_ARGUMENTS[@]}" "$MNT"
	local pattern depth jobs=()
	for pattern in randrw rw; do
		for depth in 1 32; do
			jobs+=(--name="$pattern$depth" --stonewall --rw="$pattern" --iodepth="$depth" --iodepth_batch="$depth")
		done
	done
	fio --output-format=terse --output=fio.out --filename="$MNT/f" --size=16M --ioengine=libaio \
		--direct=1 --bsrange=4k-128k --fsync=16 --group_reporting "${jobs[@]}"
	umount "$MNT"
	stop_recording
	local has_no_owner="process IS NULL AND attribution IS NOT 'shared'"
	! kernel_lacks ext4 || has_no_owner+=" AND coalesce(submitter, '') NOT GLOB 'jbd2/*'"
	expect "SELECT count(*) FROM disk_io WHERE state = 'unfinished' OR init_time_ns + issue_time_ns IS NULL OR $has_no_owner" 0
	expect "SELECT count(*) > 0 FROM disk_io WHERE io_type = 'flush'" 1
	expect "SELECT max(qd_init) > 4 FROM disk_io" 1
	expect_data process_name,file,io_type "$(awk -F';' '{ r += $6; w += $47 } END { print "fio|f|read|" r, "fio|f|write|" w }' fio.out)"
	expect "SELECT count(*), sum(kernel != traced) FROM reconciliation" "7|0"
}

test_fio_reconciles_with_no_scheduler() {
	fio_reconciles none
}

test_fio_reconciles_with_mq_deadline() {
	fio_reconciles mq-deadline
}

test_a_cached_file_gives_no_rows() {
	new_fs ext4
	fill "$MNT/f" 4 conv=fsync
	sync -f "$MNT"
	start_recording
	cat "$MNT/f" >/dev/null
	stop_recording
	expect "SELECT count(*) FROM disk_io WHERE io_type = 'read' OR path NOT NULL" 0
}

test_other_disks_are_left_out() {
	new_loop
	local other=$DISK
	new_loop
	start_recording
	fill "$other" 1 oflag=direct
	fill "$DISK" 2 oflag=direct
	stop_recording
	expect "SELECT disk, kind, io_mode, process_name, sum(size_bytes) FROM disk_io WHERE io_type = 'write' GROUP BY 1, 2, 3, 4" \
		"${DISK##*/}|raw|direct|dd|2097152"
}

test_split_writes_keep_owner_path_and_offset() {
	new_fs ext4
	set_queue max_sectors_kb 64
	start_recording
	fill "$MNT/f" 1 oflag=direct
	stop_recording
	expect "SELECT count(*) >= 16, max(size_bytes) <= 65536 FROM disk_io WHERE kind = 'data'" "1|1"
	expect_data process_name,file "dd|f|1024"
	expect "SELECT count(*) FROM (SELECT file_offset_bytes AS at, coalesce(lag(file_offset_bytes + size_bytes)
		OVER (ORDER BY file_offset_bytes), 0) AS expected FROM disk_io WHERE kind = 'data') WHERE at IS NOT expected" 0
}

test_offsets_priority_and_types() {
	new_disk
	start_recording
	ionice -c 2 -n 6 dd if="$DISK" of=/dev/null bs=4k skip=10 count=1 iflag=direct status=none
	ionice -c 3 dd if=/dev/zero of="$DISK" bs=8k seek=100 count=1 oflag=direct status=none
	as discarder blkdiscard --force --offset 4M --length 1M "$DISK" 2>/dev/null
	as zeroer blkdiscard --force --zeroout --offset 8M --length 1M "$DISK" 2>/dev/null
	stop_recording
	expect "SELECT io_type, priority, min_offset_bytes, max_offset_bytes, error FROM disk_io WHERE process_name = 'dd'" \
		"read|be/6|40960|45055|NULL write|idle|819200|827391|NULL"
	expect "SELECT process_name, io_type, min(min_offset_bytes), sum(size_bytes) FROM disk_io
		WHERE io_type IN ('discard', 'zeroes') GROUP BY 1, 2" "discarder|discard|4194304|1048576 zeroer|zeroes|8388608|1048576"
}

test_a_failed_write_has_its_error() {
	mount_at "$WORK/small" -t tmpfs -o size=1M small
	truncate -s 8M small/image
	new_loop_on small/image
	start_recording
	if fill "$DISK" 4 oflag=direct 2>/dev/null; then fail "the disk did not fill"; fi
	stop_recording
	expect "SELECT DISTINCT process_name, io_type FROM disk_io WHERE error IN ('EIO', 'ENOSPC')" "dd|write"
}

# The recorder is stopped, so the first disk has gone before it hears of either.
test_a_disk_that_takes_anothers_number_is_kept_apart() {
	new_loop 64M
	start_recording
	local name=${DISK##*/}
	write_to_each() {
		as first dd if=/dev/zero of="$DISK" bs=4k count=1 oflag=direct status=none
		truncate -s 32M second.img
		losetup --detach "$DISK"
		await "the loop device" losetup "$DISK" second.img
		as second dd if=/dev/zero of="$DISK" bs=8k count=1 oflag=direct status=none
	}
	while_stopped write_to_each
	ioledger stop --name "$RECORDING"
	local first="$name#1|NULL"
	! kernel_lacks disks || first="$name|33554432"
	expect "SELECT process_name, disk, (SELECT size_bytes FROM device WHERE name = disk) FROM disk_io WHERE io_type = 'write'" \
		"first|$first second|$name|33554432"
	expect "SELECT count(*) FROM reconciliation WHERE kernel != traced" 0
}

# Reading a queue's settings then blocks too, until the disk moves.
test_a_stalled_disk_whose_settings_are_being_changed_is_recorded() {
	new_stallable_disk
	set_queue scheduler mq-deadline
	set_queue nr_requests 128
	defer fsfreeze --unfreeze "$MNT"
	fsfreeze --freeze "$MNT"
	as held dd if=/dev/zero of="$DISK" bs=4k count=1 oflag=direct status=none &
	await "the write" grep -q '[1-9]' "/sys/block/${DISK##*/}/inflight"
	write_file "/sys/block/${DISK##*/}/queue/iostats" 1 &
	write_file "/sys/block/${DISK##*/}/queue/nr_requests" 64 &
	await "the change to block" grep -q '^State:.*disk sleep' "/proc/$!/status"
	start_recording
	timeout 60 ioledger stop --name "$RECORDING"
	fsfreeze --unfreeze "$MNT"
	wait
	expect "SELECT value FROM trace_info WHERE key = 'complete'" 1
}

test_a_disk_with_iostats_off_has_no_kernel_figures() {
	new_disk
	set_queue scheduler mq-deadline
	set_queue iostats 0
	start_recording
	small_writes 10
	ioledger stop --name "$RECORDING"
	expect "SELECT kernel, traced, scheduler FROM reconciliation, device WHERE figure = 'writes'" "NULL|10|mq-deadline"
}

test_a_disk_with_no_io_has_its_scheduler() {
	new_disk
	set_queue scheduler mq-deadline
	start_recording
	stop_recording
	expect_contains info "$(ioledger info t.db)" mq-deadline
}

test_a_partition_is_a_volume_of_its_disk() {
	new_loop
	addpart "$DISK" 1 2048 500000
	await "the partition" test -b "${DISK}p1"
	DEVICE=${DISK}p1 new_fs ext4
	TARGET=$MNT start_recording
	fill "$MNT/f" 2 oflag=direct
	stop_recording
	expect_data "disk,volume,mount = '~',file" "${DISK##*/}|${DISK##*/}p1|1|f|2048"
	local first_block
	first_block=$(filefrag -b512 -e "$MNT/f" | awk '$1 == "0:" { print $4 + 0 }')
	expect "SELECT min_offset_bytes FROM disk_io WHERE file_offset_bytes = 0" $(((2048 + first_block) * 512))
}

test_io_in_flight_at_start_and_stop_is_kept() {
	new_stallable_disk
	fsfreeze --freeze "$MNT"
	as early dd if=/dev/zero of="$DISK" bs=4k count=1 oflag=direct status=none &
	await "the first write" grep -q '[1-9]' "/sys/block/${DISK##*/}/inflight"
	start_recording
	fsfreeze --unfreeze "$MNT"
	wait
	fsfreeze --freeze "$MNT"
	as late dd if=/dev/zero of="$DISK" bs=8k count=1 oflag=direct status=none &
	await "the second write" grep -q '[1-9]' "/sys/block/${DISK##*/}/inflight"
	stop_recording
	fsfreeze --unfreeze "$MNT"
	wait
	expect "SELECT state, size_bytes, process_name, init_time_ns NOT NULL, complete_time_ns NOT NULL, qd_init FROM disk_io WHERE io_type = 'write'" \
		"partial|4096|NULL|0|1|NULL unfinished|8192|late|1|0|0"
}

# Each block of the file is written once, in calls that are cut into several bios, or padded.
direct_offsets_match_the_extents() {
	new_fs "$1"
	start_recording
	xfs_io -d -f -c 'pwrite -q -b 8m 0 8m' -c 'pwrite -q -b 1k 8193k 1k' "$MNT/f"
	stop_recording
	filefrag -s -b512 -e "$MNT/f" | awk -F '[:. ]+' '/^ *[0-9]+:/ { print "(" $3 * 512 "," $5 * 512 "," $7 * 512 ")" }' >extents
	expect "WITH extent (file, disk, size) AS (VALUES $(paste -sd, extents)) SELECT sum(size_bytes) / 1024 FROM disk_io_part JOIN extent
		ON min_offset_bytes BETWEEN extent.disk AND extent.disk + size - 1 AND min_offset_bytes - extent.disk = file_offset_bytes - file
		WHERE kind = 'data'" 8196
}

test_direct_offsets_match_the_extents_on_ext4() {
	direct_offsets_match_the_extents ext4
}

test_direct_offsets_match_the_extents_on_xfs() {
	direct_offsets_match_the_extents xfs
}

test_twin_probes_count_nothing_twice() {
	new_fs ext4
	start_recording
	local programs=6
	[[ $(uname -r) != [56].* ]] || programs=2
	! is_real_time || programs=10
	await "$programs probes or twins on queue and issue" has_block_programs $programs
	fill "$MNT/buffered" 3 conv=fsync
	fill "$MNT/direct" 2 oflag=direct
	ioledger stop --name "$RECORDING"
	expect_data file,process_name "buffered|dd|3072 direct|dd|2048"
	expect "SELECT count(*), sum(abs(kernel - traced) > slack) FROM reconciliation" "7|0"
}
