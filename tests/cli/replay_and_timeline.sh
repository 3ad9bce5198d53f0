# fio's log, and the timeline's selection, clock and limit. tests/live/exports.sh replays, and tests/web draws.
# shellcheck shell=bash source=tests/lib/analysis.sh
source "$ROOT/tests/lib/analysis.sh"

test_a_disks_log_is_in_the_order_in_which_io_began() {
	make_sample
	expect_output ioledger export t.db --disk sda --format fio <<'END'
fio version 3 iolog
1 needs-replay_redirect/disk add
1 needs-replay_redirect/disk open
1 needs-replay_redirect/disk read 1048576 1048576
2000001 needs-replay_redirect/disk read 8192 4096
4000001 needs-replay_redirect/disk write 65536 16384
9000001 needs-replay_redirect/disk sync 0 0
9000001 needs-replay_redirect/disk close
END
	expect_equal "a merged request" "$(ioledger export t.db --disk sdb --to 19.5 --format fio | grep write)" "1 needs-replay_redirect/disk write 0 8192"
	expect_equal "a part of it" "$(ioledger export t.db --disk sdb --process backup --format fio | grep write)" "1 needs-replay_redirect/disk write 6144 2048"
	expect_failure 2 "has sda and sdb; choose one with --disk" ioledger export t.db -o t.iolog
	expect_failure 1 "nothing to replay" ioledger export t.db --type flush -o t.iolog
	expect_failure 2 "no columns to choose" ioledger export t.db --columns size -o t.iolog
	expect_failure 2 "--by-file is for a replay" ioledger export t.db --by-file
	[[ ! -e t.iolog ]] || fail "a log was left"
}

test_a_log_by_file_names_no_file_and_says_what_it_lacks() {
	make_trace t.db <<'END'
io_id,io_type,path,size_bytes,disk,min_offset_bytes,file_offset_bytes,init_time_s,complete_time_s
1,read,/a b,512,sda,0,4096,1,2
2,write,/dev/sda,1024,sdb,0,0,2,3
3,write,,512,sda,512,,3,4
4,zeroes,/a b,512,sda,0,0,4,5
5,discard,/a b,70000000,sda,0,0,5,6
END
	ioledger export t.db --by-file -o t.iolog 2>said
	expect_output cat t.iolog said <<'END'
fio version 3 iolog
1 ioledger-replay/1 add
1 ioledger-replay/2 add
1 ioledger-replay/1 open
1 ioledger-replay/1 read 4096 512
1000001 ioledger-replay/2 open
1000001 ioledger-replay/2 write 0 1024
1000001 ioledger-replay/2 close
4000001 ioledger-replay/1 trim 0 67108864
4000001 ioledger-replay/1 trim 67108864 2891136
4000001 ioledger-replay/1 close
ioledger: note: left out 1 I/O of a type that fio cannot replay
ioledger: note: left out 1 I/O with no file, no offset in it or no size
END
}

test_fio_replays_more_files_than_it_can_have_open() {
	awk 'BEGIN { print "io_type,path,size_bytes,disk,file_offset_bytes,init_time_s,complete_time_s"
		for (i = 0; i < 2400; i++) printf "write,/%d,512,sda,%d,%.6f,1\n", i % 1200, 512 * (i >= 1200), i / 1e6 }' | make_trace t.db
	ioledger export t.db --by-file -o t.iolog
	mkdir ioledger-replay
	(ulimit -n 1024 && fio --name=replay --read_iolog=t.iolog --ioengine=libaio --iodepth=8 --output=/dev/null)
	expect_equal "files written whole" "$(find ioledger-replay -type f -size 1024c | wc -l)" 1200
}

test_a_log_of_calls_syncs_what_they_synced() {
	make-random-trace t.db 2000 10 calls
	local count
	count=$(sqlite3 t.db "SELECT count(*) FROM file_io WHERE io_type = 'write' AND path NOT NULL AND file_offset_bytes NOT NULL AND size_bytes > 0")
	actions() { ioledger export t.db --table file_io --type write --format fio 2>said | awk 'NF == 5 { n[$3]++ } END { print n["write"], n["datasync"] + 0 }'; }
	expect_equal "plain writes" "$(actions)" "$count 0"
	sqlite3 t.db "UPDATE trait SET flags = 'sync', io_mode = 'direct'"
	expect_equal "writes with O_SYNC" "$(actions)" "$count $count"
	expect_contains notes "$(<said)" "among the calls: $count."
}

slices() {
	ioledger export t.db --format trace-event "$@" | jq -r '[.traceEvents[] | select(.ph == "X") | "\(.args.io_id)@\(.ts / 1e6)"] | sort | join(" ")'
}

test_a_timeline_has_what_was_in_flight_on_either_clock() {
	make_sample
	expect_equal "a range" "$(slices --from 6 --to 9.5)" "2@4 3@0 4@9"
	expect_equal "a process" "$(slices --process backup)" "3@0 5@15"
	expect_failure 1 "does not have the monotonic clock" ioledger export t.db --clock monotonic -o t.trace.json
	sqlite3 t.db "INSERT INTO info VALUES ('started_monotonic_ns', 100000000000); UPDATE process SET name = '\"</a>' || char(10)"
	expect_equal "the monotonic clock" "$(slices --type flush --clock monotonic)" "4@109"
	expect_failure 1 "there is no timeline" ioledger export t.db --pid 99 -o t.trace.json
	expect_failure 2 "--clock is for a timeline" ioledger export t.db --clock trace
}

test_a_timeline_too_large_to_open_is_refused_with_a_range_that_is_not() {
	make-random-trace t.db 410000 5 steady
	local said range
	said=$(ioledger export t.db -o t.trace.json 2>&1) && fail "it was not refused"
	expect_contains "the refusal" "$said" "would have 410,000 slices"
	read -ra range <<<"${said##*as with }"
	ioledger export t.db "${range[@]}" -o t.trace.json
	(($(grep -c '"ph":"X"' t.trace.json) > 350000)) || fail "the range is needlessly short"
	(($(stat -c %s t.trace.json) < 200000000)) || fail "the file is too large"
}
