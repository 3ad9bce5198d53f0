# Real databases that hold themselves up. They need scripts/packages wide, and fetch-postgresql.
# shellcheck shell=bash source=tests/lib/scenes.sh
source "$ROOT/tests/lib/scenes.sh"

# newest_thread NAME: of the victim.
newest_thread() {
	ps -L -o tid=,comm= -p "$VICTIM" | awk -v name="$1" '$2 == name { tid = $1 } END { print tid }'
}

# Polling at await's own rate would take the guest's CPU from the compaction.
has_compacted() {
	sleep 0.5
	grep -q compaction_finished "$MNT/db/LOG"
}

test_rocksdb_puts_wait_behind_their_compaction() {
	local compactor
	new_quick_fs ext4
	local common=(--db="$MNT/db" --compression_type=none --checksum_type=0 --progress_reports=0)
	db_bench "${common[@]}" --benchmarks=filluniquerandom,flush --num=200 --value_size=65536 \
		--write_buffer_size=$((2 << 20)) --disable_wal --disable_auto_compactions >/dev/null
	slow_down
	limit_throughput 32
	local puts=(db_bench "${common[@]}" --benchmarks=overwrite --use_existing_db --file_opening_threads=1 --sync)
	begin_control
	start_real_victim "${puts[@]}" --writes=5 --disable_auto_compactions >/dev/null
	wait "$VICTIM"
	begin_scene
	start_real_victim "${puts[@]}" --benchmark_write_rate_limit=1500 >/dev/null
	await "the compaction" has_compacted
	VICTIM_TID=$(newest_thread db_bench)
	compactor=$(newest_thread rocksdb:low)
	kill "$VICTIM"
	wait "$VICTIM" || (($? == 143))
	end_scene
	CULPRIT="db_bench ($VICTIM)"
	expect_stall db_bench 'writeback|journal_commit|journal_access' "$MNT/db/*.sst"
	expect "SELECT relation, culprit_thread FROM $(victims_waits) ORDER BY wait_time_ns DESC LIMIT 1" "sibling|rocksdb:low ($compactor)"
	expect_first_finding victim_thread,culprit_thread "db_bench ($VICTIM_TID)|rocksdb:low ($compactor)"
}

# run_sql STATEMENT...: in one session.
run_sql() {
	"$POSTGRESQL/psql" --host="$WORK/socket" --username=postgres --no-psqlrc --quiet --tuples-only --no-align \
		--set=ON_ERROR_STOP=1 "${@/#/--command=}"
}

# Only sessions and the checkpointer write, and a session flushes its own commits.
start_postgresql() {
	chmod 755 "$WORK"
	mount_at "$WORK/postgresql" --bind "$BUILD/postgresql"
	POSTGRESQL=$WORK/postgresql/usr/lib/postgresql/15/bin
	mkdir -m 777 socket
	cp "$TIMED_LIBC" timed-libc.so
	cat >>"$MNT/cluster/postgresql.conf" <<-EOF
		listen_addresses = ''
		unix_socket_directories = '$WORK/socket'
		shared_buffers = 64MB
		autovacuum = off
		jit = off
		bgwriter_lru_maxpages = 0
		wal_writer_delay = 10s
	EOF
	spawn server setpriv --reuid=65534 --regid=65534 --clear-groups \
		env LD_PRELOAD="$WORK/timed-libc.so" "$POSTGRESQL/postgres" -D "$MNT/cluster"
	defer wait $!
	defer kill -QUIT $!
	await PostgreSQL run_sql "SELECT 1"
}

# start_commits COUNT: in a new session, until that many or until the file "enough" exists. Sets VICTIM to its backend.
start_commits() {
	rm -f backend
	run_sql "SELECT pg_backend_pid()" "CALL place_orders($1)" >backend &
	session=$!
	await "the session" test -s backend
	VICTIM=$(<backend)
}

test_postgresql_commits_wait_behind_the_checkpointer() {
	local session table
	new_quick_fs ext4
	tar -xf "$BUILD/postgresql/cluster.tar" -C "$MNT"
	slow_down
	prepare_victims
	start_postgresql
	# Each row of history has a page to itself.
	run_sql "CREATE TABLE orders (id int)" "CREATE TABLE history (line text) WITH (fillfactor = 10)" \
		"CREATE PROCEDURE place_orders(count int) LANGUAGE plpgsql AS 'BEGIN FOR id IN 1..count LOOP
			INSERT INTO orders VALUES (id); COMMIT; PERFORM pg_sleep(0.1);
			EXIT WHEN (pg_stat_file(''$WORK/enough'', true)).size IS NOT NULL; END LOOP; END'" \
		"CALL place_orders(1)" "INSERT INTO history SELECT repeat('x', 500) FROM generate_series(1, 1600)"
	table=$MNT/cluster/$(run_sql "SELECT pg_relation_filepath('history')")
	CULPRIT="postgres ($(run_sql "SELECT pid FROM pg_stat_activity WHERE backend_type = 'checkpointer'"))"
	sync -f "$MNT"
	limit_throughput 16
	start_recording
	start_commits 3
	wait "$session"
	begin_scene
	start_commits 600
	run_sql CHECKPOINT
	touch enough
	wait "$session"
	end_scene
	expect_stall postgres 'writeback|journal_commit|journal_access' "$table"
	expect "SELECT DISTINCT role, command_line FROM disk_io_part WHERE path = '$table'" "checkpointer|postgres: checkpointer"
	expect "SELECT DISTINCT role FROM io_wait WHERE pid = $VICTIM" backend
}
