/* Which devices are recorded, and whether each is a disk or a volume. */
#pragma once

#include "partitions.bpf.h"
#include "rings.bpf.h"

VERIFIED_ONCE int is_listed(__u32 device)
{
	BOUNDED_LOOP(step, WATCHED_PROBES)
	{
		__u32 listed =
			settings.watched[(WATCHED_SLOT(device) + step) & (2 * MAX_WATCHED - 1)];
		if (listed == device || !listed)
			return listed != 0;
	}
	return false;
}

INLINE bool is_watched(__u32 whole_device)
{
	__u32 first = settings.watched[WATCHED_SLOT(whole_device) & (2 * MAX_WATCHED - 1)];
	return whole_device &&
	       (settings.watch_all || first == whole_device || (first && is_listed(whole_device)));
}

INLINE bool is_mapped_device(__u32 name)
{
	return (name & 0xffffff) == LETTERS('d', 'm', '-', 0);
}

/* Nothing in a disk says that it passes its I/O on; the drivers that do are known by name. */
INLINE enum device_role role_by(__u32 name, bool takes_requests)
{
	if (is_mapped_device(name) || (name & 0xffff) == LETTERS('m', 'd', 0, 0))
		return ROLE_VOLUME;
	if (takes_requests)
		return ROLE_DISK;
	if (name == LETTERS('n', 'v', 'm', 'e') || name == LETTERS('b', 'c', 'a', 'c') ||
	    name == LETTERS('d', 'r', 'b', 'd'))
		return ROLE_VOLUME;
	return ROLE_BIO_DISK;
}

INLINE enum device_role role_of(struct gendisk *disk)
{
	return role_by(*(__u32 *)disk->disk_name, disk->queue->mq_ops);
}

/* Before 5.15 disks have no sequence numbers, and only their names can tell them apart. */
#define DEVICE_HASH(disk, load, number, start_sector)                               \
	mix(mix(mix(2, number),                                                     \
		HAS((disk)->diskseq) ? load(disk, diskseq) : hash_disk_name(disk)), \
	    start_sector)

INLINE __u64 hash_disk_name(struct gendisk *disk)
{
	struct word_pair name;
	bpf_core_read(&name, sizeof(name), &disk->disk_name);
	return mix(name.first, name.second);
}

/* Numbers and names are reused at once, so only the probes can tell where a new device begins. */
VERIFIED_ONCE int announce_device(__u64 address, __u32 number, __u64 start_sector)
{
	struct gendisk *disk = AS(gendisk, address);
	__u64 hash = DEVICE_HASH(disk, READ, number, start_sector);
	if (sent_id(hash))
		return 0;
	struct device_record *record = bpf_ringbuf_reserve(&name_ring, sizeof(*record), 0);
	if (!record) {
		count_loss(LOSS_NAMES);
		return 0;
	}
	record->type = RECORD_DEVICE;
	record->is_partition = number != read_disk_number(disk);
	record->number = number;
	record->sequence = HAS(disk->diskseq) ? READ(disk, diskseq) : 0;
	record->start_sector = start_sector;
	record->time_ns = bpf_ktime_get_ns();
	BPF_CORE_READ_STR_INTO(&record->disk_name, disk, disk_name);
	bpf_probe_read_kernel_str(record->scheduler, sizeof(record->scheduler),
				  READ(disk, queue, elevator, type, elevator_name));
	/* The daemon should describe it before it can go. */
	bpf_ringbuf_submit(record, BPF_RB_FORCE_WAKEUP);
	remember_sent(hash, ~0U);
	return 0;
}

/* The same for a typed pointer, which settles the usual case with no call. */
INLINE void note_device(struct gendisk *disk, struct partition device)
{
	if (!sent_id(DEVICE_HASH(disk, LOAD, device.number, device.start_sector)))
		announce_device(address_of(disk), device.number, device.start_sector);
}

INLINE void note_disk(struct gendisk *disk)
{
	note_device(disk, (struct partition){ disk_number(disk) });
}

INLINE bool is_btrfs(struct super_block *file_system)
{
	return (__u32)READ(file_system, s_magic) == BTRFS_SUPER_MAGIC;
}

/* NULL if it has several. */
INLINE struct block_device *sole_btrfs_device(struct super_block *file_system)
{
	__u64 devices = READ_LAYOUT(__u64, READ(file_system, s_fs_info), btrfs_info_devices);
	if (READ_LAYOUT(__u64, devices, btrfs_device_count) != 1)
		return NULL;
	return (void *)READ_LAYOUT(__u64, READ_LAYOUT(__u64, devices, btrfs_latest_device),
				   btrfs_device_bdev);
}

VERIFIED_ONCE int lies_on_watched_disk(__u64 inode)
{
	struct super_block *file_system = READ(AS(inode, inode), i_sb);
	struct block_device *device = READ(file_system, s_bdev);
	if (is_btrfs(file_system)) {
		if (!(device = sole_btrfs_device(file_system)))
			return true;
	} else if (!device) {
		if ((READ(AS(inode, inode), i_mode) & S_IFMT) != S_IFBLK)
			return false;
		/* A mounted device's cache holds metadata, which goes to its submitter. */
		device = device_of_inode(inode);
		if (device_is_mounted(device))
			return false;
	}
	return settings.watch_all || is_listed(disk_beneath(device));
}

/* Where an inode lies: enough to tell whether it is recorded. */
struct inode_place {
	__u64 inode, file_system, number;
	__u32 device; /* 0 for btrfs, and others whose device number is made up */
};

INLINE struct inode_place place_of(__u64 inode)
{
	struct word_pair words = READ_PAIR(inode, inode, i_sb, i_ino);
	__u32 device = READ(AS(super_block, words.first), s_dev);
	return (struct inode_place){ inode, words.first, words.second,
				     device >> MINOR_BITS ? device : 0 };
}

/* Whether this inode holds data that could be written back to a recorded disk. */
INLINE bool inode_is_watched(const struct inode_place *place)
{
	return is_watched(place->device) || lies_on_watched_disk(place->inode);
}
