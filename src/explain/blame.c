#include "explain/blame.h"

#include "explain/holders.h"

#define MIN_SLOWDOWN 3
#define MIN_LOST_NS (20 * NS_PER_MS)
/* With no quiet spell to compare with, only a latency that no idle disk would have will do. */
#define MIN_UNCOMPARED_NS (20 * NS_PER_MS)
#define MAX_IOS_REVISITED 500000
#define ROWS_SHOWN 5

static const struct arrangement period_arrangement = {
	"process,path", "requests,size,service_time,io_time:avg,io_time:max", "-service_time",
	ROWS_SHOWN
};

/* Crowded requests beside what their like took alone. */
struct slowdown {
	int64_t count, took_ns;
	int64_t expected_ns; /* UNKNOWN if the process was hardly ever alone */
	int64_t lost_ns;     /* 0 unless the evidence is enough */
};

static struct slowdown measure_slowdown(const struct waiter *waiter)
{
	struct slowdown slowdown = { 0 };
	for (int i = 0; i < WAIT_CLASS_COUNT; i++) {
		const struct latencies *alone = &waiter->alone[i], *crowded = &waiter->crowded[i];
		if (alone->count < MIN_COMPARED)
			continue;
		slowdown.count += crowded->count;
		slowdown.took_ns += crowded->sum_ns;
		slowdown.expected_ns += crowded->count * (alone->sum_ns / alone->count);
	}
	bool is_compared = slowdown.count >= MIN_COMPARED;
	if (!is_compared) {
		struct latencies crowded = latencies_total(waiter->crowded);
		slowdown = (struct slowdown){ crowded.count, crowded.sum_ns, UNKNOWN };
	}
	/* Without the worst, since one hiccup of the disk delays all who happen to be there. */
	int64_t usual_ns = slowdown.took_ns - waiter->worst_crowded_ns;
	int64_t lost_ns = slowdown.took_ns - (is_compared ? slowdown.expected_ns : 0);
	bool is_clear = is_compared ? usual_ns / MIN_SLOWDOWN >= slowdown.expected_ns :
				      slowdown.count >= MIN_COMPARED &&
					      usual_ns / slowdown.count >= MIN_UNCOMPARED_NS;
	if (is_clear && lost_ns >= MIN_LOST_NS && lost_ns >= waiter->io_time_ns / 5)
		slowdown.lost_ns = MIN(lost_ns, waiter->waited_ns);
	return slowdown;
}

int64_t lost_to_crowding_ns(const struct waiter *waiter)
{
	return waiter->crowded_disk == NO_DISK ? 0 : measure_slowdown(waiter).lost_ns;
}

/* Closes in on the worst wait until a second look is cheap. */
static struct error *choose_period(struct stalls *stalls, uint32_t process, struct period *period)
{
	const struct waiter *waiter = &stalls->waiters[process];
	struct trace *trace = stalls->explanation->filters.list.items[0].source->trace;
	int64_t end_ns = waiter->worst_crowded_end_ns, init_ns = end_ns - waiter->worst_crowded_ns;
	*period = (struct period){ waiter->crowded_disk, waiter->crowded_from_ns,
				   waiter->crowded_to_ns, process };
	while (period->from_ns < init_ns || period->to_ns > end_ns) {
		int64_t first_id, last_id;
		TRY(trace_find_time(trace, TABLE_DISK_IO, period->from_ns, &first_id));
		TRY(trace_find_time(trace, TABLE_DISK_IO, period->to_ns, &last_id));
		if (last_id - first_id <= MAX_IOS_REVISITED)
			break;
		period->from_ns = init_ns - (init_ns - period->from_ns) / 2;
		period->to_ns = end_ns + (period->to_ns - end_ns) / 2;
	}
	return NULL;
}

/* Such as "writes to /var/log/big". */
static const char *activity_text(struct explanation *explanation, const struct holding *holding)
{
	static const char *const others[IO_TYPE_COUNT] = {
		[IO_FLUSH] = "flushes of",
		[IO_ZEROES] = "writes of zeroes to",
		[IO_PASSTHROUGH] = "passthrough commands to",
	};
	bool reads = holding->types & BIT(IO_READ), writes = holding->types & BIT(IO_WRITE);
	const char *verb = reads && writes ? "reads and writes of" :
			   reads	   ? "reads of" :
			   writes	   ? "writes to" :
					     others[__builtin_ctz(holding->types | BIT(IO_OTHER))];
	return phrase(explanation, "%s %s", verb ? verb : "requests to",
		      place_text(explanation, holding->place));
}

static const char *jumped_text(struct explanation *explanation, const struct holding *holding)
{
	return holding->jumped_count ?
		       phrase(explanation, "%s", format_count(holding->jumped_count).text) :
		       "none";
}

/* Whether the period's summary puts the holder before all but the waiter. */
static bool leads_summary(const struct holders *holders, uint32_t holder, uint32_t waiter)
{
	vector_for_each(row, &holders->rows) {
		if (row->process == holder || row->process != waiter)
			return row->process == holder;
	}
	return false;
}

/* Whether that summary shows the place first among its process's. */
static bool leads_places(const struct holders *holders, const struct holding *place)
{
	int64_t own_ns = UNKNOWN, max_ns = 0;
	vector_for_each(other, &holders->places) {
		if (other->process != place->process)
			continue;
		max_ns = MAX(max_ns, other->period_service_ns);
		if (other->place == place->place)
			own_ns = MAX(own_ns, other->period_service_ns);
	}
	return own_ns == max_ns;
}

/*
 * A summary of the period that shows the waiter, and is led by the holder if there is one. It gives
 * service time whether or not anyone waited, so others could otherwise come first.
 */
static struct error *select_evidence(struct explanation *explanation, struct finding *finding,
				     const struct period *period, const struct holders *holders,
				     uint32_t waiter, const struct holding *holder)
{
	TRY(select_period(explanation, &finding->selection, period->disk, period->from_ns,
			  period->to_ns));
	uint32_t shown[ROWS_SHOWN] = { waiter };
	size_t count = 1;
	bool has_reached_holder = !holder, must_narrow = false;
	vector_for_each(row, &holders->rows) {
		has_reached_holder = has_reached_holder || row->process == holder->process;
		if (row->process == waiter)
			must_narrow |= row - holders->rows.items >= ROWS_SHOWN;
		else if (!has_reached_holder)
			must_narrow = true;
		else if (count < ROWS_SHOWN)
			shown[count++] = row->process;
	}
	if (!must_narrow)
		return NULL;
	add_evidence(finding, "The summary leaves out %s.",
		     counted(explanation, (int64_t)(holders->rows.count - count), "other process"));
	return select_processes(explanation, &finding->selection, shown, count);
}

/* Between equals, neither is the cause. */
static bool is_heavier(const struct holding *other, const struct holding *own)
{
	if (other->is_discards && !(own->types & BIT(IO_DISCARD)))
		return true;
	return other->bytes > 2 * own->bytes || other->count > 2 * own->count;
}

/* What the neighbour finding says, from the whole of its period. */
struct blame {
	uint32_t waiter;
	struct slowdown slowdown;
	struct period period;
	int64_t waited_ns;
	const struct holding *first;
	const struct holding *second; /* NULL unless it held the disk nearly as long */
	const struct holding *place;  /* NULL unless most of the first's time went there */
};

static void describe_neighbour(struct explanation *explanation, struct finding *finding,
			       const struct blame *blame)
{
	const struct slowdown *slowdown = &blame->slowdown;
	const char *first = holder_text(explanation, blame->first);
	const char *rest = "";
	if (blame->second)
		rest = phrase(explanation, " and %s", holder_text(explanation, blame->second));
	else if (blame->first->is_discards)
		rest = ", which held the disk";
	else if (blame->place)
		rest = phrase(explanation, " and its %s", activity_text(explanation, blame->place));
	finding->headline = phrase(
		explanation, "%s %s %s%s.", process_text(explanation, blame->waiter),
		known(slowdown->expected_ns) ? "was slowed by" : "waited behind", first, rest);
	add_evidence(finding, "While it shared the disk, %s of its I/Os took %s each on average%s.",
		     format_count(slowdown->count).text,
		     format_duration(slowdown->took_ns / slowdown->count).text,
		     known(slowdown->expected_ns) ?
			     phrase(explanation, ", against %s when it was alone",
				    format_duration(slowdown->expected_ns / slowdown->count).text) :
			     "; it was too seldom alone to compare");
	add_evidence(
		finding,
		"From %s to %s it waited %s for %s, which spent %s of that time serving %s%s.",
		instant_text(explanation, blame->period.from_ns),
		instant_text(explanation, blame->period.to_ns),
		format_duration(blame->waited_ns).text, disk_text(explanation, blame->period.disk),
		percent_text(explanation, blame->first->held_ns, blame->waited_ns), first,
		blame->second ?
			phrase(explanation, " and %s serving %s",
			       percent_text(explanation, blame->second->held_ns, blame->waited_ns),
			       holder_text(explanation, blame->second)) :
			"");
}

static void describe_load(struct finding *finding, const struct holding *holder,
			  const char *subject)
{
	struct explanation *explanation = finding->explanation;
	if (holder->is_discards)
		add_evidence(finding, "The discards in that period covered %s.",
			     format_size(holder->period_bytes).text);
	else
		add_evidence(finding,
			     "%s moved %s in that period, and %s of its I/Os jumped the queue.",
			     subject, format_size(holder->period_moved_bytes).text,
			     jumped_text(explanation, holder));
	describe_holder(finding, holder);
}

static const struct holding *same_holder(const struct holders *holders,
					 const struct holding *holder)
{
	vector_for_each(other, &holders->processes) {
		if (other->is_discards == holder->is_discards && other->process == holder->process)
			return other;
	}
	return NULL;
}

struct error *report_neighbour(struct stalls *stalls, uint32_t process)
{
	struct explanation *explanation = stalls->explanation;
	struct blame blame = { process, measure_slowdown(&stalls->waiters[process]) };
	AUTO_HOLDERS struct holders holders = { 0 };
	TRY(choose_period(stalls, process, &blame.period));
	TRY(holders_find(explanation, &blame.period, &holders));
	const struct holding *first = blame.first = holders_other(&holders, process, NULL);
	struct holding own = holders_own(&holders, process);
	blame.waited_ns = holders.waited_ns;
	if (!first || first->held_ns < holders.waited_ns / 3 || !is_heavier(first, &own))
		return NULL;
	const struct holding *second = holders_other(&holders, process, first);
	if (second && second->held_ns >= first->held_ns / 4 * 3 && is_heavier(second, &own))
		blame.second = second;

	/* Where others were busier between the waits, one wait shows more than the whole does. */
	struct period shown = { blame.period.disk, first->longest.from_ns, first->longest.to_ns,
				process };
	AUTO_HOLDERS struct holders in_one_wait = { 0 };
	const struct holding *shown_first = NULL;
	if (holders.rows.items[0].process != first->process) {
		TRY(holders_find(explanation, &shown, &in_one_wait));
		if (leads_summary(&in_one_wait, first->process, process))
			shown_first = same_holder(&in_one_wait, first);
	}
	const struct holders *shown_holders = shown_first ? &in_one_wait : &holders;
	const struct holding *place = holders_place(&holders, first);
	if (!first->is_discards && place->held_ns >= first->held_ns / 2 &&
	    leads_places(shown_holders, place))
		blame.place = place;

	bool is_kernels = first->is_discards &&
			  explanation->names.processes.items[first->process].kernel_thread;
	struct finding *finding;
	TRY(finding_add(
		explanation,
		(struct finding){
			TOPIC_STALLS, "neighbour", CONCERN_DELAY, blame.slowdown.lost_ns,
			.process = is_kernels ? NULL : process_label(explanation, first->process),
			.path = blame.place ? place_path(&explanation->names, place->place) : NULL,
			.arrangement = period_arrangement, .has_waiter = true, process },
		&finding));
	describe_neighbour(explanation, finding, &blame);
	if (shown_first)
		add_evidence(finding, "The summary shows one wait, from %s to %s.",
			     instant_text(explanation, shown.from_ns),
			     instant_text(explanation, shown.to_ns));
	describe_load(finding, shown_first ? shown_first : first,
		      blame.second ? holder_text(explanation, first) : "The neighbour");
	return select_evidence(explanation, finding, shown_first ? &shown : &blame.period,
			       shown_holders, process, first);
}

static void describe_meanwhile(struct finding *finding, const struct holders *holders,
			       const struct holding *first)
{
	struct explanation *explanation = finding->explanation;
	if (!first) {
		add_evidence(finding, "The disk completed nothing else meanwhile.");
		describe_losses(finding);
		return;
	}
	const char *share = percent_text(explanation, first->held_ns, holders->waited_ns);
	const struct holding *place = holders_place(holders, first);
	if (first->is_discards)
		add_evidence(finding, "Meanwhile the disk spent %s of the time on %s, covering %s.",
			     share, counted(explanation, first->count, "discard"),
			     format_size(first->bytes).text);
	else
		add_evidence(
			finding,
			"Meanwhile the disk spent %s of the time on %s of %s%s; %s jumped the queue.",
			share, counted(explanation, first->count, "other I/O"),
			process_text(explanation, first->process),
			leads_places(holders, place) ? phrase(explanation, ", chiefly %s",
							      activity_text(explanation, place)) :
						       "",
			jumped_text(explanation, first));
	describe_holder(finding, first);
}

struct error *report_slowest(struct stalls *stalls, const struct io *io)
{
	struct explanation *explanation = stalls->explanation;
	const struct io_context *context = &io->context;
	struct period period = { context->disk, io->init_ns, io->end_ns, .io_id = io->id };
	AUTO_HOLDERS struct holders holders = { 0 };
	TRY(holders_find(explanation, &period, &holders));
	const struct holding *first = holders.processes.count && holders.processes.items[0].count ?
					      holders.processes.items :
					      NULL;
	struct finding *finding;
	TRY(finding_add(explanation,
			(struct finding){ TOPIC_STALLS, "slow-io", CONCERN_COST, io_wait_ns(io),
					  .process = process_label(explanation, context->process),
					  .path = place_path(&explanation->names, io->place),
					  .arrangement = period_arrangement, .has_waiter = true,
					  context->process },
			&finding));
	bool is_behind_discards =
		first && first->is_discards && first->held_ns >= holders.waited_ns / 3;
	finding->headline =
		phrase(explanation, "%s %s %s for a %s %s %s%s.",
		       process_text(explanation, context->process),
		       context->is_completed ? "waited" : "was still waiting after",
		       format_duration(io_wait_ns(io)).text, io_noun(context->io_type),
		       io_preposition(context->io_type), place_text(explanation, io->place),
		       is_behind_discards ? ", while discards held the disk" : "");
	add_evidence(finding, "It began at %s%s.", instant_text(explanation, io->init_ns),
		     known(io->queue_ns) ?
			     phrase(explanation,
				    ", and spent %s in the kernel's queue and %s in the device",
				    format_duration(io->queue_ns).text,
				    format_duration(io_wait_ns(io) - io->queue_ns).text) :
			     "");
	describe_meanwhile(finding, &holders, first);
	if (stalls->slow_count > 1)
		add_evidence(finding, "In all, %s of the %s that were waited for took %s or more.",
			     format_count(stalls->slow_count).text,
			     counted(explanation, stalls->count, "I/O"),
			     format_duration(SLOW_NS).text);
	return select_evidence(explanation, finding, &period, &holders, context->process, first);
}
