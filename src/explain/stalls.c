/* Who waited for the disk, and whether another process or the disk itself is to blame. */
#include "explain/holders.h"
#include "explain/ranking.h"
#include "explain/slow_calls.h"
#include "explain/waits.h"

#define FEWEST_COMPARED 5
#define LEAST_SLOWDOWN 3
#define LEAST_LOST_NS (20 * NS_PER_MS)
/* With no quiet spell to compare with, only a latency that no idle disk would have will do. */
#define LEAST_UNCOMPARED_NS (20 * NS_PER_MS)
#define MOST_IOS_REVISITED 500000
#define FEWEST_HABITUAL_PAUSES 4
#define FEWEST_AROUND_PAUSE 20
#define LEAST_BOUND_NS (200 * NS_PER_MS)

static const struct arrangement window_arrangement = {
	"process,path", "count,size,service_time,io_time:avg,io_time:max", "-service_time", 5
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
		if (alone->count < FEWEST_COMPARED)
			continue;
		slowdown.count += crowded->count;
		slowdown.took_ns += crowded->sum_ns;
		slowdown.expected_ns += crowded->count * (alone->sum_ns / alone->count);
	}
	bool is_compared = slowdown.count >= FEWEST_COMPARED;
	if (!is_compared) {
		struct latencies crowded = latencies_total(waiter->crowded);
		slowdown = (struct slowdown){ crowded.count, crowded.sum_ns, UNKNOWN };
	}
	/* Without the worst, since one hiccup of the disk delays all who happen to be there. */
	int64_t usual_ns = slowdown.took_ns - waiter->worst_crowded_ns;
	int64_t lost_ns = slowdown.took_ns - (is_compared ? slowdown.expected_ns : 0);
	bool is_clear = is_compared ? usual_ns / LEAST_SLOWDOWN >= slowdown.expected_ns :
				      slowdown.count >= FEWEST_COMPARED &&
					      usual_ns / slowdown.count >= LEAST_UNCOMPARED_NS;
	if (is_clear && lost_ns >= LEAST_LOST_NS && lost_ns >= waiter->io_time_ns / 5)
		slowdown.lost_ns = MIN(lost_ns, waiter->waited_ns);
	return slowdown;
}

/* Closes in on the worst wait until a second look is cheap. */
static struct error *choose_window(struct waits *waits, uint32_t process, struct window *window)
{
	const struct waiter *waiter = &waits->waiters[process];
	struct trace *trace = waits->inquiry->filters.list.items[0].source->trace;
	int64_t end_ns = waiter->worst_crowded_end_ns, init_ns = end_ns - waiter->worst_crowded_ns;
	*window = (struct window){ waiter->crowded_disk, waiter->crowded_from_ns,
				   waiter->crowded_to_ns, process };
	while (window->from_ns < init_ns || window->to_ns > end_ns) {
		int64_t first_id, last_id;
		TRY(trace_find_time(trace, TABLE_DISK_IO, window->from_ns, &first_id));
		TRY(trace_find_time(trace, TABLE_DISK_IO, window->to_ns, &last_id));
		if (last_id - first_id <= MOST_IOS_REVISITED)
			break;
		window->from_ns = init_ns - (init_ns - window->from_ns) / 2;
		window->to_ns = end_ns + (window->to_ns - end_ns) / 2;
	}
	return NULL;
}

/* Such as "writes to /var/log/big". */
static const char *activity_text(struct inquiry *inquiry, const struct holding *holding)
{
	const struct place *place = &inquiry->roles.places.items[holding->place];
	const char *verb = place->io_type				   ? "commands to" :
			   holding->written_bytes == holding->window_bytes ? "writes to" :
			   holding->written_bytes			   ? "reads and writes of" :
									     "reads of";
	return phrase(inquiry, "%s %s", place->io_type == IO_FLUSH ? "flushes of" : verb,
		      place_text(inquiry, holding->place));
}

static struct error *report_neighbour(struct waits *waits, uint32_t process)
{
	struct inquiry *inquiry = waits->inquiry;
	struct slowdown slowdown = measure_slowdown(&waits->waiters[process]);
	struct window window;
	AUTO_HOLDERS struct holders holders = { 0 };
	TRY(choose_window(waits, process, &window));
	TRY(holders_find(inquiry, &window, &holders));
	const struct holding *other = holders_other(&holders, process);
	struct holding own = holders_own(&holders, process);
	/* Between equals, neither is the cause. */
	if (!other || other->held_ns < holders.waited_ns / 3 ||
	    (other->bytes <= 2 * own.bytes && other->count <= 2 * own.count))
		return NULL;
	const struct holding *place = holders_place(&holders, other->process);
	const char *victim = process_text(inquiry, process);
	const char *culprit = other->process == NO_PROCESS ? "I/O of no known process" :
							     process_text(inquiry, other->process);
	bool has_main_place = place->held_ns >= other->held_ns / 2;
	struct finding *finding;
	TRY(finding_add(
		inquiry,
		(struct finding){ TOPIC_STALLS, "neighbour", CONCERN_DELAY, slowdown.lost_ns,
				  .process = inquiry->roles.processes.items[other->process].label,
				  .path = has_main_place ?
						  inquiry->roles.places.items[place->place].path :
						  NULL,
				  .arrangement = window_arrangement },
		&finding));
	finding->headline = phrase(inquiry, "%s %s %s%s%s.", victim,
				   known(slowdown.expected_ns) ? "was slowed by" : "waited behind",
				   culprit, has_main_place ? " and its " : "",
				   has_main_place ? activity_text(inquiry, place) : "");
	testify(inquiry, finding,
		"While it shared the disk, %s of its I/Os took %s each on average%s.",
		format_count(slowdown.count).text,
		format_duration(slowdown.took_ns / slowdown.count).text,
		known(slowdown.expected_ns) ?
			phrase(inquiry, ", against %s when it was alone",
			       format_duration(slowdown.expected_ns / slowdown.count).text) :
			"; it was too seldom alone to compare");
	testify(inquiry, finding,
		"From %s to %s it waited %s for %s, which spent %s of that time serving %s.",
		instant_text(inquiry, window.from_ns), instant_text(inquiry, window.to_ns),
		format_duration(holders.waited_ns).text, inquiry->roles.disks.items[window.disk],
		percent_text(inquiry, other->held_ns, holders.waited_ns), culprit);
	testify(inquiry, finding,
		"The neighbour moved %s in that period, and %s of its I/Os jumped the queue.",
		format_size(other->window_bytes).text,
		other->jumped_count ? format_count(other->jumped_count).text : "none");
	testify_to_process(inquiry, finding, other->process);
	return select_window(inquiry, &finding->selection, window.disk, window.from_ns,
			     window.to_ns);
}

static void testify_to_holders(struct inquiry *inquiry, struct finding *finding,
			       const struct holders *holders)
{
	const struct holding *first = holders->processes.items;
	if (!first || !first->count) {
		testify(inquiry, finding, "The disk completed nothing else meanwhile.");
		testify_to_losses(inquiry, finding);
		return;
	}
	testify(inquiry, finding,
		"Meanwhile the disk spent %s of the time on %s of %s, chiefly %s; %s jumped the queue.",
		percent_text(inquiry, first->held_ns, holders->waited_ns),
		counted(inquiry, first->count, "other I/O"), process_text(inquiry, first->process),
		activity_text(inquiry, holders_place(holders, first->process)),
		first->jumped_count ? format_count(first->jumped_count).text : "none");
	testify_to_process(inquiry, finding, first->process);
}

static struct error *report_slowest(struct waits *waits, const struct io *io)
{
	struct inquiry *inquiry = waits->inquiry;
	const struct role *role = &io->role;
	struct window window = { role->disk, io->init_ns, io->end_ns, .io_id = io->id };
	AUTO_HOLDERS struct holders holders = { 0 };
	TRY(holders_find(inquiry, &window, &holders));
	struct finding *finding;
	TRY(finding_add(
		inquiry,
		(struct finding){ TOPIC_STALLS, "slow-io", CONCERN_COST, io_wait_ns(io),
				  .process = inquiry->roles.processes.items[role->process].label,
				  .path = inquiry->roles.places.items[role->place].path,
				  .arrangement = window_arrangement },
		&finding));
	finding->headline =
		phrase(inquiry, "%s %s %s for a %s %s %s.", process_text(inquiry, role->process),
		       role->is_completed ? "waited" : "was still waiting after",
		       format_duration(io_wait_ns(io)).text, io_noun(role->io_type),
		       role->io_type == IO_READ || role->io_type == IO_FLUSH ? "of" : "to",
		       place_text(inquiry, role->place));
	testify(inquiry, finding, "It began at %s%s.", instant_text(inquiry, io->init_ns),
		known(io->queue_ns) ?
			phrase(inquiry, ", and spent %s in the kernel's queue and %s in the device",
			       format_duration(io->queue_ns).text,
			       format_duration(io_wait_ns(io) - io->queue_ns).text) :
			"");
	testify_to_holders(inquiry, finding, &holders);
	if (waits->slow_count > 1)
		testify(inquiry, finding,
			"In all, %s of the %s that were waited for took %s or more.",
			format_count(waits->slow_count).text, counted(inquiry, waits->count, "I/O"),
			format_duration(SLOW_NS).text);
	return select_window(inquiry, &finding->selection, role->disk, io->init_ns, io->end_ns);
}

/* 0 unless it stands out from a steady stream of I/O. */
static int64_t notable_pause_ns(const struct waiter *waiter)
{
	const struct pause *pause = &waiter->longest_pause;
	int64_t length_ns = pause->to_ns - pause->from_ns;
	int64_t otherwise_ns = waiter->any_last_ns - waiter->any_first_ns - length_ns;
	bool is_notable = waiter->count && length_ns >= LEAST_PAUSE_NS && pause->disk != NO_DISK &&
			  pause->later_count >= FEWEST_AROUND_PAUSE &&
			  waiter->any_count - pause->later_count >= FEWEST_AROUND_PAUSE &&
			  length_ns / 100 >= otherwise_ns / waiter->any_count;
	/* Such as a checkpointer, which works in bursts. */
	bool is_habit = waiter->long_pause_count >= FEWEST_HABITUAL_PAUSES &&
			length_ns / 3 < waiter->second_pause_ns;
	return is_notable && !is_habit ? length_ns : 0;
}

/* Past --to, nothing is known yet of how long requests took. */
static int64_t reach_ns(const struct waits *waits)
{
	return waits->inquiry->filters.list.items[0].to_ns == INT64_MAX ? waits->longest_ns :
									  INT64_MAX / 2;
}

static struct error *report_pause(struct waits *waits, uint32_t process)
{
	struct inquiry *inquiry = waits->inquiry;
	const struct waiter *waiter = &waits->waiters[process];
	const struct pause *pause = &waiter->longest_pause;
	const char *disk = inquiry->roles.disks.items[pause->disk];
	int64_t length_ns = pause->to_ns - pause->from_ns;
	struct window window = { pause->disk, pause->from_ns + 1, pause->to_ns - 1,
				 .reach_ns = reach_ns(waits) };
	AUTO_HOLDERS struct holders holders = { 0 };
	TRY(holders_find(inquiry, &window, &holders));
	bool was_idle = holders.busy_ns <= length_ns / 4;
	struct finding *finding;
	TRY(finding_add(
		inquiry,
		(struct finding){
			TOPIC_STALLS, was_idle && !inquiry->is_lossy ? "pause-disk-idle" : "pause",
			CONCERN_CONTEXT, length_ns, .process = process_text(inquiry, process),
			.arrangement = { "process", "count,size,busy_time,io_time:max" } },
		&finding));
	finding->headline = phrase(inquiry, "%s paused its I/O for %s, %s.", finding->process,
				   format_duration(length_ns).text,
				   !was_idle	     ? "while the disk was busy with other work" :
				   inquiry->is_lossy ? "as far as the trace shows" :
						       "and the disk is not to blame");
	testify(inquiry, finding,
		"From %s to %s it had no read, flush or synchronous write in flight, though it made %s before and %s after.",
		instant_text(inquiry, pause->from_ns), instant_text(inquiry, pause->to_ns),
		format_count(waiter->any_count - pause->later_count).text,
		format_count(pause->later_count).text);
	if (holders.busy_ns)
		testify(inquiry, finding,
			"%s was busy for %s of that time, and its slowest I/O took %s.", disk,
			percent_text(inquiry, holders.busy_ns, length_ns),
			format_duration(holders.slowest_ns).text);
	else
		testify(inquiry, finding, "%s was idle throughout.", disk);
	if (waiter->second_pause_ns >= LEAST_PAUSE_NS)
		testify(inquiry, finding, "Its next longest pause was %s.",
			format_duration(waiter->second_pause_ns).text);
	if (!was_idle && holders.processes.count)
		testify(inquiry, finding, "The busiest was %s.",
			process_text(inquiry, holders.processes.items->process));
	testify(inquiry, finding,
		was_idle ? "Disk I/O cannot show what the process did instead." :
			   "Disk I/O cannot show whether the process was waiting for that work.");
	testify_to_losses(inquiry, finding);
	return select_window(inquiry, &finding->selection, window.disk, window.from_ns,
			     window.to_ns);
}

static struct error *add_overall(struct waits *waits, struct finding model,
				 struct finding **finding)
{
	model.arrangement = (struct arrangement){
		"process", "count,io_time:avg,io_time:max,queue_time,device_time", "-io_time", 10
	};
	TRY(finding_add(waits->inquiry, model, finding));
	return selection_add_condition(&(*finding)->selection, waits->inquiry->roles.awaited_sql);
}

static struct error *report_bound(struct waits *waits, uint32_t process)
{
	struct inquiry *inquiry = waits->inquiry;
	const struct waiter *waiter = &waits->waiters[process];
	int64_t active_ns = waiter->last_ns - waiter->first_ns;
	struct finding *finding;
	TRY(add_overall(waits,
			(struct finding){ TOPIC_STALLS, "disk-bound", CONCERN_CONTEXT,
					  waiter->waited_ns,
					  .process = process_text(inquiry, process) },
			&finding));
	finding->headline =
		phrase(inquiry, "%s had I/O in flight for %s of the %s in which it used the disk.",
		       finding->process, percent_text(inquiry, waiter->waited_ns, active_ns),
		       format_duration(active_ns).text);
	testify(inquiry, finding, "Its %s took %s on average and %s at worst.",
		counted(inquiry, waiter->count, "I/O"),
		format_duration(waiter->io_time_ns / waiter->count).text,
		format_duration(waiter->slowest_ns).text);
	if (waiter->device_ns)
		testify(inquiry, finding,
			"They spent %s of that in the device, and the rest in the kernel's queue.",
			percent_text(inquiry, waiter->device_ns,
				     waiter->device_ns + waiter->queue_ns));
	testify_to_process(inquiry, finding, process);
	return select_process(inquiry, &finding->selection, process);
}

static struct error *report_innocence(struct waits *waits)
{
	struct inquiry *inquiry = waits->inquiry;
	struct finding *finding;
	TRY(add_overall(waits, (struct finding){ TOPIC_STALLS, "no-stall", CONCERN_NONE },
			&finding));
	if (!waits->slowest.count) {
		finding->headline =
			waits->has_unselected ?
				"The selection leaves out all I/O that was seen to be waited for." :
				"No process was seen to wait for the disk.";
		testify(inquiry, finding,
			"%s no read, flush or synchronous write whose time is known.",
			waits->has_unselected ? "It holds" : "There is");
	} else {
		uint32_t most = 0;
		for (size_t i = 0; i < inquiry->roles.processes.count; i++)
			most = waits->waiters[i].waited_ns > waits->waiters[most].waited_ns ? i :
											      most;
		finding->headline = phrase(
			inquiry, "No %sI/O stalled: the slowest that was waited for took %s.",
			waits->has_unselected ? "selected " : "",
			format_duration(io_wait_ns(waits->slowest.items)).text);
		testify(inquiry, finding, "Of %s, %s waited longest: %s in all, for %s.",
			format_duration(inquiry->span_ns).text, process_text(inquiry, most),
			format_duration(waits->waiters[most].waited_ns).text,
			counted(inquiry, waits->waiters[most].count, "I/O"));
	}
	testify_to_losses(inquiry, finding);
	return NULL;
}

static int64_t lost_ns(const struct waiter *waiter)
{
	return waiter->crowded_disk == NO_DISK ? 0 : measure_slowdown(waiter).lost_ns;
}

static int64_t bound_ns(const struct waiter *waiter)
{
	bool is_bound = waiter->count >= FEWEST_COMPARED && waiter->waited_ns >= LEAST_BOUND_NS &&
			waiter->waited_ns >= (waiter->last_ns - waiter->first_ns) / 2;
	return is_bound ? waiter->waited_ns : 0;
}

static struct error *report_worst(struct waits *waits,
				  int64_t (*weigh)(const struct waiter *waiter),
				  struct error *(*report)(struct waits *waits, uint32_t process))
{
	RANKING(worst, MOST_FINDINGS);
	for (size_t process = 1; process < waits->inquiry->roles.processes.count; process++) {
		int64_t weight_ns = weigh(&waits->waiters[process]);
		if (weight_ns)
			TRY(ranking_offer(&worst, weight_ns, process));
	}
	ranking_settle(&worst);
	vector_for_each(process, &worst.list)
		TRY(report(waits, process->index));
	return NULL;
}

static struct error *conclude(void *state)
{
	struct waits *waits = state;
	struct explanation *explanation = waits->inquiry->explanation;
	size_t earlier_count = explanation->findings.count;
	waits_finish(waits);
	TRY(report_worst(waits, lost_ns, report_neighbour));
	if (waits->slowest.count && io_wait_ns(waits->slowest.items) >= SLOW_NS)
		TRY(report_slowest(waits, waits->slowest.items));
	TRY(report_worst(waits, bound_ns, report_bound));
	if (explanation->findings.count == earlier_count)
		TRY(report_innocence(waits));
	TRY(report_slow_calls(waits->inquiry, reach_ns(waits)));
	TRY(report_worst(waits, notable_pause_ns, report_pause));
	if (waits->count && !waits->issued_count)
		TRY(ADD_REMARK(
			&explanation->notes,
			"the trace has no issue times, so time in the queue cannot be told from time in the device"));
	return NULL;
}

const struct examiner stalls_examiner = {
	sizeof(struct waits), waits_begin, waits_take, conclude, waits_release, stall_tables,
};
