#include "explain/waits.h"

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

struct error *waits_begin(void *state)
{
	struct waits *waits = state;
	const struct roles *roles = &waits->inquiry->roles;
	waits->waiters = calloc(roles->processes.count, sizeof(*waits->waiters));
	waits->runs = calloc(roles->disks.count, sizeof(*waits->runs));
	return waits->waiters && waits->runs ? NULL : error_no_memory();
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
static void settle_run(struct waits *waits, uint16_t disk, const struct io *io)
{
	struct run *run = &waits->runs[disk];
	size_t kept = 0;
	run->has_others = false;
	vector_for_each(wait, &run->open) {
		struct waiter *waiter = &waits->waiters[wait->process];
		if (!io || wait->init_ns >= io->end_ns) {
			add_latency(waiter->alone, wait);
		} else if (wait->process != io->role.process && wait->id != io->id) {
			add_crowded(waiter, disk, wait);
		} else {
			run->has_others |= wait->process != io->role.process;
			run->open.items[kept++] = *wait;
		}
	}
	run->open.count = kept;
}

static struct error *open_wait(struct waits *waits, const struct io *io)
{
	struct run *run = &waits->runs[io->role.disk];
	if (run->open.count == run->open.capacity) {
		settle_run(waits, io->role.disk, io);
		TRY(vector_reserve(&run->open, 2 * run->open.count + 64));
	}
	bool is_large = io->size_bytes > LARGE_BYTES;
	enum wait_class group = io->role.io_type == IO_READ    ? SMALL_READS + is_large :
				io->role.io_type == IO_WRITE   ? SMALL_WRITES + is_large :
				io->role.io_type == IO_DISCARD ? DISCARDS :
								 COMMANDS;
	return vector_push(&run->open, (struct open_wait){ io->id, io->init_ns, io->end_ns,
							   io->role.process, group });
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
		waiter->any_first_disk = io->role.disk;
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

static struct error *note_if_slowest(struct waits *waits, const struct io *io)
{
	size_t at = waits->slowest.count;
	if (at == MAX_SLOWEST && io_wait_ns(io) < io_wait_ns(&waits->slowest.items[at - 1]))
		return NULL;
	while (at && io_wait_ns(&waits->slowest.items[at - 1]) <= io_wait_ns(io))
		at--;
	TRY(vector_reserve(&waits->slowest, MAX_SLOWEST + 1));
	struct io *slot = &waits->slowest.items[at];
	memmove(slot + 1, slot, (waits->slowest.count - at) * sizeof(*slot));
	*slot = *io;
	waits->slowest.count = MIN(waits->slowest.count + 1, MAX_SLOWEST);
	return NULL;
}

struct error *waits_take(void *state, const struct io *io)
{
	struct waits *waits = state;
	const struct role *role = &io->role;
	struct run *run = &waits->runs[role->disk];
	if (run->process != role->process || run->has_others) {
		settle_run(waits, role->disk, io);
		run->process = role->process;
	}
	waits->longest_ns = MAX(waits->longest_ns, io_wait_ns(io));
	if (!role->is_awaited)
		return NULL;
	struct waiter *waiter = &waits->waiters[role->process];
	if (is_new_request(&waiter->any_last_id, io))
		note_pause(waiter, io);
	waits->has_unselected |= !io->is_selected;
	/* Of one whose completion was missed, only a moment is known. */
	bool is_timed = known(io->init_ns) && (role->is_completed || io->busy_ns);
	waits->has_untimed |= io->is_selected && !is_timed;
	if (!io->is_selected || !is_timed)
		return NULL;
	if (is_new_request(&waits->last_id, io)) {
		waits->count++;
		waits->slow_count += io_wait_ns(io) >= SLOW_NS;
		waits->issued_count += known(io->queue_ns);
		TRY(note_if_slowest(waits, io));
	}
	if (!is_new_request(&waiter->last_id, io))
		return NULL;
	add_wait(waiter, io);
	return open_wait(waits, io);
}

void waits_finish(struct waits *waits)
{
	for (size_t disk = 0; disk < waits->inquiry->roles.disks.count; disk++)
		settle_run(waits, disk, NULL);
}

void waits_release(void *state)
{
	struct waits *waits = state;
	for (size_t disk = 0; waits->runs && disk < waits->inquiry->roles.disks.count; disk++)
		vector_free(&waits->runs[disk].open);
	free(waits->runs);
	free(waits->waiters);
	vector_free(&waits->slowest);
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
