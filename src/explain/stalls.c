/* Who waited for the disk, and whether another process or the disk itself is to blame. */
#include "explain/blame.h"
#include "explain/holders.h"
#include "explain/latencies.h"
#include "explain/slow_calls.h"
#include "explain/waits.h"

#define MIN_HABITUAL_PAUSES 4
#define MIN_AROUND_PAUSE 20
#define MIN_BOUND_NS (200 * NS_PER_MS)

/* 0 unless it stands out from a steady stream of I/O. */
static int64_t notable_pause_ns(const struct waiter *waiter)
{
	const struct pause *pause = &waiter->longest_pause;
	int64_t length_ns = pause->to_ns - pause->from_ns;
	int64_t otherwise_ns = waiter->any_last_ns - waiter->any_first_ns - length_ns;
	bool is_notable = waiter->count && length_ns >= MIN_PAUSE_NS && pause->disk != NO_DISK &&
			  pause->later_count >= MIN_AROUND_PAUSE &&
			  waiter->any_count - pause->later_count >= MIN_AROUND_PAUSE &&
			  length_ns / 100 >= otherwise_ns / waiter->any_count;
	/* Such as a checkpointer, which works in bursts. */
	bool is_habit = waiter->long_pause_count >= MIN_HABITUAL_PAUSES &&
			length_ns / 3 < waiter->second_pause_ns;
	return is_notable && !is_habit ? length_ns : 0;
}

/* Past --to, nothing is known yet of how long requests took. */
static int64_t reach_ns(const struct stalls *stalls)
{
	return stalls->explanation->filters.list.items[0].to_ns == INT64_MAX ? stalls->longest_ns :
									       INT64_MAX / 2;
}

/* A timer that fires only a few times in the trace, as a kernel thread's does. */
static bool is_timer(const struct explanation *explanation, uint32_t process,
		     const struct waiter *waiter)
{
	int64_t length_ns = waiter->longest_pause.to_ns - waiter->longest_pause.from_ns;
	return explanation->names.processes.items[process].kernel_thread ||
	       waiter->second_pause_ns >= length_ns / 4 * 3;
}

static struct error *report_pause(struct stalls *stalls, uint32_t process)
{
	struct explanation *explanation = stalls->explanation;
	const struct waiter *waiter = &stalls->waiters[process];
	const struct pause *pause = &waiter->longest_pause;
	const char *disk = disk_subject(explanation, pause->disk);
	int64_t length_ns = pause->to_ns - pause->from_ns;
	int64_t waited_ns;
	TRY(waited_in_period(explanation, process, pause->from_ns, pause->to_ns, &waited_ns));
	/* One that slept on storage did not pause, and the topic `waits` says why it slept. */
	if (known(waited_ns) &&
	    (waited_ns > length_ns / 4 || is_timer(explanation, process, waiter)))
		return NULL;
	struct period period = { pause->disk, pause->from_ns + 1, pause->to_ns - 1,
				 .reach_ns = reach_ns(stalls) };
	AUTO_HOLDERS struct holders holders = { 0 };
	TRY(holders_find(explanation, &period, &holders));
	bool was_idle = holders.busy_ns <= length_ns / 4;
	/* Nor did one whose buffered writes had the disk meanwhile. */
	if (known(waited_ns) && !was_idle && holders.rows.count &&
	    holders.rows.items->process == process)
		return NULL;
	struct finding *finding;
	TRY(finding_add(explanation,
			(struct finding){
				TOPIC_STALLS,
				was_idle && !explanation->is_lossy ? "pause-disk-idle" : "pause",
				CONCERN_CONTEXT, length_ns,
				.process = process_label(explanation, process),
				.arrangement = { "process",
						 "requests,size,service_time,busy_time,io_time:max",
						 "-service_time" } },
			&finding));
	finding->headline =
		phrase(explanation, "%s paused its I/O for %s, %s.",
		       process_text(explanation, process), format_duration(length_ns).text,
		       !was_idle	     ? "while the disk was busy with other work" :
		       explanation->is_lossy ? "as far as the trace shows" :
					       "and the disk is not to blame");
	add_evidence(
		finding,
		"From %s to %s it had no read, flush or synchronous write in flight, though it made %s before and %s after.",
		instant_text(explanation, pause->from_ns), instant_text(explanation, pause->to_ns),
		format_count(waiter->any_count - pause->later_count).text,
		format_count(pause->later_count).text);
	if (holders.busy_ns)
		add_evidence(finding,
			     "%s was busy for %s of that time, and its slowest I/O took %s.", disk,
			     percent_text(explanation, holders.busy_ns, length_ns),
			     format_duration(holders.slowest_ns).text);
	else
		add_evidence(finding, "%s was idle throughout.", disk);
	if (waiter->second_pause_ns >= MIN_PAUSE_NS)
		add_evidence(finding, "Its next longest pause was %s.",
			     format_duration(waiter->second_pause_ns).text);
	if (!was_idle && holders.processes.count && holders.processes.items->is_discards)
		add_evidence(finding, "Discards held it longest.");
	else if (!was_idle && holders.rows.count)
		add_evidence(finding, "The busiest was %s.",
			     process_text(explanation, holders.rows.items->process));
	if (known(waited_ns))
		add_evidence(finding, "The trace shows it asleep on storage for %s of that time.",
			     waited_ns ? percent_text(explanation, waited_ns, length_ns) : "none");
	else
		add_evidence(
			finding,
			was_idle ?
				"Disk I/O cannot show what the process did instead." :
				"Disk I/O cannot show whether the process was waiting for that work.");
	describe_losses(finding);
	return select_period(explanation, &finding->selection, period.disk, period.from_ns,
			     period.to_ns);
}

static struct error *add_overall(struct stalls *stalls, struct finding model,
				 struct finding **finding)
{
	model.arrangement = (struct arrangement){
		"process", "requests,io_time:avg,io_time:max,queue_time,device_time", "-io_time", 10
	};
	TRY(finding_add(stalls->explanation, model, finding));
	TRY(selection_add_condition(&(*finding)->selection,
				    stalls->explanation->names.awaited_sql));
	if (!stalls->has_untimed)
		return NULL;
	return selection_add_condition(
		&(*finding)->selection,
		"init_time_ns NOT NULL AND (io_time_ns NOT NULL OR busy_time_ns > 0)");
}

static struct error *report_bound(struct stalls *stalls, uint32_t process)
{
	struct explanation *explanation = stalls->explanation;
	const struct waiter *waiter = &stalls->waiters[process];
	int64_t active_ns = waiter->last_ns - waiter->first_ns;
	struct finding *finding;
	TRY(add_overall(stalls,
			(struct finding){ TOPIC_STALLS, "disk-bound", CONCERN_CONTEXT,
					  waiter->waited_ns,
					  .process = process_label(explanation, process),
					  .has_waiter = true, process },
			&finding));
	finding->headline = phrase(
		explanation, "%s had I/O in flight for %s of the %s in which it used the disk.",
		process_text(explanation, process),
		percent_text(explanation, waiter->waited_ns, active_ns),
		format_duration(active_ns).text);
	add_evidence(finding, "Its %s took %s on average and %s at worst.",
		     counted(explanation, waiter->count, "I/O"),
		     format_duration(waiter->io_time_ns / waiter->count).text,
		     format_duration(waiter->slowest_ns).text);
	if (waiter->device_ns && !waiter->queue_ns)
		add_evidence(finding, "They spent all of that in the device.");
	else if (waiter->device_ns)
		add_evidence(
			finding,
			"They spent %s of that in the device, and the rest in the kernel's queue.",
			percent_text(explanation, waiter->device_ns,
				     waiter->device_ns + waiter->queue_ns));
	describe_process(finding, process);
	return select_process(explanation, &finding->selection, process);
}

static struct error *report_nothing(struct stalls *stalls)
{
	struct explanation *explanation = stalls->explanation;
	struct finding *finding;
	TRY(add_overall(stalls, (struct finding){ TOPIC_STALLS, "no-stall", CONCERN_NONE },
			&finding));
	if (!stalls->slowest.count) {
		finding->headline =
			stalls->has_unselected ?
				"The selection leaves out all I/O that was seen to be waited for." :
				"No process was seen to wait for the disk.";
		add_evidence(finding, "%s no read, flush or synchronous write whose time is known.",
			     stalls->has_unselected ? "It holds" : "There is");
	} else {
		uint32_t busiest = 0;
		for (size_t i = 0; i < explanation->names.processes.count; i++) {
			if (stalls->waiters[i].io_time_ns > stalls->waiters[busiest].io_time_ns ||
			    !stalls->waiters[busiest].count)
				busiest = i;
		}
		finding->headline = phrase(
			explanation, "No %sI/O stalled: the slowest that was waited for took %s.",
			stalls->has_unselected ? "selected " : "",
			format_duration(io_wait_ns(stalls->slowest.items)).text);
		add_evidence(finding, "In %s, %s had the most I/O time: %s at %s on average.",
			     format_duration(explanation->span_ns).text,
			     process_text(explanation, busiest),
			     counted(explanation, stalls->waiters[busiest].count, "I/O"),
			     format_duration(stalls->waiters[busiest].io_time_ns /
					     MAX(stalls->waiters[busiest].count, 1))
				     .text);
	}
	describe_losses(finding);
	return NULL;
}

static int64_t bound_ns(const struct waiter *waiter)
{
	bool is_bound = waiter->count >= MIN_COMPARED && waiter->waited_ns >= MIN_BOUND_NS &&
			waiter->waited_ns >= (waiter->last_ns - waiter->first_ns) / 2;
	return is_bound ? waiter->waited_ns : 0;
}

static struct error *report_worst(struct stalls *stalls,
				  int64_t (*weigh)(const struct waiter *waiter),
				  struct error *(*report)(struct stalls *stalls, uint32_t process))
{
	RANK(worst, MAX_FINDINGS, i, stalls->explanation->names.processes.count,
	     i && weigh(&stalls->waiters[i]), weigh(&stalls->waiters[i]));
	for_each_ranked(process, &worst)
		TRY(report(stalls, process->index));
	return NULL;
}

static struct error *conclude(void *state)
{
	struct stalls *stalls = state;
	struct explanation *explanation = stalls->explanation;
	size_t earlier_count = explanation->findings.count;
	stalls_finish(stalls);
	TRY(report_worst(stalls, lost_to_crowding_ns, report_neighbour));
	if (stalls->slowest.count && io_wait_ns(stalls->slowest.items) >= SLOW_NS)
		TRY(report_slowest(stalls, stalls->slowest.items));
	TRY(report_worst(stalls, bound_ns, report_bound));
	if (explanation->findings.count == earlier_count)
		TRY(report_nothing(stalls));
	TRY(report_slow_calls(stalls->explanation, reach_ns(stalls)));
	TRY(report_worst(stalls, notable_pause_ns, report_pause));
	if (stalls->count && !stalls->issued_count)
		TRY(ADD_REMARK(
			&explanation->notes,
			"the trace has no issue times, so time in the queue cannot be told from time in the device"));
	return NULL;
}

const struct topic_steps stalls_topic = {
	sizeof(struct stalls), stalls_begin, stalls_take, conclude, stalls_release, stall_tables,
};
