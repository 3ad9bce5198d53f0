# What recording waits adds to a recording without them: for each I/O, and for each context switch.
# shellcheck shell=bash
bench_fs
fill "$MNT/f" 256 oflag=direct

# cpu_per_read NAME FIO-OPTION...: pinned, so that the scheduler cannot decide it.
cpu_per_read() {
	local cpu reads
	cpu=$(machine_cpu_us) reads=$(disk_reads)
	random_reads --time_based --runtime="$RUN_SECONDS" --cpus_allowed=0 "${@:2}"
	calculate "($(machine_cpu_us) - $cpu) / ($(disk_reads) - $reads)" >>"$1"
}

# Both ends share a CPU, so that a switch is as cheap as it can be.
time_switches() {
	taskset -c 0 perf bench --format simple sched pipe --loop 200000 | tail -n 1 >>"$1"
}

for ((round = 0; round < 3 * ROUNDS; round++)); do
	time_switches untraced.pipe
	for waits in $( ((round % 2)) && echo with without || echo without with); do
		if [[ $waits == with ]]; then begin_trace t.db; else begin_trace t.db --no-waits; fi
		time_switches "$waits.pipe"
		cpu_per_read "$waits.deep"
		cpu_per_read "$waits.single" --ioengine=psync --iodepth=1
		end_trace
	done
	for load in deep single; do
		calculate "$(tail -n 1 with.$load) - $(tail -n 1 without.$load)" >>added.$load
	done
	calculate "$(tail -n 1 with.pipe) / $(tail -n 1 untraced.pipe)" >>ratio.pipe
done

# show_median_interval SAMPLES UNIT
show_median_interval() {
	sed 's/.*/0/' "$1" >zeros
	sed 's/.*/1/' "$1" >ones
	show_interval zeros "$1" ones "$2"
}

show "libaio at depth 32: CPU per I/O, with --no-waits" "$(median without.deep)" us
show "  added by waits" "$(median added.deep)" us '<= 0.3'
show_median_interval added.deep us
show "One read at a time: CPU per I/O, with --no-waits" "$(median without.single)" us
show "  added by waits" "$(median added.single)" us '<= 0.3'
show_median_interval added.single us
show "perf bench sched pipe: a round trip, untraced" "$(median untraced.pipe) * 5" us
show "  recorded / untraced" "$(median ratio.pipe)" x '<= 1.05'
show_median_interval ratio.pipe x
