# What a recording keeps of command lines, and what a copy of its trace lacks.
# shellcheck shell=bash source=tests/lib/disks.sh
source "$ROOT/tests/lib/disks.sh"

SECRET=hunter2Xq7

# writes_as NAME TITLE ARGUMENT...: a shell that has these arguments, and writes the file NAME.
writes_as() {
	(exec -a "$2" bash -s -- "${@:3}" <<<"echo data >'$MNT/$1'")
}

run_with_secrets() {
	dd if=/dev/zero "of=$MNT/assignments" count=1 status=none
	sort "--temporary-directory=/tmp/$SECRET" /etc/passwd "-T/tmp/$SECRET" --output "$MNT/options"
	writes_as url curl "https://ann:$SECRET@host/?token=$SECRET"
	writes_as title "db: checkpointer --key $SECRET"
	writes_as long cp "$(printf '%04075d' 0)" "/tmp/$SECRET$SECRET"
	sh -c "echo $SECRET >$MNT/script"
	sync -f "$MNT"
}

expect_line() {
	expect "SELECT DISTINCT command_line FROM disk_io_part WHERE path = '~/$1'" "$2"
}

expect_no_secret() {
	local file
	for file; do
		expect_equal "secrets in $file" "$(grep -ac "${SECRET:0:6}" "$file")" 0
	done
}

test_no_secret_reaches_a_trace_by_default() {
	new_fs ext4
	start_recording --stacks --file-io
	run_with_secrets
	stop_recording
	expect_line assignments "dd if=… of=… count=… status=…"
	expect_line options "sort --temporary-directory=… /etc/passwd -T… --output …"
	expect_line url "curl -s -- …"
	expect_line title "db: checkpointer --key …"
	expect_line long "cp -s -- …"
	expect_line script "sh -c …"
	expect_no_secret t.db
}

test_no_secret_reaches_a_snapshot() {
	new_fs ext4
	start_recording --keep 60s
	run_with_secrets
	ioledger snapshot --name "$RECORDING" -o snapshot.db
	ioledger stop --name "$RECORDING"
	expect_sql snapshot.db "SELECT DISTINCT command_line FROM disk_io_part WHERE path = '$MNT/script'" "sh -c …"
	expect_no_secret snapshot.db t.db
}

# The trace lies on the recorded disk, so the recorder's own arguments are seen too.
test_the_recorded_command_is_kept_like_any_other() {
	new_fs ext4
	ioledger record --name "$RECORDING" --disk "$DISK" -o "$MNT/t.db" -- \
		timeout 90 sh -c "echo $SECRET >$MNT/script; until sqlite3 -readonly $MNT/t.db 'SELECT process_name FROM disk_io_part' |
			grep -q ioledger; do sync -f $MNT; sleep 0.1; done" 2>said
	cp "$MNT/t.db" .
	expect "SELECT DISTINCT command_line FROM disk_io_part WHERE process_name = 'ioledger'" \
		"ioledger record --name … --disk … -o … -- …"
	expect_no_secret t.db said
}

test_full_keeps_all_and_none_keeps_nothing() {
	new_fs ext4
	start_recording --command-lines=full
	run_with_secrets
	stop_recording
	expect_line script "sh -c echo $SECRET >$MNT/script"
	expect_line long "cp -s -- $(printf '%04075d' 0) /tmp/${SECRET:0:6}…"
	expect "SELECT value FROM trace_info WHERE key = 'options'" "--disk $DISK --command-lines=full"

	start_recording --command-lines none
	run_with_secrets
	stop_recording
	expect_line script NULL
	expect "SELECT count(command_line) FROM disk_io_part" 0
	expect_no_secret t.db
	expect_failure 2 "did you mean 'full'" ioledger start --command-lines=ful
}

test_top_shows_no_secret_unless_asked() {
	new_disk
	sh -c "while dd if=$DISK of=/dev/null count=1 iflag=direct status=none; do sleep 0.02; done" &
	defer kill $!
	shows() { ioledger top --disk "$DISK" --count 3 --interval 100ms --by command_line --format csv "${@:2}" >shown && grep -F "$1" shown; }
	await "dd in top" shows "dd if=… of=… count=… iflag=… status=…"
	await "all of dd in top" shows "dd if=$DISK of=/dev/null" --command-lines=full
}

test_a_copy_of_a_live_or_killed_trace_misses_its_log() {
	new_disk
	start_recording
	expect_contains live "$(ioledger info t.db 2>&1)" "t.db is incomplete: it is still being recorded"
	cp t.db copy.db
	expect_contains copy "$(ioledger info copy.db 2>&1)" "copy.db-wal is missing"
	kill -KILL "$(recorder_pid)"
	is_cut_short() { [[ $(ioledger info t.db 2>&1) == *"t.db is incomplete: its recording was cut short"* ]]; }
	await "the recorder's end" is_cut_short
}

test_a_vendors_copy_has_the_kernels_names_and_no_namesake() {
	new_fs ext4
	mkdir secret
	cp "$BUILD/tests/live/programs/writer" secret/kernel
	ln -s kernel secret/kswapd0
	start_recording --stacks --command-lines=none
	secret/kswapd0 "$MNT/secret" buffered compact commit
	stop_recording
	expect "SELECT DISTINCT process_name, stack GLOB 'kernel!_start;*;kernel!compact;*' FROM disk_io_part WHERE path = '~/secret'" "kswapd0|1"
	ioledger redact t.db -o vendor.db --keep-kernel
	expect_equal "names left" "$(grep -aEc "secret|kswapd0|compact|!main|libc|${DISK##*/}" vendor.db)" 0
	expect_sql vendor.db "SELECT count(*) > 0, min(submitter GLOB 'jbd2/' || disk || '-8 (*)') FROM disk_io WHERE kind = 'journal'" "1|1"
	local kernel_frames="SELECT DISTINCT substr(stack, instr(stack, 'kernel!entry_SYSCALL')) FROM disk_io_part WHERE kind = 'data' ORDER BY 1"
	expect_contains "the frames" "$(query "$kernel_frames")" "kernel!vfs_write;"
	expect_equal "the frames kept" "$(sqlite3 vendor.db "$kernel_frames")" "$(query "$kernel_frames")"
}
