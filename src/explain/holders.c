#include "explain/holders.h"

struct search {
	const struct window *window;
	struct holders *holders;
	struct map holdings;
	/* The least init so far: of the waiter's requests, and of all. */
	int64_t waiting_from_ns, busy_from_ns;
};

/* The time that a request adds, within the window, to a union that reaches back to *from_ns. */
static int64_t extend(const struct window *window, int64_t *from_ns, const struct io *io)
{
	int64_t added_ns = MIN(MIN(io->end_ns, *from_ns), window->to_ns) -
			   MAX(io_start_ns(io), window->from_ns);
	*from_ns = MIN(*from_ns, io_start_ns(io));
	return MAX(added_ns, 0);
}

static struct error *take(void *target, const struct io *io)
{
	struct search *search = target;
	const struct window *window = search->window;
	struct holders *holders = search->holders;
	if (io->role.disk != window->disk || io_start_ns(io) > window->to_ns)
		return NULL;
	holders->busy_ns += extend(window, &search->busy_from_ns, io);
	if (io->end_ns > window->from_ns && io_start_ns(io) < window->to_ns)
		holders->slowest_ns = MAX(holders->slowest_ns, io->end_ns - io_start_ns(io));
	if (window->waiter != NO_PROCESS && io->role.process == window->waiter && io->is_selected &&
	    io->role.is_awaited)
		holders->waited_ns += extend(window, &search->waiting_from_ns, io);
	if (io->end_ns > window->to_ns || (window->io_id && io->id >= window->io_id))
		return NULL;
	struct holding *holding =
		map_put(&search->holdings, (uint32_t[]){ io->role.process, io->role.place }, NULL);
	if (!holding)
		return error_no_memory();
	holding->process = io->role.process;
	holding->place = io->role.place;
	holding->window_bytes += io->size_bytes;
	holding->written_bytes += io->role.io_type == IO_WRITE ? io->size_bytes : 0;
	int64_t within_ns = io->end_ns - MAX(search->waiting_from_ns, window->from_ns);
	if (within_ns < 0 || !io->role.is_completed)
		return NULL;
	holding->held_ns += MIN(io->service_ns, (int64_t)((double)within_ns * io->weight));
	holding->count += io->is_counted;
	holding->bytes += io->size_bytes;
	holding->jumped_count += io->is_counted && io->init_ns > search->waiting_from_ns;
	return NULL;
}

static int compare_holdings(const void *left, const void *right)
{
	const struct holding *a = left, *b = right;
	if (a->held_ns != b->held_ns)
		return COMPARE(b->held_ns, a->held_ns);
	return a->process != b->process ? COMPARE(a->process, b->process) :
					  COMPARE(a->place, b->place);
}

static struct error *gather(const struct map *holdings, struct holders *holders)
{
	AUTO_MAP struct map sums = MAP_OF(uint32_t, struct holding);
	for (size_t i = 0; i < holdings->count; i++) {
		const struct holding *holding = map_value_at(holdings, i);
		struct holding *sum = map_put(&sums, &holding->process, NULL);
		if (!sum)
			return error_no_memory();
		sum->process = holding->process;
		sum->held_ns += holding->held_ns;
		sum->count += holding->count;
		sum->bytes += holding->bytes;
		sum->jumped_count += holding->jumped_count;
		sum->window_bytes += holding->window_bytes;
		sum->written_bytes += holding->written_bytes;
		TRY(vector_push(&holders->places, *holding));
	}
	for (size_t i = 0; i < sums.count; i++)
		TRY(vector_push(&holders->processes, *(struct holding *)map_value_at(&sums, i)));
	vector_sort(&holders->places, compare_holdings);
	vector_sort(&holders->processes, compare_holdings);
	return NULL;
}

struct error *holders_find(struct inquiry *inquiry, const struct window *window,
			   struct holders *holders)
{
	bool is_one_wait = window->waiter == NO_PROCESS;
	struct search search = { window, holders, MAP_OF(uint32_t[2], struct holding),
				 is_one_wait ? window->from_ns : window->to_ns + 1, INT64_MAX };
	struct replay replay = { &inquiry->filters.list.items[0], &inquiry->roles,
				 .listeners = &(struct listener){ take, &search },
				 .listener_count = 1, .fields = BIT(IO_SERVICE) };
	struct trace *trace = replay.filter->source->trace;
	TRY(trace_find_time(trace, TABLE_DISK_IO, window->from_ns, &replay.first_id));
	TRY(trace_find_time(trace, TABLE_DISK_IO, window->to_ns + window->reach_ns + 1,
			    &replay.last_id));
	replay.last_id--;
	holders->waited_ns = is_one_wait ? window->to_ns - window->from_ns : 0;
	struct error *error = replay_run(&replay);
	if (!error)
		error = gather(&search.holdings, holders);
	map_free(&search.holdings);
	return error;
}

void holders_free(struct holders *holders)
{
	vector_free(&holders->places);
	vector_free(&holders->processes);
}

const struct holding *holders_other(const struct holders *holders, uint32_t process)
{
	vector_for_each(holding, &holders->processes) {
		if (holding->process != process && holding->held_ns)
			return holding;
	}
	return NULL;
}

struct holding holders_own(const struct holders *holders, uint32_t process)
{
	vector_for_each(holding, &holders->processes) {
		if (holding->process == process)
			return *holding;
	}
	return (struct holding){ process };
}

const struct holding *holders_place(const struct holders *holders, uint32_t process)
{
	const struct holding *holding = holders->places.items;
	while (holding->process != process)
		holding++;
	return holding;
}
