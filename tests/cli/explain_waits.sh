# explain on waits that are put into a trace by SQL, so that their figures can be worked out by hand.
# shellcheck shell=bash source=tests/lib/explain.sh
source "$ROOT/tests/lib/explain.sh"

# slept COUNT WAITER REASON START LENGTH [CULPRIT WORK PATH PERCENT BYTES]: rows for add_waits. A task
# is name:pid, or name:pid:thread:tid. Times are milliseconds, and may be SQL in terms of i, as may a
# task's numbers. $via is a task, and $state a state.
slept() {
	local name pid thread tid by by_pid by_thread by_tid
	IFS=: read -r name pid thread tid <<<"$2"
	IFS=: read -r by by_pid by_thread by_tid <<<"${6-}"
	echo "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < $1) INSERT INTO w
		SELECT '$name', $pid, '${thread:-$name}', ${tid:-$pid}, nullif('$3', ''), '${state:-complete}',
			($4) * 1000000, ($5) * 1000000, nullif('$by', ''), ${by_pid:-NULL}, '${by_thread:-$by}', ${by_tid:-${by_pid:-NULL}},
			nullif('${7-}', ''), nullif('${8-}', ''), ${9:-100}, ${10:-0}, nullif('${via-}', '') FROM n;"
}

# Gives t.db the waits on stdin, in place of any that it has. Each has names of its own.
add_waits() {
	sqlite3 -bail t.db <<END
CREATE TEMP TABLE w (name, pid, thread, tid, reason, state, start, length, by, by_pid, by_thread, by_tid, work, path, percent, bytes, via);
$(cat)
CREATE TEMP TABLE v AS SELECT row_number() OVER (ORDER BY start + length) AS n, * FROM w;
CREATE TEMP TABLE base AS SELECT max((SELECT max(id) FROM context), (SELECT max(id) FROM process), (SELECT max(id) FROM trait),
	(SELECT coalesce(max(id), 0) FROM thread), (SELECT coalesce(max(id), 0) FROM file)) AS b;
CREATE TEMP VIEW r AS SELECT b + 3 * n AS id, * FROM v, base;
INSERT INTO process (id, name, pid, cgroup) SELECT id, name, pid, '/' || name FROM r UNION ALL
	SELECT id + 1, by, by_pid, NULL FROM r WHERE by NOT NULL UNION ALL SELECT id + 2, via, 99, NULL FROM r WHERE via NOT NULL;
INSERT INTO thread (id, tid, name) SELECT id, tid, thread FROM r UNION ALL SELECT id + 1, by_tid, by_thread FROM r WHERE by NOT NULL;
INSERT INTO file (id, path) SELECT id, '/d/' || name FROM r UNION ALL SELECT id + 1, path FROM r WHERE path NOT NULL;
INSERT INTO trait (id, disk, state, completed, reason, culprit_work, relation)
	SELECT id, (SELECT id FROM device WHERE name = 'sda'), state, state != 'unfinished', reason, work,
		CASE WHEN by_pid != pid THEN 'other' WHEN by_tid != tid THEN 'sibling' WHEN by NOT NULL THEN 'self' END FROM r;
INSERT INTO context (id, trait, process, thread, submitter, culprit, culprit_thread, culprit_file)
	SELECT id, id, id, id, iif(via NOT NULL, id + 2, NULL), iif(by NOT NULL, id + 1, NULL), iif(by NOT NULL, id + 1, NULL),
		iif(path NOT NULL, id + 1, NULL) FROM r;
DELETE FROM wait;
INSERT INTO wait (id, context, file, time_ns, since_init_ns, wait_ns, wait_count, culprit_ns, culprit_bytes)
	SELECT n, id, id, start + length, length, length, 1, iif(by NOT NULL, length * percent / 100, NULL), iif(by NOT NULL, bytes, NULL) FROM r;
REPLACE INTO info VALUES ('wait_threshold_ns', 1000000),
	('duration_ns', max((SELECT value FROM info WHERE key = 'duration_ns'), (SELECT coalesce(max(start + length), 0) FROM r)));
END
}

MIB=1048576

# headlines [ARGUMENT...]: of the topic.
headlines() {
	ioledger explain waits t.db --format json "$@" | jq -r '.[].headline'
}

# first FILTER [ARGUMENT...]: of a plain explain.
first() {
	ioledger explain t.db --format json "${@:2}" | jq -r ".[0] | [$1] | map(tostring) | join(\" | \")"
}

# db_beside_dd [MODE]: a database's small writes, and 120 of dd's, of 1 MiB and a second each.
db_beside_dd() {
	{
		series 10 db 10 write /d/db data direct 4096 'i * 4096' 'i * 20' 1
		series 120 dd 20 write /d/bulk data "${1:-direct}" $MIB "(i + 1) * $MIB" '1000 + i * 30' 1000
	} | trace_of
}

commit_behind_dd() {
	via=jbd2/sda-8 slept 1 db:10 journal_commit 1000 4500 dd:20 write /d/bulk 98 $((120 * MIB))
	slept 1 dd:20 writeback 900 4000 dd:20 write /d/bulk
	slept 1 dd:20 journal_commit 4900 600 db:10 write /d/db
	slept 1 jbd2/sda-8:99 writeback 1000 4490 dd:20 write /d/bulk
	slept 1 ioledger:5 writeback 0 5000 dd:20 write /d/bulk
}

test_the_victim_leads_and_the_bulk_writer_is_none() {
	db_beside_dd
	expect_equal "without waits" "$(found)" "slow-io disk-bound"
	commit_behind_dd | add_waits
	expect_equal "with them" "$(found)" "waited-for-others own-io"
	expect_contains "the disk's side" "$(said slow-io stalls)" "It held others up"
	expect_contains "direct writes" "$(said waited-for-others)" "have it keep less I/O in flight"
	db_beside_dd writeback
	commit_behind_dd | add_waits
	COLUMNS=100 expect_output ioledger explain t.db <<'END'
1. db (10) waited 4.50 s for a journal commit, behind 120 MiB that dd (20) wrote to /d/bulk.
   The wait began at 1.000 s on /d/db. The chain runs through jbd2/sda-8 (99), which was held up in
   turn. The work of dd (20) explains 98% of the time. What would help: cap dd (20) with io.max,
   lower vm.dirty_bytes so that less is written at once, or give the waiter and its journal another
   disk.
   $ ioledger summary t.db --by reason,culprit,culprit_path --columns count,wait_time,wait_time:max,culprit_time --top 5 --table io_wait --process 'db (10)' --culprit 'dd (20)'

2. dd (20) waited 4.00 s for writeback, behind its own writes to /d/bulk.
   The wait began at 0.900 s on /d/dd.
   $ ioledger summary t.db --by reason,path --columns count,wait_time,wait_time:max --top 5 --table io_wait --process 'dd (20)' --where "relation = 'self'"
END
	expect_equal fields "$(first '.name, .victim, .victim_thread, .reason, .culprit, .culprit_thread, .culprit_path, .wait_time_ns')" \
		"waited-for-others | db (10) | db (10) | journal_commit | dd (20) | dd (20) | /d/bulk | 4500000000"
	expect_equal summary "$(shown waited-for-others 'map(.wait_time_ns) | add')" 4500000000
	expect_equal culprits "$(ioledger explain t.db --table culprits --process db --format json | jq -r '.[] | [.culprit, .culprit_time_ns] | join(" ")')" \
		"dd (20) 4410000000"
}

test_selections_choose_the_waiter_and_do_not_change_the_verdict() {
	db_beside_dd
	commit_behind_dd | add_waits
	expect_equal process "$(found waits --process dd)" own-io
	expect_equal path "$(found waits --path /d/db)" waited-for-others
	expect_equal disk "$(found waits --disk sda)" "waited-for-others own-io"
	expect_equal from "$(found waits --from 5)" waited-for-others
	expect_equal to "$(found waits --to 0.5)" no-wait
	expect_equal reason "$(found --reason writeback)" own-io
	expect_equal where "$(found waits --where 'wait_time_ns > 4.2e9')" waited-for-others
	expect_contains culprit "$(said no-wait --culprit db)" "For 600 ms, the waiter was behind those that it held up itself."
	expect_equal summary "$(shown own-io 'map(.wait_time_ns) | add' waits --process 'd*' --where 'count = 1')" 4000000000
	expect_contains "a condition on disk I/O" "$(ioledger explain t.db --where 'size_bytes > 0' 2>&1)" "so waits are left out"
	expect_failure 2 "has no type" ioledger explain waits t.db --type read
	expect_failure 2 "use the topic 'waits'" ioledger explain idle t.db --reason lock
	db_beside_dd
	expect_failure 1 "holds no waits" ioledger explain waits t.db
	expect_equal "fields without waits" "$(first 'has("victim")')" false
}

test_like_waits_are_joined_and_bytes_are_counted_once() {
	db_beside_dd
	{
		slept 1 db:10 writeback 1000 1000 dd:20 write /d/bulk 100 $((30 * MIB))
		slept 1 db:10 journal_commit 2000 3000 dd:20 write /d/bulk 100 $((90 * MIB))
	} | add_waits
	expect_equal reasons "$(headlines)" \
		"db (10) waited 3.00 s for a journal commit and 1.00 s for writeback, behind 120 MiB that dd (20) wrote to /d/bulk."
	expect_equal total "$(first '.reason, .wait_time_ns')" "journal_commit | 4000000000"
	slept 8 'db:10:worker:11 + i' read '1000 + i' 2000 dd:20 write /d/bulk 20 $((60 * MIB)) | add_waits
	expect_equal threads "$(headlines)" \
		"8 threads of db (10) waited 16.0 s in all for reads, partly behind at least 60.0 MiB that dd (20) wrote to /d/bulk."
	expect_contains share "$(said waited-for-others)" "cover 2.01 s of the clock. The work of dd (20) explains 20% of the time"
	slept 40 db:10 read 'i * 50' 40 'dd:20 + i' write /d/bulk | add_waits
	expect_equal "many culprits" "$(headlines)" "db (10) waited 1.60 s for reads, behind writes by 40 processes named dd to /d/bulk."
}

test_backends_behind_a_checkpointer_are_one_finding() {
	{
		series 40 postgres '11 + i % 4' write /d/wal data direct 8192 'i * 8192' 'i * 20' 1
		series 100 postgres 5 write /d/table data writeback $MIB "(i + 1) * $MIB" '1000 + i * 10' 10
	} | trace_of
	{
		slept 4 'postgres:11 + i' writeback '1000 + i' '900 - i * 2' postgres:5 write /d/table 90 $((80 * MIB))
		slept 1 postgres:5 journal_commit 2000 700 postgres:11 write /d/wal
		slept 1 postgres:12 writeback 3000 200 postgres:13 write /d/wal
	} | add_waits
	expect_output headlines <<'END'
4 processes named postgres waited 3.59 s in all for writeback, behind at least 80.0 MiB that postgres (5) wrote to /d/table.
postgres (12) waited 200 ms for writeback, in contention with its equals.
END
	expect_equal summary "$(shown waited-for-others 'map(.wait_time_ns) | add')" 3588000000
}

test_a_sibling_and_its_victim_are_named_by_thread() {
	db_beside_dd
	{
		slept 1 kv:30:put:31 writeback 1000 1800 kv:30:rocksdb:32 write /d/9.sst 100 $((64 * MIB))
		slept 1 kv:30:rocksdb:32 journal_commit 2800 150 kv:30:put:31 write /d/log
	} | add_waits
	expect_equal headline "$(headlines)" \
		"Thread put (31) of kv (30) waited 1.80 s for writeback, behind 64.0 MiB that thread rocksdb (32) wrote to /d/9.sst."
	expect_equal fields "$(first '.victim_thread, .culprit, .culprit_thread')" "put (31) | kv (30) | rocksdb (32)"
	expect_equal summary "$(shown waited-for-others 'map(.wait_time_ns) | add')" 1800000000
}

test_threads_of_one_pool_are_equals() {
	series 100 crowd 30 read /d/bulk data direct $MIB "i * $MIB" 'i * 20' 20 | trace_of
	slept 8 'crowd:30:crowd:31 + i' queue i 900 crowd:30:crowd:39 read /d/bulk | add_waits
	sqlite3 t.db "UPDATE context SET culprit_thread = NULL; INSERT INTO thread (id, tid, name) VALUES (9999, 31, 'crowd');
		UPDATE context SET thread = 9999 WHERE culprit IS NULL"
	expect_equal "behind no one thread" "$(headlines)" \
		"8 threads of crowd (30) waited 7.20 s in all for room in the disk's queue, in contention among equals."
	sqlite3 t.db "UPDATE thread SET name = 'scanner' WHERE id = 9999"
	expect_equal "behind threads of another name" "$(found waits)" waited-for-others
}

test_bytes_are_not_called_written_if_the_culprit_also_reads() {
	{
		series 50 cp 20 read /d/old data direct $MIB "i * $MIB" 'i * 20' 10
		series 50 cp 20 write /d/new data direct $MIB "(50 + i) * $MIB" 'i * 20 + 10' 10
	} | trace_of
	slept 1 db:10 queue 0 900 cp:20 write /d/new 100 $((90 * MIB)) | add_waits
	expect_equal headline "$(headlines)" \
		"db (10) waited 900 ms for room in the disk's queue, behind 90.0 MiB of I/O by cp (20), chiefly writes to /d/new."
}

test_an_overview_leaves_out_the_everyday_waits_of_a_victim() {
	db_beside_dd
	{
		commit_behind_dd
		slept 300 db:10 journal_commit '6000 + i * 50' 22 db:10 write /d/db
		slept 300 db:10 journal_commit '6025 + i * 50' 20
	} >everyday.sql
	add_waits <everyday.sql
	expect_equal overview "$(found)" "waited-for-others own-io"
	expect_equal topic "$(found waits)" "waited-for-others own-io waited-unexplained own-io"
	slept 1 db:10 frozen 30000 9000 | cat everyday.sql - | add_waits
	expect_equal "a longer stall" "$(found)" "waited-for-others waited-unexplained own-io"
}

test_bulk_writers_rank_below_their_victim() {
	local cp_count
	for cp_count in 100 30; do
		{
			series 100 dd 20 write /d/bulk data direct $MIB "i * $MIB" 'i * 50' 50
			series $cp_count cp 30 write /d/copy data direct $MIB "(100 + i) * $MIB" 'i * 50' 50
		} | trace_of
		{
			slept 1 db:10 flush 1000 500 dd:20 write /d/bulk
			slept 50 cp:30 direct_io 'i * 100' 90 dd:20 write /d/bulk 60
			slept 50 dd:20 direct_io 'i * 100' 80 cp:30 write /d/copy 60
		} | add_waits
		headlines >"$cp_count"
	done
	expect_output cat 100 30 <<'END'
db (10) waited 500 ms for a cache flush, behind writes by dd (20) to /d/bulk.
cp (30) and dd (20) waited 8.50 s in all for direct I/O, in contention among equals.
db (10) waited 500 ms for a cache flush, behind writes by dd (20) to /d/bulk.
cp (30) waited 4.50 s for direct I/O, behind writes by dd (20) to /d/bulk.
END
}

test_a_holder_is_at_fault_however_light() {
	db_beside_dd
	{
		slept 1 fsfreeze:40 writeback 0 1500 dd:20 write /d/bulk
		slept 1 dd:20 frozen 1500 2000 fsfreeze:40 freeze
	} | add_waits
	expect_contains freeze "$(headlines)" "dd (20) waited 2.00 s for a frozen file system, which fsfreeze (40) froze."
	{
		slept 1 db:10 read 0 200 dd:20 write /d/bulk
		slept 1 dd:20 lock 1000 3000 db:10 lock /d/bulk
	} | add_waits
	expect_contains lock "$(headlines)" "dd (20) waited 3.00 s for a lock, behind db (10) and its work on /d/bulk."
}

test_a_limit_or_nobody_is_a_finding_and_the_disk_is_not_cleared() {
	series 80 dd 20 read /d/bulk data direct 4096 'i * 4096' 'i * 100' 1 | trace_of
	expect_equal "without waits" "$(found)" no-stall
	slept 80 dd:20 io_max 'i * 100' 100 | add_waits
	expect_equal limit "$(found)" waited-for-limit
	expect_equal fields "$(first '.headline, .culprit')" "dd (20) waited 8.00 s for its cgroup's io.max. | null"
	expect_contains cgroup "$(said waited-for-limit)" "dd (20) is in the cgroup /dd. What would help: raise that limit"
	expect_contains stalls "$(said no-stall stalls)" "No I/O was slow at the disk, but threads waited for storage."
	state=unfinished slept 1 db:10 frozen 5000 3000 | add_waits
	expect_equal unfinished "$(first '.name, .headline')" \
		"waited-unexplained | db (10) was still asleep at the end, after 3.00 s for a frozen file system, and the evidence names nobody."
	slept 1 db:10 journal_commit 0 900 jbd2/sda-8:99 write | add_waits
	expect_equal "a thread that works for others" "$(first '.name, .culprit')" "waited-unexplained | null"
	expect_equal summary "$(shown waited-unexplained 'map(.wait_time_ns) | add')" 900000000
	slept 1 db:10 journal_commit 0 900 kworker/0:99 discard | add_waits
	expect_contains discards "$(said waited-for-others)" "mount without the discard option"
}

test_ordinary_and_trivial_waits_accuse_nobody() {
	series 80 db 10 write /d/db data direct 4096 'i * 4096' 'i * 100' 1 | trace_of
	slept 200 db:10 journal_commit 'i * 25' 22 db:10 write /d/db | add_waits
	expect_equal own "$(found)" own-io
	{
		slept 100 db:10 read 'i * 1000' 5 dd:20 write /d/bulk
		state=summed slept 100 db:10 '' 'i * 1000 + 500' 400
	} | add_waits
	expect_equal trivial "$(found waits)" no-wait
	expect_equal overview "$(found)" no-stall
	slept 5 db:10 journal_commit 'i * 5000' 60 dd:20 write /d/bulk | add_waits
	expect_equal "every one of a few commits" "$(found waits)" waited-for-others
	add_waits </dev/null
	expect_equal none "$(found waits)" no-wait
}

test_a_sleep_on_storage_or_a_timer_is_no_pause() {
	series 400 db 10 write /d/db data direct 4096 'i * 4096' 'i + (i >= 200) * 2000' 0.1 | trace_of
	add_waits </dev/null
	expect_contains stopped "$(said pause-disk-idle)" "asleep on storage for none of that time"
	slept 1 db:10 frozen 200 1990 fsfreeze:40 freeze | add_waits
	expect_equal frozen "$(found)" waited-for-others
	expect_equal "frozen, under stalls" "$(found stalls)" no-stall
	series 600 db 10 write /d/db data direct 4096 'i * 4096' 'i + i / 200 * 5000' 0.1 | trace_of
	expect_contains "a timer, without waits" "$(found stalls)" pause-disk-idle
	add_waits </dev/null
	expect_equal timer "$(found stalls)" no-stall
	{
		series 400 db 10 write /d/db data direct 4096 'i * 4096' 'i + (i >= 200) * 2000' 0.1
		series 90 db 10 write /d/table data writeback $MIB "(i + 1) * $MIB" '300 + i * 20' 20
	} | trace_of
	expect_contains "its own writeback, without waits" "$(found stalls)" pause
	add_waits </dev/null
	expect_equal "its own writeback" "$(found stalls)" no-stall
}

test_swapping_says_who_swapped_and_who_waited() {
	{
		series 50 kswapd0 60 write '' swap swap $MIB "i * $MIB" 'i * 10' 5
		series 20 hog 70 read '' swap swap $MIB "i * $MIB" '1000 + i * 50' 40
	} | trace_of
	{
		slept 20 hog:70 swap '1000 + i * 50' 40 hog:70 read
		slept 1 kswapd0:60 reclaim 0 500
	} | add_waits
	expect_equal waited "$(first '.name, .victim, .headline')" \
		"swapping | hog (70) | hog (70) waited 800 ms for swap, and 50.0 MiB was swapped out and 20.0 MiB in."
	expect_contains who "$(said swapping)" "hog (70) read 20.0 MiB from swap. kswapd0 (60) wrote 50.0 MiB to swap"
	add_waits </dev/null
	expect_equal "with no wait" "$(shown swapping 'map(.size_bytes) | add')" $((70 * MIB))
	db_beside_dd
	slept 1 db:10 reclaim 0 500 | add_waits
	expect_equal "with no swap" "$(found waits)" waited-for-memory
}

test_findings_on_a_random_trace_agree_with_sql_and_the_report() {
	make-random-trace t.db 20000 20 waits
	local command count=0
	expect_equal limits "$(ioledger explain waits t.db --format json --process db | jq '.[] | select(.name == "waited-for-limit").wait_time_ns')" \
		"$(sqlite3 t.db "SELECT sum(wait_time_ns) FROM io_wait WHERE process_name = 'db' AND reason = 'io_max'")"
	while read -r command; do
		eval "$command" >/dev/null
		count=$((count + 1))
	done < <(ioledger explain waits t.db --from warm --disk sda --where 'wait_time_ns != 7' | sed -n 's/^ *\$ //p')
	((count >= 5)) || fail "only $count commands"
	ioledger report t.db -o t.html
	expect_contains report "$(cat t.html)" "--table io_wait"
}

test_roles_and_pods_tell_namesakes_apart() {
	db_beside_dd
	{
		slept 3 'pg:30 + i' journal_commit 1000 4500 pg:20 write /d/bulk 98 $((120 * MIB))
		slept 1 pg:40 journal_commit 1000 4000 pg:20 write /d/bulk 98 $((120 * MIB))
	} | add_waits
	sqlite3 t.db "UPDATE process SET name = 'pg', pod = 'orders-0', pod_namespace = 'shop' WHERE pid = 20;
		UPDATE process SET role = CASE pid WHEN 20 THEN 'checkpointer' WHEN 40 THEN 'walwriter' ELSE 'backend' END WHERE name = 'pg';
		UPDATE file SET path = NULL, container_path = '/data/1' WHERE path = '/d/bulk'"
	local behind="that pg: checkpointer (20) in pod shop/orders-0 wrote to [container]/data/1."
	expect_output headlines <<END
3 processes named pg: backend waited 13.5 s in all for journal commits, behind at least 120 MiB $behind
pg: walwriter (40) waited 4.00 s for a journal commit, behind 120 MiB $behind
END
	expect_contains summary "$(first .command)" "--process pg --culprit 'pg (20)' --where \"(role IS 'backend') AND"
}
