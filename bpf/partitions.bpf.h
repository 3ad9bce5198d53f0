/*
 * The disk and partition of a bio. Until 5.12 a bio named only its disk by the time that it was
 * queued, and until 5.11 a partition had a struct of its own.
 */
#pragma once

#include "kernel.bpf.h"

#define LETTERS(a, b, c, d) ((a) | (b) << 8 | (c) << 16 | (d) << 24)

/* Or a whole disk. */
struct partition {
	__u32 number; /* a dev_t */
	__u64 start_sector;
};

/* A path of an NVMe disk is hidden, and once had no number. */
VERIFIED_ONCE __u32 read_old_disk_number(__u64 address)
{
	/* libbpf needs CAP_SYS_ADMIN to look for a type that the kernel lacks, even in dead code.
	 */
	if (!BASIC_PROBES)
		return 0;
	struct gendisk *disk = AS(gendisk, address);
	__u32 number = bpf_core_type_exists(struct hd_struct) ?
			       READ(AS(gendisk___old, disk), part0.__dev.devt) :
			       READ(disk, part0, bd_dev);
	__u64 name[2];
	if (number || bpf_core_read(name, sizeof(name), &disk->disk_name) ||
	    (__u32)name[0] != LETTERS('n', 'v', 'm', 'e'))
		return number;
	return NUMBER_FOR_NAME(name);
}

INLINE __u32 read_disk_number(struct gendisk *disk)
{
	return BASIC_PROBES ? read_old_disk_number(address_of(disk)) : READ(disk, part0, bd_dev);
}

/* The same for a typed pointer. */
INLINE __u32 disk_number(struct gendisk *disk)
{
	return BASIC_PROBES ? read_old_disk_number(address_of(disk)) : disk->part0->bd_dev;
}

/* 0 if it has no disk. */
INLINE __u32 request_device(struct request *request)
{
	struct gendisk *disk = request_disk(request);
	return disk ? disk_number(disk) : 0;
}

INLINE __u32 disk_beneath(struct block_device *device)
{
	return read_disk_number(READ(device, bd_disk));
}

INLINE __u64 start_sector_of(struct block_device *device)
{
	return HAS(device->bd_start_sect) ?
		       READ(device, bd_start_sect) :
		       READ(AS(block_device___old, device), bd_part, start_sect);
}

INLINE bool bios_name_partitions(void)
{
	return HAS(AS(bio, 0)->bi_bdev);
}

/* For a typed pointer. */
INLINE struct gendisk *bio_disk(struct bio *bio)
{
	return bios_name_partitions() ? bio->bi_bdev->bd_disk : AS(bio___old, bio)->bi_disk;
}

#define REMAP_SLOTS 4096
#define PARTITION_MASK 0xffULL

/* Bios that were sent to a partition: most of a hash, and the partition's index. */
__u64 remapped_bios[REMAP_SLOTS];

INLINE __u64 remap_hash(struct bio *bio)
{
	return mix(mix(address_of(bio), READ(bio, bi_iter.bi_sector)),
		   (__u64)READ(AS(bio___old, bio), bi_disk));
}

INLINE __u64 *remap_slot(__u64 hash)
{
	return &remapped_bios[hash >> 8 & (REMAP_SLOTS - 1)];
}

/* At block_bio_remap. */
INLINE void note_partition(struct bio *bio)
{
	__u8 index = bios_name_partitions() ? 0 : READ(AS(bio___old, bio), bi_partno);
	if (index) {
		__u64 hash = remap_hash(bio);
		*remap_slot(hash) = (hash & ~PARTITION_MASK) | index;
	}
}

/* A struct hd_struct, or in 5.11 a struct block_device. */
VERIFIED_ONCE __u64 old_partition_of(__u64 address)
{
	if (bios_name_partitions())
		return 0;
	__u64 hash = remap_hash(AS(bio, address)), noted = *remap_slot(hash);
	__u64 index = (noted ^ hash) & ~PARTITION_MASK ? 0 : noted & PARTITION_MASK;
	struct disk_part_tbl *table =
		READ(AS(gendisk___old, READ(AS(bio___old, address), bi_disk)), part_tbl);
	return read_word((__u64)table + FIELD_OFFSET(table->part) + index * sizeof(__u64));
}

/* For a typed pointer. */
INLINE struct partition bio_partition(struct bio *bio)
{
	if (bios_name_partitions())
		return (struct partition){ bio->bi_bdev->bd_dev, bio->bi_bdev->bd_start_sect };
	__u64 part = old_partition_of(address_of(bio));
	struct partition found =
		bpf_core_type_exists(struct hd_struct) ?
			(struct partition){ READ(AS(hd_struct, part), __dev.devt),
					    READ(AS(hd_struct, part), start_sect) } :
			(struct partition){ READ(AS(block_device, part), bd_dev),
					    start_sector_of((void *)part) };
	if (!found.number)
		found.number = disk_number(bio_disk(bio));
	return found;
}

/* dm, md, bcache and DRBD each put a link in the holders directory of the devices they use. */
INLINE bool goes_beneath_volume(struct bio *bio)
{
	__u64 part =
		bios_name_partitions() ? (__u64)READ(bio, bi_bdev) : old_partition_of((__u64)bio);
	struct kobject *holders = HAS(AS(block_device, part)->bd_holder_dir) ?
					  READ(AS(block_device, part), bd_holder_dir) :
					  READ(AS(hd_struct, part), holder_dir);
	return READ(holders, sd, dir.children.rb_node);
}
