# What recording costs the throughput of PostgreSQL and RocksDB.
# shellcheck shell=bash
"$ROOT/scripts/packages" wide
"$ROOT/tests/lib/fetch-postgresql" "$ROOT/build/postgresql"
bench_fs 4G
chmod a+x "$WORK"
mount_at "$WORK/postgresql" --bind "$ROOT/build/postgresql"
postgresql=$WORK/postgresql/usr/lib/postgresql/15/bin
tar -xf "$ROOT/build/postgresql/cluster.tar" -C "$MNT"
install -d -o 65534 socket
setpriv --reuid=65534 --regid=65534 --clear-groups "$postgresql/postgres" -D "$MNT/cluster" -k "$WORK/socket" -h '' \
	--max_wal_size=256MB 2>server.log &
defer wait $!
defer kill -INT $!
export PGHOST=$WORK/socket PGUSER=postgres
await "PostgreSQL" "$postgresql/pg_isready"
"$postgresql/pgbench" --initialize --scale=20 --quiet 2>/dev/null

measure_pgbench() {
	"$postgresql/pgbench" --client=4 --time="$RUN_SECONDS" --no-vacuum | awk '$1 == "tps" { print $3 }' >>"pgbench.$1"
}

# run_db_bench SAMPLES OPTION...
run_db_bench() {
	db_bench --db="$MNT/rocksdb" --num=1000000 --duration="$RUN_SECONDS" "${@:2}" 2>/dev/null |
		awk '$6 == "ops/sec" { print $5 }' >>"$1"
}

measure_db_bench() {
	run_db_bench "fill.$1" --benchmarks=fillrandom
	run_db_bench "read.$1" --benchmarks=readrandom --use_existing_db
	run_db_bench "sync.$1" --benchmarks=overwrite --use_existing_db --sync
}

interleave $((2 * ROUNDS)) measure_pgbench
interleave "$ROUNDS" measure_db_bench
for load in pgbench:pgbench "fill:db_bench fillrandom" "read:db_bench readrandom" "sync:db_bench overwrite --sync"; do
	show "${load#*:}: untraced" "$(median "${load%:*}.untraced")" /s
	show_beside_untraced "${load#*:}" "${load%:*}" '>= 0.98'
done
