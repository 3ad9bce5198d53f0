# Traces in which very many files or processes are in use at once.
# shellcheck shell=bash
# shellcheck source=tests/lib/analysis.sh
source "$ROOT/tests/lib/analysis.sh"

# expect_as_sql SQL COMMAND...: the command's CSV has the rows that stock SQLite gives.
expect_as_sql() {
	local sql=$1
	shift
	sqlite3 -separator , t.db "$sql" | sort >expected.csv
	ioledger "$@" t.db --format csv | tail -n +2 | sort >got.csv
	[[ -s expected.csv ]] || fail "nothing is selected by: $sql"
	cmp expected.csv got.csv || fail "$*: $(diff expected.csv got.csv | head -n 5)"
}

test_sums_hold_where_the_totals_by_file_have_gaps() {
	make-random-trace t.db 120000 50000
	expect_sql t.db "SELECT count(*) > 0, sum(last_io - first_io + 1) < 120000 FROM file_total_gap" "1|1"
	expect_as_sql "SELECT process_name, path, count(DISTINCT io_id), sum(count), sum(size_bytes) FROM disk_io_part GROUP BY 1, 2" \
		summary --by process_name,path --columns requests,count,size
	expect_as_sql "SELECT file_extension, count(DISTINCT io_id), sum(size_bytes) FROM disk_io_part WHERE io_type = 'read' GROUP BY 1" \
		summary --by file_extension --columns requests,size --type read
	expect_as_sql "SELECT pid, count(DISTINCT io_id) FROM disk_io_part
		WHERE path GLOB '/home/*' OR path IS NULL AND kind = 'journal' GROUP BY 1" \
		summary --by pid --columns requests --path /home --path '[journal]'
	local condition="user = 'ann' OR path GLOB '*7.log'"
	expect_as_sql "SELECT disk, sum(size_bytes) FROM disk_io_part WHERE $condition GROUP BY 1" \
		summary --by disk --columns size --where "$condition"
}

test_a_narrow_selection_reads_only_its_own_names() {
	make-random-trace t.db 30000 50000
	# An id far from the others, as in a snapshot of a recorder that has run for long.
	sqlite3 t.db "INSERT INTO file SELECT id + 3999000000, path || '.far', extension, mount, identity, NULL
			FROM file WHERE id IN (SELECT file FROM io WHERE id < 512);
		UPDATE packed_io_layout SET file_base = file_base + 3999000000 WHERE block = 0"
	expect_sql t.db "SELECT count(*) > 400 FROM disk_io WHERE path GLOB '*.far'" 1
	local rows="io_id BETWEEN 100 AND 400"
	expect_as_sql "SELECT io_id, pid, path, deleted FROM disk_io_part WHERE $rows" \
		export --columns io_id,pid,path,deleted --where "$rows"
	expect_as_sql "SELECT path, sum(size_bytes) FROM disk_io_part WHERE pid = 77 GROUP BY 1" \
		summary --by path --columns size --pid 77 --to 1000
}

# As in a snapshot, which keeps the ids that the recorder gave over weeks.
test_scattered_file_ids_cost_no_more_than_dense_ones() {
	make-random-trace dense.db 60000 50000
	cp dense.db t.db
	local table column
	for table in file:id part:file file_total:file; do
		column=${table#*:} table=${table%:*}
		sqlite3 t.db "UPDATE $table SET $column = -($column * 32 + 5) WHERE $column; UPDATE $table SET $column = -$column"
	done
	sqlite3 t.db "UPDATE packed_io_layout SET file_base = file_base * 32 + 5, file_shift = file_shift - 5,
		file_mask = file_mask << 5, file_unknown_bits = file_unknown_bits << 5"
	local selection
	for selection in --to=0.01 --to=1000; do
		command time -f %M -o dense.kib ioledger export dense.db "$selection" --columns io_id,path,mount,deleted >dense.csv
		command time -f %M -o sparse.kib ioledger export t.db "$selection" --columns io_id,path,mount,deleted >sparse.csv
		cmp dense.csv sparse.csv
		(($(<sparse.kib) < $(<dense.kib) + 16384)) || fail "$(<sparse.kib) KiB, beside $(<dense.kib)"
	done
}

test_the_size_follows_the_ios_and_the_names() {
	make-random-trace few.db 300000 2000
	make-random-trace many.db 300000 16000
	local few many
	few=$(stat -c %s few.db) many=$(stat -c %s many.db)
	((many * 4 < few * 5)) || fail "8 times the files take $many bytes, beside $few"
}

test_each_process_is_stored_once_however_many_take_turns() {
	awk 'BEGIN {
		print "io_id,process_name,pid,io_type,size_bytes,disk,init_time_s,complete_time_s"
		for (i = 0; i < 80000; i++) printf "%d,cc,%d,read,512,sda,%d,%d.5\n", i + 1, i % 40000 + 1, i, i
	}' | make_trace t.db
	expect_sql t.db "SELECT count(*), min(count), max(count) FROM context LEFT JOIN total ON context = id" "40000|2|2"
	expect_as_sql "SELECT pid, sum(size_bytes) FROM disk_io GROUP BY 1" summary --by pid --columns size
	expect_as_sql "SELECT io_id, pid FROM disk_io WHERE io_id BETWEEN 50001 AND 50010" \
		export --columns io_id,pid --from 50000 --to 50010
}
