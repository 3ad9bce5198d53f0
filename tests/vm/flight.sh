# The flight recorder's trigger, on disks that only a guest has.
# shellcheck shell=bash source=tests/lib/flight.sh
source "$ROOT/tests/lib/flight.sh"

in_guest || fail "these tests change the whole machine; tests/vm/run runs them in a guest"

# steady_reads DISK: about 50 a second, until the test ends. Sets LOAD to a pid.
steady_reads() {
	fio --name=steady --thread --output=/dev/null --filename="$1" --rw=read --bs=4k --direct=1 --thinktime=20ms --time_based --runtime=600 &
	LOAD=$!
	defer kill $LOAD
}

# scsi_debug changes its delay only while it is idle, so its own load pauses; the other disk's does not.
test_one_slow_io_gives_one_snapshot() {
	modprobe -a sd_mod dm_mod
	modprobe scsi_debug dev_size_mb=64 delay=0
	defer rmmod scsi_debug
	await "the SCSI disk" test -b /dev/sda
	local delay=/sys/bus/pseudo/drivers/scsi_debug/delay jiffies_per_second=250
	new_disk
	steady_reads "$DISK"
	steady_reads /dev/sda
	start_flight --disk sda --keep 3s --trigger-latency 1500ms --trigger-after 4s --trigger-interval 1ms
	await "the load" has_read sda $(($(read_count sda) + 250))
	expect_snapshots 0
	as slow dd if=/dev/null status=none
	kill -STOP $LOAD
	defer kill -CONT $LOAD
	await "the pause" grep -q '^State:.T' /proc/$LOAD/status
	await "the delay" write_file $delay $((2 * jiffies_per_second))
	as slow dd if=/dev/zero of=/dev/sda bs=4k count=1 oflag=direct status=none
	await "the delay's end" write_file $delay 0
	kill -CONT $LOAD
	await "the snapshot" status_has "armed; 1 saved"
	await "more load" has_read sda $(($(read_count sda) + 100))
	status_has "armed; 1 saved"
	expect_snapshots 1
	expect "SELECT process_name, disk, state, io_time_ns >= 1990000000, init_time_ns >= 3000000000 OR io_time_ns > 3000000000
		FROM disk_io WHERE io_time_ns > 1500000000" "slow|sda|complete|1|1"
	# Each reader goes through its disk in order, so a missing row would leave a gap.
	expect "SELECT max(max_offset_bytes) + 1 - min(min_offset_bytes) = sum(size_bytes) FROM disk_io WHERE process_name = 'fio' GROUP BY disk" "1 1"
	expect "SELECT min(complete_time_ns) < time_ns / 2, max(complete_time_ns) > time_ns + 2000000000
		FROM disk_io, mark WHERE disk = '${DISK##*/}' AND text = 'slow I/O'" "1|1"

	# I/O that a volume holds reaches no driver.
	dmsetup create held --noudevsync --table "0 10000 linear /dev/sda 0"
	defer dmsetup remove --noudevsync --retry held
	let_recorder_catch_up
	dmsetup suspend --noudevsync held
	defer dmsetup resume --noudevsync held
	as suspended dd if=/dev/zero of="/dev/dm-$(dmsetup info -c --noheadings -o minor held)" bs=4k count=1 oflag=direct status=none &
	await "the trigger" status_has 'fired\|2 saved'
	ioledger stop --name "$RECORDING"
	expect_snapshots 2
	expect "SELECT state, disk FROM disk_io WHERE process_name = 'suspended'" "unfinished|NULL"
}

# Each request is quick once the limit lets it go.
test_a_wait_for_io_max_triggers() {
	new_loop
	local group=/sys/fs/cgroup/limited
	echo +io >/sys/fs/cgroup/cgroup.subtree_control
	mkdir $group
	defer rmdir $group
	echo "$(<"/sys/block/${DISK##*/}/dev") rbps=65536" >$group/io.max
	start_flight --keep 60s --trigger-latency 1500ms --trigger-after 1s
	(
		echo $BASHPID >$group/cgroup.procs
		as limited dd if="$DISK" of=/dev/null bs=128k count=2 iflag=direct status=none
	)
	await "the snapshot" status_has "1 saved"
	expect_snapshots 1
	expect "SELECT process_name, reason, culprit FROM io_wait, mark WHERE text = 'slow wait' AND time_ns = start_time_ns" "limited|io_max|NULL"
}
