# A fleet's traces, and what engines must make of them. The caller defines `engine`, which runs the
# SQL on its stdin and prints rows with tabs between the cells.
# shellcheck shell=bash

duckdb() {
	node "$ROOT/tests/web/duckdb.js"
}

# 2027-01-01 23:59:59.95 UTC, so that a trace of 2,000 I/Os passes midnight.
BEFORE_MIDNIGHT_NS=1798847999950000000

# set_info TRACE KEY SQL-VALUE
set_info() {
	sqlite3 "$1" "INSERT OR REPLACE INTO info VALUES ('$2', $3)"
}

# make_fleet COUNT: hN.db, and all of them in fleet/. Odd and even hosts have disks of other models, and h2 lost I/O.
make_fleet() {
	local i
	for ((i = 1; i <= $1; i++)); do
		make-random-trace "h$i.db" $((2000 + 37 * i)) $((20 + i % 7)) waits
		sqlite3 "h$i.db" "INSERT OR REPLACE INTO info VALUES ('host', 'h$i'), ('started_unix_ns', $BEFORE_MIDNIGHT_NS),
			('lost_ios', $((i == 2))), ('loss.probe_reentries', 1); UPDATE device SET model = name || '-$((i % 2))' WHERE is_disk"
	done
	ioledger export h*.db -o fleet/
}

# manual_block LANGUAGE NUMBER
manual_block() {
	awk -v fence='```'"$1" -v wanted="$2" '/^```/ { inside = $0 == fence && ++count == wanted; next } inside' "$ROOT/docs/fleet.md"
}

# expect_answer LANGUAGE NUMBER <<EOF: of that query of the manual, in any order.
expect_answer() {
	sort >expected.tsv
	[[ -s expected.tsv ]] || fail "query $2 is expected to give nothing"
	{ manual_block "$1" 1 && manual_block sql "$2"; } | engine | sort | diff expected.tsv - || fail "query $2 gives other rows"
}

# As the engines print it.
summary_rows() {
	ioledger summary --format tsv "$@" 2>/dev/null | awk -F'\t' -v OFS='\t' 'NR > 1 { for (i = 1; i <= NF; i++) if ($i == "") $i = "NULL"; print }'
}

# microseconds_as_ns COLUMN
microseconds_as_ns() {
	awk -F'\t' -v OFS='\t' -v at="$1" '{ sub(/\./, "", $at); sub(/^0+/, "", $at); print }'
}

# expect_the_manuals_answers LANGUAGE
expect_the_manuals_answers() {
	local parity
	expect_answer "$1" 1 <<<$'h2\tlost_ios'
	summary_rows h*.db --table io_wait --where "relation = 'other'" --by culprit_name,process_name,trace --columns wait_time,count |
		sed 's/\.db\t/\t/' | microseconds_as_ns 4 | expect_answer "$1" 2
	for parity in 0:02468 1:13579; do
		# shellcheck disable=SC2086 # a glob
		summary_rows h*[${parity#*:}].db --type read,write --by disk,io_type --columns count,io_time:p99 | sed "s/\t/-${parity%:*}\t/"
	done | microseconds_as_ns 4 | expect_answer "$1" 3
	summary_rows h*.db --type write --where 'path NOT NULL' --by path --columns size,trace:distinct | expect_answer "$1" 4
	expect_equal "a fifth query" "$(manual_block sql 5)" ""
}

# expect_rows_read_back TRACE TABLE VIEW SOURCE: every column of the view, as the engine reads it from SOURCE.
expect_rows_read_back() {
	local columns
	columns=$(sqlite3 "$1" "SELECT group_concat(name) FROM pragma_table_info('$3')")
	ioledger export "$1" --table "$2" -o "$2.parquet"
	sqlite3 -readonly -separator $'\t' -nullvalue NULL "$1" "SELECT * FROM $3" | sort >expected.tsv
	[[ -s expected.tsv ]] || fail "$3 has no rows"
	engine <<<"SELECT t.${columns//,/,t.} FROM $4 t;" | sort >read.tsv
	cmp -s expected.tsv read.tsv || fail "$2 is read otherwise: $(diff expected.tsv read.tsv | sed -n '2p; $p')"
}
