# For the tests of --stacks, which run the programs of tests/live/programs.
# shellcheck shell=bash source=tests/lib/disks.sh
source "$ROOT/tests/lib/disks.sh"
export PROGRAMS=$BUILD/tests/live/programs

# expect_stacks FILE <<EOF: the pages written to MNT/FILE by each stack. The frames of the kernel and
# the C library, which vary between machines, are left out.
expect_stacks() {
	expect_output own_frames "path = '~/$1' AND io_type = 'write'" "sum(size_bytes) / 4096"
}

# own_frames CONDITION FIGURE
own_frames() {
	query "SELECT $2, coalesce(stack, 'NULL') FROM disk_io_part WHERE $1 GROUP BY stack" |
		sed -E 's/;kernel!.*//; s/libc\.so\.6![^;]*;?//g; s/;$//' |
		awk -F'|' '{ sum[$2] += $1 } END { for (stack in sum) print sum[stack], stack }' | sort -k2
}

symbolizer_pid() {
	pgrep --parent "$(recorder_pid)" --exact ioledger-stacks
}

parser_pid() {
	pgrep --parent "$(recorder_pid)" --exact ioledger-elf
}

# Until resume_symbolizer, stacks gather in their ring and no binary is opened.
pause_symbolizer() {
	SYMBOLIZER=$(symbolizer_pid)
	kill -STOP "$SYMBOLIZER"
	symbolizer_stopped() { [[ $(ps -o state= -p "$SYMBOLIZER") == T ]]; }
	await "the symbolizer to stop" symbolizer_stopped
}

resume_symbolizer() {
	kill -CONT "$SYMBOLIZER"
}

# await_stored FILE: a row is stored only once its stack has been named.
await_stored() {
	stored() { [[ $(query "SELECT count(*) FROM disk_io_part WHERE path = '~/$1'") != 0 ]]; }
	await "the rows of $1" stored "$1"
}

# in_background PROGRAM ARGUMENT...
in_background() {
	"$@" &
	defer end_jobs
}

end_jobs() {
	jobs -pr | xargs --no-run-if-empty kill -KILL
}

# resume FIFO: returns once a writer has come to its step `pause FIFO`, and lets it go on.
resume() {
	timeout 90 tee "$1" <<<"" >/dev/null || fail "nothing paused at $1"
}

# stop_with_losses COUNTER...: just those are above 0.
stop_with_losses() {
	ioledger stop --name "$RECORDING"
	expect "SELECT replace(key, 'loss.', '') FROM trace_info WHERE value AND (key = 'lost_ios' OR key GLOB 'loss.*')
		AND key NOT IN ('loss.probe_reentries', 'loss.completion_missed') ORDER BY key" "$*"
}
