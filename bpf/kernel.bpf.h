/* Reads kernel memory. Each difference between versions lies behind one accessor here. */
#pragma once

#include <asm/unistd.h>

#include "features.bpf.h"

#define NS_PER_MILLISECOND 1000000ULL
#define NS_PER_SECOND 1000000000ULL

#define REQ_FLAG(name) (1U << bpf_core_enum_value(enum req_flag_bits, __REQ_##name))
#define PAGE_FLAG(name) (1UL << bpf_core_enum_value(enum pageflags, PG_##name))
#define FIELD_OFFSET(field) __builtin_preserve_field_info(field, BPF_FIELD_BYTE_OFFSET)

/* A member named in LAYOUT_FIELDS; 0 if the kernel has none. */
#define READ_LAYOUT(type, address, name)                                                \
	({                                                                              \
		type value_ = 0; /* NOLINT: a type */                                   \
		if (settings.layout.name >= 0)                                          \
			read_kernel(&value_, sizeof(value_),                            \
				    (void *)((__u64)(address) + settings.layout.name)); \
		value_;                                                                 \
	})
/* The same for a member that is a struct, whose start `type` describes. */
#define READ_LAYOUT_STRUCT(type, address, name)                                           \
	({                                                                                \
		struct type value_;                                                       \
		bpf_probe_read_kernel(&value_, sizeof(value_),                            \
				      (void *)((__u64)(address) + settings.layout.name)); \
		value_;                                                                   \
	})
/* The struct that has `address` as that member; 0 if the kernel has none. */
#define ENCLOSING(address, name) \
	(settings.layout.name >= 0 ? (__u64)(address)-settings.layout.name : 0)

INLINE __u64 read_word(__u64 address)
{
	__u64 word = 0;
	read_kernel(&word, sizeof(word), (void *)address);
	return word;
}

INLINE __u64 mix(__u64 hash, __u64 value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 29;
}

const char symbol_format[] = "%ps";

/* Negative in the basic build, for which the daemon reads /proc/kallsyms. */
INLINE long name_address(char *name, const __u32 size, __u64 address)
{
	return BASIC_PROBES ? -1 :
			      bpf_snprintf(name, size, symbol_format, &address, sizeof(address));
}

struct word_pair {
	__u64 first, second;
};

/* In one call if they lie near each other, which the verifier works out. */
INLINE struct word_pair read_pair(__u64 address, __u64 first, __u64 second)
{
	__u64 words[7];
	__u64 low = first < second ? first : second;
	__u64 bytes = (first < second ? second : first) - low + sizeof(__u64);
	if (FAST_PROBES || bytes > sizeof(words))
		return (struct word_pair){ read_word(address + first),
					   read_word(address + second) };
	bpf_probe_read_kernel(words, bytes, (void *)(address + low));
	first -= low;
	second -= low;
	barrier_var(first); /* or the offsets may be added to the stack pointer one by one */
	barrier_var(second);
	return (struct word_pair){ *(__u64 *)((char *)words + first),
				   *(__u64 *)((char *)words + second) };
}

/* Two members of 8 bytes each. */
#define READ_PAIR(type, address, first, second)                       \
	read_pair((__u64)(address), FIELD_OFFSET(AS(type, 0)->first), \
		  FIELD_OFFSET(AS(type, 0)->second))

/* Until 5.11 these tracepoints had the queue first. Late releases of 5.10 differ for requests. */
const volatile bool bio_events_have_queue, request_events_have_queue;

INLINE __u64 argument_after_queue(const __u64 *arguments, bool has_queue, const int index)
{
	if (!BASIC_PROBES || !has_queue)
		return arguments[index];
	__u64 argument = arguments[index + 1];
	barrier_var(argument); /* or the index may be added to the pointer, which is not allowed */
	return argument;
}

#define BIO_ARGUMENT(index) argument_after_queue(arguments, bio_events_have_queue, index)
#define REQUEST_ARGUMENT() \
	AS(request, argument_after_queue(arguments, request_events_have_queue, 0))

/* For a typed pointer. It was a long, of another name, until 5.14. */
INLINE __u32 state_of(struct task_struct *task)
{
	return HAS(task->__state) ? task->__state : AS(task_struct___old, task)->state;
}

/* NULL for a controller's own commands. rq_disk became q->disk after 5.15. */
INLINE struct gendisk *request_disk(struct request *request)
{
	struct request___old *old = (void *)request;
	return bpf_core_field_exists(old->rq_disk) ? old->rq_disk : request->q->disk;
}

/* Requests that wait for a flush had a link of their own until 6.5. */
INLINE __u64 flush_waiter_at(__u64 link)
{
	if (bpf_core_field_exists(AS(request___old, 0)->flush.list))
		return link - FIELD_OFFSET(AS(request___old, 0)->flush.list);
	return link - FIELD_OFFSET(AS(request, 0)->queuelist);
}

/* Renamed when it came to be guarded by RCU, in 6.15. */
INLINE struct kernfs_node *kernfs_parent(struct kernfs_node *node)
{
	struct kernfs_node___new *new = (void *)node;
	return bpf_core_field_exists(new->__parent) ? READ(new, __parent) : READ(node, parent);
}

/* d_u lost its name in 7.1. */
INLINE __u64 dentry_of_alias(__u64 alias)
{
	if (bpf_core_field_exists(AS(dentry___new, 0)->d_alias))
		return alias - FIELD_OFFSET(AS(dentry___new, 0)->d_alias);
	return alias - FIELD_OFFSET(AS(dentry, 0)->d_u.d_alias);
}

/* bi_bvec_done is bi_offset in 7.3. */
INLINE __u32 bytes_done_in_bvec(struct bio *bio)
{
	struct bvec_iter *iter = &bio->bi_iter;
	struct bvec_iter___new *new = (void *)iter;
	return bpf_core_field_exists(new->bi_offset) ? READ(new, bi_offset) :
						       READ(iter, bi_bvec_done);
}

INLINE __u64 page_index(__u64 page)
{
	struct page___new *new = (void *)page;
	return bpf_core_field_exists(new->__folio_index) ? READ(new, __folio_index) :
							   READ(AS(page, page), index);
}

/* The first word, whose type and name have both changed. */
INLINE __u64 page_flags(__u64 page)
{
	return read_word(page);
}

/* From 7.1, in kernels that can share the tail pages of huge pages. */
INLINE bool tails_have_masks(void)
{
	__u32 page_bytes = bpf_core_type_size(struct page);
	return bpf_core_field_exists(AS(page___new, 0)->compound_info) &&
	       bpf_core_field_exists(AS(zone, 0)->vmemmap_tails) &&
	       !(page_bytes & (page_bytes - 1));
}

/* A tail page's second word is its head's address, or a mask for its own, with the low bit set. */
INLINE __u64 head_page(__u64 page)
{
	__u64 info = read_word(page + sizeof(__u64));
	if (!(info & 1))
		return page;
	return tails_have_masks() ? page & info : info - 1;
}

/* Whether any page is dirty or being written. The marks lie above bit 16, by kernel. */
INLINE __u32 cache_marks(__u64 mapping)
{
	return READ(AS(address_space, mapping), i_pages.xa_flags) >> 16;
}

/* It is 0 once the request has ended. A refcount_t until 5.17. */
INLINE int request_references(__u64 request)
{
	if (bpf_core_field_exists(AS(request___old, 0)->ref.refs))
		return READ(AS(request___old, request), ref.refs.counter);
	return READ(AS(request, request), ref.counter);
}

struct work_item {
	__u64 address, function; /* 0 unless the current task is a workqueue's worker */
};

INLINE struct work_item current_work(void)
{
	struct task_struct *task = current_task();
	if (!(LOAD(task, flags) & PF_WQ_WORKER))
		return (struct work_item){ 0 };
	/* It borrowed set_child_tid until 5.17. */
	void *kthread = bpf_core_field_exists(task->worker_private) ? READ(task, worker_private) :
								      READ(task, set_child_tid);
	struct word_pair words =
		READ_PAIR(worker, READ(AS(kthread, kthread), data), current_work, current_func);
	return (struct work_item){ words.first, words.second };
}

INLINE __u64 folio_bytes(__u64 folio)
{
	__u8 order =
		page_flags(folio) & PAGE_FLAG(head) ? READ_LAYOUT(__u8, folio, folio_order) : 0;
	return 1ULL << (settings.page_shift + order);
}

#define MAX_FILE_SYSTEM_TYPES 128

/* procfs, which the kernel lists before any file system for disks. */
__u64 early_file_system_type;

/* bd_holder can point to anything, so it is only compared. */
VERIFIED_ONCE int is_held_by_file_system_type(__u64 device)
{
	void *holder = READ(AS(block_device, device), bd_holder);
	struct file_system_type *type = AS(file_system_type, early_file_system_type);
	BOUNDED_LOOP(i, MAX_FILE_SYSTEM_TYPES)
	{
		if (!holder || !type)
			break;
		if (type == holder)
			return true;
		type = READ(type, next);
	}
	return false;
}

/* A file system's device has callbacks into it. Until 6.5 it was held by the file system's type. */
INLINE bool device_is_mounted(struct block_device *device)
{
	if (bpf_core_field_exists(device->bd_holder_ops))
		return READ(device, bd_holder_ops);
	return READ(AS(block_device___old, device), bd_super) ||
	       is_held_by_file_system_type((__u64)device);
}

INLINE struct block_device *device_of_inode(__u64 inode)
{
	return AS(block_device, inode - FIELD_OFFSET(AS(bdev_inode, 0)->vfs_inode) +
					FIELD_OFFSET(AS(bdev_inode, 0)->bdev));
}

/* An int, and later an atomic_t. */
INLINE __u32 device_openers(struct block_device *device)
{
	if (bpf_core_field_exists(AS(block_device___old, 0)->bd_openers))
		return READ(AS(block_device___old, device), bd_openers);
	return READ(device, bd_openers.counter);
}

INLINE bool in_kernel_thread(void)
{
	return LOAD(current_task(), flags) & PF_KTHREAD;
}

/* An int, and later a byte. */
INLINE bool is_on_cpu(struct task_struct *task)
{
	return bpf_core_field_exists(task->on_cpu) && BPF_CORE_READ_BITFIELD(task, on_cpu);
}

/* How long the current task has waited for a CPU in all; -1 without CONFIG_SCHED_INFO. */
INLINE __s64 ready_so_far_ns(void)
{
	struct task_struct *task = current_task();
	return bpf_core_field_exists(task->sched_info.run_delay) ?
		       (__s64)LOAD(task, sched_info.run_delay) :
		       -1;
}

/* What the current task has dirtied or written directly; -1 without CONFIG_TASK_IO_ACCOUNTING. */
INLINE __s64 written_so_far_bytes(void)
{
	struct task_struct *task = current_task();
	return bpf_core_field_exists(task->ioac.write_bytes) ? (__s64)LOAD(task, ioac.write_bytes) :
							       -1;
}

/* Any task's, as two words. */
INLINE struct word_pair name_of(struct task_struct *task)
{
	const __u64 *name = (const __u64 *)task->comm;
	struct word_pair words;
	if (!BASIC_PROBES)
		return (struct word_pair){ name[0], name[1] };
	bpf_probe_read_kernel(&words, sizeof(words), name);
	return words;
}

INLINE __u64 thread_pointer(struct task_struct *task)
{
	if (bpf_core_field_exists(task->thread.fsbase))
		return LOAD(task, thread.fsbase);
	return bpf_core_field_exists(task->thread.uw.tp_value) ? LOAD(task, thread.uw.tp_value) : 0;
}

INLINE __u64 saved_register(int word)
{
	return read_word(registers_of(current_task()) + word * sizeof(__u64));
}

/* The saved number of a task that entered the kernel by a fault or an interrupt. */
#define NO_CALL (~0U)

/* Its numbers and registers are another architecture's. */
INLINE bool in_32_bit_call(void)
{
	struct task_struct *task = current_task();
#ifdef __TARGET_ARCH_arm64
	return LOAD(task, thread_info.flags) & ARM64_TIF_32BIT;
#else
	return LOAD(task, thread_info.status) & X86_TS_COMPAT;
#endif
}

/* The same for any task. */
INLINE bool is_in_32_bit_call(struct task_struct *task)
{
#ifdef __TARGET_ARCH_arm64
	return READ(task, thread_info.flags) & ARM64_TIF_32BIT;
#else
	return READ(task, thread_info.status) & X86_TS_COMPAT;
#endif
}

/* The system calls that raise a task's count of writes as they end. */
INLINE bool is_counted_write(__u32 call)
{
	return call == __NR_write || call == __NR_pwrite64 || call == __NR_writev ||
	       call == __NR_pwritev || call == __NR_pwritev2 || call == __NR_sendfile ||
	       call == __NR_copy_file_range;
}

INLINE bool is_zone_append(__u32 opf)
{
	return (__s32)(opf & REQ_OP_MASK) == settings.layout.zone_append_operation;
}

INLINE __u64 file_of_descriptor(__u64 descriptor)
{
	struct fdtable *table = LOAD(current_task(), files, fdt);
	if ((__u32)descriptor >= LOAD(table, max_fds))
		return 0;
	return read_word((__u64)READ(table, fd) + (__u32)descriptor * sizeof(__u64));
}
