# Planted stalls. A recording has a control, in which the victim runs alone, and then the scene.
# shellcheck shell=bash source=tests/lib/guest_disks.sh
source "$ROOT/tests/lib/guest_disks.sh"

TIMED_CALLS=$BUILD/tests/live/programs/timed-calls
TIMED_LIBC=$BUILD/tests/live/programs/libtimed-libc.so
CGROUP=/sys/fs/cgroup/victim

# virtio_disk SERIAL: sets DISK. Requests reach it in the order in which they were made.
virtio_disk() {
	local serial
	modprobe virtio_blk
	serial=$(grep -lx "$1" /sys/block/vd*/serial)
	serial=${serial%/serial}
	DISK=/dev/${serial##*/}
	write_file "$serial/queue/scheduler" none
	write_file "$serial/queue/wbt_lat_usec" 0
	# QEMU lets a request through at once, and has the next one pay for its size.
	write_file "$serial/queue/max_sectors_kb" 512
}

# new_quiet_fs TYPE: on DISK. Left to itself, ext4 reads its bitmaps at some moment after mounting.
new_quiet_fs() {
	local options=
	[[ $1 != ext4 ]] || is_older_than 5.13 || options=no_prefetch_block_bitmaps
	DEVICE=$DISK new_fs "$1" "$options"
}

# new_quick_fs TYPE [FILE:MEBIBYTES...]: at MNT, with those files. It is quick until slow_down.
new_quick_fs() {
	local file
	virtio_disk quick
	new_quiet_fs "$1"
	for file in "${@:2}"; do
		dd if=/dev/zero of="$MNT/${file%:*}" bs=1M count="${file#*:}" oflag=direct status=none
	done
}

# slow_down [QUEUE-ATTRIBUTE VALUE]: mounts the same file system from the slow disk, and sets DISK.
slow_down() {
	umount "$MNT"
	virtio_disk slow
	((!$#)) || set_queue "$@"
	blockdev --flushbufs "$DISK"
	MOUNT_ARGUMENTS[-1]=$DISK
	mount "${MOUNT_ARGUMENTS[@]}" "$MNT"
	defer umount --quiet "$MNT"
}

new_slow_fs() {
	new_quick_fs "$@"
	slow_down
}

# limit_throughput KIBIBYTES: to 200 requests of that size a second, which even a starved guest outruns.
limit_throughput() {
	set_queue max_sectors_kb "$1"
}

# set_vm SETTING VALUE [SETTING-THAT-IT-CLEARS]: until the test ends.
set_vm() {
	local restored=/proc/sys/vm/${3:-$1}
	defer write_file "$restored" "$(<"$restored")"
	write_file "/proc/sys/vm/$1" "$2"
}

mark() {
	ioledger mark --name "$RECORDING" "$1"
}

prepare_victims() {
	export CALL_CLOCKS=$WORK/clocks
	mkdir -m 777 "$CALL_CLOCKS"
	write_file /sys/fs/cgroup/cgroup.subtree_control "+io +memory"
	defer write_file /sys/fs/cgroup/cgroup.subtree_control "-io -memory"
	mkdir "$CGROUP"
	defer rmdir "$CGROUP"
}

begin_control() {
	prepare_victims
	start_recording
}

pressure_us() {
	sed -n 's/^some.*total=//p' "$CGROUP/io.pressure"
}

begin_scene() {
	CONTROL=$VICTIM
	mark scene
	pressure_before_us=$(pressure_us)
}

# spawn NAME PROGRAM ARGUMENT...: in the background, under that process name, and in $INTO if set.
spawn() {
	[[ -e $WORK/$1 ]] || ln -s "$(type -P "$2")" "$WORK/$1"
	(
		[[ -z ${INTO-} ]] || write_file "$INTO/cgroup.procs" "$BASHPID"
		LD_PRELOAD=${PRELOAD-} exec "$WORK/$1" "${@:3}"
	) &
	defer end_job $!
}

end_job() {
	[[ $'\n'$(jobs -p)$'\n' != *$'\n'$1$'\n'* ]] || { kill -KILL "$1" && wait "$1"; }
}

# start_victim NAME ACTION FILE [COUNT]: of timed-calls, in CGROUP. Sets VICTIM to its pid.
start_victim() {
	INTO=$CGROUP spawn "$1" "$TIMED_CALLS" "${@:2}"
	VICTIM=$!
	await "$1" test -s "$CALL_CLOCKS/$VICTIM"
}

end_victim() {
	kill "$VICTIM"
	wait "$VICTIM"
}

run_victim() {
	start_victim "$@"
	wait "$VICTIM"
}

# start_real_victim PROGRAM ARGUMENT...: any other program, with its calls timed from within.
start_real_victim() {
	INTO=$CGROUP PRELOAD=$TIMED_LIBC spawn "$1" "$@"
	VICTIM=$!
}

# run_culprit NAME PROGRAM ARGUMENT...: sets CULPRIT to 'name (pid)'.
run_culprit() {
	spawn "$@"
	CULPRIT="$1 ($!)"
	wait $!
}

# play NAME ACTION FILE COMMAND...: records the victim alone, and then beside COMMAND.
play() {
	begin_control
	run_victim "${@:1:3}" 3
	begin_scene
	start_victim "${@:1:3}"
	"${@:4}"
	end_victim
	end_scene
}

# expect_near WHAT ACTUAL-NS EXPECTED-NS
expect_near() {
	(($2 * 100 >= $3 * 95 && $2 * 100 <= $3 * 105)) || fail "$1: the waits sum to $2 ns, which is not within 5% of $3"
}

# What must hold of every scene.
end_scene() {
	local other_ns all_ns
	stop_recording
	IFS='|' read -r other_ns all_ns < <(query "SELECT sum(wait_time_ns * (reason IS 'other')), sum(wait_time_ns) FROM io_wait")
	echo "measured: $((other_ns / 1000000)) of $((all_ns / 1000000)) ms of all waits are 'other'"
	((other_ns * 100 < all_ns)) ||
		fail "no rule knows: $(query "SELECT sum(wait_time_ns), stack FROM io_wait WHERE reason = 'other' GROUP BY 2 ORDER BY 1 DESC LIMIT 3")"
}

# The victim's thread is VICTIM_TID, or else its first.
victims_waits() {
	echo "io_wait WHERE tid = ${VICTIM_TID:-$VICTIM}"
}

victims_wait_ns() {
	query "SELECT coalesce(sum(wait_time_ns), 0) FROM $(victims_waits)"
}

expect_own_clock_agrees() {
	local count elapsed_ns asleep_ns waited_ns
	read -r count elapsed_ns asleep_ns <"$CALL_CLOCKS/${VICTIM_TID:-$VICTIM}"
	waited_ns=$(victims_wait_ns)
	echo "measured: waits of $((waited_ns / 1000000)) ms; by its own clock, $count calls slept $((asleep_ns / 1000000)) of $((elapsed_ns / 1000000)) ms"
	expect_near "its own clock" "$waited_ns" "$asleep_ns"
}

# Only for sleeps that the kernel counts as iowait, which those for locks and commits are not.
expect_pressure_agrees() {
	local pressure_ns=$((($(pressure_us) - pressure_before_us) * 1000))
	echo "measured: io.pressure gives $((pressure_ns / 1000000)) ms"
	expect_near io.pressure "$(victims_wait_ns)" "$pressure_ns"
}

# expect_match WHAT TEXT PATTERN: an extended glob.
expect_match() {
	# shellcheck disable=SC2053
	[[ $2 == $3 ]] || fail "$1: got '$2', expected '$3'"
}

# accusations [OPTION...]: the findings that blame a process or a limit.
accusations() {
	ioledger explain t.db --format json "$@" | jq -c '.[] | select(.name == "waited-for-others" or .name == "waited-for-limit")' ||
		echo "explain or jq failed"
}

# expect_first_finding FIELD,... VALUES: joined by '|', with nothing for null.
expect_first_finding() {
	ioledger explain t.db --format json >findings.json
	expect_match "the first finding of $(<findings.json)" "$(jq -r ".[0] | [.${1//,/,.}] | join(\"|\")" findings.json)" "$2"
}

# expect_longest_waits REASONS CULPRIT CULPRIT-PATH: those that took most of the victim's time.
expect_longest_waits() {
	local reason culprit path
	IFS='|' read -r reason culprit path < <(query "SELECT reason, culprit, culprit_path FROM $(victims_waits)
		GROUP BY 1, 2, 3 ORDER BY sum(wait_time_ns) DESC LIMIT 1")
	echo "measured: chiefly $reason, behind ${culprit:-nobody}"
	expect_match "the reason" "$reason" "@($1)"
	expect_equal "the culprit" "$culprit" "$2"
	expect_match "the culprit's file" "$path" "$3"
}

expect_quiet_control() {
	expect "SELECT DISTINCT reason, culprit FROM io_wait WHERE pid = $CONTROL
		AND (relation != 'self' OR reason IN ('io_max', 'frozen', 'swap'))" ""
	expect_equal "the control's findings" "$(accusations --to scene)" ""
}

# expect_stall NAME REASONS [CULPRIT-PATH]: VICTIM waited behind CULPRIT. Where the stall can catch
# it at several steps, REASONS is 'one|other'.
expect_stall() {
	expect_longest_waits "$2" "$CULPRIT" "${3-}"
	expect_own_clock_agrees
	expect_quiet_control
	expect_first_finding name,victim,reason,culprit,culprit_path "waited-for-others|$1 ($VICTIM)|@($2)|$CULPRIT|${3-}"
}

mark_ns() {
	query "SELECT time_ns FROM mark WHERE text = '$1'"
}

write_bulk() {
	run_culprit dd dd if=/dev/zero of="$MNT/bulk" bs=1M count=40 conv=fsync status=none
}

freeze() {
	run_culprit fsfreeze fsfreeze --freeze "$MNT"
	defer thaw
}

thaw() {
	fsfreeze --unfreeze "$MNT"
}

# read_under_io_max LIMIT DD-OPERAND...
read_under_io_max() {
	new_slow_fs ext4 free:4 held:4
	stat "$MNT"/{free,held} >/dev/null
	begin_control
	start_real_victim dd if="$MNT/free" of=/dev/null status=none "${@:2}"
	wait "$VICTIM"
	begin_scene
	write_file "$CGROUP/io.max" "$(<"/sys/block/${DISK##*/}/dev") $1"
	start_real_victim dd if="$MNT/held" of=/dev/null status=none "${@:2}"
	wait "$VICTIM"
	end_scene
	expect_data file,pid "free|$CONTROL|4096 held|$VICTIM|4096"
	expect "SELECT path, sum(size_bytes) > 2 << 20 FROM disk_io WHERE flags LIKE '%throttled%' GROUP BY 1" "$MNT/held|1"
	expect_longest_waits io_max "" ""
	expect_own_clock_agrees
	expect_pressure_agrees
	expect_quiet_control
	expect_first_finding name,victim,reason,culprit "waited-for-limit|dd ($VICTIM)|io_max|"
}

commit_behind_a_neighbour() {
	new_slow_fs "$1" wal:0
	play db commit "$MNT/wal" write_bulk
	expect_stall db 'writeback|journal_commit' "$MNT/bulk"
}

read_bulk() {
	run_culprit dd dd if="$MNT/bulk" of=/dev/null bs=16M iflag=direct status=none
}

read_behind_a_neighbour() {
	new_slow_fs "$1" table:1 bulk:40
	play db "$2" "$MNT/table" read_bulk
	expect_stall db direct_io "$MNT/bulk"
}
