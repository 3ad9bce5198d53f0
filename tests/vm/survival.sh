# Recorders on a machine that is out of memory or disk space.
# shellcheck shell=bash source=tests/lib/full_disk.sh
source "$ROOT/tests/lib/full_disk.sh"

in_guest || fail "these tests change the whole machine; tests/vm/run runs them in a guest"

# figure FILE KEY
figure() {
	awk -v key="$2" '$1 == key { print $2 }' "$1"
}

# Each of the command's children is smaller than the recorder, and together they need more than there is.
test_the_recorder_outlives_the_oom_killer_and_its_command_does_not() {
	new_disk
	cat >hogs <<-'END'
		echo "$(cat /proc/self/oom_score_adj) $(awk '$1 == "VmLck:" { print $2 }' /proc/$$/status)" >inherited
		kills() { awk '$1 == "oom_kill" { print $2 }' /proc/vmstat; }
		fallocate --length $(($(awk '$1 == "MemAvailable:" { print $2 }' /proc/meminfo) - 65536))K ballast
		mkfifo unread
		exec 3<>unread
		enough=$(($(kills) + 3))
		while (($(kills) < enough)); do
			dd if=/dev/zero of=unread bs=24M count=1 status=none &
			sleep 0.3
		done
		kill $(jobs -p)
		rm ballast
		dd if=/dev/zero of="$1" bs=4k count=10 oflag=direct status=none
	END
	ioledger record --disk "$DISK" -o t.db -- bash hogs "$DISK"
	expect_equal "the command's OOM adjustment and locked memory" "$(<inherited)" "0 0"
	expect "SELECT count(*), (SELECT value FROM trace_info WHERE key = 'complete') FROM disk_io WHERE io_type = 'write'" "10|1"
}

# in_cgroup COMMAND...: in the background, until the test ends.
in_cgroup() {
	(echo $BASHPID >"$CGROUP/cgroup.procs" && exec "$@" >/dev/null) &
	defer wait $!
	defer kill $!
}

# The KiB of the program, SQLite and the C library that are not in memory.
absent_code() {
	awk '/^[0-9a-f]+-/ { is_code = $2 == "r-xp" && $6 ~ /\/(ioledger$|libsqlite3|libc\.)/ }
		is_code && $1 == "Size:" { absent += $2; count++ } is_code && $1 == "Rss:" { absent -= $2 }
		END { print count == 3 ? absent : "unknown" }' "/proc/$1/smaps"
}

test_no_kind_of_recorder_is_swapped_or_paged_out() {
	new_disk
	share_program
	mkswap --quiet "$DISK"
	swapon "$DISK"
	defer swapoff "$DISK"
	CGROUP=/sys/fs/cgroup/recorders
	echo +memory >/sys/fs/cgroup/cgroup.subtree_control
	mkdir "$CGROUP"
	defer rmdir "$CGROUP"
	local name pid bystander unit=$ROOT/src/recorder/systemd/ioledger.service
	in_cgroup sleep 600
	bystander=$!
	in_cgroup ioledger top --disk "$DISK" --format csv
	local names=("top-$!" unit started)
	in_cgroup prlimit --memlock="$(sed -n 's/^LimitMEMLOCK=infinity/unlimited/p' "$unit")" \
		choom --adjust "$(sed -n 's/^OOMScoreAdjust=//p' "$unit")" -- \
		setpriv --reuid=4001 --regid=4001 --clear-groups --inh-caps=+bpf,+perfmon,+syslog --ambient-caps=+bpf,+perfmon,+syslog \
		./ioledger record --name unit --disk "$DISK" --keep 60s
	(echo $BASHPID >"$CGROUP/cgroup.procs" && ioledger start --name started --disk "$DISK" -o t.db)
	defer ioledger stop --name started
	for name in "${names[@]}"; do
		RECORDING=$name await "the recorder $name" let_recorder_catch_up
	done
	if is_older_than 5.19; then
		echo 0 >"$CGROUP/memory.high" && echo max >"$CGROUP/memory.high"
	else
		# It fails once it has taken all that it can.
		echo 1G >"$CGROUP/memory.reclaim" || true
	fi
	(($(figure "/proc/$bystander/status" VmSwap:) > 0)) || fail "nothing was swapped"
	for name in "${names[@]}"; do
		pid=$(RECORDING=$name recorder_pid)
		expect_equal "$name's swap, absent code and OOM adjustment" \
			"$(figure "/proc/$pid/status" VmSwap:) $(absent_code "$pid") $(<"/proc/$pid/oom_score_adj")" "0 0 -999"
		expect_equal "$name's limits" "$(RECORDING=$name status_has ^Limited || true)" ""
	done
}

# Every kernel before 5.17 takes this build, whose types of 5.10 the others lack.
test_the_basic_probes_need_only_the_units_capabilities() {
	new_fs ext4
	share_program
	chmod 777 .
	local granted=+bpf,+perfmon
	start_with() {
		IOLEDGER_BASIC_PROBES=1 prlimit --memlock=unlimited setpriv --reuid=4001 --regid=4001 --clear-groups \
			--inh-caps="$1" --ambient-caps="$1" ./ioledger start --name "$RECORDING" --disk "$DISK" -o t.db
	}
	# Where probes are preempted, that build is never used.
	if is_older_than 7.0 && ! is_real_time; then
		expect_failure 1 CAP_SYSLOG start_with "$granted"
	fi
	start_with "$granted,+syslog"
	defer ioledger stop --name "$RECORDING"
	fill "$MNT/f" 1 conv=fsync
	ioledger stop --name "$RECORDING"
	expect_data file,process_name "f|dd|1024"
}

# These kernels refuse a write through a mapping on a full btrfs, whatever is allocated.
test_the_reserve_is_held_on_btrfs() {
	expect_reserve_is_held_on btrfs
}
