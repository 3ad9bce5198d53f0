# Many files: time and memory should grow in step with their number, or not at all.
# shellcheck shell=bash
bench_fs 8G -N $((ROWS / 9))

for count in $((ROWS / 100)) $((ROWS / 10)); do
	begin_trace "$count.db"
	for ((directory = 0; directory < count / 10000; directory++)); do
		mkdir "$MNT/$directory"
		head -c 10000 /dev/zero | split --bytes=1 --suffix-length=3 - "$MNT/$directory/"
	done
	sync -f "$MNT"
	end_trace
	named=$(sqlite3 "$count.db" "SELECT count(DISTINCT path) FROM disk_io_part WHERE process_name = 'split'")
	show "$count files: with their path and process" "$named" "" "== $count"
	show "$count files: daemon CPU per file" "$(trace_value "$count.db" recorder_cpu_ns) / 1000 / $count" us
	show "$count files: daemon's peak resident size" "$(trace_value "$count.db" recorder_peak_bytes) / 1e6" MB
	timed "$count.summary" ioledger summary "$count.db" --by process,path_tree --format csv
	show "$count files: summary by process and path, per file" "$(<"$count.summary") * 1e6 / $count" us
	rm -r "${MNT:?}"/[0-9]*
done
