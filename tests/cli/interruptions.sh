# However a change to a trace ends, the trace is whole: old or new.
# shellcheck shell=bash
# shellcheck source=tests/lib/analysis.sh
source "$ROOT/tests/lib/analysis.sh"

CHANGING_CALLS=pwrite64,copy_file_range,ftruncate,fsync,fdatasync,rename,renameat,renameat2,unlink,unlinkat,fchown,fchmod

# The leak checker cannot run under strace.
traced() {
	ASAN_OPTIONS=detect_leaks=0 env --default-signal strace -qq -o calls "$@"
}

# Each call that changed a file in the last traced run, as NAME:when=N. Of a long run of writes, a few.
steps() {
	awk -F '(' '/^[a-z0-9_]+\(/ && (++seen[$1] <= 2 || $1 != "pwrite64" || seen[$1] % 7 == 0) { print $1 ":when=" seen[$1] }' calls
}

# at STEP ACTION COMMAND...: runs it with strace's ACTION at that step, which must be reached.
at() {
	local status=0
	(traced -e "trace=${1%%:*}" -e "inject=${1%%:*}:$2:${1#*:}" "${@:3}") 2>said || status=$?
	((status)) || fail "${*:3} succeeded despite $2 at $1"
}

save() {
	mkdir saved
	cp -p t.db* saved
}

restore() {
	rm -f t.db*
	cp -p saved/* .
}

# state TRACE: its soundness, marks and notes.
state() {
	ioledger sql "$1" --format csv "SELECT (SELECT count(*) FROM mark) || ':' || count(annotation) FROM disk_io_part" 2>/dev/null | tail -n 1
	[[ $(sqlite3 -readonly "$1" 'PRAGMA integrity_check') == ok ]] || echo damaged
}

# expect_whole WHEN STATES-IN-PLACE STATES-OF-THE-FILE-ALONE
expect_whole() {
	rm -f alone.db*
	cp t.db alone.db
	local found
	found=$(state t.db) || true
	[[ $found =~ ^($2)$ ]] || fail "$1, the trace has '$found'"
	SEEN+=" $found"
	found=$(state alone.db) || true
	[[ $found =~ ^(${3-$2})$ ]] || fail "$1, a copy of the file has '$found'"
}

expect_no_draft() {
	expect_equal "drafts left $1" "$(find . -name '.ioledger-*')" ""
}

# kill_at_every_step OLD NEW [OLD-WITHOUT-ITS-LOG]
kill_at_every_step() {
	save
	traced -e trace=$CHANGING_CALLS ioledger annotate t.db x
	expect_equal files "$(echo t.db*)" t.db
	local step
	for step in $(steps); do
		restore
		at "$step" signal=KILL ioledger annotate t.db x
		expect_whole "killed at $step" "$1|$2" "$1|$2${3:+|$3}"
		ioledger annotate t.db x 2>/dev/null
		expect_equal "the next time, after $step" "$(state t.db)" "$2"
		expect_no_draft "the next time, after $step"
	done
	expect_contains "states seen" "$SEEN" "$1"
	expect_contains "states seen" "$SEEN" "$2"
}

# Leaves a third mark in the log alone, as a recorder that was killed does.
leave_unfinished() {
	sqlite3 t.db "UPDATE info SET value = 0 WHERE key = 'complete'" "PRAGMA journal_mode = WAL" ".dbconfig no_ckpt_on_close on" \
		"INSERT INTO mark (time_ns, text) VALUES (1, 'late'); INSERT INTO note VALUES (1, 'unused')" >/dev/null
}

test_annotate_killed_while_it_migrates() {
	xz --decompress --stdout "$ROOT/tests/formats/1/trace.db.xz" >t.db
	kill_at_every_step 2:21 2:92
}

test_annotate_killed_on_an_unfinished_trace() {
	make_sample
	leave_unfinished
	kill_at_every_step 3:0 3:7 2:0
}

test_a_signal_that_can_be_caught_leaves_no_draft() {
	make_sample
	cp t.db before
	ulimit -c 0
	local signal
	for signal in INT TERM HUP QUIT; do
		at fsync:when=1 signal=$signal ioledger annotate t.db x
		at pwrite64:when=2 signal=$signal ioledger redact t.db -o r.db
		expect_no_draft "by $signal"
	done
	cmp t.db before
	[[ ! -e r.db ]]
}

test_the_viewer_killed_while_it_annotates() {
	make_sample
	save
	mkfifo pipe
	local step address row
	for step in copy_file_range:when=1 pwrite64:when=3 fsync:when=1 fsync:when=2; do
		restore
		# shellcheck disable=SC2016 # the inner shell's pid
		at "$step" signal=KILL sh -c 'echo $$ >pid; exec ioledger view t.db --no-browser' >pipe &
		read -r address <pipe || fail "$(<said)"
		row=$(curl -sS --noproxy '*' "${address}api/rows?by=state" | jq -r '.rows[0].id')
		if curl -sS --noproxy '*' -X POST "${address}api/annotate?by=state&select=$row&text=x&confirmed=1" >answer 2>&1; then
			kill "$(<pid)"
			fail "the viewer lived through $step: $(<answer)"
		fi
		wait $!
		expect_whole "killed at $step" "2:0|2:7"
	done
	expect_equal "states seen" "$SEEN" " 2:0 2:0 2:0 2:7"
}

test_a_failed_write_changes_nothing() {
	make_sample
	cp t.db before
	local step
	for step in copy_file_range:when=1 pwrite64:when=1 pwrite64:when=2 fsync:when=1; do
		at $step error=ENOSPC ioledger annotate t.db x
		expect_contains "at $step" "$(<said)" "cannot change t.db without room for a copy of it beside it: No space left"
		cmp t.db before
		expect_no_draft "at $step"
	done
}

test_annotates_at_once_all_count() {
	make_sample
	leave_unfinished
	local id pids=()
	for id in 1 2 3 4 5 6; do
		ioledger annotate t.db "n$id" --where "io_id = $id" 2>>said &
		pids+=($!)
		ioledger sql t.db "SELECT count(*) FROM mark" --format csv >"read$id" 2>>said &
		pids+=($!)
	done
	for id in "${pids[@]}"; do
		wait "$id" || fail "$(<said)"
	done
	expect_sql t.db "SELECT annotation FROM disk_io" "n1 n2 n3 n4 n5 n6"
	expect_equal "marks read" "$(tail -q -n 1 read? | sort -u)" 3
}

test_a_reader_keeps_its_trace_and_holds_nothing_up() {
	make_sample
	expect_output sqlite3 -readonly t.db "BEGIN; SELECT count(annotation) FROM disk_io" ".system ioledger annotate t.db x" \
		"SELECT count(annotation) FROM disk_io" <<<$'0\n0'
	expect_sql t.db "SELECT count(annotation) FROM disk_io" 6
}

test_links() {
	make_sample
	mkdir elsewhere
	ln -s ../t.db elsewhere/link.db
	ioledger annotate elsewhere/link.db x
	[[ -L elsewhere/link.db ]]
	expect_equal "the link's target" "$(state t.db)" 2:7
	ln t.db backup.db
	expect_contains warning "$(ioledger annotate t.db '' 2>&1)" "its other hard links stay as they were"
	expect_equal "both names" "$(state t.db) $(state backup.db)" "2:0 2:7"
}

test_the_owner_mode_and_attributes_stay() {
	((EUID == 0)) || fail "this needs root; run it with sudo"
	make_sample
	chmod 777 .
	cp "$BUILD/ioledger" .
	as_4001() { setpriv --reuid=4001 --regid=4001 "$1" ./ioledger annotate t.db x; }
	access() { stat -c %u:%g:%a t.db; }
	chown 4001:4002 t.db
	chmod 640 t.db
	SUDO_UID=4003 SUDO_GID=4003 ioledger annotate t.db x
	expect_output access <<<4001:4002:640
	as_4001 --groups=4002
	expect_output access <<<4001:4002:640
	expect_failure 1 "it would lose its group" as_4001 --clear-groups
	chmod 600 t.db
	as_4001 --clear-groups
	expect_output access <<<4001:4001:600
	chown 4003 t.db
	chmod 660 t.db
	expect_failure 1 "it would cease to be its owner's" as_4001 --clear-groups
	expect_output access <<<4003:4001:660

	setfacl --default --modify user:4005:r .
	ioledger annotate t.db x
	expect_equal "an ACL from the directory" "$(getfacl --skip-base t.db)" ""
	setfacl --modify user:4004:r t.db
	getfacl t.db >acl
	ioledger annotate t.db x
	expect_output getfacl t.db <acl
	expect_no_draft "by refusals"
}

# As annotate used to, sqlite3 changes the file in place. It is killed before it can remove its journal.
leave_hot_journal() {
	at unlink:when=1 signal=KILL sqlite3 t.db "INSERT INTO note VALUES (1, 'half'); INSERT INTO annotation SELECT id, 1 FROM io"
	[[ -s t.db-journal ]]
}

test_a_hot_journal_is_rolled_back() {
	make_sample
	leave_hot_journal
	# A write that was cut short.
	head -c 4096 /dev/zero >>t.db
	save
	expect_equal "after reading" "$(state t.db) $(echo t.db*)" "2:0 t.db"
	restore
	ioledger annotate t.db x --type flush
	expect_equal "after annotating" "$(state t.db) $(echo t.db*)" "2:1 t.db"
}

test_a_hot_journal_that_cannot_be_used_is_explained() {
	((EUID == 0)) || fail "this needs root; run it with sudo"
	make_sample
	leave_hot_journal
	chmod 755 .
	chmod 644 t.db*
	cp "$BUILD/ioledger" .
	save
	expect_failure 1 "a change to it was interrupted" setpriv --reuid=4001 --regid=4001 --clear-groups ./ioledger info t.db
	printf '\xd9\xd5\x05\xf9\x20\xa1\x63\xd7' >>t.db-journal
	expect_failure 1 "involves other files" ioledger annotate t.db x
	cmp t.db saved/t.db
}

test_a_new_trace_never_meets_the_log_of_an_old_one() {
	make_sample
	leave_unfinished
	save
	traced -e trace=rename,renameat,renameat2,unlink,unlinkat,exit_group ioledger import rows.csv -o t.db --force
	local step
	for step in $(steps); do
		restore
		at "$step" signal=KILL ioledger import rows.csv -o t.db --force
		expect_whole "killed at $step" "[230]:0"
		[[ ! -s t.db-wal ]] || cmp t.db saved/t.db
	done
	expect_contains "states seen" "$SEEN" 0:0
}
