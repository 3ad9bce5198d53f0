# Other people's traces. The expected figures are those of ../shared/data/README.md.
# shellcheck shell=bash
# shellcheck source=tests/lib/import.sh
source "$ROOT/tests/lib/import.sh"

test_wpa_two_disks() {
	needs_data
	import "$DATA/wpa-two-disks.csv"
	expect_sql t.db "SELECT io_type, count(*) FROM disk_io GROUP BY 1" "flush|28 read|116 write|456"
	expect_sql t.db "SELECT count(DISTINCT disk), sum(service_time_ns), sum(busy_time_ns) FROM disk_io" \
		"2|120741474|185943948"
	expect_sql t.db "SELECT count(*) FROM disk_io WHERE instr(path, '\\') OR process IS NOT submitter" 0
	sqlite3 t.db "CREATE TABLE raw (disk, process, tid, path, type, priority, service, io, size, complete, qi, qc)" \
		".import --csv --skip 1 $DATA/wpa-two-disks.csv raw" \
		"CREATE TABLE wpa AS SELECT disk, replace(replace(complete, '.', ''), ',', '') + 0 AS complete,
			replace(replace(io, '.', ''), ',', '') + 0 AS io,
			replace(replace(service, '.', ''), ',', '') + 0 AS service, qi + 0 AS qi, qc + 0 AS qc,
			rowid AS line FROM raw"
	expect_equal "rows that equal WPA's" "$(agreement_with_wpa)" "600|600|592|595"
}

# Ours, beside the file's own rows in order of completion, init and line.
agreement_with_wpa() {
	sqlite3 t.db "SELECT count(*), sum(service = service_time_ns), sum(qi = qd_init), sum(qc = qd_complete)
		FROM (SELECT *, row_number() OVER (ORDER BY complete, io DESC, line) AS id FROM wpa)
		JOIN disk_io ON io_id = id AND complete_time_ns = complete AND io_time_ns = io"
}

test_wpa_boot_with_semicolons() {
	needs_data
	import "$DATA/wpa-boot-semicolons.csv"
	expect_sql t.db "SELECT count(*), sum(busy_time_ns) FROM disk_io" "12225|1531825600"
	expect_sql t.db "SELECT size_bytes, min_offset_bytes, max_offset_bytes FROM disk_io WHERE io_id = 3" \
		"16384|1024|17407"
	expect_sql t.db "SELECT count(min_offset_bytes) FROM disk_io WHERE io_type = 'flush'" 0
	tr -d '.,\r' <"$DATA/wpa-boot-semicolons.csv" >digits.csv
	sqlite3 t.db "CREATE TABLE raw (type, priority, process, init, complete, io, service, size, low, high, qi, qc, disk, n)" \
		".separator ;" ".import --skip 1 digits.csv raw" \
		"CREATE TABLE wpa AS SELECT complete + 0 AS complete, io + 0 AS io, service + 0 AS service,
			qi + 0 AS qi, qc + 0 AS qc, rowid AS line FROM raw"
	expect_equal "rows that equal WPA's" "$(agreement_with_wpa)" "12225|12209|12184|12192"
}

test_wpa_header_only() {
	needs_data
	import "$DATA/wpa-header-only.csv"
	expect_sql t.db "SELECT count(*) FROM disk_io" 0
	expect_sql t.db "SELECT value FROM trace_info WHERE key = 'complete'" 1
}

test_nvme_blktrace() {
	needs_data
	import "$DATA/nvme.blktrace.0"
	expect_sql t.db "SELECT count(*), sum(size_bytes) / 1024, io_type, io_mode, pid, process_name, state, disk, volume
		FROM disk_io GROUP BY 3, 4, 5, 6, 7, 8, 9" "963|3852|read|readahead|21279|NULL|complete|259:0|259:3"
}

test_nvme_blktrace_equals_its_blkparse_text_and_dump() {
	needs_data
	command -v blkparse >/dev/null || skip "blkparse is not installed"
	blkparse -i - -d dump.bin <"$DATA/nvme.blktrace.0" >text.txt
	import "$DATA/nvme.blktrace.0"
	expect_same_import dump.bin
	expect_same_import text.txt
	expect_equal "what was said" "$(cat said)" "Imported 963 I/Os from blkparse into t.db"
}

test_sd_ftrace() {
	needs_data
	import "$DATA/sd-kworker.ftrace.txt"
	expect_output sqlite3 -nullvalue - t.db "SELECT state, count(*), sum(size_bytes), process,
		count(init_time_ns), count(issue_time_ns), count(complete_time_ns) FROM disk_io GROUP BY 1, 4" <<-EOF
			complete|8|69632|kworker/u8:3 (24236)|8|8|8
			partial|2|8192|-|0|0|2
			unfinished|1|24576|kworker/u8:3 (24236)|1|0|0
		EOF
}

test_biosnoop() {
	needs_data
	import "$DATA/biosnoop.txt"
	expect_sql t.db "SELECT io_type, count(*), sum(size_bytes), count(DISTINCT disk) FROM disk_io GROUP BY 1" \
		"write|15|127488|3"
}
