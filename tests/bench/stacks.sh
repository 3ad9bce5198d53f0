# What each mode of --stacks adds to a plain recording, and how often a binary is deleted too soon.
# shellcheck shell=bash
bench_fs
fill "$MNT/f" 512 oflag=direct
modes=(plain kernel fp dwarf)

# metered NAME UNITS COMMAND...: UNITS is a command that counts the work done so far.
metered() {
	local cpu units began=$EPOCHREALTIME
	cpu=$(machine_cpu_us) units=$($2)
	"${@:3}"
	units=$(($($2) - units))
	calculate "$units / ($EPOCHREALTIME - $began)" >>"$1.rate"
	calculate "($(machine_cpu_us) - $cpu) / $units" >>"$1.cpu"
}

pages_written() {
	echo $(($(stat -c %s "$MNT/new") / 4096))
}

buffered_writes() {
	dd if=/dev/zero of="$MNT/new" bs=4k count=131072 conv=fsync status=none
}

for ((round = 0; round < ROUNDS; round++)); do
	for mode in "${modes[@]}"; do
		options=(--stacks="$mode")
		[[ $mode != plain ]] || options=()
		: >"$MNT/new"
		timed "$mode.start" begin_trace t.db "${options[@]}"
		metered "$mode.read" disk_reads random_reads --time_based --runtime="$RUN_SECONDS"
		metered "$mode.write" pages_written buffered_writes
		end_trace
		calculate "$(trace_value t.db recorder_peak_bytes) / 1e6" >>"$mode.memory"
		sqlite3 t.db "SELECT total(value) FROM trace_info WHERE key = 'lost_ios'" >>"$mode.lost_ios"
		sqlite3 t.db "SELECT total(value) FROM trace_info WHERE key GLOB 'loss.stack*'" >>"$mode.lost_stacks"
	done
done

total() {
	awk '{ sum += $1 } END { print sum }' "$1"
}

for mode in "${modes[@]}"; do
	show "$mode: direct reads a second" "$(median "$mode.read.rate")" ""
	show "$mode: machine CPU per read" "$(median "$mode.read.cpu")" us
	show "$mode: buffered writes a second" "$(median "$mode.write.rate")" ""
	show "$mode: machine CPU per write" "$(median "$mode.write.cpu")" us
	show "$mode: start" "$(median "$mode.start")" s
	show "$mode: peak resident size" "$(median "$mode.memory")" MB
	show "$mode: stacks lost in all rounds" "$(total "$mode.lost_stacks")" ""
	show "$mode: I/Os lost in all rounds" "$(total "$mode.lost_ios")" "" '== 0'
done

# Each copy has a build id of its own, so that none can stand in for another.
writer=$ROOT/build/tests/live/programs/writer
for mode in direct buffered; do
	begin_trace t.db --stacks
	for ((round = 0; round < 100; round++)); do
		printf '\4\0\0\0\24\0\0\0\3\0\0\0GNU\0%20d' $round >note
		objcopy --update-section .note.gnu.build-id=note "$writer" brief
		./brief "$MNT/$mode$round" $mode compact
		rm brief
	done
	sync -f "$MNT"
	end_trace
	show "10 $mode writes, then deleted: named, of 100" \
		"$(sqlite3 t.db "SELECT count(DISTINCT path) FROM disk_io_part WHERE stack GLOB '*!main;brief!compact;*' AND kind = 'data'")" ""
done
