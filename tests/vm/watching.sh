# top and the metrics over a whole machine, with cgroups and a disk that fails.
# shellcheck shell=bash source=tests/lib/disks.sh
source "$ROOT/tests/lib/disks.sh"

in_guest || fail "these tests change the whole machine; tests/vm/run runs them in a guest"

test_top_and_metrics_follow_a_new_disk_its_errors_and_a_cgroup() {
	busybox ip link set lo up
	ioledger top --interval 500ms --by disk,cgroup,error --process dd --columns count --format csv >top.csv &
	defer wait $!
	defer kill $!
	ioledger start --name "$RECORDING" -o t.db --metrics-listen 127.0.0.1:9477
	defer ioledger stop --name "$RECORDING"
	await "the first interval" test -s top.csv
	modprobe sd_mod
	# Sector 0x1234 of this disk cannot be read.
	modprobe scsi_debug dev_size_mb=64 opts=2
	defer rmmod scsi_debug
	await "the SCSI disk" test -b /dev/sda
	mkdir /sys/fs/cgroup/backup.service
	defer rmdir /sys/fs/cgroup/backup.service
	(
		echo $BASHPID >/sys/fs/cgroup/backup.service/cgroup.procs
		dd if=/dev/sda of=/dev/null bs=64k skip=34 count=3 iflag=direct status=none 2>/dev/null
	) && fail "the read of a bad sector succeeded"
	printed() {
		[[ $(sqlite3 :memory: '.import --csv top.csv t' "SELECT disk, cgroup, sum(count), total(count * (error != '')) FROM t GROUP BY 1, 2") == "sda|/backup.service|3|1.0" ]]
	}
	await "top's rows" printed
	served() {
		curl --silent --noproxy '*' http://127.0.0.1:9477/metrics >metrics
		grep -qxF 'ioledger_process_ios_total{disk="sda",type="read",process="dd",cgroup="/backup.service"} 3' metrics
	}
	await "the metrics" served
	expect_contains "the metrics" "$(<metrics)" $'ioledger_disk_errors_total{disk="sda",type="read"} 1\n'
}
