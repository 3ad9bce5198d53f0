/* The machine's block devices and how they are stacked, from /proc/diskstats and sysfs. */
#pragma once

#include <sys/sysmacros.h>

#include "base/numbers.h"
#include "base/vector.h"

/* The probes give device numbers in the kernel's own encoding. */
#define KERNEL_DEVICE(major, minor) ((uint32_t)(major) << 20 | (uint32_t)(minor))

enum disk_figure {
	FIGURE_READS,
	FIGURE_READ_BYTES,
	FIGURE_WRITES,
	FIGURE_WRITTEN_BYTES,
	FIGURE_DISCARDS,
	FIGURE_DISCARDED_BYTES,
	FIGURE_FLUSHES,
	FIGURE_COUNT,
};

struct block_device {
	uint32_t number;
	char name[40];
	int64_t figures[FIGURE_COUNT];
	int64_t in_flight;
};

typedef VECTOR(struct block_device) block_device_list;

MUST_CHECK struct error *block_devices_read(block_device_list *list);
const struct block_device *block_device_numbered(const block_device_list *list, uint32_t number);
const struct block_device *block_device_named(const block_device_list *list, const char *name);

struct attribute_text {
	char text[4096];
};

/* The first line of a file in the device's sysfs directory; "" if there is none. */
struct attribute_text block_attribute(const char *name, const char *attribute);
/* The device's directory in sysfs, or something in it. */
struct attribute_text block_path(const char *name, const char *entry);
/* 0 for a whole disk. */
uint64_t block_start_sector(const char *name);
/* The diskseq of the device's disk, which no other disk has had since boot; 0 if it is gone. */
uint64_t block_sequence(const char *name);

typedef VECTOR(uint32_t) device_numbers;

bool device_numbers_contain(const device_numbers *numbers, uint32_t number);

/* Adds the whole disks beneath a disk, partition, volume, or any path on one. */
MUST_CHECK struct error *add_disks_beneath(const block_device_list *all, const char *target,
					   device_numbers *disks);
/* Adds every volume that is stacked on a device already in the list. */
MUST_CHECK struct error *add_volumes_above(const block_device_list *all, device_numbers *devices);
/* It is neither a partition nor stacked on other devices. */
bool is_whole_disk(const block_device_list *all, const struct block_device *device);
