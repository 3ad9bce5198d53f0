# diff and gate. The figures follow by hand from the rows given.
# shellcheck shell=bash
# shellcheck source=tests/lib/analysis.sh
source "$ROOT/tests/lib/analysis.sh"

# run TRACE <<EOF: from lines of "PROCESS PID TYPE PATH SIZE [STACK]", one a second. A path of - is none.
run() {
	awk 'BEGIN { print "io_id,process_name,pid,io_type,path,size_bytes,disk,init_time_s,complete_time_s,stack" }
		{ printf "%d,%s,%s,%s,%s,%s,sda,%d.5,%d,%s\n", NR, $1, $2, $3, $4 == "-" ? "" : $4, $5, NR - 1, NR, $6 }' | make_trace "$1"
}

make_pair() {
	run base.db <<'EOF'
db 10 write /d/table 500 db!main;db!store;c.so!write
db 10 write /d/index 300 db!main;db!index;c.so!write
cron 11 read /etc/tab 20 cron!main
EOF
	run test.db <<'EOF'
db 77 write /d/table 500 db!main;db!store;c.so!write
db 78 write /d/index 200 db!main;db!index;c.so!write
db 77 write /d/log 320 db!main;db!store;db!log;c.so!write
db 77 flush - 0 db!main;db!store;db!log;c.so!fsync
EOF
}

# sized NAME SIZE...: traces NAME1.db and so on, of one write each.
sized() {
	local name=$1 number=0 size
	for size in "${@:2}"; do
		run "$name$((++number)).db" <<<"db 10 write /d/table $size"
	done
}

warnings() {
	{ "$@" >/dev/null; } 2>&1
}

# changes FIELDS OPTION...: those fields of the diff as CSV, after any warnings.
changes() {
	ioledger diff base.db test.db --format csv "${@:2}" 2>&1 | cut -d, -f"$1"
}

test_diff_matches_by_name_and_puts_the_largest_change_first() {
	make_pair
	expect_output ioledger diff base.db test.db <<'EOF'
Process Name / Path    Base    Test  Change    Growth   Share  Request Change
-------------------  ------  ------  ------  --------  ------  --------------
db                    800 B  1020 B   220 B     27.5%  110.0%               2
  /d/log                0 B   320 B   320 B       new  160.0%               1
  /d/index            300 B   200 B  -100 B    -33.3%  -50.0%               0
  [flush]            0 I/Os   1 I/O   1 I/O       new                       1
  /d/table            500 B   500 B     0 B      0.0%    0.0%               0
cron                   20 B     0 B   -20 B  vanished  -10.0%              -1
  /etc/tab             20 B     0 B   -20 B  vanished  -10.0%              -1
-------------------  ------  ------  ------  --------  ------  --------------
Total                 820 B  1020 B   200 B     24.4%  100.0%               1
EOF
	expect_output ioledger diff base.db test.db --by process --metric count --format csv <<'EOF'
process_name,base,test,change,growth_pct,share_pct,status
db,2,4,2,100.000,200.000,
cron,1,0,-1,-100.000,-100.000,vanished
EOF
	expect_output changes 1-4 --by path_tree --depth 1 --top 1 <<<$'path_tree,base_bytes,test_bytes,change_bytes\n/d,800,1020,220\n[rest],20,0,-20'
	expect_equal "against itself" "$(ioledger diff base.db base.db --by none --format json 2>&1 | jq -c '.[] | [.change_bytes, .share_pct]')" "[0,null]"
	expect_failure 2 "pid differs from run to run" ioledger diff base.db test.db --by pid
}

# names OPTION...: the labels of the table, with a dot for each level of indentation.
names() {
	ioledger diff base.db test.db "$@" | sed -E '1,2d; /^--/d; s/([^ ])  .*/\1/; s/  /./g' | xargs
}

test_a_process_ranks_by_its_subtotal_and_any_column_sorts() {
	{
		echo 'steady 1 write /big 10000'
		printf 'grown 2 write /a/%s 10\n' x/1 x/2 y z
	} | run base.db
	{
		echo 'steady 1 write /big 10900'
		printf 'grown 2 write /a/%s\n' 'x/1 310' 'x/2 320' 'y 300' 'z 310'
		echo 'fresh 3 write /new 5'
	} | run test.db
	expect_equal "by change" "$(names --top 1)" "grown ./a/x/2 .[3 more] [2 more] Total"
	expect_equal "by growth" "$(names --by process --sort -growth)" "fresh grown steady Total"
	expect_equal "by base" "$(names --by process --sort -base)" "steady grown fresh Total"
	expect_equal directories "$(names --by path_tree --sort name)" "/a/ .x/ ..1 ..2 .y .z /big /new Total"
	expect_equal "for programs" "$(changes 2 --sort -name | xargs)" "path /big /a/z /a/y /a/x/2 /a/x/1 /new"
	expect_failure 2 "did you mean 'growth'?" ioledger diff base.db test.db --sort grwth
	expect_failure 2 "no order of frames" ioledger diff base.db test.db --by stack --sort growth
}

# flushes PROCESS COUNT
flushes() {
	seq -f "$1 1 flush - 0 f%g" "$2"
}

test_rows_of_flushes_sort_by_the_requests_that_they_show() {
	{ flushes few 1 && flushes many 10 && flushes less 20 && echo 'data 1 write /a 100'; } | run base.db
	{ flushes few 4 && flushes many 15 && flushes less 8 && echo 'data 1 write /a 200'; } | run test.db
	expect_equal "by growth" "$(names --by process --sort -growth)" "few data many less Total"
	expect_equal "by change" "$(names --by process --sort -change)" "data many few less Total"
	expect_equal "by test" "$(names --by process --sort test)" "few less many data Total"
	expect_equal "as CSV" "$(changes 1 --by process --sort -request_change | xargs)" "process_name many few data less"
	expect_equal "as a table" "$(names --by process --sort -count_change)" "many few data less Total"
}

test_a_gate_puts_what_grew_before_what_shrank() {
	printf '%s\n' 'mixed 1 write /a 1000' 'mixed 1 write /b 10' 'grown 2 write /c 10' 'more 3 write /d 10' | run base.db
	printf '%s\n' 'mixed 1 write /a 100' 'mixed 1 write /b 20' 'grown 2 write /c 810' 'more 3 write /d 710' | run test.db
	ioledger gate --baseline base.db --test test.db --max-growth 10 >said || true
	expect_equal order "$(grep -oE '^(mixed|grown|more)' said | xargs)" "grown more mixed"
}

test_a_subtotal_counts_a_merged_request_once() {
	make-random-trace base.db 2000 30
	make-random-trace test.db 3000 30
	requests() { sqlite3 "$1" "SELECT count(DISTINCT io_id) FROM disk_io_part WHERE $2"; }
	local row
	for row in "read|io_type = 'read'" "write|io_type = 'write'"; do
		expect_equal "${row%|*}" "$(ioledger diff base.db test.db --by io_type,process,path --metric requests --top 2 |
			awk -v name="${row%|*}" '$1 == name { gsub(/,/, ""); print $2, $3 }')" \
			"$(requests base.db "${row#*|}") $(requests test.db "${row#*|}")"
	done
}

test_diff_drops_the_pid_of_a_submitter() {
	for pid in 5 6; do
		make_trace $pid.db <<<$'io_id,submitter,io_type,size_bytes,disk,init_time_s,complete_time_s\n'"1,kworker ($pid),write,$pid,sda,0,1"
	done
	expect_contains row "$(ioledger diff 5.db 6.db --by submitter --format csv)" $'\nkworker,5,6,1,'
}

test_a_cut_table_keeps_the_flushes() {
	run base.db <<<"db 1 write /f 1"
	{
		printf 'db 1 write /f%d 512\n' {1..30}
		printf 'db 1 flush - 0\n%.0s' {1..30}
	} | run test.db
	ioledger diff base.db test.db >table
	grep -Eq '\[flush\].* 30$' table || fail "no flushes in: $(cat table)"
	expect_contains table "$(cat table)" "[23 more]"
}

test_diff_divides_by_the_work_done() {
	printf 'db 1 write /a 300\ndb 1 write /b 600\n' | run base.db
	printf 'db 1 write /a 700\ndb 1 write /b 1400\n' | run test.db
	expect_failure 0 "about 2.33 times the base, so the runs may have done different amounts of work" ioledger diff base.db test.db
	expect_output changes 1-4 --per-base 3 --per-test 7 --by path <<'EOF'
path,base_bytes,test_bytes,change_bytes
/b,200.000,200.000,0.000
/a,100.000,100.000,0.000
EOF
	sqlite3 base.db "INSERT INTO mark (time_ns, text) VALUES (1, 'job 1'), (2, 'job 2'), (3, 'other')"
	sqlite3 test.db "INSERT INTO mark (time_ns, text) VALUES (1, 'job'), (2, 'job'), (3, 'job'), (4, 'job'), (1.5e9, 'job')"
	expect_failure 0 "marks is 3 in the base and 5 in the test" ioledger diff base.db test.db
	expect_output changes 1-2 --per-mark 'job*' --by none <<<$'base_bytes,test_bytes\n450.000,420.000'
	expect_output changes 1-2 --per-mark 'job*' --by none --to 1.2 <<<$'base_bytes,test_bytes\n150.000,175.000'
	expect_failure 1 "base.db has no mark 'jbo'" ioledger diff base.db test.db --per-mark jbo
	expect_failure 2 "go together" ioledger diff base.db test.db --per-base 3
	expect_failure 2 "above 0" ioledger diff base.db test.db --per-base 0 --per-test 1
}

test_diff_warns_of_a_longer_run() {
	run base.db <<<'db 1 write /a 300'
	printf 'db 1 write /a 300\n%.0s' 1 2 3 | run test.db
	expect_failure 0 "ran for 3.00 s and the base for 1.00 s" ioledger diff base.db test.db
}

test_diff_warns_of_renamed_things_until_they_are_grouped() {
	run base.db <<<'job-1 1 write /tmp/tmp.aB3/000123.sst 500'
	run test.db <<<'JOB-2 1 write /tmp/tmp.Zq9/000456.sst 550'
	expect_failure 0 "lost 500 B while others gained 550 B" ioledger diff base.db test.db
	expect_output changes 1-5 --group-pats 'job-%->job;/tmp/tmp.%/%.sst->/tmp/X/N.sst' <<'EOF'
process_name,path,base_bytes,test_bytes,change_bytes
job,/tmp/X/N.sst,500,550,50
EOF
	expect_failure 0 "'.SST' matches no name" ioledger diff base.db test.db --group-pats '.SST->x'
}

test_diff_by_stack() {
	make_pair
	ioledger diff base.db test.db --by stack --process db --format csv >rows
	expect_output cut -d, -f1-4,7 rows <<'EOF'
name,base_bytes,test_bytes,change_bytes,exclusive_change_bytes
db!store,500,820,320,0
db!log,0,320,320,0
db!main,800,1020,220,0
c.so!write,800,1020,220,220
db!index,300,200,-100,0
c.so!fsync,0,0,0,0
EOF
	expect_output ioledger diff base.db test.db --fold-pats c.so --format folded <<'EOF'
Process cron;cron!main 20 0
Process db;db!main;db!index 300 200
Process db;db!main;db!store 500 500
Process db;db!main;db!store;db!log 0 320
EOF
	expect_equal tree "$(ioledger diff base.db test.db --view tree --depth 1 --format json | jq -c 'map([.name, .change_bytes])')" \
		'[["Process db",220],["Process cron",-20]]'
	expect_equal speedscope "$(ioledger diff base.db test.db --format speedscope | jq -c '[.profiles[].weights | add]')" "[820,1020]"
	ioledger diff base.db test.db -o change.svg
	expect_equal tooltip "$(xmllint --xpath "string(//*[@data-frame='db!index']/*[1])" change.svg)" $'db!index\n300 B to 200 B (-100 B)'
}

test_gate_fails_past_the_limit_and_names_the_rows() {
	make_pair
	status=0
	ioledger gate --baseline base.db --test test.db --metric size --max-growth 10 >said || status=$?
	expect_equal status $status 3
	expect_output cat said <<'EOF'
FAIL: size went from 820 B to 1020 B (+24.39%); the limit is +10.00%.

Process Name / Path    Base    Test  Change    Growth   Share  Request Change
-------------------  ------  ------  ------  --------  ------  --------------
db                    800 B  1020 B   220 B     27.5%  110.0%               2
  /d/log                0 B   320 B   320 B       new  160.0%               1
  [flush]            0 I/Os   1 I/O   1 I/O       new                       1
  [2 more]            800 B   700 B  -100 B    -12.5%  -50.0%               0
[1 more]               20 B     0 B   -20 B  vanished  -10.0%              -1
-------------------  ------  ------  ------  --------  ------  --------------
Total                 820 B  1020 B   200 B     24.4%  100.0%               1
EOF
	expect_output ioledger gate --baseline base.db --test test.db --max-growth 25% <<<"PASS: size went from 820 B to 1020 B (+24.39%); the limit is +25.00%."
	expect_failure 3 "(all new)" ioledger gate --baseline base.db --test test.db --max-growth 900 --type flush --metric count --format json
	expect_failure 3 "from 500 B to 820 B" ioledger gate --baseline base.db --test test.db --max-growth 25 --inc-pats store --format csv
}

test_growth_of_exactly_the_limit_passes() {
	sized r 1000 1070 1071
	ioledger gate --baseline r1.db --test r2.db --max-growth 7
	expect_failure 3 "" ioledger gate --baseline r1.db --test r3.db --max-growth 7
	ioledger gate --baseline r1.db --test r3.db --max-growth 0 --per-base 1000 --per-test 1071
}

test_gate_measures_the_noise() {
	sized b 990 1000 1010
	sized t 1080 1081
	# The deviation is 10, and 6.965 * 10 * sqrt(4 / 3) is 80.4.
	expect_output ioledger gate --baseline b?.db --test t1.db <<'EOF'
PASS: size went from 1000 B to 1.05 KiB (+8.00%); the limit, set from the noise, is +8.04%.
The 3 baselines lie between 990 B and 1010 B. Their noise is 8.04%.
EOF
	expect_failure 3 "" ioledger gate --baseline b?.db --test t2.db --max-growth auto
	expect_failure 3 "limit of 5% is inside the noise of 8.0%" ioledger gate --baseline b?.db --test t1.db --max-growth 5
	expect_equal warnings "$(warnings ioledger gate --baseline b?.db --test t1.db --max-growth 9)" ""
	expect_failure 2 "at least 3 baselines" ioledger gate --baseline b1.db b2.db --test t1.db
	expect_failure 2 "are the same run" ioledger gate --baseline b1.db b2.db ./b1.db --test t1.db
	expect_failure 2 "--test takes one trace" ioledger gate --baseline b?.db --test t?.db
}

test_a_flawed_trace_does_not_pass() {
	sized r 1000 1000 2000
	flawed() {
		cp r2.db bad.db
		sqlite3 bad.db "$1"
		expect_failure 1 "bad.db $2" ioledger gate --baseline r1.db --test bad.db --max-growth 10 "${@:3}"
		expect_failure 1 "bad.db $2" ioledger gate --baseline bad.db --test r1.db --max-growth 10 "${@:3}"
		expect_failure 0 "warning: " ioledger gate --baseline r1.db --test bad.db --max-growth 10 --allow-lossy "${@:3}"
	}
	flawed "UPDATE info SET value = 0 WHERE key = 'complete'" "is incomplete; record it again"
	flawed "INSERT INTO info VALUES ('stop_reason', 'the trace reached --max-size')" "ran out of room"
	ioledger redact bad.db -o shared.db
	expect_failure 1 "ran out of room" ioledger gate --baseline r1.db --test shared.db --max-growth 10
	flawed "INSERT INTO reconciliation VALUES (1, 2, 'writes', 9, 1, 0)" "disagrees with the kernel's"
	flawed "INSERT INTO info VALUES ('loss.names', 4)" "lost names" --process db
	expect_failure 0 "lost some names" ioledger gate --baseline r1.db --test bad.db --max-growth 10
	flawed "UPDATE info SET value = 3 WHERE key = 'lost_ios'" "lost I/Os"
	expect_failure 3 "lost I/Os" ioledger gate --baseline bad.db --test r3.db --max-growth 10
	printf 'db 1 write /a 900\ndb 1 write /a\n' | run unsized.db
	expect_failure 1 "has no size for 1 of 2 selected I/Os" ioledger gate --baseline r1.db --test unsized.db --max-growth 10
}

test_a_selection_of_nothing_does_not_pass() {
	make_pair
	gate() { ioledger gate --baseline base.db --test test.db --max-growth 50 "$@"; }
	gate --process db --process cron
	expect_failure 1 "the selected size of test.db is 0" gate --process bd
	expect_failure 1 "the selected size of test.db is 0" gate --process cron
	expect_failure 1 "the selected size of test.db is 0" gate --type flush
	expect_failure 1 "the selected size of test.db is 0" gate --inc-pats stroe
	expect_failure 1 "--path '/d/lgo' matches nothing" gate --path /d/table --path /d/lgo
	expect_contains verdict "$(gate --process cron --allow-empty)" PASS
}

# judged OPTION...: the gate's verdict on bad.db.
judged() {
	{ ioledger gate --baseline r1.db --test bad.db --max-growth 10 "$@" 2>/dev/null || true; } | cut -d: -f1
}

test_the_gate_goes_by_the_columns_that_it_uses() {
	sized r 1000 1000
	lose() {
		cp r2.db bad.db
		sqlite3 bad.db "REPLACE INTO info VALUES ('$1', $2)"
	}
	lose loss.completion_missed 10000
	local condition
	for condition in 'qd_init >= 0' 'io_time_ns > 0' '"IACB" + 1' 'io_id IN (SELECT io_id FROM disk_io WHERE ibca = 0)'; do
		expect_equal "$condition" "$(judged --where "$condition")" UNDECIDED
	done
	for condition in "path != '/time/state'" 'size_bytes > 0 -- time' 'init_time_ns >= 0'; do
		expect_equal "$condition" "$(judged --where "$condition")" PASS
	done
	expect_equal metric "$(judged --metric busy_time)" UNDECIDED
	expect_equal range "$(judged --to 5)" UNDECIDED
	expect_equal "rows, which leave the total alone" "$(judged --by qd_init)" PASS
	expect_equal "rows that select" "$(judged --by state,stack --exc-pats partial)" UNDECIDED
	lose loss.volume_owners 1
	expect_equal "a volume's owners" "$(judged --process db)" UNDECIDED
	expect_equal "no name" "$(judged --where 'size_bytes > 0')" PASS
	lose loss.binaries 1
	expect_equal stack "$(judged --where 'stack IS NULL')" UNDECIDED
	expect_equal "the word stack" "$(judged --where "path != '/stack'")" PASS
	lose stop_reason "'the trace''s disk is nearly full'"
	expect_equal "a full disk" "$(judged)" UNDECIDED
	lose stop_reason "'the tracer was stopped'"
	expect_equal "another reason" "$(judged)" PASS
	rm bad.db
	make_trace bad.db <<'END'
io_id,io_type,size_bytes,disk,init_time_s,complete_time_s,state
1,write,1000,sda,0.5,1,complete
2,write,9000,sda,2,,partial
END
	expect_equal "an import, which has no counter" "$(judged --where 'io_time_ns > 0')" UNDECIDED
}

# The same work twice. The test has other pids, tids, workers, containers and marks, and is 10 s later.
make_twins() {
	twin() {
		make_trace "$1" <<END
io_id,process_name,pid,tid,thread_name,submitter,cgroup,container,io_type,path,size_bytes,disk,init_time_s,complete_time_s,stack
1,sqlite3,${2}43,${2}44,writer,sqlite3 (${2}43),/c$2,c$2,write,/d/app.db,500,loop$2,${3}1,${3}1.5,a!main
2,sqlite3,${2}50,${2}50,main,sqlite3 (${2}50),/c$2,c$2,write,/d/b.db,200,loop$2,${3}2,${3}2.5,a!main
3,kworker/u8:$2,${2}7,${2}7,kworker/u8:$2,kworker/u8:$2 (${2}7),/,,write,/d/log,30,loop$2,${3}3,${3}3.5,k!work
4,a[*,${2}9,${2}9,odd,a[* (${2}9),/,,read,/etc/tab,4,loop$2,${3}4,${3}4.5,b!main
5,daemon,1,1,daemon,daemon (1),/,,read,/etc/tab,8,loop$2,${3}5,${3}5.5,c!main
6,daemon,2,2,daemon,daemon (2),/,,read,/etc/tab,16,loop$2,${3}6,${3}6.5,c!main
END
		sqlite3 "$1" "INSERT INTO mark (time_ns, text) VALUES (${3}0e9, 'run $2'), (${3}2e9, 'load')"
	}
	twin base.db 1 0
	twin test.db 2 1
}

# is_unchanged TOTAL OPTION...
is_unchanged() {
	local rows
	rows=$(ioledger diff base.db test.db --format json "${@:2}")
	expect_equal "diff ${*:2}" "$(jq -c '[(map(.base_bytes) | add), (map(.test_bytes) | add), map(.status // empty)]' <<<"$rows")" "[$1,$1,[]]"
}

test_a_selection_by_id_takes_the_same_work_from_each_trace() {
	make_twins
	is_unchanged 758
	is_unchanged 758 --by thread_name,submitter
	is_unchanged 700 --process 'sqlite3 (243)'
	is_unchanged 700 --process 'sqlite3 (14*)'
	is_unchanged 700 --pid 243
	is_unchanged 500 --pid 143,243
	is_unchanged 8 --pid 1
	is_unchanged 4 --pid 29
	is_unchanged 30 --process kworker/u8:2
	is_unchanged 700 --where "process IS 'sqlite3 (243)'"
	is_unchanged 500 --where "(process IS 'sqlite3 (243)') AND path LIKE '/d/a%' ESCAPE '!' AND size_bytes BETWEEN 1 AND 1e6"
	is_unchanged 58 --where "(process IS 'sqlite3 (243)') IS NOT TRUE"
	is_unchanged 58 --where 'pid != 243'
	is_unchanged 500 --where 'pid IN (143, 243)'
	is_unchanged 504 --where 'tid = 244 OR pid = 29'
	is_unchanged 30 --where "submitter = 'kworker/u8:2 (27)'"
	expect_failure 0 "every process named 'sqlite3' is compared" ioledger diff base.db test.db --pid 243
	expect_contains gate "$(ioledger gate --baseline base.db --test test.db --max-growth 0 --pid 243)" "PASS: size went from 700 B to 700 B"
	expect_equal stacks "$(ioledger diff base.db test.db --pid 243,27 --format folded | xargs)" "Process kworker;k!work 30 30 Process sqlite3;a!main 700 700"
	ioledger report test.db --baseline base.db --pid 243 --from 11 -o page.html
	[[ $(<page.html) != *">new<"* ]] || fail "the report shows a row as new"
	expect_contains report "$(<page.html)" "/d/b.db"
}

test_a_selection_that_holds_for_one_run_only_is_refused() {
	make_twins
	refused() { expect_failure 2 "$1" ioledger diff base.db test.db "${@:2}"; }
	refused "goes by pid, which differs from run to run, and so misses the same I/O in base.db" --where 'pid + 0 = 243'
	refused "goes by init_time" --where 'init_time_ns > 10e9'
	refused "goes by container" --where "container = 'c2'"
	refused "goes by cgroup" --cgroup /c2
	refused "numbers its own I/Os" --where 'io_id BETWEEN 1 AND 2'
	refused "complete_time differs from run to run" --by complete_time
}

test_work_at_another_time_or_under_another_id_is_not_new() {
	make_twins
	is_unchanged 758 --from 11 --to 13
	is_unchanged 258 --from load --to 12.2
	is_unchanged 500 --to load
	expect_failure 0 "the range in seconds is left out" ioledger diff base.db test.db --from 11
	expect_failure 1 "give --from and --to as marks" ioledger gate --baseline base.db --test test.db --max-growth 0 --from 11
	statuses() { ioledger diff base.db test.db --format json "$@" | jq -r 'map(.status // empty) | unique | join(" ")'; }
	expect_equal "a range that cuts off a little" "$(statuses --to 12)" elsewhere
	expect_equal "the same by stack" "$(statuses --to 12 --by stack)" elsewhere
	expect_equal interval "$(statuses --interval 1s)" elsewhere
	local by
	for by in mark container cgroup disk; do
		expect_equal "$by" "$(statuses --by $by,path)" elsewhere
		expect_equal "$by, by stack" "$(statuses --by $by,stack)" elsewhere
	done
	sqlite3 test.db "UPDATE file SET path = '/d/fresh' WHERE path = '/d/log'"
	expect_equal "what is new all the same" "$(statuses --interval 1s)" "elsewhere new vanished"
}

test_the_gate_gives_no_verdict_from_work_that_the_selection_misses_in_one_trace() {
	run base.db <<<$'app 143 write /d/table 1000\nlogd 50 write /d/log 900'
	run test.db <<<$'app 243 write /d/table 8000\nlogd 50 write /d/log 900'
	local where
	for where in 'pid < 200' 'pid IN (143, 50) AND length(path) > 0' 'pid < 100 OR pid > 200'; do
		expect_failure 1 "that the other has outside it" \
			ioledger gate --baseline base.db --test test.db --max-growth 5 --where "$where"
	done
}

test_a_kernel_thread_is_matched_without_its_number_or_device() {
	printf '%s 1 write /f 10\n' ksoftirqd/0 md0_raid5 kswapd0 iou-wrk-143 flush-8:0 xfs-cil/sda1 jbd2/sda1-8 md5sum cc1 | run base.db
	printf '%s 1 write /f 10\n' ksoftirqd/1 md127_raid5 kswapd1 iou-wrk-243 flush-8:16 xfs-cil/sdb jbd2/dm-0-8 md5sum cc1 | run test.db
	expect_equal rows "$(changes 1,4 --by process_name | tail -n +2 | xargs)" \
		"cc1,0 flush,0 iou-wrk,0 jbd2,0 ksoftirqd,0 kswapd,0 md,0 md5sum,0 xfs-cil,0"
}

test_words_within_a_rule_do_not_turn_rows_into_stacks() {
	make_pair
	expect_equal columns "$(changes 1-2 --group-pats '/d/log->[group modules]' | grep -c '^process_name,path$')" 1
}

# latency TRACE CONDITION: summed over the requests of which some part meets it.
latency() {
	sqlite3 "$1" "SELECT sum(io_time_ns) FROM disk_io WHERE io_id IN (SELECT io_id FROM disk_io_part WHERE $2)"
}

test_a_merged_request_counts_once_in_each_row_the_rest_and_the_total() {
	make-random-trace base.db 2000 40
	make-random-trace test.db 3000 40
	sides() { ioledger diff base.db test.db --metric io_time --format json "$@" | jq -r '.[] | "\(.base_ns) \(.test_ns)"'; }
	both() { echo "$(latency base.db "$1") $(latency test.db "$1")"; }
	expect_equal total "$(sides --by none)" "$(both 1)"
	expect_equal "a cut tree" "$(sides --by path_tree --depth 1 --top 1)" \
		"$(both "path GLOB '/var/*'" && both "(path GLOB '/var/*') IS NOT TRUE")"
	expect_equal "renamed files" "$(sides --by path --path /var --group-pats '/var/*->db')" "$(both "path GLOB '/var/*'")"
	local by wanted
	wanted=$(ioledger gate --baseline base.db --test test.db --metric io_time --max-growth 900 --by none)
	for by in path process_name,path stack,path; do
		expect_equal "the gate by $by" "$(ioledger gate --baseline base.db --test test.db --metric io_time --max-growth 900 --by $by)" "$wanted"
	done
	expect_equal "the total's requests" "$(ioledger diff base.db test.db | awk '/^Total/ { print $NF }')" 1,000
	expect_equal stacks "$(ioledger stacks test.db --by path --metric io_time --inc-pats 'Path /var/*' --format folded |
		awk '{ sum += $NF } END { print sum }')" "$(latency test.db "path GLOB '/var/*'")"
}
