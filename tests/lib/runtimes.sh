# For the tests of stacks that run the programs of tests/live/runtimes.
# shellcheck shell=bash source=tests/lib/stacks.sh
source "$ROOT/tests/lib/stacks.sh"
SOURCES=$ROOT/tests/live/runtimes

# build_go GO NAME [OPTION...]: a NAME with "cgo" in it is linked by the system's linker.
build_go() {
	local sources=("$SOURCES/writer.go") cgo=0
	[[ $2 != *cgo* ]] || sources+=("$SOURCES/cgo.go") cgo=1
	env -u GOROOT GOCACHE="$BUILD/go-cache" GOFLAGS= GOTOOLCHAIN=local CGO_ENABLED=$cgo CC=gcc \
		"$1" build -o "$2" "${@:3}" "${sources[@]}"
}

# expect_go_stacks PROGRAM...: in both modes, each has the stacks that Go's runtime printed.
expect_go_stacks() {
	local mode program
	new_fs ext4
	for mode in dwarf fp; do
		start_recording --stacks=$mode
		for program; do
			"./$program" "$MNT/$program-$mode" 2>"$program.stacks"
		done
		stop_recording
		for program; do
			own_frames "path = '~/$program-$mode' AND io_type = 'write'" "sum(size_bytes) / 4096" >found
			expect_equal "stacks that end in $program's system call" "$(grep -Ec "!syscall\.write;.*Syscall6?$" found)" 3
			expect_equal "$program with $mode" "$(sed -E "s/$program!//g; s/;syscall\..*//" found | sort)" "$(sort "$program.stacks")"
		done
	done
}

# frames_of FILE PATTERN: the pages written by each stack, with only the frames that match.
frames_of() {
	own_frames "path = '~/$1' AND io_type = 'write'" "sum(size_bytes) / 4096" |
		awk -v wanted="$2" '{
			pages = $1; sub(/^[0-9]+ /, ""); count = split($0, frames, ";"); kept = ""
			for (i = 1; i <= count; i++) if (frames[i] ~ wanted) kept = kept (kept ? ";" : "") frames[i]
			sum[kept] += pages
		} END { for (kept in sum) print sum[kept], kept }' | sed "s|$SOURCES/||g" | sort
}

# with_map COMMAND...: runs it, and removes its map when the test ends.
with_map() {
	"$@" &
	defer rm -f "/tmp/perf-$!.map"
	wait $!
}
