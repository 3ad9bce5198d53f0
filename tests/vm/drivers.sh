# File systems, zoned disks and volumes that each take a route of their own from a bio to its owner.
# shellcheck shell=bash source=tests/lib/guest_disks.sh
source "$ROOT/tests/lib/guest_disks.sh"

overwritten_pages_are_shared() {
	new_fs "$1"
	hold_writeback
	start_recording
	as one dd if=/dev/zero of="$MNT/f" bs=1M count=2 status=none
	as two dd if=/dev/zero of="$MNT/f" bs=1M count=1 conv=notrunc status=none
	sync "$MNT/f"
	as one dd if=/dev/zero of="$MNT/gone" bs=1M count=1 conv=fsync status=none
	rm "$MNT/gone"
	as one dd if=/dev/zero of="$MNT/mapped" bs=1M count=1 status=none
	as mapper xfs_io -c 'mmap 0 1m' -c 'mwrite 0 1m' "$MNT/mapped"
	sync "$MNT/mapped"
	stop_recording owners
	expect_data file,process_name,attribution,deleted \
		"f|NULL|shared|0|1024 f|one|dirtier|0|1024 gone|one|dirtier|1|1024 mapped|NULL|NULL|0|1024"
}

test_overwritten_pages_are_shared_on_vfat() {
	modprobe -a vfat nls_cp437 nls_ascii
	overwritten_pages_are_shared vfat
}

test_overwritten_pages_are_shared_on_f2fs() {
	overwritten_pages_are_shared f2fs
}

# f2fs may put any files into one bio, so each of its pages is looked at.
test_small_files_keep_their_bytes_on_f2fs() {
	new_fs f2fs
	fill data 1
	start_recording
	split --bytes=8192 data "$MNT/"
	sync -f "$MNT"
	stop_recording
	expect "SELECT count(path), min(bytes), max(bytes), group_concat(DISTINCT process_name) FROM (SELECT path, process_name,
		sum(size_bytes) AS bytes FROM disk_io_part WHERE kind = 'data' GROUP BY 1, 2)" "128|8192|8192|split"
}

# The kernel's caches of exports are filled by hand, in place of mountd.
serve_nfs() {
	modprobe -a nfsd nfsv4
	busybox ip link set lo up
	mount_at "$WORK/nfsd" -t nfsd nfsd
	local caches=/proc/net/rpc never=2147483647 root_export=$((0x2000 | 0x400 | 0x2))
	write_file $caches/auth.unix.ip/channel "nfsd 127.0.0.1 $never guest"
	write_file $caches/auth.unix.gid/channel "0 $never 0"
	write_file $caches/nfsd.export/channel "guest $MNT $never $root_export 0 0 0"
	write_file $caches/nfsd.fh/channel "guest 1 \\x00000000 $never $MNT"
	write_file nfsd/versions "-2 -3 +4"
	write_file nfsd/nfsv4gracetime 10
	write_file nfsd/portlist "tcp 2049"
	write_file nfsd/threads 1
	defer write_file $caches/nfsd.export/flush 1
	defer write_file "$WORK/nfsd/threads" 0
	write_file nfsd/v4_end_grace Y || true
	mount_at "$WORK/remote" --internal-only -t nfs4 -o addr=127.0.0.1,clientaddr=127.0.0.1,vers=4.1,soft 127.0.0.1:/
}

test_nfsd_is_the_dirtier_of_what_it_writes() {
	new_fs xfs
	serve_nfs
	start_recording
	as maker dd if=/dev/zero of="$MNT/f" bs=1M count=2 conv=fsync status=none
	dd if=/dev/zero of=remote/f bs=1M count=2 conv=notrunc,fsync status=none
	stop_recording
	expect_data file,process_name "f|maker|2048 f|nfsd|2048"
}

test_fscrypt_keeps_process_and_file() {
	new_disk
	modprobe -qa xts cts cbc ecb crypto-aes crypto-sha512 hmac || true
	make_fs ext4 "$DISK"
	tune2fs -O encrypt "$DISK" >/dev/null
	MNT=$WORK/mnt
	mount_at "$MNT" -o test_dummy_encryption "$DISK"
	start_recording
	fill "$MNT/secret" 3 conv=fsync
	stop_recording
	expect_data file,process_name "secret|dd|3072"
	expect "SELECT count(DISTINCT file_offset_bytes) = count(*), max(file_offset_bytes + size_bytes) FROM disk_io_part WHERE kind = 'data'" "1|3145728"
}

test_zone_appends_have_their_file_and_place() {
	new_memory_disk zoned=1 zone_size=16 blocksize=4096
	MNT=$WORK/mnt
	mkfs.btrfs -q -d single -m single "$DISK" >/dev/null
	mount_at "$MNT" "$DISK"
	start_recording
	local i offset size file_offset
	for i in 1 2 3; do
		fill "$MNT/f$i" 1 conv=fsync
	done
	sync -f "$MNT"
	local said
	said=$(ioledger status --name "$RECORDING")
	stop_recording
	expect_data file,process_name,state "f1|dd|complete|1024 f2|dd|complete|1024 f3|dd|complete|1024"
	[[ $said =~ \ 3\.[0-9]+\ MiB\ written ]] || fail "the appends are not counted as written: $said"
	while IFS='|' read -r offset size file_offset; do
		cmp --bytes="$size" "$DISK" "$MNT/f3" "$offset" "$file_offset"
	done < <(query "SELECT min_offset_bytes, size_bytes, file_offset_bytes FROM disk_io WHERE path = '~/f3'")
}

# dd reports the errno that the kernel makes of each status.
test_late_statuses_have_the_kernels_errno() {
	new_memory_disk zoned=1 zone_size=1 zone_max_active=1
	start_recording
	dd if=/dev/zero of="$DISK" bs=4k count=1 oflag=direct status=none
	expect_failure 1 "Value too large" as refused dd if=/dev/zero of="$DISK" bs=4k seek=256 count=1 oflag=direct status=none
	stop_recording
	expect "SELECT error FROM disk_io WHERE process_name = 'refused'" EOVERFLOW
}

test_a_thin_volumes_first_writes_keep_their_process() {
	new_disk
	modprobe dm_thin_pool
	dd if=/dev/zero of="$DISK" bs=4k count=1 oflag=direct status=none
	new_mapping meta "0 16384 linear $DISK 0"
	local meta=$DEVICE
	new_mapping data "0 500000 linear $DISK 16384"
	new_mapping pool "0 500000 thin-pool $meta $DEVICE 128 0"
	dmsetup message pool 0 'create_thin 0'
	new_mapping thin "0 200000 thin $DEVICE 0"
	start_recording
	as whole dd if=/dev/zero of="$DEVICE" bs=64k count=4 oflag=direct status=none
	as partly dd if=/dev/zero of="$DEVICE" bs=4k seek=1000 count=1 oflag=direct conv=fsync status=none
	stop_recording volume_owners
	expect "SELECT process_name, volume, sum(size_bytes) / 1024 FROM disk_io WHERE io_type = 'write' AND kind = 'raw' GROUP BY 1, 2" \
		"partly|${DEVICE##*/}|4 whole|${DEVICE##*/}|256"
	expect "SELECT count(*) FROM disk_io WHERE process_name GLOB 'kworker*' AND min_offset_bytes >= 16384 * 512" 0
}

test_raid5s_own_bios_name_no_process() {
	local i
	for i in 0 1 2; do
		new_loop 32M
		RECORDED[i]=$DISK
	done
	modprobe raid456
	mdadm --create /dev/md0 --quiet --run --level=5 --raid-devices=3 --assume-clean --bitmap=none "${RECORDED[@]}"
	defer mdadm --stop /dev/md0
	TARGET=md0 start_recording
	dd if=/dev/zero of=/dev/md0 bs=1M count=1 oflag=direct status=none
	stop_recording volume_owners
	expect "SELECT sum(size_bytes) / 1024 FROM disk_io_part WHERE io_type = 'write' AND process IS NULL AND submitter NOT NULL" 1536
}

test_volumes_and_disks_that_are_replaced_are_kept_apart() {
	new_null_disk gb=1
	RECORDED=("$DISK")
	TARGET=all start_recording
	local name size
	for name in first second; do
		size=$((${#name} * 2048))
		new_mapping "$name" "0 $size linear $DISK 0"
		let_recorder_catch_up
		as "$name" dd if=/dev/zero of="$DEVICE" bs=4k count=1 oflag=direct status=none
		let_recorder_catch_up
		dmsetup remove --noudevsync --retry "$name"
		[[ $name == second ]] || { rmmod null_blk && new_null_disk gb=2; }
	done
	ioledger stop --name "$RECORDING"
	if kernel_lacks disks; then
		expect "SELECT process_name, volume, disk FROM disk_io WHERE io_type = 'write'" "first|dm-0|nullb0 second|dm-0|nullb0"
		return
	fi
	expect "SELECT process_name, volume.model, volume.size_bytes >> 20, disk.size_bytes >> 30, disk = 'nullb0', volume = 'dm-0'
		FROM disk_io JOIN device volume ON volume.name = volume JOIN device disk ON disk.name = disk WHERE io_type = 'write'" \
		"first|first|5|1|0|0 second|second|6|2|1|1"
	expect "SELECT count(*) FROM reconciliation WHERE abs(kernel - traced) > slack" 0
}

new_multipath_volume() {
	new_scsi_disk add_host=2 vpd_use_hostno=0
	await "the second path" blockdev --rereadpt /dev/sdb
	RECORDED=(/dev/sda /dev/sdb)
	modprobe -a dm_multipath dm_round_robin
	new_mapping paths "0 131072 multipath 0 0 2 1 round-robin 0 1 1 /dev/sda 1 round-robin 0 1 1 /dev/sdb 1"
}

test_dm_multipath_keeps_process_and_file() {
	new_multipath_volume
	new_fs ext4
	TARGET=$MNT start_recording
	two_writers
	write_file /sys/block/sda/device/state offline
	as retried dd if=/dev/zero of="$MNT/c" bs=1M count=1 oflag=direct conv=fsync status=none
	ioledger stop --name "$RECORDING"
	local volume=${DEVICE##*/}
	expect_data process_name,file,disk,volume "eight|a|sda|$volume|8192 four|b|sda|$volume|4096 retried|c|sdb|$volume|1024"
	expect "SELECT DISTINCT state, volume_time_ns NOT NULL FROM disk_io" "complete|1"
	kernel_lacks ext4 || expect "SELECT count(*) > 0 FROM disk_io WHERE io_type = 'flush' AND process_name = 'four'" 1
	expect "SELECT count(*), sum(abs(kernel - traced) > slack) FROM reconciliation WHERE disk = (SELECT id FROM device WHERE name = 'sdb')" "7|0"
	check-derived t.db
}

test_a_write_that_waits_for_a_path_is_an_unfinished_row() {
	new_multipath_volume
	dmsetup message paths 0 queue_if_no_path
	defer dmsetup message paths 0 fail_if_no_path
	DISK=$DEVICE start_flight --keep 60s
	write_file /sys/block/sda/device/state offline
	write_file /sys/block/sdb/device/state offline
	as held dd if=/dev/zero of="$DEVICE" bs=4k count=1 oflag=direct status=none &
	both_failed() { dmsetup status paths | grep ' F .* F '; }
	await "the paths to fail" both_failed
	is_held() { snapshot && expect "SELECT state, disk, volume FROM disk_io WHERE process_name = 'held'" "unfinished|NULL|${DEVICE##*/}"; }
	await "the row" eval '(is_held)'
	dmsetup message paths 0 fail_if_no_path
	wait || true
}

test_dm_multipath_leaves_nothing_to_fire_the_trigger() {
	new_multipath_volume
	DISK=$DEVICE start_flight --keep 60s --trigger-latency 3s --trigger-after 1ms
	dd if=/dev/zero of="$DEVICE" bs=4k count=10 oflag=direct conv=fsync status=none
	sleep 4.5
	status_has "armed; 0 saved"
	write_file /sys/block/sda/device/state offline
	write_file /sys/block/sdb/device/state offline
	expect_failure 1 error as failed dd if=/dev/zero of="$DEVICE" bs=4k count=1 oflag=direct status=none
	snapshot
	expect "SELECT count(*) FROM disk_io WHERE state != 'complete'" 0
}

# Two paths over TCP to the guest's own target, whose disk can be made to wait.
new_nvme_paths() {
	new_loop 64M
	new_mapping target "0 100000 linear $DISK 0"
	modprobe -a nvmet_tcp nvme_tcp
	busybox ip link set lo up
	mountpoint -q /sys/kernel/config || mount -t configfs config /sys/kernel/config
	local top=/sys/kernel/config/nvmet port setting
	mkdir -p $top/subsystems/far/namespaces/1
	defer rmdir $top/subsystems/far/namespaces/1 $top/subsystems/far
	write_file $top/subsystems/far/attr_allow_any_host 1
	# Old kernels take it as a hexadecimal number.
	write_file $top/subsystems/far/attr_serial fafa
	write_file $top/subsystems/far/namespaces/1/device_path "$DEVICE"
	write_file $top/subsystems/far/namespaces/1/enable 1
	for port in 1 2; do
		mkdir $top/ports/$port
		defer rmdir $top/ports/$port
		for setting in trtype=tcp adrfam=ipv4 traddr=127.0.0.1 trsvcid=442$port; do
			write_file "$top/ports/$port/addr_${setting%=*}" "${setting#*=}"
		done
		ln -s $top/subsystems/far $top/ports/$port/subsystems/far
		defer rm $top/ports/$port/subsystems/far
		write_file /dev/nvme-fabrics "transport=tcp,nqn=far,traddr=127.0.0.1,trsvcid=442$port,keep_alive_tmo=120"
	done
	delete_controllers() {
		local serial
		for serial in /sys/class/nvme/*/serial; do
			[[ $(<"$serial") != fafa* ]] || write_file "${serial%/*}/delete_controller" 1
		done
	}
	defer delete_controllers
	has_both_paths() { nvme_disk fafa && (($(grep -c " $(basename "${DISK%n*}")c" /proc/diskstats) == 2)); }
	await "the paths" eval '(has_both_paths)'
	nvme_disk fafa
	await "the disk" blockdev --rereadpt "$DISK"
	mapfile -t RECORDED < <(grep -o "$(basename "${DISK%n*}")c[0-9n]*" /proc/diskstats)
}

test_an_nvme_failover_is_an_error_and_a_retry() {
	new_nvme_paths
	TARGET=$DISK start_recording
	dmsetup suspend --noudevsync target
	defer dmsetup resume --noudevsync target
	as writer dd if=/dev/zero of="$DISK" bs=4k count=1 oflag=direct status=none &
	busy_path() { awk -v paths=" ${RECORDED[*]} " 'index(paths, " " $3 " ") && $12 { print $3 }' /proc/diskstats | grep "$@"; }
	await "the write" busy_path .
	local path controller
	path=$(busy_path .) controller=${path#*c}
	write_file "/sys/class/nvme/nvme${controller%n*}/reset_controller" 1 &
	await "the retry" busy_path -vx "$path"
	dmsetup resume --noudevsync target
	wait
	ioledger stop --name "$RECORDING"
	expect "SELECT process_name, disk = '$path', volume, state, size_bytes, error FROM disk_io WHERE io_type = 'write'" \
		"writer|1|${DISK##*/}|complete|0|ENOLINK writer|0|${DISK##*/}|complete|4096|NULL"
	expect "SELECT count(*) FROM reconciliation WHERE figure GLOB 'writ*' AND kernel != traced" 0
}
