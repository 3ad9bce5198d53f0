# Each directory of tests/formats holds a trace as a release stored it, and what commands said of it then.
# Neither file is ever changed, except to correct a wrong result.
# shellcheck shell=bash

replay() {
	local line
	while IFS= read -r line; do
		[[ $line == '$ '* ]] || continue
		echo "$line"
		bash -o pipefail -c "${line#$ }" </dev/null
	done <"$1"
}

test_a_trace_of_every_format_reads_as_it_did() {
	local directory before view newest
	newest=$(find "$ROOT/schema" -name '*.sql' | wc -l)
	for directory in "$ROOT"/tests/formats/*/; do
		xz --decompress --stdout "$directory/trace.db.xz" >trace.db
		before=$(sha256sum trace.db)
		expect_output replay "$directory/expected.txt" <<<"$(<"$directory/expected.txt")"
		expect_equal "the stored totals" "$(ioledger summary trace.db --by none --columns count,size,busy_time --format json | jq -c '.[][]')" \
			"$(sqlite3 -readonly -separator $'\n' trace.db 'SELECT count(*), sum(size_bytes), sum(busy_time_ns) FROM disk_io')"
		ioledger explain trace.db >/dev/null
		ioledger report trace.db -o report.html
		expect_equal "the file after reading" "$(sha256sum trace.db)" "$before"
		# Read in place, it must be what migrating it gives.
		cp trace.db migrated.db
		ioledger annotate migrated.db durable --where "annotation = 'durable'"
		expect_equal "the format once annotated" "$(sqlite3 migrated.db 'PRAGMA user_version')" "$newest"
		for view in disk_io disk_io_part file_io file_io_link trace_info; do
			expect_output ioledger sql trace.db "SELECT * FROM $view" --format csv \
				<<<"$(ioledger sql migrated.db "SELECT * FROM $view" --format csv)"
		done
		expect_output ioledger export trace.db --table file_io <<<"$(ioledger export migrated.db --table file_io)"
		ioledger annotate trace.db later --type read
		expect_contains "annotations" "$(ioledger summary trace.db --by annotation)" later
	done
}

test_an_unfinished_trace_of_format_1_is_read_with_its_log() {
	xz --decompress --stdout "$ROOT/tests/formats/1/trace.db.xz" >t.db
	sqlite3 t.db "PRAGMA journal_mode = WAL" ".dbconfig no_ckpt_on_close on" \
		"UPDATE info SET value = 0 WHERE key = 'complete'; INSERT INTO annotation SELECT 56, min(id) FROM note" >/dev/null
	expect_output ioledger summary t.db --type write --by annotation --columns size --sort size --top 1 --format csv \
		--where "annotation = 'durable'" <<<$'annotation,size_bytes\ndurable,40960'
	expect_sql t.db "PRAGMA user_version" 1
}

test_the_present_format_has_a_kept_trace() {
	make-random-trace t.db 1 1
	local format
	format=$(sqlite3 t.db 'PRAGMA user_version')
	[[ -e $ROOT/tests/formats/$format/trace.db.xz ]] || fail "tests/formats/$format has no trace"
}
