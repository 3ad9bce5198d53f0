# Taking and unwinding stacks: what depends on the kernel.
# shellcheck shell=bash source=tests/lib/stacks.sh
source "$ROOT/tests/lib/stacks.sh"

# Rows of the journal and flushes that an fsync forced.
expect_commit_stacks() {
	expect_output own_frames "(kind = 'journal' OR io_type = 'flush') AND process_name = '$1'
		AND attribution = 'fsync'" "count(DISTINCT io_type)" <<<"2 $1!_start;$1!main;$1!commit"
}

test_dwarf_needs_no_frame_pointers_and_no_binary_afterwards() {
	new_fs ext4
	cp "$PROGRAMS/writer" app
	objdump --disassemble=wal app >code
	expect_contains "the code of wal" "$(<code)" write@plt
	if grep -q '%rsp,%rbp' code; then fail "wal keeps a frame pointer"; fi
	start_recording --stacks
	./app "$MNT/direct" direct wal compact
	rm app
	"$PROGRAMS/writer" "$MNT/ways" direct thread signal roomy fork compact
	"$PROGRAMS/writer" "$MNT/cached" buffered compact wal compact commit
	stop_recording
	expect "SELECT value FROM trace_info WHERE key = 'stacks'" dwarf
	expect_output own_frames "path = '~/direct'" "sum(count)" <<-EOF
		10 app!_start;app!main;app!compact
		100 app!_start;app!main;app!wal
	EOF
	local entry=entry_SYSCALL_64 queuer=submit_bio_noacct_nocheck
	[[ $(uname -m) == x86_64 ]] || entry=el0t_64_sync
	! is_older_than 5.18 || queuer=submit_bio_checks
	expect "SELECT count(*) FROM disk_io WHERE path = '~/direct' AND stack GLOB
		'app!_start;libc.so.6!__libc_start_main;*;app!main;app!wal;libc.so.6!*write;kernel!$entry*;kernel!vfs_write;*;kernel!$queuer'" 100
	local module=kernel
	[[ ! -e /sys/module/ext4/initstate ]] || module=ext4
	expect "SELECT count(*) FROM disk_io WHERE path = '~/direct' AND stack GLOB '*;$module!ext4_file_write_iter;*'" 110
	local ordinary='10 writer!_start;writer!main;writer!compact' first_two
	first_two=$ordinary$'\n1 writer!_start;writer!main;writer!on_signal'
	# arm64's kernel gives no call frame information for the return from a signal handler.
	[[ $(uname -m) == x86_64 ]] || first_two=$'1 BROKEN;?!?;writer!on_signal\n'$ordinary
	expect_stacks ways <<-EOF
		$first_two
		3 writer!_start;writer!main;writer!roomy
		2 writer!in_thread
	EOF
	# One request holds the pages of both functions, and was submitted under neither.
	expect_stacks cached <<-EOF
		20 writer!_start;writer!main;writer!compact
		100 writer!_start;writer!main;writer!wal
	EOF
	expect_data process_name,attribution "writer|dirtier|480" "file = 'cached'"
	kernel_lacks ext4 || expect_commit_stacks writer
}

test_fp_never_skips_a_caller() {
	new_fs xfs
	start_recording --stacks=fp
	"$PROGRAMS/writer-fp" "$MNT/direct" direct wal roomy thread
	"$PROGRAMS/writer-fp" "$MNT/cached" buffered compact wal commit
	"$PROGRAMS/writer" "$MNT/without" direct roomy
	stop_recording
	expect "SELECT value FROM trace_info WHERE key = 'stacks'" fp
	# The C library's write() keeps no frame pointer, so the chain alone would leave out wal.
	expect_stacks direct <<-EOF
		3 writer-fp!_start;writer-fp!main;writer-fp!roomy
		100 writer-fp!_start;writer-fp!main;writer-fp!wal
		2 writer-fp!in_thread
	EOF
	expect_stacks cached <<-EOF
		10 writer-fp!_start;writer-fp!main;writer-fp!compact
		100 writer-fp!_start;writer-fp!main;writer-fp!wal
	EOF
	expect "SELECT count(*) > 0, min(stack GLOB '*!main;writer-fp!commit;*') FROM disk_io_part
		WHERE kind = 'journal' AND process_name = 'writer-fp'" "1|1"
	# arm64 keeps a return address in a register.
	local caller=
	[[ $(uname -m) == x86_64 ]] || caller='writer!main;'
	expect_stacks without <<<"3 BROKEN;${caller}writer!roomy"
}
