# The viewer in Chromium, with all six graphs, beside one GROUP BY in stock sqlite3.
# TRACE may name a recording to use; otherwise one of ROWS reads is made.
# shellcheck shell=bash
if [[ -z ${TRACE-} ]]; then
	bench_fs
	fill "$MNT/f" 1024 oflag=direct
	begin_trace t.db
	random_reads --io_size=$((ROWS * 4096))
	end_trace
	TRACE=t.db
fi

sums='sum(count), sum(size_bytes), avg(io_time_ns), max(io_time_ns), sum(service_time_ns), sum(busy_time_ns)'
for ((round = 0; round < (ROUNDS + 1) / 2; round++)); do
	timed first.sqlite3 sqlite3 "$TRACE" "SELECT process, path, $sums FROM disk_io_part GROUP BY 1, 2"
	timed type.sqlite3 sqlite3 "$TRACE" "SELECT io_type, $sums FROM disk_io GROUP BY 1"
	timed size.sqlite3 sqlite3 "$TRACE" "SELECT size_bytes, $sums FROM disk_io GROUP BY 1"
	timed depth.sqlite3 sqlite3 "$TRACE" "SELECT qd_init, io_type, $sums FROM disk_io GROUP BY 1, 2"
	node "$ROOT/tests/bench/viewer.js" "$TRACE" | awk '{ print $2 >>$1 }'
done

# compare WHAT STEP QUERY MAXIMUM
compare() {
	show "$1, $(printf '%.2f s beside %.1f s' "$(median "$2")" "$(median "$3.sqlite3")")" "$(median "$2") / $(median "$3.sqlite3")" x "<= $4"
}
compare "first paint" first first 0.3
compare "zoom to 90%" wide first 0.3
compare "zoom to 1%" narrow first 0.03
compare "regroup by type" type type 0.3
compare "regroup by size" size size 0.3
compare "regroup by depth and type" depth depth 0.3
show "zoom to 1%: times faster than first paint" "$(median first) / $(median narrow)" x '>= 10'
