# Parquet files and datasets, as DuckDB reads them.
# shellcheck shell=bash source=tests/lib/fleet.sh
source "$ROOT/tests/lib/fleet.sh"
# shellcheck source=tests/lib/analysis.sh
source "$ROOT/tests/lib/analysis.sh"

engine() {
	duckdb
}

# expect_read QUERY ROWS: with | between cells and spaces between rows.
expect_read() {
	expect_equal "$1" "$(duckdb <<<"$1" | tr '\t' '|' | paste -sd ' ')" "$2"
}

test_every_column_of_every_table_is_read_back() {
	make-random-trace t.db 6000 300 calls waits
	ioledger annotate t.db noted --type flush 2>/dev/null
	expect_rows_read_back t.db disk_io disk_io_part "'disk_io.parquet'"
	expect_rows_read_back t.db file_io file_io "'file_io.parquet'"
	expect_rows_read_back t.db io_wait io_wait "'io_wait.parquet'"
}

test_row_groups_have_true_statistics_and_each_encoding_is_read() {
	make-random-trace t.db 130000 20 steady
	local columns=io_id,init_time_ns,path,size_bytes,min_offset_bytes,seek_distance_bytes,service_time_ns,qd_init,pod
	ioledger export t.db --columns $columns --format parquet | cat >t.parquet
	expect_equal rows "$(duckdb <<<"SELECT $columns FROM 't.parquet'" | sort | cksum)" \
		"$(sqlite3 -separator $'\t' -nullvalue NULL t.db "SELECT $columns FROM disk_io_part" | sort | cksum)"
	expect_read "SELECT DISTINCT compression, split_part(encodings, ', ', 2) FROM parquet_metadata('t.parquet') ORDER BY 2" \
		"ZSTD|DELTA_BINARY_PACKED ZSTD|PLAIN ZSTD|RLE_DICTIONARY"
	local column
	for column in path seek_distance_bytes pod; do
		expect_equal "statistics of $column" \
			"$(duckdb <<<"SELECT row_group_id, stats_min_value, stats_max_value, stats_null_count FROM parquet_metadata('t.parquet') WHERE path_in_schema = '$column' ORDER BY 1")" \
			"$(sqlite3 -separator $'\t' -nullvalue NULL t.db "SELECT place / 120008, min(x), max(x), count(*) - count(x)
				FROM (SELECT $column AS x, row_number() OVER (ORDER BY io_id, merged) - 1 AS place FROM disk_io_part) GROUP BY 1")"
	done
}

test_few_rows_extreme_numbers_and_any_bytes() {
	make_trace t.db <<END
io_id,process_name,io_type,path,size_bytes,disk,file_offset_bytes,init_time_s,complete_time_s
1,"a""b",read,/ü,512,sda,9223372036854775807,1,2
2,,read,$(printf '/bad\xff'),512,sda,0,2,3
END
	set_info t.db started_unix_ns 1700000000000000123
	sqlite3 t.db "UPDATE device SET model = 'Fast 9'"
	ioledger export t.db --host db7 -o t.parquet
	expect_read "SELECT process_name, path, file_offset_bytes, host, disk_model, wall_time_ns, epoch_us(wall_time), typeof(wall_time) FROM 't.parquet' WHERE io_id = 1" \
		'a"b|/ü|9223372036854775807|db7|Fast 9|1700000002000000123|1700000002000000|TIMESTAMP WITH TIME ZONE'
	expect_read "SELECT process_name, path FROM 't.parquet' WHERE io_id = 2" 'NULL|/bad\xff'
	ioledger export t.db --type write -o none.parquet
	expect_read "SELECT count(*), count(path) FROM 'none.parquet'" "0|0"
	make_sample_named u.db
	ioledger export t.db u.db --columns trace,size -o both.parquet
	expect_read "SELECT trace, count(*), count(wall_time), count(disk_model) FROM 'both.parquet' GROUP BY 1 ORDER BY 1" "t.db|2|2|2 u.db|7|0|0"
}

test_the_manuals_queries_agree_with_summary() {
	make_fleet 4
	expect_the_manuals_answers duckdb
	expect_read "SELECT date, count(DISTINCT host), bool_and(date = (wall_time AT TIME ZONE 'UTC')::DATE) FROM 'fleet/disk_io/*/*/*.parquet' GROUP BY 1 ORDER BY 1" \
		"2027-01-01|4|true 2027-01-02|4|true"
}

files_of() {
	(cd "$1" && find . -type f -exec cksum {} + | sort -k3)
}

test_exporting_again_adds_only_what_is_missing() {
	make_fleet 2
	make_sample
	ioledger export t.db --host 'a/b =c' -o fleet
	files_of fleet >before
	cp h1.db copy.db
	expect_contains "the second export" "$(ioledger export h2.db copy.db -o fleet/ 2>&1)" "0, as 0 files. Already there: 2"
	find fleet -path '*disk_io*02/host=h1/*' -delete
	rm -r fleet/io_wait
	ioledger export h1.db h2.db -o fleet/ &
	ioledger export h2.db h1.db -o fleet/
	wait $!
	ioledger export t.db --host 'a/b =c' -o fleet
	files_of fleet | diff before -
	expect_read "SELECT host, date, sum(count) FROM 'fleet/disk_io/*/*/*.parquet' WHERE host LIKE 'a%' GROUP BY ALL" "a/b =c|NULL|6"
}

# snapshot_of FROM END: of a recorder that saw I/O N take from N - 1.5 to N s. It has what ended in that
# time, and what was in flight at its end.
snapshot_of() {
	awk -v from="$1" -v end="$2" 'BEGIN { print "io_id,io_type,size_bytes,disk,state,init_time_s,complete_time_s"
		for (n = from; n <= end + 1; n++) printf "%d,read,%d,sda,%s,%s,%s\n", n, 512 * n, n <= end ? "complete" : "unfinished", n - 1.5 < from ? 0 : n - 1.5 - from, n <= end ? n - from : "" }' |
		make_trace "$1-$2.db"
	sqlite3 "$1-$2.db" "INSERT INTO info VALUES ('host', 'h'), ('recording_started_unix_ns', 1700000000000000000),
		('recording_offset_ns', ${1}000000000), ('started_unix_ns', $((1700000000 + $1))000000000 + $1)"
}

test_overlapping_snapshots_give_each_io_once_in_any_order() {
	local range order
	for range in '2 6' '4 9' '5 7' '9 12' '20 21'; do
		# shellcheck disable=SC2086 # its two words
		snapshot_of $range
	done
	for order in '2-6 4-9 5-7 9-12 20-21' '20-21 9-12 5-7 4-9 2-6' '5-7 2-6 9-12 20-21 4-9 2-6'; do
		rm -rf fleet
		for range in $order; do
			ioledger export "$range.db" -o fleet/ 2>/dev/null
		done
		expect_read "SELECT size_bytes // 512 || if(state = 'complete', '', '?') FROM 'fleet/disk_io/*/*/*.parquet' ORDER BY size_bytes" \
			"2 3 4 5 6 7 8 9 10 11 12 13? 20 21 22?"
	done
}

test_a_trace_that_would_count_twice_is_refused_and_the_rest_are_added() {
	make_fleet 1
	cp h1.db other.db
	set_info other.db started_unix_ns $((BEFORE_MIDNIGHT_NS + 1000))
	cp h1.db later.db
	set_info later.db started_unix_ns $((BEFORE_MIDNIGHT_NS + 5000000000))
	expect_failure 1 "other.db: it overlaps another recording of the same host" ioledger export other.db absent.db later.db -o fleet/
	ioledger export other.db --host twin -o fleet/
	expect_read "SELECT host, sum(count) FROM 'fleet/disk_io/*/*/*.parquet' GROUP BY 1 ORDER BY 1" "h1|4074 twin|2037"
}

test_a_redacted_copy_adds_nothing_whichever_comes_first() {
	make_fleet 1
	ioledger redact h1.db -o hidden.db
	ioledger export hidden.db --host h1 -o fleet/
	ioledger export hidden.db h1.db --host $'caf\xe9' -o fleet/
	expect_read "SELECT host, sum(count) FROM 'fleet/disk_io/*/*/*.parquet' GROUP BY 1 ORDER BY 1" 'caf\xe9|2037 h1|2037'
}

test_nothing_of_a_damaged_trace_is_added() {
	make-random-trace t.db 3000 20 calls
	local page
	page=$(sqlite3 t.db "SELECT pageno - 1, pgsize FROM dbstat WHERE name = 'call' AND pagetype = 'leaf' LIMIT 1 OFFSET 2")
	dd if=/dev/zero of=t.db bs="${page#*|}" seek="${page%|*}" count=1 conv=notrunc status=none
	expect_failure 1 "t.db is damaged" ioledger export t.db -o fleet/
	expect_equal "files left" "$(find fleet -type f)" ""
}

test_mistakes_are_refused_before_anything_is_made() {
	make_sample
	cp t.db u.db
	expect_failure 2 "a dataset takes whole traces" ioledger export t.db --type read -o x/
	expect_failure 2 "a dataset takes whole traces" ioledger export t.db --table io_wait -o x/
	expect_failure 2 "only Parquet is written to" ioledger export t.db --format csv -o x/
	expect_failure 2 "only Parquet holds several traces" ioledger export t.db u.db -o x.csv
	expect_failure 2 "--host is for Parquet" ioledger export t.db --host h -o x.csv
	expect_failure 2 "are for CSV" ioledger export t.db --bom -o x.parquet
	expect_failure 2 "did you mean 'parquet'?" ioledger export t.db --format parqet
	expect_failure 1 "holds no waits" ioledger export t.db --table io_wait -o x.parquet
	expect_equal "files made" "$(find . -name 'x*')" ""
	expect_contains "on a terminal" "$(script -qec 'ioledger export t.db --format parquet' /dev/null || true)" "name a file with -o"
	expect_failure 1 "No space left" ioledger export t.db --format parquet -o /dev/full
}

test_a_dataset_is_as_private_as_its_traces() {
	umask 022
	make_sample
	ioledger export t.db -o private/
	expect_equal "of a private trace" "$(find private -printf '%y%m\n' | sort -u | xargs)" "d700 f600"
	chmod 644 t.db
	ioledger export t.db -o public/
	expect_equal "of a public one" "$(find public -printf '%y%m\n' | sort -u | xargs)" "d755 f644"
}
