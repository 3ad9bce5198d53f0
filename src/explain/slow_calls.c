#include "explain/slow_calls.h"

#include "explain/holders.h"
#include "explain/latencies.h"

#define FIELDS                                                                                  \
	(BIT(IO_ID) | BIT(IO_TIME) | BIT(IO_SINCE_INIT) | BIT(CALL_CPU) | BIT(CALL_DISK_TIME) | \
	 BIT(CALL_WAITED_COUNT) | BIT(CALL_READY) | BIT(CALL_CONCURRENT))

/* The slowest of each sort is reported. */
struct slowest {
	struct io_row row;
	int64_t slept_ns, count;
};

struct search {
	const struct filter *filter;
	struct slowest for_disk, for_other;
};

static struct error *take_call(void *target, const struct io_row *row)
{
	struct search *search = target;
	int64_t took_ns = row->field[IO_SINCE_INIT];
	if (took_ns < SLOW_NS || took_ns > row->field[IO_TIME] || row->field[CALL_CONCURRENT] > 0 ||
	    !filter_admits(search->filter, row))
		return NULL;
	int64_t slept_ns = took_ns - MAX(row->field[CALL_CPU], 0);
	struct slowest *slowest =
		row->field[CALL_DISK_TIME] >= slept_ns / 2 ? &search->for_disk : &search->for_other;
	slowest->count += slept_ns >= SLOW_NS;
	if (slept_ns >= SLOW_NS && slept_ns > slowest->slept_ns)
		*slowest = (struct slowest){ *row, slept_ns, slowest->count };
	return NULL;
}

static void describe_times(struct finding *finding, const int64_t *call)
{
	struct explanation *explanation = finding->explanation;
	add_evidence(finding, "It began at %s%s.",
		     instant_text(explanation, call[IO_TIME] - call[IO_SINCE_INIT]),
		     known(call[CALL_CPU]) ? phrase(explanation, ", and was on a CPU for %s",
						    format_duration(call[CALL_CPU]).text) :
					     "");
	if (call[CALL_READY] >= call[IO_SINCE_INIT] / 10)
		add_evidence(finding, "It was ready to run, with no CPU free, for %s.",
			     format_duration(call[CALL_READY]).text);
	if (call[CALL_WAITED_COUNT] > 0)
		add_evidence(finding, "It waited %s for %s.",
			     format_duration(MAX(call[CALL_DISK_TIME], 0)).text,
			     counted(explanation, call[CALL_WAITED_COUNT], "disk I/O"));
	else if (known(call[CALL_WAITED_COUNT]))
		add_evidence(finding, "It waited for no disk I/O of its own.");
}

static void describe_disk(struct finding *finding, const struct io_context *context,
			  const struct holders *holders, int64_t took_ns)
{
	struct explanation *explanation = finding->explanation;
	const char *disk = disk_subject(explanation, context->disk);
	const struct holding *first = holders->processes.items;
	if (!holders->busy_ns || !first || !first->held_ns) {
		add_evidence(finding, "%s %s meanwhile.", disk,
			     holders->busy_ns ? "completed nothing" : "was idle");
		return;
	}
	add_evidence(finding, "%s was busy for %s of that time, chiefly with %s%s%s.", disk,
		     percent_text(explanation, holders->busy_ns, took_ns),
		     holder_text(explanation, first), first->is_discards ? "" : " and ",
		     first->is_discards ?
			     "" :
			     place_text(explanation, holders_place(holders, first)->place));
}

static struct error *report(struct explanation *explanation, const struct slowest *slowest,
			    bool is_for_disk, int64_t reach_ns)
{
	const int64_t *call = slowest->row.field;
	const struct label_names *names = &explanation->names;
	const struct io_context *context = &names->contexts[call[IO_CONTEXT]];
	const char *type =
		pool_text(names->texts, row_label(names->source, LABEL_IO_TYPE, &slowest->row));
	const char *path = place_path(names, place_of(names, &slowest->row));
	int64_t took_ns = call[IO_SINCE_INIT];
	AUTO_HOLDERS struct holders holders = { 0 };
	if (context->disk != NO_DISK)
		TRY(holders_find(explanation,
				 &(struct period){ context->disk, call[IO_TIME] - took_ns,
						   call[IO_TIME], .reach_ns = reach_ns },
				 &holders));
	bool is_for_cpu = !is_for_disk && call[CALL_READY] >= slowest->slept_ns / 2;
	bool is_disk_idle = !is_for_disk && !is_for_cpu && context->disk != NO_DISK &&
			    !explanation->is_lossy && known(call[CALL_DISK_TIME]) &&
			    holders.busy_ns <= took_ns / 4;
	struct finding *finding;
	TRY(finding_add(
		explanation,
		(struct finding){
			TOPIC_STALLS,
			is_for_cpu   ? "slow-call-cpu" :
			is_disk_idle ? "slow-call-disk-idle" :
				       "slow-call",
			CONCERN_COST, slowest->slept_ns,
			.process = process_label(explanation, context->process), .path = path,
			.arrangement = { "call_id",
					 "process,path,io_type,start_time,thread_time,cpu_time,ready_time,disk_time,waited_count" },
			.has_waiter = !is_for_cpu, context->process },
		&finding));
	finding->headline =
		phrase(explanation, "%s %s %s in one %s%s%s%s.",
		       process_text(explanation, context->process),
		       context->is_completed ? "spent" : "was still waiting after",
		       format_duration(took_ns).text, type ? type : "call", path ? " of " : "",
		       path ? name_text(explanation, "the file", path) : "",
		       is_for_disk  ? ", waiting for the disk" :
		       is_for_cpu   ? ", chiefly waiting for a CPU" :
		       is_disk_idle ? ", and the disk is not to blame" :
				      "");
	describe_times(finding, call);
	if (context->disk != NO_DISK && !is_for_cpu)
		describe_disk(finding, context, &holders, took_ns);
	if (!is_for_disk && !is_for_cpu && known(call[CALL_DISK_TIME]))
		add_evidence(
			finding, "%s",
			is_disk_idle ?
				"So it waited for something else, such as a lock, a frozen file system or a cgroup's limit." :
				"A call can also wait behind others' I/O: for a lock, for room in the journal, or while too much is dirty.");
	if (slowest->count > 1)
		add_evidence(finding, "In all, %s slept for %s or more in this way.",
			     counted(explanation, slowest->count, "call"),
			     format_duration(SLOW_NS).text);
	describe_losses(finding);
	selection_free(&finding->selection);
	finding->selection = (struct selection){ .table = TABLE_FILE_IO };
	return selection_add_condition(
		&finding->selection, phrase(explanation, "call_id = %lld", (long long)call[IO_ID]));
}

struct error *report_slow_calls(struct explanation *explanation, int64_t reach_ns)
{
	if (!explanation->has_calls)
		return NULL;
	struct selection selection = *explanation->selection;
	selection.table = TABLE_FILE_IO;
	AUTO_FILTERS struct filters filters = { 0 };
	TRY(filters_make(explanation->dataset, &selection, &filters));
	struct search search = { filters.list.items };
	struct scan scan = filter_scan(search.filter);
	scan.fields = FIELDS;
	scan.visit = take_call;
	scan.target = &search;
	TRY(trace_scan(search.filter->source->trace, &scan));
	if (search.for_disk.count)
		TRY(report(explanation, &search.for_disk, true, reach_ns));
	return search.for_other.count ? report(explanation, &search.for_other, false, reach_ns) :
					NULL;
}
