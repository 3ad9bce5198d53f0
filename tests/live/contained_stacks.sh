# The host's stacks, for a recorder in a container. Each container has a root that lacks the programs.
# shellcheck shell=bash source=tests/lib/runtimes.sh
source "$ROOT/tests/lib/runtimes.sh"

# record_in_container host-pids|host-proc|apart CAPABILITIES: until stop_container. Its messages go to `said`.
record_in_container() {
	local namespaces=(--mount --pid --fork --kill-child) mounts="mount -t proc proc root/proc"
	[[ $1 != host-pids ]] || namespaces=(--mount)
	[[ $1 != host-proc ]] || mounts+="; mount --bind /proc root/host/proc"
	mkdir -p root/{old,out,usr,dev,sys,proc,host/proc}
	cp -P /lib /lib64 /bin "$BUILD/ioledger" root 2>/dev/null || true
	mkfifo root/out/end
	# Debian's kernels otherwise want CAP_SYS_ADMIN for any perf event.
	! in_guest || write_file /proc/sys/kernel/perf_event_paranoid 2
	in_background unshare "${namespaces[@]}" sh -ec "
		mount --bind root root; for name in usr dev sys; do mount --rbind /\$name root/\$name; done; $mounts
		cd root; pivot_root . old; umount --lazy /old; cd /out
		exec setpriv --bounding-set=-all,+bpf,+perfmon,+dac_override$2 \
			/ioledger record --name $RECORDING --disk $DISK -o t.db --stacks -- sh -c 'read -r line <end'" 2>said
	CONTAINER=$!
	ln -sf root/out/t.db t.db
	has_begun() { grep -q 'Recording to' said || ! kill -0 "$CONTAINER"; }
	await "the recorder" has_begun
	expect_contains "the recorder's messages" "$(<said)" "Recording to"
}

stop_container() {
	resume root/out/end
	wait "$CONTAINER"
	rm root/out/end
}

# By process, since files are another matter.
expect_stacks_of() {
	expect_output own_frames "process_name = '$1' AND io_type = 'write' AND kind = 'data'" "sum(size_bytes) / 4096"
}

expect_hosts_stacks() {
	new_fs ext4
	if in_guest; then
		write_file /proc/sys/kernel/randomize_va_space 2
		defer write_file /proc/sys/kernel/randomize_va_space 0
	fi
	local name
	for name in running brief plugged; do
		cp "$PROGRAMS/writer" $name
	done
	cp "$PROGRAMS/writer-plain" first
	objcopy --redefine-sym compact=second first next
	mkfifo started gate end
	in_background ./running "$MNT/running" direct pause started pause gate fork compact pause end
	resume started
	record_in_container "$1" ,+sys_ptrace
	SYMBOLIZER=$(pgrep --ns "$(pgrep --full --newest "^/ioledger record --name $RECORDING")" --nslist mnt --exact ioledger-stacks)
	resume gate
	has_rows() { [[ $(query "SELECT count(*) FROM disk_io WHERE process_name = '$1'") != 0 ]]; }
	await "the running program's rows" has_rows running
	resume end
	# These have gone by the time that their stacks are named. Two lie at one address, as do the plugins.
	kill -STOP "$SYMBOLIZER"
	if in_guest; then
		# Its parent has gone too, which leaves only the root of init. Some machines' init is closed to root.
		sh -c "./brief $MNT/brief direct compact; true"
	else
		./brief "$MNT/brief" direct compact
	fi
	./first "$MNT/first" direct compact exec ./next "$MNT/next" direct compact
	./plugged "$MNT/plugged" direct plugin "$PROGRAMS/libalpha.so" plugin "$PROGRAMS/libomega.so" >/dev/null
	with_map "$PROGRAMS/jit" "$MNT/jit" list '10000000 8 Compiled' write
	resume_symbolizer
	stop_container
	expect_stacks_of running <<<"10 running!_start;running!main;running!compact"
	expect_stacks_of brief <<<"10 brief!_start;brief!main;brief!compact"
	expect_stacks_of first <<<"10 first!_start;first!main;first!compact"
	expect_stacks_of jit <<<"1 jit!_start;jit!main;?!?;jit!Compiled;jit!append"
	[[ $(<said) != *"Stacks are limited"* ]] || fail "a needless warning: $(<said)"
}

test_with_the_hosts_pids_every_stack_is_named() {
	expect_hosts_stacks host-pids
	expect_stacks_of next <<<"10 next!_start;next!main;next!second"
	expect_stacks_of plugged <<-EOF
		1 plugged!_start;plugged!main;plugged!plug_in;libalpha.so!alpha
		1 plugged!_start;plugged!main;plugged!plug_in;libomega.so!omega
	EOF
}

# What took another's place in a process that has gone cannot be told from that other.
test_with_the_hosts_proc_a_stack_is_named_or_unknown() {
	expect_hosts_stacks host-proc
	expect_stacks_of next <<<"10 BROKEN;?!?"
	expect_stacks_of plugged <<-EOF
		1 BROKEN;?!?
		1 plugged!_start;plugged!main;plugged!plug_in;libalpha.so!alpha
	EOF
	expect "SELECT value >= 11 FROM trace_info WHERE key = 'loss.processes'" 1
}

# expect_warning VIEW CAPABILITIES ADVICE
expect_warning() {
	new_fs ext4
	mkfifo started gate
	in_background "$PROGRAMS/writer" "$MNT/f" direct pause started pause gate compact
	local writer=$!
	resume started
	record_in_container "$1" "$2"
	resume gate
	wait $writer
	stop_container
	expect_contains "the start" "$(<said)" "$3"
	expect_contains "the end" "$(<said)" "lack a time, a process, a file or a stack"
	expect "SELECT count(*) FROM disk_io WHERE process_name = 'writer' AND kind = 'data' AND stack GLOB 'BROKEN;*'" 10
	expect_contains "stacks" "$(ioledger stacks t.db 2>&1)" "warning"
	expect_contains "info" "$(ioledger info t.db 2>&1)" "CAP_SYS_PTRACE"
}

test_a_recorder_that_cannot_see_the_host_says_so() {
	expect_warning apart ,+sys_ptrace "share the host's pid namespace, or mount the host's /proc"
	expect "SELECT value >= 10 FROM trace_info WHERE key = 'loss.processes'" 1
}

test_a_recorder_that_may_not_read_processes_says_so() {
	expect_warning host-pids "" "run as root with CAP_SYS_PTRACE"
}
