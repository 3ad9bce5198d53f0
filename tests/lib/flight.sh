# Flight recorders, for the tests that do real I/O.
# shellcheck shell=bash source=tests/lib/disks.sh
source "$ROOT/tests/lib/disks.sh"

# start_flight OPTION...: of DISK.
start_flight() {
	ioledger start --name "$RECORDING" --disk "$DISK" "$@"
	defer ioledger stop --name "$RECORDING"
}

# snapshot [OPTION...]: into t.db.
snapshot() {
	ioledger snapshot --name "$RECORDING" -o "$WORK/t.db" --force "$@"
}

# expect_snapshots COUNT [DIRECTORY]: that the trigger saved. The newest becomes t.db.
expect_snapshots() {
	local saved
	mapfile -t saved < <(find "${2:-$WORK}" -maxdepth 1 -name 'ioledger-*-slow.db' | sort)
	expect_equal "the number of snapshots" "${#saved[@]}" "$1"
	((!$1)) || cp "${saved[-1]}" "$WORK/t.db"
}
