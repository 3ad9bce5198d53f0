# --file-io against strace and the kernel's counts, under pressure, and as explain tells of it.
# shellcheck shell=bash source=tests/lib/disks.sh
source "$ROOT/tests/lib/disks.sh"
PATH=$PATH:$BUILD/tests/live/programs

is_blocked() {
	[[ $(<"/proc/$1/stat") == *") D "* ]]
}

test_cached_reads_are_file_rows_and_no_disk_rows() {
	new_fs ext4 commit=300
	fill "$MNT/cached" 1
	sync -f "$MNT"
	start_recording --file-io
	make-calls reread "$MNT/cached" 100000
	stop_recording
	expect "SELECT count(*) FROM disk_io" 0
	strace -qq -s 0 -e trace=pread64 -P "$MNT/cached" -o calls.txt make-calls reread "$MNT/cached" 100000
	expect "SELECT count(*), sum(size_bytes), sum(cache_hit), sum(disk_count) FROM file_io WHERE io_type = 'read'" \
		"$(awk '{ bytes += $NF } END { printf "%d|%d|%d|0", NR, bytes, NR }' calls.txt)"
	expect_output ioledger summary t.db --table file_io --by io_type --columns count,hit_rate,read_amplification --sort io_type --format csv <<-EOF
		io_type,count,hit_rate_pct,read_amplification
		open,1,,
		read,100000,100.000,0.000
	EOF
}

test_a_real_program_has_the_calls_that_strace_sees() {
	new_fs ext4
	start_recording --file-io
	seq 300 | sed 's/.*/INSERT INTO t VALUES (randomblob(900));/; 1i CREATE TABLE t (x);' |
		strace -qq -y -s 0 -z -o calls.txt sqlite3 "$MNT/app.db"
	stop_recording
	local traced
	traced=$(grep -F "<$MNT" calls.txt | awk -F '(' '
		{ name = $1; sub(/^p/, "", name); sub(/(at|64)$/, "", name); bytes = $0; sub(/.* = /, "", bytes) }
		name ~ /^(read|write)$/ { size[name] += bytes }
		name ~ /^(open|read|write|fsync|fdatasync)$/ { count[name]++ }
		END { for (name in count) printf "%s|%d|%d\n", name, count[name], size[name] }' | sort | paste -sd ' ')
	expect_contains "strace's calls" "$traced" "fdatasync|"
	expect "SELECT io_type, count(*), sum(size_bytes) FROM file_io WHERE process_name = 'sqlite3' AND error IS NULL
		GROUP BY 1 ORDER BY 1" "$traced"
	expect "SELECT sum(disk_written_bytes) FROM file_io WHERE process_name = 'sqlite3'" \
		"$(query "SELECT sum(size_bytes) FROM disk_io_part WHERE process_name = 'sqlite3' AND io_type = 'write'")"
	expect_equal "syncs in explain" "$(ioledger explain t.db --table syncs --format json | jq 'map(.count) | add')" \
		"$(grep -c '^f\(data\)\?sync' calls.txt)"
	echo "measured: SQLite's write amplification is $(ioledger summary t.db --table file_io --by none --columns write_amplification --format csv | tail -n 1)"
}

test_a_flood_of_calls_is_counted_and_costs_no_disk_row() {
	new_fs ext4 commit=300
	fill "$MNT/cached" 1
	sync -f "$MNT"
	start_recording --file-io --buffer 1M
	local recorder
	recorder=$(recorder_pid)
	kill -STOP "$recorder"
	defer kill -CONT "$recorder"
	make-calls reread "$MNT/cached" 50000
	dd if="$MNT/cached" of=/dev/null bs=4k count=200 iflag=direct status=none
	kill -CONT "$recorder"
	ioledger stop --name "$RECORDING" 2>said
	expect_contains warning "$(<said)" "file calls were lost"
	expect "SELECT count(*) + (SELECT value FROM trace_info WHERE key = 'loss.calls' AND value > 0) FROM file_io" $((50001 + 201))
	expect "SELECT count(*), (SELECT value FROM trace_info WHERE key = 'lost_ios') FROM disk_io WHERE io_type = 'read'" "200|0"
	expect_contains warning "$(ioledger summary t.db --table file_io 2>&1)" "the totals of file_io are too low"
}

test_faults_that_cannot_be_placed_are_counted() {
	new_fs ext4
	fill "$MNT/mapped" 25
	remount
	start_recording --file-io
	make-calls contend "$MNT/mapped" 100
	ioledger stop --name "$RECORDING"
	expect "SELECT count(*) FROM disk_io WHERE path = '~/mapped' AND kind = 'data'" 100
	echo "measured: $(query "SELECT count(*) FROM file_io WHERE io_type = 'fault'") of 100 faults were placed"
	# The counter is of the whole machine.
	expect "SELECT count(*) < 100, count(*) + (SELECT value FROM trace_info WHERE key = 'loss.faults_unplaced') >= 100
		FROM file_io WHERE io_type = 'fault'" "1|1"
	expect_failure 0 "may lack up to" ioledger summary t.db --table file_io
}

test_a_call_held_by_a_frozen_file_system_does_not_blame_the_disk() {
	new_fs ext4 commit=300
	local file writer stuck
	exec {file}>"$MNT/log"
	start_recording --file-io
	ioledger mark --name "$RECORDING" thawed
	as quick dd if=/dev/zero bs=1 count=1 status=none >&$file
	ioledger mark --name "$RECORDING" frozen
	defer fsfreeze --unfreeze "$MNT"
	fsfreeze --freeze "$MNT"
	ln -s "$(type -P dd)" held
	./held if=/dev/zero bs=1 count=1 status=none >&$file &
	writer=$!
	await "the write to block" is_blocked $writer
	sleep 1.5
	fsfreeze --unfreeze "$MNT"
	wait $writer
	fsfreeze --freeze "$MNT"
	./held if=/dev/zero bs=2 count=1 status=none >&$file &
	stuck=$!
	exec {file}>&-
	await "the write to block" is_blocked $stuck
	stop_recording
	fsfreeze --unfreeze "$MNT"
	wait $stuck
	expect "SELECT requested_bytes, state, thread_time_ns > 1.5e9, cpu_time_ns < thread_time_ns / 10, waited_count, result
		FROM file_io WHERE process_name = 'held'" "1|complete|1|1|0|1 2|unfinished|NULL|NULL|0|NULL"
	expect_contains headline "$(findings slow-call-disk-idle .headline stalls)" "in one write of $MNT/log, and the disk is not to blame."
	expect_equal "its summary" "$(eval "$(findings slow-call-disk-idle .command stalls) --format json" | jq -r '.[].process')" "held ($writer)"
	expect_equal control "$(ioledger explain stalls t.db --to frozen --format json | jq 'map(select(.name | startswith("slow-call"))) | length')" 0
}

test_a_call_held_by_the_disk_says_so() {
	new_stallable_disk
	local outer=$MNT syncer
	make_fs ext4 "$DISK"
	MNT=$WORK/inner
	mount_at "$MNT" "$DISK"
	start_recording --file-io
	echo entry >"$MNT/log"
	defer fsfreeze --unfreeze "$outer"
	fsfreeze --freeze "$outer"
	ln -s "$(type -P sync)" db
	./db "$MNT/log" &
	syncer=$!
	await "the fsync to block" is_blocked $syncer
	sleep 1
	fsfreeze --unfreeze "$outer"
	wait $syncer
	stop_recording
	expect "SELECT disk_time_ns > 0.9e9, cpu_time_ns < 0.1e9 FROM file_io WHERE io_type = 'fsync'" "1|1"
	expect_contains headline "$(findings slow-call .headline stalls)" "in one fsync of $MNT/log, waiting for the disk."
	expect_equal control "$(findings slow-call-disk-idle .headline stalls)$(findings slow-call-cpu .headline stalls)" ""
	expect_equal "the slowest call" "$(ioledger explain t.db --table calls --format json | jq -r '.[0].process')" "db ($syncer)"
}

test_a_call_starved_of_cpu_does_not_blame_the_disk() {
	new_fs ext4
	fill "$MNT/cached" 64
	start_recording --file-io
	taskset --cpu-list 0 sh -c 'while :; do :; done' &
	local hog=$!
	defer wait $hog
	defer kill $hog
	taskset --cpu-list 0 nice -n 15 dd if="$MNT/cached" of=/dev/null bs=64M count=1 status=none
	stop_recording
	expect "SELECT cache_hit, ready_time_ns > 0.8 * (thread_time_ns - cpu_time_ns), cpu_time_ns < thread_time_ns / 5 FROM file_io
		WHERE io_type = 'read'" "1|1|1"
	expect_contains headline "$(findings slow-call-cpu .headline stalls)" "in one read of $MNT/cached, chiefly waiting for a CPU."
}
