# A power cut. This runs outside the guest, whose kernel is $KERNEL.
# shellcheck shell=bash

test_a_power_cut_leaves_a_trace_that_opens() {
	# The recorder is given three seconds after the writes, and no warning.
	cat >job <<-'EOF'
		set -e
		source "$1/tests/lib/disks.sh"
		nvme_disk plain
		make_fs ext4 "$DISK"
		mount "$DISK" /mnt
		modprobe null_blk
		"$BUILD/ioledger" start --disk nullb0 -o /mnt/t.db
		dd if=/dev/zero of=/dev/nullb0 bs=4k count=500 oflag=direct status=none
		dd if=/dev/nullb0 of=/dev/null bs=4k iflag=direct status=none &
		sleep 3
		echo cutting the power
		echo b >/proc/sysrq-trigger
	EOF
	KEEP_DISK=$WORK/disk.img "$ROOT/tests/vm/boot" "$KERNEL" bash job "$ROOT" >console || true
	expect_contains "the console" "$(<console)" "cutting the power"
	# This replays the journal, as mounting would, and says so with 1.
	e2fsck -p disk.img || (($? == 1))
	debugfs -R 'rdump / .' disk.img
	expect_contains "the summary" "$(ioledger summary t.db 2>&1)" incomplete
	expect_sql t.db "PRAGMA integrity_check" ok
	expect_sql t.db "SELECT count(*) FROM disk_io WHERE io_type = 'write'" 500
}
