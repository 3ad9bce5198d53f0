# Output formats, and where they are written.
# shellcheck shell=bash
# shellcheck source=tests/lib/analysis.sh
source "$ROOT/tests/lib/analysis.sh"

two_rows() {
	ioledger export t.db --from 8 --to 14 --columns process,io_type,size,min_offset,init_time,io_time "$@"
}

test_each_format() {
	make_sample
	expect_output two_rows <<'EOF'
process,io_type,size_bytes,min_offset_bytes,init_time_s,io_time_us
db (10),write,16384,65536,4.000000000,4000000.000
backup (20),read,1048576,1048576,0.000000000,10000000.000
EOF
	expect_equal "tsv" "$(two_rows --format tsv)" "$(two_rows | tr , '\t')"
	expect_equal "decimal comma" "$(two_rows --decimal-comma)" "$(two_rows | tr ,. ';,')"
	expect_contains "comma for both" "$(two_rows --decimal-comma --delimiter ,)" ',65536,"4,000000000",'
	expect_equal "bom" "$(two_rows --bom --delimiter '|')" $'\xef\xbb\xbf'"$(two_rows | tr , '|')"
	expect_output two_rows --format wpa <<'EOF'
Process,IO Type,Size (B),Min Offset,Init Time (s),IO Time (µs)
db (10),Write,16384,0x0000000000010000,4.000000000,4000000.000
backup (20),Read,1048576,0x0000000000100000,0.000000000,10000000.000
EOF
	expect_output two_rows --format json <<'EOF'
[
{"process": "db (10)", "io_type": "write", "size_bytes": 16384, "min_offset_bytes": 65536, "init_time_ns": 4000000000, "io_time_ns": 4000000000},
{"process": "backup (20)", "io_type": "read", "size_bytes": 1048576, "min_offset_bytes": 1048576, "init_time_ns": 0, "io_time_ns": 10000000000}
]
EOF
	expect_output two_rows --format table <<'EOF'
Process      Type       Size  Min Offset   Init Time  IO Time
-----------  -----  --------  ----------  ----------  -------
db (10)      write  16.0 KiB     0x10000  4.000000 s   4.00 s
backup (20)  read   1.00 MiB    0x100000  0.000000 s   10.0 s
EOF
	expect_output ioledger summary t.db --by disk,io_type --disk sdb --columns count --format markdown <<'EOF'
| Disk / Type | Count |
|---|--:|
| sdb | 2 |
| &emsp;write | 2 |
| **Total** | **2** |
EOF
	expect_output ioledger export t.db --pid 99 --format json <<<'[]'
	expect_failure 2 "are for CSV" two_rows --format json --bom
	expect_failure 2 "cannot separate cells" two_rows --delimiter '"'
}

test_a_column_named_twice_is_written_once() {
	make_sample
	expect_output ioledger export t.db --to 6 --columns size,disk,size_bytes <<<$'size_bytes,disk\n4096,sda'
	for command in export "summary --by none"; do
		read -ra words <<<"$command"
		expect_output ioledger "${words[@]}" t.db --to 6 --columns size,size --format json <<<$'[\n{"size_bytes": 4096}\n]'
	done
}

test_the_wpa_format_imports_again() {
	make_sample
	ioledger export t.db --format wpa --disk sda -o wpa.csv
	ioledger import wpa.csv -o again.db
	local query="SELECT process, io_type, path, size_bytes, min_offset_bytes, init_time_ns, service_time_ns
		FROM disk_io WHERE disk = 'sda'"
	expect_equal "rows" "$(sqlite3 again.db "$query")" "$(sqlite3 t.db "$query")"
}

make_hostile_sample() {
	make_sample
	sqlite3 t.db "UPDATE file SET path = CASE path
		WHEN '/var/db/index' THEN '=1+1'
		WHEN '/var/db/wal/001' THEN 'a,\"b\"' || char(10) || 'c' || char(9) || 'd'
		WHEN '/home/ann/photo.jpg' THEN char(27) || '[2J' || char(13, 155, 8238)
		WHEN '/var/db/wal/002' THEN CAST(x'27ff41' AS TEXT)
		WHEN '/home/ann/log' THEN '<b>|*x*[y](z)\' END"
}

paths() {
	ioledger export t.db --columns path,io_id --where 'path NOT NULL' --format "$1"
}

test_hostile_names_stay_text() {
	make_hostile_sample
	expect_output paths csv <<'EOF'
path,io_id
'=1+1,1
"a,""b""
c	d",2
"\x1b[2J\x0d\xc2\x9b\xe2\x80\xae",3
''\xffA,5
<b>|*x*[y](z)\,5
EOF
	expect_equal "wpa" "$(paths wpa | tail -n +2)" "$(paths csv | tail -n +2)"
	expect_output paths tsv <<'EOF'
path	io_id
'=1+1	1
a,"b"\x0ac\x09d	2
\x1b[2J\x0d\xc2\x9b\xe2\x80\xae	3
''\xffA	5
<b>|*x*[y](z)\	5
EOF
	expect_output paths table <<'EOF'
Path                             I/O
-------------------------------  ---
=1+1                               1
a,"b"\x0ac\x09d                    2
\x1b[2J\x0d\xc2\x9b\xe2\x80\xae    3
'\xffA                             5
<b>|*x*[y](z)\                     5
EOF
	expect_output paths markdown <<'EOF'
| Path | I/O |
|---|--:|
| =1+1 | 1 |
| a,"b"\\x0ac\\x09d | 2 |
| \\x1b\[2J\\x0d\\xc2\\x9b\\xe2\\x80\\xae | 3 |
| '\\xffA | 5 |
| &lt;b&gt;\|\*x\*\[y\](z)\\ | 5 |
EOF
	paths json >paths.json
	expect_equal "bytes outside plain ASCII, and markup" "$(tr -d ' -;=?-~\n' <paths.json | wc -c)" 0
	expect_sql t.db "SELECT count(*) FROM json_each(CAST(readfile('paths.json') AS TEXT))
		WHERE value ->> 'path' IN (SELECT d.path FROM disk_io_part d UNION VALUES ('''\xffA'))" 5
}

test_every_way_to_begin_a_formula_is_guarded() {
	make_sample
	expect_output ioledger sql t.db --format csv \
		"SELECT '+a' AS '=x', '-b' AS b, '@c' AS c, char(9) || 'd' AS d, 'e;=1' AS e, -5 AS n, '\"q' AS q" <<'EOF'
'=x,b,c,d,e,n,q
'+a,'-b,'@c,"'	d","e;=1",-5,"""q"
EOF
}

# A reader would end the quotes at a lone one, and take what follows for a formula.
test_tsv_doubles_the_quotes_of_a_cell_that_it_quotes() {
	make_sample
	expect_output ioledger sql t.db --format tsv "SELECT '\"=1&\"a' || char(10) AS q" <<<$'q\n"""=1&""a\\x0a"'
}

test_a_lone_empty_cell_is_no_empty_line() {
	make_sample
	expect_output ioledger sql t.db --format csv "SELECT '' AS a UNION ALL SELECT NULL" <<<$'a\n""\n""'
}

# In CommonMark, an underscore beside punctuation can begin or end emphasis.
test_markdown_spares_an_underscore_only_within_a_word() {
	make_sample
	expect_output ioledger sql t.db --format markdown "SELECT 'a_b=_c_=1_2' AS name" <<'EOF'
| name |
|---|
| a_b=\_c\_=1_2 |
EOF
}

test_the_ending_picks_the_format() {
	make_sample
	for format in csv:csv tsv:tsv json:json markdown:md table:txt; do
		ioledger summary t.db -o "out.${format#*:}"
		expect_output ioledger summary t.db --format "${format%:*}" <"out.${format#*:}"
	done
	ioledger summary t.db -o forced.csv --format json
	cmp forced.csv out.json
	expect_failure 2 "end the name in .csv" ioledger export t.db -o out.xlsx
	expect_failure 2 "cannot write a .XLSX file" ioledger export t.db -o OUT.XLSX
	expect_failure 2 "cannot write a .svg file" ioledger summary t.db -o out.svg
	ioledger stacks t.db -o OUT.SVG
	expect_equal "root element" "$(xmllint --xpath 'local-name(/*)' OUT.SVG)" svg
}

test_the_ending_of_a_format_that_is_not_written_is_refused() {
	make_sample
	local command name words
	for name in x.arrow X.Feather x.orc x.avro x.jsonl x.xml x.yaml x.db x.SQLite x.pftrace x.parquet.gz \
		x.folded x.csv.gz x.csv.ZST x.json.xz x.tsv.bz2 x.zip; do
		expect_failure 2 "cannot write a ." ioledger export t.db -o $name
	done
	for command in 'summary t.db -o' 'info t.db -o' 'explain t.db -o' 'sql t.db VALUES(1) -o' 'stacks t.db -o' 'diff t.db t.db -o' \
		'gate --baseline t.db --test t.db --max-growth 5 -o' 'columns -o' 'presets -o' 'plot t.db -o' 'report t.db -o' \
		'redact t.db -o x.db --key' 'redact t.db -o' 'import rows.csv -o' 'snapshot -o'; do
		read -ra words <<<"$command"
		expect_failure 2 "cannot write a .parquet file" ioledger "${words[@]}" x.parquet
		expect_failure 2 "cannot write a .zst file" ioledger "${words[@]}" x.svg.zst
	done
	expect_failure 2 "a trace is a SQLite database" ioledger redact t.db -o x.CSV
	expect_failure 2 "a trace is a SQLite database" ioledger import rows.csv -o x.etl
	expect_equal "files made" "$(find . -iname 'x.*')" ""

	ioledger export t.db -o chosen.parquet --format csv
	ioledger export t.db -o run.2
	cmp chosen.parquet run.2
	ioledger import run.2 -o run.trace
}

test_output_never_destroys_a_trace_or_an_earlier_result() {
	make_sample
	cp t.db before
	ln -s t.db link.csv
	expect_failure 2 "would destroy it" ioledger export t.db -o t.db
	expect_failure 2 "would destroy it" ioledger summary t.db -o link.csv
	expect_failure 2 "would destroy it" ioledger columns -o before
	cmp t.db before
	echo earlier >out.csv
	expect_failure 2 "unknown column" ioledger export t.db --columns nonsense -o out.csv
	expect_equal "earlier result" "$(cat out.csv)" earlier
	expect_equal "drafts left" "$(find . -name '.ioledger-*')" ""
	expect_failure 1 "cannot write no/out.csv" ioledger export t.db -o no/out.csv
}

test_an_interrupted_command_leaves_no_draft() {
	make_sample
	echo earlier >out.csv
	local signal pid status
	for signal in INT TERM HUP; do
		env --default-signal ioledger sql t.db -o out.csv \
			'WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 1e8) SELECT i FROM n' &
		pid=$! status=0
		until [[ $(find . -name '.ioledger-*' -size +0) ]]; do
			kill -0 "$pid"
			sleep 0.01
		done
		kill "-$signal" "$pid"
		wait "$pid" || status=$?
		expect_equal "ended by" "$(kill -l "$status")" "$signal"
		expect_equal "drafts left by $signal" "$(find . -name '.ioledger-*')" ""
	done
	expect_equal "earlier result" "$(cat out.csv)" earlier
}

to_full_disk() {
	"$@" >/dev/full
}

test_a_failed_write_is_a_failure() {
	make-random-trace t.db 2000 30
	for command in summary export info; do
		expect_failure 1 "No space left on device" to_full_disk ioledger "$command" t.db
	done
	expect_failure 1 "No space left on device" to_full_disk ioledger columns
	expect_failure 1 "No space left on device" to_full_disk ioledger sql t.db 'SELECT 1'
}
