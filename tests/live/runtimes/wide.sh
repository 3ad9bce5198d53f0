# The stacks of runtimes that take too long to install for CI. tests/lib/fetch-runtimes gets them.
# shellcheck shell=bash source=tests/lib/runtimes.sh
source "$ROOT/tests/lib/runtimes.sh"
RUNTIMES=$BUILD/runtimes

# expect_every_go_build VERSION: each puts the table, or the code's address, somewhere else.
expect_every_go_build() {
	local go=$RUNTIMES/go$1/bin/go
	expect_contains "the version" "$("$go" version)" "go$1"
	build_go "$go" full
	build_go "$go" stripped -ldflags='-s -w'
	build_go "$go" pie -buildmode=pie -ldflags='-s -w'
	build_go "$go" cgo -ldflags='-s -w'
	build_go "$go" cgo-pie -buildmode=pie
	strip cgo-pie
	expect_go_stacks full stripped pie cgo cgo-pie
}

test_go_1_18() {
	expect_every_go_build 1.18
}

test_go_1_22() {
	expect_every_go_build 1.22
}

test_go_1_26() {
	expect_every_go_build 1.26
}

# expect_python_stacks VERSION
expect_python_stacks() {
	local python=$RUNTIMES/python$1/bin/python$1 parent child
	new_fs ext4
	start_recording --stacks
	"$python" -X perf "$SOURCES/writer.py" "$MNT/f" >pids
	read -r parent child <pids
	defer rm -f "/tmp/perf-$parent.map" "/tmp/perf-$child.map"
	stop_recording
	# The child's map lacks the two functions that were running at the fork.
	expect_output frames_of f 'BROKEN|!Py_BytesMain|^jit!|^[?]' <<-EOF
		3 python$1!Py_BytesMain;jit!py::<module>:writer.py;jit!py::main:writer.py;jit!py::in_parent:writer.py;jit!py::append_pages:writer.py
		5 python$1!Py_BytesMain;?!?;?!?;jit!py::in_child:writer.py;jit!py::append_pages:writer.py
	EOF
}

test_python_3_12() {
	expect_python_stacks 3.12
}

test_python_3_14() {
	expect_python_stacks 3.14
}

# run_java FILE OPTION...: its map is dumped once it has warmed up.
run_java() {
	in_background java -cp . -Xbatch -XX:-Inline "${@:2}" Writer "$MNT/$1" ready go end
	defer rm -f "/tmp/perf-$!.map"
	timeout 90 cat ready
	jcmd $! Compiler.perfmap >/dev/null
	resume go
	await_stored "$1"
	resume end
	wait $!
}

test_the_jvm() {
	javac -d . "$SOURCES/Writer.java"
	mkfifo ready go end
	new_fs ext4
	local mode wanted='BROKEN|!JavaMain|Writer[.]|^[?]'
	local methods='jit!void Writer.serve(java.io.FileOutputStream, int);jit!void Writer.commit(java.io.FileOutputStream, int);jit!void Writer.appendPages(java.io.FileOutputStream, int)'
	for mode in fp dwarf; do
		start_recording --stacks=$mode
		run_java $mode -XX:+PreserveFramePointer
		run_java without
		stop_recording
		expect_output frames_of $mode "$wanted" <<<"5 libjli.so!JavaMain;$methods"
		# Compiled methods then keep other things in that register, so a caller may be passed over.
		[[ $(frames_of without "$wanted") =~ BROKEN|\?!\? ]] || fail "a gap is not marked: $(frames_of without .)"
	done
}
