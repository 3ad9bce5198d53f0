#include "explain/holders.h"

struct holding_key {
	uint32_t process, place, is_discards;
};

struct search {
	const struct period *period;
	struct holders *holders;
	struct map places, processes, rows;
	/* The least init so far: of the waiter's requests, and of all. */
	int64_t waiting_from_ns, busy_from_ns;
	int64_t waiting_to_ns; /* the end of the stretch that reaches back to waiting_from_ns */
	int64_t last_jumper_id;
};

/* The time that a request adds, within the period, to a union that reaches back to *from_ns. */
static int64_t extend(const struct period *period, int64_t *from_ns, const struct io *io)
{
	int64_t added_ns = MIN(MIN(io->end_ns, *from_ns), period->to_ns) -
			   MAX(io_start_ns(io), period->from_ns);
	*from_ns = MIN(*from_ns, io_start_ns(io));
	return MAX(added_ns, 0);
}

static bool has_jumped(const struct search *search, const struct io *io)
{
	return io->init_ns > search->waiting_from_ns;
}

/* `held_ns` is UNKNOWN for I/O that completed while nobody waited. */
static struct error *add_to_holding(const struct search *search, struct map *holdings,
				    struct holding_key key, const struct io *io, int64_t held_ns)
{
	struct holding *holding = map_put(holdings, &key, NULL);
	if (!holding)
		return error_no_memory();
	holding->process = key.process;
	holding->place = key.place;
	holding->is_discards = key.is_discards;
	holding->period_service_ns += io->service_ns;
	holding->period_bytes += io->size_bytes;
	holding->period_moved_bytes += io_moved_bytes(io);
	if (!known(held_ns))
		return NULL;
	holding->held_ns += held_ns;
	holding->bytes += io->size_bytes;
	holding->types |= BIT(io->context.io_type);
	if (is_new_request(&holding->last_id, io)) {
		holding->count++;
		holding->jumped_count += has_jumped(search, io);
	}
	struct stretch *stretch = &holding->stretch;
	if (stretch->to_ns != search->waiting_to_ns)
		*stretch = (struct stretch){ .to_ns = search->waiting_to_ns };
	stretch->from_ns = MAX(search->waiting_from_ns, search->period->from_ns);
	stretch->held_ns += held_ns;
	if (stretch->held_ns > holding->longest.held_ns)
		holding->longest = *stretch;
	return NULL;
}

static struct error *take(void *target, const struct io *io)
{
	struct search *search = target;
	const struct period *period = search->period;
	struct holders *holders = search->holders;
	const struct io_context *context = &io->context;
	if (context->disk != period->disk || io_start_ns(io) > period->to_ns)
		return NULL;
	holders->busy_ns += extend(period, &search->busy_from_ns, io);
	if (io->end_ns > period->from_ns && io_start_ns(io) < period->to_ns)
		holders->slowest_ns = MAX(holders->slowest_ns, io->end_ns - io_start_ns(io));
	bool is_waiters = period->waiter != NO_PROCESS && context->process == period->waiter;
	if (is_waiters && io->is_selected && context->is_awaited) {
		if (io->end_ns < search->waiting_from_ns)
			search->waiting_to_ns = io->end_ns;
		holders->waited_ns += extend(period, &search->waiting_from_ns, io);
	}
	if (io->end_ns > period->to_ns)
		return NULL;
	TRY(add_to_holding(search, &search->rows, (struct holding_key){ context->process }, io,
			   UNKNOWN));
	if (period->io_id && io->id >= period->io_id)
		return NULL;
	int64_t within_ns = io->end_ns - MAX(search->waiting_from_ns, period->from_ns);
	int64_t held_ns = UNKNOWN;
	if (within_ns >= 0 && context->is_completed) {
		held_ns = MIN(io->service_ns, (int64_t)((double)within_ns * io->weight));
		holders->jumped_count +=
			has_jumped(search, io) && is_new_request(&search->last_jumper_id, io);
	}
	bool is_discard = context->io_type == IO_DISCARD && !is_waiters;
	TRY(add_to_holding(search, &search->places,
			   (struct holding_key){ context->process, io->place, is_discard }, io,
			   held_ns));
	return add_to_holding(
		search, &search->processes,
		(struct holding_key){ is_discard ? NO_PROCESS : context->process, 0, is_discard },
		io, held_ns);
}

static int compare_keys(const struct holding *a, const struct holding *b)
{
	if (a->process != b->process)
		return COMPARE(a->process, b->process);
	return a->place != b->place ? COMPARE(a->place, b->place) :
				      COMPARE(a->is_discards, b->is_discards);
}

static int compare_holdings(const void *left, const void *right)
{
	const struct holding *a = left, *b = right;
	return a->held_ns != b->held_ns ? COMPARE(b->held_ns, a->held_ns) : compare_keys(a, b);
}

static int compare_rows(const void *left, const void *right)
{
	const struct holding *a = left, *b = right;
	int order = COMPARE(b->period_service_ns, a->period_service_ns);
	return order ? order : compare_keys(a, b);
}

static struct error *gather(const struct search *search, struct holders *holders)
{
	for (size_t i = 0; i < search->places.count; i++)
		TRY(vector_push(&holders->places,
				*(struct holding *)map_value_at(&search->places, i)));
	for (size_t i = 0; i < search->processes.count; i++)
		TRY(vector_push(&holders->processes,
				*(struct holding *)map_value_at(&search->processes, i)));
	for (size_t i = 0; i < search->rows.count; i++)
		TRY(vector_push(&holders->rows, *(struct holding *)map_value_at(&search->rows, i)));
	vector_sort(&holders->places, compare_holdings);
	vector_sort(&holders->processes, compare_holdings);
	vector_sort(&holders->rows, compare_rows);
	vector_for_each(holder, &holders->processes) {
		if (holder->is_discards)
			holder->process = holders_place(holders, holder)->process;
	}
	return NULL;
}

struct error *holders_find(struct explanation *explanation, const struct period *period,
			   struct holders *holders)
{
	bool is_one_wait = period->waiter == NO_PROCESS;
	const struct map empty = MAP_OF(struct holding_key, struct holding);
	struct search search = { period,    holders,
				 empty,	    empty,
				 empty,	    is_one_wait ? period->from_ns : period->to_ns + 1,
				 INT64_MAX, period->to_ns };
	struct replay replay = { &explanation->filters.list.items[0], &explanation->names,
				 .listeners = &(struct listener){ take, &search },
				 .listener_count = 1, .fields = BIT(IO_SERVICE) };
	struct trace *trace = replay.filter->source->trace;
	TRY(trace_find_time(trace, TABLE_DISK_IO, period->from_ns, &replay.first_id));
	TRY(trace_find_time(trace, TABLE_DISK_IO, period->to_ns + period->reach_ns + 1,
			    &replay.last_id));
	replay.last_id--;
	holders->waited_ns = is_one_wait ? period->to_ns - period->from_ns : 0;
	struct error *error = replay_run(&replay);
	if (!error)
		error = gather(&search, holders);
	map_free(&search.places);
	map_free(&search.processes);
	map_free(&search.rows);
	return error;
}

void holders_free(struct holders *holders)
{
	vector_free(&holders->places);
	vector_free(&holders->processes);
	vector_free(&holders->rows);
}

const struct holding *holders_other(const struct holders *holders, uint32_t process,
				    const struct holding *after)
{
	vector_for_each(holding, &holders->processes) {
		if ((!after || holding > after) && holding->process != process && holding->held_ns)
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

const struct holding *holders_place(const struct holders *holders, const struct holding *holder)
{
	const struct holding *place = holders->places.items;
	while (place->is_discards != holder->is_discards ||
	       (!holder->is_discards && place->process != holder->process))
		place++;
	return place;
}

const char *holder_text(struct explanation *explanation, const struct holding *holder)
{
	if (holder->is_discards)
		return "discards";
	return holder->process == NO_PROCESS ? "I/O of no known process" :
					       process_text(explanation, holder->process);
}

void describe_holder(struct finding *finding, const struct holding *holder)
{
	struct explanation *explanation = finding->explanation;
	if (!holder->is_discards)
		describe_process(finding, holder->process);
	else if (holder->process == NO_PROCESS ||
		 explanation->names.processes.items[holder->process].kernel_thread)
		add_evidence(
			finding,
			"A discard moves no data. The kernel sends them for freed blocks, as on a file system mounted with the discard option.");
	else
		add_evidence(finding, "A discard moves no data. They came chiefly from %s.",
			     process_text(explanation, holder->process));
}
