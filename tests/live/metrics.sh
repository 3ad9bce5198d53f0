# What --metrics-listen serves, as Prometheus itself reads it.
# shellcheck shell=bash source=tests/lib/disks.sh
source "$ROOT/tests/lib/disks.sh"

need_prometheus() {
	"$ROOT/tests/lib/fetch-prometheus" "$BUILD/prometheus"
	PATH=$BUILD/prometheus/usr/bin:$PATH
}

# serve NAME OPTION...: a recorder of DISK on a free port of loopback. Sets ADDRESS.
serve() {
	ioledger start --name "$RECORDING$1" --disk "$DISK" --metrics-listen 0 "${@:2}"
	defer ioledger stop --name "$RECORDING$1"
	ADDRESS=$(ioledger status --name "$RECORDING$1" | sed -n 's|^Metrics *http://\(127.0.0.1:[0-9]*\)/metrics$|\1|p')
	[[ $ADDRESS ]] || fail "status gives no address on loopback"
}

fetch() {
	curl --silent --show-error --fail --noproxy '*' "$@"
}

# total PATTERN: the sum of the samples whose line begins so.
total() {
	fetch "http://$ADDRESS/metrics" | awk -v pattern="^$1" '$0 ~ pattern { sum += $NF } END { printf "%.0f\n", sum }'
}

total_is() {
	[[ $(total "$1") == "$2" ]]
}

expect_clean() {
	local said
	said=$(fetch "http://$1/metrics" | promtool check metrics 2>&1) || fail "promtool: $said"
	expect_equal "promtool's remarks" "$said" ""
}

# start_prometheus TARGET...
start_prometheus() {
	local targets
	printf -v targets '"%s",' "$@"
	cat >prometheus.yml <<-END
		global: {scrape_interval: 200ms}
		rule_files: [$ROOT/docs/prometheus/alerts.yml]
		scrape_configs: [{job_name: ioledger, static_configs: [{targets: [${targets%,}]}]}]
	END
	prometheus --config.file=prometheus.yml --storage.tsdb.path=data --web.listen-address=127.0.0.1:0 2>prometheus.log &
	defer wait $!
	defer kill $!
	await "Prometheus" grep -q 'ready to receive' prometheus.log
	PROMETHEUS=$(sed -n 's/.*msg="Listening on" address=\(127.0.0.1:[0-9]*\).*/\1/p' prometheus.log)
}

# promql QUERY [JQ-FILTER]: by default, the values.
promql() {
	fetch "http://$PROMETHEUS/api/v1/query" --data-urlencode "query=$1" | jq -r ".data.result[] | ${2:-.value[1]}"
}

promql_is() {
	[[ $(promql "$1") == "$2" ]]
}

# In the order of kernel_figures, over every recorder.
prometheus_figures() {
	local empty='sum(ioledger_empty_writes_total)' query
	for query in "$1_ios_total{type='read'})" "$1_bytes_total{type='read'})" \
		"$1_ios_total{type=~'write|zeroes'}) + $empty" "$1_bytes_total{type=~'write|zeroes'})" \
		"$1_ios_total{type='discard'})" "$1_bytes_total{type='discard'})" "$1_ios_total{type='flush'})"; do
		promql "sum(ioledger_$query"
	done | xargs
}

# Only what moved while the recorders were starting may fall on either side.
kernel_agrees() {
	local i counted now
	read -ra counted <<<"$1"
	read -ra now < <(kernel_figures)
	((${#counted[@]} == 7)) || return 1
	for i in {0..6}; do
		((now[i] - after_start[i] <= counted[i] && counted[i] <= now[i] - before_start[i])) || return 1
	done
}

test_prometheus_joins_two_recorders_and_agrees_with_the_kernel() {
	need_prometheus
	new_loop
	local raw=$DISK figures
	new_loop
	RECORDED=("$raw" "$DISK") MNT=$WORK/mnt
	read -ra before_start < <(kernel_figures)
	serve -files --keep 5s --metrics-path "$MNT/db" --metrics-path "$MNT/db/log/"
	local files=$ADDRESS
	DISK=$raw serve -raw -o t.db
	read -ra after_start < <(kernel_figures)
	DEVICE=$DISK new_fs ext4
	mkdir "$MNT/db" "$MNT/db/log" "$MNT/dbx"
	start_prometheus "$files" "$ADDRESS"

	quiet_fio reader --filename="$raw" --rw=randread --direct=1 --ioengine=libaio --iodepth=8 --bs=4k --io_size=8M
	blkdiscard --force --length 4M "$raw" 2>/dev/null
	quiet_fio logger --filename="$MNT/db/log/wal" --rw=write --bs=8k --size=400k --fsync=1
	fill "$MNT/db/table" 3
	fill "$MNT/dbx/other" 2
	local name names=('say "hi"' 'back\slash' $'new\nline' $'\xff\xfe' '"} 1' $'\e[2J' 'é,a=b')
	for name in "${names[@]}"; do
		as "$name" dd if=/dev/zero of="$raw" bs=4k count=3 oflag=direct status=none
	done
	umount "$MNT"
	agrees() {
		figures=$(prometheus_figures disk)
		kernel_agrees "$figures" && [[ $(prometheus_figures process) == "$figures" ]]
	}
	(await "the totals" agrees) || fail "Prometheus has $(prometheus_figures disk); the kernel went from ${before_start[*]} to $(kernel_figures)"
	echo "measured: Prometheus and /proc/diskstats both have $(prometheus_figures disk)"
	expect_equal "recorders" "$(promql 'count(count by (instance) (ioledger_disk_ios_total))')" 2
	expect_equal "fio's reads" "$(promql "ioledger_process_ios_total{process='reader',type='read',instance='$ADDRESS'}")" 2048
	expect_equal "its cgroup" "$(promql "ioledger_process_ios_total{process='reader',instance='$ADDRESS',type='read'}" .metric.cgroup)" \
		"$(sed -n 's/^0:://p' /proc/self/cgroup)"
	expect_equal "bytes by path" "$(promql "sort(ioledger_path_bytes_total{type='write',path!=''})" '.metric.path + " " + .value[1]' | xargs)" \
		"$MNT/db/log 409600 other 2097152 $MNT/db 3145728"
	expect_equal "odd names" "$(promql "ioledger_process_bytes_total{instance='$ADDRESS',type='write'} == 12288" .metric.process | sort)" \
		"$(printf '%s\n' 'say "hi"' 'back\slash' 'new\x0aline' '\xff\xfe' '"} 1' '\x1b[2J' 'é,a=b' | sort)"
	expect_clean "$files"
	expect_clean "$ADDRESS"

	local query query_count=0
	await "two scrapes" promql_is 'min(count_over_time(ioledger_disk_ios_total[1m])) > bool 1' 1
	while read -r query; do
		[[ $(promql "$query") ]] || fail "no answer to the manual's query: $query"
		query_count=$((query_count + 1))
	done < <(awk '/^```promql/ { within = 1; next } within && /^```/ { within = 0; print "" } within { printf "%s ", $0 }' "$ROOT/docs/metrics.md")
	((query_count >= 4)) || fail "the manual has only $query_count queries"

	local busy_s timed
	timed=$(promql "sum(ioledger_disk_latency_seconds_count{instance='$ADDRESS'})")
	busy_s=$(promql "sum(ioledger_disk_busy_seconds_total{instance='$ADDRESS'})")
	ioledger stop --name "$RECORDING-raw"
	# Only a trace can take back the busy time of a request whose completion the kernel hid.
	expect "SELECT sum(busy_time_ns) > 0, abs(sum(busy_time_ns) - $busy_s * 1e9) < 1000 OR max(complete_time_ns IS NULL),
		count(io_time_ns) FROM disk_io" "1|1|$timed"
}

test_the_example_alerts_fire_when_they_should() {
	need_prometheus
	promtool check rules "$ROOT/docs/prometheus/alerts.yml"
	promtool test rules "$ROOT/tests/live/alerts.yml"
}

test_series_are_capped_and_losses_are_counted() {
	new_loop
	serve "" --keep 1s --metrics-series 8 --buffer 16K
	local i pid
	for i in {1..20}; do
		as "writer$i" dd if=/dev/zero of="$DISK" bs=4k count=1 oflag=direct status=none
		let_recorder_catch_up
	done
	await "the writes" total_is 'ioledger_process_ios_total.*"write"' 20
	(($(fetch "http://$ADDRESS/metrics" | grep -c '^ioledger_process_ios_total') <= 8)) || fail "there are too many series"
	(($(total "ioledger_process_ios_total.disk=.${DISK##*/}.,type=.write.,process=.other.,cgroup=.other.") >= 14)) ||
		fail "the rest are not counted as other"
	pid=$(recorder_pid)
	kill -STOP "$pid"
	small_writes 3000
	kill -CONT "$pid"
	await "every write to be counted or lost" total_is 'ioledger_(disk_ios_total.*"write"|lost_ios_total)' 3020
	(($(total ioledger_lost_ios_total) > 0)) || fail "nothing was lost"
	expect_equal "what the losses lose" "$(fetch "http://$ADDRESS/metrics" | sed -n 's/.*loses="\(.*\)".*/\1/p' | sort -u | xargs)" \
		"calls details ios nothing waits"
	expect_equal "the cause" "$(total 'ioledger_losses_total.cause="ring_full"')" "$(total ioledger_lost_ios_total)"
}

test_a_stuck_request_shows_before_it_completes() {
	new_stallable_disk
	serve "" --keep 5s
	defer fsfreeze --unfreeze "$MNT"
	fsfreeze --freeze "$MNT"
	dd if=/dev/zero of="$DISK" bs=4k count=1 oflag=direct status=none &
	is_stuck() { (($(total 'ioledger_disk_oldest_in_flight_seconds.*"write"') >= 2)); }
	await "the stuck write" is_stuck
	# A snapshot holds the write as unfinished, and must not have it counted twice.
	ioledger snapshot --name "$RECORDING" -o snapshot.db
	fsfreeze --unfreeze "$MNT"
	wait $!
	await "its completion" total_is 'ioledger_disk_latency_seconds_count.*"write"' 1
	expect_equal "writes within 1 s" "$(total 'ioledger_disk_latency_seconds_bucket.*"write",le="1"')" 0
	expect_equal "the oldest in flight" "$(total ioledger_disk_oldest_in_flight_seconds)" 0
}

test_a_stuck_thread_shows_before_it_wakes_and_then_names_its_culprit() {
	need_prometheus
	new_fs ext4
	serve -none --keep 5s --no-waits
	local without=$ADDRESS frozen='.reason="frozen",process='
	serve "" --keep 5s
	write_while_frozen held
	is_stuck() { (($(total "ioledger_waiter_oldest_wait_seconds$frozen.held") >= 2)); }
	await "the stuck thread" is_stuck
	ioledger snapshot --name "$RECORDING" -o snapshot.db
	expect_equal "its waits so far" "$(total "ioledger_waiter_waits_total$frozen.held")" 0
	fsfreeze --unfreeze "$MNT"
	wait $!
	await "its end" total_is "ioledger_waiter_waits_total$frozen.held" 1
	(($(total "ioledger_culprit_wait_seconds_total$frozen.fsfreeze") >= 2)) || fail "fsfreeze is not the culprit"
	await "the gauge" total_is ioledger_waiter_oldest_wait_seconds 0
	expect_clean "$ADDRESS"
	expect_equal "mentions of waits with --no-waits" "$(fetch "http://$without/metrics" | grep -c wait)" 0
}

test_a_stuck_request_shows_while_the_trace_is_stuck_too() {
	new_stallable_disk
	serve "" -o "$MNT/t.db"
	defer fsfreeze --unfreeze "$MNT"
	small_writes 10
	fsfreeze --freeze "$MNT"
	ioledger mark --name "$RECORDING" "this needs a commit"
	dd if=/dev/zero of="$DISK" bs=4k count=1 oflag=direct status=none &
	is_stuck() { (($(total 'ioledger_disk_oldest_in_flight_seconds.*"write"') >= 4)); }
	await "the stuck write" is_stuck
	fsfreeze --unfreeze "$MNT"
	wait $!
	ioledger stop --name "$RECORDING"
	expect_sql "$MNT/t.db" "SELECT count(*), (SELECT count(*) FROM mark) FROM disk_io WHERE process_name = 'dd' AND io_type = 'write'" "11|1"
}

test_mistakes_are_refused_and_idle_clients_hold_nothing_up() {
	new_loop
	local start=(ioledger start --name "second-$RECORDING" --disk "$DISK" -o second.db)
	expect_failure 2 "not an address and port" "${start[@]}" --metrics-listen 127.0.0.1
	expect_failure 2 "need --metrics-listen" "${start[@]}" --metrics-path /
	expect_failure 2 "plain absolute path" "${start[@]}" --metrics-listen 0 --metrics-path no/such
	expect_failure 2 "--metrics-series" "${start[@]}" --metrics-listen 0 --metrics-series 1
	serve "" -o t.db
	expect_failure 1 "$ADDRESS is in use" "${start[@]}" --metrics-listen "$ADDRESS"
	[[ ! -e second.db ]] || fail "a refused recording left a trace"
	expect_failure 22 404 fetch "http://$ADDRESS/"
	expect_failure 22 405 fetch --data x "http://$ADDRESS/metrics"
	exec 7<>"/dev/tcp/${ADDRESS/://}"
	printf 'GET /met' >&7
	fill "$DISK" 1 oflag=direct
	await "the write" total_is 'ioledger_disk_bytes_total.*"write"' 1048576
	ioledger stop --name "$RECORDING"
	expect_failure 7 "connect" fetch "http://$ADDRESS/metrics"
}
