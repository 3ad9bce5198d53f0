# The right file, on each file system.
# shellcheck shell=bash source=tests/lib/disks.sh
source "$ROOT/tests/lib/disks.sh"

# expect_only_unnamed_writes KIB: of all that is not metadata.
expect_only_unnamed_writes() {
	expect "SELECT count(path), sum(size_bytes) / 1024 FROM disk_io_part WHERE io_type = 'write' AND kind IS NOT 'metadata'" "0|$1"
}

tree_adds_up() {
	new_fs "$@"
	mkdir -p "$MNT"/{a/b,c}
	fill "$MNT/a/x" 8
	fill "$MNT/a/b/y" 4
	remount
	exec 3<"$MNT/a/x"
	start_recording
	cat <&3 >/dev/null
	exec 3<&-
	as mapper xfs_io -r -c 'mmap -r 0 4m' -c 'mread 0 4m' "$MNT/a/b/y"
	fill "$MNT/c/z" 2 oflag=direct
	rm "$MNT/c/z"
	sync -f "$MNT"
	stop_recording
	if lacks_btrfs_types "$1"; then
		expect_data file,process_name,io_type "a/b/y|mapper|read|4096 a/x|cat|read|8192"
		expect_only_unnamed_writes 2048
		return
	fi
	expect_data file,process_name,io_type,deleted "a/b/y|mapper|read|0|4096 a/x|cat|read|0|8192 c/z|dd|write|1|2048"
	expect_data "io_mode IN ('buffered', 'readahead'),io_mode = 'direct'" "0|1|2048 1|0|12288"
	expect "SELECT max(file_offset_bytes + size_bytes) / 1024 FROM disk_io_part WHERE kind = 'data' GROUP BY path" "4096 8192 2048"
	local tree
	tree=$(ioledger summary t.db --where "kind = 'data'" --by path_tree --columns size --format csv --subtotals)
	expect_contains "the tree" "$tree" "$MNT/a,12582912"
	expect_contains "the tree" "$tree" "$MNT/a/b,4194304"
	expect_contains "the tree" "$tree" "$MNT/c/z,2097152"
}

test_a_tree_adds_up_on_ext4() {
	tree_adds_up ext4
}

test_a_tree_adds_up_on_xfs() {
	tree_adds_up xfs
}

test_a_tree_adds_up_on_btrfs() {
	# With checksums, some kernels turn a direct write into a buffered one.
	tree_adds_up btrfs nodatasum
}

small_files_keep_their_bytes() {
	new_fs "$@"
	set_queue scheduler mq-deadline
	fill data 8
	truncate -s 8000K data
	start_recording
	split --bytes=4096 --suffix-length=4 data "$MNT/"
	sync -f "$MNT"
	stop_recording
	expect "SELECT count(*), count(path), min(bytes), max(bytes), group_concat(DISTINCT process_name) FROM (SELECT path, process_name,
		sum(size_bytes) AS bytes FROM disk_io_part WHERE kind = 'data' GROUP BY 1, 2)" "2000|2000|4096|4096|split"
	expect "SELECT count(*) FROM disk_io WHERE kind = 'data' AND path NOT NULL AND size_bytes > 4096" 0
}

# Not asked of btrfs, which on 6.1 hands the files to the disk one by one.
expect_merged_data() {
	expect "SELECT sum(merged) > 0 FROM disk_io_part WHERE kind = 'data'" 1
}

test_small_files_keep_their_bytes_on_ext4() {
	# Or each file is written as it is closed, and nothing merges.
	small_files_keep_their_bytes ext4 noauto_da_alloc
	expect_merged_data
}

test_small_files_keep_their_bytes_on_xfs() {
	small_files_keep_their_bytes xfs
	expect_merged_data
}

test_small_files_keep_their_bytes_on_btrfs() {
	small_files_keep_their_bytes btrfs
}

du_reads_only_metadata() {
	new_fs "$1"
	mkdir -p "$MNT"/d{1..10}/e{1..10}
	touch "$MNT"/d{1..10}/e{1..10}/f{1..5}
	fill "$MNT/d1/big" 1
	remount
	start_recording
	du -s "$MNT" >/dev/null
	stop_recording
	expect "SELECT DISTINCT kind, io_type FROM disk_io_part WHERE process_name = 'du'" "metadata|read"
	expect "SELECT count(*) FROM disk_io_part WHERE kind IS NOT 'metadata' AND io_type = 'read'" 0
}

test_du_reads_only_metadata_on_ext4() {
	du_reads_only_metadata ext4
}

test_du_reads_only_metadata_on_xfs() {
	du_reads_only_metadata xfs
}

test_du_reads_only_metadata_on_btrfs() {
	du_reads_only_metadata btrfs
}

# Only the directory's own tree is listed or searched, so each process has one right answer.
metadata_reads_name_their_directory() {
	new_fs "$1"
	local name
	for name in listed searched other; do
		mkdir -p "$MNT/top/$name"
		(cd "$MNT/top/$name" && seq -f 'a-name-long-enough-to-fill-many-blocks-%g' 600 | xargs touch)
	done
	mkdir "$MNT"/{upper,work}
	remount
	mount_at "$WORK/merged" -t overlay -o "lowerdir=$MNT/top/other,upperdir=$MNT/upper,workdir=$MNT/work" overlay
	stat "$MNT"/top/{listed,searched} >/dev/null
	start_recording
	as lister ls -f "$MNT/top/listed" >/dev/null
	as searcher stat "$MNT"/top/searched/a-name-long-enough-to-fill-many-blocks-{1..600..7} >/dev/null
	as layered ls -f merged >/dev/null
	stop_recording
	expect "SELECT DISTINCT process_name, replace(path, '~/', ''), kind, file_offset_bytes, io_mode FROM disk_io_part
		WHERE io_type = 'read' ORDER BY 1" "layered|NULL|metadata|NULL|NULL lister|top/listed|metadata|NULL|NULL searcher|top/searched|metadata|NULL|NULL"
	expect_contains "the tree" "$(ioledger summary t.db --by path_tree --type read --columns size --format csv --subtotals)" \
		"$MNT/top,$(query "SELECT sum(size_bytes) FROM disk_io_part WHERE process_name IN ('lister', 'searcher')")"
}

test_metadata_reads_name_their_directory_on_ext4() {
	metadata_reads_name_their_directory ext4
}

test_metadata_reads_name_their_directory_on_xfs() {
	metadata_reads_name_their_directory xfs
}

test_metadata_reads_name_their_directory_on_btrfs() {
	metadata_reads_name_their_directory btrfs
}

put() {
	dd if=/dev/zero of="$1" bs=4k count="$2" oflag=direct conv=notrunc status=none
}

test_renamed_linked_deep_and_odd_names() {
	new_fs ext4
	local deep odd=$'=1+1,"q"\n\e[2J\xff é.tar.gz' long
	deep=$(printf 'level/%.0s' {1..100})
	long=$(printf 'n%.0s' {1..255})
	mkdir -p "$MNT/old" "$MNT/$deep"
	start_recording
	put "$MNT/old/f" 1
	mv "$MNT/old/f" "$MNT/old/g"
	put "$MNT/old/g" 2
	mv "$MNT/old" "$MNT/new"
	put "$MNT/new/g" 3
	ln "$MNT/new/g" "$MNT/link"
	put "$MNT/link" 4
	put "$MNT/new/g" 2
	put "$MNT/${deep}f" 6
	put "$MNT/$long" 7
	put "$MNT/$odd" 8
	exec 3>"$MNT/gone"
	rm "$MNT/gone"
	put /proc/self/fd/3 9
	stop_recording
	exec 3>&-
	expect_data file,deleted "gone|1|36 ${deep}f|0|24 link|0|16 new/g|0|20 $long|0|28 old/f|0|4 old/g|0|8" "file_extension IS NULL"
	expect_data "file = '=1+1,\"q\"' || char(10, 27) || '[2J\\xff é.tar.gz'" "1|32" "file_extension = 'gz'"
}

# The pages of a direct write belong to whichever file the buffer maps.
test_a_mapped_buffer_does_not_lend_its_name() {
	new_fs ext4
	fill "$MNT/buffer" 1 conv=fsync
	start_recording
	quiet_fio writer --filename="$MNT/target" --rw=write --bs=64k --size=1M --direct=1 --iomem="mmapshared:$MNT/buffer"
	stop_recording
	expect_data file "target|1024" "io_mode = 'direct'"
}

test_bind_and_overlay_mounts_name_the_real_file() {
	new_fs ext4
	mkdir -p "$MNT"/{inner,lower,upper,work}
	fill "$MNT/lower/old" 1
	remount
	mount_at "$WORK/bound here" --bind "$MNT/inner"
	mount_at "$WORK/merged" -t overlay -o "lowerdir=$MNT/lower,upperdir=$MNT/upper,workdir=$MNT/work" overlay
	start_recording
	put "bound here/f" 1
	cat merged/old >/dev/null
	fill merged/new 2 conv=fsync
	put merged/direct 2
	let_recorder_catch_up
	umount merged "$MNT"
	let_recorder_catch_up
	put "bound here/g" 3
	stop_recording
	expect_data file,process_name "$WORK/bound here/g|dd|12 inner/f|dd|4 lower/old|cat|1024 upper/direct|dd|8 upper/new|dd|2048"
}

test_a_file_system_mounted_and_moved_mid_recording() {
	new_disk
	make_fs xfs "$DISK"
	start_recording
	mount_at "$WORK/first" "$DISK"
	fill first/f 1
	let_recorder_catch_up
	umount first
	mount_at "$WORK/second" "$DISK"
	let_recorder_catch_up
	cat second/f >/dev/null
	stop_recording
	expect_data path,process_name "$WORK/first/f|dd|1024 $WORK/second/f|cat|1024"
}

# The recorder is stopped, so it hears of each change only after the I/O that followed it.
test_a_mount_point_that_moves_is_followed_at_once() {
	new_disk
	make_fs ext4 "$DISK"
	mount_at "$WORK/private" -t tmpfs --make-private private
	mkdir -p private/{p/q,moved}
	mount "$DISK" private/p/q
	defer umount --quiet "$DISK"
	start_recording
	rename_above() {
		put private/p/q/x 1
		mv private/p private/renamed
		put private/renamed/q/x 2
	}
	move_mount() {
		put private/renamed/q/x 1
		mount --move private/renamed/q private/moved
		put private/moved/x 4
	}
	while_stopped rename_above
	let_recorder_catch_up
	while_stopped move_mount
	stop_recording
	MNT=$WORK/private expect_data file "moved/x|16 p/q/x|4 renamed/q/x|12"
}

deleted_is_right_while_open() {
	new_fs "$1"
	start_recording
	put "$MNT/open" 1
	put "$MNT/replaced" 1
	exec 3<"$MNT/open" 4<"$MNT/replaced"
	rm "$MNT/open"
	touch "$MNT/new"
	mv "$MNT/new" "$MNT/replaced"
	xfs_io -T -d -c 'pwrite -q 0 8k' -c "flink $MNT/linked" "$MNT"
	stop_recording
	exec 3<&- 4<&-
	if lacks_btrfs_types "$1"; then
		expect_only_unnamed_writes 16
		return
	fi
	expect_data "iif(file GLOB '#*', 'linked', file),deleted" "linked|0|8 open|1|4 replaced|1|4"
}

test_deleted_is_right_while_open_on_ext4() {
	deleted_is_right_while_open ext4
}

test_deleted_is_right_while_open_on_xfs() {
	deleted_is_right_while_open xfs
}

test_deleted_is_right_while_open_on_btrfs() {
	deleted_is_right_while_open btrfs
}

test_btrfs_subvolumes_and_compression() {
	new_fs btrfs compress=zlib
	btrfs -q subvolume create "$MNT/one"
	fill "$MNT/one/f" 1
	btrfs -q subvolume snapshot "$MNT/one" "$MNT/two"
	head -c 4M /dev/zero | tr '\0' x >"$MNT/text"
	remount
	start_recording
	as first dd if="$MNT/one/f" of=/dev/null bs=1M status=none
	as second dd if="$MNT/two/f" of=/dev/null bs=1M iflag=direct status=none
	as inflater cat "$MNT/text" >/dev/null
	as deflater cp --reflink=never "$MNT/text" "$MNT/two/text"
	sync -f "$MNT"
	stop_recording
	if lacks_btrfs_types btrfs; then
		expect_data file,process_name "one/f|first|1024"
		return
	fi
	expect_data file,process_name "one/f|first|1024 two/f|second|1024" "file GLOB '*/f'"
	expect "SELECT replace(path, '~/', ''), io_type, process_name, sum(size_bytes) < 1048576 FROM disk_io_part
		WHERE kind = 'data' AND coalesce(path, '') NOT GLOB '*/f' GROUP BY 1, 2, 3" "text|read|inflater|1 two/text|write|deflater|1"
}

# Each job has a name and a file of its own, so every byte has one right answer.
mixed_load_is_named() {
	new_fs "$1"
	local job way jobs=() ways=(
		'read --ioengine=psync' 'mmap --ioengine=mmap' 'direct --ioengine=psync --direct=1'
		'aio --ioengine=libaio --direct=1 --iodepth=16' 'uring --ioengine=io_uring --iodepth=16 --force_async=2'
		'uringdirect --ioengine=io_uring --direct=1 --iodepth=16'
	)
	for way in "${ways[@]}"; do
		fill "$MNT/${way%% *}" 8
	done
	remount
	start_recording
	for way in "${ways[@]}"; do
		read -ra job <<<"$way"
		quiet_fio "${job[@]}" --filename="$MNT/${job[0]}" --rw=randrw --bsrange=4k-256k --size=8M --fdatasync=40 &
		jobs+=($!)
	done
	for job in "${jobs[@]}"; do
		wait "$job"
	done
	sync -f "$MNT"
	stop_recording
	# Newer kernels read the rest of a mapped file themselves, to make huge pages of it.
	local total right wrong
	IFS='|' read -r total right wrong < <(query "SELECT sum(size_bytes), sum(size_bytes * (path = '~/' || process_name)),
		total(size_bytes * (path != '~/' || process_name)) FROM disk_io_part WHERE (kind = 'data' OR kind IS NULL)
		AND NOT (process_name IS 'khugepaged' AND io_type = 'read' AND path IS '~/mmap')")
	echo "measured: $1 on $(uname -r): $right of $total data bytes right, ${wrong%.0} wrong"
	expect_equal "wrongly named bytes" "$wrong" 0.0
	if lacks_btrfs_types "$1"; then
		expect "SELECT count(DISTINCT path || io_type) >= 6 FROM disk_io_part WHERE kind = 'data'" 1
		expect "SELECT count(*) FROM disk_io_part WHERE path IS NULL AND kind IS NOT 'metadata' AND io_type = 'read'
			AND process_name IN ('read', 'mmap', 'uring')" 0
		return
	fi
	((right * 1000 >= total * 999)) || fail "only $right of $total bytes are named"
	expect "SELECT count(DISTINCT path || io_type), count(*) = count(file_offset_bytes) FROM disk_io_part WHERE kind = 'data'" "12|1"
}

test_a_mixed_load_is_named_on_ext4() {
	mixed_load_is_named ext4
}

test_a_mixed_load_is_named_on_xfs() {
	mixed_load_is_named xfs
}

test_a_mixed_load_is_named_on_btrfs() {
	mixed_load_is_named btrfs
}
