#include "explain/slow_calls.h"

#include "explain/holders.h"
#include "explain/waits.h"

#define FIELDS                                                                                  \
	(BIT(IO_ID) | BIT(IO_TIME) | BIT(IO_SINCE_INIT) | BIT(CALL_CPU) | BIT(CALL_DISK_TIME) | \
	 BIT(CALL_WAITED_COUNT) | BIT(CALL_READY))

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
	if (took_ns < SLOW_NS || took_ns > row->field[IO_TIME] ||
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

static void testify_to_times(struct inquiry *inquiry, struct finding *finding, const int64_t *call)
{
	testify(inquiry, finding, "It began at %s%s.",
		instant_text(inquiry, call[IO_TIME] - call[IO_SINCE_INIT]),
		known(call[CALL_CPU]) ? phrase(inquiry, ", and was on a CPU for %s",
					       format_duration(call[CALL_CPU]).text) :
					"");
	if (call[CALL_READY] >= call[IO_SINCE_INIT] / 10)
		testify(inquiry, finding, "It was ready to run, with no CPU free, for %s.",
			format_duration(call[CALL_READY]).text);
	if (call[CALL_WAITED_COUNT] > 0)
		testify(inquiry, finding, "It waited %s for %s.",
			format_duration(MAX(call[CALL_DISK_TIME], 0)).text,
			counted(inquiry, call[CALL_WAITED_COUNT], "disk I/O"));
	else if (known(call[CALL_WAITED_COUNT]))
		testify(inquiry, finding, "It waited for no disk I/O of its own.");
}

static void testify_to_disk(struct inquiry *inquiry, struct finding *finding,
			    const struct role *role, const struct holders *holders, int64_t took_ns)
{
	const char *disk = disk_subject(inquiry, role->disk);
	const struct holding *first = holders->processes.items;
	if (!holders->busy_ns || !first || !first->held_ns) {
		testify(inquiry, finding, "%s %s meanwhile.", disk,
			holders->busy_ns ? "completed nothing" : "was idle");
		return;
	}
	testify(inquiry, finding, "%s was busy for %s of that time, chiefly with %s%s%s.", disk,
		percent_text(inquiry, holders->busy_ns, took_ns), holder_text(inquiry, first),
		first->is_discards ? "" : " and ",
		first->is_discards ? "" :
				     place_text(inquiry, holders_place(holders, first)->place));
}

static struct error *report(struct inquiry *inquiry, const struct slowest *slowest,
			    bool is_for_disk, int64_t reach_ns)
{
	const int64_t *call = slowest->row.field;
	const struct role own_role = role_of(&inquiry->roles, &slowest->row), *role = &own_role;
	const struct source *source = inquiry->dataset->sources.items;
	const char *type = pool_text(&inquiry->dataset->texts,
				     source->labels.values[LABEL_IO_TYPE][call[IO_CONTEXT]]);
	const char *path = inquiry->roles.places.items[role->place].path;
	int64_t took_ns = call[IO_SINCE_INIT];
	AUTO_HOLDERS struct holders holders = { 0 };
	if (role->disk != NO_DISK)
		TRY(holders_find(inquiry,
				 &(struct window){ role->disk, call[IO_TIME] - took_ns,
						   call[IO_TIME], .reach_ns = reach_ns },
				 &holders));
	bool is_for_cpu = !is_for_disk && call[CALL_READY] >= slowest->slept_ns / 2;
	bool is_innocent = !is_for_disk && !is_for_cpu && role->disk != NO_DISK &&
			   !inquiry->is_lossy && known(call[CALL_DISK_TIME]) &&
			   holders.busy_ns <= took_ns / 4;
	struct finding *finding;
	TRY(finding_add(
		inquiry,
		(struct finding){
			TOPIC_STALLS,
			is_for_cpu  ? "slow-call-cpu" :
			is_innocent ? "slow-call-disk-idle" :
				      "slow-call",
			CONCERN_COST, slowest->slept_ns,
			.process = inquiry->roles.processes.items[role->process].label,
			.path = path,
			.arrangement = { "call_id",
					 "process,path,io_type,start_time,thread_time,cpu_time,ready_time,disk_time,waited_count" } },
		&finding));
	finding->headline =
		phrase(inquiry, "%s %s %s in one %s%s%s%s.", process_text(inquiry, role->process),
		       role->is_completed ? "spent" : "was still waiting after",
		       format_duration(took_ns).text, type ? type : "call", path ? " of " : "",
		       path ? place_text(inquiry, role->place) : "",
		       is_for_disk ? ", waiting for the disk" :
		       is_for_cpu  ? ", chiefly waiting for a CPU" :
		       is_innocent ? ", and the disk is not to blame" :
				     "");
	testify_to_times(inquiry, finding, call);
	if (role->disk != NO_DISK && !is_for_cpu)
		testify_to_disk(inquiry, finding, role, &holders, took_ns);
	if (!is_for_disk && !is_for_cpu && known(call[CALL_DISK_TIME]))
		testify(inquiry, finding, "%s",
			is_innocent ?
				"So it waited for something else, such as a lock, a frozen file system or a cgroup's limit." :
				"A call can also wait behind others' I/O: for a lock, for room in the journal, or while too much is dirty.");
	if (slowest->count > 1)
		testify(inquiry, finding, "In all, %s slept for %s or more in this way.",
			counted(inquiry, slowest->count, "call"), format_duration(SLOW_NS).text);
	testify_to_losses(inquiry, finding);
	selection_free(&finding->selection);
	finding->selection = (struct selection){ .table = TABLE_FILE_IO };
	return selection_add_condition(&finding->selection,
				       phrase(inquiry, "call_id = %lld", (long long)call[IO_ID]));
}

struct error *report_slow_calls(struct inquiry *inquiry, int64_t reach_ns)
{
	if (!inquiry->has_calls)
		return NULL;
	struct selection selection = *inquiry->selection;
	selection.table = TABLE_FILE_IO;
	AUTO_FILTERS struct filters filters = { 0 };
	TRY(filters_make(inquiry->dataset, &selection, &filters));
	TRY(dataset_load_labels(inquiry->dataset, BIT(LABEL_IO_TYPE)));
	struct search search = { filters.list.items };
	struct scan scan = filter_scan(search.filter);
	scan.fields = FIELDS;
	scan.visit = take_call;
	scan.target = &search;
	TRY(trace_scan(search.filter->source->trace, &scan));
	if (search.for_disk.count)
		TRY(report(inquiry, &search.for_disk, true, reach_ns));
	return search.for_other.count ? report(inquiry, &search.for_other, false, reach_ns) : NULL;
}
