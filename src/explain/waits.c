#include "explain/waits.h"

#define LARGE_BYTES (64 * KIB)

struct open_wait {
	int64_t init_ns, end_ns;
	enum wait_class group;
};

/* Completions of one process that follow each other on a disk, and may yet prove crowded. */
struct run {
	uint32_t process;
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

/* What began after a completion was alone. The rest is crowded if that was another's. */
static void settle_run(struct waits *waits, uint16_t disk, int64_t completion_ns, bool is_foreign)
{
	struct run *run = &waits->runs[disk];
	struct waiter *waiter = &waits->waiters[run->process];
	size_t kept = 0;
	vector_for_each(wait, &run->open) {
		if (wait->init_ns >= completion_ns)
			add_latency(waiter->alone, wait);
		else if (is_foreign)
			add_crowded(waiter, disk, wait);
		else
			run->open.items[kept++] = *wait;
	}
	run->open.count = kept;
}

static struct error *open_wait(struct waits *waits, const struct io *io)
{
	struct run *run = &waits->runs[io->role.disk];
	if (run->open.count == run->open.capacity) {
		settle_run(waits, io->role.disk, io->end_ns, false);
		TRY(vector_reserve(&run->open, 2 * run->open.count + 64));
	}
	bool is_large = io->size_bytes > LARGE_BYTES;
	enum wait_class group = io->role.io_type == IO_READ  ? SMALL_READS + is_large :
				io->role.io_type == IO_WRITE ? SMALL_WRITES + is_large :
							       COMMANDS;
	return vector_push(&run->open, (struct open_wait){ io->init_ns, io->end_ns, group });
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
		waiter->long_pause_count += length_ns >= LEAST_PAUSE_NS;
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
	waiter->count += io->is_counted;
	waiter->waited_ns += MAX(MIN(io->end_ns, waiter->first_ns) - io->init_ns, 0);
	waiter->first_ns = MIN(waiter->first_ns, io->init_ns);
	waiter->slowest_ns = MAX(waiter->slowest_ns, io_wait_ns(io));
	if (!io->is_counted)
		return;
	waiter->io_time_ns += io_wait_ns(io);
	if (known(io->queue_ns)) {
		waiter->queue_ns += io->queue_ns;
		waiter->device_ns += io_wait_ns(io) - io->queue_ns;
	}
}

static struct error *note_if_slowest(struct waits *waits, const struct io *io)
{
	size_t at = waits->slowest.count;
	if (at == MOST_SLOWEST && io_wait_ns(io) < io_wait_ns(&waits->slowest.items[at - 1]))
		return NULL;
	for (; at && io_wait_ns(&waits->slowest.items[at - 1]) <= io_wait_ns(io); at--) {
		if (waits->slowest.items[at - 1].id == io->id)
			return NULL;
	}
	TRY(vector_reserve(&waits->slowest, MOST_SLOWEST + 1));
	struct io *slot = &waits->slowest.items[at];
	memmove(slot + 1, slot, (waits->slowest.count - at) * sizeof(*slot));
	*slot = *io;
	waits->slowest.count = MIN(waits->slowest.count + 1, MOST_SLOWEST);
	return NULL;
}

struct error *waits_take(void *state, const struct io *io)
{
	struct waits *waits = state;
	const struct role *role = &io->role;
	struct run *run = &waits->runs[role->disk];
	if (run->process != role->process) {
		settle_run(waits, role->disk, io->end_ns, true);
		run->process = role->process;
	}
	waits->longest_ns = MAX(waits->longest_ns, io_wait_ns(io));
	if (!role->is_awaited)
		return NULL;
	note_pause(&waits->waiters[role->process], io);
	waits->has_unselected |= !io->is_selected;
	/* Of one whose completion was missed, only a moment is known. */
	bool is_timed = known(io->init_ns) && (role->is_completed || io->busy_ns);
	if (!io->is_selected || !is_timed)
		return NULL;
	waits->count += io->is_counted;
	waits->slow_count += io->is_counted && io_wait_ns(io) >= SLOW_NS;
	waits->issued_count += known(io->queue_ns);
	add_wait(&waits->waiters[role->process], io);
	TRY(note_if_slowest(waits, io));
	return io->is_counted ? open_wait(waits, io) : NULL;
}

void waits_finish(struct waits *waits)
{
	for (size_t disk = 0; disk < waits->inquiry->roles.disks.count; disk++)
		settle_run(waits, disk, INT64_MIN, false);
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
