# Parquet beside CSV and the trace itself: of fio's random reads, and of its sequential writes.
# shellcheck shell=bash
bench_fs
head -c 1G /dev/zero >"$MNT/f"
sync -f "$MNT"
for load in randread write; do
	begin_trace t.db
	random_reads --rw=$load --io_size=4G
	end_trace
	rows=$(sqlite3 t.db 'SELECT count(*) FROM disk_io')
	for ((round = 0; round < ROUNDS; round++)); do
		timed "$load.csv" ioledger export t.db -o out.csv
		timed "$load.parquet" command time -f %M -o kib ioledger export t.db -o out.parquet
	done
	echo "-- $load, $rows I/Os"
	show "Parquet, with $(($(<kib) * 1024 / 1000000)) MB" "$(median "$load.parquet")" s
	show "CSV's time / Parquet's" "$(median "$load.csv") / $(median "$load.parquet")" x '> 1'
	show "Parquet per I/O" "$(stat -c %s out.parquet) / $rows" B
	show "CSV per I/O" "$(stat -c %s out.csv) / $rows" B
	show "Parquet's size / the trace's" "$(stat -c %s out.parquet) / $(stat -c %s t.db)" x '<= 0.5'
	ioledger export t.db --columns process,path,io_type,count,size,disk,io_time -o few.parquet
	show "  with seven columns" "$(stat -c %s few.parquet) / $(stat -c %s t.db)" x
done
