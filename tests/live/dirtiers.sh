# Who dirtied a page, when more than one had the chance.
# shellcheck shell=bash source=tests/lib/disks.sh
source "$ROOT/tests/lib/disks.sh"

# store NAME FILE: overwrites its first MiB through a mapping.
store() {
	as "$1" xfs_io -c 'mmap 0 1m' -c 'mwrite 0 1m' "$2"
}

overwritten_pages_are_shared() {
	new_fs "$1"
	hold_writeback
	fill "$MNT/stored" 1 conv=fsync
	start_recording
	local file
	for file in written mixed rewritten; do
		as one xfs_io -f -c 'pwrite -q 0 1m' "$MNT/$file"
	done
	store one "$MNT/stored"
	as two xfs_io -c 'pwrite -q 0 1m' "$MNT/written"
	store two "$MNT/mixed"
	store two "$MNT/stored"
	sync "$MNT/rewritten"
	store two "$MNT/rewritten"
	sync -f "$MNT"
	if [[ $1 == ext4 ]] && is_older_than 5.11; then
		stop_recording owners
		kernel_lacks ext4
		expect_data file,process_name,attribution \
			"mixed|NULL|NULL|1024 rewritten|one|dirtier|1024 rewritten|two|dirtier|1024 stored|NULL|NULL|1024 written|NULL|shared|1024"
		return
	fi
	stop_recording
	expect_data file,process_name,attribution \
		"mixed|NULL|shared|1024 rewritten|one|dirtier|1024 rewritten|two|dirtier|1024 stored|NULL|shared|1024 written|NULL|shared|1024"
}

test_overwritten_pages_are_shared_on_ext4() {
	overwritten_pages_are_shared ext4
}

test_overwritten_pages_are_shared_on_xfs() {
	overwritten_pages_are_shared xfs
}

test_overwritten_pages_are_shared_on_btrfs() {
	overwritten_pages_are_shared btrfs
}

test_overwritten_pages_of_a_device_node_are_shared() {
	new_disk
	hold_writeback
	# The last to close a device writes its cache back.
	exec 3<"$DISK"
	start_recording
	as one dd if=/dev/zero of="$DISK" bs=1M count=2 status=none
	as two dd if=/dev/zero of="$DISK" bs=1M count=1 status=none
	sync "$DISK"
	stop_recording
	exec 3<&-
	expect "SELECT process_name, attribution, sum(size_bytes) / 1024 FROM disk_io_part WHERE io_type = 'write' GROUP BY 1, 2" \
		"NULL|shared|1024 one|dirtier|1024"
}

# Without delayed allocation ext4 has no tracepoint for a store to a dirty page.
test_stores_that_cannot_be_seen_leave_no_owner() {
	new_fs ext4 nodelalloc,commit=600
	hold_writeback
	start_recording
	as one xfs_io -f -c 'pwrite -q 0 1m' "$MNT/contested"
	store two "$MNT/contested"
	as one xfs_io -f -c 'pwrite -q 0 1m' -c 'mmap 0 8k' -c 'mmap 64k 8k' -c 'mmap 0 1m' -c 'mwrite 0 1m' -c 'pwrite -q 0 4k' "$MNT/own"
	sync -f "$MNT"
	stop_recording owners
	expect_data file,process_name,attribution "contested|NULL|NULL|1024 own|one|dirtier|1024"
}

test_a_kernel_thread_that_writes_is_the_dirtier() {
	new_fs ext4
	RECORDED=("$DISK")
	start_recording
	as maker dd if=/dev/zero of="$MNT/image" bs=1M count=4 conv=fsync status=none
	new_loop_on "$MNT/image"
	fill "$DISK" 4 oflag=direct
	sync -f "$MNT"
	stop_recording
	# Until 5.14 each loop device had a thread of its own.
	local thread=kworker
	! is_older_than 5.14 || thread=${DISK##*/}
	expect_data "file,substr(process_name, 1, 7)" "image|$thread|4096 image|maker|4096" "io_type = 'write'"
}

# ext4 hands back the pages whose blocks it may not allocate yet, and jbd2 dirties what it has committed.
test_writeback_and_the_journal_do_not_take_pages_over() {
	new_fs ext4 data=journal
	start_recording
	as writer dd if=/dev/zero of="$MNT/f" bs=64k count=16 status=none
	as syncer sync -f "$MNT"
	umount "$MNT"
	stop_recording
	expect_data file,process_name "f|writer|1024"
}

test_a_borrowed_identity_changes_no_process() {
	new_fs ext4
	mkdir "$MNT"/{lower,upper,work}
	chmod 755 "$WORK"
	chmod 777 "$MNT/upper"
	mount_at "$WORK/merged" -t overlay -o "lowerdir=$MNT/lower,upperdir=$MNT/upper,workdir=$MNT/work" overlay
	start_recording --file-io
	as_user 65534 dd if=/dev/zero of=merged/f bs=1M count=1 conv=fsync status=none
	stop_recording
	expect_data file,process_name,user "upper/f|dd|nobody|1024"
	expect "SELECT user, disk_written_bytes FROM file_io WHERE io_type = 'write'" "nobody|1048576"
}

test_alternate_pages_have_their_own_ranges() {
	new_fs ext4
	fill "$MNT/f" 1 conv=fsync
	remount
	hold_writeback
	local i even=() odd=() first
	for i in {0..7}; do
		even+=(-c "pwrite -q $((i * 8))k 4k")
		odd+=(-c "pwrite -q $((i * 8 + 4))k 4k")
	done
	first=$(filefrag -b512 -e "$MNT/f" | awk '$1 == "0:" { print ($4 + 0) * 512 }')
	start_recording
	as even xfs_io "${even[@]}" "$MNT/f"
	as odd xfs_io "${odd[@]}" "$MNT/f"
	sync "$MNT/f"
	stop_recording
	expect "SELECT process_name, min_offset_bytes - $first, max_offset_bytes - $first, file_offset_bytes
		FROM disk_io_part WHERE kind = 'data' ORDER BY 2" \
		"$(for i in {0..15}; do
			echo "$( ((i % 2)) && echo odd || echo even)|$((i * 4096))|$((i * 4096 + 4095))|$((i * 4096))"
		done | paste -sd' ')"
}

# The blocks of a sparse file lie together on the disk, and the owners of its holes are no part of them.
test_a_bio_with_gaps_goes_to_the_writer_of_its_pages() {
	new_fs ext4
	start_recording
	as earlier xfs_io -f -c 'pwrite -q 0 1m' -c fsync -c 'truncate 0' "$MNT/f"
	local i commands=()
	for i in {0..15}; do
		commands+=(-c "pwrite -q $((i * 64))k 4k")
	done
	as later xfs_io "${commands[@]}" "$MNT/f"
	sync -f "$MNT"
	stop_recording
	expect_data file,process_name "f|earlier|1024 f|later|64"
}

asynchronous_dsync_owns_its_flushes() {
	new_fs "$1"
	sync -f "$MNT"
	start_recording
	quiet_fio writer --filename="$MNT/f" --rw=write --bs=4k --size=40k --fallocate=native --direct=1 --sync=dsync --ioengine=libaio --thread
	stop_recording
	local owner=writer
	[[ $1 != ext4 ]] || ! kernel_lacks ext4 || owner=NULL
	# A commit that the timer began is the kernel's own, so only those between the writes count.
	expect "SELECT process_name, count(*) >= 9 FROM disk_io_part WHERE (io_type = 'flush' OR kind = 'journal')
		AND io_id BETWEEN (SELECT min(io_id) FROM disk_io WHERE file_offset_bytes = 4096)
		AND (SELECT max(io_id) FROM disk_io WHERE kind = 'data') GROUP BY 1" "$owner|1"
}

test_asynchronous_dsync_owns_its_flushes_on_ext4() {
	asynchronous_dsync_owns_its_flushes ext4
}

test_asynchronous_dsync_owns_its_flushes_on_xfs() {
	asynchronous_dsync_owns_its_flushes xfs
}

# A small checkpoint is written by the caller itself, and a large one by a worker.
grow_checkpoint() {
	touch "$MNT"/"$1"{1..1000}
}

expect_workers_log_writes_have_no_process() {
	expect "SELECT count(*) > 0, count(process) FROM disk_io_part WHERE kind = 'journal' AND submitter GLOB 'kworker*'" "1|0"
}

test_a_kernel_thread_that_syncs_owns_its_xfs_log_writes() {
	new_fs xfs
	RECORDED=("$DISK")
	truncate -s 4M "$MNT/image"
	new_loop_on "$MNT/image"
	sync -f "$MNT"
	start_recording
	grow_checkpoint f
	fill "$DISK" 1 oflag=direct conv=fsync
	stop_recording
	if kernel_lacks xfs; then
		expect_workers_log_writes_have_no_process
		return
	fi
	expect "SELECT count(*) > 0 FROM disk_io_part WHERE kind = 'journal' AND attribution = 'fsync' AND process_name GLOB 'kworker*'" 1
}

# The first caller's force finds nothing to write, and it then keeps running.
test_an_xfs_log_write_goes_to_the_force_that_needed_it() {
	new_fs xfs
	touch "$MNT/old"
	sync -f "$MNT"
	start_recording
	xfs_io -c syncfs -c "open -f $WORK/forced" -c 'pwrite -q -b 1 0 1g' "$MNT/old" &
	defer wait "$!"
	defer kill "$!"
	await "the first force" test -e forced
	grow_checkpoint g
	as caller xfs_io -f -c 'pwrite -q 0 4k' -c fsync "$MNT/f"
	stop_recording
	if kernel_lacks xfs; then
		expect_workers_log_writes_have_no_process
		return
	fi
	expect "SELECT process_name, max(attribution = 'fsync') FROM disk_io_part WHERE kind = 'journal'
		AND io_id > (SELECT io_id FROM disk_io WHERE kind = 'data') GROUP BY 1" "caller|1"
}
