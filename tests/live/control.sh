# Starting, steering and stopping a recording, and each way in which that can be refused.
# shellcheck shell=bash source=tests/lib/disks.sh
source "$ROOT/tests/lib/disks.sh"

expect_files() {
	expect_equal "the files left" "$(find . -mindepth 1 -printf '%P\n' | sort | xargs)" "$1"
}

test_status_mark_and_stop() {
	new_loop
	start_recording
	fill "$DISK" 1 oflag=direct
	ioledger mark --name "$RECORDING" "second half"
	fill "$DISK" 2 oflag=direct
	await "the count" status_has "3.00 MiB written"
	stop_recording
	expect_output ioledger summary t.db --type write --from "second half" --by process_name --columns size --format csv <<<$'process_name,size_bytes\ndd,2097152'
	expect_files t.db
	expect_equal mode "$(stat -c %a t.db)" 600
	expect_failure 1 "no recording named" ioledger status --name "$RECORDING"
}

test_record_runs_a_command_as_the_calling_user() {
	new_fs ext4
	chmod 777 "$WORK" "$MNT"
	local status=0
	SUDO_UID=65534 SUDO_GID=65534 ioledger record --disk "$DISK" -o t.db -- \
		sh -c "id -u; dd if=/dev/zero of=$MNT/f bs=1M count=4 status=none; exit 7" >said 2>warned || status=$?
	expect_equal "exit status" "$status" 7
	expect_equal "the command's user" "$(<said)" 65534
	expect_equal "the trace's owner" "$(stat -c %u:%a t.db)" 65534:600
	expect_contains stderr "$(<warned)" "still to be written back"
	ioledger record --disk "$DISK" -o deleted.db -- \
		sh -c "dd if=/dev/zero of=$MNT/brief bs=1M count=8 status=none; rm $MNT/brief" 2>warned
	[[ $(<warned) != *"written back"* ]] || fail "a deleted file will never be written back: $(<warned)"
}

test_record_warns_only_of_what_the_recorded_disks_lack() {
	new_loop
	local other=$DISK
	make_fs ext4 "$other"
	mount_at "$WORK/other" "$other"
	hold_writeback
	new_fs ext4
	ioledger record --disk "$DISK" -o t.db -- sh -c "dd if=/dev/zero of=$WORK/other/f bs=1M count=4 status=none
		dd if=/dev/zero of=$MNT/f bs=1M count=1 conv=fsync status=none; echo >>$MNT/f" 2>warned
	[[ $(<warned) != *"written back"* ]] || fail "another disk's data is warned of: $(<warned)"
}

test_record_ends_by_duration_or_signal() {
	new_loop
	ioledger record --disk "$DISK" --duration 300ms
	expect_sql ioledger-*.db "SELECT value >= 300000000 FROM trace_info WHERE key = 'duration_ns'" 1
	ioledger record --disk "$DISK" --name "$RECORDING" -o t.db &
	await "the recording" ioledger status --name "$RECORDING"
	fill "$DISK" 1 oflag=direct
	kill -TERM $!
	wait $!
	expect "SELECT sum(size_bytes), (SELECT value FROM trace_info WHERE key = 'complete') FROM disk_io WHERE io_type = 'write'" "1048576|1"
}

test_record_counts_on_a_terminal() {
	new_loop
	script --quiet --return --command "ioledger record --disk $DISK -o t.db -- timeout 20 sh -c \
		'dd if=/dev/zero of=$DISK bs=4k count=5 oflag=direct status=none; until grep -q K[i]B.written screen; do sleep 0.1; done'" --flush screen >/dev/null
	expect_contains "the screen" "$(<screen)" $'20.0 KiB written\r'
}

test_refusals_leave_nothing_behind() {
	new_loop
	share_program
	chmod 777 "$WORK"
	local start=(ioledger start --name "$RECORDING" --disk "$DISK")
	expect_failure 1 "needs privilege" as_user 65534 "./${start[0]}" "${start[@]:1}"
	expect_failure 1 "needs privilege" as_user 65534 ./ioledger record --disk "$DISK"
	expect_failure 1 "no BTF" unshare --mount sh -c 'mount -t tmpfs none /sys/kernel/btf && exec "$@"' - "${start[@]}"
	expect_failure 1 "no such disk or path: nosuchdisk9" "${start[@]}" --disk nosuchdisk9
	expect_failure 1 "is on no disk" "${start[@]}" --disk /proc
	expect_failure 1 "No such file or directory" "${start[@]}" -o missing/t.db
	mount_at "$WORK/locked" -t tmpfs -o ro none
	expect_failure 1 "Read-only file system" "${start[@]}" -o locked/t.db
	expect_failure 1 "not a regular file" "${start[@]}" -o locked --force
	expect_failure 2 "not a duration" "${start[@]}" --duration soon
	expect_failure 1 "cannot run nosuchprogram" ioledger record --disk "$DISK" -o t.db -- nosuchprogram
	expect_failure 1 "no recording named" ioledger stop --name "$RECORDING"
	expect_failure 1 "no recording named" ioledger mark --name "$RECORDING" text
	expect_files "ioledger locked"
}

test_an_existing_file_is_never_harmed() {
	new_loop
	echo precious >old
	ln -s old link
	local start=(ioledger start --name "$RECORDING" --disk "$DISK")
	expect_failure 1 "already exists" "${start[@]}" -o old
	expect_failure 1 "symbolic link" "${start[@]}" -o link --force
	expect_failure 1 "no such disk" "${start[@]}" -o old --force --disk nosuchdisk9
	expect_failure 1 "cannot run" ioledger record --disk "$DISK" -o old --force -- nosuchprogram
	ln -s old t.db-wal
	ln -s old t.db-shm
	start_recording
	expect_failure 1 "already running" "${start[@]}" -o second.db
	expect_failure 1 "in use" ioledger start --name "other-$RECORDING" --disk "$DISK" -o t.db --force
	stop_recording
	expect_equal "the old file" "$(<old)" precious
	expect_files "link old t.db"
}

test_only_root_and_the_starter_have_control() {
	new_loop
	share_program
	SUDO_UID=4001 SUDO_GID=4001 start_recording
	local verb
	for verb in status stop; do
		expect_failure 1 "only root, or the user who started" as_user 4002 ./ioledger "$verb" --name "$RECORDING"
	done
	expect_failure 1 "Permission denied" as_user 4002 ./ioledger summary t.db
	as_user 4001 ./ioledger mark --name "$RECORDING" mine
	as_user 4001 ./ioledger stop --name "$RECORDING"
	expect_contains info "$(as_user 4001 ./ioledger info t.db)" mine
}

# The second user has every capability, but only in a user namespace.
test_another_user_cannot_take_a_name() {
	new_loop
	share_program
	cp "$BUILD/tests/live/programs/hold-socket" .
	start_recording
	local last_address verb
	last_address=$(grep -om1 "ioledger/$RECORDING.*" /proc/net/unix)
	stop_recording
	setpriv --reuid=4002 --regid=4002 --clear-groups ./hold-socket "ioledger/$RECORDING" "$last_address" >plain &
	defer kill $!
	setpriv --reuid=4003 --regid=4003 --clear-groups unshare --map-root-user ./hold-socket "ioledger/$RECORDING/0123456789abcdef" >contained &
	defer kill $!
	await "the first user's sockets" test -s plain
	await "the second user's socket" test -s contained
	for verb in status stop 'mark secret' snapshot; do
		# shellcheck disable=SC2086 # several words
		expect_failure 1 "another user has a socket under that name" timeout 60 ioledger $verb --name "$RECORDING"
	done
	SUDO_UID=4001 SUDO_GID=4001 start_recording
	small_writes 3
	as_user 4001 timeout 60 ./ioledger mark --name "$RECORDING" mine
	stop_recording
	expect "SELECT count(*), (SELECT text FROM mark) FROM disk_io WHERE io_type = 'write'" "3|mine"
}

test_a_name_is_any_text_and_has_one_recorder() {
	new_loop
	local name=$RECORDING$'/../a b\n@' i pids=() started=0
	defer ioledger stop --name "$name"
	for i in 1 2 3 4; do
		ioledger start --name "$name" --disk "$DISK" -o "$i.db" 2>"said$i" &
		pids+=($!)
	done
	for i in "${pids[@]}"; do
		! wait "$i" || started=$((started + 1))
	done
	expect_equal "started, and refused" "$started $(cat said? | grep -c 'already running')" "1 3"
	expect_failure 1 "no recording named" ioledger status --name "$RECORDING"
	ioledger stop --name "$name"
	expect_failure 1 "no recording named" ioledger status --name "$name"
}

# waits_for TEXT COMMAND...: starts it, and adds it to those that must say so.
waits_for() {
	AWAITED+=("$1")
	"${@:2}" >/dev/null 2>"said${#AWAITED[@]}" &
	WAITING+=($!)
}

expect_each_says_what_it_waits_for() {
	local i
	for i in "${!AWAITED[@]}"; do
		await "a word of ${AWAITED[i]}" grep -q "^Waiting for ${AWAITED[i]}" "said$((i + 1))"
	done
}

expect_each_succeeds() {
	local pid
	for pid in "${WAITING[@]}"; do
		wait "$pid"
	done
}

test_commands_say_that_they_wait_for_a_stopped_recorder() {
	new_loop
	start_recording --keep 10s
	local pid
	pid=$(recorder_pid)
	defer kill -CONT "$pid"
	kill -STOP "$pid"
	waits_for "the recorder (pid $pid) to answer" ioledger status --name "$RECORDING"
	waits_for "the recorder (pid $pid) to take the mark" ioledger mark --name "$RECORDING" text
	waits_for "the recorder (pid $pid) to copy" ioledger snapshot --name "$RECORDING" -o now.db
	expect_each_says_what_it_waits_for
	kill -CONT "$pid"
	expect_each_succeeds
}

test_commands_say_that_they_wait_for_a_frozen_disk() {
	new_fs ext4
	new_loop
	start_recording -o "$MNT/t.db"
	ioledger start --name "flight-$RECORDING" --disk "$DISK" --keep 10s
	defer ioledger stop --name "flight-$RECORDING"
	defer ioledger stop --name "late-$RECORDING"
	defer fsfreeze --unfreeze "$MNT"
	waits_for "$MNT/record.db to be written" ioledger record --name "record-$RECORDING" --disk "$DISK" -o "$MNT/record.db" -- \
		sh -c 'touch began; until test -e frozen; do sleep 0.1; done'
	defer touch "$WORK/frozen"
	await "the command" test -e began
	fsfreeze --freeze "$MNT"
	touch frozen
	waits_for "the recorder (pid $(recorder_pid)) to finish writing" ioledger stop --name "$RECORDING"
	waits_for "the disk that holds $MNT/late.db" ioledger start --name "late-$RECORDING" --disk "$DISK" -o "$MNT/late.db"
	waits_for "$MNT/now.db to be written" ioledger snapshot --name "flight-$RECORDING" -o "$MNT/now.db"
	waits_for "$MNT/top.csv to be written" ioledger top --disk "$DISK" --interval 100ms --count 1 -o "$MNT/top.csv"
	expect_each_says_what_it_waits_for
	await "the stop" status_has "^Ending *stopped"
	expect_failure 1 "ended before the mark" ioledger mark --name "$RECORDING" late
	fsfreeze --unfreeze "$MNT"
	expect_each_succeeds
	expect_sql "$MNT/t.db" "SELECT value FROM trace_info WHERE key = 'complete'" 1
}

test_two_capabilities_are_enough() {
	new_fs ext4
	share_program
	chmod 777 "$WORK"
	as_user 4001 --inh-caps=+bpf,+perfmon --ambient-caps=+bpf,+perfmon ./ioledger start --name "$RECORDING" --disk "$DISK" -o t.db
	defer ioledger stop --name "$RECORDING"
	fill "$MNT/f" 1 conv=fsync
	status_has "^Trace *$WORK/t.db"
	expect_failure 1 "already running" ioledger start --name "$RECORDING" --disk "$DISK" -o second.db
	expect_failure 1 "only root, or the user who started" as_user 4002 ./ioledger status --name "$RECORDING"
	as_user 4001 ./ioledger stop --name "$RECORDING"
	expect_data file,process_name "f|dd|1024"
}

# An older kernel's BTF lacks the helpers that came with 5.10.
test_a_kernel_that_is_too_old_is_refused() {
	new_loop
	LC_ALL=C sed s/BPF_FUNC_this_cpu_ptr/BPF_FUNC_not_yet_here/ /sys/kernel/btf/vmlinux >old.btf
	with_old_types() { unshare --mount sh -c 'mount --bind old.btf /sys/kernel/btf/vmlinux && exec "$@"' - "$@"; }
	expect_failure 1 "needs Linux 5.10" with_old_types ioledger record --disk "$DISK" -o t.db -- true
	expect_contains doctor "$(with_old_types ioledger doctor 2>&1 || true)" "PROBLEM  kernel"
}

test_doctor() {
	share_program
	expect_contains doctor "$(ioledger doctor)" "load and attach"
	expect_failure 1 "will not work" as_user 65534 ./ioledger doctor
}
