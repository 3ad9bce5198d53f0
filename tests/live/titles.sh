# Processes that change their title.
# shellcheck shell=bash source=tests/lib/flight.sh
source "$ROOT/tests/lib/flight.sh"

# With room for a title that is longer than the arguments.
retitle() {
	env -i ROOM="$(printf %200s '')" SECRET=hunter2 "$BUILD/tests/live/programs/retitle" "$@"
}

test_each_io_has_the_title_of_its_time() {
	new_fs ext4
	hold_writeback
	local long
	long="server: $(printf 'long %.0s' {1..30})"
	cd "$MNT" || return
	start_recording --command-lines=full --file-io --wait-threshold 0
	retitle 'title=server: starting' direct=a 'title=server: worker INSERT' append=b append=joint \
		'title=server: worker COMMIT' append=joint sync=joint direct=c 'title=server: worker INSERT' direct=d
	retitle "title=${long% }" direct=e
	cd "$WORK" || return
	sync -f "$MNT"
	stop_recording
	expect_data file,command_line "a|server: starting|4 b|server: worker INSERT|4 c|server: worker COMMIT|4 \
d|server: worker INSERT|4 e|${long% }|4" "file != 'joint'"
	expect "SELECT group_concat(substr(command_line, 9)) FROM file_io WHERE io_type = 'write' AND path != '~/e'" \
		"starting,worker INSERT,worker INSERT,worker COMMIT,worker COMMIT,worker INSERT"
	# It is one process and one thread throughout, and its role is the last that it took.
	expect_data "file,tid = pid,attribution,role" "joint|1|dirtier|worker|8" "file = 'joint'"
	expect "SELECT count(DISTINCT process), count(DISTINCT role) FROM disk_io_part WHERE kind = 'data' AND path != '~/e'" "1|1"
	expect "SELECT count(*) FROM io_wait WHERE process_name = 'retitle' AND relation = 'sibling'" 0
	! grep -qa hunter2 t.db || fail "the environment is in the trace"
}

test_titles_are_filtered_and_tell_roles_apart() {
	new_fs ext4
	start_flight --keep 60s
	retitle 'title=postgres: 15/main: checkpointer ' "direct=$MNT/table" "direct=$MNT/table" "direct=$MNT/table"
	retitle 'title=postgres: initializing' "direct=$MNT/wal" 'title=postgres: ann hunter2 10.0.0.1(5000) COMMIT' "direct=$MNT/wal"
	snapshot
	expect_data command_line,role \
		"postgres: 15/main: checkpointer|checkpointer|12 postgres: ann …|backend|4 postgres: initializing|backend|4"
	expect_equal "the processes" "$(ioledger summary t.db --path "$MNT" | grep -o '^retitle[a-z: ]*' | xargs)" \
		"retitle: checkpointer retitle: backend"
	! grep -qa hunter2 t.db || fail "a title is in the trace whole"
}

test_no_title_is_kept_without_command_lines() {
	new_fs ext4
	start_recording --command-lines=none
	retitle 'title=server: first' "direct=$MNT/a" 'title=server: second' "direct=$MNT/a"
	stop_recording
	expect_data process_name,command_line,role "retitle|NULL|NULL|8"
}
