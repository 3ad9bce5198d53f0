# Containers made by hand, with unshare and an image of busybox.
# shellcheck shell=bash source=tests/lib/flight.sh
source "$ROOT/tests/lib/flight.sh"

# make_image DIRECTORY: a root file system, with 256 KiB of data in /etc/base.
make_image() {
	local name
	mkdir -p "$1"/{bin,etc,data,dev,proc,old}
	cp "$(type -P busybox)" "$1/bin/busybox"
	: >"$1/dev/null"
	for name in sh dd cat mv sleep sync mount umount; do
		ln -s busybox "$1/bin/$name"
	done
	dd if=/dev/urandom of="$1/etc/base" bs=64k count=4 status=none
}

# contained SETUP SCRIPT: in new mount and pid namespaces. SETUP mounts a root at ./root, and SCRIPT
# runs there as pid 1, with nothing of the host left.
contained() {
	mkdir -p root
	unshare --mount --pid --fork sh -ec "$1
		cd root; pivot_root . old; exec /bin/sh -ec 'umount -l /old; eval \"\$0\"' \"\$0\"" "$2"
}

# For `contained`: an overlay of MNT/image, with MNT/volume at /data.
overlay_root() {
	mkdir -p "$MNT"/{empty,upper,work,volume}
	echo "mount -t overlay -o lowerdir=$MNT/empty:$MNT/image,upperdir=$MNT/upper,workdir=$MNT/work none root
		mount --bind $MNT/volume root/data"
}

# as_daemon_set COMMAND...: in a root of its own that has the host's programs and WORK, but nothing
# that is mounted beneath that. It shares the host's pids, unless UNSHARE has --pid --fork.
as_daemon_set() {
	mkdir -p "$WORK/agent"
	# shellcheck disable=SC2016,SC2086 # for the inner shell; a list of options
	unshare --mount ${UNSHARE-} bash -ec 'cd "$0/agent"; mount -t tmpfs image .; cd "$PWD"
		mkdir -p usr proc sys dev tmp old ".$BUILD"; cp -P /bin /sbin /lib /lib64 .
		for shared in /usr "$BUILD"; do mount --bind "$shared" ".$shared"; done
		for shared in /sys /dev; do mount --bind "$shared" ".$shared"; done
		mkdir -p ".$0"; mount --bind "$0" ".$0"
		mount -t proc proc proc; pivot_root . old; umount --lazy /old; cd "$0"; exec "$@"' "$WORK" "$@"
}
