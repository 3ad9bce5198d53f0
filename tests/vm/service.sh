# The unit under a real systemd, as each package installs it. It needs GUEST_INIT=systemd, and the
# packages of `scripts/package deb rpm`.
# shellcheck shell=bash source=tests/lib/guest_disks.sh
source "$ROOT/tests/lib/guest_disks.sh"
RECORDING=default

property() {
	systemctl show --value --property="$1" ioledger
}

await_service() {
	is_armed_or_failed() { status_has armed || [[ $(property SubState) != running ]]; }
	await "the service" is_armed_or_failed
	status_has armed || fail "$(journalctl --no-pager --unit=ioledger)"
}

expect_confined() {
	local pid
	pid=$(property MainPID)
	expect_equal "its program" "$(readlink "/proc/$pid/exe")" /usr/bin/ioledger
	# Bits 34, 38 and 39 are CAP_SYSLOG, CAP_PERFMON and CAP_BPF.
	expect_equal "its user, capabilities and seccomp mode" \
		"$(awk '/^(Uid|CapEff|CapBnd|Seccomp):/ { print $2 }' "/proc/$pid/status" | xargs)" \
		"$(id -u ioledger) 000000c400000000 000000c400000000 2"
	expect_equal "its limits" "$(status_has ^Limited || true)" ""
}

# On a file system that is mounted after the service has got mounts of its own.
expect_a_stall_is_saved() {
	new_fs ext4
	fill "$MNT/f" 1 conv=fsync
	snapshot
	expect_data file,process_name "f|dd|1024"
	write_while_frozen victim
	has_fired() { ! status_has armed; }
	await "the trigger" has_fired
	fsfreeze --unfreeze "$MNT"
	wait
	has_logged() { journalctl "_PID=$(property MainPID)" | grep "Saved /var/lib/ioledger/ioledger-"; }
	await "the journal to name the snapshot" has_logged
	expect_snapshots 1 /var/lib/ioledger
	expect "SELECT reason, path FROM io_wait WHERE process_name = 'victim' AND wait_time_ns > 5e8" "frozen|$MNT/frozen"
}

# expect_life_of_service: with the functions install_package and remove_package.
expect_life_of_service() {
	PATH=/usr/sbin:/usr/bin
	defer rm -rf /var/lib/ioledger
	defer userdel ioledger
	install_package
	expect_equal "the new unit" "$(property UnitFileState) $(property ActiveState)" "disabled inactive"
	systemctl enable --now ioledger
	defer systemctl stop ioledger
	await_service
	expect_confined
	expect_a_stall_is_saved

	local before
	before=$(property MainPID)
	install_package
	await_service
	[[ $(property MainPID) != "$before" ]] || fail "the upgrade did not restart it"
	expect_equal "how often it failed" "$(property NRestarts)" 0
	expect_confined

	remove_package
	expect_equal "the removed unit" "$(property LoadState) $(property ActiveState)" "not-found inactive"
	expect_equal "what is left" "$(pgrep -x ioledger || find /etc/systemd /usr/bin/ -maxdepth 3 -name 'ioledger*')" ""
	expect_snapshots 1 /var/lib/ioledger
}

# Each has an empty database, since the host's takes a guest long to read.

test_the_deb_runs_upgrades_and_removes_the_service() {
	mkdir -p database/{info,updates}
	install_package() { dpkg --admindir="$WORK/database" --force-depends --install "$ROOT"/build-package/ioledger_*.deb; }
	remove_package() { dpkg --admindir="$WORK/database" --purge ioledger; }
	expect_life_of_service
}

test_the_rpm_runs_upgrades_and_removes_the_service() {
	install_package() {
		rpm --dbpath "$WORK/database" --nodeps --upgrade --replacepkgs "$ROOT"/build-package/ioledger-*."$(uname -m)".rpm
		rpm --dbpath "$WORK/database" --nodeps --verify ioledger
	}
	remove_package() { rpm --dbpath "$WORK/database" --erase ioledger; }
	expect_life_of_service
}
