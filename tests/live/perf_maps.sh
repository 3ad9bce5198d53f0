# Naming JIT code from perf maps. runtimes/wide.sh has the JVM and Python.
# shellcheck shell=bash source=tests/lib/runtimes.sh
source "$ROOT/tests/lib/runtimes.sh"
JIT=$PROGRAMS/jit

# expect_names FILE <<EOF: the pages that the program `jit` wrote under each name of its code.
expect_names() {
	expect_output frames_of "$1" '^jit![A-Z?]'
}

# after_planting COMMAND PROGRAM...: runs the program, once COMMAND has run with its map as $MAP.
after_planting() {
	with_map sh -ec "MAP=/tmp/perf-\$\$.map; $1; exec \"\$@\"" sh "${@:2}"
}

test_node_has_whole_stacks_with_its_functions() {
	new_fs ext4
	start_recording --stacks
	with_map node --perf-basic-prof --interpreted-frames-native-stack --no-turbo-inlining \
		--no-concurrent-recompilation "$SOURCES/writer.js" "$MNT/f"
	grep -q ':[*]whenHot' "/tmp/perf-$!.map" || fail "nothing was optimized"
	node "$SOURCES/writer.js" "$MNT/unlisted"
	stop_recording
	frames_of f 'BROKEN|^[?]|!node::Start[(]|:(whileCold|whenHot|appendPages) |!uv_fs_write' >found
	expect_output sed -E 's/(libnode|libuv|node)[^;!]*!//g; s/jit!(JS|LazyCompile|InterpretedFunction):/jit!/g; s/(js:[0-9]+):[0-9]+/\1/g' found <<-EOF
		3 node::Start(int, char**);jit!whileCold writer.js:11;jit!appendPages writer.js:7;uv_fs_write
		5 node::Start(int, char**);jit!whenHot writer.js:15;jit!appendPages writer.js:7;uv_fs_write
	EOF
	expect_equal "without a map" "$(frames_of unlisted 'BROKEN|!node::Start[(]|^jit!' | sed 's/ .*!node::/ /')" "8 Start(int, char**)"
}

test_a_name_is_that_of_the_code_at_the_time() {
	new_fs ext4
	mkfifo first second third
	start_recording --stacks
	in_background "$JIT" "$MNT/f" list '10000000 8 First' write pause first \
		list '10000100 8 Elsewhere' list '0x10000000 0x8 Second; or so' write write pause second \
		list '10000006 8 Beyond' write write write pause third \
		rewrite '10000000 8 Anew' write write write write
	defer rm -f "/tmp/perf-$!.map"
	has_pages() { (($(query "SELECT count(*) FROM disk_io WHERE path = '~/f'") == $1)); }
	await "the first page" has_pages 1
	resume first
	await "the next two" has_pages 3
	resume second
	await "the next three" has_pages 6
	resume third
	wait $!
	# The recorder has not seen which of these came before the first write.
	pause_symbolizer
	with_map "$JIT" "$MNT/unseen" list '10000000 8 First' write list '10000000 8 Second' write write
	resume_symbolizer
	stop_recording
	expect_output frames_of f '^(jit![A-Z?]|BROKEN|jit!_start)' <<-EOF
		1 jit!_start;jit!First
		2 jit!_start;jit!Second: or so
		3 jit!_start
		4 jit!_start;jit!Anew
	EOF
	expect_names unseen <<<$'1 jit!?\n2 jit!Second'
	# Nothing says that this code keeps a frame pointer.
	expect_contains stacks "$(own_frames "path = '~/f'" 1)" 'jit!main;?!?;jit!First;jit!append'
}

test_only_the_processs_own_map_is_used() {
	new_fs ext4
	local line='10000000 8 Planted' name
	start_recording --stacks
	after_planting : "$JIT" "$MNT/own" list "$line" write
	after_planting "echo $line >\$MAP" "$JIT" "$MNT/stale" write
	after_planting "echo $line >\$MAP; touch --date=tomorrow \$MAP" "$JIT" "$MNT/postdated" write
	after_planting "touch target; ln -s $WORK/target \$MAP" "$JIT" "$MNT/symlink" list "$line" write
	after_planting "touch \$MAP; chmod 666 \$MAP" "$JIT" "$MNT/open" list "$line" write
	after_planting "mkfifo \$MAP" "$JIT" "$MNT/fifo" write
	mkfifo listed changed
	for name in foreign linked; do
		in_background "$JIT" "$MNT/$name" list "$line" pause listed pause changed write
		defer rm -f "/tmp/perf-$!.map" "/tmp/perf-$!.link"
		resume listed
		if [[ $name == foreign ]]; then chown 4001 "/tmp/perf-$!.map"; else ln "/tmp/perf-$!."{map,link}; fi
		resume changed
		wait $!
	done
	stop_recording
	expect_names own <<<"1 jit!Planted"
	for name in stale postdated symlink open fifo foreign linked; do
		expect_stacks $name <<<"1 jit!_start;jit!main;?!?;jit!append"
	done
}

test_a_container_has_its_own_map() {
	new_fs ext4
	chmod 777 "$MNT"
	mkfifo --mode=666 "$MNT/end"
	cp "$JIT" "$MNT/jit"
	start_recording --stacks=fp
	# Its own /tmp may hide the work directory and the checkout.
	(cd "$MNT" && exec unshare --mount --pid --fork --kill-child sh -ec "
		mount -t tmpfs none /tmp; cp jit /tmp/jit
		exec setpriv --reuid=4001 --regid=4001 --clear-groups /tmp/jit f list '10000000 8 Inside' write pause end") &
	defer end_jobs
	await_stored f
	resume "$MNT/end"
	wait $!
	stop_recording
	expect_names f <<<"1 jit!Inside"
}

test_a_malformed_or_huge_map_costs_only_its_bad_lines() {
	new_fs ext4
	start_recording --stacks
	with_map "$JIT" "$MNT/malformed" list $'10000000 8 Good\xff\n\nwords\n10000000\n10000000 8\n10000000 0 Empty\n-1 8 Negative' \
		list $'0 ffffffffffffffff Everything\n10000000 -8 Backwards\n1ffffffffffffffff 8 Overflowing' \
		list "$(printf '%070000d' 0)10000000 8 Long" write
	after_planting "truncate -s 100G \$MAP" "$JIT" "$MNT/huge" list $'\n10000000 8 Last' write
	stop_recording
	expect_names malformed <<<'1 jit!Good\xff'
	expect_names huge <<<"1 jit!Last"
}
