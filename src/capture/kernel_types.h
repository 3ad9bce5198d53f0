/* Reads the offsets and constants that CO-RE cannot reach from the kernel's and modules' BTF. */
#pragma once

#include "base/error.h"
#include "records.h"

#define KERNEL_BTF_PATH "/sys/kernel/btf/vmlinux"

struct kernel_types {
	struct btf *vmlinux;
	unsigned modules_read; /* a bit for each module of interest */
	struct kernel_layout layout;
	unsigned opf_masks[FLAG_COUNT]; /* the kernel's bit for each flag; 0 if it has none */
	bool has_sleeping_ring_lock;	/* if the kernel is a real-time one */
	bool plugs_zone_writes;
	bool finds_mappings; /* from 5.17 */
};

MUST_CHECK struct error *kernel_types_load(struct kernel_types *types);
/* Reads the modules that have been loaded since the last call. True if there were any. */
bool kernel_types_refresh(struct kernel_types *types);
void kernel_types_free(struct kernel_types *types);
