# CPUs that come and go during a recording. It needs GUEST_CPUS=2.
# shellcheck shell=bash source=tests/lib/stacks.sh
source "$ROOT/tests/lib/stacks.sh"

in_guest || fail "this test changes the whole machine; tests/vm/run runs it in a guest"

test_an_exec_on_a_cpu_that_came_online_gives_no_stale_name() {
	local online=/sys/devices/system/cpu/cpu1/online
	[[ -e $online ]] || fail "the guest has one CPU"
	new_fs ext4
	objcopy --redefine-sym compact=second "$PROGRAMS/writer-plain" next
	mkfifo started gate
	start_recording --stacks
	in_background "$PROGRAMS/writer-plain" "$MNT/before" direct compact pause started pause gate exec ./next "$MNT/f" direct compact
	resume started
	await_stored before
	pause_symbolizer
	write_file $online 0
	write_file $online 1
	taskset --pid --cpu-list 1 $!
	resume gate
	wait
	resume_symbolizer
	stop_with_losses mappings
	expect_stacks before <<<"10 writer-plain!_start;writer-plain!main;writer-plain!compact"
	expect_stacks f <<<"10 BROKEN;?!?"
}
