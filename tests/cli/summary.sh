# The pivot table. The figures follow by hand from make_sample.
# shellcheck shell=bash
# shellcheck source=tests/lib/analysis.sh
source "$ROOT/tests/lib/analysis.sh"

test_overview_names_processes_and_files() {
	make_sample
	expect_output ioledger summary t.db <<'EOF'
Process / Path         Requests      Size      Read   Written  IO Time Avg
---------------------  --------  --------  --------  --------  -----------
backup (20)                   2  1.00 MiB  1.00 MiB  2.00 KiB       7.00 s
  /home/ann/photo.jpg         1  1.00 MiB  1.00 MiB       0 B       10.0 s
  /home/ann/log               1  2.00 KiB       0 B  2.00 KiB       4.00 s
db (10)                       4  26.0 KiB  4.00 KiB  22.0 KiB       4.00 s
  /var/db/wal/001             1  16.0 KiB       0 B  16.0 KiB       4.00 s
  /var/db/wal/002             1  6.00 KiB       0 B  6.00 KiB       4.00 s
  /var/db/index               1  4.00 KiB  4.00 KiB       0 B       3.00 s
  [flush]                     1       0 B       0 B       0 B       5.00 s
jbd2 (30)                     1  8.00 KiB       0 B  8.00 KiB       500 ms
  [journal]                   1  8.00 KiB       0 B  8.00 KiB       500 ms
---------------------  --------  --------  --------  --------  -----------
Total                         6  1.04 MiB  1.00 MiB  32.0 KiB       4.42 s
EOF
}

test_path_tree_has_subtotals_and_folds_lone_directories() {
	make_sample
	expect_output ioledger summary t.db --by path_tree --columns count,size <<'EOF'
Path Tree    Count      Size
-----------  -----  --------
/home/ann/       1  1.00 MiB
  photo.jpg      1  1.00 MiB
  log            0  2.00 KiB
/var/db/         3  26.0 KiB
  wal/           2  22.0 KiB
    001          1  16.0 KiB
    002          1  6.00 KiB
  index          1  4.00 KiB
[journal]        1  8.00 KiB
[flush]          1       0 B
-----------  -----  --------
Total            6  1.04 MiB
EOF
	expect_output csv --depth 1 --columns size --pid 10 <<<$'process,path_tree,size_bytes\ndb (10),/var,26624\ndb (10),,0'
	expect_output csv --by path_tree --columns size --depth 3 --subtotals <<'EOF'
level,path_tree,size_bytes
0,,1085440
1,/home,1050624
2,/home/ann,1050624
3,/home/ann/photo.jpg,1048576
3,/home/ann/log,2048
1,/var,26624
2,/var/db,26624
3,/var/db/wal,22528
3,/var/db/index,4096
1,,8192
EOF
}

test_a_table_fits_the_terminal() {
	make_trace t.db <<EOF
io_id,process_name,pid,io_type,path,size_bytes,disk,init_time_s,complete_time_s
1,a,1,read,/start/$(printf 'x%.0s' {1..200})/end.txt,512,sda,0,1
2,a,1,read,/$(printf '日本%.0s' {1..50}).txt,512,sda,1,2
EOF
	COLUMNS=75 ioledger summary t.db >table
	expect_equal "widest line" "$(wc -L <table)" 75
	expect_contains "cut path" "$(cat table)" "  /start…x"
	expect_contains "cut path" "$(cat table)" "x/end.txt "
	expect_equal "width of the line with wide letters" "$(grep 日 table | wc -L)" 75
	expect_equal "widest line of the columns" "$(COLUMNS=80 ioledger columns | wc -L)" 80
}

test_aggregates_are_named_before_the_unit() {
	make_sample
	expect_output csv --by disk --columns \
		count,io_time,io_time:max,io_time:p50,io_time:p99.9,size:avg,size:share,size:rate,path:distinct,init_time,qd_init <<'EOF'
disk,count,io_time_us,io_time_max_us,io_time_p50_us,io_time_p99_9_us,size_avg_bytes,size_share_pct,size_rate_bytes_per_s,path_distinct,init_time_s,qd_init
sda,4,22000000.000,10000000.000,4000000.000,10000000.000,267264.000,98.491,53452.800,3,0.000000000,1.000
sdb,2,4500000.000,4000000.000,500000.000,4000000.000,8192.000,1.509,819.200,2,15.000000000,0.000
EOF
}

test_sorting_and_top_apply_within_each_level() {
	make_sample
	expect_output csv --by process_name,io_type --columns count --sort process_name,-io_time:max --top 2 <<'EOF'
process_name,io_type,count
backup,read,1
backup,write,0
db,flush,1
db,write,2
db,[rest],1
[rest],,1
EOF
}

test_intervals_spread_busy_time() {
	make_sample
	expect_output csv --disk sda --interval 4s --columns count,busy_time,busy_time:rate <<'EOF'
interval_s,count,busy_time_us,busy_time_rate_pct
0.000000000,0,4000000.000,100.000
4.000000000,1,4000000.000,100.000
8.000000000,2,4000000.000,100.000
12.000000000,1,2000000.000,50.000
EOF
}

test_groups_open_to_single_ios() {
	make_sample
	expect_output csv --by process_name --ios --columns path,size --type write <<'EOF'
process_name,io_id,path,size_bytes
db,2,/var/db/wal/001,16384
db,5,/var/db/wal/002,6144
jbd2,6,,8192
backup,5,/home/ann/log,2048
EOF
}

selected() {
	ioledger export t.db --columns io_id "$@" | tail -n +2 | paste -sd ' '
}

test_selecting() {
	make_sample
	expect_equal "times" "$(selected --from 5 --to 10)" "1 2"
	expect_equal "marks" "$(selected --from load --to idle)" "2 3 4"
	expect_equal "process" "$(selected --process 'b*' --process 'jbd2 (30)')" "3 5 6"
	expect_equal "pid and type" "$(selected --pid 10,30 --type write,flush)" "2 4 5 6"
	expect_equal "directory" "$(selected --path /var/db/wal/)" "2 5"
	expect_equal "part of a name" "$(selected --path /var/db/w)" ""
	expect_equal "glob" "$(selected --path '*.jpg' --path wal/001)" "2 3"
	expect_equal "pathless" "$(selected --path '[journal]')" "6"
	expect_equal "disk" "$(selected --disk /dev/sdb)" "5 5 6"
	expect_equal "cgroup" "$(selected --cgroup /user)" "3 5"
	expect_equal "where" "$(selected --where 'size_bytes < 7000' --where "path REGEXP '\d|x'")" "1 5"
	expect_contains "nothing" "$(ioledger summary t.db --pid 99 2>&1)" "No I/O matches"
	expect_contains "a range in which nothing ended" "$(ioledger summary t.db --to 1ns 2>&1)" "--in-flight would add"
}

test_marks_and_annotations_group() {
	make_sample
	expect_output csv --by mark --columns count <<<$'mark,count\n,1\nload,3\nidle,2'
	ioledger annotate t.db all
	expect_contains "count" "$(ioledger annotate t.db "ann's" --path /home 2>&1)" "Annotated 2 I/Os"
	ioledger annotate t.db '' --type flush
	expect_sql t.db "SELECT io_id, annotation FROM disk_io" "1|all 2|all 3|ann's 4|NULL 5|NULL 6|all"
	expect_output csv --by annotation --columns count <<<$'annotation,count\nall,4\nann\'s,1\n,1'
	expect_failure 1 "nothing was annotated" ioledger annotate t.db x --pid 99
	expect_equal "files" "$(echo t.db*)" t.db
}

test_several_traces_are_told_apart() {
	make_sample
	make_sample_named u.db
	expect_output csv u.db --by trace --columns count,size <<'EOF'
trace,count,size_bytes
t.db,6,1085440
u.db,6,1085440
EOF
	expect_output csv u.db --by process_name --columns count --pid 10 <<<$'process_name,count\ndb,8'
	mkdir host
	cp t.db host
	expect_output csv host/t.db --ios --columns count --type flush <<'EOF'
trace,io_id,count
host/t.db,4,1
t.db,4,1
EOF
	expect_failure 2 "counted twice" csv ./t.db
}

# The phases last 8, 7 and 5 s. sda is busy until 14 s, and sdb from 15 to 19 and from 19.5.
test_a_marks_rates_are_over_its_own_phases() {
	make_sample
	expect_output csv --by mark --columns count:rate,busy_time:rate --subtotals <<'EOF'
level,mark,count_rate_per_s,busy_time_rate_pct
0,,0.300,92.500
1,,0.125,100.000
1,load,0.429,85.714
1,idle,0.400,90.000
EOF
	expect_output csv --by mark --columns count:rate,busy_time:rate --interval 10s --to 15 <<'EOF'
interval_s,mark,count_rate_per_s,busy_time_rate_pct
0.000000000,,0.125,100.000
0.000000000,load,0.500,100.000
10.000000000,load,0.400,80.000
EOF
	expect_output csv --by mark --columns count:rate --top 1 <<<$'mark,count_rate_per_s\nload,0.429\n[rest],0.231'
	sqlite3 t.db "INSERT INTO mark (time_ns, text) VALUES (17e9, 'load')"
	expect_output csv --by mark --columns count:rate,busy_time:rate --from 8 <<'EOF'
mark,count_rate_per_s,busy_time_rate_pct
load,0.500,85.000
idle,0.000,100.000
EOF
}

# t.db lasts 20 s, with 5 I/Os in the 12 s from its mark. u.db lasts 4 s, with one in the 2 s from its.
test_each_trace_has_its_own_time_for_rates() {
	make_sample
	make_trace u.db <<<$'io_id,io_type,size_bytes,disk,init_time_s,complete_time_s\n1,read,512,sda,0,1\n2,read,512,sda,3,4'
	sqlite3 u.db "INSERT INTO mark (time_ns, text) VALUES (2e9, 'load')"
	expect_output csv u.db --by trace --columns count:rate,busy_time:rate --disk sda --subtotals <<'EOF'
level,trace,count_rate_per_s,busy_time_rate_pct
0,,0.300,80.000
1,u.db,0.500,50.000
1,t.db,0.200,70.000
EOF
	expect_output csv u.db --by trace --columns count:rate --from load --sort trace --top 1 --subtotals <<'EOF'
level,trace,count_rate_per_s
0,,0.500
1,t.db,0.417
1,[rest],0.500
EOF
	expect_output csv u.db --by trace --columns count:rate --interval 8s --to 8 <<'EOF'
interval_s,trace,count_rate_per_s
0.000000000,u.db,0.500
0.000000000,t.db,0.125
EOF
}

test_every_stock_preset_covers_the_whole_trace() {
	export XDG_CONFIG_HOME=$PWD/config
	make_sample
	mapfile -t names < <(ioledger presets --format tsv | tail -n +2 | grep -ve '--table io_wait' | cut -f 1)
	expect_equal "presets" "${#names[@]}" 14
	for name in "${names[@]}"; do
		expect_contains "$name" "$(ioledger summary t.db --preset "$name")" $'\nTotal '
		expect_equal "$name" "$(csv --preset "$name" --columns size | awk -F, '{ n += $NF } END { print n }')" 1085440
	done
	expect_output csv --preset utilization-by-disk --columns busy_time:rate <<'EOF'
disk,busy_time_rate_pct
sda,70.000
sdb,22.500
EOF
}

test_own_presets() {
	export XDG_CONFIG_HOME=$PWD/config
	make_sample
	ioledger presets --save mine --by io_type --columns count --sort -count --top 1
	expect_output csv --preset mine <<<$'io_type,count\nwrite,3\n[rest],3'
	expect_contains "list" "$(ioledger presets)" "--by io_type --columns count --sort -count --top 1"
	expect_failure 2 "did you mean 'mine'" csv --preset mien
	expect_failure 2 "did you mean 'process'" ioledger presets --save bad --by proces
	expect_failure 2 "cannot name a preset" ioledger presets --save ../x --by disk
	expect_failure 2 "built in" ioledger presets --remove disk-offset
	echo "--colour red" >>config/ioledger/presets/mine
	expect_failure 1 "mine, line 5" csv --preset mine
	ioledger presets --remove mine
	expect_equal "files left" "$(ls -A config/ioledger/presets)" ""
}

test_a_loop_device_and_its_backing_disk_are_pointed_out() {
	make_sample
	sqlite3 t.db "UPDATE device SET backing_disk = 'sda' WHERE name = 'sdb'"
	expect_contains "both" "$(ioledger summary t.db 2>&1)" "sdb is a file on sda"
	expect_equal "one" "$(ioledger summary t.db --disk sdb 2>&1 >/dev/null)" ""
}

test_mistakes_get_a_mend() {
	make_sample
	expect_failure 2 "unknown column 'proces'; did you mean 'process'?" csv --by proces
	expect_failure 2 "did you mean 'io_time'?" csv --columns latency
	expect_failure 2 "did you mean 'stddev'?" csv --columns size:stdev
	expect_failure 2 "p0 to p100" csv --columns size:p101
	expect_failure 2 "path is text" csv --columns path:sum
	expect_failure 2 "only for grouping" csv --columns path_tree
	expect_failure 2 "named twice" csv --by disk,disk
	expect_failure 2 "an empty name" csv --by disk,
	expect_failure 2 "add --interval" csv --by interval
	expect_failure 2 "lengthen it" csv --interval 1ns
	expect_failure 2 "--sort: unknown column" csv --sort -sise
	expect_failure 2 "did you mean 'load'?" csv --from laod
	expect_failure 2 "is before --from" csv --from idle --to load
	expect_failure 2 "did you mean 'write'?" csv --type wirte
	expect_failure 2 "unknown disk 'nvme0n1'" csv --disk nvme0n1
	expect_failure 2 "did you mean 'size_bytes'?" csv --where 'size > 1'
	expect_failure 2 "syntax error" csv --where '1) OR (1'
	expect_failure 2 "misuse of aggregate" csv --where 'count(*) > 1'
	expect_failure 1 "bad regular expression" csv --where "path REGEXP '('"
	expect_failure 2 "did you mean 'json'?" csv --format jsno
}

test_a_condition_sees_the_recorded_names_when_they_are_grouped() {
	make_sample
	expect_output csv --by path --columns size --group-pats '/wal/->log' \
		--where "path GLOB '*/002' AND size_bytes > 0" <<'END'
path,size_bytes
log,6144
END
}

test_a_terminal_gets_hints() {
	make-random-trace t.db 3000 400
	sqlite3 t.db "UPDATE context SET process = id % 40 + 1;
		WITH RECURSIVE n(i) AS (SELECT 8 UNION SELECT i + 1 FROM n WHERE i < 40) INSERT INTO process (id, pid, name) SELECT i, i, 'cc1' FROM n"
	expect_contains "many processes" "$(script -qec "ioledger summary t.db" /dev/null)" "--by process_name,path"
	expect_contains "parts" "$(script -qec "ioledger summary t.db --by process,path --columns count" /dev/null)" "the column requests"
	expect_equal "off a terminal" "$(ioledger summary t.db 2>&1 >/dev/null)" ""
}

test_a_preset_gives_count_to_programs_and_requests_to_people() {
	make_sample
	expect_contains table "$(ioledger summary t.db --preset counts-by-process)" "Requests  Requests %"
	expect_equal header "$(csv --preset counts-by-process | head -1)" \
		process,io_type,count,count_share_pct,count_rate_per_s,size_bytes
}

# recipe HEADING-LINE: the commands that follow it in the manual.
recipe() {
	sed -n "/^$1/,/^\`\`\`$/p" "$ROOT/docs/sql.md" | sed '1,/^```sh$/d; $d'
}

test_the_manual_gets_a_summary_from_sql_and_from_the_csv() {
	make-random-trace t.db 3000 40
	local wanted
	wanted=$(ioledger summary t.db --by process_name --columns requests,io_time --format json |
		jq -r '.[] | "\(.process_name // "")|\(.requests)|\(.io_time_ns)"' | sort)
	(($(sqlite3 t.db "SELECT sum(merged) FROM disk_io_part") > 100)) || fail "too few requests are merged"
	expect_equal SQL "$(bash -c "$(recipe 'So take each request once')" | cut -d '|' -f 1-3 | sort)" "$wanted"
	expect_equal CSV "$(bash -c "$(recipe 'From the CSV')" | awk -F , '{ printf "%s|%d|%.0f\n", $1, $2, $3 * 1000 }' | sort)" "$wanted"
}
