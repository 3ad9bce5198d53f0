/* Sends the current task's stack. Without --stacks the verifier drops all of this. */
#pragma once

#include <linux/auxvec.h>

#include "rings.bpf.h"
#include "stack_records.h"

#define MAX_PID_NAMESPACE_DEPTH 32
#define PF_FORKNOEXEC 0x40
/* A stack pointer further than this below a stack's top is taken to be on another stack. */
#define MAX_STACK_BYTES (64 << 20)
#define UNBOUNDED_COPY_BYTES (32 * COPY_BLOCK_BYTES)
#define MEMO_SLOTS 4096
#define WAKE_PERIOD_SHIFT 26	 /* 67 ms */
#define MAX_AUXILIARY_ENTRIES 20 /* ahead of AT_PHDR */

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct vfsmount___stacks {
	struct dentry *mnt_root;
};
struct mount___stacks {
	struct vfsmount___stacks mnt;
	int mnt_id;
};
struct path___stacks {
	struct vfsmount___stacks *mnt;
	struct dentry *dentry;
};
struct fs_struct___stacks {
	struct path___stacks root;
};
struct cred___stacks {
	struct {
		__u32 val;
	} fsuid;
};
struct task_struct___stacks {
	struct fs_struct___stacks *fs;
};
struct mm_struct___stacks {
	unsigned long start_code, saved_auxv[1];
};
#pragma clang attribute pop

const volatile enum stack_mode stack_mode;
const volatile __u32 recorder_pid_namespace;

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 65536);
} stack_ring SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, SERIES_COUNT *SERIES_SLOTS);
	__type(key, __u32);
	__type(value, __u64);
} stack_answers SEC(".maps");

/* By task id. Tasks that share a slot only cost each other some work. */
struct stack_memo {
	__u64 woken_for; /* the state of the process when it last woke the daemon */
	__u64 dirtying;	 /* half the hash of a system call, and the ticket that it took */
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, MEMO_SLOTS);
	__type(key, __u32);
	__type(value, struct stack_memo);
} stack_memos SEC(".maps");

__u32 last_serials[SERIES_COUNT] __attribute__((aligned(64)));
__u32 cpu_changes;

/* Exec and mmap events on a CPU that has come online are missed until the daemon notices it. */
SEC("raw_tp/cpuhp_enter")
int note_cpu_change(void)
{
	ATOMIC_ADD(&cpu_changes, 1);
	return 0;
}

INLINE volatile struct stack_memo *memo_of(__u32 task_id)
{
	__u32 slot = task_id % MEMO_SLOTS;
	return bpf_map_lookup_elem(&stack_memos, &slot);
}

/* The stack id if the daemon has given it yet, so that equal stacks compare equal. */
INLINE __u32 answer_or_ticket(__u32 ticket)
{
	__u32 slot = ANSWER_SLOT(ticket);
	const volatile __u64 *found = ticket ? bpf_map_lookup_elem(&stack_answers, &slot) : NULL;
	__u64 answer = found ? *found : 0;
	return answer >> 32 == ticket ? (__u32)answer : ticket;
}

VERIFIED_ONCE int pid_for_recorder(void)
{
	if (stack_mode < STACKS_FP)
		return 0;
	struct pid *pid = LOAD(current_task(), group_leader, thread_pid);
	__u64 number = address_of(pid) + FIELD_OFFSET(pid->numbers);
	BOUNDED_LOOP(level, MAX_PID_NAMESPACE_DEPTH)
	{
		if (READ(AS(upid, number), ns, ns.inum) == recorder_pid_namespace)
			return READ(AS(upid, number), nr);
		if (level >= (int)LOAD(pid, level))
			break;
		number += bpf_core_type_size(struct upid);
	}
	return 0;
}

/* A brief program may be deleted a moment after its first I/O, so the daemon must open it now. */
VERIFIED_ONCE int should_wake_for_process(__u64 time_ns)
{
	if (stack_mode < STACKS_FP)
		return false;
	struct task_struct *task = current_task();
	volatile struct stack_memo *memo = memo_of(LOAD(task, tgid));
	__u64 state =
		mix(mix(mix(LOAD(task, tgid), LOAD(task, self_exec_id)), LOAD(task, mm, exec_vm)),
		    time_ns >> WAKE_PERIOD_SHIFT);
	if (!memo || memo->woken_for == state)
		return false;
	memo->woken_for = state;
	return true;
}

/* A file's times cannot tell whether a program that has just been written is the one that ran. */
VERIFIED_ONCE int send_first_page(__u32 pid, __u64 time_ns)
{
	if (stack_mode < STACKS_FP)
		return 0;
	struct mm_struct___stacks *mm = (void *)address_of(LOAD(current_task(), mm));
	struct word_pair entry = { 0 };
	BOUNDED_LOOP(i, MAX_AUXILIARY_ENTRIES)
	{
		bpf_probe_read_kernel(&entry, sizeof(entry),
				      (void *)mm + FIELD_OFFSET(mm->saved_auxv) +
					      i * sizeof(entry));
		if (entry.first == AT_PHDR)
			break;
	}
	struct user_copy *copy = entry.first == AT_PHDR ? claim_user_copy() : NULL;
	struct first_page_record *record =
		copy ? bpf_ringbuf_reserve(&stack_ring, sizeof(*record), 0) : NULL;
	if (!record) {
		release_user_copy(copy);
		return 0;
	}
	record->no_ticket = 0;
	record->pid = pid;
	record->time_ns = time_ns;
	record->code_address = READ(mm, start_code);
#pragma unroll
	for (int at = 0; at < FIRST_PAGE_BYTES; at += USER_COPY_BYTES)
		copy_from_user(copy, record->bytes + at, USER_COPY_BYTES,
			       (entry.second & -FIRST_PAGE_BYTES) + at);
	release_user_copy(copy);
	bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
	return 0;
}

VERIFIED_ONCE int root_mount_id(void)
{
	if (stack_mode < STACKS_FP)
		return 0;
	struct fs_struct___stacks *fs = READ(AS(task_struct___stacks, bpf_get_current_task()), fs);
	struct vfsmount___stacks *root = READ(fs, root.mnt);
	if (READ(root, mnt_root) != READ(fs, root.dentry))
		return 0;
	struct mount___stacks *mount = (void *)root - FIELD_OFFSET(AS(mount___stacks, 0)->mnt);
	return READ(mount, mnt_id);
}

/* What finds a process's perf map, and tells the process from others that have had its pid. */
INLINE void describe_process(struct user_stack_record *record)
{
	struct task_struct *task = AS(task_struct, bpf_get_current_task());
	struct task_struct *leader = READ(task, group_leader);
	struct pid *pid = READ(leader, thread_pid);
	__u64 number = (__u64)pid + FIELD_OFFSET(pid->numbers) +
		       READ(pid, level) * bpf_core_type_size(struct upid);
	record->own_pid = READ(AS(upid, number), nr);
	record->host_parent = READ(leader, real_parent, tgid);
	record->start_ns = READ(leader, start_time);
	record->is_fork = !!(READ(leader, flags) & PF_FORKNOEXEC);
	record->exec_count = READ(task, self_exec_id);
	record->code_pages = READ(task, mm, exec_vm);
	record->uid = READ(AS(cred___stacks, READ(task, real_cred)), fsuid.val);
}

/* Threads keep their own storage just above their stacks. A coroutine's top is not known. */
VERIFIED_ONCE int blocks_to_copy(void)
{
	if (stack_mode != STACKS_DWARF)
		return 0;
	struct task_struct *task = current_task();
	__u64 from = saved_register(SAVED_SP) & -COPY_BLOCK_BYTES;
	__u64 bytes = LOAD(task, mm, start_stack) - from,
	      below_storage = thread_pointer(task) - from;
	if (below_storage < bytes)
		bytes = below_storage;
	if (bytes > MAX_STACK_BYTES)
		return UNBOUNDED_COPY_BYTES / COPY_BLOCK_BYTES;
	return bytes < MAX_COPIED_BYTES ? bytes / COPY_BLOCK_BYTES + 1 :
					  MAX_COPIED_BYTES / COPY_BLOCK_BYTES;
}

/* It may reach into a page that was never touched. */
INLINE void copy_range(struct user_copy *copy, char range[FP_COPY_BYTES], __u64 address)
{
	if (bpf_probe_read_user(copy->bytes, FP_COPY_BYTES, (void *)address))
		bpf_probe_read_user(copy->bytes, -address % FP_COPY_BYTES, (void *)address);
	bpf_probe_read_kernel(range, FP_COPY_BYTES, copy->bytes);
}

INLINE void follow_links(struct user_copy *copy, struct linked_stack_record *record)
{
	__u64 link = record->user.registers[SAVED_FP], last = record->user.registers[SAVED_SP];
	copy_range(copy, record->at_sp, last);
	record->user.count = 0;
	BOUNDED_LOOP(i, MAX_FRAME_LINKS)
	{
		/* On arm64, Go keeps a link just below its frame's stack pointer. */
		if (link + sizeof(__u64) < last ||
		    bpf_probe_read_user(copy->bytes, sizeof(record->links[i]), (void *)link))
			break;
		record->links[i] = *(struct frame_link *)copy->bytes;
		record->user.count = i + 1;
		last = link + sizeof(record->links[i]);
		link = record->links[i].caller_fp;
	}
	copy_range(copy, record->at_last_link, last);
}

/* In blocks, since the pages of a large buffer on the stack may never have been touched. */
INLINE void copy_blocks(struct user_copy *copy, struct copied_stack_record *record, const int room)
{
	__u64 from = record->user.registers[SAVED_SP] & -COPY_BLOCK_BYTES;
	BOUNDED_LOOP(i, room)
	{
		if (i >= (int)*(volatile __u32 *)&record->user.count)
			break;
		copy_from_user(copy, record->blocks[i], COPY_BLOCK_BYTES,
			       from + i * COPY_BLOCK_BYTES);
	}
}

struct stack_request {
	void *context;
	__u64 time_ns;
	__u32 series, pid, blocks, wake;
};

/* `user_part` and `room`, in blocks, are constants: so must the size of a reservation be. */
INLINE __u32 send_stack_within(const struct stack_request *wanted, const enum user_part user_part,
			       const int room)
{
	const __u64 size = user_part == USER_COPIED ?
				   sizeof(struct copied_stack_record) + room * COPY_BLOCK_BYTES :
			   user_part == USER_LINKED ? sizeof(struct linked_stack_record) :
						      sizeof(struct stack_record);
	struct user_copy *copy = user_part >= USER_LINKED ? claim_user_copy() : NULL;
	if (user_part >= USER_LINKED && !copy) {
		count_loss(LOSS_STACKS_FAILED);
		return 0;
	}
	struct stack_record *record = bpf_ringbuf_reserve(&stack_ring, size, 0);
	if (!record) {
		release_user_copy(copy);
		count_loss(LOSS_STACK_RING_FULL);
		return 0;
	}
	__u32 ticket = TICKET(wanted->series, next_number(&last_serials[wanted->series & 1]));
	record->ticket = ticket;
	record->user_part = user_part;
	record->time_ns = wanted->time_ns;
	record->kernel_bytes = bpf_get_stack(wanted->context, record->kernel_frames,
					     sizeof(record->kernel_frames), 0);
	bool wake =
		bpf_ringbuf_query(&stack_ring, BPF_RB_AVAIL_DATA) - settings.wake_bytes < 2 * size;
	if (user_part >= USER_LINKED) {
		struct user_stack_record *user = (void *)record;
		struct task_struct *task = current_task();
		user->pid = wanted->pid;
		user->count = wanted->blocks;
		user->root_mount = root_mount_id();
		user->cpu_changes = cpu_changes;
		describe_process(user);
		user->first_sp = LOAD(task, mm, start_stack);
		bpf_probe_read_kernel(user->registers, sizeof(user->registers),
				      (void *)registers_of(task));
		if (user_part == USER_LINKED)
			follow_links(copy, (void *)record);
		else
			copy_blocks(copy, (void *)record, room);
		release_user_copy(copy);
		wake |= wanted->wake;
	}
	bpf_ringbuf_submit(record, wake ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
	return ticket;
}

/* Not global: 6.1 cannot pass a tracepoint's context to such a function. */
static __attribute__((noinline)) __u32 send_stack(void *context, enum ticket_series series)
{
	struct task_struct *task = current_task();
	/* Before reserving: no record is then later in time than the reserving of the next. */
	struct stack_request wanted = { context, bpf_ktime_get_ns(), series };
	if (stack_mode == STACKS_KERNEL || LOAD(task, flags) & (PF_KTHREAD | PF_IO_WORKER) ||
	    !saved_register(SAVED_SP))
		return send_stack_within(&wanted, USER_NONE, 0);
	if (LOAD(task, flags) & PF_EXITING)
		return send_stack_within(&wanted, USER_GONE, 0);
	wanted.pid = pid_for_recorder();
	if (!wanted.pid)
		return send_stack_within(&wanted, USER_OUTSIDE, 0);
	/* In mid exec the registers are the old program's, and the memory the new one's. */
	if (!LOAD(task, mm, end_code))
		return send_stack_within(&wanted, USER_NONE, 0);
	wanted.wake = should_wake_for_process(wanted.time_ns);
	if (wanted.wake)
		send_first_page(wanted.pid, wanted.time_ns);
	if (stack_mode == STACKS_FP)
		return send_stack_within(&wanted, USER_LINKED, 0);
	wanted.blocks = blocks_to_copy();
	if (wanted.blocks <= 4)
		return send_stack_within(&wanted, USER_COPIED, 4);
	if (wanted.blocks <= 12)
		return send_stack_within(&wanted, USER_COPIED, 12);
	if (wanted.blocks <= 36)
		return send_stack_within(&wanted, USER_COPIED, 36);
	if (wanted.blocks <= 72)
		return send_stack_within(&wanted, USER_COPIED, 72);
	return send_stack_within(&wanted, USER_COPIED, MAX_COPIED_BYTES / COPY_BLOCK_BYTES);
}

/* A ticket, or 0. */
INLINE __u32 current_stack(const __u64 *arguments)
{
	return stack_mode ? send_stack((void *)arguments, SERIES_PROMPT) : 0;
}

/* What tells this write call from the task's others; 0 if it is in none. */
VERIFIED_ONCE __u64 hash_write_call(__u64 inode)
{
	struct task_struct *task = current_task();
	if (!stack_mode || !bpf_core_field_exists(task->ioac.syscw) ||
	    LOAD(task, flags) & PF_IO_WORKER || !is_counted_write(saved_register(SAVED_CALL)))
		return 0;
	return mix(mix(mix(LOAD(task, pid), LOAD(task, start_time)), LOAD(task, ioac.syscw)),
		   inode) |
	       1;
}

/* One write dirties many pages, and takes one stack for them all. */
INLINE __u32 dirtying_stack(const __u64 *arguments, __u64 inode)
{
	__u64 call = hash_write_call(inode);
	volatile struct stack_memo *memo = memo_of(bpf_get_current_pid_tgid());
	__u64 last = memo ? memo->dirtying : 0;
	if (call && last >> 32 == call >> 32)
		return last;
	__u32 ticket = send_stack((void *)arguments, SERIES_DIRTYING);
	if (memo)
		memo->dirtying = call >> 32 << 32 | ticket;
	return ticket;
}

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, char[KERNEL_NAME_BYTES]);
} kernel_name SEC(".maps");

/* Never attached: the daemon runs it. /proc/kallsyms may hide its addresses, and is slow to read.
 */
SEC("raw_tp")
int name_kernel_address(__u64 *arguments)
{
	__u64 address = arguments[0];
	__u32 zero = 0;
	char *name = bpf_map_lookup_elem(&kernel_name, &zero);
	return !name || name_address(name, KERNEL_NAME_BYTES, address) < 0;
}
