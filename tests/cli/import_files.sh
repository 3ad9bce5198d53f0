# Files as people save them, tables in any locale, and input that must be refused.
# shellcheck shell=bash
# shellcheck source=tests/lib/import.sh
source "$ROOT/tests/lib/import.sh"

WPA=$SEEDS/wpa/english.csv
TIMES="Disk,Init Time (s),Complete Time (s)"

test_wpa_columns() {
	import "$WPA"
	expect_output rows "process, submitter, tid, io_type, priority, disk, path, min_offset_bytes, size_bytes,
		init_time_ns, issue_time_ns, complete_time_ns, qd_init" <<-'EOF'
			System (4) System (4) 8 write idle 0 C:/Data, old/$LogFile 1048576 512 1499200000 - 1499500000 1
			backup.exe (4120) backup.exe (4120) 77 read be/4 0 C:/Users/Zoë/notes.txt 4096 16384 1498749500 - 1500000000 0
			- - 9 flush be/4 1 - - 0 2249954300 - 2250000000 0
		EOF
	expect_sql t.db "SELECT value FROM trace_info WHERE key IN ('duration_ns', 'source') ORDER BY key" \
		"2250000000 WPA CSV"
}

test_every_text_format_however_it_was_saved() {
	local file saved
	for file in "$SEEDS"/*/*.{csv,txt}; do
		import "$file"
		printf '\xef\xbb\xbf' | cat - "$file" >bom
		iconv -f UTF-8 -t UTF-16 "$file" >utf16
		iconv -f UTF-8 -t UTF-16BE bom >big-endian
		iconv -f UTF-8 -t UTF-16 bom >two-boms
		gzip -c utf16 >gzipped
		head -c -1 "$file" >no-last-newline
		printf 'Disk I/O, Tuesday\n\n# a comment\n' | cat - "$file" - <(printf '\n\n# the end\n') >titled
		sed '1s/[a-z]/\U&/g' "$file" >capitals
		for saved in bom utf16 big-endian two-boms gzipped no-last-newline titled; do
			expect_same_import "$saved"
		done
		expect_same_import - <gzipped
		[[ $file != *.csv ]] || expect_same_import capitals
		# A line break within a quoted name would change with the rest.
		[[ $file != */export/* ]] || continue
		sed 's/$/\r/' "$file" >crlf
		tr '\n' '\r' <"$file" >cr
		iconv -f UTF-8 -t UTF-16 crlf >powershell
		expect_same_import crlf
		expect_same_import powershell
		expect_same_import cr
	done
}

test_bad_utf16_is_refused_with_line_and_cause() {
	local start
	iconv -f UTF-8 -t UTF-16LE "$WPA" >no-bom
	expect_refusal "if it is UTF-16 with no byte order mark, pipe it in from iconv" no-bom
	import "$WPA"
	expect_same_import - < <(iconv -f UTF-16LE -t UTF-8 no-bom)
	for start in '' '0,'; do
		{
			printf '\xff\xfe'
			printf '%s\n0,1.5,2.5\n%s' "$TIMES" "$start" | iconv -t UTF-16LE
			printf '\x3d\xd8'
			printf '0,3.5,4.5\n' | iconv -t UTF-16LE
		} >half
		expect_refusal "half, line 3: it is not valid UTF-16, as it holds half of a surrogate pair" half
	done
}

test_utf16_that_is_cut_within_a_character_loses_only_its_last_line() {
	head -n -1 "$WPA" >whole
	import whole
	iconv -f UTF-8 -t UTF-16 "$WPA" | head -c -19 >short
	expect_same_import short
	expect_contains "what was said" "$(cat said)" "the last of short, is cut short"
}

test_text_copied_from_a_page_or_a_terminal() {
	import "$SEEDS/biosnoop/queued.txt"
	sed 's/ /\xc2\xa0/g; s/.*/\x1b[1;32m&\x1b[0m/' "$SEEDS/biosnoop/queued.txt" >copied.txt
	expect_same_import copied.txt
}

test_any_locale_delimiter_unit_and_order() {
	local table
	while IFS= read -r table; do
		printf '%b\n' "$table" >t.csv
		import t.csv
		expect_equal "$table" "$(rows 'init_time_ns, complete_time_ns, size_bytes')" "1500000000 1501234500 1048576"
	done <<-'EOF'
		Disk,Complete Time (s),IO Time (µs),Size (B)\n0,1.5012345,"1,234.500","1,048,576"
		Size (B);IO Time (\xb5s);Complete Time (s);Disk\n1.048.576;1.234,500;1,5012345;0
		sep=;\nDisk;Init Time (ms);IO Time (us);Size (KB)\n0;1\xc2\xa0500,0;1\xe2\x80\xaf234,5;1 024
		Disk\tInit Time (ns)\tIO Time (ms)\tSize (MB)\n0\t1'500'000'000\t1.2345\t1.000
		disk | init time [s] | io time [?s] | size\n0 | 1.5 | 1.2345E+03 | 10,48,576
		"Disk","Init Time (s)","IO Time (μs)","Size (B)"\n"0","1,5","1234,5","1048576"
		Disk,Init Time（s）,Complete Time (s),Min Offset,Max Offset,\n0,1.5,1.5012345,0x100000,0x1FFFFF,\nTotal,,,,
		Disk,Init Time (s),Complete Time (s),IO Time (µs),Disk Service Time (µs),Size (B)\n0,1.5,1.5012345,9,9,1048576
	EOF
}

test_a_later_row_settles_the_decimal_mark() {
	printf '%s\n' "${TIMES//,/;}" "0;1,500;2,500" "0;3,000;3,25" >t.csv
	import t.csv
	expect_output rows "io_time_ns" <<<$'1000000000\n250000000'
}

test_an_ambiguous_decimal_mark_is_not_guessed() {
	printf '%s\n' "${TIMES//,/;}" "0;1,500;2,500" >t.csv
	expect_refusal "t.csv, line 2: Init Time (s) is '1,500', and no number shows" t.csv
	import --decimal-comma t.csv
	expect_output rows "io_time_ns" <<<1000000000
	import --decimal-point t.csv
	expect_output rows "io_time_ns" <<<1000000000000
}

test_a_cut_last_line_is_passed_over_and_told() {
	local file cut lines
	for file in "$WPA" "$SEEDS"/{biosnoop/queued.txt,blkparse/*,ftrace/*}; do
		head -n -1 "$file" >whole
		lines=$(wc -l <"$file")
		for cut in 3 9; do
			import whole
			head -c -$cut "$file" >short
			expect_same_import short
			expect_contains "what was said" "$(cat said)" "Line $lines, the last of short, is cut short"
		done
	done
	printf '%s\n%s\n%s\n%s' "$TIMES" 0,1.0000,1.2500 0,2.0000,2.2500 0,3.0000,3.2 >digits.csv
	import digits.csv
	expect_output rows "io_time_ns" <<<$'250000000\n250000000'
	head -c -5 "$SEEDS/blktrace/split.bin" >short.bin
	import short.bin
	expect_contains "what was said" "$(cat said)" "The last record of short.bin is cut short"
}

test_lines_passed_over_are_counted() {
	import "$SEEDS/ftrace/stacked.txt"
	sed -e '2a sh-1 [000] .... 10.000020: sched_wakeup: comm=cat pid=55' -e '5a rubbish' \
		-e '6a CPU:1 [LOST 12 EVENTS]' "$SEEDS/ftrace/stacked.txt" >mixed.txt
	expect_same_import mixed.txt
	expect_contains "what was said" "$(cat said)" "Passed over 2 lines that hold no disk I/O, beginning with line 3 of mixed.txt"
	expect_contains "what was said" "$(cat said)" "dropped events"
	expect_sql t.db "SELECT key FROM trace_info WHERE key LIKE 'note.%'" "note.lost_events note.passed_over"
}

test_bad_content_is_refused_with_line_and_cause() {
	local content message
	while IFS='|' read -r content message; do
		printf '%b\n' "$content" >bad
		expect_refusal "$message" bad
	done <<-EOF
		$TIMES\n0,1.5,2.5\n0,soon,2.5|bad, line 3: Init Time (s) is 'soon', which is not a number
		$TIMES\n0,2.5,1.5|bad, line 2: the I/O's times run backwards
		$TIMES\n0,,|bad, line 2: the I/O has no time
		$TIMES\n0,1.5\n0,1.5,2.5|bad, line 2: the row has 2 cells, but the header has 3
		$TIMES\n0,1,5,2,5|bad, line 2: the row has 5 cells
		$TIMES\n0,1.5,"2,5"|but this file's decimal mark is a point
		$TIMES\n0,"1.5,2.5\n0,1.5,2.5|bad, line 2: a quote is not closed
		$TIMES\n0,1.5,99999999.5|the times span more than 1000 days
		$TIMES,Size (B)\n0,1.5,2.5,-512|Size (B) is '-512', which is negative
		$TIMES,Size (B)\n0,1.5,2.5,16.384|Size (B) is '16.384', which is not a whole number
		$TIMES,IO Type\n0,1.5,2.5,Seek|IO Type is 'Seek', not Read, Write or Flush
		$TIMES,Count\n0,1.5,2.5,40|Count is '40', so the row is a group
		Disk,Init Time (s),IO Time\n0,1.5,2.5|IO Time is '2.5', in no known unit
		Disk,Process,Size (B)\n0,a,512|bad, line 1: the table has neither Init Time nor Complete Time
		process,size_bytes,io_time_us\na,512,1.5|not a summary
		disk,count,init_time_s,complete_time_s\nsda,40,1.5,2.5|count is '40', so the row is a group
		disk,init_time_s,error\nsda,1.5,28|error is '28', which is not the name of an errno
		a-1 [0] 1.5: block_rq_issue: 8,0 R many|bad, line 1: the fields of block_rq_issue are not
		a-1 [0] 15000: block_rq_issue: 8,0 R 0 () 0 + 8 [a]|the time is a counter's
		a-1 [0] 1.5: sched_switch: prev_comm=a|ftrace output without block I/O events
		8,0 0 1 0.5 1 Q R many [a]|bad, line 1: the Q event is not in blkparse's default format
		TIME(s) COMM PID DISK T SECTOR BYTES LAT(ms)\n0.5 a 1 sda R 8 4k 0.5|bad, line 2: the size is
		TIME(s) COMM PID LAT(ms)\n0.5 a 1 0.5\n0.5.1 a 1 0.5|bad, line 3: the time is not a number
		ENDs COMM PID TYPE DEV BLOCK BYTES LATms\n1.5 a 1 W 8,0 + 0 0.5|bad, line 2: the sector is '+': iosnoop misreads
		COMM PID TYPE DEV BLOCK BYTES LATms|bad, line 1: there is no column of times; iosnoop prints one with -t
		Hello\n0.5 a 1 sda R 8 512 0.5|bad, line 2: this looks like biosnoop's output, but the header
		DiskRead, 9000, a.exe (42), 44|bad, line 1: this looks like xperf's output, but the header
		Count, Size, SrvT, IOTime, Filename\n1, 512, 3, 3, a|use -a diskio -detail
		BeginHeader\nCSwitch, TimeStamp\nEndHeader|record with DISK_IO
		IO Type, Start Time, End Time, IO Size\nDiskRead, 1, soon, 512|bad, line 2: End Time is 'soon', which is not a number
		IO Type, Start Time, End Time, IO Size\nDiskSeek, 1, 2, 512|bad, line 2: IO Type is 'DiskSeek', not DiskRead
		IO Type, Start Time, End Time, IO Size\nDiskRead, 1, 2|bad, line 2: the row has 3 cells, but its header has 4
		DiskRead, TimeStamp, IOSize, ElapsedTime\nDiskWrite, 9, 512, 1|bad, line 2: no header line above names
		# tracer: nop\nblock_rq_issue: 8,0 R 512 () 0 + 1 [a]|bad, line 2: this block event does not follow a task and a time
		a-1 [0] 1.5: block_plug: [a]\na-1 [0] 1.: block_rq_issue: 8,0 R 512 () 0 + 1 [a]|bad, line 2: the task or the time of this block event
		a-1 [0] 15000: block_rq_issue:       8,0 R 0 () 0 + 8 [a]|the time is a counter's
		a-1 [0] ..... 29879130115282: block_rq_issue: 8,0 R 0 () 0 + 8 [a]|the time is a counter's
		15017 1 12209939962451 type: 2183|bad, line 1: ftrace's raw or hex option
		dd 16307 12229.321840: 7,0 WS 64 + 16 [dd]|bad, line 1: the event has no name; keep event
		dd 16307 12229.321840: block:block_bio_queue: |bad, line 1: block_bio_queue has no fields; keep trace
		8,0 Q 1000 8|bad, line 1: the event is not in blkparse's default format; run blkparse without -f
		8,0 0 1 0.5 1 P N [a]\n8,0 0 2 soon 1 Q R 8 + 8 [a]|bad, line 2: the event's sequence number, time or pid
		Dear reader|bad: its format is none of those known
		# nothing|bad is empty
		\x01\x02\x00\x00\x00\x03|neither text nor a blktrace file
		PERFILE2 and so on|use: perf script
		\x06tae$(printf '%060d' 0)|version 6
	EOF
}

test_damaged_files_are_refused() {
	gzip -c "$WPA" | head -c -20 >short.gz
	expect_refusal "short.gz: the gzip data is cut short" short.gz
	printf '%070d' 0 | cat "$SEEDS/blktrace/split.bin" - >tail.bin
	expect_refusal "tail.bin: the record at byte $(wc -c <"$SEEDS/blktrace/split.bin"): it lacks" tail.bin
	expect_refusal "absent: cannot open it: No such file" absent
	expect_refusal "it is a directory" .
	expect_refusal "its format is blkparse, but an earlier file's is WPA CSV" "$WPA" "$SEEDS/blkparse/commit.txt"
}

test_endless_input_is_refused_at_once() {
	expect_refusal "line 1: the line is longer than the limit of 1 MiB" - < <(tr '\0' x </dev/zero)
	expect_refusal "none of those known" - < <(yes)
	expect_refusal "line 2: the row is longer than the limit" - < <(printf '%s\n"' "$TIMES" && yes)
	expect_refusal "limit of 1024 cells" - < <(echo "$TIMES" && printf ',%.0s' {1..2000})
}

test_usage() {
	cp "$WPA" in.csv
	expect_failure 2 "with -o TRACE" ioledger import in.csv
	expect_failure 2 "named twice" ioledger import in.csv ./in.csv -o t.db
	expect_failure 2 "both a file to import and the trace" ioledger import in.csv -o in.csv --force
	import in.csv
	expect_failure 1 "t.db already exists" ioledger import in.csv -o t.db
	echo "Dear reader" >bad
	expect_failure 1 "none of those known" ioledger import bad -o t.db --force
	expect_sql t.db "SELECT count(*) FROM disk_io" 3
}

test_a_long_import_shows_progress_and_can_be_interrupted() {
	mkdir out
	exec 3> >(exec ioledger import - -o out/t.db 2>said)
	local importer=$! status=0
	sleep 1.5
	{
		echo "$TIMES"
		seq -f '0,%.1f,99999.5' 30000
	} >&3
	for _ in {1..100}; do
		grep -q "Importing: reading" said || sleep 0.1
	done
	kill -TERM "$importer"
	exec 3>&-
	wait "$importer" || status=$?
	expect_equal "exit status" "$status" 1
	expect_contains "what was said" "$(cat said)" "Importing: reading"
	expect_contains "what was said" "$(cat said)" "interrupted; no trace was made"
	expect_equal "files left behind" "$(ls -A out)" ""
}

# Too many rows for memory, backwards, under one request that lasts longer than the ledger keeps rows.
long_table() {
	echo "$TIMES"
	awk 'BEGIN { for (i = 300000; i > 0; i--) printf "0,%d.25,%d.75\n", i, i }'
	echo 0,0.5,300001.5
}

test_a_long_table_in_any_order() {
	long_table | ioledger import - -o t.db 2>/dev/null
	expect_sql t.db "SELECT count(*), min(qd_init), max(qd_init), min(busy_time_ns), max(busy_time_ns),
		sum(complete_time_ns = io_id * 1000000000 + 750000000) FROM disk_io WHERE io_id <= 300000" \
		"300000|1|1|250000000|250000000|300000"
	expect_sql t.db "SELECT iacb, busy_time_ns FROM disk_io WHERE io_id > 300000" "300000|225001000000000"
}

test_a_full_disk_is_a_failure() {
	long_table >long.csv
	ulimit -f 2048
	expect_refusal "cannot write a working file beside refused/t.db: File too large" long.csv
}
