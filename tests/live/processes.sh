# The process that caused an I/O, when another submits it.
# shellcheck shell=bash source=tests/lib/disks.sh
source "$ROOT/tests/lib/disks.sh"

writeback_goes_to_the_dirtier() {
	new_fs "$1"
	fill "$MNT/before" 1
	start_recording
	as writer dd if=/dev/zero of="$MNT/written" bs=100k count=30 status=none
	as mapper xfs_io -f -c 'truncate 2m' -c 'mmap 0 2m' -c 'mwrite 0 2m' "$MNT/mapped"
	as left xfs_io -f -c 'pwrite -q 0 1m' "$MNT/halves"
	as right xfs_io -c 'pwrite -q 1m 512k' "$MNT/halves"
	as syncer sync -f "$MNT"
	stop_recording
	expect_data file,process_name,attribution \
		"halves|left|dirtier|1024 halves|right|dirtier|512 mapped|mapper|dirtier|2048 written|writer|dirtier|3000" "file IS NOT 'before'"
	# Nobody was seen to dirty this one, and whoever writes it back is not the cause.
	expect "SELECT count(process), count(attribution), count(*) = count(submitter) FROM disk_io_part WHERE path = '~/before'" "0|0|1"
}

test_writeback_goes_to_the_dirtier_on_ext4() {
	writeback_goes_to_the_dirtier ext4
}

test_writeback_goes_to_the_dirtier_on_xfs() {
	writeback_goes_to_the_dirtier xfs
}

test_writeback_goes_to_the_dirtier_on_btrfs() {
	writeback_goes_to_the_dirtier btrfs
}

one_page_from_two_is_shared() {
	new_fs "$1"
	start_recording
	as one xfs_io -f -c 'pwrite -q 0 100' "$MNT/log"
	as two xfs_io -c 'pwrite -q 100 100' "$MNT/log"
	as one xfs_io -f -c 'pwrite -q -b 1m 0 1m' -c fsync "$MNT/table"
	as two xfs_io -c 'pwrite -q 0 8k' "$MNT/table"
	as three xfs_io -c 'pwrite -q 8k 4k' "$MNT/table"
	sync -f "$MNT"
	stop_recording
	expect_data file,process_name,attribution "log|NULL|shared|4 table|one|dirtier|1024 table|three|dirtier|4 table|two|dirtier|8"
}

test_one_page_from_two_is_shared_on_ext4() {
	one_page_from_two_is_shared ext4
}

test_one_page_from_two_is_shared_on_xfs() {
	one_page_from_two_is_shared xfs
}

fsync_loop() {
	# XFS forces its log every 30 s, which a slow guest can reach.
	if in_guest && [[ $1 == xfs ]]; then
		modprobe xfs
		write_file /proc/sys/fs/xfs/xfssyncd_centisecs 720000
		defer write_file /proc/sys/fs/xfs/xfssyncd_centisecs 3000
	fi
	new_fs "$1"
	sync -f "$MNT"
	local i commands=()
	for i in {0..9}; do
		commands+=(-c "pwrite -q $((i * 4))k 4k" -c fsync)
	done
	start_recording
	as caller xfs_io -f "${commands[@]}" "$MNT/f"
	stop_recording
	expect_data file,process_name "f|caller|40"
}

test_fsync_owns_its_commit_and_flushes_on_ext4() {
	fsync_loop ext4
	if kernel_lacks ext4; then
		expect "SELECT process, substr(submitter, 1, 5), count(*) >= 20 FROM disk_io_part WHERE kind = 'journal' GROUP BY 1, 2" "NULL|jbd2/|1"
		return
	fi
	expect "SELECT io_type, count(*) >= 10, group_concat(DISTINCT attribution), min(submitter GLOB 'jbd2/*') FROM disk_io_part
		WHERE (kind = 'journal' OR io_type = 'flush') AND process_name = 'caller' GROUP BY 1" "flush|1|fsync|1 write|1|fsync|1"
	# A commit block and its flushes are consecutive, so a lone caller never overlaps itself.
	expect "SELECT count(*) >= 10, max(qd_init), min(init_time_ns - 1 IN (SELECT complete_time_ns FROM disk_io WHERE io_type = 'flush'))
		FROM disk_io WHERE flags LIKE '%preflush%' AND process_name = 'caller'" "1|0|1"
	expect_only_caller_commits
}

test_fsync_owns_its_log_writes_on_xfs() {
	fsync_loop xfs
	expect "SELECT count(*) >= 10 FROM disk_io_part WHERE kind = 'journal' AND process_name = 'caller'" 1
	expect_only_caller_commits
}

# A commit that the timer began just before the first fsync is the kernel's own, and may be long.
expect_only_caller_commits() {
	expect "SELECT DISTINCT process_name FROM disk_io_part WHERE (kind = 'journal' OR io_type = 'flush')
		AND io_id BETWEEN (SELECT min(io_id) FROM disk_io WHERE file_offset_bytes = 4096)
		AND (SELECT max(io_id) FROM disk_io WHERE process_name = 'caller')" caller
}

test_a_timed_commit_stays_with_jbd2() {
	new_fs ext4 commit=1
	start_recording
	as caller xfs_io -f -c 'pwrite -q 0 4k' -c fsync "$MNT/f"
	ioledger mark --name "$RECORDING" synced
	local before
	before=$(kernel_figures)
	mkdir "$MNT/directory"
	disk_moved() { [[ $(kernel_figures) != "$before" ]]; }
	await "the commit" disk_moved
	stop_recording
	local owner="jbd2/|submitter"
	! kernel_lacks ext4 || owner="NULL|NULL"
	expect "SELECT DISTINCT substr(process_name, 1, 5), attribution FROM disk_io_part
		WHERE kind = 'journal' AND init_time_ns > (SELECT time_ns FROM mark)" "$owner"
}

test_a_brief_process_is_described() {
	new_fs ext4
	chmod 755 "$WORK"
	chmod 777 "$MNT"
	start_recording --command-lines=full
	setpriv --reuid=nobody --regid=nogroup --clear-groups sh -c "echo \$\$ >$MNT/pid; exec dd if=/dev/zero of=$MNT/f bs=4k count=1 status=none"
	sync -f "$MNT"
	stop_recording
	local pid
	pid=$(<"$MNT/pid")
	expect "SELECT process, tid, thread_name, user, parent, command_line FROM disk_io_part WHERE path = '~/f'" \
		"dd ($pid)|$pid|dd|nobody|$(<"/proc/$BASHPID/comm") ($BASHPID)|dd if=/dev/zero of=$MNT/f bs=4k count=1 status=none"
	expect "SELECT process FROM disk_io_part WHERE path = '~/pid'" "sh ($pid)"
}
