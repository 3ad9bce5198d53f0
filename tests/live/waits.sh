# Waits that need no slow disk: a frozen file system holds a thread for as long as the test likes.
# shellcheck shell=bash source=tests/lib/disks.sh
source "$ROOT/tests/lib/disks.sh"

is_asleep() {
	[[ $(ps -o state= -C "$1") == D ]]
}

# append NAME: in the background, until it sleeps.
append() {
	as "$1" dd if=/dev/zero of="$MNT/log" bs=4k count=1 conv=notrunc,nocreat status=none &
	await "$1 to sleep" is_asleep "$1"
}

freeze() {
	defer fsfreeze --unfreeze "$MNT"
	as freezer fsfreeze --freeze "$MNT"
}

test_every_sleep_is_counted_whatever_the_threshold() {
	local threshold switches
	new_fs ext4
	fill "$MNT/f" 8 oflag=direct
	# In a guest, any other dd would also sleep for its libraries, a varying number of times.
	cp "$(type -P busybox)" dd
	for threshold in 0 1s; do
		start_recording --wait-threshold $threshold
		switches=$(as reader time -f %w ./dd if="$MNT/f" of=/dev/null bs=16k iflag=direct status=none 2>&1)
		stop_recording
		# The kernel's count also has its exit, and any wakeup that came before the sleep.
		expect "SELECT sum(count) BETWEEN $switches * 0.9 - 5 AND $switches, group_concat(DISTINCT state)
			FROM io_wait WHERE process_name = 'dd' AND disk = '${DISK##*/}'" \
			"1|$([[ $threshold == 0 ]] && echo complete || echo summed)"
		[[ $threshold != 0 ]] ||
			expect "SELECT DISTINCT reason, path FROM io_wait WHERE process_name = 'dd' AND path NOT NULL" "direct_io|$MNT/f"
	done
}

test_a_wait_leads_to_the_io_that_ended_it() {
	new_stallable_disk
	freeze
	start_recording
	as writer dd if=/dev/zero of="$DISK" bs=4k count=1 oflag=direct status=none &
	await "the write to stall" is_asleep writer
	sleep 0.3
	fsfreeze --unfreeze "$MNT"
	wait $!
	stop_recording
	expect "SELECT reason, w.disk, relation, awaited, io.process_name, abs(wait_time_ns - io_time_ns) < wait_time_ns / 10
		FROM io_wait w JOIN io_wait_link USING (wait_id) JOIN disk_io io USING (io_id)
		WHERE w.process_name = 'writer' AND wait_time_ns > 3e8" "direct_io|${DISK##*/}|self|1|writer|1"
}

# A loop device serves one request at a time, so the read stays behind the write.
test_a_sleep_for_events_is_one_wait_however_often_it_is_interrupted() {
	local action reader
	new_stallable_disk
	is_in_flight() { (($(awk '{ print $1 + $2 }' "/sys/block/${DISK##*/}/inflight") == $1)); }
	for action in read-by-aio read-by-ring; do
		freeze
		start_recording
		as writer dd if=/dev/zero of="$DISK" bs=4k seek=9 count=1 oflag=direct status=none &
		await "the write" is_in_flight 1
		CALL_CLOCKS=$WORK "$BUILD/tests/live/programs/timed-calls" $action "$DISK" 1 &
		reader=$!
		await "the read" is_in_flight 2
		for _ in 1 2 3; do
			sleep 0.2
			kill -STOP $reader && kill -CONT $reader
		done
		# Only a sleep that a completion ends is known to be for storage.
		await "the reader to sleep again" grep -q '^State:.S' /proc/$reader/status
		fsfreeze --unfreeze "$MNT"
		wait
		stop_recording
		expect "SELECT count(*), wait_time_ns > 5e8, wait_time_ns < 1.1 * (SELECT io_time_ns FROM disk_io WHERE pid = $reader),
			culprit_name FROM io_wait WHERE pid = $reader AND reason = 'direct_io'" "1|1|1|writer"
	done
}

test_threads_asleep_at_the_start_or_the_stop_are_rows() {
	new_fs ext4
	touch "$MNT/log"
	exec 3>>"$MNT/log"
	freeze
	as early dd if=/dev/zero bs=4k count=1 status=none >&3 &
	await "the first to sleep" is_asleep early
	start_recording
	sleep 0.2
	fsfreeze --unfreeze "$MNT"
	wait $!
	freeze
	as late dd if=/dev/zero bs=4k count=1 status=none >&3 &
	exec 3>&-
	await "the second to sleep" is_asleep late
	sleep 0.2
	stop_recording
	fsfreeze --unfreeze "$MNT"
	wait $!
	expect "SELECT process_name, state, start_time_ns > 0, end_time_ns NOT NULL, wait_time_ns >= 2e8, path, culprit_name
		FROM io_wait WHERE reason = 'frozen' ORDER BY wait_id" \
		"early|partial|0|1|1|$MNT/log|NULL late|unfinished|1|0|1|$MNT/log|freezer"
}

test_a_stuck_open_names_its_directory() {
	new_fs ext4
	mkdir "$MNT/spool"
	start_recording
	freeze
	as creator touch "$MNT/spool/new" &
	await "the open to sleep" is_asleep creator
	sleep 0.1
	stop_recording
	fsfreeze --unfreeze "$MNT"
	wait $!
	expect "SELECT state, reason, path, culprit_name FROM io_wait WHERE process_name = 'creator' AND wait_time_ns > 1e8" \
		"unfinished|frozen|$MNT/spool|freezer"
}

test_a_crowd_that_wakes_at_once_is_all_counted() {
	new_loop 64M
	ioledger start --name "$RECORDING-other" -o other.db --disk "$DISK"
	defer ioledger stop --name "$RECORDING-other"
	new_fs ext4
	touch "$MNT"/log{1..600}
	start_recording
	freeze
	for file in "$MNT"/log*; do
		as crowd dd if=/dev/zero of="$file" bs=1 count=1 conv=notrunc,nocreat status=none &
		[[ -e crowd ]] || await "the program's name" test -e crowd
	done
	all_are_asleep() { (($(pgrep --count --runstates D --full "^$WORK/crowd") == 600)); }
	await "the crowd to sleep" all_are_asleep
	sleep 0.2
	fsfreeze --unfreeze "$MNT"
	wait
	ioledger stop --name "$RECORDING"
	expect "SELECT count(DISTINCT pid), sum(reason IS 'frozen') >= 256,
			sum(state = 'summed') <= (SELECT value FROM trace_info WHERE key = 'loss.waits')
		FROM io_wait WHERE process_name = 'crowd' AND wait_time_ns > 2e8 AND reason IS NOT 'lock'" "600|1|1"
	ioledger stop --name "$RECORDING-other"
	expect_sql other.db "SELECT value FROM trace_info WHERE key = 'loss.waits'" 0
}

test_waits_on_other_disks_leave_no_trace() {
	new_loop 64M
	RECORDED=("$DISK")
	new_fs ext4
	touch "$MNT/log"
	start_recording --wait-threshold 0
	as stranger dd if=/dev/zero of="$MNT/f" bs=64k count=50 oflag=direct,dsync status=none
	freeze
	append stranger
	fsfreeze --unfreeze "$MNT"
	wait $!
	stop_recording
	expect "SELECT count(*) FROM io_wait" 0
	expect "SELECT count(*) FROM process WHERE name IN ('stranger', 'freezer')" 0
}

test_a_wait_has_user_frames_with_stacks() {
	local entry=entry_
	[[ $(uname -m) != aarch64 ]] || entry=el0t_64_sync
	new_fs ext4
	touch "$MNT/log"
	start_recording --stacks
	freeze
	append writer
	sleep 0.1
	fsfreeze --unfreeze "$MNT"
	wait $!
	stop_recording
	expect "SELECT stack GLOB '*libc.so.6!*;kernel!$entry*;kernel!percpu_rwsem_wait*', command_line GLOB '*writer*'
		FROM io_wait WHERE process_name = 'writer' AND reason = 'frozen'" "1|1"
}

test_waits_can_be_left_out() {
	new_disk
	start_recording --no-waits
	small_writes 100
	stop_recording
	expect "SELECT count(*) FROM io_wait" 0
	expect_failure 1 "holds no waits" ioledger summary t.db --table io_wait
	expect_failure 2 "cannot go with --no-waits" ioledger record --disk "$DISK" --no-waits --wait-threshold 0
	expect_failure 2 "at most 1h" ioledger record --disk "$DISK" --wait-threshold 2h
}
