# Real container runtimes, on an image made here. They need scripts/packages wide, and
# fetch-container-runtimes.
# shellcheck shell=bash source=tests/lib/containers.sh
source "$ROOT/tests/lib/containers.sh"
# shellcheck source=tests/lib/guest_disks.sh
source "$ROOT/tests/lib/guest_disks.sh"

RUNTIMES=$BUILD/container-runtimes
PATH=$RUNTIMES/usr/bin:$RUNTIMES/usr/sbin:$PATH
IMAGE=localhost/app:1
SCRIPT='dd if=/etc/base of=/app.log bs=64k conv=fsync; exec dd if=/etc/base of=/data/table bs=64k count=2'

# prepare DIRECTORY: puts a runtime's directory on a new disk, and makes image.tar and MNT/volume.
prepare() {
	new_fs ext4
	mkdir "$MNT"/{state,volume} archive
	mount_at "$1" --bind "$MNT/state"
	defer umount --recursive "$1"
	make_image image
	tar -cf archive/layer.tar -C image .
	jq -n --arg layer "sha256:$(sha256sum <archive/layer.tar | cut -c -64)" '{ architecture: "amd64", os: "linux",
		config: { Env: ["PATH=/bin"] }, rootfs: { type: "layers", diff_ids: [$layer] } }' >archive/config.json
	jq -n --arg image $IMAGE '[{ Config: "config.json", RepoTags: [$image], Layers: ["layer.tar"] }]' >archive/manifest.json
	tar -cf image.tar -C archive config.json layer.tar manifest.json
}

# expect_writes COLUMNS VALUES [CONDITION]: what SCRIPT wrote has those, and the paths that it used.
expect_writes() {
	expect_data "container_path,$1" "/app.log|$2|256 /data/table|$2|128" \
		"io_type = 'write' AND container_path IN ('/app.log', '/data/table') AND ${3:-1}"
}

daemon() {
	"$@" >"$1.log" 2>&1 &
	defer wait $!
	defer kill $!
}

start_containerd() {
	printf 'version = 2\ndisabled_plugins = ["io.containerd.grpc.v1.cri"]\n' >containerd.toml
	daemon containerd --config containerd.toml
	await_long test -S /run/containerd/containerd.sock
}

test_containerd_names_pods_for_a_daemon_set() {
	local id run=(run --rm --null-io --mount "type=bind,src=$WORK/mnt/volume,dst=/data,options=rbind:rw")
	id=$(echo db | sha256sum | cut -c -64)
	prepare /var/lib/containerd
	start_containerd
	ctr --namespace k8s.io images import image.tar
	as_daemon_set test ! -e /run/containerd
	as_daemon_set ioledger start --name "$RECORDING" -o "$WORK/t.db" --disk "$DISK" --metrics-listen 0
	defer ioledger stop --name "$RECORDING"
	# What containerd's CRI plugin makes of a kubelet's request.
	ctr --namespace k8s.io "${run[@]}" --cgroup "/kubepods/burstable/pod5f0e7c1a-3b1d-4c55-9d0e-2a6f8b7c9d10/$id" \
		--annotation io.kubernetes.cri.container-type=container --annotation io.kubernetes.cri.container-name=db \
		--annotation io.kubernetes.cri.sandbox-name=orders-0 --annotation io.kubernetes.cri.sandbox-namespace=shop \
		$IMAGE "$id" sh -ec "$SCRIPT"
	ctr --namespace k8s.io "${run[@]}" $IMAGE by-hand sh -ec "$SCRIPT"
	sync -f "$MNT"
	busybox ip link set lo up
	metrics_have() {
		curl --silent --noproxy '*' "$(ioledger status --name "$RECORDING" | sed -n 's/^Metrics *//p')" | grep -- "$1"
	}
	await "the pod's series" metrics_have '^ioledger_process_bytes_total.*container_name="db",pod="orders-0",pod_namespace="shop"}'
	ioledger stop --name "$RECORDING"
	expect_writes container,container_name,pod,pod_namespace,user "${id:0:12}|db|orders-0|shop|root" "pod NOT NULL"
	expect_writes container,container_name,pod "NULL|by-hand|NULL" "pod IS NULL"
	expect "SELECT DISTINCT path, container_pid FROM disk_io_part WHERE container_path = '/data/table'" "$MNT/volume/table|1"
	expect_contains doctor "$(as_daemon_set ioledger doctor)" "paths and pids will be the host's"
}

test_podman_names_its_containers_and_keeps_the_annotations_of_cri_o() {
	local podman=(podman --conmon "$RUNTIMES/usr/bin/conmon" --runtime "$RUNTIMES/usr/bin/crun" --storage-driver overlay
		--cgroup-manager cgroupfs --events-backend none)
	# With --rm its overlay ignores fsync, and a cached file is gone before it is written.
	local SCRIPT=${SCRIPT/conv=fsync/oflag=direct}
	prepare /var/lib/containers
	local run=(run --rm --network none --pids-limit 0 --ulimit host --volume "$MNT/volume:/data")
	mount_at /etc/containers --bind "$RUNTIMES/etc/containers"
	"${podman[@]}" load --quiet --input image.tar
	start_flight --keep 3600s
	"${podman[@]}" "${run[@]}" --name web --cidfile id $IMAGE sh -ec "$SCRIPT"
	sync -f "$MNT"
	"${podman[@]}" "${run[@]}" --name k8s_db_orders-0_shop_0 --annotation io.kubernetes.container.name=db \
		--annotation io.kubernetes.pod.name=orders-0 --annotation io.kubernetes.pod.namespace=shop $IMAGE sh -ec "$SCRIPT"
	sync -f "$MNT"
	snapshot
	expect_writes container,container_name,pod "$(cut -c -12 id)|web|NULL" "pod IS NULL"
	expect_writes container_name,pod,pod_namespace "db|orders-0|shop" "pod NOT NULL"
}

test_docker_names_its_containers() {
	prepare /var/lib/docker
	start_containerd
	daemon dockerd --containerd /run/containerd/containerd.sock --bridge none --iptables=false --ip-forward=false
	await_long test -S /var/run/docker.sock
	docker load --quiet --input image.tar
	start_recording
	docker run --rm --network none --volume "$MNT/volume:/data" --name web --cidfile id $IMAGE sh -ec "$SCRIPT"
	sync -f "$MNT"
	ioledger stop --name "$RECORDING"
	expect_writes container,container_name,pod "$(cut -c -12 id)|web|NULL"
}

test_a_runtimes_stalled_disk_holds_up_only_the_name() {
	local id group
	id=$(echo stalled | sha256sum | cut -c -64)
	group=/sys/fs/cgroup/docker-$id.scope
	new_loop 16M
	new_mapping state "0 32768 linear $DISK 0"
	make_fs ext4 "$DEVICE"
	mount_at /var/lib/docker "$DEVICE"
	mkdir -p "/var/lib/docker/containers/$id" "$group"
	defer rmdir "$group"
	echo '{"Name":"/late"}' | dd of="/var/lib/docker/containers/$id/config.v2.json" oflag=nocache conv=fsync status=none
	DEVICE='' new_fs ext4
	start_recording
	dmsetup suspend --noudevsync --nolockfs state
	defer dmsetup resume --noudevsync state
	sh -ec "echo \$\$ >$group/cgroup.procs; exec dd if=/dev/zero of=$MNT/f bs=4k count=1 oflag=direct status=none"
	is_stored_with() { [[ $(query "SELECT coalesce(container_name, 'no name') FROM disk_io WHERE path = '~/f'") == "$1" ]]; }
	await "the row" is_stored_with "no name"
	dmsetup resume --noudevsync state
	await "the name" is_stored_with late
	stop_recording
}
