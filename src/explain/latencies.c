#include "explain/latencies.h"

#define LARGE_BYTES (64 * KIB)

struct open_wait {
	int64_t id, init_ns, end_ns;
	uint32_t process;
	enum wait_class group;
};

/* Completions of one process that follow each other on a disk, and may yet prove crowded. */
struct run {
	uint32_t process;
	bool has_others; /* waits of other processes, whose parts were in the same request */
	VECTOR(struct open_wait) open;
};

/* The earlier wins a tie. */
static int compare_slowest(const void *left, const void *right, void *context)
{
	const struct io *a = left, *b = right;
	(void)context;
	return io_wait_ns(a) != io_wait_ns(b) ? COMPARE(io_wait_ns(b), io_wait_ns(a)) :
						COMPARE(a->id, b->id);
}

void stalls_begin(void *state)
{
	struct stalls *stalls = state;
	struct explanation *explanation = stalls->explanation;
	stalls->waiters =
		topic_array(explanation, explanation->names.processes.count, sizeof(struct waiter));
	stalls->runs = topic_array(explanation, explanation->names.disks.count, sizeof(struct run));
	stalls->slowest =
		(struct top_n){ .item_size = sizeof(struct io), MAX_SLOWEST, compare_slowest };
}

static void add_latency(struct latencies *latencies, const struct open_wait *wait)
{
	latencies[wait->group].count++;
	latencies[wait->group].sum_ns += wait->end_ns - wait->init_ns;
}

static void add_crowded(struct waiter *waiter, uint16_t disk, const struct open_wait *wait)
{
	bool is_first = !waiter->worst_crowded_ns;
	add_latency(waiter->crowded, wait);
	waiter->crowded_from_ns =
		is_first ? wait->init_ns : MIN(waiter->crowded_from_ns, wait->init_ns);
	waiter->crowded_to_ns = is_first ? wait->end_ns : MAX(waiter->crowded_to_ns, wait->end_ns);
	if (wait->end_ns - wait->init_ns > waiter->worst_crowded_ns) {
		waiter->worst_crowded_ns = wait->end_ns - wait->init_ns;
		waiter->worst_crowded_end_ns = wait->end_ns;
		waiter->crowded_disk = disk;
	}
}

/*
 * What began after a completion was alone. The rest is crowded if that was another process's, and
 * of another request. With no `io`, all that is left was alone.
 */
static void settle_run(struct stalls *stalls, uint16_t disk, const struct io *io)
{
	struct run *run = &stalls->runs[disk];
	size_t kept = 0;
	run->has_others = false;
	vector_for_each(wait, &run->open) {
		struct waiter *waiter = &stalls->waiters[wait->process];
		if (!io || wait->init_ns >= io->end_ns) {
			add_latency(waiter->alone, wait);
		} else if (wait->process != io->context.process && wait->id != io->id) {
			add_crowded(waiter, disk, wait);
		} else {
			run->has_others |= wait->process != io->context.process;
			run->open.items[kept++] = *wait;
		}
	}
	run->open.count = kept;
}

static struct error *open_wait(struct stalls *stalls, const struct io *io)
{
	struct run *run = &stalls->runs[io->context.disk];
	if (run->open.count == run->open.capacity) {
		settle_run(stalls, io->context.disk, io);
		TRY(vector_reserve(&run->open, 2 * run->open.count + 64));
	}
	bool is_large = io->size_bytes > LARGE_BYTES;
	enum wait_class group = io->context.io_type == IO_READ	  ? SMALL_READS + is_large :
				io->context.io_type == IO_WRITE	  ? SMALL_WRITES + is_large :
				io->context.io_type == IO_DISCARD ? DISCARDS :
								    COMMANDS;
	return vector_push(&run->open, (struct open_wait){ io->id, io->init_ns, io->end_ns,
							   io->context.process, group });
}

/* Time in a volume above the disk is no pause. */
static void note_pause(struct waiter *waiter, const struct io *io)
{
	int64_t start_ns = io_start_ns(io) - io->volume_ns;
	struct pause *longest = &waiter->longest_pause;
	if (waiter->any_count) {
		int64_t length_ns = waiter->any_first_ns - io->end_ns;
		int64_t longest_ns = longest->to_ns - longest->from_ns;
		waiter->second_pause_ns = MAX(waiter->second_pause_ns, MIN(length_ns, longest_ns));
		waiter->long_pause_count += length_ns >= MIN_PAUSE_NS;
		if (length_ns > longest_ns)
			*longest = (struct pause){ io->end_ns, waiter->any_first_ns,
						   waiter->any_count, waiter->any_first_disk };
	} else {
		waiter->any_last_ns = io->end_ns;
	}
	if (!waiter->any_count++ || start_ns < waiter->any_first_ns) {
		waiter->any_first_ns = start_ns;
		waiter->any_first_disk = io->context.disk;
	}
}

static void add_wait(struct waiter *waiter, const struct io *io)
{
	if (!waiter->last_ns)
		waiter->first_ns = waiter->last_ns = io->end_ns;
	waiter->count++;
	waiter->waited_ns += MAX(MIN(io->end_ns, waiter->first_ns) - io->init_ns, 0);
	waiter->first_ns = MIN(waiter->first_ns, io->init_ns);
	waiter->slowest_ns = MAX(waiter->slowest_ns, io_wait_ns(io));
	waiter->io_time_ns += io_wait_ns(io);
	if (known(io->queue_ns)) {
		waiter->queue_ns += io->queue_ns;
		waiter->device_ns += io_wait_ns(io) - io->queue_ns;
	}
}

struct error *stalls_take(void *state, const struct io *io)
{
	struct stalls *stalls = state;
	const struct io_context *context = &io->context;
	struct run *run = &stalls->runs[context->disk];
	if (run->process != context->process || run->has_others) {
		settle_run(stalls, context->disk, io);
		run->process = context->process;
	}
	stalls->longest_ns = MAX(stalls->longest_ns, io_wait_ns(io));
	if (!context->is_awaited)
		return NULL;
	struct waiter *waiter = &stalls->waiters[context->process];
	if (is_new_request(&waiter->any_last_id, io))
		note_pause(waiter, io);
	stalls->has_unselected |= !io->is_selected;
	/* Of one whose completion was missed, only a moment is known. */
	bool is_timed = known(io->init_ns) && (context->is_completed || io->busy_ns);
	stalls->has_untimed |= io->is_selected && !is_timed;
	if (!io->is_selected || !is_timed)
		return NULL;
	if (is_new_request(&stalls->last_id, io)) {
		stalls->count++;
		stalls->slow_count += io_wait_ns(io) >= SLOW_NS;
		stalls->issued_count += known(io->queue_ns);
		TRY(top_n_offer(&stalls->slowest, io));
	}
	if (!is_new_request(&waiter->last_id, io))
		return NULL;
	add_wait(waiter, io);
	return open_wait(stalls, io);
}

void stalls_finish(struct stalls *stalls)
{
	for (size_t disk = 0; disk < stalls->explanation->names.disks.count; disk++)
		settle_run(stalls, disk, NULL);
	top_n_sort(&stalls->slowest);
}

void stalls_release(void *state)
{
	struct stalls *stalls = state;
	for (size_t disk = 0; stalls->runs && disk < stalls->explanation->names.disks.count; disk++)
		vector_free(&stalls->runs[disk].open);
	vector_free(&stalls->slowest);
}

struct latencies latencies_total(const struct latencies *by_class)
{
	struct latencies total = { 0 };
	for (int group = 0; group < WAIT_CLASS_COUNT; group++) {
		total.count += by_class[group].count;
		total.sum_ns += by_class[group].sum_ns;
	}
	return total;
}
