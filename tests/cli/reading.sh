# Opening traces, what is said about their health, and SQL.
# shellcheck shell=bash
# shellcheck source=tests/lib/analysis.sh
source "$ROOT/tests/lib/analysis.sh"

test_what_is_no_trace_is_refused() {
	make_sample
	: >empty.db
	sqlite3 other.db "CREATE TABLE t (x)"
	head -c 40 t.db >header.db
	head -c 16384 t.db >pages.db
	head -c -100 t.db >tail.db
	for name in newer altered dropped; do cp t.db $name.db; done
	sqlite3 newer.db "PRAGMA user_version = 99"
	sqlite3 altered.db "DROP VIEW trace_info; CREATE VIEW trace_info AS SELECT 'complete' AS key, 1 AS value"
	sqlite3 dropped.db "DROP TABLE part"
	expect_failure 1 "cannot open missing.db: No such file" ioledger summary missing.db
	expect_failure 1 "not a regular file" ioledger info .
	expect_failure 1 "it is empty" ioledger export empty.db
	expect_failure 1 "ioledger import" ioledger summary rows.csv
	expect_failure 1 "another program's SQLite database" ioledger sql other.db "SELECT 1"
	for name in header pages tail; do
		expect_failure 1 "$name.db is damaged or cut short" ioledger summary $name.db
	done
	expect_failure 1 "has format 99" ioledger annotate newer.db x
	expect_failure 1 "'trace_info' is missing or altered" ioledger summary altered.db
	expect_failure 1 "'part' is missing or altered" ioledger summary dropped.db
}

test_impossible_rows_are_damage() {
	make_sample
	cp t.db far.db
	sqlite3 far.db "UPDATE packed_io SET id = 1 << 40 WHERE id = 6"
	expect_failure 1 "far.db is damaged" timeout 60 ioledger explain far.db
	sqlite3 t.db "PRAGMA writable_schema = ON; UPDATE sqlite_schema SET sql = replace(sql, 'text TEXT NOT', 'text TEXT') WHERE name = 'mark'"
	sqlite3 t.db "UPDATE mark SET text = NULL; PRAGMA writable_schema = ON;
		UPDATE sqlite_schema SET sql = replace(sql, 'text TEXT', 'text TEXT NOT') WHERE name = 'mark'"
	expect_failure 1 "t.db is damaged" ioledger redact t.db -o r.db
}

test_what_a_user_added_is_allowed_but_never_run() {
	make_sample
	sqlite3 t.db "CREATE INDEX mine ON packed_io (w0); ANALYZE;
		CREATE TRIGGER trap AFTER INSERT ON annotation BEGIN DELETE FROM packed_io; END"
	ioledger annotate t.db seen --where 'size_bytes > 5000'
	expect_sql t.db "SELECT count(*), count(annotation) FROM disk_io" "6|4"
}

test_any_file_name_will_do_and_reading_changes_nothing() {
	make_sample
	cp t.db 'file:a b?mode=rw#%41.db'
	expect_output ioledger sql 'file:a b?mode=rw#%41.db' "SELECT count(*) n FROM disk_io" --format csv <<<$'n\n6'
	cmp t.db file:*
	expect_equal "files" "$(find . -name '*.db*' | wc -l)" 2
}

test_the_newest_trace_is_the_default() {
	expect_failure 1 "there is no ioledger-*.db" ioledger summary
	make_sample_named ioledger-20250102-080000.db
	make-random-trace ioledger-20241231-235959.db 10 3
	ioledger summary --by none --columns count --format csv >out 2>said
	expect_equal "summary" "$(cat out)" $'count\n6'
	expect_contains "stderr" "$(cat said)" ioledger-20250102-080000.db
}

test_a_trace_with_no_io() {
	make-random-trace t.db 0 1
	expect_contains "note" "$(ioledger summary t.db 2>&1)" "holds no I/O"
	expect_output csv --by disk --columns count,size --interval 1s <<<"interval_s,disk,count,size_bytes"
	expect_output csv --by none --columns count,size,io_time:p99 <<<$'count,size_bytes,io_time_p99_us\n0,0,'
}

spoil_sample() {
	sqlite3 t.db "INSERT OR REPLACE INTO info VALUES ('complete', 0), ('lost_ios', 1200),
		('loss.ring_full', 1200), ('loss.names', 3), ('loss.owners', 0), ('host', 'vega')"
}

test_every_command_warns_of_a_lossy_or_incomplete_trace() {
	make_sample
	expect_equal "a sound trace" "$(ioledger summary t.db 2>&1 >/dev/null)" ""
	spoil_sample
	for command in "summary t.db" "export t.db" "info t.db" "sql t.db VALUES(1)" "annotate t.db x"; do
		read -ra words <<<"$command"
		said=$(ioledger "${words[@]}" 2>&1 >/dev/null)
		expect_contains "$command" "$said" "t.db is incomplete: its recording was cut short"
		expect_contains "$command" "$said" "t.db lost 1,200 I/Os"
	done
}

# 18,842 writes on sda, and 10 on sdb. The sixth on sda has no completion.
make_trace_with_a_hidden_completion() {
	awk 'BEGIN { print "io_id,process_name,pid,io_type,path,size_bytes,disk,init_time_s,complete_time_s,state"
		for (i = 1; i <= 18852; i++)
			printf "%d,%s,%d,write,/f,4096,%s,%.4f,%s\n", i, i <= 10 ? "few" : "many", 1 + (i > 10), (i > 18842 ? "sdb" : "sda"),
				i / 1000, i == 6 ? ",partial" : sprintf("%.4f,complete", i / 1000 + 0.0005) }' | make_trace t.db
	expect_sql t.db "SELECT count(*) FROM disk_io WHERE state = 'partial'" 1
	sqlite3 t.db "REPLACE INTO info VALUES ('loss.completion_missed', 1)"
}

warns() {
	expect_failure 0 "t.db lost some names, stacks or times" ioledger "$@"
}

is_quiet() {
	ioledger "$@" >/dev/null 2>said
	[[ $(<said) != *warning* ]] || fail "$* warns: $(<said)"
}

test_a_loss_warns_only_where_it_can_change_the_answer() {
	make_trace_with_a_hidden_completion
	is_quiet summary t.db
	is_quiet summary t.db --where "path != '/time/state'"
	is_quiet summary t.db --disk sdb --columns io_time:max
	is_quiet summary t.db --process few --columns size
	is_quiet export t.db --to 2
	is_quiet explain t.db
	is_quiet diff t.db t.db --metric io_time
	is_quiet report t.db -o t.html
	is_quiet sql t.db "SELECT sum(size_bytes), min(init_time_ns) FROM disk_io"
	warns info t.db
	warns gate --baseline t.db --test t.db --max-growth 1
	warns summary t.db --process few
	warns summary t.db --columns io_time:max
	warns summary t.db --where 'qd_init > 0'
	warns sql t.db "WITH slow AS (SELECT io_time_ns AS t FROM disk_io) SELECT max(t) FROM slow"
	sqlite3 t.db "REPLACE INTO info VALUES ('loss.completion_missed', 19)"
	warns summary t.db
	is_quiet summary t.db --columns count,size
}

test_lost_names_stacks_and_calls_warn_those_who_use_them() {
	make_sample
	sqlite3 t.db "REPLACE INTO info VALUES ('loss.binaries', 1), ('loss.calls', 5)"
	is_quiet summary t.db
	is_quiet sql t.db "SELECT count(*) FROM disk_io WHERE path != 'file_io'"
	expect_failure 0 "lost 5 file calls" ioledger sql t.db "SELECT count(*) FROM File_IO"
	expect_failure 2 "did you mean 'io_time_ns'" ioledger sql t.db "SELECT io_time FROM disk_io WHERE path = 'file_io'"
	expect_failure 2 "did you mean 'cpu_time_ns'" ioledger sql t.db "SELECT cpu_time FROM FILE_IO"
	warns summary t.db --by stack
	warns stacks t.db
	sqlite3 t.db "REPLACE INTO info VALUES ('loss.names', 1)"
	is_quiet summary t.db --by disk,io_type
	is_quiet export t.db --columns size,io_time
	is_quiet annotate t.db x --type read
	warns summary t.db
	warns export t.db
	warns annotate t.db x --path /var
}

test_info_explains_losses_and_judges_the_reconciliation() {
	make_sample
	sqlite3 t.db "INSERT INTO reconciliation SELECT id, column1, column2, column3, column4, column5
		FROM device, (VALUES (1, 'reads', 7, 7, 0), (2, 'writes', 9, 7, 2), (3, 'flushes', 4, 7, 2),
		(4, 'discards', NULL, 7, 0)) WHERE name = 'sda';
		INSERT INTO info VALUES ('note.x', 'Times are rounded.'), ('unheard_of', 'kept')"
	expect_contains "warning" "$(ioledger summary t.db 2>&1)" "differ from the kernel's"
	spoil_sample
	said=$(ioledger info t.db | tr -s ' ')
	for line in "Host vega" "Span 20.0 s" "I/Os 6" "State incomplete" "Note Times are rounded." \
		"unheard_of kept" " sdb disk" " 8.000000 s load" " lost_ios 1,200" $' loss.owners 0\n' \
		" loss.ring_full 1,200 I/Os that completed while the ring buffer was full; raise --buffer" \
		" reads 7: equal" " writes 7: within slack; the kernel counted 9" \
		" flushes 7: differs; the kernel counted 4" " discards 7: not counted by the kernel"; do
		expect_contains "info" "$said" $'\n'"$line"
	done
	said=$(ioledger info t.db --format csv)
	for line in lost_ios,1200 diskstats.sda.flushes.verdict,differs mark.2.text,idle; do
		expect_contains "info as CSV" "$said" $'\n'"$line"
	done
}

test_sql_has_percentile_and_regexp() {
	make_sample
	expect_output ioledger sql t.db --format csv "SELECT disk, percentile(io_time_ns, 75) AS p75,
		percentile(size_bytes / 1e4, 0) AS least, percentile(NULL, 5) AS none,
		total(path REGEXP '(?i)\.JPG$|/\d+$') AS n FROM disk_io_part GROUP BY 1;" <<'EOF'
disk,p75,least,none,n
sda,5000000000,0,,2
sdb,4000000000,0.2048,,1
EOF
	expect_failure 1 "from 0 to 100" ioledger sql t.db "SELECT percentile(size_bytes, 101) FROM disk_io"
	expect_failure 1 "must be a number" ioledger sql t.db "SELECT percentile(path, 50) FROM disk_io"
	expect_failure 2 "did you mean 'io_time_ns'" ioledger sql t.db "SELECT io_time FROM disk_io"
	expect_failure 2 "the views are disk_io" ioledger sql t.db "SELECT * FROM diskio"
	expect_failure 2 "the query is missing" ioledger sql t.db
	expect_failure 2 "the query is empty" ioledger sql t.db " "
	expect_failure 2 "--where: the condition is empty" ioledger summary t.db --where ''
	expect_failure 1 "a value of b holds a zero byte" ioledger sql t.db "SELECT x'41004142' AS b"
	expect_failure 2 "two columns are named n" ioledger sql t.db "SELECT 1 AS n, 2 AS n" --format json
}

test_sql_only_reads() {
	make_sample
	cp t.db before
	for query in "DELETE FROM packed_io" "DELETE FROM disk_io" "CREATE TEMP TABLE x (y)" "ATTACH 'new.db' AS n" \
		"VACUUM INTO 'new.db'" "PRAGMA user_version = 2" "COMMIT"; do
		expect_failure 2 "may only read" ioledger sql t.db "$query"
	done
	expect_failure 2 "one SQL statement" ioledger sql t.db "SELECT 1; DELETE FROM io"
	cmp t.db before
	[[ ! -e new.db ]]
}

test_the_manual_lists_every_column() {
	while read -r name; do
		grep -qF "| \`$name\` |" "$ROOT/docs/columns.md" || fail "docs/columns.md lacks $name"
	done < <(ioledger columns --format tsv | tail -n +2 | cut -f 1)
}

# leave_in_log SQL: changes t.db in its log alone, as a recorder that was killed does.
leave_in_log() {
	sqlite3 t.db "PRAGMA journal_mode = WAL" ".dbconfig no_ckpt_on_close on" "$1" >/dev/null
}

# warnings_of COMMAND...
warnings_of() {
	{ ioledger "$@" >/dev/null || true; } 2>&1
}

test_a_trace_without_its_log_says_so() {
	make_sample
	sqlite3 t.db "UPDATE info SET value = 0 WHERE key = 'complete'"
	leave_in_log "INSERT INTO mark (time_ns, text) VALUES (1, 'late')"
	cp t.db copy.db
	ln -s copy.db link.db
	local command words
	for command in summary export info explain stacks 'plot -o x.svg' 'report -o x.html' 'redact -o r.db' 'diff t.db' \
		'gate --max-growth 1 --baseline t.db --test'; do
		read -ra words <<<"$command"
		expect_contains "$command" "$(warnings_of "${words[@]}" copy.db)" "copy.db is incomplete: copy.db-wal is missing"
	done
	expect_contains report "$(<x.html)" "copy.db-wal is missing"
	expect_contains info "$(ioledger info copy.db)" "incomplete: its -wal file is missing"
	expect_contains annotate "$(warnings_of annotate copy.db x)" "copy.db-wal is missing"
	expect_contains sql "$(warnings_of sql link.db 'SELECT 1')" "$(pwd -P)/copy.db-wal is missing"
	expect_contains library "$(example copy.db 2>&1)" "copy.db-wal is missing"
	head -c 16384 t.db >torn.db
	expect_failure 1 "torn.db-wal is missing" ioledger summary torn.db

	expect_contains "with its log" "$(warnings_of annotate t.db x)" "its recording was cut short"
	expect_contains "once annotated" "$(warnings_of summary t.db)" "its recording was cut short"
}

test_a_whole_trace_in_log_mode_misses_no_log() {
	make_sample
	sqlite3 t.db "PRAGMA journal_mode = WAL"
	ioledger annotate t.db x
	expect_equal files "$(echo t.db*)" t.db
	expect_equal warnings "$(warnings_of summary t.db)" ""
}

test_another_reader_is_not_taken_for_a_recorder() {
	make_sample
	leave_in_log "UPDATE info SET value = 0 WHERE key = 'complete'"
	sqlite3 -readonly t.db "SELECT count(*) FROM mark" ".system ioledger annotate t.db seen 2>said"
	expect_contains warning "$(<said)" "its recording was cut short"
	expect_sql t.db "SELECT count(annotation) FROM disk_io" 6
}
