/*
 * The probes on the scheduler. A sleep's start is noted as the thread leaves its CPU. Only if it
 * turns out long does its waker take its stack, from which the daemon tells the reason.
 *
 * Both run with interrupts off, so neither needs a twin.
 */
#pragma once

#include "stacks.bpf.h"
#include "throttling.bpf.h"
#include "wait_files.bpf.h"

/* A thread that queued a bio longer ago than this is not taken to be sleeping for it. */
#define FRESH_NS (10 * NS_PER_MILLISECOND)
#define FRESH_FOR_EVENTS_NS (60 * NS_PER_SECOND)
/* Ending the largest request takes less, unless a virtual CPU pauses. */
#define COMPLETION_NS (2 * NS_PER_MILLISECOND)
#define PAUSED_COMPLETION_NS (100 * NS_PER_MILLISECOND)
/* A wakeup lies this far down the stack from the completion that it is part of, at most. */
#define MAX_DEEPER_BYTES 7168
#define MAX_SHALLOWER_BYTES 1024
/* One commit or thaw may wake thousands, with interrupts off. */
#define MAX_BURST_WAITS 256
#define MAX_SHORT_COUNT (1ULL << 18)

/* These loads spare most switches and wakeups any call. */
INLINE bool may_sleep_for_events(struct task_struct *task)
{
	struct mm_struct *memory = task->mm;
	return memory && ((bpf_core_field_exists(task->io_uring) && task->io_uring) ||
			  (bpf_core_field_exists(memory->ioctx_table) && memory->ioctx_table));
}

INLINE __u32 call_of(struct task_struct *task)
{
	if (LOAD(task, flags) & (PF_KTHREAD | PF_IO_WORKER))
		return NO_CALL;
	return BASIC_PROBES ? read_word(registers_of(task) + SAVED_CALL * sizeof(__u64)) :
			      ((const __u32 *)bpf_task_pt_regs(task))[2 * SAVED_CALL];
}

INLINE bool is_uninterruptible(__u32 state)
{
	return (state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE;
}

INLINE bool waits_for_events(__u32 call)
{
	return call == __NR_io_getevents || call == __NR_io_pgetevents ||
	       call == __NR_io_uring_enter;
}

#define NO_SLEEP (-1)

/* The flags with which a sleep begins, or NO_SLEEP if it cannot be for storage. */
INLINE int kind_of_sleep(struct task_struct *task, __u32 state)
{
	if (!(state & (TASK_INTERRUPTIBLE | TASK_UNINTERRUPTIBLE)) || state & TASK_NOLOAD)
		return NO_SLEEP;
	if (state & TASK_INTERRUPTIBLE)
		return may_sleep_for_events(task) && waits_for_events(call_of(task)) ?
			       SLEEP_FOR_EVENTS :
			       NO_SLEEP;
	if (BPF_CORE_READ_BITFIELD(task, in_iowait))
		return SLEEP_IN_IOWAIT | (task->flags & PF_KTHREAD ? SLEEP_OF_KERNEL_THREAD : 0);
	__u32 call = call_of(task);
#ifdef __NR_vfork
	if (call == __NR_vfork)
		return NO_SLEEP;
#endif
	if (call == __NR_clone || call == __NR_clone3)
		return NO_SLEEP;
	if (call == __NR_ioctl) {
		__u32 command = read_word(registers_of(task) + SAVED_ARGUMENT_1 * sizeof(__u64));
		return command == FIFREEZE || command == DM_DEV_SUSPEND ? SLEEP_MAY_FREEZE : 0;
	}
	return task->flags & PF_KTHREAD ? SLEEP_OF_KERNEL_THREAD : 0;
}

INLINE __u64 switches_of(struct task_struct *task)
{
	return LOAD(task, nvcsw) + LOAD(task, nivcsw);
}

/* A wakeup can come before the switch that it undoes, which then leaves a start with no end. */
INLINE bool is_still_asleep(const struct sleeper_state *state, struct task_struct *task)
{
	return state->asleep_ns && state->switches == switches_of(task) && !is_on_cpu(task);
}

/* It is the one tracepoint that says whose pages a thread such as jbd2 is waiting for. */
TASK_PROBE("raw_tp/folio_wait_writeback,wait_on_page_writeback", wait_for_folio)
{
	struct inode *inode = READ(AS(address_space, arguments[1]), host);
	struct inode_place place = place_of((__u64)inode);
	if ((READ(inode, i_mode) & S_IFMT) != S_IFREG || !inode_is_watched(&place))
		return;
	struct sleeper_state *state = sleeper_of(bpf_get_current_task());
	if (state) {
		state->written_inode = (__u64)inode;
		state->written_ns = bpf_ktime_get_ns();
	}
}

INLINE void find_used_file(struct used_file *used, const struct sleeper_state *state, __u64 task,
			   __u64 registers)
{
	if (state->flags & SLEEP_IN_IOWAIT && state->asleep_ns - state->written_ns < FRESH_NS)
		used->opened.inode = state->written_inode;
	else if (!(state->flags & SLEEP_FOR_EVENTS) &&
		 !(used->opened.file = file_in_use(task, registers)))
		used->opened.inode = inode_of_lookup(task);
	place_used_file(used);
}

/* For a sleep that follows no bio of its own. Returns the inode if its disk is recorded. */
TAKES_POINTER __u64 examine_sleep(struct sleeper_state *state)
{
	struct task_struct *task = current_task();
	struct used_file used = { 0 };
	if (!state)
		return 0;
	find_used_file(&used, state, address_of(task), registers_of(task));
	state->disk = used.disk;
	if (!used.is_recorded)
		return 0;
	return used.is_raw ? raw_file(device_of_inode(used.opened.inode)) : used.opened.inode;
}

/* Only the thread itself can read its command line, and one that concerns no disk gets no name. */
INLINE void name_sleeper(struct sleeper_state *state, struct task_struct *task)
{
	__u64 inode = state->flags & SLEEP_FOR_EVENTS ? 0 : examine_sleep(state);
	if (inode || (settings.watch_all && state->flags & SLEEP_IN_IOWAIT)) {
		state->flags |= SLEEP_ON_RECORDED;
		state->active_ns = state->asleep_ns;
		state->work = work_id(task);
	}
	if (!inode && !state->actor && (!settings.watch_all || state->flags & SLEEP_FOR_EVENTS))
		return;
	set_actor(state, current_actor());
	state->flags |= SLEEP_IS_NAMED;
	if (inode && state->flags & SLEEP_IN_IOWAIT) {
		state->used_inode = inode;
		note_file_user(inode, state->actor, state->asleep_ns);
	}
}

VERIFIED_ONCE int forget_sleeper(__u64 task)
{
	int slot = find_sleeper(task);
	close_short_waits(sleeper_at(slot));
	release_sleeper(slot);
	return 0;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(wait_switch, bool preempted, struct task_struct *task)
{
	__u32 task_state = state_of(task);
	if (preempted || !settings.recording)
		return 0;
	if (task_state & TASK_DEAD)
		return forget_sleeper(address_of(task));
	int flags = kind_of_sleep(task, task_state);
	if (flags == NO_SLEEP)
		return 0;
	struct sleeper_state *state = sleeper_of(address_of(task));
	if (!state) {
		count_loss(LOSS_WAITS);
		return 0;
	}
	state->switches = switches_of(task);
	state->asleep_ns = bpf_ktime_get_ns();
	state->flags = flags | (state->met_suspended ? SLEEP_ON_SUSPENDED : 0);
	if (state->asleep_ns - state->active_ns >
	    (flags & SLEEP_FOR_EVENTS ? FRESH_FOR_EVENTS_NS : FRESH_NS))
		state->has_queued = false;
	if (state->has_queued && flags & (SLEEP_IN_IOWAIT | SLEEP_FOR_EVENTS))
		state->flags |= SLEEP_IS_NAMED | (flags & SLEEP_IN_IOWAIT ? SLEEP_ON_RECORDED : 0);
	else
		name_sleeper(state, task);
	if (task->flags & PF_WQ_WORKER)
		state->sleep_work = current_work_id();
	if (stack_mode >= STACKS_FP)
		state->ticket = state->flags & SLEEP_IS_NAMED && !(flags & SLEEP_OF_KERNEL_THREAD) ?
					current_stack(ctx) :
					0;
	return 0;
}

/* A wait that is being described. The stack has no room for it. */
struct wait_draft {
	struct wait_facts facts;
	struct used_file used; /* the sleeper's, and then the waker's */
};

/* Returns whether it may concern a recorded disk, as far as the thread itself shows. */
TAKES_POINTER int describe_sleep(struct wait_draft *draft, struct sleeper_state *state, __u64 task,
				 __u64 registers)
{
	if (!draft || !state)
		return false;
	struct wait_facts *facts = &draft->facts;
	struct used_file *used = &draft->used;
	find_used_file(used, state, task, registers);
	facts->disk = used->disk;
	facts->volume = used->volume;
	if (used->is_recorded || state->has_queued)
		facts->flags |= SLEEP_ON_RECORDED;
	return facts->flags & SLEEP_ON_RECORDED || settings.watch_all || !used->opened.inode;
}

INLINE void begin_draft(struct wait_draft *draft, const struct sleeper_state *state)
{
	struct wait_facts *facts = &draft->facts;
	__builtin_memset(draft, 0, sizeof(*draft));
	facts->type = RECORD_WAIT;
	facts->flags = state->flags;
	facts->ticket = state->ticket;
	facts->start_ns = state->asleep_ns;
	facts->queued_disk = state->has_queued ? state->disk : 0;
	facts->work = state->sleep_work;
}

INLINE void send_wait(const struct wait_facts *facts, struct task_struct *task, void *context)
{
	__u32 index = this_cpus_ring();
	void *ring = bpf_map_lookup_elem(&io_rings, &index);
	struct wait_record *record = reserve_wait(ring, sizeof(*record));
	if (!record) {
		count_loss(LOSS_WAITS);
		return;
	}
	record->facts = *facts;
	/* After reserving, as in send_completion(). */
	record->facts.end_ns = bpf_ktime_get_ns();
	record->sleeper_bytes =
		bpf_get_task_stack(task, record->sleeper_frames, sizeof(record->sleeper_frames), 0);
	record->waker_bytes = 0;
	/* Another interrupt may wake it just after a completion, which only the stack shows. */
	if (facts->waker || facts->completion_ns || facts->flags & SLEEP_FOR_EVENTS)
		record->waker_bytes = bpf_get_stack(context, record->waker_frames,
						    sizeof(record->waker_frames), 0);
	bool fills_ring = bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) - settings.wake_bytes <
			  2 * sizeof(*record);
	bpf_ringbuf_submit(record, fills_ring ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

/* Where the sleeper's call names no file, the waker's work tells which disk it was. */
TAKES_POINTER int describe_waker(struct wait_draft *draft, bool is_wanted)
{
	struct task_struct *task = current_task();
	if (!draft)
		return false;
	struct wait_facts *facts = &draft->facts;
	struct used_file *used = &draft->used;
	*used = (struct used_file){ 0 };
	if (!(facts->flags & WAKER_IS_IN_NO_CALL))
		used->opened.file = file_in_use(address_of(task), registers_of(task));
	place_used_file(used);
	const struct sleeper_state *state = sleeper_at(find_sleeper(address_of(task)));
	bool was_active =
		state && state->active_ns >= facts->start_ns && state->work == facts->waker_work;
	if (!is_wanted && !used->is_recorded && !was_active)
		return false;
	if (!facts->disk && !facts->volume) {
		facts->disk = used->is_recorded ? used->disk : was_active ? state->disk : 0;
		facts->volume = used->volume;
	}
	return true;
}

/* The completion that the current CPU is in the middle of, or NULL. */
INLINE const struct last_completion *waking_completion(const struct sleeper_state *state,
						       __u64 stack_address, __u64 now_ns)
{
	const struct last_completion *last = this_cpus_completion();
	if (!last || !(state->flags & (SLEEP_IN_IOWAIT | SLEEP_FOR_EVENTS)) ||
	    last->time_ns < state->asleep_ns ||
	    now_ns - last->time_ns >
		    (state->flags & SLEEP_FOR_EVENTS ? PAUSED_COMPLETION_NS : COMPLETION_NS))
		return NULL;
	__u64 deeper_bytes = last->stack_address - stack_address + MAX_SHALLOWER_BYTES;
	return deeper_bytes < MAX_SHALLOWER_BYTES + MAX_DEEPER_BYTES ? last : NULL;
}

/* An interrupt runs on a stack of its own, unless it came from user mode. */
INLINE bool is_on_own_stack(struct task_struct *task, __u64 stack_address)
{
	return stack_address > address_of(LOAD(task, stack)) && stack_address < registers_of(task);
}

struct waking_cpu {
	struct wait_draft draft;
	__u64 burst, burst_count;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct waking_cpu);
} waking_cpus SEC(".maps");

/* NULL late in a burst, which lasts until a tick, a switch or another completion. */
INLINE struct wait_draft *take_draft(const struct last_completion *completion)
{
	__u32 zero = 0;
	struct waking_cpu *cpu = bpf_map_lookup_elem(&waking_cpus, &zero);
	struct task_struct *waker = current_task();
	__u64 burst = mix(mix(mix(bpf_jiffies64(), address_of(waker)), switches_of(waker)),
			  completion ? completion->time_ns : 0);
	if (cpu && cpu->burst != burst) {
		cpu->burst = burst;
		cpu->burst_count = 0;
	}
	return cpu && cpu->burst_count++ < MAX_BURST_WAITS ? &cpu->draft : NULL;
}

INLINE void end_long_sleep(__u64 *arguments, struct wait_draft *draft, struct sleeper_state *state,
			   const struct last_completion *completion)
{
	struct task_struct *task = (void *)arguments[0], *current = current_task();
	struct wait_facts *facts = &draft->facts;
	begin_draft(draft, state);
	if (!describe_sleep(draft, state, address_of(task), registers_of(task)))
		return;
	facts->file = name_used_file(&draft->used, viewer_of(task));
	bool is_wanted = facts->flags & (SLEEP_ON_RECORDED | SLEEP_MAY_FREEZE) ||
			 (settings.watch_all && !(facts->flags & SLEEP_FOR_EVENTS));
	if (completion) {
		facts->completion_ns = completion->time_ns;
		facts->completion_disk = completion->disk;
		is_wanted = true;
	} else if (is_on_own_stack(current, address_of(arguments))) {
		if (LOAD(current, flags) & PF_KTHREAD)
			facts->flags |= WAKER_IS_KERNEL_THREAD;
		else if (!(LOAD(current, flags) & PF_IO_WORKER) && call_of(current) == NO_CALL)
			facts->flags |= WAKER_IS_IN_NO_CALL;
		facts->waker_work = work_id(current);
		is_wanted = describe_waker(draft, is_wanted);
		facts->waker_file = name_used_file(&draft->used, viewer_of(current));
		if (is_wanted)
			facts->waker = facts->flags & WAKER_IS_IN_NO_CALL ? known_actor(current) :
									    current_actor();
	}
	if (!is_wanted)
		return;
	if (!(state->flags & SLEEP_IS_NAMED))
		set_actor(state, actor_of(task));
	facts->actor = state->actor;
	facts->tid = task->pid;
	facts->waker_tid = facts->waker ? LOAD(current, pid) : 0;
	send_wait(facts, task, arguments);
}

INLINE bool is_woken_by_worker(void)
{
	return LOAD(current_task(), flags) & (PF_WQ_WORKER | PF_IO_WORKER);
}

/* A sleep for events counts if a disk ended it, directly or through a worker. */
INLINE bool short_sleep_counts(const struct sleeper_state *state,
			       const struct last_completion *completion)
{
	if (!(state->flags & SLEEP_FOR_EVENTS))
		return state->flags & SLEEP_ON_RECORDED || (completion && state->actor);
	if (completion)
		return completion->process == ACTOR_PROCESS(state->actor) || !state->actor;
	return state->has_queued && is_woken_by_worker();
}

INLINE void add_short_sleep(struct sleeper_state *state, __u32 disk, __u64 slept_ns)
{
	if (!state->short_sum) {
		state->short_from_ns = state->asleep_ns;
		state->short_disk = disk;
	} else if (state->short_disk != disk) {
		state->short_disk = 0;
	}
	ATOMIC_ADD(&state->short_sum, 1ULL << SHORT_COUNT_SHIFT | slept_ns);
	if (state->short_sum >> SHORT_COUNT_SHIFT > MAX_SHORT_COUNT)
		close_short_waits(state);
}

SEC("tp_btf/sched_waking")
int BPF_PROG(wait_waking, struct task_struct *task)
{
	if ((!is_uninterruptible(state_of(task)) && !may_sleep_for_events(task)) ||
	    !settings.recording)
		return 0;
	int slot = find_sleeper(address_of(task));
	struct sleeper_state *state = sleeper_at(slot);
	if (!state || !state->asleep_ns)
		return 0;
	__u64 now_ns = bpf_ktime_get_ns(), slept_ns = now_ns - state->asleep_ns;
	const struct last_completion *completion =
		waking_completion(state, address_of(ctx), now_ns);
	if (!is_still_asleep(state, task) || (__s64)slept_ns < 0) {
		state->asleep_ns = 0;
		return 0;
	}
	bool is_long = slept_ns >= wait_threshold_ns || state->flags & SLEEP_MAY_FREEZE;
	struct wait_draft *draft = is_long ? take_draft(completion) : NULL;
	if (draft) {
		end_long_sleep((void *)ctx, draft, state, completion);
	} else if (short_sleep_counts(state, completion) && slept_ns < SHORT_TIME_MASK / 2) {
		if (is_long)
			count_loss(LOSS_WAITS);
		if (!(state->flags & SLEEP_IS_NAMED))
			set_actor(state, actor_of(task));
		add_short_sleep(state, completion ? completion->disk : state->disk, slept_ns);
	}
	state->asleep_ns = 0;
	state->met_suspended = false;
	state->written_ns = 0;
	/* A sleep for events that timed out still has its I/O in flight. */
	if (!(state->flags & SLEEP_FOR_EVENTS) || completion || is_woken_by_worker())
		state->has_queued = false;
	if (!state->actor)
		release_sleeper(slot);
	return 0;
}

/* A writer that holds an inode's lock leaves its address there. */
INLINE void find_inode_owner(struct wait_facts *facts, struct inode *inode, __u64 task)
{
	if (!inode || !bpf_core_field_exists(inode->i_rwsem.owner))
		return;
	__u64 owner = READ(inode, i_rwsem.owner.counter);
	const struct sleeper_state *state =
		owner & RWSEM_READER_OWNED ? NULL : sleeper_at(find_sleeper(owner & ~7ULL));
	if (state && (owner & ~7ULL) != task) {
		facts->flags |= WAKER_OWNS_INODE;
		facts->waker = state->actor;
		facts->waker_tid = READ(AS(task_struct, owner & ~7ULL), pid);
		facts->waker_file = facts->file;
	}
}

struct sleeper_search sleeper_search;
/* Too large for the stack. The daemon makes one pass at a time. */
static struct wait_draft unfinished_draft;
static struct wait_record unfinished_wait;

INLINE void note_early_sleeper(struct task_struct *task)
{
	int flags = kind_of_sleep(task, state_of(task));
	if (flags == NO_SLEEP || flags & SLEEP_FOR_EVENTS || find_sleeper(address_of(task)) >= 0)
		return;
	struct sleeper_state *state = sleeper_at(add_sleeper(address_of(task)));
	if (state) {
		state->flags = flags | SLEEP_BEFORE_START;
		state->switches = switches_of(task);
		state->asleep_ns = sleeper_search.start_ns;
	}
}

/* The daemon runs this over all threads: at the start, and for those that have not woken. */
SEC("iter/task")
int wait_visit_thread(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	if (!task || !state_of(task))
		return 0;
	if (sleeper_search.start_ns) {
		note_early_sleeper(task);
		return 0;
	}
	struct sleeper_state *state = sleeper_at(find_sleeper(address_of(task)));
	if (!state || !is_still_asleep(state, task) || state->asleep_ns >= sleeper_search.before_ns)
		return 0;
	struct wait_record *record = &unfinished_wait;
	struct wait_draft *draft = &unfinished_draft;
	struct wait_facts *facts = &draft->facts;
	begin_draft(draft, state);
	describe_sleep(draft, state, address_of(task), registers_of(task));
	facts->file = name_used_file(&draft->used, viewer_of(task));
	if (!(facts->flags & SLEEP_ON_RECORDED) &&
	    (!settings.watch_all || facts->flags & SLEEP_FOR_EVENTS))
		return 0;
	if (!(facts->flags & (SLEEP_IN_IOWAIT | SLEEP_FOR_EVENTS)))
		find_inode_owner(facts, AS(inode, draft->used.opened.inode), address_of(task));
	facts->actor = facts->flags & SLEEP_IS_NAMED ? state->actor : actor_of(task);
	facts->tid = task->pid;
	record->facts = *facts;
	record->sleeper_bytes =
		bpf_get_task_stack(task, record->sleeper_frames, sizeof(record->sleeper_frames), 0);
	/* If it has woken meanwhile, its waker has sent it. */
	if (facts->start_ns && state->asleep_ns == facts->start_ns)
		bpf_seq_write(context->meta->seq, record, sizeof(*record));
	return 0;
}
