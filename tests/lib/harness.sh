# Assertions for the tests written in shell. tests/run loads this before each test.
# shellcheck shell=bash

fail() {
	printf '%s\n' "$*" >&2
	exit 1
}

# For a test whose outside files are absent. It is reported, and never counted as a pass.
skip() {
	[[ -z ${SKIPS_FAIL-} ]] || fail "this test may not be skipped: $*"
	printf '%s\n' "$*" >&2
	exit 77
}

# defer COMMAND...: runs when the test ends, however it ends; the last deferred runs first.
defer() {
	deferred="$(printf '%q ' "$@") || true; ${deferred-}"
}

# expect_equal WHAT ACTUAL EXPECTED
expect_equal() {
	[[ $2 == "$3" ]] || fail "$1: got '$2', expected '$3'"
}

# expect_contains WHAT TEXT PART
expect_contains() {
	[[ $2 == *"$3"* ]] || fail "$1: '$3' is missing from: $2"
}

# expect_failure STATUS MESSAGE COMMAND...: exits with STATUS, and says MESSAGE on stderr.
expect_failure() {
	local expected_status=$1 message=$2 status=0 said
	shift 2
	said=$("$@" 2>&1 >/dev/null) || status=$?
	expect_contains "stderr of $*" "$said" "$message"
	expect_equal "exit status of $*" "$status" "$expected_status"
}

# expect_output COMMAND... <<EOF: stdout is exactly the text on stdin.
expect_output() {
	local expected actual
	expected=$(cat)
	actual=$("$@" </dev/null) || fail "$* exited with $?"
	[[ $actual == "$expected" ]] ||
		fail "output of $*:"$'\n'"$(diff <(printf '%s\n' "$expected") <(printf '%s\n' "$actual"))"
}

# expect_sql TRACE QUERY EXPECTED: as stock sqlite3 answers, with rows joined by spaces.
expect_sql() {
	local actual
	actual=$(sqlite3 -readonly -nullvalue NULL "$1" "$2") || fail "sqlite3 failed on: $2"
	expect_equal "$2" "${actual//$'\n'/ }" "$3"
}

# as_format_1 TRACE COPY: the same rows as format 1 stored them, with the file in each context.
as_format_1() {
	local table names=
	for table in info mark device reconciliation deletion stack link note annotation; do
		names+="INSERT OR IGNORE INTO $table SELECT * FROM new.$table;"
	done
	sqlite3 "$2" ".read $ROOT/schema/001-create.sql" "PRAGMA application_id = $((0x696f6c67)); PRAGMA user_version = 1;
		ATTACH '$1' AS new; BEGIN; $names
		INSERT INTO process SELECT id, pid, name, command_line, parent, user, cgroup, container FROM new.process;
		INSERT INTO thread SELECT id, tid, name FROM new.thread;
		INSERT INTO file SELECT id, path, extension, mount, identity FROM new.file;
		INSERT INTO trait SELECT id, disk, volume, io_type, priority, flags, error, state, completed,
			attribution, kind, io_mode FROM new.trait;
		CREATE TEMP TABLE pair (id INTEGER PRIMARY KEY, context, file, UNIQUE (context, file));
		INSERT INTO pair (context, file) SELECT context, file FROM new.io
			UNION SELECT context, file FROM new.part UNION SELECT context, file FROM new.call;
		INSERT INTO context SELECT pair.id, trait, process, thread, submitter, file, stack
			FROM pair JOIN new.context c ON c.id = context;
		INSERT INTO io SELECT r.id, disk, p.id, time_ns, since_init_ns, since_issue_ns, size_bytes, offset_bytes,
				service_ns, busy_ns, qd_init, ibca, iacb, iaca, seek_bytes, file_offset_bytes, volume_ns
			FROM new.io r CROSS JOIN pair p ON p.context = r.context AND p.file IS r.file
			JOIN new.context c ON c.id = r.context JOIN trait ON trait.id = c.trait;
		INSERT INTO part SELECT io, before_bytes, p.id, size_bytes, offset_bytes, file_offset_bytes
			FROM new.part r CROSS JOIN pair p ON p.context = r.context AND p.file IS r.file;
		INSERT INTO call SELECT r.id, p.id, time_ns, since_init_ns, size_bytes, file_offset_bytes, requested_bytes,
				result, cpu_ns, async_ns, cache_hit, disk_count, disk_read_bytes, disk_written_bytes, waited_count,
				disk_ns, ready_ns
			FROM new.call r CROSS JOIN pair p ON p.context = r.context AND p.file IS r.file;
		INSERT INTO total SELECT p.id, sum(before_bytes IS NULL OR before_bytes = 0), count(nullif(before_bytes, 0)),
				count(since_init_ns + nullif(completed, 0)), sum(size_bytes), sum(since_init_ns * nullif(completed, 0)),
				max(since_init_ns * nullif(completed, 0)), sum(service_ns), sum(busy_ns)
			FROM new.named_io_part r CROSS JOIN pair p ON p.context = r.context AND p.file IS r.file GROUP BY 1;
		COMMIT"
}
