# Probes that are preempted, so that the kernel skips them for the next task. From Linux 7.0.
# shellcheck shell=bash source=tests/lib/guest_disks.sh
source "$ROOT/tests/lib/guest_disks.sh"

# A real-time writer wakes again and again while an ordinary one keeps the probes busy.
preempt_writes() {
	fio --name=busy --thread --output=/dev/null --filename="$MNT/busy" --rw=write --bs=4k --size=1M --fallocate=none \
		--invalidate=0 --time_based --runtime=600 &
	local busy=$!
	defer kill "$busy"
	await "the load" test -s "$MNT/busy"
	as urgent chrt --fifo 1 fio --name=urgent --thread --output=/dev/null --filename="$MNT/urgent" --rw=write --bs=4k --size=4M \
		--fallocate=none --thinktime=2ms --thinktime_spin=0
	kill "$busy"
	wait "$busy" || true
	sync -f "$MNT"
}

preempt_fully() {
	mountpoint -q /sys/kernel/debug || mount -t debugfs debug /sys/kernel/debug
	write_file /sys/kernel/debug/sched/preempt full
}

test_a_twin_stands_in_for_a_preempted_probe() {
	new_fs ext4
	preempt_fully
	# The kernel's version must not matter.
	ioledger() { setarch --uname-2.6 ioledger "$@"; }
	start_recording
	preempt_writes
	stop_recording
	expect "SELECT value > 0 FROM trace_info WHERE key = 'loss.probe_reentries'" 1
	expect "SELECT count(DISTINCT process), count(*) = count(process) FROM disk_io_part WHERE path = '~/urgent'" "1|1"
}

# Four tasks on one CPU, each of which can preempt those below it. They begin when there are three twins.
test_spare_twins_come_before_a_fourth_task_needs_them() {
	new_fs ext4
	preempt_fully
	fill "$MNT/f" 8 oflag=direct
	start_recording
	await "the spare twins to go" has_block_programs 6
	local priority readers=()
	for priority in 0 1 2 3; do
		chrt "$( ((priority)) && echo --fifo || echo --other)" $priority fio --name=reader --thread --output=/dev/null \
			--filename="$MNT/f" --rw=randread --direct=1 --ioengine=libaio --iodepth=4 --cpus_allowed=0 --time_based \
			--runtime=600 --thinktime=$((priority * 7))ms --thinktime_spin=0 &
		readers+=($!)
		defer kill $!
	done
	await "the load" has_read "$DISK" $(($(read_count "$DISK") + 15000))
	! has_block_programs 6 || fail "no spare twins are attached"
	kill "${readers[@]}"
	wait "${readers[@]}" || true
	stop_recording
	expect "SELECT value FROM trace_info WHERE key = 'loss.probe_skipped'" 0
}

test_a_skipped_probe_with_no_twin_is_a_loss() {
	new_fs ext4
	preempt_fully
	# Without this member, it takes the kernel for one that preempts no probe.
	LC_ALL=C sed 's/migration_disabled/migration_withheld/' /sys/kernel/btf/vmlinux >types
	mount --bind types /sys/kernel/btf/vmlinux
	defer umount --lazy /sys/kernel/btf/vmlinux
	ioledger start --name "$RECORDING" --disk "$DISK" -o t.db
	defer ioledger stop --name "$RECORDING"
	# A run may happen to preempt none. The kernel's own count tells.
	has_skipped() { preempt_writes && bpftool prog show | grep recursion_misses; }
	await "a skipped probe" has_skipped
	expect_failure 0 "lack a time" ioledger stop --name "$RECORDING"
	expect "SELECT value > 0 FROM trace_info WHERE key = 'loss.probe_skipped'" 1
}
