# --file-io beyond plain calls: libaio, io_uring, copies, syncs of ranges, and changes to metadata.
# shellcheck shell=bash source=tests/lib/calls.sh
source "$ROOT/tests/lib/calls.sh"

# Sets ENGINES to the interfaces whose operations t.db must have. It has none of any other.
find_engines() {
	ENGINES=(libaio io_uring)
	kernel_lacks io_uring || return 0
	ENGINES=(libaio)
	expect "SELECT count(*) FROM file_io WHERE interface = 'io_uring'" 0
}

copies_and_ranges() {
	as copier make-calls copy "$MNT/source" >"$MNT/copy"
	as cloner xfs_io -f -c syncfs -c "copy_range -s 512k -l 256k $MNT/source" -c fsync "$MNT/twin"
	as ranger make-calls ranges "$MNT/ranges"
}

# expect_copies_and_ranges FILE-SYSTEM
expect_copies_and_ranges() {
	local copies="FROM file_io WHERE interface NOT NULL AND process_name"
	expect "SELECT interface, io_type, replace(path, '~/', ''), file_offset_bytes, size_bytes, hit_size_bytes, thread_time_ns NOT NULL
		$copies = 'copier' ORDER BY call_id" "sendfile|read|source|0|10000|0|0 sendfile|write|copy|0|10000|NULL|1 \
sendfile|read|source|100000|3000|0|1 splice|read|source|103000|2000|0|1 splice|write|copy|50000|5000|NULL|1 \
copy_file_range|read|source|10000|7000|0|0 copy_file_range|write|copy|10000|7000|NULL|1"
	expect "SELECT sum(caused_bytes) FROM file_io_link WHERE call_id IN (SELECT call_id $copies = 'copier')
		AND io_id IN (SELECT io_id FROM disk_io WHERE kind = 'data')" \
		"$(query "SELECT sum(size_bytes) FROM disk_io_part WHERE process_name = 'copier' AND kind = 'data'")"
	local cloned="clone|0|262144"
	[[ $1 != ext4 ]] || cloned="read|262144|262144 write|262144|262144"
	expect "SELECT io_type, size_bytes, result $copies = 'cloner' ORDER BY call_id" "$cloned"
	if kernel_lacks faults; then
		expect "SELECT io_type, file_offset_bytes, requested_bytes FROM file_io WHERE path = '~/ranges'
			AND io_type IN ('msync', 'sync_file_range') AND waited_count" "sync_file_range|0|4096"
		return
	fi
	# btrfs writes all of the file for an msync.
	if [[ $1 == btrfs ]]; then
		expect "SELECT file_offset_bytes, waited_count FROM file_io WHERE io_type = 'msync'" "4202496|NULL"
	else
		expect "SELECT c.io_type, c.file_offset_bytes, requested_bytes, io.file_offset_bytes, caused
			FROM file_io c JOIN file_io_link USING (call_id) JOIN disk_io io USING (io_id)
			WHERE c.path = '~/ranges' AND c.io_type GLOB '*sync*' AND io.kind = 'data' AND waited ORDER BY call_id" \
			"msync|4202496|4096|4202496|1 sync_file_range|0|4096|0|0"
	fi
	expect "SELECT count(*) FROM file_io WHERE io_type = 'msync'" 1
	expect "SELECT coalesce(disk_written_bytes, 4096) FROM file_io WHERE path = '~/ranges' AND io_type = 'write'" "4096 4096"
}

# Neighbours that are submitted together, and so share requests.
operations() {
	local engine
	for engine in libaio io_uring; do
		quiet_fio $engine --ioengine=$engine --filename="$MNT/$engine" --size=256k --bs=8k --rw=rw --direct=1 \
			--iodepth=8 --iodepth_batch=4 --iodepth_batch_complete=4 --fsync=4 --output="$engine.json" --output-format=json
	done
	as submitter make-calls submit "$MNT/libaio"
}

# expect_operations FILE-SYSTEM
expect_operations() {
	local engine syncs_cause_io=1
	[[ $1 != ext4 ]] || ! kernel_lacks ext4 || syncs_cause_io=0
	find_engines
	for engine in "${ENGINES[@]}"; do
		expect "SELECT io_type, count(*), sum(size_bytes) FROM file_io WHERE interface = '$engine' AND process_name = '$engine'
			AND io_type IN ('read', 'write') GROUP BY 1" \
			"$(jq -r '.jobs[0] | "read|\(.read.total_ios)|\(.read.io_bytes) write|\(.write.total_ios)|\(.write.io_bytes)"' "$engine.json")"
		expect "SELECT max(result), sum(disk_count) > 0, max(waited_count) > 0 FROM file_io
			WHERE interface = '$engine' AND io_type = 'fsync'" "0|$syncs_cause_io|1"
	done
	expect "SELECT count(*) FROM file_io c WHERE interface IN ('libaio', 'io_uring') AND (
		coalesce(thread_time_ns, cpu_time_ns, ready_time_ns, disk_time_ns) NOT NULL OR elapsed_time_ns IS NULL
		OR size_bytes != (SELECT total(caused_bytes) FROM file_io_link WHERE call_id = c.call_id AND c.io_type != 'fsync'
			AND io_id IN (SELECT io_id FROM disk_io_part WHERE path = c.path AND io_type = c.io_type
				AND c.file_offset_bytes - file_offset_bytes BETWEEN 1 - c.size_bytes AND size_bytes - 1)))" 0
	expect "SELECT io_type, file_offset_bytes, requested_bytes, result FROM file_io WHERE process_name = 'submitter'
		AND interface = 'libaio' ORDER BY start_time_ns" "read|0|8192|8192 read|65536|8192|8192 read|131072|8192|8192 \
write|8388608|8192|8192 fsync|NULL|NULL|0"
}

# Each change waits for the file system to thaw, and so has a row. One that need not wait has none.
changes() {
	local change pids=()
	mkdir "$MNT"/{d,d/gone,e}
	touch "$MNT"/d/{old,junk,cut,grown,first,moved,quick}
	ln -s "$(type -P mv)" quick
	./quick "$MNT"/d/quick{,er}
	exec {cut}>>"$MNT/d/cut"
	defer fsfreeze --unfreeze "$MNT"
	fsfreeze --freeze "$MNT"
	for change in "mv old new" "mv moved ../e/moved" "rm junk" "mkdir made" "rmdir gone" "ln first second" "ln -s first soft" "mkfifo pipe"; do
		# shellcheck disable=SC2086 # several words
		env -C "$MNT/d" $change &
		pids+=($!)
	done
	perl -e 'truncate STDOUT, 5' >&$cut &
	pids+=($!)
	perl -e 'truncate $ARGV[0], 7' "$MNT/d/grown" &
	pids+=($!)
	exec {cut}>&-
	for change in "${pids[@]}"; do
		await "a change to block" grep percpu_rwsem_wait "/proc/$change/stack"
	done
	sleep 0.1
	fsfreeze --unfreeze "$MNT"
	wait "${pids[@]}"
}

# expect_changes FILE-SYSTEM
expect_changes() {
	local held="FROM file_io WHERE thread_time_ns - cpu_time_ns > 1e8 AND process_name IN ('mv', 'rm', 'mkdir', 'rmdir', 'ln', 'mkfifo', 'perl')"
	local paths="link|d mkdir|d mknod|d rename|NULL rename|d rmdir|d symlink|d truncate|d/cut truncate|d/grown unlink|d/junk"
	[[ $1 != btrfs ]] ||
		paths="link|NULL mkdir|NULL mknod|NULL rename|NULL rename|NULL rmdir|NULL symlink|NULL truncate|NULL truncate|d/cut unlink|NULL"
	expect "SELECT io_type, replace(path, '~/', '') $held AND disk = '${DISK##*/}' ORDER BY 1, 2" "$paths"
	expect "SELECT count(*) FROM file_io WHERE process_name = 'quick' AND NOT disk_count AND cpu_time_ns = thread_time_ns" 0
}

interfaces_on() {
	local file
	new_fs "$1"
	fill "$MNT/ranges" 8
	for file in source libaio io_uring; do
		fill "$MNT/$file" 1
	done
	remount
	start_recording --file-io
	copies_and_ranges
	operations
	changes
	stop_recording
	if lacks_btrfs_types "$1"; then
		expect_calls_without_a_disk
		return
	fi
	expect_copies_and_ranges "$1"
	expect_operations "$1"
	expect_changes "$1"
	expect_links_add_up
}

test_interfaces_on_ext4() {
	interfaces_on ext4
}

test_interfaces_on_xfs() {
	interfaces_on xfs
}

test_interfaces_on_btrfs() {
	interfaces_on btrfs
}

# deep NAME ENGINE FILE FIO-OPTION...: 4 MiB, with 32 operations in flight.
deep() {
	quiet_fio "$1" --ioengine="$2" --filename="$3" --size=4m --iodepth=32 --iodepth_batch=8 --iodepth_batch_complete_max=32 \
		--output="$1.json" --output-format=json "${@:4}"
}

test_deep_queues_agree_with_fio() {
	local name
	new_fs ext4
	for name in direct cold scattered forced; do
		fill "$MNT/$name" 4
	done
	remount
	start_recording --file-io
	deep native libaio "$MNT/direct" --direct=1 --rw=randrw --userspace_reap --iodepth_batch_complete_min=0
	deep fixed io_uring "$MNT/direct" --direct=1 --rw=rw --fixedbufs --registerfiles
	deep vectored io_uring "$MNT/direct" --direct=1 --rw=randrw --nonvectored=0 --sqthread_poll --registerfiles
	deep cold io_uring "$MNT/cold" --rw=read --loops=2
	deep scattered io_uring "$MNT/scattered" --rw=randread
	deep forced io_uring "$MNT/forced" --rw=randread --force_async=1
	deep buffered io_uring "$MNT/new" --rw=write --end_fsync=1
	deep durable libaio "$MNT/direct" --direct=1 --rw=randwrite --sync=dsync --bs=64k
	deep raw libaio "$DISK" --direct=1 --rw=read --offset=1m --readonly
	stop_recording
	local names=(native durable raw)
	find_engines
	((${#ENGINES[@]} == 1)) || names+=(fixed vectored cold scattered forced buffered)
	for name in "${names[@]}"; do
		local mine="FROM file_io WHERE process_name = '$name' AND interface NOT NULL AND io_type != 'fsync'"
		# fio's clock starts earlier and stops later.
		expect "SELECT count(*), sum(size_bytes), sum(requested_bytes), sum(elapsed_time_ns) < $(jq '.jobs[0] |
			[.read, .write | .lat_ns.mean * .total_ios] | add * 1.01' "$name.json") $mine" \
			"$(jq -r '.jobs[0] | (.read.io_bytes + .write.io_bytes) as $bytes | "\(.read.total_ios + .write.total_ios)|\($bytes)|\($bytes)|1"' "$name.json")"
		expect "SELECT sum(caused_bytes) FROM file_io_link link WHERE call_id IN (SELECT call_id $mine)
			AND (SELECT kind FROM disk_io WHERE io_id = link.io_id) IN ('data', 'raw')" 4194304
	done
	expect "SELECT DISTINCT disk_read_bytes + disk_written_bytes, waited_count FROM file_io
		WHERE process_name IN ('native', 'fixed', 'vectored', 'raw') AND interface NOT NULL" "4096|1"
	((${#ENGINES[@]} == 1)) || expect "SELECT process_name, 100 * sum(hit_size_bytes) / sum(size_bytes), count(*) - count(hit_size_bytes) FROM file_io
		WHERE process_name IN ('cold', 'scattered', 'forced', 'fixed') AND io_type = 'read' GROUP BY 1" "cold|50|0 fixed|0|0 forced|0|0 scattered|0|0"
	expect "SELECT count(*) FROM file_io c JOIN file_io_link USING (call_id) JOIN disk_io io USING (io_id) WHERE c.process_name = 'raw'
		AND c.io_type = 'read' AND c.file_offset_bytes - min_offset_bytes NOT BETWEEN 0 AND io.size_bytes - 1" 0
	expect_links_add_up
	expect_equal "thread time" "$(ioledger summary t.db --table file_io --where "interface = 'libaio'" --by interface --columns thread_time --format csv | tail -n 1)" "libaio,"
}

test_a_chain_keeps_its_links_apart_and_counts_what_reports_no_end() {
	new_fs ext4
	fill "$MNT/f" 1
	remount
	start_recording --file-io
	make-calls chain "$MNT/f"
	if is_older_than 6.0; then
		stop_recording
		find_engines
		return
	fi
	stop_recording calls
	expect "SELECT io_type, file_offset_bytes, result, disk_read_bytes FROM file_io WHERE interface = 'io_uring' ORDER BY start_time_ns" \
		"read|0|4096|4096 read|65536|8192|8192 write|0|-9|0 fdatasync|NULL|-125|0"
	expect "SELECT value FROM trace_info WHERE key = 'loss.calls'" 1
}

test_a_snapshot_links_operations_on_a_partition() {
	new_loop
	addpart "$DISK" 1 2048 65536
	await "the partition" test -b "${DISK}p1"
	ioledger start --name "$RECORDING" --keep 1m --disk "$DISK" --file-io
	defer ioledger stop --name "$RECORDING"
	local engine=io_uring
	! is_older_than 6.0 || engine=libaio
	deep raw $engine "${DISK}p1" --direct=1 --rw=write
	ioledger snapshot --name "$RECORDING" -o t.db
	expect "SELECT count(*), sum(caused_bytes), sum(c.file_offset_bytes + 2048 * 512 BETWEEN min_offset_bytes AND max_offset_bytes)
		FROM file_io c JOIN file_io_link USING (call_id) JOIN disk_io USING (io_id) WHERE interface = '$engine'" "1024|4194304|1024"
}

test_operations_held_by_the_disk_take_fios_time() {
	new_stallable_disk
	local engine pids=()
	start_recording --file-io
	fsfreeze --freeze "$MNT"
	for engine in libaio io_uring; do
		deep $engine $engine "$DISK" --direct=1 --rw=randwrite --number_ios=8 --offset=$((${#pids[@]} * 4))m &
		pids+=($!)
	done
	# shellcheck disable=SC2016 # awk's
	await "the writes to be in flight" awk '{ exit $2 < 16 }' "/sys/block/${DISK##*/}/inflight"
	sleep 0.5
	fsfreeze --unfreeze "$MNT"
	wait "${pids[@]}"
	stop_recording
	find_engines
	for engine in "${ENGINES[@]}"; do
		expect "SELECT count(*), avg(elapsed_time_ns) / $(jq .jobs[0].write.lat_ns.mean "$engine.json") BETWEEN 0.9 AND 1.01
			FROM file_io WHERE interface = '$engine'" "8|1"
	done
	expect_equal "slow calls" "$(ioledger explain t.db --format json | jq 'map(select(.name | startswith("slow-call"))) | length')" 0
}
