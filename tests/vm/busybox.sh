# The static program on a machine that has nothing else. This runs outside the guest, whose kernel is $KERNEL.
# shellcheck shell=bash

# Makes ./guest, a kernel directory for tests/vm/boot.
make_guest() {
	local program=$BUILD/ioledger-static module order=10
	[[ ! -d $KERNEL/root ]] || program=$BUILD/arm64/ioledger-static
	mkdir -p guest tree/{bin,modules}
	ln -s "$KERNEL/vmlinuz" guest
	[[ ! -d $KERNEL/root ]] || ln -s "$KERNEL/root" guest
	cp "$KERNEL/tree/bin/busybox" tree/bin
	cp "$program" tree/ioledger
	install "$ROOT/tests/vm/busybox-init" tree/init
	while read -r module; do
		order=$((order + 1))
		xz -dcf "$module" >"tree/modules/$order.ko"
	done < <(modprobe -d "$KERNEL" -S "$(basename "$KERNEL"/lib/modules/*)" --show-depends -a virtio_pci virtio_blk nvme ext4 |
		awk '$1 == "insmod" && !seen[$2]++ { print $2 }')
	(cd tree && find . | cpio --quiet -o -H newc) >guest/initramfs
}

# risen FIELD: of the disk's counters in sysfs.
risen() {
	awk -v field="$1" '{ figure = $field - figure } END { print figure }' before.txt after.txt
}

test_the_static_program_records_and_summarises_with_only_busybox() {
	make_guest
	KEEP_DISK=$WORK/results.tar "$ROOT/tests/vm/boot" guest true
	tar -xmf results.tar
	expect_equal "the guest's files" "$(xargs <files)" "/bin/busybox /init /ioledger"
	expect_sql t.db "SELECT sum(size_bytes) / 512 FROM disk_io WHERE io_type IN ('read', 'write') GROUP BY io_type ORDER BY io_type" \
		"$(risen 3) $(risen 7)"
	expect_sql t.db "SELECT process_name, io_type, user, path, sum(size_bytes) / 1024 FROM disk_io_part
		WHERE kind = 'data' GROUP BY 1, 2, 3, 4" "cat|read|0|/mnt/données|1024 dd|write|0|/mnt/données|1024"
	# Of busybox, only its C library has call frame information, and so only write has a caller.
	expect_sql t.db "SELECT DISTINCT stack GLOB '*busybox!*;busybox!*;kernel!*vfs_write*' FROM disk_io_part
		WHERE kind = 'data' AND process_name = 'dd'" 1
	expect_contains "its status" "$(<status.txt)" /results/t.db
	expect_contains "its summary" "$(<summary.txt)" /mnt/données
	expect_output ioledger summary t.db <summary.txt
	expect_output ioledger explain t.db <explain.txt
	expect_contains "its report" "$(<report.html)" /mnt/données
}
