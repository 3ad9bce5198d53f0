# What recording does to the latencies that fio sees, at a fixed 50,000 IOPS.
# shellcheck shell=bash
bench_fs
fill "$MNT/f" 256 oflag=direct

measure_latencies() {
	random_reads --time_based --runtime="$RUN_SECONDS" --cpus_allowed=0 --rate_iops=50000 --lat_percentiles=1 \
		--output-format=json --output=fio.json
	jq '.jobs[0].read.lat_ns.percentile["50.000000"] / 1000' fio.json >>"p50.$1"
	jq '.jobs[0].read.lat_ns.percentile["99.000000"] / 1000' fio.json >>"p99.$1"
}

interleave $((2 * ROUNDS)) measure_latencies
show "untraced: p50" "$(median p50.untraced)" us
show_beside_untraced "p50" p50
show "untraced: p99" "$(median p99.untraced)" us
show_beside_untraced "p99" p99 '<= 1.1'
