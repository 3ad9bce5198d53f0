# The oldest supported kernel, whose probes are another build. Its slow start allows CI one recording.
# shellcheck shell=bash source=tests/lib/scenes.sh
source "$ROOT/tests/lib/scenes.sh"

test_totals_paths_owners_waits_and_stacks_on_a_volume_over_a_partition() {
	is_older_than 5.11 || fail "this test is for Linux 5.10"
	# A quick disk may finish before the writer sleeps.
	virtio_disk slow
	addpart "$DISK" 1 2048 500000
	defer delpart "$DISK" 1
	new_mapping linear "0 400000 linear ${DISK}1 0"
	new_fs ext4
	start_recording --stacks=fp --file-io --wait-threshold 0
	two_writers
	stop_recording
	expect_data process_name,file,volume,attribution "eight|a|${DEVICE##*/}|dirtier|8192 four|b|${DEVICE##*/}|submitter|4096"
	expect "SELECT max(file_offset_bytes + size_bytes) FROM disk_io WHERE kind = 'data' GROUP BY path" "8388608 4194304"
	expect "SELECT DISTINCT stack GLOB '*kernel!vfs_write;*ext4!ext4_file_write_iter;*' FROM disk_io WHERE path = '~/b'" 1
	expect "SELECT count(*) > 0 FROM io_wait WHERE process_name = 'four' AND reason = 'direct_io' AND path = '~/b'" 1
	expect "SELECT count(*), sum(size_bytes) FROM file_io WHERE process_name = 'four' AND io_type = 'write'" "4|4194304"
	local subject
	for subject in ext4 volumes partitions disks faults page_waits io_uring overlayfs; do
		kernel_lacks "$subject"
	done
}
