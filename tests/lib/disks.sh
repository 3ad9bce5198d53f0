# Scratch disks and recordings, for the tests that do real I/O. Each is removed when its test ends.
# shellcheck shell=bash

((EUID == 0)) || fail "the live tests need root; run them with sudo"
RECORDING=test-$BASHPID

in_guest() {
	[[ ${IOLEDGER_GUEST-} ]]
}

# Such a kernel lets no probe find the file of a fault.
is_real_time() {
	[[ $(uname -v) == *PREEMPT_RT* ]]
}

# is_older_than VERSION: the kernel. The recorder goes by features, so this is a second opinion.
is_older_than() {
	! printf '%s\n' "$1" "$(uname -r)" | sort --check=quiet --version-sort
}

# kernel_lacks SUBJECT: whether it is too old for something. Just then t.db must have a note on that.
kernel_lacks() {
	local -A since=([ext4]=5.11 [xfs]=5.11 [btrfs]=5.11 [volumes]=5.11 [overlayfs]=5.11 [partitions]=5.12 [disks]=5.15
		[faults]=5.17 [page_waits]=5.18 [io_uring]=6.0)
	local lacks=0
	! is_older_than "${since[$1]}" || lacks=1
	expect "SELECT count(*) FROM trace_info WHERE key = 'note.kernel.$1'" "$lacks"
	((lacks))
}

# lacks_btrfs_types FILE-SYSTEM: then direct and compressed I/O has no file, and calls have no disk.
lacks_btrfs_types() {
	[[ $1 == btrfs ]] && kernel_lacks btrfs
}

# await WHAT COMMAND...: until it succeeds.
await() {
	local what=$1 deadline=$((SECONDS + 90))
	shift
	until "$@" >/dev/null 2>&1; do
		((SECONDS < deadline)) || fail "gave up waiting for $what"
		sleep 0.1
	done
}

# await_long COMMAND...: containerd takes minutes in a guest of a busy host.
await_long() {
	local deadline=$((SECONDS + 900))
	until "$@" >/dev/null 2>&1; do
		((SECONDS < deadline)) || fail "gave up waiting for $*: $(tail ./*.log)"
		sleep 2
	done
}

# new_loop [SIZE]: sets DISK.
new_loop() {
	local image
	image=$(mktemp /dev/shm/ioledger-disk-XXXXXX)
	truncate -s "${1:-512M}" "$image"
	DISK=$(losetup --find --show --partscan "$image")
	rm "$image"
	defer losetup --detach "$DISK"
}

# nvme_disk SERIAL: sets DISK to the guest's.
nvme_disk() {
	local directory
	for directory in /sys/block/nvme*; do
		if [[ -e $directory/dev && $(<"$directory/device/serial") == "$1"* ]]; then
			DISK=/dev/${directory##*/}
			return
		fi
	done
	fail "no NVMe disk has the serial number $1"
}

# Sets DISK: a loop device, or in a guest its NVMe disk.
new_disk() {
	if in_guest; then
		nvme_disk plain
		wipefs --quiet --all "$DISK"
	else
		new_loop
	fi
}

# set_queue ATTRIBUTE VALUE: on DISK, until the test ends.
set_queue() {
	local file=/sys/block/${DISK##*/}/queue/$1 before
	before=$(sed 's/.*\[\(.*\)\].*/\1/' "$file")
	defer write_file "$file" "$before"
	write_file "$file" "$2"
}

write_file() {
	echo "$2" >"$1"
}

# make_fs TYPE DEVICE
make_fs() {
	case $1 in
	ext4) mkfs.ext4 -q -F -b 4096 -E lazy_itable_init=0,lazy_journal_init=0,nodiscard "$2" ;;
	xfs) mkfs.xfs -q -f -K "$2" ;;
	btrfs) mkfs.btrfs -q -f -K "$2" >/dev/null ;;
	vfat) mkfs.vfat -I "$2" >/dev/null ;;
	f2fs) mkfs.f2fs -q -f -t 0 "$2" ;;
	esac
}

# mount_at DIRECTORY ARGUMENT...
mount_at() {
	mkdir -p "$1"
	mount "${@:2}" "$1"
	defer umount --quiet "$1"
}

# new_fs TYPE [OPTIONS]: on DEVICE if set, else on a new disk. Mounts it at MNT.
new_fs() {
	[[ ${DEVICE-} ]] || new_disk
	MNT=$WORK/mnt
	MOUNT_ARGUMENTS=(-t "$1" -o "noatime${2:+,$2}" "${DEVICE:-$DISK}")
	make_fs "$1" "${DEVICE:-$DISK}"
	mount_at "$MNT" "${MOUNT_ARGUMENTS[@]}"
}

# Keeps a few MiB of DISK's data dirty until they are synced. A disk that has written nothing yet has
# no share of the dirty limit, and so is cleaned whenever its flusher wakes.
hold_writeback() {
	local ratio=/sys/block/${DISK##*/}/bdi/min_ratio
	[[ $(blkid -p -o value -s TYPE "$DISK") != btrfs ]] || ratio=/sys/fs/btrfs/$(blkid -p -o value -s UUID "$DISK")/bdi/min_ratio
	write_file "$ratio" 10
	defer write_file "$ratio" 0
}

# new_loop_on FILE: sets DISK.
new_loop_on() {
	DISK=$(losetup --find --show "$1")
	defer losetup --detach "$DISK"
}

# Sets DISK to one whose writes wait while MNT is frozen.
new_stallable_disk() {
	new_fs ext4
	truncate -s 64M "$MNT/image"
	new_loop_on "$MNT/image"
	defer fsfreeze --unfreeze "$MNT"
}

# Empties the caches of this file system alone.
remount() {
	umount "$MNT"
	mount "${MOUNT_ARGUMENTS[@]}" "$MNT"
}

# fill FILE MEBIBYTES [DD-OPERAND...]: with data that does not compress.
fill() {
	dd if=/dev/urandom of="$1" bs=1M count="$2" iflag=fullblock status=none "${@:3}"
}

# small_writes COUNT: that many requests to DISK, one after another.
small_writes() {
	dd if=/dev/zero of="$DISK" bs=512 count="$1" oflag=direct status=none
}

# read_count DISK
read_count() {
	awk '{ print $1 }' "/sys/block/${1##*/}/stat"
}

# has_read DISK COUNT
has_read() {
	(($(read_count "$1") >= $2))
}

# Reads, bytes, writes, bytes, discards, bytes and flushes of the recorded disks.
kernel_figures() {
	awk -v disks=" ${RECORDED[*]##*/} " 'index(disks, " " $3 " ") {
		r += $4; rs += $6; w += $8; ws += $10; d += $15; ds += $17; f += $19
	} END { printf "%.0f %.0f %.0f %.0f %.0f %.0f %.0f\n", r, rs * 512, w, ws * 512, d, ds * 512, f }' /proc/diskstats
}

# start_recording [OPTION...]: of the disks in RECORDED, or else DISK, into t.db.
start_recording() {
	local disk disks=()
	[[ ${RECORDED-} ]] || RECORDED=("$DISK")
	for disk in "${RECORDED[@]}"; do
		disks+=(--disk "$disk")
	done
	[[ ${TARGET-} ]] && disks=(--disk "$TARGET")
	[[ ${TARGET-} == all ]] && disks=()
	read -ra before_start < <(kernel_figures)
	ioledger start --name "$RECORDING" -o "$WORK/t.db" --force "${disks[@]}" "$@"
	defer ioledger stop --name "$RECORDING"
	read -ra after_start < <(kernel_figures)
}

# The recorder reads its rings and the mount table before it answers.
let_recorder_catch_up() {
	ioledger status --name "$RECORDING" >/dev/null
}

status_has() {
	ioledger status --name "$RECORDING" | grep -- "$1"
}

# Until the recording ends by itself.
write_until_stopped() {
	has_stopped() { small_writes 4000 && ! let_recorder_catch_up; }
	await "the recording to end" has_stopped
}

recorder_pid() {
	ioledger status --name "$RECORDING" | sed -n 's/^Pid *//p'
}

# has_block_programs COUNT: attached by the recorder to block_bio_queue and block_rq_issue.
has_block_programs() {
	(($(cat "/proc/$(recorder_pid)/fdinfo/"* 2>/dev/null | grep -c '^tp_name:\s*block_\(bio_queue\|rq_issue\)$') == $1))
}

# while_stopped COMMAND...: nothing drains the rings meanwhile.
while_stopped() {
	local pid
	pid=$(recorder_pid)
	defer kill -CONT "$pid"
	kill -STOP "$pid"
	"$@"
	kill -CONT "$pid"
}

trace_figures() {
	sqlite3 -readonly -separator ' ' "$WORK/t.db" "
		WITH io AS (SELECT iif(io_type = 'zeroes', 'write', io_type) AS type, size_bytes AS size
			FROM disk_io WHERE disk NOT NULL AND state != 'unfinished')
		SELECT count(*) FILTER (WHERE type = 'read'), coalesce(sum(size) FILTER (WHERE type = 'read'), 0),
			count(*) FILTER (WHERE type = 'write') + (SELECT value FROM trace_info WHERE key = 'empty_writes'),
			coalesce(sum(size) FILTER (WHERE type = 'write'), 0),
			count(*) FILTER (WHERE type = 'discard'), coalesce(sum(size) FILTER (WHERE type = 'discard'), 0),
			count(*) FILTER (WHERE type = 'flush') FROM io"
}

# stop_recording [LOSS...]: stops, and checks what must hold of every trace. Just those counters,
# given in alphabetical order, must have risen. Totals must equal the kernel's: only I/O that a file
# system did by itself while start or stop was running may fall on either side.
stop_recording() {
	local i traced before_stop after_stop always_lost=
	! is_real_time || always_lost=loss.faults_unplaced
	read -ra before_stop < <(kernel_figures)
	ioledger stop --name "$RECORDING"
	read -ra after_stop < <(kernel_figures)
	expect "SELECT replace(key, 'loss.', '') FROM trace_info WHERE value AND (key = 'lost_ios' OR key GLOB 'loss.*')
		AND key NOT IN ('loss.probe_reentries', 'loss.completion_missed', '$always_lost') ORDER BY 1" "$*"
	# Some kernels now and then hide one interrupt's completions from every tracer, perf too. Those
	# rows must be kept, marked and counted. The guests' kernels never do it.
	local most_moments=4
	! in_guest || most_moments=0
	expect "SELECT count(*) - (SELECT value FROM trace_info WHERE key = 'loss.completion_missed'),
			count(DISTINCT coalesce(issue_time_ns, init_time_ns) / 10000000) <= $most_moments
		FROM disk_io WHERE state = 'partial' AND complete_time_ns IS NULL" "0|1"
	read -ra traced < <(trace_figures)
	for i in {0..6}; do
		((before_stop[i] - after_start[i] <= traced[i] && traced[i] <= after_stop[i] - before_start[i])) ||
			fail "figure $i of '${traced[*]}' is not the kernel's $((after_stop[i] - before_start[i]))"
	done
	expect "SELECT value FROM trace_info WHERE key = 'complete'" 1
	check-derived "$WORK/t.db"
}

# expect QUERY RESULT, of t.db. In the query, ~ stands for the mount point.
expect() {
	expect_sql "$WORK/t.db" "${1//\~/${MNT-}}" "$2"
}

query() {
	sqlite3 -readonly "$WORK/t.db" "${1//\~/${MNT-}}"
}

# expect_data COLUMNS RESULT [CONDITION]: file data by those columns, with KiB; `file` is under MNT.
expect_data() {
	expect "SELECT $1, sum(size_bytes) / 1024 FROM (SELECT *, replace(path, '~/', '') AS file FROM disk_io_part)
		WHERE kind = 'data' AND ${3:-1} GROUP BY $1 ORDER BY $1" "$2"
}

# as NAME PROGRAM ARGUMENT...: runs it under another process name.
as() {
	[[ -e $WORK/$1 ]] || ln -s "$(type -P "$2")" "$WORK/$1"
	"$WORK/$1" "${@:3}"
}

# A copy that other users can reach, wherever the checkout is.
share_program() {
	chmod 755 "$WORK"
	cp "$(type -P ioledger)" "$WORK/ioledger"
}

# as_user ID [SETPRIV-OPTION...] PROGRAM ARGUMENT...
as_user() {
	setpriv --reuid="$1" --regid="$1" --clear-groups "${@:2}"
}

quiet_fio() {
	as "$1" fio --name="$1" --output=/dev/null --fallocate=none --invalidate=0 "${@:2}"
}

# findings NAME FIELD [ARGUMENT...]: that field of each of explain's findings of that name.
# A failure must not pass for an absence of findings.
findings() {
	ioledger explain "${@:3}" t.db --format json | jq -r --arg name "$1" ".[] | select(.name == \$name) | $2" ||
		echo "explain or jq failed"
}

# write_while_frozen NAME: freezes MNT, and starts a process of that name that waits to write there.
# It has its file open already, since a wait to open one shows its disk only when it ends.
write_while_frozen() {
	{
		fsfreeze --freeze "$MNT"
		as "$1" dd if=/dev/zero bs=4k count=1 status=none &
	} >"$MNT/frozen"
	defer fsfreeze --unfreeze "$MNT"
}
