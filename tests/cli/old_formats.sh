# Each folder of tests/formats holds a trace as a release stored it, and what commands said of it then.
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
	local folder before
	for folder in "$ROOT"/tests/formats/*/; do
		xz --decompress --stdout "$folder/trace.db.xz" >trace.db
		before=$(sha256sum trace.db)
		expect_output replay "$folder/expected.txt" <<<"$(<"$folder/expected.txt")"
		expect_equal "the stored totals" "$(ioledger summary trace.db --by none --columns count,size,busy_time --format json | jq -c '.[][]')" \
			"$(sqlite3 -readonly -separator $'\n' trace.db 'SELECT count(*), sum(size_bytes), sum(busy_time_ns) FROM disk_io')"
		ioledger explain trace.db >/dev/null
		ioledger report trace.db -o report.html
		expect_equal "the file after reading" "$(sha256sum trace.db)" "$before"
		ioledger annotate trace.db later --type read
		expect_contains "annotations" "$(ioledger summary trace.db --by annotation)" later
	done
}

test_the_present_format_has_a_kept_trace() {
	make-random-trace t.db 1 1
	local format
	format=$(sqlite3 t.db 'PRAGMA user_version')
	[[ -e $ROOT/tests/formats/$format/trace.db.xz ]] || fail "tests/formats/$format has no trace"
}
