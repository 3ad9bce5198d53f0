#include "capture/kernel_types.h"

#include <bpf/btf.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/numbers.h"

#define MINIMUM "recording needs Linux 5.10 or later"

static const struct {
	const char *name;
	enum kernel_limit without_types;
} modules[] = {
	{ "ext4", LIMIT_EXT4 },	      { "jbd2", LIMIT_EXT4 },	   { "xfs", LIMIT_XFS },
	{ "btrfs", LIMIT_BTRFS },     { "dm_mod", LIMIT_VOLUMES }, { "dm_crypt", LIMIT_VOLUMES },
	{ "md_mod", LIMIT_VOLUMES },  { "raid1", LIMIT_VOLUMES },  { "raid10", LIMIT_VOLUMES },
	{ "overlay", LIMIT_OVERLAY },
};

static const struct layout_field {
	size_t place;
	const char *type, *member;
} layout_fields[] = {
#define FIELD(name, type, member) { offsetof(struct kernel_layout, name), #type, #member },
	LAYOUT_FIELDS(FIELD, FIELD)
#undef FIELD
};

/* Looks inside members that have no name, as C does. -1 if absent. */
static int member_offset(const struct btf *btf, const struct btf_type *type, const char *name)
{
	const struct btf_member *members = btf_members(type);
	for (int i = 0; btf_is_composite(type) && i < btf_vlen(type); i++) {
		int offset = btf_member_bit_offset(type, i) / 8;
		const char *member = btf__name_by_offset(btf, members[i].name_off);
		if (strcmp(member, name) == 0)
			return offset;
		int inner = *member ?
				    -1 :
				    member_offset(btf, btf__type_by_id(btf, members[i].type), name);
		if (inner >= 0)
			return offset + inner;
	}
	return -1;
}

static void read_struct(struct kernel_types *types, const struct btf *btf,
			const struct btf_type *type)
{
	const char *name = btf__name_by_offset(btf, type->name_off);
	for (int i = 0; strcmp(name, "bpf_ringbuf") == 0 && i < btf_vlen(type); i++) {
		const struct btf_type *member = btf__type_by_id(btf, btf_members(type)[i].type);
		types->has_sleeping_ring_lock |=
			strcmp(btf__name_by_offset(btf, member->name_off), "spinlock_t") == 0;
	}
	if (strcmp(name, "bio") == 0)
		types->bios_name_partitions = member_offset(btf, type, "bi_bdev") >= 0;
	else if (strcmp(name, "gendisk") == 0)
		types->numbers_disks = member_offset(btf, type, "diskseq") >= 0;
	else if (strcmp(name, "request") == 0)
		types->counts_passthrough = member_offset(btf, type, "rq_disk") >= 0;
	else if (strcmp(name, "task_struct") == 0)
		types->migration_disabled_offset = member_offset(btf, type, "migration_disabled");
	else if (strcmp(name, "vm_fault") == 0)
		types->keeps_fault_addresses = member_offset(btf, type, "real_address") >= 0;
	for (size_t i = 0; i < ARRAY_SIZE(layout_fields); i++) {
		__s32 *offset = (__s32 *)((char *)&types->layout + layout_fields[i].place);
		if (*offset < 0 && *name == *layout_fields[i].type &&
		    strcmp(name, layout_fields[i].type) == 0)
			*offset = member_offset(btf, type, layout_fields[i].member);
	}
}

static void read_enumerator(struct kernel_types *types, const char *name, int value)
{
	static const char *const flag_bits[FLAG_COUNT] = {
		[FLAG_SYNC] = "SYNC",
		[FLAG_META] = "META",
		[FLAG_PRIO] = "PRIO",
		[FLAG_FUA] = "FUA",
		[FLAG_PREFLUSH] = "PREFLUSH",
		[FLAG_READAHEAD] = "RAHEAD",
		[FLAG_BACKGROUND] = "BACKGROUND",
		[FLAG_NOWAIT] = "NOWAIT",
		[FLAG_POLLED] = "POLLED",
	};
	if (strncmp(name, "__REQ_", 6) == 0) {
		for (int flag = 0; flag < FLAG_COUNT; flag++) {
			if (flag_bits[flag] && strcmp(name + 6, flag_bits[flag]) == 0)
				types->opf_masks[flag] = 1U << value;
		}
	} else if (strcmp(name, "__RQF_FLUSH_SEQ") == 0) {
		types->layout.flush_sequence_bit = value;
	} else if (strcmp(name, "REQ_OP_ZONE_APPEND") == 0) {
		types->layout.zone_append_operation = value;
	} else if (strcmp(name, "BIO_ZONE_WRITE_PLUGGING") == 0) {
		types->plugs_zone_writes = true;
	} else if (strcmp(name, "__EXTENT_DELALLOC_BIT") == 0) {
		types->layout.btrfs_delalloc_bit = value;
	} else if (strcmp(name, "IO_TREE_INODE_IO") == 0) {
		types->layout.btrfs_file_tree = value;
	} else if (strcmp(name, "BTRFS_ORDERED_DIRECT") == 0) {
		types->layout.btrfs_ordered_direct_bit = value;
	} else if (strcmp(name, "BPF_FUNC_this_cpu_ptr") == 0) {
		types->is_supported = true;
	} else if (strcmp(name, "BPF_FUNC_find_vma") == 0) {
		types->finds_mappings = true;
	}
}

/* One pass over all types: libbpf's search by name is linear, and misses enums that have none. */
static void read_types(struct kernel_types *types, const struct btf *btf, __u32 first_id)
{
	for (__u32 id = first_id; id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);
		if (btf_is_struct(type))
			read_struct(types, btf, type);
		for (int i = 0; btf_is_enum(type) && i < btf_vlen(type); i++)
			read_enumerator(types, btf__name_by_offset(btf, btf_enum(type)[i].name_off),
					btf_enum(type)[i].val);
	}
}

struct error *kernel_types_load(struct kernel_types *types)
{
	if (access(KERNEL_BTF_PATH, R_OK) != 0)
		return error_new("this kernel offers no BTF (%s: %s); " MINIMUM
				 " built with CONFIG_DEBUG_INFO_BTF, and /sys mounted",
				 KERNEL_BTF_PATH, strerror(errno));
	types->vmlinux = btf__parse_raw(KERNEL_BTF_PATH);
	if (!types->vmlinux)
		return error_system(errno, "cannot read the kernel's BTF, %s", KERNEL_BTF_PATH);
	memset(&types->layout, -1, sizeof(types->layout));
	/* Their places before they became enumerators. */
	types->layout.flush_sequence_bit = 4;
	types->layout.btrfs_delalloc_bit = 4;
	read_types(types, types->vmlinux, 1);
	if (!types->is_supported)
		return error_new("this kernel's eBPF is too old; " MINIMUM);
	kernel_types_refresh(types);
	return NULL;
}

/* These have never moved, and the probes believe only a bio that they have seen queued. */
static void assume_multipath_layout(struct kernel_layout *layout)
{
	layout->dm_request_bio = 0;
	layout->dm_request_clone = layout->dm_original_request = 2 * sizeof(void *);
}

void kernel_types_refresh(struct kernel_types *types)
{
	bool keeps_vmlinux = types->vmlinux;
	for (size_t i = 0; i < ARRAY_SIZE(modules); i++) {
		char path[64];
		/* Only a loadable module has this, and it comes after the module's BTF. */
		snprintf(path, sizeof(path), "/sys/module/%s/initstate", modules[i].name);
		if (types->modules_read & 1U << i || access(path, F_OK) != 0)
			continue;
		snprintf(path, sizeof(path), "/sys/kernel/btf/%s", modules[i].name);
		if (!types->vmlinux && access(path, R_OK) == 0)
			types->vmlinux = btf__parse_raw(KERNEL_BTF_PATH);
		struct btf *btf =
			types->vmlinux ? btf__parse_raw_split(path, types->vmlinux) : NULL;
		if (!btf) {
			types->modules_without_types |= 1U << i;
			if (strcmp(modules[i].name, "dm_mod") == 0)
				assume_multipath_layout(&types->layout);
			continue;
		}
		read_types(types, btf, btf__type_cnt(types->vmlinux));
		btf__free(btf);
		types->modules_read |= 1U << i;
	}
	if (!keeps_vmlinux)
		kernel_types_free(types);
}

unsigned kernel_types_limits(const struct kernel_types *types)
{
	unsigned limits = !types->bios_name_partitions << LIMIT_PARTITIONS |
			  !types->numbers_disks << LIMIT_DISK_REUSE |
			  !types->keeps_fault_addresses << LIMIT_FAULT_WAITS |
			  (types->layout.uring_opcode >= 0 && types->layout.uring_command < 0)
				  << LIMIT_IO_URING;
	for (size_t i = 0; i < ARRAY_SIZE(modules); i++) {
		if (types->modules_without_types & 1U << i)
			limits |= 1U << modules[i].without_types;
	}
	return limits;
}

int tracepoint_arguments(const struct kernel_types *types, const char *tracepoint)
{
	char name[80];
	snprintf(name, sizeof(name), "btf_trace_%s", tracepoint);
	int id = btf__find_by_name_kind(types->vmlinux, name, BTF_KIND_TYPEDEF);
	if (id < 0)
		return -1;
	/* It points to a function, whose first parameter is the tracer's own. */
	const struct btf_type *pointer =
		btf__type_by_id(types->vmlinux, btf__resolve_type(types->vmlinux, id));
	return btf_vlen(btf__type_by_id(types->vmlinux, pointer->type)) - 1;
}

void kernel_types_free(struct kernel_types *types)
{
	btf__free(TAKE(types->vmlinux));
}
