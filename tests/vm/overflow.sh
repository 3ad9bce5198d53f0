# More I/O in flight than the probes' tables hold. These take minutes, and are for scripts/test wide.
# shellcheck shell=bash source=tests/lib/guest_disks.sh
source "$ROOT/tests/lib/guest_disks.sh"

test_bios_that_find_no_room_are_partial_rows() {
	new_null_disk gb=1
	new_mapping held "0 1000000 linear $DISK 0"
	exec 3<"$DEVICE"
	# Each block of a device's cache is a bio of its own.
	blockdev --setbsz 512 "$DEVICE"
	start_recording
	as writer dd if=/dev/zero of="$DEVICE" bs=1M count=70 status=none
	dmsetup suspend --noudevsync --nolockfs held
	defer dmsetup resume --noudevsync held
	xfs_io -c 'sync_range -w 0 70m' "$DEVICE"
	dmsetup resume --noudevsync held
	sync "$DEVICE"
	ioledger stop --name "$RECORDING"
	exec 3<&-
	expect "SELECT value > 0 FROM trace_info WHERE key = 'loss.bio_table_full'" 1
	expect "SELECT sum(size_bytes) >> 20, sum(process_name != 'writer') FROM disk_io_part WHERE io_type = 'write'" "70|0"
}

test_requests_that_find_no_room_lack_an_issue_time() {
	modprobe null_blk nr_devices=0
	defer rmmod null_blk
	local i jobs=()
	for i in 0 1 2 3; do
		new_slow_disk "slow$i" 10000 40
		write_file "/sys/block/${DISK##*/}/queue/io_timeout" 600000
		# A scheduler would pass on only 256 at a time.
		write_file "/sys/block/${DISK##*/}/queue/scheduler" none
		RECORDED[i]=$DISK
		jobs+=(--name=deep --filename="$DISK")
	done
	start_recording
	fio --thread --output=/dev/null --ioengine=libaio --direct=1 --rw=read:4k --bs=512 --iodepth=9000 --iodepth_batch=9000 \
		--number_ios=9000 "${jobs[@]}"
	stop_recording request_table_full
	expect "SELECT count(*), count(*) - count(issue_time_ns) = (SELECT value FROM trace_info WHERE key = 'loss.request_table_full')
		FROM disk_io WHERE size_bytes = 512" "36000|1"
}
