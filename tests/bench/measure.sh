# What the benchmarks share. Samples are lines of a file named after what they measure.
# shellcheck shell=bash

# bench_fs [SIZE] [MKFS-OPTION...]: ext4 on a new loop device, at MNT.
bench_fs() {
	new_loop "${1:-2G}"
	MNT=$WORK/mnt
	mkfs.ext4 -q -b 4096 -E lazy_itable_init=0,lazy_journal_init=0,nodiscard "${@:2}" "$DISK"
	mount_at "$MNT" -o noatime "$DISK"
}

RANDOM_READS=(--name=load --rw=randread --bs=4k --direct=1 --ioengine=libaio --iodepth=32 --norandommap --eta=never
	--output=/dev/null)

random_reads() {
	fio "${RANDOM_READS[@]}" --filename="$MNT/f" "$@"
}

process_cpu_us() {
	awk '{ sum += $1 } END { printf "%.0f\n", sum / 1000 }' "/proc/$1"/task/*/schedstat
}

# Microseconds that all CPUs have spent on anything, from the time they have not been idle or stolen.
machine_cpu_us() {
	awk -v now="$EPOCHREALTIME" -v cpus="$(nproc)" -v hertz="$(getconf CLK_TCK)" \
		'$1 == "cpu" { printf "%.0f\n", (now * cpus - ($5 + $6 + $9) / hertz) * 1e6 }' /proc/stat
}

disk_reads() {
	read_count "$DISK"
}

calculate() {
	awk "BEGIN { printf \"%.6f\\n\", $1 }"
}

# timed NAME COMMAND...: adds its seconds to the samples of NAME.
timed() {
	local began=$EPOCHREALTIME
	"${@:2}" >/dev/null 2>said || fail "$(<said)"
	calculate "$EPOCHREALTIME - $began" >>"$1"
}

median() {
	sort -g "$1" | awk '{ value[NR] = $1 } END { print (value[int((NR + 1) / 2)] + value[int(NR / 2) + 1]) / 2 }'
}

# added_ratio_range BASE A B: the middle 90% of (A - BASE) / (B - BASE), over resamplings of the rounds.
added_ratio_range() {
	paste "$@" | awk '
		function median(values,    i, j, value) {
			for (i = 2; i <= NR; i++) {
				value = values[i]
				for (j = i; j > 1 && values[j - 1] > value; j--)
					values[j] = values[j - 1]
				values[j] = value
			}
			return (values[int((NR + 1) / 2)] + values[int(NR / 2) + 1]) / 2
		}
		{ base[NR] = $1; a[NR] = $2; b[NR] = $3 }
		END {
			for (sample = 0; sample < 1000; sample++) {
				for (i = 1; i <= NR; i++) {
					round = 1 + int(rand() * NR)
					x[i] = base[round]; y[i] = a[round]; z[i] = b[round]
				}
				print (median(y) - median(x)) / (median(z) - median(x) + 1e-9)
			}
		}' | sort -g | sed -n '50p; 950p' | paste -s
}

# show WHAT VALUE UNIT [TARGET]: TARGET is a comparison, such as '<= 0.5'.
show() {
	awk -v what="$1" -v unit="$3" -v target="${4-}" "BEGIN { value = $2
		printf \"%-58s %10.\" (value >= 100 ? 0 : value >= 1 ? 2 : 3) \"f %-4s\", what, value, unit
		print target ? \"  target \" target (value ${4:-> 0} ? \": met\" : \": MISSED\") : \"\" }"
}

# show_interval BASE A B [UNIT]
show_interval() {
	local min max
	read -r min max < <(added_ratio_range "${@:1:3}")
	show "  its 90% confidence interval, from" "$min" "${4:-x}"
	show "  to" "$max" "${4:-x}"
}

# show_ratio_interval A B
show_ratio_interval() {
	show_interval <(sed 's/.*/0/' "$1") "$1" "$2"
}

trace_value() {
	sqlite3 -readonly "$1" "SELECT value FROM trace_info WHERE key = '$2'"
}

# begin_trace TRACE [OPTION...]
begin_trace() {
	ioledger start --name "$RECORDING" --disk "$DISK" --force -o "$@" 2>said || fail "$(<said)"
	defer ioledger stop --name "$RECORDING"
	# Until the probes' spare twins have gone. The part cost counts that time too.
	sleep 0.7
}

end_trace() {
	ioledger stop --name "$RECORDING" 2>/dev/null
}

# interleave COUNT MEASURE: runs MEASURE untraced, and MEASURE ioledger during a recording.
interleave() {
	local round
	for ((round = 0; round < $1; round++)); do
		((round % 2)) || "$2" untraced
		begin_trace t.db
		"$2" ioledger
		end_trace
		((!(round % 2))) || "$2" untraced
	done
}

# show_beside_untraced WHAT NAME [TARGET]
show_beside_untraced() {
	show "$1: recorded / untraced" "$(median "$2.ioledger") / $(median "$2.untraced")" x "${3-}"
	show_ratio_interval "$2.ioledger" "$2.untraced"
}
