# diff, gate and redact on recordings of real SQLite.
# shellcheck shell=bash source=tests/lib/disks.sh
source "$ROOT/tests/lib/disks.sh"

# record_inserts TRACE BEGIN COMMIT: 1,000 inserts into a new table.
record_inserts() {
	rm -f "$MNT/app.db"
	sqlite3 "$MNT/app.db" "CREATE TABLE t (id INTEGER PRIMARY KEY, body TEXT)"
	sync -f "$MNT"
	{
		echo "$2"
		printf "INSERT INTO t VALUES (%d, printf('%%.100c', 'x'));\n" {1..1000}
		echo "$3"
	} >inserts.sql
	ioledger record --name "$RECORDING" --disk "$DISK" -o "$1" -- sqlite3 "$MNT/app.db" ".read inserts.sql"
}

test_a_transaction_for_each_insert_is_found_and_stopped() {
	# No commit of the file system's own timer may fall into a run.
	new_fs ext4 commit=300
	local runs=(same-{0..9}.db) i status=0
	for i in {0..9}; do
		record_inserts "${runs[i]}" 'BEGIN;' 'COMMIT;'
	done
	record_inserts each.db '' ''

	ioledger diff same-0.db each.db >table
	expect_contains diff "$(cat table)" "$MNT/app.db-journal"
	expect_contains diff "$(cat table)" "[flush]"
	# Each commit syncs the journal and then the database, so it writes the first and flushes twice.
	ioledger diff same-0.db each.db --by path --metric count --format json >rows.json
	change() { jq --arg path "$1" '.[] | select(.path == $path) | .change' rows.json; }
	flushes() { sqlite3 "$1" "SELECT count(*) FROM disk_io WHERE io_type = 'flush'"; }
	expect_equal "more flushes" "$(change '[flush]')" $(($(flushes each.db) - $(flushes same-0.db)))
	(($(change '[flush]') >= 2 * 999 && $(change "$MNT/app.db-journal") >= 999)) || fail "too little changed: $(cat rows.json)"

	ioledger gate --baseline "${runs[@]}" --test each.db --metric size --max-growth 10 >verdict || status=$?
	expect_equal "status of the gate" $status 3
	expect_contains verdict "$(cat verdict)" "$MNT/app.db-journal"
	sed -n '1,2s/^/measured: /p' verdict
	for i in {0..9}; do
		ioledger gate --baseline "${runs[@]:0:i}" "${runs[@]:i+1}" --test "${runs[i]}" --metric size --max-growth 10
	done

	ioledger redact each.db -o shared.db
	for text in app.db sqlite3 inserts.sql "${WORK##*/}" "${DISK##*/}" "$(uname -r)"; do
		grep -aqF "$text" each.db || fail "the original lacks $text"
		expect_equal "$text in the redacted copy" "$(grep -acF "$text" shared.db)" 0
	done
	expect_equal "redacted totals" "$(ioledger summary shared.db --by io_type,kind,flags)" "$(ioledger summary each.db --by io_type,kind,flags)"
	expect_sql shared.db "SELECT count(*) FROM reconciliation WHERE figure GLOB 'text*'" 0
}

# The gate knows such a trace by the recorder's own words.
test_a_recording_that_ran_out_of_room_does_not_pass() {
	new_loop
	start_recording --max-size 1M
	write_until_stopped
	await "the trace to be whole" test ! -e t.db-wal
	expect_failure 1 "t.db ran out of room" ioledger gate --baseline t.db --test t.db --max-growth 10
}
