# What the analysis commands make of io_wait. The figures of its pivots are tested in unit.
# shellcheck shell=bash

W=(--table io_wait)

# expect_rows WHAT QUERY COMMAND...: its JSON has the rows that plain SQL finds in t.db, in any order.
expect_rows() {
	local wanted
	wanted=$(sqlite3 -json t.db "$2" | jq -c '.[]' | sort)
	[[ $wanted ]] || fail "$1: SQL found no rows"
	expect_equal "$1" "$("${@:3}" --format json | jq -c '.[]' | sort)" "$wanted"
}

# said COMMAND...: what it writes to stderr.
said() {
	{ "$@" >/dev/null; } 2>&1
}

# Makes base.db, and t.db in which every wait for a lock takes twice as long and every pid is another.
make_pair() {
	make-random-trace base.db 600 10 waits
	cp base.db t.db
	sqlite3 t.db "UPDATE wait SET wait_ns = 2 * wait_ns WHERE id IN (SELECT wait_id FROM io_wait WHERE reason = 'lock');
		UPDATE process SET pid = pid + 10000"
}

test_mistakes_about_waits_name_their_mend() {
	make-random-trace plain.db 50 5
	make-random-trace t.db 50 5 waits
	expect_failure 1 "plain.db holds no waits" ioledger summary t.db plain.db "${W[@]}"
	expect_failure 1 "plain.db holds no waits" ioledger diff t.db plain.db "${W[@]}"
	expect_failure 1 "plain.db holds no waits" ioledger gate --baseline plain.db --test t.db --max-growth 5 "${W[@]}"
	expect_failure 2 "use disk_io, file_io or io_wait" ioledger summary t.db --table sleeps
	expect_failure 2 "--reason selects waits, so it needs --table io_wait" ioledger summary t.db --reason lock
	expect_failure 2 "--culprit selects waits" ioledger diff t.db t.db --culprit cc1
	expect_failure 2 "did you mean 'lock'" ioledger summary t.db "${W[@]}" --reason read,lokc
	expect_failure 2 "a wait has no type" ioledger export t.db "${W[@]}" --type read
	expect_failure 2 "wait_time is a column of io_wait" ioledger stacks t.db --metric wait_time
	expect_failure 2 "a duration such as wait_time" ioledger stacks t.db "${W[@]}" --metric pid
	expect_failure 2 "each trace numbers its own waits" ioledger diff t.db t.db "${W[@]}" --where 'wait_id > 3'
}

test_an_export_of_waits_is_their_view() {
	make-random-trace t.db 400 20 waits
	expect_rows export "SELECT * FROM io_wait" ioledger export t.db "${W[@]}"
	expect_contains "WPA's CSV" "$(ioledger export t.db "${W[@]}" --format wpa | sed -n 1p)" "Wait Time (µs),Count,State,Reason"
}

test_tables_say_what_a_wait_lacks() {
	make-random-trace t.db 400 20 waits
	local brief='\[brief\] +\[no path\] +[0-9]+ +[0-9.]+ [mu]s +\[nobody\]$'
	[[ $(ioledger export t.db "${W[@]}" --where "state = 'summed'" --format table | sed -n 3p) =~ $brief ]] ||
		fail "a summed row does not read as one"
	expect_contains note "$(said ioledger summary t.db "${W[@]}" --columns wait_time:p99)" \
		"wait_time:p99 leaves out the waits under 50.0 us"
	expect_equal "note without a percentile" "$(said ioledger summary t.db "${W[@]}")" ""
	expect_contains info "$(ioledger info t.db)" \
		"$(sqlite3 t.db 'SELECT count(*) FROM io_wait') rows; those under 50.0 us are summed"
}

test_the_presets_of_waits_yield_to_saved_ones() {
	export XDG_CONFIG_HOME=$PWD/config
	make-random-trace t.db 400 20 waits
	expect_rows waits "SELECT process, reason, culprit, sum(count) AS count FROM io_wait GROUP BY 1, 2, 3" \
		ioledger summary t.db --preset waits --columns count
	expect_rows waits-by-culprit "SELECT culprit, culprit_path, process, sum(count) AS count FROM io_wait GROUP BY 1, 2, 3" \
		ioledger summary t.db --preset waits-by-culprit --columns count
	ioledger presets --save waits --by disk --columns count
	expect_rows saved "SELECT disk, count(*) AS count FROM disk_io GROUP BY 1" ioledger summary t.db --preset waits
	expect_equal listed "$(ioledger presets --format json | jq -r '.[] | select(.name == "waits").options')" "--by disk --columns count"
}

test_group_patterns_rename_culprits() {
	make-random-trace t.db 400 20 waits
	expect_rows renamed "SELECT iif(culprit_name = 'postgres', 'db', culprit) AS culprit,
			iif(culprit_path GLOB '/home/*', 'home', culprit_path) AS culprit_path, sum(count) AS count FROM io_wait GROUP BY 1, 2" \
		ioledger summary t.db "${W[@]}" --by culprit,culprit_path --columns count --group-pats '^postgres->db;^/home/->home'
}

test_lost_waits_are_told_only_to_those_who_read_waits() {
	make-random-trace t.db 100 5 waits
	sqlite3 t.db "INSERT INTO info VALUES ('loss.waits', 3), ('loss.culprits', 1)"
	local command
	for command in "summary t.db" "export t.db" "stacks t.db" "diff t.db t.db"; do
		# shellcheck disable=SC2086 # several words
		expect_contains "$command" "$(said ioledger $command "${W[@]}")" "t.db lost 3 waits, so the totals of io_wait are too low"
		# shellcheck disable=SC2086
		[[ $(said ioledger $command) != *wait* ]] || fail "$command speaks of waits"
	done
	expect_contains sql "$(said ioledger sql t.db 'SELECT count(*) FROM io_wait')" "may lack the culprit of 1 wait;"
	expect_equal "sql on disk I/O" "$(said ioledger sql t.db 'SELECT count(*) FROM disk_io')" ""
	expect_contains info "$(said ioledger info t.db)" "lost 3 waits"
}

test_stacks_of_waits_weigh_their_time() {
	make-random-trace t.db 400 20 waits
	expect_equal folded "$(ioledger stacks t.db "${W[@]}" --by none --format folded | sort)" \
		"$(sqlite3 -separator ' ' t.db "SELECT coalesce(stack, '[brief]'), sum(wait_time_ns) FROM io_wait GROUP BY 1" | sort)"
	expect_equal callers "$(ioledger stacks t.db "${W[@]}" --view callers --focus io_schedule --format json | jq '.[0].inclusive_ns')" \
		"$(sqlite3 t.db "SELECT sum(wait_time_ns) FROM io_wait WHERE stack GLOB '*!io_schedule'")"
	expect_contains "flame graph" "$(ioledger stacks t.db "${W[@]}" --reason lock --format svg)" \
		" in $(sqlite3 t.db "SELECT count(*) FROM io_wait WHERE reason = 'lock'") waits<"
	expect_equal warnings "$(said ioledger stacks t.db "${W[@]}")" ""
	expect_contains "only brief waits" "$(said ioledger stacks t.db "${W[@]}" --where "state = 'summed'")" "lower --wait-threshold"
	expect_contains "disk I/O" "$(said ioledger stacks t.db)" "record with --stacks"
}

test_a_diff_of_waits_finds_the_reason_that_grew() {
	make_pair
	changes() { ioledger diff base.db t.db "${W[@]}" "$@" --format json | jq -r '.[] | select(.change_ns != 0) | [.[]][:2] | join("|")' | sort; }
	expect_equal "by reason" "$(changes --by reason)" \
		"$(sqlite3 base.db "SELECT reason, sum(wait_time_ns) FROM io_wait WHERE reason = 'lock'")"
	expect_equal "by culprit, whose pid is another" "$(changes --by culprit --culprit '[pr]*')" \
		"$(sqlite3 base.db "SELECT culprit_name, sum(wait_time_ns) FROM io_wait WHERE culprit_name GLOB '[pr]*' GROUP BY 1")"
	local of_cc1
	of_cc1=$(sqlite3 base.db "SELECT culprit_name, sum(wait_time_ns) FROM io_wait WHERE culprit_name = 'cc1'")
	expect_equal "--culprit with the base's pid" "$(changes --by culprit --culprit 'cc1 (6001)')" "$of_cc1"
	expect_equal "--where with the base's pid" "$(changes --by culprit --where "culprit = 'cc1 (6001)'")" "$of_cc1"
}

test_a_gate_on_waits() {
	make_pair
	gate() { ioledger gate --baseline base.db --test t.db --max-growth 50 "$@"; }
	expect_failure 3 "FAIL: wait_time went from" gate "${W[@]}" --reason lock --format csv
	expect_failure 3 "(+100.00%)" gate "${W[@]}" --inc-pats down_write --format csv
	expect_contains "other reasons" "$(gate "${W[@]}" --reason read,flush)" "(+0.00%)"
	expect_contains "time that most waits lack" "$(gate "${W[@]}" --metric culprit_time)" PASS
	expect_failure 1 "--culprit 'rsnyc' matches nothing" gate "${W[@]}" --culprit postgres --culprit rsnyc --reason read,queue

	sqlite3 t.db "INSERT INTO info VALUES ('loss.culprits', 1)"
	expect_contains "lost culprits" "$(gate "${W[@]}" --reason read)" PASS
	expect_failure 1 "t.db lacks culprits that the gate may need" gate "${W[@]}" --metric culprit_time
	sqlite3 t.db "UPDATE info SET value = 1000000 WHERE key = 'wait_threshold_ns'"
	expect_failure 1 "t.db has another --wait-threshold" gate "${W[@]}" --reason read
	sqlite3 t.db "INSERT INTO info VALUES ('loss.waits', 1)"
	expect_failure 1 "t.db lost waits; record it again" gate "${W[@]}" --reason read
	expect_equal "a gate on disk I/O" "$(said gate)" ""
}

test_a_redacted_copy_keeps_the_waits_and_none_of_their_names() {
	make-random-trace t.db 400 20 waits
	sqlite3 t.db "UPDATE process SET name = 'secret' || name; UPDATE thread SET name = 'secret';
		UPDATE file SET path = '/secret' || path; UPDATE stack SET text = 'secret!secret;' || text"
	expect_sql t.db "SELECT max(culprit || culprit_thread || culprit_path || stack GLOB '*secret*secret*secret*secret*') FROM io_wait" 1
	ioledger redact t.db -o r.db
	expect_equal "secrets left" "$(grep -aic secret r.db)" 0
	expect_rows kept "SELECT wait_id, count, wait_time_ns, state, reason, culprit_time_ns, culprit_work, relation FROM io_wait" \
		ioledger export r.db "${W[@]}" --columns wait_id,count,wait_time,state,reason,culprit_time,culprit_work,relation
	local shape="SELECT count(DISTINCT culprit), count(DISTINCT culprit_path), count(DISTINCT stack), count(*)
		FROM io_wait JOIN io_wait_link USING (wait_id)"
	expect_sql r.db "$shape" "$(sqlite3 t.db "$shape")"
}

test_waits_add_a_table_to_the_report_and_change_no_other() {
	mkdir with without
	make-random-trace with/t.db 400 20 waits
	make-random-trace without/t.db 400 20
	expect_equal graphs "$(cd with && ioledger plot t.db)" "$(cd without && ioledger plot t.db)"
	ioledger report with/t.db -o with.html
	ioledger report without/t.db -o without.html
	tables() { sed -n '/<h2>Graphs of/,/>Waits<\/h2\|<section class="facts"/p' "$1" | sed '$d'; }
	expect_contains tables "$(tables with.html)" "Slowest I/Os"
	expect_equal "tables of disk I/O" "$(tables with.html)" "$(tables without.html)"
	expect_equal "further tables" "$(grep -o '>Waits</h2\|>Stacks</h2' with.html without.html)" "with.html:>Waits</h2"
	expect_contains total "$(sed -n '/>Waits<\/h2/,/>Trace health</p' with.html | tr -d ,)" \
		">$(sqlite3 with/t.db 'SELECT sum(count) FROM io_wait')<"
}

test_the_manual_has_every_column_of_waits() {
	local name
	for name in $(ioledger columns "${W[@]}" --format json | jq -r '.[].name'); do
		grep -qF "\`$name\`" "$ROOT/docs/waits.md" || fail "docs/waits.md lacks $name"
	done
}
