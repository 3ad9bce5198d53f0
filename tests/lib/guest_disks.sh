# The devices that only a guest has.
# shellcheck shell=bash source=tests/lib/flight.sh
source "$ROOT/tests/lib/flight.sh"

in_guest || fail "these tests change the whole machine; tests/vm/run runs them in a guest"

# new_mapping NAME TABLE: sets DEVICE.
new_mapping() {
	modprobe -a dm_mod
	dmsetup create "$1" --noudevsync --table "$2"
	defer dmsetup remove --noudevsync --retry "$1"
	DEVICE=/dev/dm-$(dmsetup info -c --noheadings -o minor "$1")
}

# new_scsi_disk [PARAMETER...]: sets DISK.
new_scsi_disk() {
	modprobe sd_mod
	modprobe scsi_debug dev_size_mb=64 "$@"
	defer rmmod scsi_debug
	await "the SCSI disk" test -b /dev/sda
	DISK=/dev/sda
	await "the SCSI disk" blockdev --rereadpt "$DISK"
}

new_null_disk() {
	modprobe null_blk nr_devices=1 "$@"
	defer rmmod null_blk
	DISK=/dev/nullb0
}

# configure_null_disk NAME SETTING=VALUE...: one of 1 GiB, through configfs. Sets DISK.
configure_null_disk() {
	local directory=/sys/kernel/config/nullb/$1 setting
	mountpoint -q /sys/kernel/config || mount -t configfs config /sys/kernel/config
	mkdir "$directory"
	defer rmdir "$directory"
	for setting in size=1024 "${@:2}" power=1; do
		write_file "$directory/${setting%=*}" "${setting#*=}"
	done
	DISK=/dev/$1
	! is_older_than 5.19 || DISK=/dev/nullb$(<"$directory/index")
}

# As new_null_disk, but it keeps what is written. Before 6.0 only configfs can ask for that.
new_memory_disk() {
	modprobe null_blk nr_devices=0
	defer rmmod null_blk
	configure_null_disk nullb0 memory_backed=1 "$@"
}

two_writers() {
	as eight dd if=/dev/zero of="$MNT/a" bs=1M count=8 status=none
	as four dd if=/dev/zero of="$MNT/b" bs=1M count=4 oflag=direct conv=fsync status=none
	sync -f "$MNT"
}

await_child() {
	await "$1" pgrep -x "$1"
	pgrep -x "$1"
}

# new_slow_disk [NAME [DEPTH [SECONDS]]]: each of its I/Os takes 12 s, or that long. It is zoned, which spares it the search for partitions.
new_slow_disk() {
	configure_null_disk "${1:-slow}" zoned=1 zone_nr_conv=1 irqmode=2 "completion_nsec=${3:-12}000000000" "hw_queue_depth=${2:-64}"
}
