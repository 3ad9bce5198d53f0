# Processes in other mount and pid namespaces. tests/vm/container_runtimes.sh has the real runtimes.
# shellcheck shell=bash source=tests/lib/containers.sh
source "$ROOT/tests/lib/containers.sh"

test_a_container_has_its_own_paths_and_pids() {
	new_fs ext4
	make_image "$MNT/image"
	remount
	start_recording --file-io
	# shellcheck disable=SC2016 # for the container's shell
	contained "$(overlay_root)" 'dd if=/etc/base of=/app.log bs=64k 2>&-
		dd if=/etc/base of=/data/direct bs=64k count=1 oflag=direct 2>&- &
		echo $! >/data/pid; wait; mv /data/pid /data/renamed'
	as outsider dd if=/dev/zero of="$MNT/volume/host" bs=4k count=1 status=none
	sync -f "$MNT"
	stop_recording
	local base=/etc/base log=/app.log
	! kernel_lacks overlayfs || base=NULL log=NULL
	expect_data file,container_path "image/etc/base|$base|256 upper/app.log|$log|256 volume/direct|/data/direct|64 \
volume/host|NULL|4 volume/renamed|/data/renamed|4" "file NOT GLOB '*busybox'"
	expect "SELECT DISTINCT path, container_pid, pid != container_pid FROM disk_io_part WHERE path GLOB '~/volume/*' ORDER BY 1" \
		"$MNT/volume/direct|$(<"$MNT/volume/renamed")|1 $MNT/volume/host|NULL|NULL $MNT/volume/renamed|1|1"
	expect "SELECT DISTINCT path, container_path FROM file_io WHERE io_type = 'write' AND process_name = 'dd' ORDER BY 1" \
		"$MNT/upper/app.log|$log $MNT/volume/direct|/data/direct"
}

test_writeback_has_the_path_after_the_container_has_gone() {
	new_fs ext4
	hold_writeback
	mkdir "$MNT/volume" here there
	start_recording
	local point
	for point in here there; do
		unshare --mount sh -ec "mount --bind $MNT/volume $point
			dd if=/dev/zero of=$point/$point.tmp bs=4k count=2 status=none
			dd if=/dev/zero of=$point/both bs=4k count=1 oflag=append conv=notrunc status=none"
	done
	# Each of these has the probes name the files again.
	mv "$MNT/volume/here.tmp" "$MNT/volume/moved"
	mount_at "$WORK/another" -t tmpfs none
	ioledger mark --name "$RECORDING" gone
	sync -f "$MNT"
	# Clean again, so the next dirtier's own view counts.
	dd if=/dev/zero of="$MNT/volume/there.tmp" bs=4k count=1 conv=notrunc,fsync status=none
	unshare --mount sh -ec "mount --bind $MNT/volume here; dd if=/dev/zero of=here/both bs=4k count=1 conv=notrunc,fsync status=none"
	stop_recording
	expect "SELECT count(*) FROM disk_io WHERE kind = 'data' AND init_time_ns < (SELECT time_ns FROM mark)" 0
	expect_data file,container_path "volume/both|NULL|8 volume/both|$WORK/here/both|4 volume/moved|$WORK/here/moved|8 \
volume/there.tmp|NULL|4 volume/there.tmp|$WORK/there/there.tmp|8"
	expect "SELECT count(container_pid) FROM disk_io_part" 0
}

test_a_file_has_the_path_that_reaches_it() {
	new_fs ext4
	mkdir -p "$MNT"/{a,b}/in one two
	for name in a/in/opened a/in/mapped b/in/covered; do
		fill "$MNT/$name" 1
	done
	remount
	start_recording
	# A read names its mount. A fault does not, and gets the nearest mount that is not covered.
	unshare --mount sh -ec "mount --bind $MNT/a one; mount --bind $MNT/a/in two; cat one/in/opened >/dev/null
		xfs_io -r -c 'mmap -r 0 1m' -c 'mread 0 1m' two/mapped
		mount --bind $MNT/b/in one; mount -t tmpfs none one
		xfs_io -r -c 'mmap -r 0 1m' -c 'mread 0 1m' $MNT/b/in/covered"
	stop_recording
	expect_data file,container_path "a/in/mapped|$WORK/two/mapped|1024 a/in/opened|$WORK/one/in/opened|1024 b/in/covered|NULL|1024"
}

test_a_volume_that_is_mounted_only_inside_is_named() {
	new_disk
	make_fs ext4 "$DISK"
	mkdir inside
	start_flight --keep 60s
	unshare --mount --pid --fork sh -ec "mount $DISK inside; exec dd if=/dev/zero of=inside/table.db bs=64k count=4 status=none"
	snapshot
	expect_data path,container_path,container_pid,file_extension "NULL|$WORK/inside/table.db|1|db|256"
	expect_contains summary "$(ioledger summary t.db --by path --columns size --top 9 | tr -s " ")" "[container]$WORK/inside/table.db 256 KiB"
}

test_a_recorder_in_a_container_names_the_hosts_files() {
	new_fs ext4
	as_daemon_set test ! -e "$MNT/lost+found"
	as_daemon_set ioledger start --name "$RECORDING" -o "$WORK/t.db" --disk "$DISK"
	defer ioledger stop --name "$RECORDING"
	dd if=/dev/zero of="$MNT/first" bs=4k count=1 conv=fsync status=none
	mkdir -p "$MNT/volume" later/point
	mount_at "$WORK/later/point" --bind "$MNT"
	umount "$MNT"
	unshare --mount sh -ec "mount --bind later/point/volume $MNT; dd if=/dev/zero of=$MNT/second bs=4k count=1 conv=fsync status=none"
	ioledger stop --name "$RECORDING"
	expect_data path,container_path "$WORK/later/point/volume/second|$MNT/second|4 $MNT/first|NULL|4"
}

test_a_recorder_without_the_hosts_pids_says_so() {
	new_fs ext4
	UNSHARE="--pid --fork" as_daemon_set ioledger record -o t.db --disk "$DISK" --duration 10ms 2>said
	expect_contains stderr "$(<said)" "in a container without the host's pids"
}
