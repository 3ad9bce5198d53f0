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
	make-random-trace new.db 1 1
	newest=$(sqlite3 new.db 'PRAGMA user_version')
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
		for view in disk_io disk_io_part file_io file_io_link io_wait io_wait_link trace_info; do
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

test_format_1_gives_what_the_same_rows_give_in_the_present_format() {
	make-random-trace new.db 5000 300
	as_format_1 new.db old.db
	cp old.db upgraded.db
	sqlite3 upgraded.db "CREATE TABLE mine AS SELECT 7 AS seven; CREATE VIEW reads AS SELECT * FROM disk_io WHERE io_type = 'read'"
	ioledger annotate upgraded.db gone --type flush
	ioledger annotate upgraded.db ''
	expect_sql upgraded.db "SELECT seven, (SELECT count(*) > 0 FROM reads) FROM mine" "7|1"
	local trace command
	while read -ra command; do
		for trace in old.db upgraded.db; do
			expect_output ioledger "${command[@]}" $trace --format csv <<<"$(ioledger "${command[@]}" new.db --format csv)"
		done
	done <<-'END'
		export
		export --path /home --from 0.1 --to 0.12
		summary --by process,path_tree --columns requests,size,io_time:max,busy_time
		summary --by file_extension,size --columns requests,io_time:p99 --where deleted=0
	END
}

test_converting_format_1_spares_what_the_user_added_under_a_new_name() {
	local added
	for added in "TABLE file_total" "VIEW File_Total" "VIEW named_io"; do
		xz --decompress --stdout "$ROOT/tests/formats/1/trace.db.xz" >t.db
		sqlite3 t.db "CREATE $added AS SELECT 7"
		cp t.db before.db
		expect_failure 1 "needs the name" ioledger annotate t.db hello --type write
		cmp t.db before.db
	done
}

# A released format can never change, or its traces would be refused as altered.
test_the_schema_of_format_1_is_as_it_was_released() {
	xz --decompress --stdout "$ROOT/tests/formats/1/trace.db.xz" >released.db
	sqlite3 made.db ".read $ROOT/schema/001-create.sql"
	local listing="SELECT sql FROM sqlite_schema ORDER BY name"
	expect_output sqlite3 made.db "$listing" <<<"$(sqlite3 released.db "$listing")"
}

test_the_present_format_has_a_kept_trace() {
	make-random-trace t.db 1 1
	local format
	format=$(sqlite3 t.db 'PRAGMA user_version')
	[[ -e $ROOT/tests/formats/$format/trace.db.xz ]] || fail "tests/formats/$format has no trace"
}
