# Naming the frames of stacks, whatever becomes of processes, their binaries and the recorder.
# shellcheck shell=bash source=tests/lib/stacks.sh
source "$ROOT/tests/lib/stacks.sh"

# decoy PROGRAM COPY: the same code under a name that must never be shown.
decoy() {
	objcopy --redefine-sym compact=decoy --remove-section .note.gnu.build-id "$PROGRAMS/$1" "$2" 2>/dev/null
}

# expect_compact FILE MODULE
expect_compact() {
	expect_stacks "$1" <<<"10 $2!_start;$2!main;$2!compact"
}

test_kernel_mode_has_no_user_frames() {
	new_fs btrfs
	"$PROGRAMS/writer" "$MNT/before" buffered compact
	start_recording --stacks=kernel
	"$PROGRAMS/writer" "$MNT/written" buffered compact
	xfs_io -f -c 'truncate 8k' -c 'mmap 0 8k' -c 'mwrite 0 8k' "$MNT/mapped"
	sync -f "$MNT"
	stop_recording
	expect "SELECT value FROM trace_info WHERE key = 'stacks'" kernel
	expect_data "file,stack GLOB 'kernel!entry_SYSCALL_64*!vfs_write;*',stack GLOB 'kernel!asm_exc_page_fault;*'" \
		"before|NULL|NULL|40 mapped|0|1|8 written|1|0|40"
	expect "SELECT count(*) FROM disk_io_part WHERE stack GLOB '*bpf*' OR stack GLOB '*libc*' OR (stack IS NULL) != (process IS NULL)" 0
}

test_cached_writes_to_a_device_have_stacks() {
	new_loop
	start_recording --stacks
	"$PROGRAMS/writer" "$DISK" buffered compact commit
	stop_recording
	expect_output own_frames "io_type = 'write'" "sum(size_bytes) / 4096" <<<"10 writer!_start;writer!main;writer!compact"
}

test_without_the_option_there_are_no_stacks() {
	new_fs ext4
	expect_failure 2 "did you mean 'dwarf'" ioledger start --disk "$DISK" --stacks=dwraf
	expect_failure 2 "use kernel, fp or dwarf" ioledger start --disk "$DISK" --stacks=
	expect_contains "the help" "$(ioledger record --help)" "--stacks[=MODE]"
	start_recording
	if symbolizer_pid; then fail "a symbolizer is running"; fi
	"$PROGRAMS/writer" "$MNT/f" direct compact
	stop_recording
	expect_stacks f <<<"10 NULL"
	expect "SELECT count(*) FROM trace_info WHERE key LIKE '%stack%'" 0
}

test_names_follow_exec_and_dlclose() {
	new_fs ext4
	cp "$PROGRAMS/writer-plain" 'first;one'
	objcopy --redefine-sym compact=second "$PROGRAMS/writer-plain" next
	mkfifo early later
	in_background "$PROGRAMS/writer" "$MNT/early" direct pause early pause later fork compact
	resume early
	start_recording --stacks
	pause_symbolizer
	resume later
	wait
	# Both programs lie at one address, as do both plugins.
	'./first;one' "$MNT/execed" direct compact exec ./next "$MNT/next" direct compact
	"$PROGRAMS/writer" "$MNT/plugged" direct plugin "$PROGRAMS/libalpha.so" plugin "$PROGRAMS/libomega.so" >addresses
	expect_equal "the plugins' addresses" "$(sort -u addresses | wc -l)" 1
	"$PROGRAMS/writer" "$MNT/mangled" direct mangled
	"$PROGRAMS/writer" "$MNT/deep" direct recurse 200 recurse 5000
	resume_symbolizer
	stop_recording
	expect_compact early writer
	expect_compact execed first:one
	expect_stacks next <<<"10 next!_start;next!main;next!second"
	expect_stacks plugged <<-EOF
		1 writer!_start;writer!main;writer!plug_in;libalpha.so!alpha
		1 writer!_start;writer!main;writer!plug_in;libomega.so!omega
	EOF
	expect_stacks mangled <<<"1 writer!_start;writer!main;writer!$(c++filt _ZN5store3LogIiE6appendEPKcm)"
	expect "SELECT substr(stack, 1, 13), (length(stack) - length(replace(stack, '!recurse', ''))) / 8 IN (201)
		FROM disk_io WHERE path = '~/deep'" "writer!_start|1 BROKEN;writer|0"
}

# The plugin has neither CFI nor a frame pointer, so the chain leads past its caller, plug_in.
test_fp_shows_where_it_may_have_passed_a_caller() {
	new_fs ext4
	start_recording --stacks=fp
	"$PROGRAMS/writer-no-cfi" "$MNT/linked" direct compact
	"$PROGRAMS/writer-fp" "$MNT/bare" direct plugin "$PROGRAMS/libbare.so"
	stop_recording
	expect_compact linked writer-no-cfi
	expect_stacks bare <<<"1 writer-fp!_start;writer-fp!main;?!?;libbare.so!bare"
}

test_a_changed_binary_gives_no_wrong_name() {
	new_fs ext4
	cp "$PROGRAMS/writer" replaced
	cp "$PROGRAMS/writer-plain" rewritten
	cp "$PROGRAMS/writer-fp" deleted
	cp "$PROGRAMS/writer" fifo
	start_recording --stacks
	pause_symbolizer
	local name
	for name in replaced rewritten fifo; do
		"./$name" "$MNT/$name" direct compact
	done
	rm replaced fifo
	mkfifo fifo
	decoy writer replaced
	# The same inode and size, with no build id to tell them apart.
	sed 's/\x00compact\x00/\x00decoyed\x00/g' rewritten >other
	cat other >rewritten
	mkfifo gate end
	in_background ./deleted "$MNT/deleted" direct pause gate compact pause end
	resume gate
	rm deleted
	decoy writer-fp deleted
	resume_symbolizer
	await_stored deleted
	resume end
	stop_with_losses binaries
	for name in replaced rewritten fifo; do
		expect_stacks $name <<<"10 BROKEN;$name!?"
	done
	expect_compact deleted deleted
	expect "SELECT value FROM trace_info WHERE key = 'loss.binaries'" 3
}

# Their times are too close to their running to prove anything, and nothing holds them any more.
test_a_program_that_was_just_written_is_known_by_its_build_id() {
	new_fs ext4
	start_recording --stacks
	pause_symbolizer
	cp "$PROGRAMS/writer" fresh
	./fresh "$MNT/fresh" direct compact
	cp "$PROGRAMS/writer" rebuilt
	./rebuilt "$MNT/first" direct compact
	cp --preserve=timestamps "$PROGRAMS/writer-fp" rebuilt
	./rebuilt "$MNT/second" direct compact
	resume_symbolizer
	stop_with_losses binaries
	expect_compact fresh fresh
	expect_stacks first <<<"10 BROKEN;rebuilt!?"
	expect_compact second rebuilt
}

# The same inode, address and modification time, in a process that is still there.
test_a_library_that_was_rewritten_and_loaded_again_gives_no_wrong_name() {
	new_fs ext4
	cp "$PROGRAMS/libalpha.so" plugin.so
	touch --date=2020-01-01 plugin.so
	mkfifo unloaded rewritten loaded end
	start_recording --stacks
	pause_symbolizer
	in_background "$PROGRAMS/writer" "$MNT/f" direct plugin ./plugin.so pause unloaded pause rewritten \
		keep ./plugin.so pause loaded pause end >addresses
	resume unloaded
	cat "$PROGRAMS/libomega.so" >plugin.so
	touch --date=2020-01-01 plugin.so
	resume rewritten
	resume loaded
	resume_symbolizer
	both_stored() { (($(query "SELECT count(*) FROM disk_io WHERE path = '~/f'") == 2)); }
	await "both rows" both_stored
	resume end
	wait
	stop_with_losses binaries
	expect_equal "the plugins' addresses" "$(sort -u addresses | wc -l)" 1
	expect_stacks f <<-EOF
		1 BROKEN;plugin.so!?
		1 writer!_start;writer!main;writer!plug_in;plugin.so!omega
	EOF
}

# There stat shows another device than the kernel gives for a mapping.
test_libraries_on_btrfs_and_overlayfs_are_named_after_their_process() {
	new_fs btrfs
	mkdir "$MNT/lower" empty
	cp "$PROGRAMS/libalpha.so" "$MNT"
	cp "$PROGRAMS/libomega.so" "$MNT/lower"
	mount_at "$WORK/merged" -t overlay -o "lowerdir=$MNT/lower:$WORK/empty" none
	start_recording --stacks
	pause_symbolizer
	"$PROGRAMS/writer" "$MNT/f" direct plugin "$MNT/libalpha.so" plugin merged/libomega.so
	resume_symbolizer
	stop_recording
	expect_stacks f <<-EOF
		1 writer!_start;writer!main;writer!plug_in;libalpha.so!alpha
		1 writer!_start;writer!main;writer!plug_in;libomega.so!omega
	EOF
}

# expect_confined PARSER ID
expect_confined() {
	# shellcheck disable=SC2016 # awk's own
	expect_output awk '/^([UG]id|Groups|Cap(Inh|Prm|Eff|Amb)|NoNewPrivs|Seccomp):/ { $1 = $1; print }' "/proc/$1/status" <<-EOF
		Uid: $2 $2 $2 $2
		Gid: $2 $2 $2 $2
		Groups:
		CapInh: 0000000000000000
		CapPrm: 0000000000000000
		CapEff: 0000000000000000
		CapAmb: 0000000000000000
		NoNewPrivs: 1
		Seccomp: 2
	EOF
	has_one_socket() { [[ $(find "/proc/$1/fd" -type l -printf '%l\n' | sed 's/:.*//' | sort | xargs) == '/dev/null /dev/null /dev/null socket' ]]; }
	await "the parser to hold its socket alone" has_one_socket "$1"
	expect_equal "shared memory" "$(awk '$2 ~ /s$/' "/proc/$1/maps")" ""
	expect_equal "the owner of its memory" "$(stat -c %u "/proc/$1/mem")" 0
	expect_equal oom_score_adj "$(<"/proc/$1/oom_score_adj")" 0
}

test_binaries_are_parsed_without_privilege() {
	new_fs ext4
	strip_into writer private/app private/app.debug
	chmod -R go= private
	choom --adjust 300 -- setpriv --groups 4002 ioledger start --name "$RECORDING" --disk "$DISK" -o t.db --stacks
	defer ioledger stop --name "$RECORDING"
	expect_confined "$(parser_pid)" 65534
	private/app "$MNT/f" direct compact
	await_stored f
	expect_confined "$(parser_pid)" 65534
	stop_with_losses
	expect_compact f app
}

test_a_recorder_without_root_keeps_its_capabilities_from_the_parser() {
	new_fs ext4
	share_program
	chmod 777 "$WORK" "$MNT"
	as_user 4001 --inh-caps=+bpf,+perfmon --ambient-caps=+bpf,+perfmon ./ioledger start --name "$RECORDING" --disk "$DISK" -o t.db --stacks
	defer ioledger stop --name "$RECORDING"
	mkfifo --mode=666 started gate end
	cp "$PROGRAMS/writer-plain" deleted
	in_background setpriv --reuid=4001 --regid=4001 --clear-groups ./deleted "$MNT/f" direct pause started pause gate compact pause end
	resume started
	rm deleted
	resume gate
	await_stored f
	resume end
	expect_confined "$(parser_pid)" 4001
	stop_with_losses
	expect_compact f deleted
}

test_a_dead_parser_costs_only_user_frames() {
	new_fs ext4
	start_recording --stacks
	kill -KILL "$(parser_pid)"
	"$PROGRAMS/writer" "$MNT/f" direct compact
	stop_with_losses binaries
	expect "SELECT count(*) FROM disk_io WHERE stack GLOB 'BROKEN;libc.so.6![?];kernel!entry_SYSCALL_64*;kernel!vfs_write;*' AND path = '~/f'" 10
}

# strip_into PROGRAM COPY DEBUG-FILE
strip_into() {
	mkdir -p "$(dirname "$2")" "$(dirname "$3")"
	objcopy --only-keep-debug "$PROGRAMS/$1" "$3"
	objcopy --strip-all --add-gnu-debuglink="$3" "$PROGRAMS/$1" "$2"
}

test_debug_files_are_used_only_if_they_belong() {
	new_fs ext4
	strip_into writer linked/app linked/.debug/app.debug
	strip_into writer-plain summed/app summed/app.debug
	strip_into writer stale/app stale/app.debug
	objcopy --only-keep-debug "$PROGRAMS/writer-fp" stale/app.debug
	strip_into writer-plain altered/app altered/app.debug
	echo >>altered/app.debug
	strip_into writer fifo/app fifo/app.debug
	rm fifo/app.debug
	mkfifo fifo/app.debug
	mkdir fifo/.debug
	ln -s /dev/zero fifo/.debug/app.debug
	start_recording --stacks
	local name
	for name in linked summed stale altered fifo; do
		"$name/app" "$MNT/$name" direct compact
	done
	stop_recording
	expect_compact linked app
	expect_compact summed app
	expect_stacks stale <<<"10 app!?;app!?;app!?"
	expect_stacks fifo <<<"10 app!?;app!?;app!?"
	# Its .debug_frame went into the debug file.
	expect_stacks altered <<<"10 BROKEN;app!?"
}

test_a_container_has_its_own_files() {
	new_fs ext4
	local id
	id=$(readelf --notes "$PROGRAMS/writer" | sed -n 's/.*Build ID: //p')
	strip_into writer inside/app "lib/debug/.build-id/${id:0:2}/${id:2}.debug"
	mkdir box
	decoy writer box/app
	start_recording --stacks
	pause_symbolizer
	unshare --mount --pid --fork sh -ec "mount -t tmpfs none box; cp $PROGRAMS/writer-fp box/app; box/app $MNT/gone direct compact"
	mkfifo ran end
	in_background unshare --mount --pid --fork --kill-child sh -ec "
		mount --bind inside box; mount -t overlay -o lowerdir=$WORK/lib:/usr/lib none /usr/lib
		box/app $MNT/brief direct compact; read -r line <ran; read -r line <end"
	resume ran
	resume_symbolizer
	await_stored brief
	resume end
	stop_with_losses binaries
	expect_compact brief app
	expect_stacks gone <<<"10 BROKEN;app!?"
}

test_a_recorder_in_a_pid_namespace_names_its_own() {
	new_fs ext4
	unshare --pid --fork --mount-proc --time --monotonic 100000 \
		ioledger record --disk "$DISK" --name "$RECORDING" -o t.db --stacks -- "$PROGRAMS/writer" "$MNT/f" direct compact
	expect_compact f writer
	unshare --pid --fork ioledger record --disk "$DISK" --name "$RECORDING" -o t.db --force --stacks -- \
		"$PROGRAMS/writer" "$MNT/with-hosts-proc" direct compact
	expect_compact with-hosts-proc writer
	expect_failure 1 "/proc is not that of the recorder's pid namespace" \
		unshare --pid --fork --mount-proc unshare --pid --fork ioledger record --disk "$DISK" --name "$RECORDING" -o other.db --stacks -- true
	[[ ! -e other.db ]] || fail "a trace was left"
}

test_a_binary_does_not_keep_its_file_system_busy() {
	new_fs ext4
	mount_at "$WORK/tools" -t tmpfs none
	cp "$PROGRAMS/writer" "$PROGRAMS/libalpha.so" tools
	start_recording --stacks
	LD_PRELOAD=$WORK/tools/libalpha.so tools/writer "$MNT/f" direct compact
	await_stored f
	await "the unmount" umount tools
	stop_recording
	expect_compact f writer
}

test_lost_stacks_are_counted_and_cost_no_row() {
	new_fs ext4
	# A sleep takes a stack too, and has no row of disk_io to count.
	start_recording --stacks --buffer 512K --no-waits
	pause_symbolizer
	"$PROGRAMS/writer" "$MNT/f" direct wal wal wal wal wal
	resume_symbolizer
	await_stored f
	"$PROGRAMS/writer" "$MNT/after" direct compact
	await_stored after
	kill -KILL "$SYMBOLIZER"
	"$PROGRAMS/writer" "$MNT/orphaned" direct compact
	stop_with_losses stack_ring_full stacks_late
	expect_data file,process_name "after|writer|40 f|writer|2000 orphaned|writer|40"
	expect "SELECT count(*) = (SELECT sum(value) FROM trace_info WHERE key GLOB 'loss.stack*')
		FROM disk_io WHERE stack IS NULL AND process_name = 'writer'" 1
	expect_compact after writer
	expect_stacks orphaned <<<"10 NULL"
	expect_contains info "$(ioledger info t.db)" "The process that names stacks died"
}

# Each run fills over half of the ring, so one stack of the second lies across its end.
test_large_stacks_survive_the_wrapping_of_the_ring() {
	new_fs ext4
	local steps=(roomy{,,,,,,,,,,,})
	start_recording --stacks --buffer 4M --no-waits
	"$PROGRAMS/writer" "$MNT/first" direct "${steps[@]}"
	await_stored first
	"$PROGRAMS/writer" "$MNT/second" direct "${steps[@]}"
	stop_recording
	expect_stacks second <<<"36 writer!_start;writer!main;writer!roomy"
}

test_lost_mappings_give_no_stale_name() {
	new_fs ext4
	objcopy --redefine-sym compact=second "$PROGRAMS/writer-plain" next
	local i steps=()
	for i in {1..3000}; do
		steps+=(plugin "$PROGRAMS/libalpha.so")
	done
	mkfifo ran again end
	start_recording --stacks
	pause_symbolizer
	# One CPU's buffer overflows, and the exec is among what it loses.
	in_background taskset --cpu-list 0 "$PROGRAMS/writer-plain" /dev/null buffered "${steps[@]}" \
		exec ./next "$MNT/f" direct compact pause ran pause again wal pause end >/dev/null
	resume ran
	resume_symbolizer
	listed_again() {
		echo >>"$MNT/probe"
		sync "$MNT/probe"
		[[ $(query "SELECT stack FROM disk_io_part WHERE path = '~/probe'") == *'bash!'* ]]
	}
	await "this shell to be known again" listed_again
	resume again
	resume end
	stop_with_losses mappings
	expect_stacks f <<-EOF
		10 BROKEN;?!?
		100 next!_start;next!main;next!wal
	EOF
}

test_the_symbolizer_and_the_parser_go_with_a_killed_recorder() {
	new_loop
	start_recording --stacks
	local children
	children=$(symbolizer_pid),$(parser_pid)
	kill -KILL "$(recorder_pid)"
	both_gone() { [[ $(ps -o state= -p "$children") != *[RSD]* ]]; }
	await "the symbolizer and the parser to go" both_gone
}
