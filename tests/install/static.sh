# The static program, on a machine whose C library has modules that it must not load.
# shellcheck shell=bash
# shellcheck source=tests/lib/stacks.sh
source "$ROOT/tests/lib/stacks.sh"
# shellcheck source=tests/lib/install.sh
source "$ROOT/tests/lib/install.sh"

use_static_program() {
	mkdir bin
	cp "$BUILD/ioledger-static" bin/ioledger
	PATH=$WORK/bin:$PATH
}

# watched ARGUMENT...: runs ioledger, and notes the files that it opens.
watched() {
	strace --follow-forks --detach-on=execve --trace=openat --output-append-mode --output="$WORK/opened" ioledger "$@"
}

expect_no_library_was_opened() {
	expect_equal "the libraries that it opened" "$(grep -E '\.so(\.[0-9]+)*"|ld\.so\.cache' opened || true)" ""
}

# with_name_services SERVICES FUNCTION ARGUMENT...: with user 4001 and group 4002 in the files.
with_name_services() {
	printf '%s: %s\n' passwd "$1" group "$1" >nsswitch.conf
	echo "local:x:4001:4001::/home/local:/bin/sh" >passwd
	echo "helpers:x:4002:local" >group
	# shellcheck disable=SC2016 # for the inner shell
	WORK=$WORK unshare --mount bash -ec "$(declare -f "$2")"'
		for file in nsswitch.conf passwd group; do mount --bind $file /etc/$file; done
		"$@"' - "${@:2}"
}

test_it_records_with_stacks_and_serves_the_viewer() {
	use_static_program
	expect_equal "what it needs" "$(readelf -dlW bin/ioledger | grep -E 'NEEDED|INTERP' || true)" ""
	expect_contains "its header" "$(readelf -hW bin/ioledger)" 'DYN ('
	new_fs ext4
	start_recording --stacks --metrics-listen 127.0.0.1:0
	"$PROGRAMS/writer" "$MNT/f" direct compact
	"$PROGRAMS/writer-plain" "$MNT/plain" direct compact
	has_metrics() { curl --silent --noproxy '*' "$(status_has 'http://127.0.0.1:' | grep -o 'http.*')" | grep '"writer"'; }
	await "the metrics" has_metrics
	stop_recording
	expect_stacks f <<<"10 writer!_start;writer!main;writer!compact"
	expect_stacks plain <<<"10 writer-plain!_start;writer-plain!main;writer-plain!compact"
	expect_summary
	expect_viewer
}

test_users_come_from_the_files_whatever_the_name_services() {
	use_static_program
	new_fs ext4
	chmod 777 "$WORK" "$MNT"
	SUDO_UID=4001 SUDO_GID=4001 with_name_services "compat systemd" watched record --disk "$DISK" -o t.db -- \
		sh -c "echo \$HOME \$(grep ^Groups: /proc/self/status) >$MNT/local && sync $MNT/local"
	expect_equal "the command's home and groups" "$(<"$MNT/local")" "/home/local Groups: 4001 4002"
	expect "SELECT DISTINCT user FROM disk_io_part WHERE path = '~/local'" local
	SUDO_UID=4003 SUDO_GID=4003 with_name_services "files systemd" watched record --disk "$DISK" -o other.db -- \
		dd if=/dev/zero of="$MNT/other" count=1 conv=fsync status=none
	expect_sql other.db "SELECT DISTINCT user FROM disk_io_part WHERE path = '$MNT/other'" 4003
	expect_contains "the files that it opened" "$(<opened)" /etc/passwd
	expect_no_library_was_opened
}

test_utf_16_is_refused_with_the_way_to_convert_it() {
	use_static_program
	iconv -f UTF-8 -t UTF-16 "$ROOT/tests/fuzz/seeds/wpa/english.csv" >wide.csv
	expect_failure 1 "pipe it in from iconv -f UTF-16 -t UTF-8" watched import wide.csv -o t.db
	expect_no_library_was_opened
	iconv -f UTF-16 -t UTF-8 wide.csv | ioledger import - -o t.db
	mkdir dynamic
	"$BUILD/ioledger" import wide.csv -o dynamic/t.db
	expect_output ioledger export t.db --format csv < <(cd dynamic && "$BUILD/ioledger" export t.db --format csv)
}
