# The flight recorder: its window, its snapshots, its trigger and its unit.
# shellcheck shell=bash source=tests/lib/flight.sh
source "$ROOT/tests/lib/flight.sh"

UNIT=$ROOT/src/recorder/systemd/ioledger.service

test_a_snapshot_is_an_ordinary_trace() {
	new_fs ext4
	sync -f "$MNT"
	local before after
	RECORDED=("$DISK")
	read -ra before < <(kernel_figures)
	start_flight --keep 60s --stacks=kernel
	as early dd if=/dev/zero of="$MNT/a" bs=1M count=2 status=none
	as brief dd if=/dev/zero of="$MNT/gone" bs=1M count=1 oflag=direct status=none
	rm "$MNT/gone"
	ioledger mark --name "$RECORDING" syncing
	fsfreeze --freeze "$MNT"
	defer fsfreeze --unfreeze "$MNT"
	read -ra after < <(kernel_figures)
	expect_equal "files written" "$(find . -maxdepth 1 -type f)" ""
	expect_contains "the recorder's writes" "$(<"/proc/$(recorder_pid)/io")" $'\nwrite_bytes: 0\n'
	snapshot
	expect_equal "writes and their bytes" "$(trace_figures | cut -d' ' -f3,4)" "$((after[2] - before[2])) $((after[3] - before[3]))"
	expect_data "file, process_name, user, deleted" "a|early|root|0|2048 gone|brief|root|1|1024"
	expect "SELECT count(*) > 0, count(*) = count(stack) FROM disk_io WHERE process_name = 'brief'" "1|1"
	check-derived t.db
	expect_output ioledger summary t.db --from syncing --path "$MNT/*" --type write --by process_name --columns size --format csv <<<$'process_name,size_bytes\nearly,2097152'
}

test_the_window_moves_on_and_every_command_reads_it() {
	new_stallable_disk
	start_flight --keep 1s --stacks=kernel -o last.db
	as early dd if=/dev/zero of="$DISK" bs=4k count=10 oflag=direct status=none
	ioledger mark --name "$RECORDING" early
	fsfreeze --freeze "$MNT"
	as held fio --name=held --output=/dev/null --filename="$DISK" --rw=randwrite --bs=4k --direct=1 --ioengine=libaio --iodepth=3 --number_ios=3 &
	await "the held writes" grep -q ' 3$' "/sys/block/${DISK##*/}/inflight"
	sleep 1.2
	snapshot
	expect "SELECT process_name, state, init_time_ns < 0, qd_init, busy_time_ns / 10, stack NOT NULL FROM disk_io WHERE io_type = 'write'" \
		"held|unfinished|1|0|33333333|1 held|unfinished|1|1|33333333|1 held|unfinished|1|2|33333333|1"
	expect "SELECT count(*), (SELECT value FROM trace_info WHERE key = 'duration_ns') FROM mark" "0|1000000000"
	cp t.db held.db
	fsfreeze --unfreeze "$MNT"
	wait
	ioledger stop --name "$RECORDING"
	expect_sql last.db "SELECT count(*) FROM disk_io WHERE process_name = 'early' OR state = 'unfinished'" 0
	local command
	for command in info summary 'summary --interval 100ms' export explain stacks 'plot -o p.svg' 'report -o r.html' 'redact -o r.db' 'diff held.db' 'annotate held.db'; do
		read -ra command <<<"$command"
		ioledger "${command[@]}" t.db >/dev/null
	done
	expect_output ioledger summary t.db --by disk --columns busy_time --format csv <<<"disk,busy_time_us"$'\n'"${DISK##*/},1000000.000"
}

# Each snapshot catches I/O on its way from the scheduler to the driver to the ring.
test_io_in_flight_is_in_a_snapshot_once() {
	new_loop
	set_queue scheduler mq-deadline
	set_queue nr_requests 16
	start_flight --keep 100ms
	fio --name=load --thread --output=/dev/null --filename="$DISK" --rw=write:4k --bs=4k --direct=1 --ioengine=libaio --iodepth=32 --time_based --runtime=600 &
	defer wait $!
	defer kill $!
	await "the load" status_has "MiB written"
	local round unfinished=0
	for ((round = 0; round < 6 || !unfinished; round++)); do
		((round < 100)) || fail "no snapshot caught an I/O in flight"
		snapshot
		expect "SELECT count(*) = count(DISTINCT init_time_ns), coalesce(max(qd_init), 0) < 32 FROM disk_io WHERE io_type = 'write' AND state != 'partial'" "1|1"
		# It writes every other block in order, so one that is missing would leave a gap.
		expect "SELECT count(*) FROM (SELECT (min_offset_bytes - lag(min_offset_bytes) OVER (ORDER BY init_time_ns)) AS step
			FROM disk_io WHERE io_type = 'write' AND init_time_ns >= 0) WHERE step > 8192" 0
		unfinished=$((unfinished + $(query "SELECT count(*) FROM disk_io WHERE state = 'unfinished'")))
	done
}

test_file_calls_are_kept_and_linked() {
	new_stallable_disk
	local outer=$MNT
	make_fs ext4 "$DISK"
	MNT=$WORK/inner
	mount_at "$MNT" -o noatime "$DISK"
	defer fsfreeze --unfreeze "$outer"
	fill "$MNT/held" 1 conv=fsync
	start_flight --keep 60s --file-io
	ioledger start --name "brief-$RECORDING" --disk "$DISK" --keep 200ms --file-io
	defer ioledger stop --name "brief-$RECORDING"
	as writer dd if=/dev/zero of="$MNT/f" bs=64k count=4 conv=fsync status=none
	fsfreeze --freeze "$outer"
	as held dd if=/dev/zero of="$MNT/held" bs=4k count=1 oflag=direct conv=notrunc status=none &
	await "the held write" grep -q '[1-9]' "/sys/block/${DISK##*/}/inflight"
	sleep 0.3
	snapshot
	expect "SELECT process_name, io_type, count(*), sum(size_bytes), sum(disk_written_bytes) FROM file_io
		WHERE path = '~/f' AND io_type = 'write'" "writer|write|4|262144|262144"
	expect "SELECT waited_count > 0 FROM file_io WHERE io_type = 'fsync' AND path = '~/f'" 1
	local held="SELECT start_time_ns < 0, size_bytes, waited_count > 0 FROM file_io WHERE process_name = 'held' AND io_type = 'write'"
	expect "$held" "0|NULL|1"
	RECORDING=brief-$RECORDING snapshot
	expect "$held" "1|NULL|NULL"
	fsfreeze --unfreeze "$outer"
	wait
	snapshot
	expect "$held" "0|4096|1"
}

test_memory_and_size_are_bounded() {
	new_loop
	set_queue nomerges 2
	# All complete on one CPU, and so in order: the window is cut by completion, and judged by offset.
	set_queue rq_affinity 2
	start_flight --keep 10m --keep-memory 1M
	fio --name=many --cpus_allowed=0 --output=/dev/null --filename="$DISK" --rw=write --bs=512 --size=40960000 --direct=1 --ioengine=libaio --iodepth=16
	await "the shortening" status_has "shortened for lack of memory"
	expect_contains "the warning" "$(snapshot 2>&1)" "since its rows filled --keep-memory"
	expect_contains info "$(ioledger info t.db --format csv)" "since its rows filled --keep-memory"
	local latest="SELECT count(*) BETWEEN 5000 AND 70000, max(max_offset_bytes) + 1, max(max_offset_bytes) + 1 - min(min_offset_bytes) = 512 * count(*)
		FROM disk_io WHERE process_name = 'fio'
		AND min_offset_bytes > (SELECT min(min_offset_bytes) + 1000000 FROM disk_io WHERE process_name = 'fio')"
	expect "$latest" "1|40960000|1"
	expect_contains "the warning" "$(snapshot --max-size 1M 2>&1)" "--max-size"
	(($(stat -c %s t.db) <= 1048576)) || fail "the snapshot is too large"
	expect "$latest" "1|40960000|1"
}

test_a_snapshot_has_the_rights_of_whoever_asks() {
	new_loop
	share_program
	install -d -o 4001 mine mine/saved
	install -d -o 4002 theirs
	echo precious >old
	ln -s ../old mine/link
	local ask=(./ioledger snapshot --name "$RECORDING")
	export SUDO_UID=4001 SUDO_GID=4001
	expect_failure 1 "belongs to another user" ioledger start --keep 1s --trigger-latency 1s --snapshot-dir theirs --name "$RECORDING" --disk "$DISK"
	start_flight --keep 60s --trigger-latency 1us --trigger-after 1ms --trigger-interval 1ms --snapshot-dir mine/saved
	expect_failure 1 "only root, or the user who started" as_user 4002 "${ask[@]}" -o theirs/t.db
	expect_failure 1 "Permission denied" as_user 4001 "${ask[@]}" -o t.db
	expect_failure 1 "symbolic link" as_user 4001 "${ask[@]}" -o mine/link --force
	as_user 4001 "${ask[@]}" -o mine/t.db
	expect_failure 1 "already exists" as_user 4001 "${ask[@]}" -o mine/t.db
	expect_equal "the snapshot's owner" "$(stat -c %u:%a mine/t.db)" 4001:600
	write_until() { small_writes 1 && status_has "$1"; }
	await "a snapshot" write_until "Saved"
	expect_equal "its owner" "$(stat -c %u:%a mine/saved/*-slow.db | sort -u)" 4001:600
	mv mine/saved mine/moved
	ln -s "$WORK" mine/saved
	await "the refusal" write_until "No snapshot.*no longer the directory"
	expect_snapshots 0
	expect_equal "the old file, and what others got" "$(<old)$(ls -A theirs)" precious
}

# The file system is frozen, so each signal comes while its snapshot is making the draft.
test_an_interrupted_snapshot_leaves_no_draft() {
	new_fs ext4
	new_loop
	mkdir "$MNT/out"
	start_flight --keep 10m
	small_writes 10
	defer fsfreeze --unfreeze "$MNT"
	fsfreeze --freeze "$MNT"
	local signal status
	local -A pids
	for signal in HUP INT QUIT TERM; do
		env --default-signal ioledger snapshot --name "$RECORDING" -o "$MNT/out/$signal.db" 2>"said-$signal" &
		pids[$signal]=$!
	done
	env --ignore-signal=HUP ioledger snapshot --name "$RECORDING" -o "$MNT/out/nohup.db" 2>said-nohup &
	await "the snapshot that ignores SIGHUP" grep "to be written" said-nohup
	kill -HUP $!
	for signal in "${!pids[@]}"; do
		await "the snapshot" grep "to be written" "said-$signal"
		kill -"$signal" "${pids[$signal]}"
	done
	fsfreeze --unfreeze "$MNT"
	wait $!
	for signal in "${!pids[@]}"; do
		status=0
		wait "${pids[$signal]}" || status=$?
		expect_equal "the exit status after SIG$signal" "$status" 1
		expect_contains "what was said" "$(<"said-$signal")" interrupted
	done
	expect_equal "files left behind" "$(ls -A "$MNT/out")" nohup.db
}

test_options_that_do_not_go_together() {
	new_loop
	local start=(ioledger start --name "$RECORDING" --disk "$DISK")
	expect_failure 2 "--trigger-latency needs --keep" "${start[@]}" --trigger-latency 1s
	expect_failure 2 "--max-snapshots needs --trigger-latency" "${start[@]}" --keep 1s --max-snapshots 2
	expect_failure 1 "No such file or directory" "${start[@]}" --keep 1s --trigger-latency 1s --snapshot-dir missing
	start_recording
	expect_failure 1 "keeps no window" ioledger snapshot --name "$RECORDING"
}

test_an_unfinished_io_triggers_once() {
	new_stallable_disk
	start_flight --keep 60s --trigger-latency 2s --trigger-after 300ms --trigger-interval 1ms
	as early dd if=/dev/zero of="$DISK" bs=4k count=10 oflag=direct status=none
	fsfreeze --freeze "$MNT"
	as held dd if=/dev/zero of="$DISK" bs=4k count=1 oflag=direct status=none &
	await "the snapshot" status_has "armed; 1 saved"
	fsfreeze --unfreeze "$MNT"
	wait
	ioledger stop --name "$RECORDING"
	expect_snapshots 1
	expect "SELECT process_name, state, count(*) FROM disk_io WHERE io_type = 'write' GROUP BY 1, 2" "early|complete|10 held|unfinished|1"
	expect "SELECT time_ns = init_time_ns, value - time_ns >= 2300000000 FROM mark, disk_io, trace_info
		WHERE text = 'slow I/O' AND process_name = 'held' AND key = 'duration_ns'" "1|1"
	check-derived t.db
}

# The kernel does not count a flush as in flight, so its disk looks idle. The write ends in the cache
# of the disk beneath, and the flush then waits to write that back.
test_a_stuck_flush_triggers() {
	new_stallable_disk
	new_loop_on "$DISK"
	defer fsfreeze --unfreeze "$MNT"
	start_flight --keep 60s --trigger-latency 1s --trigger-after 300ms --trigger-interval 1ms
	fsfreeze --freeze "$MNT"
	as held dd if=/dev/zero of="$DISK" bs=4k count=1 oflag=direct conv=fsync status=none &
	await "the snapshot" status_has "armed; 1 saved"
	fsfreeze --unfreeze "$MNT"
	wait
	expect_snapshots 1
	expect "SELECT io_type, state FROM disk_io WHERE process_name = 'held' ORDER BY io_id" "write|complete flush|unfinished"
	expect "SELECT time_ns = init_time_ns FROM mark, disk_io WHERE text = 'slow I/O' AND io_type = 'flush'" 1
}

# A snapshot that is asked for waits on the frozen file system first, and must not fire the trigger.
test_a_wait_with_no_io_triggers_once() {
	new_fs ext4
	start_flight --keep 60s --trigger-latency 1s --trigger-after 100ms --trigger-interval 1ms
	defer fsfreeze --unfreeze "$MNT"
	fsfreeze --freeze "$MNT"
	ioledger snapshot --name "$RECORDING" -o "$MNT/own.db" 2>said &
	await "the snapshot's own wait" grep "to be written" said
	fsfreeze --unfreeze "$MNT"
	wait
	write_while_frozen held
	await "the snapshot" status_has "armed; 1 saved"
	status_has "Latest.*as a thread waited on storage for over 1.00 s"
	expect_snapshots 1
	expect "SELECT process_name, reason, state, culprit_name, stack NOT NULL FROM io_wait, mark WHERE text = 'slow wait' AND time_ns = start_time_ns" \
		"held|frozen|unfinished|fsfreeze|1"
	fsfreeze --unfreeze "$MNT"
	wait
	snapshot
	expect "SELECT process_name, state FROM io_wait WHERE reason = 'frozen' AND wait_time_ns > 1e9 ORDER BY wait_id" "ioledger|complete held|complete"
	status_has "armed; 1 saved"
}

# Here every I/O is slow, and the snapshots go to the recorded disk.
test_snapshots_do_not_trigger_more_and_are_limited_in_number() {
	new_fs ext4 commit=1
	fill "$MNT/f" 1 oflag=direct conv=fsync
	sync -f "$MNT"
	start_flight --keep 60s --trigger-latency 1us --trigger-after 1ms --trigger-interval 1ms --max-snapshots 2 --snapshot-dir "$MNT"
	read_once() { dd if="$MNT/f" of=/dev/null bs=4k count=1 iflag=direct status=none; }
	read_once
	await "the snapshot" status_has "armed; 1 saved"
	sleep 2.5
	status_has "armed; 1 saved"
	read_once
	await "the second" status_has "armed; 2 saved"
	read_once
	await "the refusal" status_has "No snapshot, though.*has reached --max-snapshots"
	expect_snapshots 2 "$MNT"
	expect "SELECT count(*) > 0 FROM disk_io WHERE process_name = 'ioledger' AND io_type = 'write'" 1
}

test_snapshots_are_limited_by_room_and_say_when_there_is_none() {
	new_loop
	mount_at "$WORK/small" -t tmpfs -o size=32M small
	local i
	for i in {10..21}; do
		fill "small/ioledger-20200101-0000$i-slow.db" 1
	done
	ioledger record --name "$RECORDING" --disk "$DISK" --keep 1s --trigger-latency 1us --trigger-after 1ms --trigger-interval 1ms \
		--snapshot-dir small --metrics-listen 0 2>said &
	defer wait $!
	defer kill $!
	read_until() { dd if="$DISK" of=/dev/null bs=4k count=1 iflag=direct status=none && status_has "$1"; }
	served() { curl --silent --noproxy '*' "$(status_has Metrics | grep -o 'http.*')" | grep -x "ioledger_snapshots_$1"; }
	await "the thirteenth snapshot" read_until "Latest *Saved"
	await "its count" served 'saved_total [1-9][0-9]*'
	served 'blocked 0'
	await "the saving to end" status_has armed

	# 12 MiB of snapshots leave 12 MiB free. No I/O is needed to find that out.
	fill small/other 8
	await "the status" status_has "^Blocked *No snapshot can be saved: $WORK/small is out of room"
	await "the log" grep -q "^No snapshot can be saved: $WORK/small is out of room" said
	await "the metric" served 'blocked 1'
	local saved=(small/*-slow.db)
	await "the refusal" read_until "No snapshot, though.*out of room"
	await "its count" served 'failed_total [1-9][0-9]*'
	expect_snapshots "${#saved[@]}" small

	rm small/other
	await "the next snapshot" read_until "Latest *Saved"
	await "the log" grep -qx "Snapshots can be saved again." said
	await "the metric" served 'blocked 0'
	expect_equal "the old snapshots" "$(cat small/ioledger-2020* | wc -c)" $((12 << 20))
}

# The ring holds about 2,000 I/Os, so only draining can have kept the rest.
test_a_frozen_snapshot_stops_nothing_and_the_next_must_wait() {
	new_fs ext4
	new_loop
	start_flight --keep 10m --buffer 1M --trigger-latency 1us --trigger-after 1ms --snapshot-dir "$MNT"
	defer fsfreeze --unfreeze "$MNT"
	fsfreeze --freeze "$MNT"
	small_writes 1000
	await "the saving" status_has saving
	for _ in {1..9}; do
		small_writes 1000
		let_recorder_catch_up
	done
	snapshot
	expect "SELECT count(*) FROM disk_io WHERE io_type = 'write'" 10000
	fsfreeze --unfreeze "$MNT"
	await "the snapshot" status_has "resting; 1 saved"
	small_writes 10
	ioledger stop --name "$RECORDING"
	expect_snapshots 1 "$MNT"
}

test_the_unit_is_valid() {
	sed "s|^ExecStart=ioledger|ExecStart=$(type -P ioledger)|" "$UNIT" >ioledger.service
	expect_equal "what systemd-analyze said" "$(systemd-analyze verify --recursive-errors=no ./ioledger.service 2>&1)" ""
	systemd-analyze security --offline=true --threshold=30 ./ioledger.service
}

# start_as_the_unit FILE OPTION...: with its user, capabilities and command, and the OPTIONS that FILE sets.
start_as_the_unit() {
	share_program
	install -d -o 4001 -m 700 state
	local capabilities command
	capabilities=-all$(sed -n 's/^AmbientCapabilities=/ /p' "$UNIT" | sed 's/ CAP_/,+/g' | tr '[:upper:]' '[:lower:]')
	read -ra command < <(sed -n "s/^ExecStart=//p" "$UNIT" | sed "s/[$]{STATE_DIRECTORY}/state/; s/[$]OPTIONS/$(sed -n 's/^Environment="OPTIONS=\(.*\)"/\1/p' "$1")/")
	setpriv --reuid=4001 --regid=4001 --clear-groups --no-new-privs --bounding-set="$capabilities" --inh-caps="$capabilities" --ambient-caps="$capabilities" \
		"./${command[0]}" "${command[@]:1}" --name "$RECORDING" --disk "$DISK" "${@:2}" 2>said &
	defer kill $!
	await "the recording" status_has armed
}

# A snapshot that is owed is saved at the stop.
test_the_recorder_works_with_the_rights_of_the_unit() {
	new_fs ext4
	start_as_the_unit "$UNIT" --trigger-latency 1us --trigger-after 10m
	local pid=$!
	fill "$MNT/f" 1 conv=fsync
	snapshot
	expect_data file,process_name "f|dd|1024"
	expect_equal "its TCP sockets" "$(find "/proc/$pid/fd" -lname 'socket:*' -printf '%l\n' | tr -cd '0-9\n' | grep -wf - /proc/net/tcp{,6} || true)" ""
	kill -TERM $pid
	wait $pid
	expect_snapshots 1 state
	expect_data file,process_name "f|dd|1024"
	expect_contains "the journal" "$(<said)" "Saved $WORK/state/ioledger-"
}

test_the_unit_serves_metrics_when_asked_as_the_manual_says() {
	new_loop
	sed 's/127.0.0.1:9477/127.0.0.1:0/' "$ROOT/docs/flight-recorder.md" >override
	start_as_the_unit override
	small_writes 1
	counts_dd() { curl --silent --noproxy '*' "$(status_has 'http://127.0.0.1:' | grep -o 'http.*')" | grep '"dd"'; }
	await "the metrics" counts_dd
	ioledger stop --name "$RECORDING"
}
