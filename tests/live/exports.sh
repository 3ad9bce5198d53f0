# Exports of real recordings: replayed by fio, laid beside a program's own clock, and joined into a dataset.
# shellcheck shell=bash source=tests/lib/flight.sh
source "$ROOT/tests/lib/flight.sh"
# shellcheck source=tests/lib/fleet.sh
source "$ROOT/tests/lib/fleet.sh"

# manual_commands NUMBER
manual_commands() {
	awk -v wanted="$1" '/^```/ { inside = $0 == "```fio" && ++count == wanted; next } inside' "$ROOT/docs/replay.md"
}

SEQUENCE="SELECT io_type, min_offset_bytes, size_bytes FROM disk_io WHERE process_name = 'fio' ORDER BY init_time_ns"

test_a_replay_on_another_disk_is_the_same_io_in_the_same_order() {
	new_loop
	set_queue nomerges 2
	start_recording
	fio --name=load --output=/dev/null --filename="$DISK" --rw=randrw --bsrange=512-128k --direct=1 --ioengine=libaio --iodepth=8 \
		--number_ios=1500 --thinktime=500 --fsync=100
	stop_recording
	query "$SEQUENCE" >recorded
	local span="SELECT (max(init_time_ns) - min(init_time_ns)) / 1000000 FROM disk_io WHERE process_name = 'fio'" recorded_ms
	recorded_ms=$(query "$span")
	ioledger export t.db --process fio -o t.iolog
	! grep -q "${DISK##*/}" t.iolog || fail "the log names the disk"
	! fio --name=replay --read_iolog=t.iolog --output=/dev/null 2>/dev/null || fail "fio replayed with no target"
	[[ ! -e needs-replay_redirect ]] || fail "fio made a target of its own"

	new_loop
	set_queue nomerges 2
	RECORDED=("$DISK")
	start_recording
	manual_commands 1 | sed "s,/dev/SCRATCH,$DISK," | sh -e >/dev/null
	stop_recording
	(($(grep -c ^read recorded) > 500 && $(grep -c ^write recorded) > 500)) || fail "the load was too small"
	query "$SEQUENCE" >replayed
	diff <(grep -v ^flush recorded) <(grep -v ^flush replayed) || fail "the replay differs"
	grep -q ^flush replayed || fail "no flush was replayed"
	(($(query "$span") > recorded_ms / 2)) || fail "the replay did not keep to the times"
}

test_a_replay_by_file_makes_the_same_calls_on_other_files() {
	new_fs ext4
	mkdir "$MNT/first" "$MNT/second"
	local load=(--name='a load' --output=/dev/null --directory="$MNT/first" --nrfiles=3 --size=3M --rw=randrw --bsrange=1k-16k)
	fio "${load[@]}" --create_only=1
	start_recording --file-io
	fio "${load[@]}" --number_ios=300 --fdatasync=50
	stop_recording
	calls_in() {
		query "SELECT io_type, file_offset_bytes, size_bytes, dense_rank() OVER (ORDER BY first) FROM (SELECT *, min(call_id) OVER (PARTITION BY path) AS first FROM file_io
			WHERE path GLOB '~/$1/*' AND process_name = 'fio' AND io_type IN ('read', 'write', 'fdatasync')) ORDER BY call_id"
	}
	calls_in first >recorded
	(($(wc -l <recorded) > 300)) || fail "the load was too small"
	ioledger export t.db --table file_io --path "$MNT/first" -o "$MNT/second/files.iolog"
	start_recording --file-io
	(cd "$MNT/second" && manual_commands 2 | sh -e >/dev/null)
	stop_recording
	calls_in second/ioledger-replay | diff recorded - || fail "the replay differs"
}

test_the_timeline_and_the_wall_clock_agree_with_a_programs_own() {
	new_loop
	start_flight --keep 3s
	sleep 3
	ioledger record --name "$RECORDING-2" --disk "$DISK" -o plain.db -- node -e 'const fs = require("fs"), fd = fs.openSync(process.argv[1], "w"), now = () => [process.hrtime.bigint() / 1000n, Date.now()];
		const before = now(); fs.writeSync(fd, Buffer.alloc(4096)); fs.fsyncSync(fd); const after = now();
		require("child_process").execSync(process.argv[2]);
		console.log(...[before, after].flat().map(String))' "$DISK" "sleep 0.2; ioledger snapshot --name $RECORDING -o t.db" >clocks
	local trace from_us from_ms to_us to_ms
	read -r from_us from_ms to_us to_ms <clocks
	for trace in plain.db t.db; do
		expect_equal "writes within the program's own times, in $trace" "$(ioledger export $trace --format trace-event --clock monotonic |
			jq "[.traceEvents[] | select(.args.io_type == \"write\" and .ts > $from_us and .ts + .dur < $to_us)] | length")" 1
		ioledger export $trace --type write -o t.parquet
		expect_equal "and on its wall clock" "$(duckdb <<<"SELECT count(*) FROM 't.parquet' WHERE epoch_ms(wall_time) BETWEEN $from_ms AND $to_ms")" 1
	done
}

test_overlapping_snapshots_of_a_load_give_each_of_its_ios_once() {
	new_loop
	start_flight --keep 60s -o whole.db --wait-threshold 0
	fio --name=load --output=/dev/null --filename="$DISK" --rw=write:512 --bs=512 --direct=1 --ioengine=libaio --iodepth=32 --number_ios=60000 --rate_iops=30000 &
	local round table
	for round in 1 2 3 4; do
		sleep 0.4
		ioledger snapshot --name "$RECORDING" -o "$round.db" --max-size 1M
	done
	wait $!
	ioledger stop --name "$RECORDING"
	ioledger export 3.db 1.db 4.db 2.db whole.db -o fleet/
	(($(find fleet/disk_io -type f | wc -l) > 2)) || fail "the snapshots added nothing"
	expect_equal "fio's writes" "$(duckdb <<<"SELECT count(*), count(DISTINCT min_offset_bytes) FROM 'fleet/disk_io/*/*/*.parquet' WHERE io_type = 'write'")" $'60000\t60000'
	for table in disk_io io_wait; do
		expect_equal "rows of $table" "$(duckdb <<<"SELECT sum(count) FROM 'fleet/$table/*/*/*.parquet'")" "$(sqlite3 whole.db "SELECT sum(count) FROM $table")"
	done
	start_recording
	expect_failure 1 "still being recorded" ioledger export t.db -o fleet/
}
