# --file-io: the rows of calls, and their links to disk I/O. These run in the guests too.
# shellcheck shell=bash source=tests/lib/calls.sh
source "$ROOT/tests/lib/calls.sh"

calls_of_each_form() {
	make-calls every "$MNT/f"
	make-calls every "$WORK/elsewhere"
	make-calls touch "$MNT/mapped" 20 >touch_ns
	as opener cat "$MNT/absent" 2>/dev/null || true
}

expect_calls_of_each_form() {
	expect "SELECT io_type, file_offset_bytes, requested_bytes, size_bytes, coalesce(error, flags, '') FROM file_io
		WHERE path = '~/f' ORDER BY call_id" "open|NULL|NULL|0| write|0|100|100| write|100|30|30| write|1000|200|200| \
write|2000|3000|3000| write|130|30|30|sync write|5000|10|10| fsync|NULL|NULL|0| fdatasync|NULL|NULL|0| read|160|40|40| \
read|200|30|30| read|4000|4096|1010| read|7|30|30| read|230|30|30| syncfs|NULL|NULL|0| open|NULL|NULL|0| write|5010|5|5| \
read|5015|1|0|EBADF"
	expect "SELECT count(*) FROM file_io WHERE path || '/' NOT LIKE '~/%' OR (path NOT NULL AND disk IS NOT '${DISK##*/}')" 0
	if is_real_time; then
		expect "SELECT count(*), (SELECT value >= 20 FROM trace_info WHERE key = 'loss.faults_unplaced') FROM file_io WHERE io_type = 'fault'" "0|1"
		return
	fi
	if kernel_lacks faults; then
		expect "SELECT count(*) FROM file_io WHERE io_type = 'fault'" 0
		return
	fi
	# On btrfs a fault also reads checksums.
	local faults="FROM file_io c JOIN file_io_link USING (call_id) JOIN disk_io io USING (io_id)
		WHERE c.path = '~/mapped' AND c.io_type = 'fault' AND io.kind = 'data'"
	expect "SELECT count(DISTINCT call_id), sum(c.file_offset_bytes) / 262144, min(caused_bytes), max(caused_bytes), sum(waited) $faults" \
		"20|190|4096|4096|20"
	# Only x86 reports the start of a fault.
	[[ $(uname -m) == x86_64 ]] || return 0
	expect "SELECT count(disk_time_ns), sum(start_time_ns < init_time_ns AND complete_time_ns < end_time_ns),
		sum(thread_time_ns) BETWEEN $(<touch_ns) / 2 AND $(<touch_ns) $faults" "20|20|1"
}

# A cached read, a blocking read, readahead, a background write, and one made durable.
calls_of_each_speed() {
	as cold dd if="$MNT/old" of=/dev/null bs=64k status=none
	as warm dd if="$MNT/old" of=/dev/null bs=64k status=none
	as direct dd if="$MNT/unread" of=/dev/null bs=64k count=8 iflag=direct status=none
	as lazy dd if=/dev/urandom of="$MNT/draft" bs=1000 count=200 status=none
	mv "$MNT/draft" "$MNT/final"
	sleep 0.3
	sync -f "$MNT"
	as durable dd if=/dev/urandom of="$MNT/log" bs=4k count=10 oflag=dsync status=none
	# Written out of order and with gaps, which a file system may close up on the disk.
	as scattered xfs_io -f -c 'pwrite -q 80k 4k' -c 'pwrite -q 0 4k' -c 'pwrite -q -b 8k 16k 8k' -c fsync "$MNT/sparse"
	as first dd if=/dev/urandom of="$MNT/shared" bs=8k count=1 status=none
	as second dd if=/dev/urandom of="$MNT/shared" bs=8k count=1 seek=1 conv=notrunc,fsync status=none
	as doomed dd if=/dev/urandom of="$MNT/brief" bs=4k count=3 status=none
	rm "$MNT/brief"
}

# expect_calls_of_each_speed FILE-SYSTEM
expect_calls_of_each_speed() {
	local reads="FROM file_io WHERE io_type = 'read' AND size_bytes > 0 AND process_name"
	local writes="FROM file_io WHERE io_type = 'write' AND process_name"
	expect "SELECT count(*), sum(cache_hit), sum(disk_count), sum(async_time_ns = thread_time_ns) $reads = 'warm'" "64|64|0|64"
	expect "SELECT cache_hit, waited_count > 0, disk_time_ns > 0 OR cpu_time_ns + ready_time_ns = thread_time_ns
		$reads = 'cold' ORDER BY call_id LIMIT 1" "0|1|1"
	local name
	for name in cold direct; do
		expect "SELECT sum(disk_read_bytes), count(async_time_ns) = count(*) $reads = '$name'" \
			"$(query "SELECT sum(size_bytes) FROM disk_io_part WHERE process_name = '$name' AND io_type = 'read'
				AND init_time_ns > (SELECT min(start_time_ns) $reads = '$name')")|1"
	done
	expect "SELECT count(*), count(cache_hit), max(waited_count) > 0, min(io_mode) $reads = 'direct'" "8|0|1|direct"
	expect "SELECT count(async_time_ns), min(async_time_ns) > 3e8, min(path) $writes = 'lazy'" "200|1|$MNT/draft"
	expect "SELECT max(start_time_ns + async_time_ns) $writes = 'lazy'" \
		"$(query "SELECT max(complete_time_ns) FROM disk_io_part WHERE path = '~/final' AND io_type = 'write'")"
	expect "SELECT sum(caused_bytes) FROM file_io_link WHERE call_id IN (SELECT call_id $writes = 'lazy')
		AND io_id IN (SELECT io_id FROM disk_io_part WHERE path = '~/final')" 200704
	# A commit that has no process is linked to no call.
	local least_waited=2
	[[ $1 != ext4 ]] || ! kernel_lacks ext4 || least_waited=1
	expect "SELECT count(*), sum(async_time_ns = thread_time_ns), min(disk_written_bytes) >= 4096, min(waited_count) >= $least_waited
		$writes = 'durable'" "10|10|1|1"
	expect "SELECT disk_written_bytes, start_time_ns + async_time_ns <= (SELECT end_time_ns FROM file_io
		WHERE process_name = 'scattered' AND io_type = 'fsync') $writes = 'scattered' ORDER BY call_id" "4096|1 4096|1 8192|1"
	expect "SELECT disk_written_bytes, async_time_ns > thread_time_ns $writes = 'second'" "8192|1"
	expect "SELECT count(*), count(async_time_ns), min(deleted) $writes = 'doomed'" "3|0|1"
}

calls_on() {
	new_fs "$1"
	fill "$MNT/old" 4
	fill "$MNT/unread" 1
	fill "$MNT/mapped" 8
	remount
	start_recording --file-io "${@:2}"
	calls_of_each_form
	calls_of_each_speed
	stop_recording
	if lacks_btrfs_types "$1"; then
		expect_calls_without_a_disk
		return
	fi
	expect_calls_of_each_form
	expect_calls_of_each_speed "$1"
	expect_links_add_up
}

test_calls_on_ext4() {
	calls_on ext4
}

test_calls_on_xfs_with_stacks() {
	calls_on xfs --stacks=kernel
}

test_calls_on_btrfs() {
	calls_on btrfs
}

test_calls_through_an_overlay_and_on_a_device() {
	new_fs ext4
	mkdir "$MNT"/{lower,upper,work}
	fill "$MNT/lower/base" 1
	mount_at "$WORK/merged" -t overlay -o "lowerdir=$MNT/lower,upperdir=$MNT/upper,workdir=$MNT/work" overlay
	start_recording --file-io
	as inside dd if=merged/base of=merged/copy bs=256k conv=fsync status=none
	as settler sync merged
	as imager dd if="$DISK" of=/dev/null bs=4k skip=3 count=2 iflag=direct status=none
	stop_recording
	local directory="fsync|upper|0|1 "
	! kernel_lacks overlayfs || directory=
	expect "SELECT io_type, replace(path, '~/', ''), sum(size_bytes) / 1024, count(async_time_ns) = count(*) FROM file_io
		WHERE process_name IN ('inside', 'settler') AND io_type != 'open' GROUP BY 1, 2" \
		"${directory}fsync|upper/copy|0|1 read|lower/base|1024|1 write|upper/copy|1024|1"
	expect "SELECT kind, file_offset_bytes, disk_read_bytes FROM file_io WHERE process_name = 'imager' AND io_type = 'read'" \
		"raw|12288|4096 raw|16384|4096"
}
