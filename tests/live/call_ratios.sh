# --file-io: hit rates, amplifications and times, against fincore, mincore and /proc/diskstats.
# shellcheck shell=bash source=tests/lib/disks.sh
source "$ROOT/tests/lib/disks.sh"
PATH=$PATH:$BUILD/tests/live/programs

# fincore leaves out pages that readahead has not filled yet.
resident_bytes() {
	await "readahead to end" grep -q '^ *0 ' "/sys/block/${DISK##*/}/inflight"
	fincore --bytes --noheadings --raw --output RES "$MNT/$1"
}

# read_as NAME FILE DD-OPERAND...
read_as() {
	as "$1" dd if="$MNT/$2" of=/dev/null status=none "${@:3}"
}

# figures NAME COLUMNS [OPTION...]: the summary of that process's calls.
figures() {
	ioledger summary t.db --table file_io --process "$1" --by none --columns "$2" --format csv "${@:3}" | tail -n 1
}

# expect_figures NAME COLUMNS RESULT [OPTION...]
expect_figures() {
	expect_equal "$2 of $1" "$(figures "$1" "$2" "${@:4}")" "$3"
}

ratio() {
	awk -v dividend="$1" -v divisor="$2" 'BEGIN { printf "%.3f", dividend / divisor }'
}

# expect_hits NAME HIT-BYTES READ-BYTES
expect_hits() {
	expect_figures "$1" hit_size,read_size,hit_rate "$2,$3,$(ratio $((100 * $2)) "$3")"
}

disk_read_bytes() {
	awk '{ printf "%.0f", $3 * 512 }' "/sys/block/${DISK##*/}/stat"
}

disk_written_bytes() {
	awk '{ printf "%.0f", $7 * 512 }' "/sys/block/${DISK##*/}/stat"
}

hits_on() {
	local name size=$((8 << 20)) half sampled begun readers=()
	new_fs "$1"
	for name in cold warm half twice small random begun shared warmed direct; do
		fill "$MNT/$name" 8
	done
	remount
	cat "$MNT"/{warm,half,random} >/dev/null
	xfs_io -c 'fadvise -d 4m 4m' "$MNT"/{half,random}
	half=$(resident_bytes half)
	expect_equal "resident bytes" "$(resident_bytes cold) $(resident_bytes warm) $half" "0 $size $((size / 2))"

	start_recording --file-io
	for name in cold warm half; do
		read_as $name $name bs=128k
	done
	as twice xfs_io -c 'pread -q -b 64k 0 8m' -c 'pread -q -b 1m 0 8m' "$MNT/twice"
	read_as small small bs=100 count=5000
	sampled=$(as random make-calls sample "$MNT/random" 2000)
	read_as starter begun bs=64k count=20
	begun=$(resident_bytes begun)
	read_as finisher begun bs=64k
	for name in 0 1 2 3; do
		read_as sharer$name shared bs=64k &
		readers+=($!)
	done
	wait "${readers[@]}"
	as warmer xfs_io -c 'mmap -r 0 8m' -c 'mread 0 8m' "$MNT/warmed"
	read_as follower warmed bs=1M
	read_as direct direct bs=1M iflag=direct
	as writer xfs_io -f -c 'pwrite -q 0 1m' -c 'pread -q 0 1m' "$MNT/new"
	stop_recording

	expect_hits cold 0 $size
	expect_hits warm $size $size
	expect_hits half "$half" $size
	expect_hits twice $size $((2 * size))
	expect_hits small 0 500000
	expect_hits random "$sampled" "$(figures random size)"
	expect_hits starter 0 $((20 << 16))
	expect_hits finisher "$begun" $size
	expect_figures warmer hit_size,hit_rate 0,
	expect_hits follower $size $size
	expect_hits direct 0 $size
	expect_hits writer $((1 << 20)) $((1 << 20))
	# Each byte was a miss for one of those who raced for it, and for any other that asked too soon.
	expect "SELECT sum(size_bytes - hit_size_bytes) >= $size, sum(hit_size_bytes NOT NULL OR NOT cache_hit),
		sum(hit_size_bytes = size_bytes AND waited_count > disk_count) FROM file_io WHERE path = '~/shared' AND size_bytes" "1|512|0"

	# Format 1 stored no hits, and they follow from its rows or are unknown.
	as_format_1 t.db old.db
	# Annotating it stores the figures that are worked out as it is read.
	cp old.db upgraded.db
	ioledger annotate upgraded.db upgraded
	expect "ATTACH '$WORK/upgraded.db' AS old; SELECT a.process_name, a.file_offset_bytes, a.hit_size_bytes, b.hit_size_bytes
		FROM file_io a JOIN old.file_io b USING (call_id) WHERE a.hit_size_bytes != b.hit_size_bytes" ""
	mv old.db t.db
	expect_hits cold 0 $size
	expect_hits warm $size $size
	expect_hits half "$half" $size
}

test_hits_on_ext4() {
	hits_on ext4
}

test_hits_on_xfs() {
	hits_on xfs
}

test_hits_on_btrfs() {
	hits_on btrfs
}

test_reads_that_tell_no_offset_leave_hits_and_waits_unknown() {
	new_fs btrfs compress-force=zstd
	seq 500000 >"$MNT/text"
	truncate -s 2M "$MNT/text"
	remount
	start_recording --file-io
	read_as cold text bs=64k
	read_as warm text bs=64k
	stop_recording
	expect_figures cold size,hit_rate "$((2 << 20)),"
	expect_figures warm hit_rate 100.000
	expect "SELECT count(*) > 0, total(waited) FROM file_io_link JOIN disk_io USING (io_id) WHERE path = '~/text'" "1|0.0"
}

test_a_reader_of_a_mapping_has_its_faults_in_its_ratios() {
	local before read_bytes size=$((152 + 30 * 4096))
	new_fs ext4
	fill "$MNT/data.mdb" 8
	remount
	start_recording --file-io
	before=$(disk_read_bytes)
	make-calls browse "$MNT/data.mdb" 31
	read_bytes=$(($(disk_read_bytes) - before))
	stop_recording
	expect_figures make-calls size,read_size,disk_read,read_amplification,hit_rate \
		"$size,$size,$read_bytes,$(ratio $read_bytes $size),"
}

# write_as NAME COMMAND...: xfs_io's commands, on the file of that name.
write_as() {
	local command options=()
	for command in "${@:2}"; do
		options+=(-c "$command")
	done
	as "$1" xfs_io -f "${options[@]}" "$MNT/$1"
}

test_writes_that_never_reach_the_disk_lower_the_amplification() {
	local before written_bytes mib=$((1 << 20)) whole='pwrite -q -b 64k 0 1m'
	new_fs ext4 commit=300,noauto_da_alloc
	hold_writeback
	start_recording --file-io
	before=$(disk_written_bytes)
	write_as overwritten "$whole" "$whole" "$whole" "$whole" fsync
	written_bytes=$(($(disk_written_bytes) - before))
	write_as truncated "$whole" 'truncate 0' 'pwrite -q 0 100' fsync
	write_as log 'pwrite -q -b 100 0 1000' 'truncate 0' 'pwrite -q 0 50' fsync
	write_as durable 'pwrite -q 0 4k' 'truncate 0' 'pwrite -q -V 1 -D 0 4k'
	write_as deleted "$whole"
	rm "$MNT/deleted"
	write_as pending "$whole" fsync 'pwrite -q -b 64k 1m 1m'
	stop_recording

	expect_figures overwritten size,disk_written,write_amplification "$((4 * mib)),$written_bytes,$(ratio $written_bytes $((4 * mib)))"
	expect_figures deleted size,disk_written,write_amplification "$mib,0,0.000"
	expect_figures pending disk_written,write_amplification "$mib," --type write
	expect_figures truncated disk_written,write_amplification "4096,0.004" --type write
	expect "SELECT process_name, count(*), min(c.size_bytes), sum(caused_bytes) FROM file_io c JOIN file_io_link USING (call_id)
		WHERE c.io_type = 'write' AND process_name != 'pending' AND io_id IN (SELECT io_id FROM disk_io_part WHERE kind = 'data')
		GROUP BY 1" "durable|1|4096|4096 log|1|50|4096 overwritten|16|65536|$mib truncated|1|100|4096"
	expect "SELECT flags, disk_written_bytes > 0, async_time_ns NOT NULL FROM file_io WHERE process_name = 'durable'
		AND io_type = 'write' ORDER BY call_id" "NULL|0|0 sync|1|1"
}

test_the_times_of_a_long_fsync_fit_into_it() {
	new_fs ext4
	hold_writeback
	start_recording --file-io
	as syncer dd if=/dev/zero of="$MNT/large" bs=1M count=64 conv=fsync status=none
	stop_recording
	expect "SELECT waited_count > 1, cpu_time_ns + ready_time_ns + disk_time_ns <= thread_time_ns FROM file_io
		WHERE io_type = 'fsync'" "1|1"
}

test_a_snapshot_has_the_same_ratios() {
	local size=$((8 << 20))
	new_fs ext4 commit=300
	fill "$MNT/twice" 8
	remount
	hold_writeback
	ioledger start --name "$RECORDING" --keep 1m --disk "$DISK" --file-io
	defer ioledger stop --name "$RECORDING"
	read_as cold twice bs=128k
	read_as warm twice bs=128k
	write_as deleted 'pwrite -q 0 64k'
	rm "$MNT/deleted"
	write_as pending 'pwrite -q 0 64k'
	ioledger snapshot --name "$RECORDING" -o t.db
	expect_hits cold 0 $size
	expect_hits warm $size $size
	expect_figures cold read_amplification "$(ratio "$(figures cold disk_read)" $size)"
	expect_figures deleted write_amplification 0.000
	expect_figures pending size,write_amplification 65536,
}
