# Volumes, and the devices that only a guest has.
# shellcheck shell=bash source=tests/lib/guest_disks.sh
source "$ROOT/tests/lib/guest_disks.sh"

test_dm_crypt_keeps_process_and_file() {
	new_disk
	modprobe -a dm_crypt xts
	# It is built in, or a module of one name or another.
	modprobe -q crypto-aes || true
	new_mapping secret "0 500000 crypt aes-xts-plain64 $(printf '%s' {10..73} | head -c 64) 0 $DISK 2048"
	new_fs ext4
	TARGET=$MNT start_recording --file-io
	two_writers
	as reader dd if="$MNT/b" of=/dev/null bs=1M count=1 iflag=direct status=none
	stop_recording
	local where="${DISK##*/}|${DEVICE##*/}"
	if kernel_lacks volumes; then
		expect_data process_name,file,disk,volume "reader|b|$where|1024"
		expect "SELECT count(process_name), sum(size_bytes) >= 12 << 20 FROM disk_io WHERE io_type = 'write'" "0|1"
		return
	fi
	expect_data process_name,file,disk,volume "eight|a|$where|8192 four|b|$where|4096 reader|b|$where|1024"
	expect "SELECT min(volume_time_ns) > 0, count(*) = count(volume_time_ns), max(file_offset_bytes + size_bytes) FROM disk_io WHERE kind = 'data'" "1|1|8388608"
	expect "SELECT count(*) > 0 FROM disk_io_part WHERE kind = 'journal' AND process_name = 'four'" 1
	expect "SELECT process_name, disk, volume, sum(disk_read_bytes + disk_written_bytes) >= sum(size_bytes), count(async_time_ns) = count(*)
		FROM file_io WHERE size_bytes > 0 GROUP BY 1, 2, 3" "eight|NULL|${DEVICE##*/}|1|1 four|NULL|${DEVICE##*/}|1|1 reader|NULL|${DEVICE##*/}|1|1"
}

test_raid1_writes_each_member_once() {
	new_loop 64M
	RECORDED=("$DISK")
	new_disk
	RECORDED+=("$DISK")
	modprobe raid1
	mdadm --create /dev/md0 --quiet --run --level=1 --raid-devices=2 --assume-clean --size=60M --metadata=1.2 --bitmap=none "${RECORDED[@]}"
	defer mdadm --stop /dev/md0
	DEVICE=/dev/md0 new_fs ext4
	TARGET=md0 start_recording
	fill "$MNT/f" 4 conv=fsync
	stop_recording
	expect_data disk,volume,process_name,file "${RECORDED[0]##*/}|md0|dd|f|4096 ${RECORDED[1]##*/}|md0|dd|f|4096"
}

test_striped_lvm_on_partitions() {
	local i
	for i in 0 1; do
		new_loop 128M
		addpart "$DISK" 1 2048 250000
		RECORDED[i]=$DISK
	done
	modprobe dm_mod
	export DM_DISABLE_UDEV=1
	vgcreate --quiet group "${RECORDED[@]/%/p1}"
	defer vgremove --force group
	lvcreate --quiet --yes --name striped --stripes 2 --stripesize 64k --size 200M group
	DEVICE=/dev/group/striped new_fs ext4
	TARGET=group-striped start_recording
	two_writers
	stop_recording
	expect_data process_name,file,volume "eight|a|dm-0|8192 four|b|dm-0|4096"
	expect_data disk "${RECORDED[0]##*/}|6144 ${RECORDED[1]##*/}|6144"
	expect "SELECT count(DISTINCT path || file_offset_bytes) = count(*) FROM disk_io_part WHERE kind = 'data'" 1
}

test_a_multipath_nvme_disk_counts_once() {
	nvme_disk paths
	local head=${DISK##*/}
	DEVICE=$DISK new_fs ext4
	mapfile -t RECORDED < <(awk -v paths="^${head%n*}c" '$3 ~ paths { print $3 }' /proc/diskstats)
	TARGET=$MNT start_recording
	two_writers
	stop_recording
	expect_data process_name,file,volume,state "eight|a|$head|complete|8192 four|b|$head|complete|4096"
}

test_scsi_passthrough_and_errors() {
	# opts=2 fails every read of sector 0x1234.
	new_scsi_disk opts=2
	start_recording
	sg_inq "$DISK" >/dev/null
	if dd if="$DISK" of=/dev/null bs=512 skip=$((0x1234)) count=1 iflag=direct status=none 2>/dev/null; then
		fail "the read did not fail"
	fi
	# Old kernels count passthrough commands among the reads.
	if is_older_than 5.17; then ioledger stop --name "$RECORDING"; else stop_recording; fi
	expect_equal warnings "$(ioledger summary t.db 2>&1 >/dev/null)" ""
	expect "SELECT DISTINCT io_type, state, min_offset_bytes FROM disk_io WHERE process_name = 'sg_inq'" "passthrough|complete|NULL"
	expect "SELECT io_type, min_offset_bytes, error IN ('EIO', 'ENODATA') FROM disk_io WHERE process_name = 'dd'" "read|$((0x1234 * 512))|1"
}

# The device completes a read only up to its bad sector, and refuses commands when it is busy.
test_scsi_partial_completions_and_requeues() {
	new_scsi_disk opts=2
	start_recording
	dd if="$DISK" of=/dev/null bs=64k skip=36 count=1 iflag=direct status=none 2>/dev/null || true
	write_file /sys/bus/pseudo/drivers/scsi_debug/opts $((0x8000))
	write_file /sys/bus/pseudo/drivers/scsi_debug/every_nth 7
	quiet_fio busy --filename="$DISK" --rw=randwrite --bs=4k --size=1M --direct=1 --ioengine=libaio --iodepth=8 --norandommap --number_ios=100
	stop_recording
	expect "SELECT count(*), size_bytes, error NOT NULL FROM disk_io WHERE process_name = 'dd'" "1|65536|1"
	expect "SELECT sum(size_bytes), sum(flags LIKE '%requeued%') > 0 FROM disk_io WHERE process_name = 'busy'" "409600|1"
}

test_held_writes_are_unfinished_rows() {
	new_null_disk irqmode=2 completion_nsec=1000
	new_mapping held "0 10000 linear $DISK 0"
	new_slow_disk
	RECORDED=("$DISK" /dev/nullb0)
	start_recording
	dmsetup suspend --noudevsync held
	defer dmsetup resume --noudevsync held
	as suspended dd if=/dev/zero of="$DEVICE" bs=8k count=1 oflag=direct status=none &
	await "the held write" grep -q '^State:.*disk sleep' "/proc/$(await_child suspended)/status"
	as slow dd if=/dev/zero of="$DISK" bs=4k count=1 oflag=direct status=none &
	await "the slow write" grep -q '[1-9]' "/sys/block/${DISK##*/}/inflight"
	stop_recording
	grep -q '[1-9]' "/sys/block/${DISK##*/}/inflight" || fail "stop waited for the slow write"
	dmsetup resume --noudevsync held
	wait
	expect "SELECT process_name, state, disk, volume, size_bytes, qd_init FROM disk_io WHERE io_type = 'write' ORDER BY 1" \
		"slow|unfinished|${DISK##*/}|NULL|4096|0 suspended|unfinished|NULL|${DEVICE##*/}|8192|NULL"
}

test_io_that_a_volume_fails_has_no_disk() {
	new_loop
	new_mapping broken "0 1000 linear $DISK 0"$'\n'"1000 1000 error"
	start_recording
	dd if=/dev/zero of="$DEVICE" bs=512 seek=1500 count=1 oflag=direct status=none 2>/dev/null || true
	stop_recording
	expect "SELECT process_name, io_type, disk, volume, error FROM disk_io" "dd|write|NULL|${DEVICE##*/}|EIO"
}

test_zram_gives_rows() {
	modprobe zram num_devices=1
	defer rmmod zram
	write_file /sys/block/zram0/disksize 64M
	DISK=/dev/zram0
	DEVICE=$DISK new_fs ext4
	start_recording
	two_writers
	stop_recording
	expect_data process_name,file,disk "eight|a|zram0|8192 four|b|zram0|4096"
}

test_swap_has_its_own_kind() {
	new_disk
	mkswap --quiet "$DISK"
	swapon "$DISK"
	defer swapoff "$DISK"
	local group=/sys/fs/cgroup/tight
	write_file /sys/fs/cgroup/cgroup.subtree_control +memory
	mkdir "$group"
	defer rmdir "$group"
	write_file "$group/memory.high" 12M
	start_recording
	in_cgroup "$group" dd if=/dev/urandom of=/dev/null bs=20M count=2 iflag=fullblock status=none
	stop_recording
	expect "SELECT DISTINCT io_type, kind, io_mode, path FROM disk_io_part WHERE io_type IN ('read', 'write') ORDER BY 1" \
		"read|swap|swap|NULL write|swap|swap|NULL"
}

in_cgroup() (
	write_file "$1/cgroup.procs" "$BASHPID"
	exec "${@:2}"
)

test_cgroup_and_container_survive_exit_and_throttling() {
	new_fs ext4
	local id
	id=$(printf '%s' {10..41})
	local group=/sys/fs/cgroup/system.slice/docker-$id.scope
	mkdir -p "$group"
	defer rmdir "$group" "${group%/*}"
	write_file /sys/fs/cgroup/cgroup.subtree_control +io
	write_file "${group%/*}/cgroup.subtree_control" +io
	start_recording
	in_cgroup "$group" dd if=/dev/zero of="$MNT/brief" bs=4k count=1 status=none
	sync -f "$MNT"
	write_file "$group/io.max" "$(<"/sys/block/${DISK##*/}/dev") wiops=10"
	in_cgroup "$group" dd if=/dev/zero of="$MNT/throttled" bs=4k count=20 oflag=direct status=none
	stop_recording
	local place="${group#/sys/fs/cgroup}|${id:0:12}"
	expect_data file,cgroup,container "brief|$place|4 throttled|$place|80"
	expect "SELECT DISTINCT process_name FROM disk_io_part WHERE kind = 'data' ORDER BY 1" dd
}

test_a_disk_and_a_module_that_come_mid_recording() {
	rmmod xfs 2>/dev/null || true
	RECORDED=(nullb0)
	TARGET=all start_recording
	new_memory_disk
	DEVICE=$DISK new_fs xfs
	# There each new module has it read /proc/kallsyms again, which takes a guest seconds.
	! is_older_than 5.17 || let_recorder_catch_up
	fill "$MNT/f" 1 conv=fsync
	fill "$MNT/gone" 1 oflag=direct
	rm "$MNT/gone"
	umount "$MNT"
	stop_recording
	expect_data disk,file,process_name,deleted "nullb0|f|dd|0|1024 nullb0|gone|dd|1|1024"
	expect "SELECT count(*), sum(kernel != traced) FROM reconciliation" "7|0"
}

test_a_disk_removed_and_the_clock_stepped_mid_recording() {
	new_scsi_disk
	start_recording
	fill "$DISK" 1 oflag=direct
	date --set='1 hour ago' >/dev/null
	defer date --set='1 hour'
	fill "$DISK" 1 oflag=direct
	write_file "/sys/block/${DISK##*/}/device/delete" 1
	ioledger stop --name "$RECORDING"
	expect "SELECT disk, sum(size_bytes), max(complete_time_ns) < 600e9 FROM disk_io WHERE io_type = 'write'" "sda|2097152|1"
	expect "SELECT count(*), count(kernel) FROM reconciliation" "7|0"
	check-derived t.db
}
