# The line that long work shows on a terminal.
# shellcheck shell=bash
# shellcheck source=tests/lib/analysis.sh
source "$ROOT/tests/lib/analysis.sh"

# shown_until TEXT COMMAND: the command's output goes to the pipe `rows`, which is not read until then.
shown_until() {
	mkfifo rows
	script --quiet --flush --return --command "$2" screen >/dev/null </dev/null &
	local command=$! deadline=$((SECONDS + 60))
	exec 3<rows
	until grep -qE "$1" screen; do
		((SECONDS < deadline)) || fail "the terminal never showed '$1': $(<screen)"
		sleep 0.1
	done
	cat <&3 >rows.csv
	wait $command
}

test_a_long_export_shows_how_far_it_is_and_then_erases_that() {
	make-random-trace t.db 20000 10
	shown_until 'Reading: [0-9]+%, 1 s' "ioledger export t.db -o rows"
	expect_equal "the last that was drawn" "$(grep -a Reading screen | awk -F '\r' '{ print $NF }')" $'\e[K'
	ioledger export t.db | cmp - rows.csv
}

test_a_long_query_shows_that_it_is_working() {
	make_sample
	shown_until 'Working: 1 s' "ioledger sql t.db 'WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 99999)
		SELECT i FROM n' --format csv -o rows"
}

test_quick_work_and_work_off_a_terminal_show_nothing() {
	make-random-trace t.db 20000 10
	expect_equal "on a terminal" "$(script -qec "ioledger export t.db --columns io_id --to 0.0001" /dev/null | grep -c $'\e')" 0
	expect_equal "off a terminal" "$(ioledger export t.db 2>said | { sleep 1.5 && cat >/dev/null; } && cat said)" ""
}
