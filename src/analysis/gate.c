#include "analysis/gate.h"

#include <math.h>

#include "query/command_line.h"
#include "query/pivot.h"
#include "store/info_keys.h"
#include "store/stop_reasons.h"

/* With two, the bound on the noise is some 39 standard deviations, and would pass anything. */
#define MIN_BASELINES_FOR_LIMIT 3
/* Baselines often agree to the byte, and the next run still writes one more block. */
#define MIN_LIMIT_PERCENT 1.0
/* So that growth of exactly the limit passes, however the division rounds. */
#define ROUNDING_PERCENT 1e-9

/* A range in seconds cuts off a stray I/O or two in any run. */
#define MAX_DISPLACED_PERCENT 1

/* A few I/Os are in flight whenever a busy disk's recording stops. */
#define MAX_UNMEASURED_PERCENT 1

#define LOSSY_ADVICE "; record it again, or accept that with --allow-lossy"
#define EMPTY_ADVICE "; correct the selection, or accept that with --allow-empty"

/* The 99th percentile of Student's t. Between entries it errs on the high side. */
static double student_t(size_t degrees)
{
	static const double first[] = { 31.821, 6.965, 4.541, 3.747, 3.365,
					3.143,	2.998, 2.896, 2.821, 2.764 };
	if (degrees <= ARRAY_SIZE(first))
		return first[degrees - 1];
	return degrees < 15 ? 2.718 : degrees < 20 ? 2.602 : degrees < 30 ? 2.528 : 2.457;
}

/* A prediction interval for one more run. */
static void measure_noise(const struct comparison *comparison, struct gate_verdict *verdict)
{
	double mean = 0, squares = 0, count = 0;
	verdict->min = INFINITY;
	vector_for_each(run, &comparison->runs) {
		if (run->side != SIDE_BASE)
			continue;
		double amount = (double)run->total.amount / run->work, distance = amount - mean;
		mean += distance / ++count;
		squares += distance * (amount - mean);
		verdict->min = MIN(verdict->min, amount);
		verdict->max = MAX(verdict->max, amount);
	}
	verdict->baseline_count = (size_t)count;
	if (count > 1 && mean > 0)
		verdict->noise_percent = 100 * student_t(verdict->baseline_count - 1) *
					 sqrt(squares / (count - 1) * (1 + 1 / count)) / mean;
}

static struct error *settle_limit(const struct gate_options *options, struct gate_verdict *verdict)
{
	if (options->has_limit) {
		verdict->limit_percent = options->limit_percent;
		if (options->limit_percent >= verdict->noise_percent)
			return NULL;
		return ADD_REMARK(
			&verdict->warnings,
			"the limit of %g%% is inside the noise of %.1f%%, so an unchanged "
			"build can fail; raise it, add baselines, or choose a steadier --metric",
			options->limit_percent, verdict->noise_percent);
	}
	if (verdict->baseline_count < MIN_BASELINES_FOR_LIMIT)
		return error_usage("give a limit such as --max-growth 10, or at least %d baselines "
				   "to set it from their noise",
				   MIN_BASELINES_FOR_LIMIT);
	verdict->limit_percent = MAX(verdict->noise_percent, MIN_LIMIT_PERCENT);
	if (verdict->limit_percent < 100)
		return NULL;
	return ADD_REMARK(
		&verdict->warnings,
		"the baselines differ so much that a test of twice their mean would pass; "
		"add baselines, or choose a steadier --metric");
}

struct evidence {
	const struct comparison *comparison;
	const struct selection *selection; /* as it was given */
	struct gate_verdict *verdict;
};

static const struct source *source_of(const struct run *run)
{
	return &run->dataset->sources.items[0];
}

/* Such a trace is whole, but the run went on without it. */
static bool ran_out_of_room(const struct trace *trace)
{
	enum stop_reason reason = stop_reason_of(trace_info_text(trace, INFO_STOP_REASON));
	return reason == STOP_MAX_SIZE || reason == STOP_DISK_FULL;
}

static bool is_too_many(int64_t count, int64_t all)
{
	return count > all * MAX_UNMEASURED_PERCENT / 100;
}

static bool selects_frames(const struct comparison *comparison)
{
	const struct profile *profile = comparison->profile;
	return profile &&
	       (profile->frames.include.list.count || profile->frames.exclude.list.count);
}

/* Patterns of frames select too, and every column of --by is a frame. */
static struct error *find_selecting_details(const struct comparison *comparison,
					    const struct source *source, unsigned *details)
{
	const struct profile *profile = comparison->profile;
	TRY(selection_details(source, &comparison->selection, details));
	if (!selects_frames(comparison))
		return NULL;
	for (size_t i = 0; i < profile->breakdown.key_count; i++)
		*details |= column_details(profile->breakdown.table, profile->breakdown.keys[i]);
	return NULL;
}

/*
 * One lost detail can keep the I/O that matters out of a selection. It takes many to move the sum
 * of a metric, or to carry I/O across the ends of a range of time.
 */
static const char *flaw_of_losses(const struct comparison *comparison, const struct source *source,
				  unsigned selecting)
{
	const struct selection *selection = &comparison->selection;
	unsigned measuring = column_details(selection->table, comparison->scale.metric);
	unsigned ranging = selection->from || selection->to ?
				   DETAIL_COMPLETION & trace_tables[selection->table].own_details :
				   0;
	for (int loss = 0; loss < LOSS_COUNT; loss++) {
		const struct loss_counter *counter = &loss_counters[loss];
		int64_t count = trace_info_number(source->trace, counter->key);
		bool are_many = is_too_many(count, source->facts->last_ids[TABLE_DISK_IO]);
		if (count > 0 && counter->details & (selecting | (are_many ? ranging : 0)))
			return "lost names or times that the selection may need";
		if (are_many && counter->details & measuring)
			return "lost times that the metric needs";
	}
	return NULL;
}

static const char *flaw_of_totals(const struct source *source)
{
	if (trace_info_number(source->trace, INFO_COMPLETE) != 1)
		return "is incomplete";
	if (ran_out_of_room(source->trace))
		return "ran out of room and stopped early";
	if (trace_info_number(source->trace, INFO_LOST_IOS) != 0)
		return "lost I/Os";
	return differs_from_kernel(source->facts) ? "disagrees with the kernel's totals" : NULL;
}

/* Whatever goes by a wait's culprit, or may. */
static bool needs_culprits(const struct comparison *comparison)
{
	const struct selection *selection = &comparison->selection;
	return is_of_culprit(comparison->scale.metric) || selection->where ||
	       selection->patterns[SELECT_CULPRIT].list.count || selects_frames(comparison);
}

static const char *flaw_of_table(const struct comparison *comparison, const struct run *run)
{
	const struct trace *trace = source_of(run)->trace;
	if (comparison->selection.table == TABLE_FILE_IO)
		return loss_count(trace, LOSS_CALLS) ? "lost calls" : NULL;
	if (comparison->selection.table != TABLE_IO_WAIT)
		return NULL;
	if (loss_count(trace, LOSS_WAITS))
		return "lost waits";
	if (loss_count(trace, LOSS_CULPRITS) && needs_culprits(comparison))
		return "lacks culprits that the gate may need";
	return has_other_threshold(comparison, run) ?
		       "has another --wait-threshold than the first baseline" :
		       NULL;
}

/* An import has no counter for the requests of which it saw only one end. */
static struct error *lacks_times(struct dataset *dataset, unsigned details, bool *lacks)
{
	static const struct {
		enum detail detail;
		const char *measures;
	} times[] = {
		{ DETAIL_INIT, "io_id:count,init_time:count" },
		{ DETAIL_ISSUE, "io_id:count,issue_time:count" },
		{ DETAIL_COMPLETION, "io_id:count,complete_time:count" },
	};
	for (size_t i = 0; !*lacks && i < ARRAY_SIZE(times); i++) {
		if (!(details & times[i].detail))
			continue;
		int64_t counts[2] = { 0 };
		TRY(pivot_count(dataset, &(struct selection){ 0 }, times[i].measures, counts));
		*lacks = is_too_many(counts[0] - counts[1], counts[0]);
	}
	return NULL;
}

static struct error *find_flaw(const struct comparison *comparison, const struct run *run,
			       const char **flaw)
{
	unsigned selecting;
	bool lacks = false;
	TRY(find_selecting_details(comparison, source_of(run), &selecting));
	if ((*flaw = flaw_of_totals(source_of(run))) || (*flaw = flaw_of_table(comparison, run)) ||
	    (*flaw = flaw_of_losses(comparison, source_of(run), selecting)))
		return NULL;
	TRY(lacks_times(run->dataset, selecting, &lacks));
	*flaw = lacks ? "lacks times that the selection needs" : NULL;
	return NULL;
}

static struct error *check_measured(const struct evidence *evidence, const struct run *run,
				    bool allows_lossy)
{
	const struct column *metric = evidence->comparison->scale.metric;
	/* I/O that came through no volume has no volume_time, and lacks nothing. Nor does a wait
	 * that nobody held up. */
	if (column_is(metric, "count") || column_is(metric, "volume_time") || is_of_culprit(metric))
		return NULL;
	enum table_id table = evidence->comparison->selection.table;
	char measures[48];
	snprintf(measures, sizeof(measures), "%s:count,%s:count", id_column(table)->field.name,
		 metric->field.name);
	int64_t counts[2] = { 0 };
	TRY(pivot_count(run->dataset, &evidence->comparison->selection, measures, counts));
	int64_t rows = counts[0], missing = rows - counts[1];
	if (!missing)
		return NULL;
	bool is_doubt = !allows_lossy && is_too_many(missing, rows);
	return ADD_REMARK(is_doubt ? &evidence->verdict->doubts : &evidence->verdict->warnings,
			  "%s has no %s for %s of %s selected %ss%s", source_of(run)->facts->path,
			  metric->field.name, format_count(missing).text, format_count(rows).text,
			  trace_tables[table].noun, is_doubt ? LOSSY_ADVICE : "");
}

static struct error *finds_any(const struct evidence *evidence, const struct selection *selection,
			       bool *found)
{
	*found = false;
	vector_for_each(run, &evidence->comparison->runs) {
		AUTO(pivot_free) struct pivot *pivot = NULL;
		TRY(pivot_make(run->dataset, selection, &(struct arrangement){ "none", "count" },
			       false, &pivot));
		if ((*found = !pivot_is_empty(pivot)))
			break;
	}
	return NULL;
}

/* Of several names, one that is misspelt would hide behind the others. */
static struct error *check_alternatives(const struct evidence *evidence)
{
	for (int criterion = 0; criterion < CRITERION_COUNT; criterion++) {
		const struct patterns *patterns = &evidence->selection->patterns[criterion];
		if (criterion == SELECT_DISK || criterion == SELECT_TYPE ||
		    criterion == SELECT_REASON || patterns->list.count < 2)
			continue;
		vector_for_each(pattern, &patterns->list) {
			struct selection alone = { .table = evidence->selection->table };
			alone.patterns[criterion].list.items = pattern;
			alone.patterns[criterion].list.count = 1;
			bool found;
			TRY(finds_any(evidence, &alone, &found));
			if (!found)
				TRY(ADD_REMARK(
					&evidence->verdict->doubts,
					"--%s '%s' matches nothing in any of the traces" EMPTY_ADVICE,
					criterion_options[criterion], *pattern));
		}
	}
	return NULL;
}

/* The ways in which a gate could pass only because it did not see the I/O. */
static struct error *check_evidence(const struct comparison *comparison,
				    const struct selection *selection,
				    const struct gate_options *options,
				    struct gate_verdict *verdict)
{
	const struct evidence evidence = { comparison, selection, verdict };
	vector_for_each(run, &comparison->runs) {
		const char *path = source_of(run)->facts->path;
		const char *flaw;
		TRY(find_flaw(comparison, run, &flaw));
		if (flaw && options->allows_lossy)
			TRY(ADD_REMARK(&verdict->warnings, "%s %s, which --allow-lossy accepts",
				       path, flaw));
		else if (flaw)
			TRY(ADD_REMARK(&verdict->doubts, "%s %s" LOSSY_ADVICE, path, flaw));
		TRY(check_measured(&evidence, run, options->allows_lossy));
		if (!run->total.amount && !options->allows_empty)
			TRY(ADD_REMARK(&verdict->doubts, "the selected %s of %s is 0" EMPTY_ADVICE,
				       comparison->scale.metric->field.name, path));
	}
	if (comparison->drops_range)
		TRY(ADD_REMARK(
			&verdict->doubts,
			"the range of time could not be judged; give --from and --to as marks"));
	return options->allows_empty ? NULL : check_alternatives(&evidence);
}

static double growth_percent(double change, double base)
{
	return base > 0 ? 100 * change / base : change > 0 ? INFINITY : 0;
}

static bool is_much_displaced(const struct comparison *comparison, enum side side)
{
	return comparison->displaced.of[side].amount >
	       comparison->scale.total.of[side].amount / 100 * MAX_DISPLACED_PERCENT;
}

struct error *gate_judge(const struct comparison *comparison, const struct selection *selection,
			 const struct gate_options *options, struct gate_verdict *verdict)
{
	const struct scale *scale = &comparison->scale;
	double change = change_of(scale, &scale->total);
	verdict->base = amount_of(scale, &scale->total, SIDE_BASE);
	verdict->test = amount_of(scale, &scale->total, SIDE_TEST);
	verdict->growth_percent = growth_percent(change, verdict->base);
	measure_noise(comparison, verdict);
	TRY(settle_limit(options, verdict));
	TRY(check_evidence(comparison, selection, options, verdict));
	/* What the base has outside the selection is no growth. */
	double sure_change = change - amount_of(scale, &comparison->displaced, SIDE_TEST);
	bool exceeds = growth_percent(sure_change, verdict->base) >
		       verdict->limit_percent + ROUNDING_PERCENT;
	if (!exceeds &&
	    (verdict->growth_percent > verdict->limit_percent + ROUNDING_PERCENT ||
	     is_much_displaced(comparison, SIDE_BASE) || is_much_displaced(comparison, SIDE_TEST)))
		TRY(ADD_REMARK(&verdict->doubts,
			       "the selection takes work from one trace that the other has outside "
			       "it; select by process name, path or mark"));
	verdict->outcome = exceeds		      ? GATE_EXCEEDED :
			   verdict->doubts.list.count ? GATE_UNDECIDED :
							GATE_PASSED;
	return NULL;
}

void gate_verdict_free(struct gate_verdict *verdict)
{
	remarks_free(&verdict->doubts);
	remarks_free(&verdict->warnings);
}
