/* The ways in which a gate could pass only because it did not see the I/O. */
#include "analysis/gate.h"
#include "query/pivot.h"
#include "store/info_keys.h"
#include "store/losses.h"

/* A few I/Os are in flight whenever a busy disk's recording stops. */
#define MOST_UNMEASURED_PERCENT 1

#define LOSSY_ADVICE "; record it again, or accept that with --allow-lossy"
#define EMPTY_ADVICE "; correct the selection, or accept that with --allow-empty"

struct inquiry {
	const struct comparison *comparison;
	const struct selection *selection;
	struct gate_verdict *verdict;
};

static const struct source *source_of(const struct run *run)
{
	return &run->dataset->sources.items[0];
}

/* Whether a detail that was lost could have kept an I/O out of the selection. */
static bool selection_needs(const struct inquiry *inquiry, enum loss loss)
{
	const struct patterns *patterns = inquiry->selection->patterns;
	const struct profile *profile = inquiry->comparison->profile;
	const char *where = inquiry->selection->where;
	bool by_frames = profile &&
			 (profile->frames.include.list.count || profile->frames.exclude.list.count);
	switch (loss) {
	case LOSS_COMPLETION_MISSED:
	case LOSS_REQUEST_TABLE_FULL:
		return where && (strcasestr(where, "time") || strcasestr(where, "state"));
	case LOSS_BIO_TABLE_FULL:
	case LOSS_PARTS:
	case LOSS_NAMES:
	case LOSS_OWNERS:
	case LOSS_PROBE_SKIPPED:
		return by_frames || where || patterns[SELECT_PROCESS].list.count ||
		       patterns[SELECT_PID].list.count || patterns[SELECT_PATH].list.count ||
		       patterns[SELECT_CGROUP].list.count;
	default: /* the others are of stacks */
		return by_frames || (where && strcasestr(where, "stack"));
	}
}

/* Such a trace is whole, but the run went on without it. */
static bool ran_out_of_room(const struct trace *trace)
{
	const char *reason = trace_info_text(trace, INFO_STOP_REASON);
	return reason && text_starts_with(reason, "the trace");
}

static const char *flaw_of(const struct inquiry *inquiry, const struct source *source)
{
	if (trace_info_number(source->trace, INFO_COMPLETE) != 1)
		return "is incomplete";
	if (ran_out_of_room(source->trace))
		return "ran out of room and stopped early";
	if (trace_info_number(source->trace, INFO_LOST_IOS) != 0)
		return "lost I/Os";
	if (differs_from_kernel(source->facts))
		return "disagrees with the kernel's totals";
	for (int loss = 0; loss < LOSS_COUNT; loss++) {
		if (loss_counters[loss].effect == LOSES_DETAILS &&
		    trace_info_number(source->trace, loss_counters[loss].key) > 0 &&
		    selection_needs(inquiry, loss))
			return "lost names or times that the selection may need";
	}
	return NULL;
}

static struct error *check_measured(const struct inquiry *inquiry, const struct run *run,
				    bool allows_lossy)
{
	const struct column *metric = inquiry->comparison->scale.metric;
	/* I/O that came through no volume has no volume_time, and lacks nothing. */
	if (column_is(metric, "count") || column_is(metric, "volume_time"))
		return NULL;
	char measures[48];
	snprintf(measures, sizeof(measures), "io_id:count,%s:count", metric->field.name);
	AUTO(pivot_free) struct pivot *pivot = NULL;
	TRY(pivot_make(run->dataset, inquiry->selection, &(struct arrangement){ "none", measures },
		       false, &pivot));
	if (pivot_is_empty(pivot))
		return NULL;
	int64_t rows = pivot->total->cells[0].integer,
		missing = rows - pivot->total->cells[1].integer;
	if (!missing)
		return NULL;
	bool is_doubt = !allows_lossy && 100 * missing > MOST_UNMEASURED_PERCENT * rows;
	return ADD_REMARK(is_doubt ? &inquiry->verdict->doubts : &inquiry->verdict->warnings,
			  "%s has no %s for %s of %s selected I/Os%s", source_of(run)->facts->path,
			  metric->field.name, format_count(missing).text, format_count(rows).text,
			  is_doubt ? LOSSY_ADVICE : "");
}

static struct error *finds_any(const struct inquiry *inquiry, const struct selection *selection,
			       bool *found)
{
	*found = false;
	vector_for_each(run, &inquiry->comparison->runs) {
		AUTO(pivot_free) struct pivot *pivot = NULL;
		TRY(pivot_make(run->dataset, selection, &(struct arrangement){ "none", "count" },
			       false, &pivot));
		if ((*found = !pivot_is_empty(pivot)))
			break;
	}
	return NULL;
}

/* Of several names, one that is misspelt would hide behind the others. */
static struct error *check_alternatives(const struct inquiry *inquiry)
{
	static const char *const options[CRITERION_COUNT] = {
		[SELECT_PROCESS] = "--process",
		[SELECT_PID] = "--pid",
		[SELECT_PATH] = "--path",
		[SELECT_CGROUP] = "--cgroup",
	};
	for (int criterion = 0; criterion < CRITERION_COUNT; criterion++) {
		const struct patterns *patterns = &inquiry->selection->patterns[criterion];
		if (!options[criterion] || patterns->list.count < 2)
			continue;
		vector_for_each(pattern, &patterns->list) {
			struct selection alone = { 0 };
			alone.patterns[criterion].list.items = pattern;
			alone.patterns[criterion].list.count = 1;
			bool found;
			TRY(finds_any(inquiry, &alone, &found));
			if (!found)
				TRY(ADD_REMARK(
					&inquiry->verdict->doubts,
					"%s '%s' matches nothing in any of the traces" EMPTY_ADVICE,
					options[criterion], *pattern));
		}
	}
	return NULL;
}

struct error *gate_check_evidence(const struct comparison *comparison,
				  const struct selection *selection,
				  const struct gate_options *options, struct gate_verdict *verdict)
{
	const struct inquiry inquiry = { comparison, selection, verdict };
	vector_for_each(run, &comparison->runs) {
		const char *path = source_of(run)->facts->path;
		const char *flaw = flaw_of(&inquiry, source_of(run));
		if (flaw && options->allows_lossy)
			TRY(ADD_REMARK(&verdict->warnings, "%s %s, which --allow-lossy accepts",
				       path, flaw));
		else if (flaw)
			TRY(ADD_REMARK(&verdict->doubts, "%s %s" LOSSY_ADVICE, path, flaw));
		TRY(check_measured(&inquiry, run, options->allows_lossy));
		if (!run->total.amount && !options->allows_empty)
			TRY(ADD_REMARK(&verdict->doubts, "the selected %s of %s is 0" EMPTY_ADVICE,
				       comparison->scale.metric->field.name, path));
	}
	return options->allows_empty ? NULL : check_alternatives(&inquiry);
}
