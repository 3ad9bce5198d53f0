# A long recording, and queries over it, beside stock sqlite3.
# shellcheck shell=bash
bench_fs
fill "$MNT/f" 1024 oflag=direct

# recorder_bytes VmRSS|VmHWM: the daemon's size or its peak, less the shared maps that it has touched, plus all of its kernel maps.
recorder_bytes() {
	local pid map kernel=0
	pid=$(recorder_pid)
	while read -r map; do
		kernel=$((kernel + map))
	done < <(grep -l '^map_type' "/proc/$pid/fdinfo/"* | xargs sed -n 's/^memlock:\s*//p')
	awk -v kernel=$kernel -v size="$1:" '$1 == size { peak = $2 } /^Rss(File|Shmem)/ { shared += $2 } END { print (peak - shared) * 1024 + kernel }' "/proc/$pid/status"
}

# record_reads NAME COUNT [FIO-OPTION...]
record_reads() {
	timed "$1.start" ioledger start --name "$RECORDING" --disk "$DISK" -o "$1.db" 2>/dev/null
	defer ioledger stop --name "$RECORDING"
	timed "$1.load" random_reads --io_size=$(($2 * 4096)) "${@:3}"
	show "$1: recorder's memory, kernel maps included" "$(recorder_bytes VmHWM) / 1e6" MB '<= 128'
	timed "$1.stop" end_trace
	show "$1: daemon CPU per I/O, its start included" "$(trace_value "$1.db" recorder_cpu_ns) / 1000 / $2" us
	show "$1: I/Os lost in $(printf %.0f "$(<"$1.load")") s" "$(trace_value "$1.db" lost_ios)" "" '== 0'
}

begin_trace idle.db
sleep 2
show "idle: recorder's memory, kernel maps included" "$(recorder_bytes VmRSS) / 1e6" MB '<= 48'
end_trace
record_reads tenth $((ROWS / 10))
record_reads whole "$ROWS"
show "start" "$(<whole.start)" s '< 1'
show "stop, after $ROWS I/Os" "$(<whole.stop)" s '< 1'
# Some of these wait so long to be issued that stored rows have to be corrected.
record_reads crowded $((ROWS / 10)) --numjobs=128 --thread --io_size=$((ROWS * 4096 / 1280))

# A loop device cannot hold 4,096 requests. An import runs the same ledger and store.
for depth in 32 4096; do
	awk -v rows=$((ROWS / 10)) -v depth=$depth 'BEGIN {
		print "Disk,IO Type,Init Time (us),Complete Time (us)"
		for (i = 0; i < rows; i++)
			printf "0,Read,%d,%d\n", i * 10, i * 10 + 1 + rand() * 20 * depth
	}' >"$depth.csv"
done

sums='sum(count), sum(size_bytes), sum(io_time_ns), sum(service_time_ns)'
columns=count,size,io_time,service_time
for ((round = 0; round < (ROUNDS + 1) / 2; round++)); do
	timed depth.32 ioledger import 32.csv -o depth.db --force
	timed depth.4096 ioledger import 4096.csv -o depth.db --force
	timed pivot.ioledger ioledger summary whole.db --by io_type,qd_init --columns $columns --format csv
	timed pivot.tenth ioledger summary tenth.db --by io_type,qd_init --columns $columns --format csv
	timed pivot.sqlite3 sqlite3 whole.db "SELECT io_type, qd_init, $sums FROM disk_io GROUP BY 1, 2"
	timed size.ioledger ioledger summary whole.db --by size --columns $columns --format csv
	timed size.sqlite3 sqlite3 whole.db "SELECT size_bytes, $sums FROM disk_io GROUP BY 1"
	timed second.ioledger ioledger summary whole.db --by interval --interval 1s --columns $columns --format csv
	timed second.sqlite3 sqlite3 whole.db "SELECT complete_time_ns / 1000000000, $sums FROM disk_io GROUP BY 1"
	timed process.ioledger ioledger summary whole.db --by process,path_tree --columns $columns --format csv
	timed process.sqlite3 sqlite3 whole.db "SELECT process, path, $sums FROM disk_io_part GROUP BY 1, 2"
	timed export.ioledger ioledger export tenth.db
	timed export.sqlite3 sqlite3 -csv tenth.db "SELECT * FROM disk_io_part"
done
speedup() {
	echo "$(median "$1.sqlite3") / $(median "$1.ioledger")"
}
show "import at depth $(sqlite3 depth.db 'SELECT CAST(avg(qd_init) AS INT) FROM disk_io'): time / that at 32" "$(median depth.4096) / $(median depth.32)" x
show "pivot by type and queue depth: sqlite3 / ioledger" "$(speedup pivot)" x '>= 5'
show "the same pivot: time, whole / tenth" "$(median pivot.ioledger) / $(median pivot.tenth)" x
show "pivot by size: sqlite3 / ioledger" "$(speedup size)" x '>= 5'
show "pivot by second: sqlite3 / ioledger" "$(speedup second)" x '>= 5'
show "summary by process and path: sqlite3 / ioledger" "$(speedup process)" x '>= 50'
show "CSV export of the tenth: sqlite3 / ioledger" "$(speedup export)" x '>= 2'
