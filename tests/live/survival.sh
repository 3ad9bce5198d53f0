# A recorder on a machine in trouble.
# shellcheck shell=bash source=tests/lib/full_disk.sh
source "$ROOT/tests/lib/full_disk.sh"

test_kill_leaves_an_incomplete_trace_and_no_probes() {
	new_loop
	start_recording
	local pid program programs
	pid=$(recorder_pid)
	mapfile -t programs < <(sed -n 's/^prog_id:\s*//p' "/proc/$pid/fdinfo/"* 2>/dev/null | sort -u)
	((${#programs[@]} > 10)) || fail "the recorder's programs were not found"
	small_writes 500
	await "the commit" writes_stored 500
	expect_contains "a summary of the running recording" "$(ioledger summary t.db 2>&1)" incomplete
	small_writes 100000 2>/dev/null &
	kill -KILL "$pid"
	wait
	program_gone() { ! bpftool prog show id "$1"; }
	for program in "${programs[@]}"; do
		await "probe $program to go" program_gone "$program"
	done
	expect_contains "the summary" "$(ioledger summary t.db 2>&1)" incomplete
	expect "SELECT count(*) >= 500, (SELECT value FROM trace_info WHERE key = 'complete') FROM disk_io" "1|0"
	expect "PRAGMA integrity_check" ok
	start_recording
	small_writes 3
	stop_recording
	writes_stored 3
}

# Before the trace exists, between commits, and while it is being finished.
test_a_kill_at_any_moment_leaves_a_whole_file_or_none() {
	new_loop
	local round recorder load
	RANDOM=7
	for round in {1..16}; do
		ioledger record --name "$RECORDING" --disk "$DISK" -o t.db --force 2>/dev/null &
		recorder=$!
		((round <= 4)) || await "the recording" let_recorder_catch_up
		dd if=/dev/zero of="$DISK" bs=512 count=500000 oflag=direct status=none &
		load=$!
		sleep "$((round > 4 ? RANDOM % 2 : 0)).$((RANDOM % 10))$((RANDOM % 10))"
		if ((round > 10)); then
			kill -TERM "$recorder"
			sleep "0.$((RANDOM % 2))$((RANDOM % 10))"
		fi
		kill -KILL "$recorder" "$load" 2>/dev/null || true
		wait
		[[ -e t.db || $round -gt 4 ]] || continue
		expect "PRAGMA integrity_check" ok
		expect_equal "the rows, by the stored totals" \
			"$(ioledger summary t.db --by disk --columns count --format csv 2>said | awk -F, 'NR > 1 { n += $2 } END { print n + 0 }')" \
			"$(query "SELECT count(*) FROM disk_io")"
		((round <= 10)) || [[ $(query "SELECT value FROM trace_info WHERE key = 'complete'") == 0 ]] || continue
		expect_contains "the warning in round $round" "$(<said)" incomplete
	done
}

test_a_full_ring_loses_whole_ios_and_counts_them() {
	new_loop
	start_recording --buffer 16K
	local pid
	pid=$(recorder_pid)
	kill -STOP "$pid"
	small_writes 3000
	kill -CONT "$pid"
	ioledger mark --name "$RECORDING" resumed
	ioledger status --name "$RECORDING"
	as later dd if=/dev/zero of="$DISK" bs=512 count=10 oflag=direct status=none
	expect_failure 0 "were lost" ioledger stop --name "$RECORDING"
	local after_stop
	read -ra after_stop < <(kernel_figures)
	expect "SELECT count(*) + (SELECT value FROM trace_info WHERE key = 'lost_ios'), count(*) < 3000 FROM disk_io" \
		"$((after_stop[0] - before_start[0] + after_stop[2] - before_start[2]))|1"
	expect "SELECT count(*), max(qd_init) FROM disk_io WHERE process_name = 'later'" "10|0"
	check-derived t.db
	local command
	for command in summary export info; do
		expect_failure 0 lost ioledger "$command" t.db
	done
}

test_max_size_stops_cleanly() {
	new_loop
	start_recording --max-size 1M
	write_until_stopped
	expect "SELECT value FROM trace_info WHERE key IN ('complete', 'stop_reason')" "1 the trace reached --max-size"
	(($(stat -c %s t.db) < 2 * 1024 * 1024)) || fail "the trace is $(stat -c %s t.db) bytes"
}

test_a_filling_disk_stops_cleanly() {
	new_loop
	mount_at "$WORK/small" -t tmpfs -o size=7M small
	start_recording -o small/t.db
	write_until_stopped
	expect_sql small/t.db "SELECT value FROM trace_info WHERE key IN ('complete', 'stop_reason')" "1 the trace's disk is nearly full"
}

test_the_reserve_is_held_on_ext4() {
	expect_reserve_is_held_on ext4
}

test_the_reserve_is_held_on_xfs() {
	expect_reserve_is_held_on xfs
}

test_the_reserve_is_held_on_btrfs() {
	expect_reserve_is_held_on btrfs
}

test_the_reserve_is_held_on_tmpfs() {
	expect_reserve_is_held_on tmpfs
}

test_a_trace_ends_before_the_rows_that_find_no_room() {
	new_small_fs tmpfs
	set_queue nomerges 2
	start_recording -o "$MNT/t.db" --buffer 64M
	fill_after quiet_fio many --filename="$DISK" --rw=write --bs=512 --size=40960000 --direct=1 --ioengine=libaio --iodepth=16
	await "the recording to end" recording_ended
	expect "SELECT value FROM trace_info WHERE key IN ('complete', 'stop_reason')" "1 the trace's disk is nearly full"
	expect_contains info "$(ioledger info "$MNT/t.db" --format csv)" "The trace ends before that I/O"
	writes_stored 100
	check-derived "$MNT/t.db"
}

test_a_failed_write_leaves_the_earlier_part() {
	new_loop
	(
		ulimit -f 400
		expect_failure 1 "holds only its earlier part" ioledger record --disk "$DISK" -o t.db -- sh -c \
			"dd if=/dev/zero of=$DISK bs=512 count=10 oflag=direct; sleep 3; dd if=/dev/zero of=$DISK bs=512 count=15000 oflag=direct"
	)
	expect "PRAGMA integrity_check" ok
	expect "SELECT value FROM trace_info WHERE key = 'complete'" 0
	expect_contains info "$(ioledger info t.db --format csv)" "stop_reason,an error: "
	expect_contains "the summary" "$(ioledger summary t.db 2>&1)" incomplete
}

# The ring holds about 2,000 I/Os, so only draining can have kept the rest.
test_draining_goes_on_while_the_trace_is_frozen() {
	new_fs ext4
	new_loop
	ln -s "$MNT/t.db" t.db
	start_recording -o "$MNT/t.db" --buffer 1M
	defer fsfreeze --unfreeze "$MNT"
	fsfreeze --freeze "$MNT"
	local round
	for round in {1..20}; do
		small_writes 1000
		sleep 0.5
		ioledger status --name "$RECORDING" >/dev/null || fail "no answer in round $round"
	done
	fsfreeze --unfreeze "$MNT"
	stop_recording
	writes_stored 20000
}

test_an_idle_recorder_writes_nothing() {
	new_fs ext4 commit=1
	ln -s "$MNT/t.db" t.db
	start_recording -o "$MNT/t.db"
	fill "$MNT/f" 1 oflag=direct
	await "the commit" expect_quietly "SELECT count(*) > 0 FROM disk_io WHERE path = '~/f'" 1
	settled() {
		local before
		before=$(kernel_figures)
		sleep 4
		[[ $(kernel_figures) == "$before" ]]
	}
	await "the disk to fall idle" settled
	ioledger stop --name "$RECORDING"
	expect "SELECT DISTINCT process_name FROM disk_io_part WHERE path = '~/t.db-wal'" ioledger
}

expect_quietly() (
	expect "$@"
)

test_two_recordings_at_once() {
	new_loop
	ioledger start --name "other-$RECORDING" --disk "$DISK" -o other.db
	defer ioledger stop --name "other-$RECORDING"
	start_recording
	small_writes 100
	stop_recording
	small_writes 50
	ioledger stop --name "other-$RECORDING"
	writes_stored 100
	expect_sql other.db "SELECT count(*) FROM disk_io WHERE process_name = 'dd'" 150
}

# Its clock is the kernel's, whatever this namespace makes of it.
test_a_shifted_clock_changes_nothing() {
	new_loop
	unshare --time --fork --monotonic 100000 ioledger record --disk "$DISK" -o t.db -- \
		dd if=/dev/zero of="$DISK" bs=512 count=100 oflag=direct status=none
	expect "SELECT count(*), min(io_time_ns) > 0, min(init_time_ns) > 0 FROM disk_io WHERE process_name = 'dd'" "100|1|1"
}
