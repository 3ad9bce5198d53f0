#include "cli/comparing.h"

#include "cli/analysis.h"
#include "cli/stack_options.h"

static struct error *set_work(void *field, const char *value)
{
	TRY(parse_amount(value, false, field));
	return *(double *)field >= 1e-6 ? NULL : error_usage("the work done must be above 0");
}

#define OPTION(member) offsetof(struct comparing, options.member)

const struct option_spec comparing_options[] = {
	METRIC_OPTION(OPTION(profile.metric)),
	{ "by", 0, "COLUMN,...",
	  "match rows by these, or with 'stack' by frames; by default process_name,path, or for waits process_name,reason",
	  option_set_text, OPTION(profile.by), .offer = offer_groupings },
	{ "interval", 0, "TIME", "match by time as well, in steps such as 1s", option_set_duration,
	  OPTION(interval_ns) },
	{ "per-base", 0, "N", "divide the baseline by the N units of work that it did", set_work,
	  OPTION(work[SIDE_BASE]) },
	{ "per-test", 0, "N", "divide the test by the N units of work that it did", set_work,
	  OPTION(work[SIDE_TEST]) },
	{ "per-mark", 0, "TEXT",
	  "divide each trace by its number of marks with this text, which may be a glob",
	  option_set_text, OPTION(work_mark) },
	{ NULL },
};

struct error *comparing_open(struct comparing *comparing, char *path, enum side side)
{
	TRY(vector_push(&comparing->runs, (struct run){ .side = side }));
	return open_traces(&path, 1, false,
			   &comparing->runs.items[comparing->runs.count - 1].dataset);
}

struct error *comparing_run(struct comparing *comparing)
{
	TRY(comparison_make(comparing->runs.items, comparing->runs.count, &comparing->selection,
			    &comparing->options, &comparing->comparison));
	const struct comparison *comparison = comparing->comparison;
	struct detail_use use =
		breakdown_detail_use(comparison_breakdown(comparison), &comparison->selection);
	if (comparing->warns_of_every_loss) {
		use = EVERY_LOSS;
		use.reads[TABLE_IO_WAIT] = comparison->selection.table == TABLE_IO_WAIT;
	}
	vector_for_each(run, &comparing->runs)
		TRY(warn_of_losses(run->dataset, use));
	say_warnings(&comparison->warnings);
	AUTO_REMARKS struct remarks notes = { 0 };
	const struct run *test = &comparing->runs.items[comparing->runs.count - 1];
	TRY(loop_device_notes(test->dataset, &comparison->selection, &notes));
	say_notes(&notes);
	return NULL;
}

void comparing_free(void *target)
{
	struct comparing *comparing = target;
	comparison_free(comparing->comparison);
	vector_for_each(run, &comparing->runs)
		dataset_close(run->dataset);
	vector_free(&comparing->runs);
}
