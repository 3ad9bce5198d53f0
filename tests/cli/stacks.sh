# The views of stacks, and PerfView's rules. The figures follow by hand from make_stacks.
# shellcheck shell=bash disable=SC2016 # $1 in a rule is no variable
# shellcheck source=tests/lib/analysis.sh
source "$ROOT/tests/lib/analysis.sh"

# with_stacks TRACE <<EOF: from lines of "SIZE STACK". I/O N ends at second N, and takes half of one.
with_stacks() {
	awk 'BEGIN { print "io_id,process_name,pid,io_type,path,size_bytes,disk,init_time_s,complete_time_s,stack" }
		{ size = $1; sub(/^[0-9]+ ?/, ""); gsub(/"/, "\"\"")
		  printf "%d,db,10,write,/f%d,%d,sda,%d.5,%d,\"%s\"\n", NR, NR % 2, size, NR - 1, NR, $0 }' | make_trace "$1"
}

make_stacks() {
	with_stacks t.db <<'EOF'
400 db!main;db!wal;libc.so.6!pwrite;kernel!vfs_write;ext4!submit
200 db!main;db!wal;libc.so.6!fsync;libc.so.6!syscall;kernel!vfs_fsync
250 db!main;db!compact;db!merge;db!compact;libc.so.6!pwrite;kernel!vfs_write;ext4!submit
100 BROKEN;libstdc++.so.6!flush;libc.so.6!pwrite
50
EOF
}

folded() {
	ioledger stacks t.db --by none --format folded "$@"
}

# renamed STACK RULES EXPECTED
renamed() {
	rm -f t.db
	with_stacks t.db <<<"1 $1"
	expect_equal "$1 by $2" "$(folded --group-pats "$2")" "$3 1"
}

test_by_name_counts_recursion_once() {
	make_stacks
	expect_output ioledger stacks t.db <<'EOF'
Name                    Exc  Exc %     Inc   Inc %  Inc Count
--------------------  -----  -----  ------  ------  ---------
ext4!submit           650 B  65.0%   650 B   65.0%          2
kernel!vfs_fsync      200 B  20.0%   200 B   20.0%          1
libc.so.6!pwrite      100 B  10.0%   750 B   75.0%          3
[no stack]             50 B   5.0%    50 B    5.0%          1
Process db              0 B   0.0%  1000 B  100.0%          5
db!main                 0 B   0.0%   850 B   85.0%          3
kernel!vfs_write        0 B   0.0%   650 B   65.0%          2
db!wal                  0 B   0.0%   600 B   60.0%          2
db!compact              0 B   0.0%   250 B   25.0%          1
db!merge                0 B   0.0%   250 B   25.0%          1
libc.so.6!fsync         0 B   0.0%   200 B   20.0%          1
libc.so.6!syscall       0 B   0.0%   200 B   20.0%          1
BROKEN                  0 B   0.0%   100 B   10.0%          1
libstdc++.so.6!flush    0 B   0.0%   100 B   10.0%          1
--------------------  -----  -----  ------  ------  ---------
Total                               1000 B  100.0%          5
EOF
	expect_output ioledger stacks t.db --metric io_time --sort inclusive --top 2 --format csv <<'EOF'
name,exclusive_us,exclusive_share_pct,inclusive_us,inclusive_share_pct,exclusive_count,inclusive_count
Process db,0.000,0.000,2500000.000,100.000,0,5
libc.so.6!pwrite,500000.000,20.000,1500000.000,60.000,1,3
[rest],2000000.000,80.000,,,4,
EOF
}

test_call_tree() {
	make_stacks
	expect_output ioledger stacks t.db --view tree --metric count --depth 3 --top 2 <<'EOF'
Name            Exc  Exc %  Inc   Inc %
--------------  ---  -----  ---  ------
Process db        0   0.0%    5  100.0%
  db!main         0   0.0%    3   60.0%
    db!wal        0   0.0%    2   40.0%
    db!compact    0   0.0%    1   20.0%
  [no stack]      1  20.0%    1   20.0%
  [1 more]        0   0.0%    1   20.0%
--------------  ---  -----  ---  ------
Total                         5  100.0%
EOF
	expect_output ioledger stacks t.db --view callers --focus pwrite --depth 2 --format csv <<'EOF'
level,name,inclusive_bytes,inclusive_share_pct,inclusive_count
1,libc.so.6!pwrite,750,75.000,3
2,db!wal,400,40.000,1
2,db!compact,250,25.000,1
2,libstdc++.so.6!flush,100,10.000,1
EOF
	expect_output folded --focus compact <<<'db!compact;db!merge;db!compact;libc.so.6!pwrite;kernel!vfs_write;ext4!submit 250'
	expect_output ioledger stacks t.db --by process,stack,path --fold-pats '!' --format folded <<'EOF'
Process db (10);BROKEN;Path /f0 100
Process db (10);Path /f0 200
Process db (10);Path /f1 650
Process db (10);[no stack];Path /f1 50
EOF
}

test_a_deep_tree_indents_only_where_it_branches() {
	with_stacks t.db <<<"2 a;b;c;d"$'\n'"1 a;b;$(echo {e..o} | tr ' ' ';')"
	expect_equal names "$(ioledger stacks t.db --by none --view tree | sed -n '3,8s/  *[0-9].*//p')" $'a\n↳ b\n  c\n  ↳ d\n  e\n  ↳ f'
}

test_caller_callee() {
	make_stacks
	expect_output ioledger stacks t.db --focus pwrite <<'EOF'
Name                      Exc  Exc %     Inc   Inc %  Inc Count
----------------------  -----  -----  ------  ------  ---------
Callers
  db!wal                               400 B   40.0%          1
  db!compact                           250 B   25.0%          1
  libstdc++.so.6!flush                 100 B   10.0%          1
Focus
  libc.so.6!pwrite      100 B  10.0%   750 B   75.0%          3
Callees
  kernel!vfs_write                     650 B   65.0%          2
----------------------  -----  -----  ------  ------  ---------
Total                                 1000 B  100.0%          5
EOF
	expect_equal "neighbours of a recursive frame" \
		"$(ioledger stacks t.db --focus compact --format json | jq -r '.[] | "\(.role) \(.name) \(.inclusive_bytes)"' | paste -sd,)" \
		"caller db!main 250,caller db!merge 250,focus db!compact 250,callee db!merge 250,callee libc.so.6!pwrite 250"
	expect_failure 2 "did you mean 'compact'" ioledger stacks t.db --focus compcat
	expect_failure 2 "'vfs_' fits 2 frames" ioledger stacks t.db --focus vfs_
	expect_failure 2 "name it with --focus" ioledger stacks t.db --view caller-callee
}

test_patterns_match_anywhere_and_ignore_case() {
	renamed 'libc.so.6!Write;a!b' 'C.SO.6!wri->x' 'x;a!b'
	renamed 'a!b;c!d' ' a! -> x ;; c!->y ' 'x;y'
}

test_star_is_anything_and_percent_a_run_of_name_characters() {
	renamed 'a!f(int, x::y)' 'a!{*})->$1' 'f(int, x::y'
	renamed 'a!f(int, x::y)' 'a!{%}->$1' 'f'
	renamed 'libstdc++.so.6!f;ld-linux-x86-64.so.2!g;?!?' '{%}!->$1' 'libstdc++.so.6;ld-linux-x86-64.so.2;?'
}

test_other_punctuation_is_plain() {
	renamed 'a!x.y;a!xzy;a!f(;a![b]$' 'x.y->dot;f(->open;![b]$->rest' 'dot;a!xzy;open;rest'
	renamed 'a!operator->' 'operator->->arrow' 'arrow'
}

test_braces_capture() {
	renamed 'app!Log::append' '{%}!{%}::->$2 of $1 ($&)' 'Log of app (app!Log::)'
	expect_output folded --group-pats 'L%' <<<'Log 1'
	expect_failure 2 'captures nothing for $2' folded --group-pats '{%}!->$2'
	expect_failure 2 'do not pair up' folded --group-pats '{%!->x'
}

test_caret_anchors_and_bar_is_or() {
	renamed 'c!f;libc!g' '^c!->x' 'x;libc!g'
	renamed 'a!f;b!g;c!h' '!f|!h->x' 'x;b!g;x'
}

test_at_begins_a_regular_expression() {
	renamed 'a!job12;a!job12x' '@JOB(\d+)$->n$1' 'n12;a!job12x'
	expect_failure 2 "'@(' is not a valid pattern" folded --inc-pats '@('
}

test_later_rules_see_the_new_name() {
	renamed 'a!f' 'a!->b!g;a!->never;b!->last' 'last'
	renamed 'a!f' 'a!=>first;first->never' 'first <<a!f>>'
	renamed 'a!f;b!g' 'a!->;!->other' 'a!f;other'
}

test_entry_groups_keep_the_first_frame_and_equal_neighbours_collapse() {
	renamed 'a!f;c!x;c!y;a!g;c!z' 'c!=>C' 'a!f;C <<c!x>>;a!g;C <<c!z>>'
	expect_output folded --group-pats 'c!->C' <<<'a!f;C;a!g;C 1'
	renamed 'a!f;a!f;a!g;a!f' '' 'a!f;a!g;a!f'
}

test_rules_pasted_from_perfview() {
	renamed 'a!X.run();a!X.go();b!Y::f' '[group classes]   {%!*}.%(->class $1;{%!*}::->class $1' 'class a!X;class b!Y'
	expect_output folded --group-pats '[group module entries]  {%}!=>module $1' <<<'module a <<a!X.run()>>;module b <<b!Y::f>> 1'
}

test_ready_made_groupings() {
	make_stacks
	expect_output folded --group modules <<'EOF'
BROKEN;module libstdc++.so.6;module libc.so.6 100
[no stack] 50
module db;module libc.so.6;module kernel 200
module db;module libc.so.6;module kernel;module ext4 650
EOF
	expect_output folded --group module-entries --to 2 <<<'module db <<db!main>>;module libc.so.6 <<libc.so.6!pwrite>>;module kernel <<kernel!vfs_write>>;module ext4 <<ext4!submit>> 400'
	expect_output folded --group my-app <<'EOF'
BROKEN;OTHER <<libstdc++.so.6!flush>> 100
[no stack] 50
db!main;db!compact;db!merge;db!compact;OTHER <<libc.so.6!pwrite>> 250
db!main;db!wal;OTHER <<libc.so.6!fsync>> 200
db!main;db!wal;OTHER <<libc.so.6!pwrite>> 400
EOF
	expect_equal "PerfView's spelling" "$(folded --group-pats '[Just My App] \bin\%!->;!=>OTHER')" "$(folded --group my-app)"
	expect_output folded --group-pats 'libstdc->' --group my-app --inc-pats BROKEN <<<'BROKEN;libstdc++.so.6!flush;OTHER <<libc.so.6!pwrite>> 100'
}

test_a_program_is_told_from_a_kernel_module_of_its_name() {
	with_stacks t.db <<'EOF'
2 cp!main;kernel!write;btrfs!commit
1 btrfs!main;btrfs!commit;btrfs!store;kernel!write
EOF
	expect_output folded --group my-app <<'EOF'
btrfs!main;btrfs!commit;btrfs!store;OTHER <<kernel!write>> 1
cp!main;OTHER <<kernel!write>> 2
EOF
}

test_order_is_time_group_exclude_fold_include() {
	make_stacks
	expect_output folded --from 2 --to 3 --fold-pats 'libc;kernel' <<<'db!main;db!wal 200'
	# Exclusion sees the group's name, and a frame that is also folded.
	expect_output folded --group-pats 'db!->app' --exc-pats 'wal;broken' --fold-pats '!' <<<$'[no stack] 50\napp 850'
	expect_output folded --exc-pats 'pwrite' --fold-pats 'libc' <<<$'[no stack] 50\ndb!main;db!wal;kernel!vfs_fsync 200'
	# Inclusion needs every entry, and sees neither what was renamed nor what was folded.
	expect_output folded --inc-pats 'wal;pwrite' --fold-pats 'kernel|ext4' <<<'db!main;db!wal;libc.so.6!pwrite 400'
	expect_output folded --inc-pats main --group modules <<<''
	expect_output folded --inc-pats wal --fold-pats wal <<<''
	expect_output folded --fold-pats '*' <<<'[folded] 1000'
}

test_fold_by_percent_spares_names_that_are_large_elsewhere() {
	with_stacks t.db <<'EOF'
90 a!main;a!big;c!write
4 a!main;c!write
3 a!main;a!small;c!write
3 a!other
900 a!noise
EOF
	# The percentage is of what exclusion left, and a name of exactly that share stays.
	expect_output folded --exc-pats noise --fold-pct 5 <<<$'[folded] 3\na!main 3\na!main;a!big;c!write 90\na!main;c!write 4'
	expect_equal "at 3%" "$(folded --exc-pats noise --fold-pct 3)" "$(folded --exc-pats noise)"
}

test_speedscope_holds_the_same_stacks() {
	make_stacks
	ioledger stacks t.db --by none -o t.speedscope.json
	expect_equal stacks "$(jq -r '.shared.frames as $f | .profiles[0] | range(.samples | length) as $i |
		"\(.samples[$i] | map($f[.].name) | join(";")) \(.weights[$i])"' t.speedscope.json)" "$(folded)"
	expect_equal profile "$(jq -c '.profiles[] | [.type, .unit, .startValue, .endValue]' t.speedscope.json)" '["sampled","bytes",0,1000]'
}

test_flame_graph_is_drawn_to_scale() {
	make_stacks
	ioledger stacks t.db --width 1024 -o t.svg
	box() { xmllint --xpath "string(//*[@data-frame='$1']/*[local-name()='rect']/@$2)" t.svg; }
	# 1000 bytes over 1000 pixels, after a margin of 12, less a pixel between boxes.
	expect_equal "db!wal" "$(box 'db!wal' x) $(box 'db!wal' width)" "412.0 599.0"
	expect_equal "BROKEN" "$(box BROKEN x) $(box BROKEN width)" "12.0 99.0"
	(($(box 'db!wal' y) < $(box 'db!main' y))) || fail "a callee is not above its caller"
	expect_contains tooltip "$(cat t.svg)" $'<title>db!wal\n600 B in 2 I/Os (60.0%)</title>'
	expect_equal "scripts and styles" "$(grep -c -e '<script' -e 'style' t.svg)" 0
	ioledger stacks t.db --process nobody --format svg | xmllint --noout -
}

test_names_stay_text() {
	printf '1 =a!</text><script>&"\033[2J;b!\xff\n' | with_stacks t.db
	sqlite3 t.db "UPDATE process SET name = 'x;y' || char(10) || 'z'"
	expect_output ioledger stacks t.db --format folded <<<'Process x:y\x0az;=a!</text><script>&"\x1b[2J;b!\xff 1'
	ioledger stacks t.db -o t.svg
	expect_equal "script elements" "$(xmllint --xpath "count(//*[local-name()='script'])" t.svg)" 0
	expect_equal frame "$(ioledger stacks t.db --format speedscope | jq -r '.shared.frames[1].name')" $'=a!</text><script>&"\033[2J'
	expect_contains csv "$(ioledger stacks t.db --format csv)" "\"'=a!"
	expect_equal "escapes in a table" "$(ioledger stacks t.db --view tree | grep -c $'\033')" 0
}

test_limits_are_refused() {
	with_stacks t.db <<<"1 $(printf 'a%.0s' {1..40})!;$(printf 'x!f;x!g;%.0s' {1..1024})"
	expect_failure 1 "more than 2048 frames" folded
	expect_failure 2 "takes too much work" folded --inc-pats '@^(a|aa)+(a|aa)+$'
	expect_failure 2 "more than 65536 bytes" folded --group-pats "$(printf '{*}->$1$1;%.0s' {1..20})"
	expect_failure 2 "more than 64 patterns" folded --inc-pats "$(seq -s ';' 65)"
}

test_mistakes_are_named() {
	make_sample
	expect_failure 0 "has no stacks; record with --stacks" ioledger stacks t.db
	expect_failure 0 "--fold-pats: 'lbic' matches no name" ioledger stacks t.db --fold-pats lbic
	expect_failure 1 "has no queue_time" ioledger stacks t.db --metric queue_time
	expect_failure 2 "qd_init is no amount" ioledger stacks t.db --metric qd_init
	expect_failure 2 "leave out ':p99'" ioledger stacks t.db --metric io_time:p99
	expect_failure 2 "ends in .svg" ioledger stacks t.db -o t.png
	expect_failure 2 "did you mean 'folded'" ioledger stacks t.db --format foldde
	expect_failure 2 "only a title" ioledger stacks t.db --group-pats '[group nothing]'
	expect_failure 2 "with --fold-pct" ioledger stacks t.db --top 3 -o t.svg
	expect_failure 2 "is not a percentage" ioledger stacks t.db --fold-pct nan
}

test_stacks_from_wpa() {
	cat >wpa.csv <<'EOF'
Disk,Process,IO Type,Size (B),Init Time (s),Complete Time (s),IO Init Stack
0,a.exe (4),Write,512,1.5,2.5,[Root]/a.exe!main/a.exe!path::operator/=/ntdll.dll!NtWriteFile/ntoskrnl.exe!IofCallDriver
0,a.exe (4),Write,1024,3.5,4.5,n/a
EOF
	ioledger import wpa.csv -o t.db
	expect_output folded --group my-app <<<$'[no stack] 1024\na.exe!main;a.exe!path::operator/=;OTHER <<ntdll.dll!NtWriteFile>> 512'
}

test_summary_groups_paths_and_processes() {
	make_sample
	expect_output csv --by process,path --columns count,size --group-pats '{*}/wal/%->$1/wal/N;^DB|^backup->jobs;PHOTO->x' <<'EOF'
process,path,count,size_bytes
jobs,/home/ann/photo.jpg,1,1048576
jobs,/var/db/wal/N,2,22528
jobs,/var/db/index,1,4096
jobs,/home/ann/log,0,2048
jobs,,1,0
jbd2 (30),,1,8192
EOF
	expect_output csv --by path_tree --depth 1 --columns size --type write --group-pats '/wal/|/log->/logs/all' <<<$'path_tree,size_bytes\n/logs,24576\n,8192'
}

test_selection_sees_the_recorded_names() {
	make_sample
	expect_output csv --by path --columns size --path /var/db/wal/001 --path log --group-pats 'wal->[wal];log|photo->/x' <<<$'path,size_bytes\n[wal],16384\n/x,2048'
	expect_output csv --by process --columns size --process db --group-pats 'db|backup->all' <<<$'process,size_bytes\nall,26624'
	expect_output csv --by process --columns size --process all --group-pats 'db->all' <<<'process,size_bytes'
	expect_contains table "$(ioledger summary t.db --by path --path '[journal]' --group-pats '[journal]->fs')" $'\nfs '
	seq 1001 | awk 'BEGIN { print "io_id,io_type,path,size_bytes,disk,init_time_s,complete_time_s" } { print $1 ",read,/" $1 ",1,sda,0,1" }' | make_trace many.db
	expect_equal "groups" "$(ioledger summary many.db --by path --path / --group-pats '{*}->[$1]' --format csv | grep -c '^\[')" 1001
}
