# What `ioledger export` writes comes back as the same trace.
# shellcheck shell=bash
# shellcheck source=tests/lib/import.sh
source "$ROOT/tests/lib/import.sh"

test_an_export_is_read_cell_for_cell() {
	import "$SEEDS/export/parts.csv"
	expect_output rows "io_id, count, process, submitter, thread_name, path, deleted, min_offset_bytes, size_bytes,
		disk, volume, priority, flags, error, init_time_ns, volume_time_ns, state, annotation" disk_io_part <<-'EOF'
			1 1 db (7) kworker/0:1 (30) writer /srv/a,"b".db 1 12288 4096 sda sda1 be/4 sync,meta - 100 1500 complete slow
			1 0 =1+1 (9) kworker/0:1 (30) 'quoted /srv/log 0 4096 8192 sda sda1 be/4 sync,meta - 100 1500 complete slow
			2 1 - - - - - 0 512 sda - idle - EIO - - partial -
			3 1 db (7) db (7) writer - - - 512 - dm-0 rt/0 - EIO 400 - complete -
			4 1 jbd2/sda1-8 (20) jbd2/sda1-8 (20) - - - - 0 sda - none preflush - 500 - unfinished stuck
		EOF
	expect_sql t.db "SELECT min_offset_bytes, size_bytes FROM disk_io WHERE io_id = 1" "4096|12288"
	expect_sql t.db "SELECT stack = 'main' || char(10) || 'write' FROM disk_io_part WHERE tid = 8 AND io_id = 1" 1
}

test_an_io_with_neither_end_is_partial() {
	printf '%s\n' disk,issue_time_s,state sda,1.5,unfinished >t.csv
	import t.csv
	expect_output rows "state, issue_time_ns, qd_init" <<<"partial 1500000000 -"
}

test_every_style_of_export() {
	local seed style
	for seed in "$SEEDS"/*/*; do
		import "$seed"
		ioledger annotate t.db '=SUM(1;2), "late"' --where 'io_id = 2'
		cp t.db first.db
		for style in "" "--bom" "--decimal-comma" "--decimal-comma --delimiter=," "--delimiter=|"; do
			# shellcheck disable=SC2086 # several words
			ioledger export first.db --format csv $style >exported
			# The `trace` column is the name that the trace was made under: t.db each time.
			cp first.db t.db
			expect_same_import exported
		done
	done
}

test_parts_find_each_other_after_a_spreadsheet_sorted_them() {
	import "$SEEDS/blkparse/commit.txt"
	ioledger export t.db --format csv >exported
	{ head -n 1 exported && tail -n +2 exported | sort -t, -k2,2r; } >sorted
	expect_same_import sorted
}

test_any_column_that_tells_parts_keeps_them_together() {
	local column before
	import "$SEEDS/blkparse/commit.txt"
	cp t.db first.db
	before=$(rows "io_id, count, pid, size_bytes" disk_io_part)
	for column in io_id count merged; do
		ioledger export first.db --columns "$column,disk,process,size,init_time,complete_time" >exported
		import exported
		expect_output rows "io_id, count, pid, size_bytes" disk_io_part <<<"$before"
	done
}

test_the_wpa_format_keeps_what_it_has_columns_for() {
	local columns="io_id, count, process, tid, io_type, disk, min_offset_bytes, size_bytes, init_time_ns,
		complete_time_ns, service_time_ns, busy_time_ns, qd_init, path" seed before
	for seed in "$SEEDS/blkparse/commit.txt" "$SEEDS/wpa/english.csv"; do
		import "$seed"
		before=$(rows "$columns" disk_io_part)
		ioledger export t.db --format wpa >exported
		import exported
		expect_output rows "$columns" disk_io_part <<<"$before"
	done
}

# An export does not say when its trace ended, on which only an unfinished I/O's busy time depends.
test_random_traces() {
	local count columns before
	for count in 50 5000; do
		rm -f t.db
		make-random-trace t.db "$count" 40
		columns=$(sqlite3 t.db "SELECT group_concat(name) FROM pragma_table_info('disk_io_part') WHERE name != 'busy_time_ns'")
		columns+=", iif(state = 'unfinished', NULL, busy_time_ns)"
		ioledger export t.db --format csv >exported
		before=$(rows "$columns" disk_io_part)
		import exported
		expect_output rows "$columns" disk_io_part <<<"$before"
	done
}
