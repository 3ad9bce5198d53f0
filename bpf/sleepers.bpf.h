/* The table of threads that may wait for storage, and what the block layer's probes tell it. */
#pragma once

#include "devices.bpf.h"
#include "tables.bpf.h"
#include "wait_records.h"

const volatile bool records_waits;
const volatile __u64 wait_threshold_ns;

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, SLEEPER_BUCKETS);
	__type(key, __u32);
	__type(value, struct sleeper_bucket);
} sleepers SEC(".maps");

DEFINE_TABLE(sleeper, sleepers, SLEEPER_BUCKETS)

VERIFIED_ONCE int add_sleeper(__u64 task)
{
	int slot = claim_sleeper(task);
	struct sleeper_state *state = sleeper_at(slot);
	if (state)
		__builtin_memset(state, 0, sizeof(*state));
	return slot;
}

/* NULL if the table is full. */
INLINE struct sleeper_state *sleeper_of(__u64 task)
{
	int slot = find_sleeper(task);
	return sleeper_at(slot >= 0 ? slot : add_sleeper(task));
}

/* A quarter of each ring is left to disk I/O, which other rows must not push out. */
INLINE void *reserve_wait(void *ring, const __u64 size)
{
	void *record = NULL;
	if (ring && bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) < settings.max_call_bytes)
		record = bpf_ringbuf_reserve(ring, size, 0);
	return record;
}

/* The daemon and the thread may both try at once. */
INLINE __u64 take_short_sum(struct sleeper_state *state)
{
	if (BASIC_PROBES && !take_word(&state->is_clearing, 1))
		return 0;
	__u64 sum = clear_word(&state->short_sum);
	if (BASIC_PROBES)
		release_word(&state->is_clearing);
	return sum;
}

/* With no room in the ring the sum stays, and grows. */
TAKES_POINTER int send_short_waits(struct sleeper_state *state)
{
	__u32 index = this_cpus_ring();
	void *ring = state && state->short_sum ? bpf_map_lookup_elem(&io_rings, &index) : NULL;
	struct short_waits_record *record = reserve_wait(ring, sizeof(*record));
	if (!record)
		return 0;
	record->type = RECORD_SHORT_WAITS;
	record->is_kernel_thread = state->flags & SLEEP_OF_KERNEL_THREAD;
	record->disk = state->short_disk;
	record->actor = state->actor;
	record->start_ns = state->short_from_ns;
	record->sum = take_short_sum(state);
	record->end_ns = bpf_ktime_get_ns();
	bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
	return 0;
}

/* For a thread that is ending, or that has another name from now on. */
TAKES_POINTER int close_short_waits(struct sleeper_state *state)
{
	send_short_waits(state);
	if (state && take_short_sum(state))
		count_loss(LOSS_WAITS);
	return 0;
}

/* A sum goes on through a change of title, which a database may make for each statement. */
INLINE void set_actor(struct sleeper_state *state, __u64 actor)
{
	if (state->actor != actor && state->short_sum &&
	    (!ACTOR_THREAD(actor) ||
	     !is_same_thread(ACTOR_THREAD(state->actor), ACTOR_THREAD(actor))))
		close_short_waits(state);
	state->actor = actor;
}

/* Never attached: the daemon runs it, for a slot that has a sum. */
SEC("raw_tp")
int wait_send_sum(__u64 *arguments)
{
	return send_short_waits(sleeper_at(arguments[0]));
}

/* A worker may run one work item after another for different people. */
VERIFIED_ONCE __u32 current_work_id(void)
{
	struct work_item work = current_work();
	return work.function ? mix(work.address, work.function) >> 32 | 1 : 0;
}

INLINE __u32 work_id(struct task_struct *current)
{
	return LOAD(current, flags) & PF_WQ_WORKER ? current_work_id() : 0;
}

VERIFIED_ONCE int is_suspended(__u64 address)
{
	struct gendisk *disk = AS(gendisk, address);
	__u32 name = 0;
	BPF_CORE_READ_INTO(&name, disk, disk_name);
	return is_mapped_device(name) &&
	       READ_LAYOUT(__u64, READ(disk, private_data), dm_flags) & DMF_BLOCK_IO_FOR_SUSPEND;
}

INLINE void note_queued_bio(struct sleeper_state *state, const struct bio_state *bio, __u64 disk)
{
	state->active_ns = bio->init_ns;
	state->disk = bio->role == ROLE_VOLUME ? 0 : bio->device;
	if (bio->role == ROLE_VOLUME && is_suspended(disk))
		state->met_suspended = true;
}

/* The request that this CPU completed last. Whoever it wakes in passing was waiting for that. */
struct last_completion {
	__u64 time_ns; /* 0 if its disk is not recorded */
	__u64 stack_address;
	__u32 disk, process;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct last_completion);
} last_completions SEC(".maps");

INLINE struct last_completion *this_cpus_completion(void)
{
	__u32 zero = 0;
	return bpf_map_lookup_elem(&last_completions, &zero);
}

/* A tracepoint's arguments lie on the stack of whatever ran it. `record` may be NULL. */
INLINE void note_completion(const __u64 *arguments, const struct io_record *record)
{
	struct last_completion *last = records_waits ? this_cpus_completion() : NULL;
	if (last && record)
		*last = (struct last_completion){ record->complete_ns, address_of(arguments),
						  record->disk, record->origin.process };
	else if (last)
		last->time_ns = 0;
}
