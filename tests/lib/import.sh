# What the tests of `ioledger import` share.
# shellcheck shell=bash

DATA=$ROOT/../shared/data
export SEEDS=$ROOT/tests/fuzz/seeds

needs_data() {
	[[ -d $DATA ]] || skip "other people's traces are not in $DATA"
}

# import FILE...: makes t.db, checks its derived columns, and keeps what was said in the file `said`.
import() {
	ioledger import --force -o t.db "$@" 2>said || fail "import failed: $(cat said)"
	check-derived t.db
}

# rows COLUMNS [VIEW]: of t.db, in order.
rows() {
	sqlite3 -readonly -nullvalue - -separator ' ' t.db "SELECT $1 FROM ${2:-disk_io} ORDER BY io_id"
}

# Every column of t.db but the trace's name, which stays the same.
everything() {
	rows '*' disk_io_part
}

# expect_same_import FILE...: gives what the last import gave.
expect_same_import() {
	local before
	before=$(everything)
	[[ -n $before ]] || fail "there are no rows to compare with"
	import "$@"
	expect_output everything <<<"$before"
}

# expect_refusal MESSAGE FILE...: fails, and leaves nothing behind.
expect_refusal() {
	local message=$1
	shift
	mkdir -p refused
	expect_failure 1 "$message" ioledger import -o refused/t.db "$@"
	expect_equal "files left behind" "$(ls -A refused)" ""
}
