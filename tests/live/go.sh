# Go's own line table, as Debian's Go writes it. runtimes/wide.sh has other versions.
# shellcheck shell=bash source=tests/lib/runtimes.sh
source "$ROOT/tests/lib/runtimes.sh"
GO=/usr/lib/go-1.19/bin/go

test_go_has_whole_stacks_whether_stripped_or_not() {
	build_go $GO full
	build_go $GO stripped -ldflags='-s -w'
	expect_contains "the symbols" "$(nm stripped 2>&1)" "no symbols"
	expect_go_stacks full stripped
}

test_a_damaged_line_table_costs_only_its_names() {
	build_go $GO stripped -ldflags='-s -w'
	local at field
	at=$((0x$(objdump --section-headers stripped | awk '$2 == ".gopclntab" { print $6 }')))
	new_fs ext4
	start_recording --stacks
	pause_symbolizer
	# The runtime reads the magic number and the text's address, but none of these counts and offsets.
	for field in 8 32 56 64; do
		cp stripped "damaged$field"
		printf '\377\377\377\177' | dd of="damaged$field" bs=1 seek=$((at + field)) conv=notrunc status=none
	done
	sleep 0.1
	for field in 8 32 56 64; do
		"./damaged$field" "$MNT/$field" 2>/dev/null
	done
	./stripped "$MNT/sound" 2>/dev/null
	resume_symbolizer
	stop_recording
	for field in 8 32 56 64; do
		expect_output frames_of $field '![^?]' <<<"15 "
	done
	expect_output frames_of sound 'BROKEN|goexit' <<<"15 stripped!runtime.goexit"
}
