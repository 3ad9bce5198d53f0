# Analysis of generated traces of ROWS I/Os and of ten times as many, with 1,000 files and with a million.
# The traces are steady ones, as fio makes. Stock sqlite3 is timed on the smaller ones only.
# shellcheck shell=bash disable=SC2153
sums='sum(count), sum(size_bytes), sum(io_time_ns), sum(service_time_ns)'
columns=count,size,io_time,service_time

# measure NAME COMMAND...: adds samples to NAME and to NAME.kib.
measure() {
	timed "$1" command time -f %M -a -o "$1.kib" "${@:2}"
}

# pivot NAME OPTION...
pivot() {
	measure "$1" ioledger summary t.db --columns $columns --format csv "${@:2}"
}

measure_trace() {
	local rows=$1 round
	for ((round = 0; round < (ROUNDS + 1) / 2; round++)); do
		pivot depth --by io_type,qd_init
		pivot size --by size
		pivot path --by path
		# The trace has 20,000 I/Os a second.
		measure intervals ioledger summary t.db --by none --interval $((rows / 2000000))s
		measure seconds ioledger summary t.db --by none --interval 1s
		measure range ioledger summary t.db --by process --columns size,busy_time:rate --from 100 --to 110
		measure top ioledger summary t.db --ios --sort -io_time --top 5
		pivot whole --by io_type --where 'io_time_ns > 150000'
		pivot decimal --by io_type --where 'io_time_ns > 1.5e5'
		measure explain ioledger explain t.db
		measure columns ioledger summary t.db --by path --format csv \
			--columns size,io_time,queue_time,service_time,busy_time,qd_init,seek_distance,min_offset,file_offset
		node "$ROOT/tests/bench/viewer.js" t.db first | awk '{ print $2 >>$1 }'
	done
	((rows == ROWS)) || return 0
	timed depth.sqlite3 sqlite3 t.db "SELECT io_type, qd_init, $sums FROM disk_io GROUP BY 1, 2"
	timed size.sqlite3 sqlite3 t.db "SELECT size_bytes, $sums FROM disk_io GROUP BY 1"
	timed path.sqlite3 sqlite3 t.db "SELECT path, $sums FROM disk_io_part GROUP BY 1"
}

# show_usage WHAT NAME
show_usage() {
	show "$1, with $(($(sort -g "$2.kib" | tail -n 1) * 1024 / 1000000)) MB" "$(median "$2")" s
}

for files in 1000 1000000; do
	for rows in "$ROWS" $((10 * ROWS)); do
		echo "-- $rows I/Os, $files files"
		mkdir -p "$WORK/$rows.$files" && cd "$_" || exit
		make-random-trace t.db "$rows" "$files" steady
		show "trace per I/O" "$(stat -c %s t.db) / $rows" B '<= 40'
		measure_trace "$rows"
		rm t.db
		for step in "depth:by type and queue depth" "size:by size" "path:by path" "intervals:by 100 intervals" \
			"seconds:by second" "range:10 s of it" "top:the 5 slowest I/Os" "whole:io_time_ns > 150000" \
			"decimal:io_time_ns > 1.5e5" "columns:by path, of the columns that explain reads" explain:explain; do
			show_usage "${step#*:}" "${step%%:*}"
			[[ ! -e ${step%%:*}.sqlite3 ]] ||
				show "  sqlite3 / ioledger" "$(median "${step%%:*}.sqlite3") / $(median "${step%%:*}")" x '>= 20'
		done
		show "explain / the pivot of its columns" "$(median explain) / $(median columns)" x '<= 2'
		show "the viewer's first paint" "$(median first)" s
		((rows == ROWS)) && continue
		for step in first intervals range; do
			show "$step: time / that of a tenth of the I/Os" "$(median $step) / $(median "../$ROWS.$files/$step")" x '<= 2'
		done
	done
done
