# More scenes like those of waits.sh, for which CI has no time.
# shellcheck shell=bash source=tests/lib/scenes.sh
source "$ROOT/tests/lib/scenes.sh"

test_a_read_waits_for_a_suspended_volume() {
	suspend_for_a_while() {
		run_culprit dmsetup dmsetup suspend --noudevsync paused
		sleep 2
		dmsetup resume --noudevsync paused
	}
	new_disk
	new_mapping paused "0 $(blockdev --getsz "$DISK") linear $DISK 0"
	new_fs ext4
	fill "$MNT/table" 1 oflag=direct
	play db read "$MNT/table" suspend_for_a_while
	expect_stall db frozen
}

test_buffered_reads_are_held_by_io_max() {
	TARGET=all read_under_io_max rbps=1400000 bs=128k
}

test_a_commit_waits_behind_a_neighbour_on_xfs() {
	commit_behind_a_neighbour xfs
}

test_a_commit_waits_behind_a_neighbour_on_btrfs() {
	commit_behind_a_neighbour btrfs
}

# With no data of its own to write, it can wait only for jbd2.
test_a_commit_is_followed_through_jbd2() {
	new_slow_fs ext4 wal:0
	play db commit-metadata "$MNT/wal" write_bulk
	expect_stall db journal_commit "$MNT/bulk"
	expect "SELECT via GLOB 'jbd2/${DISK##*/}-8 (*)' FROM $(victims_waits) ORDER BY wait_time_ns DESC LIMIT 1" 1
}

test_a_logger_is_throttled_for_a_bulk_writers_dirty_pages() {
	new_slow_fs xfs log:0
	limit_throughput 16
	set_vm dirty_bytes $((12 << 20)) dirty_ratio
	play logger log "$MNT/log" run_culprit dd dd if=/dev/zero of="$MNT/bulk" bs=1M count=26 status=none
	expect_stall logger dirty_throttle "$MNT/bulk"
	expect_pressure_agrees
}

await_frozen_victim() {
	await "the victim to freeze" grep -q percpu_rwsem_wait "/proc/$VICTIM/stack"
}

test_a_thread_is_still_frozen_at_stop() {
	new_slow_fs xfs log:0
	begin_control
	run_victim logger append "$MNT/log" 3
	begin_scene
	start_victim logger append "$MNT/log"
	freeze
	await_frozen_victim
	mark frozen
	sleep 2
	mark stopping
	end_scene
	expect_longest_waits frozen "$CULPRIT" ""
	expect "SELECT state, end_time_ns, start_time_ns BETWEEN $(mark_ns scene) AND $(mark_ns frozen),
		start_time_ns + wait_time_ns >= $(mark_ns stopping) FROM $(victims_waits) AND reason = 'frozen'" "unfinished|NULL|1|1"
	expect_quiet_control
	expect_first_finding name,victim,reason,culprit "waited-for-others|logger ($VICTIM)|frozen|$CULPRIT"
}

# Nothing shows who froze it, and the process that thaws it must not be blamed.
test_a_thread_was_frozen_before_the_start() {
	new_slow_fs ext4 log:0
	prepare_victims
	start_victim logger append "$MNT/log"
	freeze
	await_frozen_victim
	start_recording
	sleep 2
	mark thawing
	thaw
	mark thawed
	end_victim
	run_victim control append "$MNT/log" 3
	end_scene
	expect "SELECT process_name, state, start_time_ns, wait_time_ns BETWEEN $(mark_ns thawing) AND $(mark_ns thawed), culprit
		FROM io_wait WHERE reason = 'frozen' AND process_name != 'fsfreeze'" "logger|partial|0|1|NULL"
	expect_first_finding victim,reason,culprit "logger (*)|frozen|"
}

test_a_store_to_a_mapped_file_waits_for_its_page() {
	new_quick_fs ext4 table:1
	slow_down stable_writes 1
	play db store "$MNT/table" write_bulk
	expect_stall db writeback "$MNT/bulk"
	expect_pressure_agrees
}

test_an_io_uring_reader_waits_behind_a_neighbour() {
	read_behind_a_neighbour xfs read-by-ring
}

# QEMU does not slow discards. This disk takes one command at a time, in order, and 10 ms for each.
test_an_fsync_waits_behind_discards() {
	new_scsi_disk lbpu=1 max_queue=1 ndelay=1000
	new_quiet_fs ext4
	fill "$MNT/table" 1 conv=fsync
	set_queue scheduler mq-deadline
	set_queue iosched/write_expire 0
	set_queue nr_requests 256
	# Where this limit is the scheduler's own, it may not follow nr_requests.
	[[ ! -e /sys/block/sda/queue/iosched/async_depth ]] || set_queue iosched/async_depth 256
	set_queue wbt_lat_usec 0
	set_queue discard_max_bytes $((256 << 10))
	write_file /sys/bus/pseudo/drivers/scsi_debug/ndelay 10000000
	play db commit-in-place "$MNT/table" run_culprit fstrim fstrim "$MNT"
	expect_stall db 'writeback|flush'
	expect "SELECT culprit_work FROM $(victims_waits) ORDER BY wait_time_ns DESC LIMIT 1" discard
	expect_pressure_agrees
}

# Faults are too slow in a guest to keep QEMU's disk at its limit. This one takes 20 ms for anything.
test_a_process_waits_for_swap() {
	new_scsi_disk ndelay=20000000
	set_vm page-cluster 5
	# 7.3 kills a process when all of its cgroup's pages are being written. Spared, it tries again.
	write_file /proc/self/oom_score_adj -1000
	mkswap --quiet "$DISK"
	swapon "$DISK"
	defer swapoff "$DISK"
	TARGET=all begin_control
	run_victim cache touch-heap /dev/null 2
	begin_scene
	write_file "$CGROUP/memory.max" 12M
	run_victim cache touch-heap /dev/null 2
	end_scene
	expect_longest_waits swap "cache ($VICTIM)" ""
	expect_own_clock_agrees
	expect_quiet_control
	expect_first_finding name,victim,reason "swapping|cache ($VICTIM)|swap"
}

# The victim scans a table on the slow disk, and also loses time to something else.
begin_scans() {
	new_slow_fs ext4 table:4
	begin_control
	run_victim db scan "$MNT/table" 1
	begin_scene
}

expect_storage_is_not_blamed() {
	end_scene
	expect "SELECT DISTINCT reason, relation FROM $(victims_waits)
		AND (relation != 'self' OR reason NOT IN ('direct_io', 'read'))" ""
	expect_pressure_agrees
	expect_equal findings "$(accusations)" ""
}

# Its own clock cannot tell a stop from a sleep.
test_sigstop_is_not_blamed_on_storage() {
	begin_scans
	start_victim db scan "$MNT/table"
	sleep 1
	kill -STOP "$VICTIM"
	sleep 2
	kill -CONT "$VICTIM"
	end_victim
	expect_storage_is_not_blamed
}

test_a_futex_is_not_blamed_on_storage() {
	begin_scans
	run_victim db scan-and-futex "$MNT/table" 4
	expect_storage_is_not_blamed
	expect_own_clock_agrees
}

test_a_starved_cpu_is_not_blamed_on_storage() {
	TARGET=all begin_scans
	start_victim db scan "$MNT/table"
	chrt --idle --pid 0 "$VICTIM"
	timeout 3 sh -c 'while :; do :; done' || (($? == 124))
	end_victim
	expect_storage_is_not_blamed
	expect_own_clock_agrees
}
