# Importing a blktrace, beside blkparse and btt. blktrace itself runs in a guest.
# shellcheck shell=bash
kernel=${KERNELS:-$ROOT/build/kernels}/6.12
"$ROOT/tests/vm/fetch-kernel" 6.12 "$kernel"
# The guest cannot write to our files, so it leaves them on its disk, as an archive.
cat >job <<'EOF'
set -e
cd /dev/shm
source "$1/tests/lib/disks.sh"
nvme_disk plain
modprobe null_blk irqmode=0
mount -t debugfs none /sys/kernel/debug
blktrace --dev=/dev/nullb0 --output=peer --num-sub-buffers=16 >/dev/null &
sleep 3
fio --name=load --filename=/dev/nullb0 --rw=randrw --direct=1 --ioengine=libaio --iodepth=32 --norandommap \
	--number_ios=200000 --eta=never --output=/dev/null
kill -INT $!
wait
tar -c peer.blktrace.* | dd of="$DISK" bs=1M conv=fsync status=none
EOF
(cd "$ROOT" && KEEP_DISK=$WORK/disk.img tests/vm/boot "$kernel" bash -c "$(<"$WORK/job")" - "$ROOT")
tar -xf disk.img

peers() {
	blkparse -q -O -i peer -d merged.bin
	btt -i merged.bin
}
for ((round = 0; round < ROUNDS; round++)); do
	timed import.peers peers
	timed import.ioledger ioledger import peer.blktrace.* -o t.db --force 2>/dev/null
done
show "requests imported" "$(sqlite3 t.db 'SELECT count(*) FROM disk_io')" ""
show "blktrace import: (blkparse -d plus btt) / ioledger" "$(median import.peers) / $(median import.ioledger)" x '> 1'
