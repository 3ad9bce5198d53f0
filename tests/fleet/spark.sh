# The manual's queries in Spark, with a master and two workers on loopback. tests/vm/wide installs it.
# shellcheck shell=bash source=tests/lib/fleet.sh
source "$ROOT/tests/lib/fleet.sh"

export SPARK_LOCAL_IP=127.0.0.1 SPARK_LOCAL_HOSTNAME=127.0.0.1
export PATH=$BUILD/runtimes/pyspark4.1/bin:$PATH

# start_daemon LOG CLASS ARGUMENT...
start_daemon() {
	SPARK_DAEMON_JAVA_OPTS=-Dspark.master.rest.enabled=false spark-class "org.apache.spark.deploy.$2" --host 127.0.0.1 --port 0 --webui-port 0 "${@:3}" >"$1" 2>&1 &
	defer wait $!
	defer kill $!
}

# await_line LOG PATTERN
await_line() {
	local tries
	for ((tries = 0; tries < 600; tries++)); do
		! grep -q "$2" "$1" || return 0
		sleep 0.2
	done
	fail "$(<"$1")"
}

start_cluster() {
	local worker
	export SPARK_WORKER_DIR=$WORK/workers SPARK_LOCAL_DIRS=$WORK/local
	start_daemon master.log master.Master
	await_line master.log ALIVE
	MASTER=$(grep -om1 'spark://127.0.0.1:[0-9]*' master.log)
	for worker in 1 2; do
		start_daemon $worker.log worker.Worker --cores 1 --memory 1g "$MASTER"
	done
	await_line 1.log 'Successfully registered'
	await_line 2.log 'Successfully registered'
}

engine() {
	sed -E "s,(path '|parquet\.\`),&$WORK/," >query.sql
	spark-sql --silent --master "$MASTER" --conf spark.ui.enabled=false --conf spark.sql.shuffle.partitions=4 -f query.sql 2>spark.log || fail "$(tail spark.log)"
}

test_a_hundred_hosts_give_the_answers_of_summary() {
	make_fleet 100
	start_cluster
	expect_the_manuals_answers spark
	expect_equal "workers that ran tasks" "$(grep -l 'Asked to launch executor' 1.log 2.log | wc -l)" 2

	make-random-trace t.db 130000 300 calls waits
	# shellcheck disable=SC2016 # Spark's own quotes
	{
		expect_rows_read_back t.db disk_io disk_io_part 'parquet.`disk_io.parquet`'
		expect_rows_read_back t.db file_io file_io 'parquet.`file_io.parquet`'
		expect_rows_read_back t.db io_wait io_wait 'parquet.`io_wait.parquet`'
	}
}
