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
