/* Reads the offsets and constants that CO-RE cannot reach from the kernel's and modules' BTF. */
#pragma once

#include "base/error.h"
#include "records.h"

#define KERNEL_BTF_PATH "/sys/kernel/btf/vmlinux"

struct kernel_types {
	struct btf *vmlinux;			      /* NULL once freed */
	unsigned modules_read, modules_without_types; /* a bit for each module of interest */
	struct kernel_layout layout;
	unsigned opf_masks[FLAG_COUNT]; /* the kernel's bit for each flag; 0 if it has none */
	int migration_disabled_offset;	/* in a task; -1 before 5.11 */
	bool has_sleeping_ring_lock;	/* if the kernel is a real-time one */
	bool plugs_zone_writes;
	bool is_supported;   /* from 5.10 */
	bool finds_mappings; /* from 5.17 */
	bool bios_name_partitions, numbers_disks, keeps_fault_addresses;
	bool counts_passthrough; /* some of it, in /proc/diskstats */
};

MUST_CHECK struct error *kernel_types_load(struct kernel_types *types);
/* Reads the modules that have been loaded since the last call. */
void kernel_types_refresh(struct kernel_types *types);
/* A bit for each enum kernel_limit that the types show. */
unsigned kernel_types_limits(const struct kernel_types *types);
/* How many it has; -1 if the kernel itself has no such tracepoint. */
int tracepoint_arguments(const struct kernel_types *types, const char *tracepoint);
/* Frees only the BTF, which takes 6 MB. A refresh reads it again if it must. */
void kernel_types_free(struct kernel_types *types);
