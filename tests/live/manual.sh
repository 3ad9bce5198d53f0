# Runs the manual's commands: every block that is marked as sh.
# shellcheck shell=bash source=tests/lib/stacks.sh
source "$ROOT/tests/lib/stacks.sh"

# Blocks that build or install are the business of the suite install. kubectl would reach a real cluster.
commands_of() {
	awk '/^```/ { if (block !~ /scripts\/|meson |systemctl|kubectl/) printf "%s", block; block = ""; inside = $0 == "```sh"; next }
		inside { block = block $0 "\n" }' "$@"
}

sudo() {
	"$@"
}

# A recording gets a name of its own, only the scratch disk, and an end.
ioledger() {
	local words=("${@:2}") added=()
	words=("${words[@]/#\/var\/lib\/postgresql/$MNT}")
	words=("${words[@]/#\/var\/log\/stalls/$PWD}")
	[[ $1 != record ]] || words=("${words[@]/#\/var\/db/$MNT}")
	[[ $1 != @(start|record|mark|status|snapshot|stop) ]] || added=(--name "$RECORDING")
	[[ $1 != @(start|record|top) || $* == *--disk* ]] || added+=(--disk "$DISK")
	[[ $1 != @(start|record) ]] || rm -f t.db
	[[ $1 != top ]] || words+=(--count 1 --interval 100ms)
	command ioledger "$1" "${added[@]}" "${words[@]}"
}

# Its address is the same on the other machine as here.
ssh() {
	local status=0
	timeout --preserve-status 1 "${@:4:$#-5}" --no-browser >address || status=$?
	expect_equal "the viewer's exit status" $status 0
	expect_contains address "$(<address)" http://127.0.0.1:
}

# A recording with all that the examples name: marks, stacks, calls and several files.
record_example() {
	start_recording --stacks --file-io
	ioledger mark --name "$RECORDING" warm
	as postgres sqlite3 "$MNT/app.log" 'CREATE TABLE IF NOT EXISTS t (x); INSERT INTO t VALUES (1)'
	ioledger mark --name "$RECORDING" load
	dd if=/dev/zero of="$MNT/000123.sst" bs=64k count=4 conv=fsync status=none
	stop_recording
	mv t.db example.db
	mkdir programs
	local program
	for program in programs/make load server; do
		printf '#!/bin/sh\nexec dd if=/dev/zero of=%s/out bs=4k count=9 conv=fsync status=none\n' "$MNT" >$program
		chmod +x $program
	done
}

test_the_examples_of_every_page_run() {
	export XDG_CONFIG_HOME=$WORK/config PATH=$WORK/programs:$PATH
	new_fs ext4
	record_example
	local page trace count=0
	for page in "$ROOT"/README.md "$ROOT"/docs/*.md; do
		[[ $page != */@(investigations|install|library).md ]] || continue
		mkdir "$WORK/page" && cd "$WORK/page" || return
		ln -s ../load ../server .
		for trace in t u old new main main-1 main-2 main-3; do
			cp ../example.db $trace.db
		done
		# These select slow or late I/O, which that recording may not have.
		[[ $page != */@(analysis|sql|viewer).md ]] || { rm t.db && make-random-trace t.db 45000 30 waits; }
		commands_of "$page" >commands
		count=$((count + $(grep -c ioledger commands || true)))
		echo "== $page"
		# shellcheck source=/dev/null
		source ./commands >/dev/null
		ioledger stop --name "$RECORDING" 2>/dev/null || true
		cd "$WORK" && rm -r page
	done
	((count > 70)) || fail "only $count commands were found"
}

test_the_investigations_lead_where_they_say() {
	commands_of "$ROOT/docs/investigations.md" >commands
	MNT=
	defer umount --quiet --recursive "$WORK"/lab/disk
	defer ioledger stop --name "$RECORDING"
	sed -i "1s|.*|mkdir lab \&\& cd lab|" commands
	# shellcheck source=/dev/null
	source ./commands >"$WORK/said"
	local phrase
	for phrase in "flushed the disk's cache 4,0" "lab/disk/app.db-journal" "FAIL: size went from" "exit status 3" \
		"small random reads of $WORK/lab/disk/big.db" "!sqlite3BtreeTableMoveto" "Who waited for reads"; do
		expect_contains "the output" "$(<"$WORK/said")" "$phrase"
	done
}
