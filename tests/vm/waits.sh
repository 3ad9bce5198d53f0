# Who waited, for what and behind whom, on a disk that is really slow.
# shellcheck shell=bash source=tests/lib/scenes.sh
source "$ROOT/tests/lib/scenes.sh"

test_direct_reads_are_held_by_io_max() {
	read_under_io_max riops=10 bs=128k iflag=direct
}

test_a_commit_waits_behind_a_neighbour_on_ext4() {
	TARGET=all commit_behind_a_neighbour ext4
}

# A direct write that extends a file keeps the inode's lock until it is done.
test_a_write_waits_for_an_inode_lock() {
	new_slow_fs ext4 shared:0
	play logger append "$MNT/shared" \
		run_culprit dd dd if=/dev/zero of="$MNT/shared" bs=32M count=1 oflag=direct,append conv=notrunc status=none
	expect_stall logger lock "$MNT/shared"
}

test_a_write_waits_for_a_frozen_file_system() {
	freeze_for_a_while() { freeze && sleep 2 && thaw; }
	new_slow_fs ext4 log:0
	TARGET=all play logger append "$MNT/log" freeze_for_a_while
	expect_stall logger frozen
}

test_a_read_waits_for_room_in_a_full_queue() {
	new_slow_fs ext4 table:1 bulk:1
	set_queue nr_requests 4
	play db read "$MNT/table" run_culprit crowd "$TIMED_CALLS" read-in-crowd "$MNT/bulk" 1
	expect_stall db queue "$MNT/bulk"
	expect_pressure_agrees
}

test_a_libaio_reader_waits_behind_a_neighbour() {
	TARGET=all read_behind_a_neighbour ext4 read-by-aio
}
