# explain on traces whose figures can be worked out by hand.
# shellcheck shell=bash source=tests/lib/explain.sh
source "$ROOT/tests/lib/explain.sh"

# db writes 20 times alone, in 1 ms each. Then 10 times it comes 1 ms after a 20 ms write of bulk's,
# and completes 1 ms after that: 20 ms, of which 19 are bulk's.
crowded_db() {
	series 20 db 10 write /db/log data direct 4096 'i * 4096' 'i * 2' 1
	series 10 db 10 write /db/log data direct 4096 '(20 + i) * 4096' '101 + i * 30' 20
	series 10 bulk 20 write /tmp/dump data writeback "${1:-1048576}" '(i + 1) * 1048576' '100 + i * 30' 20
}

test_a_neighbour_is_named_with_its_evidence() {
	crowded_db | trace_of
	COLUMNS=80 expect_output ioledger explain t.db --top 1 <<'END'
1. db (10) was slowed by bulk (20) and its writes to /tmp/dump.
   While it shared the disk, 10 of its I/Os took 20.0 ms each on average,
   against 1.00 ms when it was alone. From 0.101 s to 0.391 s it waited 200 ms
   for sda, which spent 95% of that time serving bulk (20). The neighbour moved
   10.0 MiB in that period, and none of its I/Os jumped the queue.
   $ ioledger summary t.db --by process,path --columns requests,size,service_time,io_time:avg,io_time:max --sort -service_time --top 5 --from 0.101 --to 0.391000001 --disk sda

2. db (10) had I/O in flight for 56% of the 391 ms in which it used the disk.
   Its 30 I/Os took 7.33 ms on average and 20.0 ms at worst. They spent 75% of
   that in the device, and the rest in the kernel's queue.
   $ ioledger summary t.db --by process --columns requests,io_time:avg,io_time:max,queue_time,device_time --sort -io_time --top 10 --process 'db (10)' --where "io_type IN ('read', 'flush', 'passthrough') OR flags GLOB '*sync*'"
END
	expect_equal summary "$(shown neighbour '.[0] | [.process, .size_bytes] | join(" ")')" "bulk (20) 10485760"
	expect_output ioledger explain t.db --table holders --format csv <<'END'
process,holder,path,held_us,held_share_pct,count,size_bytes,jumped
db (10),bulk (20),/tmp/dump,190000.000,86.364,10,10485760,0
END
	expect_equal "waits" "$(ioledger explain t.db --table waits --format json | jq -r '.[] | map(tostring) | join(" ")')" \
		"db (10) 220000000 30 55000000 165000000 20000000 1000000 20000000"
	expect_equal "for the victim alone" "$(found stalls --process db)" "neighbour disk-bound"
	expect_equal "for the neighbour alone" "$(found stalls --process bulk)" no-stall
	expect_equal "before the neighbour" "$(found stalls --to 0.1)" no-stall
}

test_nobody_is_blamed_without_evidence() {
	crowded_db 4096 | trace_of
	expect_equal "an equal" "$(found stalls)" disk-bound
	{
		series 20 db 10 read /db/index data direct 4096 'i * 4096' 'i * 2' 1
		series 90 db 10 read /db/index data direct 4096 'i * 4096' '101 + i * 30' 1
		series 90 bulk 20 write /tmp/dump data writeback 1048576 'i * 1048576' '100 + i * 30' 1.9
	} >quick.csv
	trace_of <quick.csv
	expect_equal "a neighbour that slows nothing" "$(found stalls)" no-stall
	{
		cat quick.csv
		series 1 db 10 read /db/index data direct 4096 0 2801 500
		series 1 bulk 20 write /tmp/dump data writeback 1048576 0 2800 500
	} | trace_of
	expect_equal "one hiccup of the disk" "$(found stalls)" slow-io
}

test_a_slow_io_says_who_jumped_the_queue() {
	{
		series 1 db 10 read /db/index data direct 4096 0 1000 400
		series 3 rt 20 read /video data direct 4096 'i * 4096' '1010 + i * 100' 80
	} | trace_of
	expect_equal stall "$(said slow-io)" "db (10) waited 400 ms for a read of /db/index. It began at 1.000 s, and spent \
100 ms in the kernel's queue and 300 ms in the device. Meanwhile the disk spent 60% of the time on 3 other I/Os of \
rt (20), chiefly reads of /video; 3 jumped the queue."
	expect_equal summary "$(shown slow-io 'map(.requests) | join(" ")')" "3 1"
	series 1 db 10 write /db/log data writeback 4096 0 0 900 | cat - <(series 1 db 10 read /db/index data direct 4096 0 1000 1) | trace_of
	expect_equal "writeback that nobody waits for" "$(found stalls)" no-stall
}

test_a_pause_clears_the_disk_only_if_it_was_idle() {
	series 400 db 10 write /db/log data direct 4096 'i * 4096' 'i + (i >= 200) * 2000' 0.1 >paused.csv
	trace_of <paused.csv
	expect_contains idle "$(said pause-disk-idle)" "db (10) paused its I/O for 2.00 s, and the disk is not to blame. From 0.199 s to 2.200 s"
	expect_equal summary "$(shown pause-disk-idle length)" 0
	sqlite3 t.db "REPLACE INTO info VALUES ('lost_ios', 7)"
	expect_equal lossy "$(found stalls)" "pause no-stall"
	expect_contains lossy "$(said pause)" "The trace lacks some I/Os"
	# This one is still in flight when db goes on, and when the selected range ends.
	series 1 bulk 20 write /tmp/dump data writeback 4096 0 250 3000 | cat - paused.csv | trace_of
	expect_contains busy "$(said pause)" "while the disk was busy with other work"
	expect_equal "up to a time" "$(found stalls --to 3)" "pause no-stall"
	expect_equal "idle gaps up to that time" "$(ioledger explain t.db --to 3 --table wakers --format json | jq length)" 0
	series 400 db 10 write /db/log data direct 4096 'i * 4096' 'i * 500' 0.1 | trace_of
	expect_equal "a slow and even pace" "$(found stalls)" no-stall
	series 400 db 10 write /db/log data direct 4096 'i * 4096' 'i * 0.01 + i / 80 * 2000' 0.001 | trace_of
	expect_equal "work in bursts" "$(found stalls)" no-stall
	series 400 db 10 write /db/log data direct 4096 'i * 4096' 'i * 0.01 + i / 80 * 300 + (i >= 160) * 2000' 0.001 | trace_of
	expect_equal "one rest far longer than the others" "$(found stalls)" "pause-disk-idle no-stall"
}

test_flushes_go_with_the_file_last_written() {
	{
		series 60 db 10 write /db/log data writeback 4096 0 'i * 10' 1 | sed 's/,writeback,,/,writeback,sync,/'
		series 60 db 10 write '' journal '' 81920 'i * 81920' 'i * 10 + 2' 1
		series 80 db 10 flush '' '' '' 0 NULL 'i * 10 + 4' 'iif(i = 7, 5, 2)'
		series 20 db 10 write /db/table data direct 8192 'i * 8192' '600 + i * 10' 1
	} | trace_of
	expect_equal flushes "$(said frequent-flushes)" "db (10) flushed the disk's cache 80 times in 794 ms, 101 a second. \
The flushes took 2.04 ms on average, 5.00 ms at worst and 163 ms in all. It wrote only 5.00 KiB of data for each. \
75% of them came after a write to /db/log. It forced 60 journal writes, of 4.69 MiB."
	expect_equal files "$(ioledger explain t.db --table flushed-files --format json |
		jq -r 'map([.path, .count, .io_time_p50_ns, .io_time_max_ns, .data_per_flush_bytes + 0, .journal_count] | join(" ")) | join(", ")')" \
		"/db/log 60 2000000 5000000 4096 60, /db/table 20 2000000 2000000 8192 0"
	expect_contains overhead "$(said overhead)" "db (10) caused 4.69 MiB of journal and metadata writes, for 400 KiB of data."
	expect_equal summary "$(shown frequent-flushes 'map(select(.io_type == "flush").requests) | add' flushes --type 'f*')" 80
	expect_equal "too few" "$(found flushes --to 0.4)" few-flushes
	sqlite3 t.db "UPDATE context SET process = NULL WHERE trait IN (SELECT id FROM trait WHERE io_type = 'flush')"
	expect_contains "no one waiter" "$(said frequent-flushes flushes)" "flushed 80 times in 792 ms, 101 a second, for no one process."
	expect_contains "no flush of its own" "$(said frequent-flushes flushes)" "db (10) forced 60 journal writes"
}

test_patterns_are_told_apart() {
	{
		series 2000 a 1 read /random data buffered 4096 'i * 7919 % 20011 * 4096' 'i' 0.4
		# In order, but each run of eight completes backwards.
		series 2000 b 2 read /reordered data readahead 4096 '(i / 8 * 8 + 7 - i % 8) * 4096' '2000 + i' 0.1
		series 2000 c 3 read /two-streams data direct 512 '(i / 2 + i % 2 * 50000) * 512' '4000 + i' 0.2
		series 30 d 4 read /thrashed data readahead 1048576 'i % 10 * 1048576' '6000 + i * 10' 1
		series 1200 e 5 write /header data direct 4096 'i % 2 * 8192' '7000 + i' 0.01
	} | trace_of
	expect_equal files "$(ioledger explain t.db --table files --format json | jq -r 'map([.path, .order, .reread_bytes] | join(" ")) | join(", ")')" \
		"/random random 0, /two-streams sequential 0, /reordered sequential 0, /thrashed sequential 20971520, /header in place "
	expect_equal findings "$(found pattern)" "random-io small-io reread"
	expect_contains reread "$(said reread pattern)" "d (4) read the same data of /thrashed from the disk 3.0 times over. 30 reads fetched 30.0 MiB, but only 10.0 MiB"
	expect_equal rewrite "$(said rewrite writes)" "e (5) wrote the same blocks of /header 600.0 times over. 1,200 writes put 4.69 MiB on only 8.00 KiB of the disk."
	expect_equal summary "$(shown rewrite 'map(.requests) | join(" ")' writes)" "600 600"
	expect_equal control "$(found pattern --process b) $(found writes --to 7.5)" "no-pattern no-wear"
	series 4000 db 7 write /log data writeback 4096 'i / 10 * 4096' i 0.1 | trace_of
	expect_equal "a log of short records" "$(found pattern)" no-pattern
	series 1000 tar 6 read "/src/' || i || '" data buffered 4096 'i * 8192' i 0.1 | trace_of
	expect_contains "many files" "$(said small-files)" "tar (6) read a little from each of 1,000 files."
}

test_a_poll_ends_each_idle_gap() {
	series 6 smartctl '100 + i' passthrough '' '' '' 512 NULL 'i * 30000' 2 | trace_of
	expect_equal waker "$(said waker)" "Processes named smartctl woke sda 5 times, about every 30.0 s. That ended all of the disk's \
5 idle gaps of a second or more; the longest was 30.0 s. Each time it sent a passthrough command, as a SMART or media poll does. \
On average the disk then moved 512 B before its next long rest."
	expect_equal summary "$(shown waker 'map(.init_time_ns / 1e9) | join(" ")')" "30 60 90 120 150"
	expect_equal histogram "$(ioledger explain t.db --table gaps --format json | jq -r 'map(.count) | join(" ")')" "0 0 0 0 0 5"
	series 6 "job' || i || '" i read /f data direct 512 0 'i * 30000' 2 | trace_of
	expect_equal "a different one each time" "$(found idle)" no-waker
}

test_a_selection_does_not_pass_for_the_whole_disk() {
	{
		series 3 db 10 write /db/log data direct 104857600 'i * 104857600' 'i * 3' 1
		series 9 bulk 20 write /dump data direct 104857600 '(3 + i) * 104857600' '2000 + i * 2000' 1
		series 4 bulk 20 flush '' '' '' 0 NULL '19992 + i * 2' 2
	} | trace_of
	expect_contains "all writes" "$(said heavy-writer writes)" "bulk (20) wrote 900 MiB, 75% of all that was written."
	expect_contains "some writes" "$(said heavy-writer writes --process db)" "db (10) wrote 300 MiB, 100% of the selected writes."
	expect_contains "no writes" "$(said no-wear writes --type flush)" "The selection leaves other writes out."
	expect_equal flushes "$(said few-flushes flushes --process db)" "No process flushed the disk's cache often for little data. \
The disks got 4 flushes in 20.0 s, of which the selection holds none."
	expect_contains "some waits" "$(said no-stall --process db)" "No selected I/O stalled: the slowest that was waited for took 1.00 ms."
	expect_contains "a misspelt name" "$(said no-stall --process bd)" "The selection leaves out all I/O that was seen to be waited for."
	expect_contains gaps "$(said no-waker idle --process db)" \
		"Before the selected I/Os there was no idle gap of a second or more. The longest such gap was 2.00 ms."
}

test_flushes_are_judged_by_data_that_the_selection_leaves_out() {
	{
		series 80 bulk 20 write /dump data direct 4194304 'i * 4194304' 'i * 10' 1
		series 80 bulk 20 flush '' '' '' 0 NULL 'i * 10 + 2' 2
	} | trace_of
	expect_equal "all I/O" "$(found flushes)" few-flushes
	expect_equal "only flushes" "$(found flushes --type flush)" few-flushes
}

test_kernel_threads_are_described_but_not_their_namesakes() {
	series 6 ext4lazyinit 7 write '' metadata '' 4096 'i * 4096' 'i * 2000' 1 | trace_of
	sqlite3 t.db "UPDATE context SET submitter = process"
	expect_contains finding "$(said waker)" "ext4lazyinit is a kernel thread that zeroes the inode tables"
	expect_contains table "$(ioledger explain t.db --table threads --format csv)" "ext4lazyinit,6,24576,"
	sqlite3 t.db "UPDATE process SET command_line = './ext4lazyinit'"
	[[ $(ioledger explain t.db) != *[kK]"ernel thread"* ]] || fail "a program is called a kernel thread"
}

test_names_stay_text_and_select_only_themselves() {
	{
		series 1000 a 1 read /odd data buffered 4096 'i * 8192' i 0.1
		series 9 a 1 read /other data buffered 4096 'i * 8192' '2000 + i' 0.1
	} | trace_of
	sqlite3 t.db "UPDATE file SET path = '/o*''\$(touch pwned)<b>' || char(27) || '[2J' WHERE path = '/odd';
		UPDATE file SET path = '/other''\$(touch pwned)<b>' || char(27) || '2J' WHERE path = '/other';
		UPDATE process SET name = '=cmd' || char(10)"
	expect_equal summary "$(shown random-io 'map(.requests) | add')" 1000
	[[ ! -e pwned ]] || fail "a name was run"
	ioledger explain pattern t.db >text
	ioledger explain pattern t.db -o page.md
	expect_equal "escapes for the terminal" "$(cat text page.md | grep -c $'\e' || true)" 0
	expect_contains text "$(cat text)" '=cmd\x0a (1) made 1,000 small random reads'
	expect_contains markdown "$(cat page.md)" '&lt;b&gt;'
	expect_contains csv "$(ioledger explain pattern t.db --format csv)" "\"'=cmd"
}

test_every_command_that_is_printed_runs() {
	make-random-trace t.db 3000 20
	local topic command count=0
	for topic in stalls flushes pattern writes idle; do
		while read -r command; do
			eval "$command" >/dev/null
			count=$((count + 1))
		done < <(ioledger explain $topic t.db --from warm --disk sda --where 'size_bytes != 512' | sed -n 's/^ *\$ //p')
	done
	((count >= 10)) || fail "only $count commands"
}

test_it_says_what_an_import_lacks() {
	make_trace t.db <<'END'
io_id,process_name,pid,io_type,size_bytes,disk,min_offset_bytes,init_time_s,complete_time_s
1,db,10,write,4096,sda,8192,2,5
END
	ioledger explain t.db >text 2>notes
	expect_contains finding "$(cat text)" "db (10) waited 3.00 s for a write to sda."
	for lack in "no issue times" "names no files" "does not tell data from journal"; do
		expect_contains notes "$(cat notes)" "$lack"
	done
	expect_equal "nothing selected" "$(found --process nobody)" no-stall
}

test_wrong_usage_names_the_mend() {
	make_sample
	expect_failure 2 "did you mean 'stalls'" ioledger explain stall t.db
	expect_failure 2 "did you mean 'flushes'" ioledger explain flushs
	expect_failure 2 "its topic comes first" ioledger explain t.db stalls
	expect_failure 2 "did you mean 'wakers'" ioledger explain t.db --table waker
	expect_failure 2 "belongs to idle" ioledger explain stalls t.db --table gaps
	expect_failure 1 "missing.db" ioledger explain missing.db
	expect_failure 1 "there is no ioledger-*.db" ioledger explain stalls
}

test_one_of_several_namesakes_is_told_by_its_command_line() {
	{
		series 60 db 10 flush '' '' '' 0 NULL 'i * 10' 2
		series 1 db 11 read /db/table data direct 4096 0 700 1
	} | trace_of
	sqlite3 t.db "UPDATE process SET command_line = iif(pid = 10, 'db: checkpointer', 'db: backend')"
	expect_contains namesakes "$(said frequent-flushes)" 'db (10) had the command line "db: checkpointer".'
	sqlite3 t.db "UPDATE process SET name = 'other' WHERE pid = 11"
	[[ $(said frequent-flushes) != *"command line"* ]] || fail "a name of its own needs no more"
}

test_discards_are_named_and_move_no_bytes() {
	{
		series 5 db 10 write /db/log data direct 4096 'i * 4096' 'i * 10' 1
		series 6 db 10 write /db/log data direct 4096 '(5 + i) * 4096' '1010 + i * 2000' 891
		series 6 "kworker/u8:' || i || '" '60 + i' discard '' '' writeback 536870912 '(i + 1) << 30' '1000 + i * 2000' 900
	} >discards.csv
	trace_of <discards.csv
	sqlite3 t.db "UPDATE context SET submitter = process"
	expect_contains neighbour "$(said neighbour)" "db (10) was slowed by discards, which held the disk."
	expect_contains neighbour "$(said neighbour)" "99% of that time serving discards."
	expect_contains slowest "$(said slow-io)" "for a write to /db/log, while discards held the disk."
	expect_contains slowest "$(said slow-io)" "on 1 discard, covering 512 MiB."
	[[ $(said neighbour) != *@(kworker|moved|commands)* ]] || fail "a worker is blamed: $(said neighbour)"
	expect_equal summary "$(shown neighbour '.[0].io_time_max_ns')" 900000000
	expect_contains table "$(ioledger explain t.db --table threads --format csv)" "kworker,6,0,$((6 << 29)),"
	sed -E 's,"?kworker/u8:."?,fstrim,' discards.csv | trace_of
	expect_contains sender "$(said neighbour)" "They came chiefly from fstrim ("
	expect_contains waker "$(said waker idle)" "Each time it began with a discard on sda. "
	expect_contains "bytes after waking" "$(said waker idle)" "the disk then moved 4.00 KiB"
}

test_a_name_does_not_read_as_a_count() {
	series 6 7 NULL read '' '' '' 512 0 'i * 30000' 200 | sed 's/,sda,/,1,/' | trace_of
	expect_contains waker "$(said waker)" 'process "7" woke disk "1" 5 times'
	expect_contains slowest "$(said slow-io)" 'for a read of disk "1".'
	expect_equal "for programs" "$(ioledger explain t.db --format json | jq -r 'map(.process) | unique | join(" ")')" 7
	series 1200 e 5 write '/disk 2' data direct 4096 'i % 2 * 8192' i 0.01 | trace_of
	expect_contains path "$(said rewrite)" 'blocks of "/disk 2" 600.0 times over'
}

# Each finding that blames another process has a summary with the waiter in it, and the blamed before all others.
expect_summaries_to_agree() {
	local finding blamed waiter processes
	ioledger explain stalls t.db --format json | jq -c '.[] | select(.name == "neighbour" or .name == "slow-io")' >findings
	[[ -s findings ]] || fail "nothing was found"
	while read -r finding; do
		waiter=$(jq -r '.headline | sub(" (was slowed|waited) .*"; "")' <<<"$finding")
		blamed=$(jq -r 'if .name == "neighbour" then .process else .evidence | capture("other I/Os? of (?<name>[^,;]*)").name end' <<<"$finding")
		processes=$(eval "$(jq -r .command <<<"$finding") --format json" | jq -r '.[].process' | uniq)
		grep -qFx "$waiter" <<<"$processes" || fail "$waiter is not in: $processes"
		expect_equal "first in the summary" "$(grep -vFx "$waiter" <<<"$processes" | sed -n 1p)" "$blamed"
	done <findings
}

test_a_summary_shows_the_waiter_and_is_led_by_the_blamed() {
	{
		crowded_db
		# Between db's waits, others take more of the disk than bulk does.
		series 60 "other' || (i % 6) || '" '30 + i % 6' read /other data direct 4096 0 '122 + i / 6 * 30 + i % 6 * 1.3' 1.2
		series 1 idler 50 read /other data direct 4096 0 400 3000
		series 1 db 10 write /db/log data direct 4096 0 3501 20
		series 1 bulk 20 write /tmp/dump data writeback 1048576 0 3500 20
	} | trace_of
	expect_contains neighbour "$(said neighbour --process db)" "db (10) was slowed by bulk (20)"
	expect_equal summary "$(shown neighbour 'map(.process) | join(", ")' --process db)" "bulk (20), db (10)"
}

test_findings_on_real_traces_agree_with_their_summaries() {
	local data=$ROOT/../shared/data file
	[[ -d $data ]] || skip "$data is absent"
	for file in wpa-two-disks.csv wpa-boot-semicolons.csv; do
		rm -f t.db
		ioledger import "$data/$file" -o t.db
		expect_summaries_to_agree
	done
	expect_contains "two equal neighbours" "$(said neighbour)" "cmd.exe was slowed by svchost.exe and dwm.exe."
}

test_a_merged_request_counts_once_for_each_of_its_owners() {
	make_trace t.db <<'END'
io_id,process_name,pid,io_type,path,kind,flags,merged,size_bytes,disk,min_offset_bytes,init_time_s,issue_time_s,complete_time_s
1,a,1,write,/a1,data,sync,0,4096,sda,0,1,1.0010,1.0040
1,b,2,write,/b,data,sync,1,4096,sda,4096,1,1.0010,1.0040
1,a,1,write,/a2,data,sync,1,4096,sda,8192,1,1.0010,1.0040
1,b,2,write,/b,data,sync,1,4096,sda,12288,1,1.0010,1.0040
END
	rows() { ioledger explain t.db --table "$1" --format json | jq -r "map($2 | map(tostring) | join(\" \")) | sort | join(\", \")"; }
	expect_equal waits "$(rows waits '[.process, .count, .queue_time_ns, .device_time_ns, .shared_avg_ns]')" \
		"a (1) 1 1000000 3000000 null, b (2) 1 1000000 3000000 null"
	expect_equal files "$(rows files '[.path, .count, .size_bytes]')" "/a1 1 4096, /a2 1 4096, /b 1 8192"
	expect_contains total "$(said no-pattern pattern)" "16.0 KiB, in 1 request."
	expect_equal summary "$(shown no-stall 'map(.requests) | join(" ")')" "1 1"
	expect_contains "a later part alone" "$(said no-stall --process b)" "1 I/O at 4.00 ms"
}
