# The image of `scripts/package image` under a real containerd, with what the DaemonSet's manifest
# grants it, and then with less. No kubelet runs: jq turns the manifest into options of ctr.
# shellcheck shell=bash source=tests/lib/guest_disks.sh
source "$ROOT/tests/lib/guest_disks.sh"
PATH=$PATH:$BUILD/container-runtimes/usr/bin:$BUILD/container-runtimes/usr/sbin
export CONTAINERD_NAMESPACE=k8s.io
RECORDING=default ID=$(sha256sum <<<ioledger | cut -c -64) CGROUP=/kubepods/burstable/pod1/$ID

start_containerd() {
	printf 'version = 2\ndisabled_plugins = ["io.containerd.grpc.v1.cri"]\n' >containerd.toml
	containerd --config containerd.toml --root "$WORK/containerd" 2>containerd.log &
	defer kill $!
	defer rm -rf /var/lib/ioledger
	yq .spec.template.spec "$ROOT/docs/kubernetes/ioledger.yaml" >pod.json
	await_long grep "successfully booted" containerd.log
	ctr images import "$ROOT"/build-package/ioledger-*-amd64.oci.tar
}

# ctr has no ALL, so its default capabilities are named.
# shellcheck disable=SC2016 # jq's own variables
AS_OPTIONS='. as $pod | .containers[0] | .securityContext as $security |
	(select($pod.hostPID) | "--with-ns=pid:/proc/1/ns/pid"),
	(select($security.capabilities.drop == ["ALL"]) | "--cap-drop=CAP_" + ("CHOWN DAC_OVERRIDE FSETID FOWNER MKNOD
		NET_RAW SETGID SETUID SETFCAP SETPCAP NET_BIND_SERVICE SYS_CHROOT KILL AUDIT_WRITE" | scan("\\w+"))),
	"--cap-add=CAP_" + $security.capabilities.add[],
	(select($security.allowPrivilegeEscalation != false) | "--allow-new-privs"),
	(select($security.readOnlyRootFilesystem) | "--read-only"),
	(select($security.seccompProfile.type == "RuntimeDefault") | "--seccomp"),
	"--memory-limit=\(.resources.limits.memory | rtrimstr("Gi") | tonumber * 1073741824)",
	(.volumeMounts[] as $mount | $pod.volumes[] | select(.name == $mount.name) |
		"--mount=type=bind,src=\(.hostPath.path),dst=\($mount.mountPath),options=rbind:\(if $mount.readOnly then "ro" else "rw" end)"),
	.image, $id, "ioledger", .args[]'

# run_pod [JQ-FILTER]: as the manifest has it after that change, with what a kubelet adds.
run_pod() {
	local options
	mkdir -p /var/lib/ioledger
	mapfile -t options < <(jq -r --arg id "$ID" "${1:-.} | $AS_OPTIONS" pod.json)
	ctr run --rm --cgroup "$CGROUP" --annotation=io.kubernetes.cri.{container-name=ioledger,sandbox-name=ioledger-x7} \
		"${options[@]}"
}

# Sets POD to the job, and PID to the recorder.
start_pod() {
	run_pod "$@" >pod.log 2>&1 &
	POD=$!
	has_started() { grep ^Keeping pod.log || ! kill -0 "$POD"; }
	await_long has_started
	expect_contains "what it said" "$(<pod.log)" "Keeping the last 60"
	PID=$(pgrep -x ioledger)
	defer kill "$PID"
}

stop_pod() {
	kill "$PID"
	wait "$POD" || fail "it did not end cleanly: $(<pod.log)"
}

# Its control socket is in the pod's network namespace.
ask_pod() {
	nsenter --target "$PID" --net "/proc/$PID/exe" "$@"
}

# A process of the node and one in the pod's cgroup each write a file, and the window becomes t.db.
record_two_writers() {
	small_file() { dd if=/dev/zero of="$MNT/$1" bs=64k count=1 oflag=direct status=none; }
	(write_file "/sys/fs/cgroup$CGROUP/cgroup.procs" $BASHPID && small_file pod)
	small_file node
	# The names of a container are read in the background.
	sleep 3
	ask_pod snapshot -o t.db --force
}

test_the_image_records_with_the_privileges_of_the_manifest_and_needs_each() {
	start_containerd
	new_fs ext4
	start_pod
	# Bits 38 and 39 are CAP_PERFMON and CAP_BPF.
	expect_equal "its capabilities, NoNewPrivs and seccomp mode" \
		"$(awk '/^(CapEff|CapBnd|NoNewPrivs|Seccomp):/ { print $2 }' "/proc/$PID/status" | xargs)" \
		"000000c000000000 000000c000000000 1 2"
	record_two_writers
	expect_data file,pod,container_name "node|NULL|NULL|64 pod|ioledger-x7|ioledger|64"
	write_while_frozen victim
	has_fired() { ask_pod status | grep ^Trigger | grep -v armed; }
	await_long has_fired
	fsfreeze --unfreeze "$MNT"
	stop_pod
	expect_snapshots 1 /var/lib/ioledger
	expect "SELECT reason, path FROM io_wait WHERE process_name = 'victim' AND wait_time_ns > 5e8" "frozen|$MNT/frozen"

	local capability
	for capability in $(jq -r '.containers[0].securityContext.capabilities.add[]' pod.json); do
		expect_failure 1 "recording needs privilege" run_pod ".containers[0].securityContext.capabilities.add -= [\"$capability\"]"
	done
	expect_failure 1 "cannot save snapshots in /var/lib/ioledger" run_pod 'del(.volumes[] | select(.name == "snapshots"))'

	start_pod 'del(.volumes[] | select(.name == "container-names"))'
	record_two_writers
	expect_data file,pod,container "node|NULL|NULL|64 pod|NULL|${ID::12}|64"
	stop_pod

	start_pod 'del(.hostPID)'
	record_two_writers
	expect "SELECT sum(size_bytes) / 1024, count(*) FILTER (WHERE path GLOB '~/*') FROM disk_io_part WHERE kind = 'data'" "128|0"
	stop_pod
}
