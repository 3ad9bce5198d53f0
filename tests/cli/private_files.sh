# A file that is made from a trace is no more readable than the trace.
# shellcheck shell=bash
# shellcheck source=tests/lib/analysis.sh
source "$ROOT/tests/lib/analysis.sh"

# expect_file FILE OWNER:GROUP:MODE
expect_file() {
	expect_equal "$1" "$(stat -L -c %u:%g:%a "$1")" "$2"
}

begin() {
	((EUID == 0)) || fail "this needs root; run it with sudo"
	umask 022
	chmod 777 .
	make_sample
}

under_sudo() {
	SUDO_UID=4001 SUDO_GID=4002 ioledger "$@"
}

test_every_command_writes_a_private_trace_privately() {
	begin
	sqlite3 t.db "INSERT INTO stack VALUES (1, 'app!main'); UPDATE context SET stack = 1"
	cp t.db public.db
	chmod 644 public.db
	local command
	for command in 'export t.db -o out' 'summary public.db t.db -o out' 'info t.db -o out' 'explain t.db -o out' \
		'explain t.db --format json -o out' 'sql t.db VALUES(1) -o out' 'plot t.db -o out.svg' 'report t.db -o out.html' \
		'report public.db --baseline t.db -o out.html' 'stacks t.db -o out' 'stacks t.db -o out.svg' \
		'diff t.db public.db -o out' 'gate --baseline public.db --test t.db --max-growth 5 -o out' \
		'redact t.db --force -o out.db' 'redact t.db --force -o copy.db --key out' 'import rows.csv --force -o out.db'; do
		read -ra words <<<"$command"
		ioledger "${words[@]}"
		expect_file "${words[-1]}" 0:0:600
		chmod 666 "${words[-1]}"
		ioledger "${words[@]}"
		expect_file "${words[-1]}" 0:0:600
		rm "${words[-1]}"
	done
}

test_the_strictest_trace_and_the_umask_decide() {
	begin
	cp t.db u.db
	# expect_mode MODE-OF-T MODE-OF-U RESULT
	expect_mode() {
		chmod "$1" t.db
		chmod "$2" u.db
		rm -f out
		ioledger summary t.db u.db -o out
		expect_file out "0:0:$3"
	}
	expect_mode 644 644 644
	expect_mode 644 640 640
	expect_mode 600 640 600
	expect_mode 640 600 600
	expect_mode 604 644 600
	(umask 077 && expect_mode 644 644 600)
	chgrp 4002 u.db
	expect_mode 640 640 600
	expect_mode 644 640 600
	expect_mode 640 644 640
	ioledger columns -o list
	expect_file list 0:0:644
}

test_files_that_are_written_in_place_are_private_too() {
	begin
	seq 9999 | tee linked >target
	ln linked other-name
	ln -s target link
	ln -s new dangling
	local name
	for name in linked link dangling; do
		ioledger sql t.db 'SELECT 1 AS n' --format csv -o $name
		expect_file $name 0:0:600
		expect_equal $name "$(<$name)" $'n\n1'
	done
	mkfifo pipe
	ioledger export t.db -o pipe &
	expect_equal "lines through a pipe" "$(wc -l <pipe)" 8
	expect_file pipe 0:0:644
}

test_a_file_that_others_could_read_is_refused_and_kept() {
	begin
	echo earlier | tee theirs >open
	chown 4001 theirs
	expect_failure 1 "theirs belongs to a user who may not read the trace" ioledger export t.db -o theirs
	expect_failure 1 "theirs belongs to a user who may not read the trace" under_sudo export t.db -o theirs
	chmod 666 open
	chown 4001 t.db
	cp "$BUILD/ioledger" .
	expect_failure 1 "open cannot be made as private as the trace" \
		setpriv --reuid=4001 --regid=4001 --clear-groups ./ioledger export t.db -o open
	expect_equal contents "$(cat theirs open)" $'earlier\nearlier'
	ioledger export t.db -o theirs
	expect_file theirs 4001:0:600
}

test_under_sudo_the_caller_gets_only_what_the_caller_could_read() {
	begin
	# expect_owners OWNER:GROUP:MODE-OF-THE-INPUTS OF-AN-EXPORT OF-A-TRACE
	expect_owners() {
		chown "${1%:*}" t.db rows.csv
		chmod "${1##*:}" t.db rows.csv
		rm -f out ./*ed.db
		under_sudo export t.db -o out
		under_sudo redact t.db -o redacted.db
		under_sudo import rows.csv -o imported.db
		under_sudo import - -o piped.db <rows.csv
		expect_file out "$2"
		for trace in ./*ed.db; do expect_file "$trace" "$3"; done
	}
	expect_owners 4001:4002:600 4001:4002:600 4001:4002:600
	expect_owners 0:4002:640 4001:4002:640 4001:4002:600
	expect_owners 0:0:600 0:0:600 0:0:600
	expect_owners 4003:4003:640 0:0:600 0:0:600
	expect_owners 0:0:644 0:0:644 4001:4002:600
}

test_the_draft_is_private_while_it_is_written() {
	begin
	ioledger sql t.db -o out.csv 'WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 1e8) SELECT i FROM n' &
	defer kill $!
	until [[ $(find . -name '.ioledger-*' -size +0) ]]; do
		kill -0 $!
		sleep 0.01
	done
	expect_file .ioledger-* 0:0:600
}
