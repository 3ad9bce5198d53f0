/* Who waited for the disk, and whether another process or the disk itself is to blame. */
#include "explain/blame.h"
#include "explain/holders.h"
#include "explain/ranking.h"
#include "explain/slow_calls.h"
#include "explain/waits.h"

#define FEWEST_HABITUAL_PAUSES 4
#define FEWEST_AROUND_PAUSE 20
#define MIN_BOUND_NS (200 * NS_PER_MS)

/* 0 unless it stands out from a steady stream of I/O. */
static int64_t notable_pause_ns(const struct waiter *waiter)
{
	const struct pause *pause = &waiter->longest_pause;
	int64_t length_ns = pause->to_ns - pause->from_ns;
	int64_t otherwise_ns = waiter->any_last_ns - waiter->any_first_ns - length_ns;
	bool is_notable = waiter->count && length_ns >= MIN_PAUSE_NS && pause->disk != NO_DISK &&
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
	const char *disk = disk_subject(inquiry, pause->disk);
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
			CONCERN_CONTEXT, length_ns, .process = process_label(inquiry, process),
			.arrangement = { "process",
					 "requests,size,service_time,busy_time,io_time:max",
					 "-service_time" } },
		&finding));
	finding->headline = phrase(inquiry, "%s paused its I/O for %s, %s.",
				   process_text(inquiry, process), format_duration(length_ns).text,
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
	if (waiter->second_pause_ns >= MIN_PAUSE_NS)
		testify(inquiry, finding, "Its next longest pause was %s.",
			format_duration(waiter->second_pause_ns).text);
	if (!was_idle && holders.processes.count && holders.processes.items->is_discards)
		testify(inquiry, finding, "Discards held it longest.");
	else if (!was_idle && holders.rows.count)
		testify(inquiry, finding, "The busiest was %s.",
			process_text(inquiry, holders.rows.items->process));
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
		"process", "requests,io_time:avg,io_time:max,queue_time,device_time", "-io_time", 10
	};
	TRY(finding_add(waits->inquiry, model, finding));
	TRY(selection_add_condition(&(*finding)->selection, waits->inquiry->roles.awaited_sql));
	if (!waits->has_untimed)
		return NULL;
	return selection_add_condition(
		&(*finding)->selection,
		"init_time_ns NOT NULL AND (io_time_ns NOT NULL OR busy_time_ns > 0)");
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
					  .process = process_label(inquiry, process) },
			&finding));
	finding->headline = phrase(
		inquiry, "%s had I/O in flight for %s of the %s in which it used the disk.",
		process_text(inquiry, process), percent_text(inquiry, waiter->waited_ns, active_ns),
		format_duration(active_ns).text);
	testify(inquiry, finding, "Its %s took %s on average and %s at worst.",
		counted(inquiry, waiter->count, "I/O"),
		format_duration(waiter->io_time_ns / waiter->count).text,
		format_duration(waiter->slowest_ns).text);
	if (waiter->device_ns && !waiter->queue_ns)
		testify(inquiry, finding, "They spent all of that in the device.");
	else if (waiter->device_ns)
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
		for (size_t i = 0; i < inquiry->roles.processes.count; i++) {
			if (waits->waiters[i].io_time_ns > waits->waiters[most].io_time_ns ||
			    !waits->waiters[most].count)
				most = i;
		}
		finding->headline = phrase(
			inquiry, "No %sI/O stalled: the slowest that was waited for took %s.",
			waits->has_unselected ? "selected " : "",
			format_duration(io_wait_ns(waits->slowest.items)).text);
		testify(inquiry, finding, "In %s, %s had the most I/O time: %s at %s on average.",
			format_duration(inquiry->span_ns).text, process_text(inquiry, most),
			counted(inquiry, waits->waiters[most].count, "I/O"),
			format_duration(waits->waiters[most].io_time_ns /
					MAX(waits->waiters[most].count, 1))
				.text);
	}
	testify_to_losses(inquiry, finding);
	return NULL;
}

static int64_t bound_ns(const struct waiter *waiter)
{
	bool is_bound = waiter->count >= FEWEST_COMPARED && waiter->waited_ns >= MIN_BOUND_NS &&
			waiter->waited_ns >= (waiter->last_ns - waiter->first_ns) / 2;
	return is_bound ? waiter->waited_ns : 0;
}

static struct error *report_worst(struct waits *waits,
				  int64_t (*weigh)(const struct waiter *waiter),
				  struct error *(*report)(struct waits *waits, uint32_t process))
{
	RANKING(worst, MAX_FINDINGS);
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
	TRY(report_worst(waits, lost_to_crowding_ns, report_neighbour));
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
