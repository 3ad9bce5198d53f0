# explain on recordings of real workloads, each beside a control in which the finding must not appear.
# shellcheck shell=bash source=tests/lib/disks.sh
source "$ROOT/tests/lib/disks.sh"

# shown NAME FILTER [ARGUMENT...]: runs the command of the first such finding, and filters its rows.
shown() {
	local command
	command=$(findings "$1" .command "${@:3}" | sed -n 1p)
	[[ $command ]] || fail "nothing is found of $1: $(ioledger explain t.db)"
	eval "$command --format json" | jq -r "$2"
}

# table NAME FILTER [OPTION...]
table() {
	ioledger explain t.db --table "$1" --format json "${@:3}" | jq -r "$2"
}

mark() {
	ioledger mark --name "$RECORDING" "$1"
}

SUBJECT='(.process | sub(" .*"; "")) + " " + (.path // "" | sub(".*/"; ""))'

# One process, db, which appends and syncs when told to.
start_db() {
	ln -s "$(type -P xfs_io)" db
	mkfifo orders
	./db -f "$MNT/log" <orders >/dev/null &
	DB=$! APPENDED=0
	exec {ORDERS}>orders
	defer wait $DB
	defer kill -KILL $DB
}

order_commits() {
	local i
	for ((i = 0; i < $1; i++)); do
		printf 'pwrite -q %d 4k\nfsync\n' $((APPENDED++ * 4096))
	done >&"$ORDERS"
}

has_committed() {
	(($(stat -c %s "$MNT/log") == APPENDED * 4096)) && [[ $(<"/proc/$DB/wchan") == *pipe* ]]
}

commit() {
	order_commits "$1"
	await "db's commits" has_committed
}

test_small_random_reads_come_first() {
	new_fs ext4
	fill "$MNT/index" 64
	fill "$MNT/assets" 16
	remount
	start_recording
	as loader dd if="$MNT/assets" of=/dev/null bs=1M status=none
	quiet_fio app --filename="$MNT/index" --rw=randread --bs=4k --number_ios=6000
	mark control
	remount
	quiet_fio app --filename="$MNT/index" --rw=read --bs=4k
	stop_recording
	# A busy machine can hold up a loop device, and that is rightly reported too.
	expect_equal "the first finding" "$(ioledger explain t.db --to control --format json |
		jq -r "map(select(.name != \"slow-io\" and .topic != \"waits\"))[0] | .name + \" \" + $SUBJECT")" "random-io app index"
	expect_contains headline "$(findings random-io .headline --to control)" "made 6,000 small random reads of $MNT/index."
	expect_equal "its summary" "$(shown random-io '.[] | [.requests, .size_bytes] | @csv' --to control)" 6000,$((6000 * 4096))
	expect_equal control "$(findings random-io .headline pattern --from control)" ""
	expect_equal "order in the control" "$(table files '.[].order' --from control --path index --type read)" sequential
}

# Two pages in order start readahead, which the jump that follows wastes.
test_readahead_that_no_read_asks_for_is_found() {
	new_fs ext4
	fill "$MNT/index" 128
	remount
	local reads=() i
	for ((i = 0; i < 512; i++)); do
		reads+=(-c "pread -q -b 8k $((i * 256))k 24k")
	done
	start_recording --file-io
	as app xfs_io -r "${reads[@]}" "$MNT/index"
	mark control
	remount
	as app xfs_io -r -c 'fadvise -r' "${reads[@]}" "$MNT/index"
	stop_recording
	local fetched
	fetched=$(query "SELECT sum(size_bytes) FROM disk_io_part WHERE path = '~/index' AND kind = 'data'")
	expect_equal "who wastes it" "$(findings wasted-readahead "$SUBJECT" --to control)" "app index"
	expect_equal "its summary" "$(shown wasted-readahead '.[] | [.size_bytes, .disk_read_bytes] | @csv' --to control)" \
		"$((12 << 20)),$((fetched - (12 << 20)))"
	expect_equal control "$(findings wasted-readahead .headline pattern --from control)" ""
}

test_an_fsync_loop_owns_its_flushes_and_journal() {
	new_fs ext4
	start_recording
	start_db
	commit 400
	mark control
	as batch dd if=/dev/zero of="$MNT/batch" bs=4k count=400 conv=fsync status=none
	stop_recording
	local flushes journal
	flushes=$(query "SELECT count(*) FROM disk_io WHERE io_type = 'flush' AND process_name = 'db'")
	journal=$(query "SELECT sum(size_bytes) FROM disk_io_part WHERE kind = 'journal' AND io_type = 'write' AND process_name = 'db'")
	((flushes >= 400 && journal >= 400 * 8192)) || fail "only $flushes flushes and $journal bytes of journal"
	expect_equal "who flushes" "$(findings frequent-flushes "$SUBJECT" flushes)" "db log"
	expect_equal "who wears the disk" "$(findings overhead "$SUBJECT" writes)" "db "
	expect_equal "flushes in its summary" "$(shown frequent-flushes 'map(select(.io_type == "flush").requests) | add')" "$flushes"
	expect_equal "journal in its summary" "$(shown overhead 'map(select(.kind == "journal").size_bytes) | add')" "$journal"
	expect_equal "the table" "$(table flushed-files '.[] | [.path, .count, .journal_bytes] | join(" ")' --process db)" "$MNT/log $flushes $journal"
	expect_contains "kernel threads" "$(ioledger explain t.db)" "commits ext4's journal"
	expect_equal control "$(findings frequent-flushes .headline --from control)$(findings overhead .headline --from control)" ""
}

test_an_fsync_loop_owns_its_log_writes_on_xfs() {
	new_fs xfs
	start_recording
	start_db
	commit 200
	stop_recording
	local journal
	journal=$(query "SELECT sum(count) FROM disk_io_part WHERE kind = 'journal' AND io_type = 'write' AND process_name = 'db'")
	((journal >= 200)) || fail "only $journal log writes"
	expect_equal "who flushes" "$(findings frequent-flushes "$SUBJECT" flushes)" "db log"
	expect_equal "log writes" "$(table flushers '.[].journal_count' --process db)" "$journal"
}

test_a_neighbours_bulk_write_is_named() {
	new_fs ext4
	fill "$MNT/dump" 128 oflag=direct
	ln -s "$(type -P fio)" bulk
	start_recording
	start_db
	commit 300
	mark crowded
	./bulk --name=bulk --thread --output=/dev/null --filename="$MNT/dump" --rw=write --bs=1M --direct=1 \
		--ioengine=libaio --iodepth=64 --time_based --runtime=80 &
	local bulk=$!
	defer wait $bulk
	defer kill $bulk
	await "16 writes in flight" grep -E ' (1[6-9]|[2-9][0-9]|[0-9]{3})$' "/sys/block/${DISK##*/}/inflight"
	commit 30
	kill $bulk
	wait $bulk || true
	stop_recording
	expect_equal "who is blamed" "$(findings neighbour "$SUBJECT" stalls)" "bulk dump"
	expect_contains headline "$(findings neighbour .headline stalls)" "db ($DB) was slowed by bulk ($bulk) and its writes to $MNT/dump."
	expect_equal "first in its summary" "$(shown neighbour ".[0] | $SUBJECT" stalls)" "bulk dump"
	expect_equal "with the victim selected" "$(findings neighbour "$SUBJECT" stalls --process db)" "bulk dump"
	expect_equal control "$(findings neighbour .headline stalls --to crowded)" ""
	expect_equal "the first finding" "$(ioledger explain t.db --format json | jq -r '.[0] | [.name, .victim, .culprit, .culprit_path] | join(" ")')" \
		"waited-for-others db ($DB) bulk ($bulk) $MNT/dump"
	expect_equal "control of the waits" "$(findings waited-for-others .headline waits --to crowded)" ""
}

test_a_stopped_process_does_not_blame_the_disk() {
	new_fs ext4 commit=300
	start_recording
	start_db
	commit 300
	mark stopping
	kill -STOP $DB
	order_commits 300
	sleep 3
	kill -CONT $DB
	commit 0
	stop_recording
	expect_contains headline "$(findings pause-disk-idle .headline)" "db ($DB) paused its I/O for"
	expect_equal "the pause is as long as the stop" "$(findings pause-disk-idle '.weight_ns >= 3e9')" true
	expect_equal "db's I/O in its summary" "$(shown pause-disk-idle 'map(select(.process // "" | startswith("db"))) | length')" 0
	expect_equal blame "$(findings neighbour .headline stalls)$(findings slow-io '.weight_ns | select(. >= 3e9)' stalls)" ""
	expect_equal control "$(findings pause-disk-idle '.weight_ns | select(. >= 3e9)' stalls --to stopping)" ""
}

# new_memory_cgroup BYTES: sets CGROUP. In version 1 it lies within this shell's, whose limits still hold.
new_memory_cgroup() {
	local limit=memory.max own
	own=$(sed -n 's/^[0-9]*:memory://p' /proc/self/cgroup)
	[[ -z $own ]] || limit=memory.limit_in_bytes
	CGROUP=/sys/fs/cgroup${own:+/memory$own}/ioledger-$RECORDING
	mkdir "$CGROUP"
	defer rmdir "$CGROUP"
	write_file "$CGROUP/$limit" "$1"
}

test_a_mapped_file_is_read_again_when_memory_is_short() {
	new_fs ext4
	fill "$MNT/model" 96
	remount
	new_memory_cgroup $((48 << 20))
	local passes=(-r -c 'mmap -r 0 96m' -c mread -c mread -c mread -c mread "$MNT/model")
	start_recording
	(write_file "$CGROUP/cgroup.procs" $BASHPID && as cramped xfs_io "${passes[@]}")
	mark control
	remount
	as roomy xfs_io "${passes[@]}"
	stop_recording
	expect_equal "who rereads" "$(findings reread "$SUBJECT" --to control)" "cramped model"
	expect_contains evidence "$(findings reread .evidence --to control)" "only 96.0 MiB of it was different data. The page cache did not keep it"
	local bytes
	bytes=$(query "SELECT sum(size_bytes) FROM disk_io_part WHERE path = '~/model' AND process_name = 'cramped'")
	expect_equal "its summary" "$(shown reread 'map(.size_bytes) | add' --to control)" "$bytes"
	expect_equal "the table" "$(table files '.[].reread_bytes' --to control --path model)" $((bytes - (96 << 20)))
	expect_equal control "$(findings reread .headline pattern --from control)" ""
}

# The control is a second disk, which gets the same writes with no rest between them.
test_a_periodic_write_ends_each_idle_gap() {
	new_loop
	local control=$DISK i
	new_fs ext4 commit=300
	fill "$MNT/heartbeat" 1 oflag=direct
	sync -f "$MNT"
	RECORDED=("$DISK" "$control")
	start_recording
	for i in {0..5}; do
		((i == 0)) || sleep 1.1
		as ticker dd if=/dev/zero of="$MNT/heartbeat" bs=4k count=1 oflag=direct conv=notrunc status=none
	done
	as ticker dd if=/dev/zero of="$control" bs=4k count=6 oflag=direct status=none
	stop_recording
	expect_equal "who wakes the disk" "$(findings waker "$SUBJECT")" "ticker heartbeat"
	expect_contains headline "$(findings waker .headline)" "woke ${DISK##*/} 5 times"
	expect_equal "its summary" "$(shown waker "map($SUBJECT) | join(\",\")")" "$(printf 'ticker heartbeat,%.0s' {1..4})ticker heartbeat"
	expect_equal "long gaps" "$(table gaps '.[] | select(.gap == "1 to 10 s").count' --disk "$DISK")" 5
	expect_equal control "$(findings waker .headline idle --disk "$control")" ""
}
