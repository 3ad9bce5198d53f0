/* Finds the disks beneath a path or volume, and the volumes stacked on a disk, from sysfs. */
#pragma once

#include "capture/block_devices.h"

typedef VECTOR(uint32_t) device_numbers;

bool device_numbers_contain(const device_numbers *numbers, uint32_t number);

/* Adds the whole disks beneath a disk, partition, volume, or any path on one. */
MUST_CHECK struct error *add_disks_beneath(const block_device_list *all, const char *target,
					   device_numbers *disks);
/* Adds every volume that is stacked on a device already in the list. */
MUST_CHECK struct error *add_volumes_above(const block_device_list *all, device_numbers *devices);
/* It is neither a partition nor stacked on other devices. */
bool is_whole_disk(const block_device_list *all, const struct block_device *device);
