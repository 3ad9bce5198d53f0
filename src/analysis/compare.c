#include "analysis/compare.h"

#include <math.h>

#include "analysis/common_selection.h"
#include "analysis/unmatched_rows.h"
#include "query/list.h"
#include "query/patterns.h"

#define RENAMED_SHARE 0.1 /* of the base, both lost and gained */
#define UNLIKE_RATIO 1.5  /* between totals that may be of different work */
#define ALIKE_RATIO 1.2
#define MAX_SHARE 0.9

#define WORK_ADVICE \
	"the runs may have done different amounts of work; --per-base and --per-test, or --per-mark, divide by it"

static struct error *measure_work(struct run *run, const struct selection *selection,
				  const struct comparison_options *options)
{
	/* Only the range of time is wanted, which spares the matching of names. */
	AUTO_FILTERS struct filters filters = { 0 };
	TRY(filters_make(run->dataset, &(struct selection){ selection->from, selection->to },
			 &filters));
	const struct filter *filter = &filters.list.items[0];
	const struct trace_facts *facts = filter->source->facts;
	run->span_ns = MAX(MIN(filter->to_ns, facts->end_ns) - MAX(filter->from_ns, 0), 0);
	run->work = options->work[run->side] > 0 ? options->work[run->side] : 1;
	if (!options->work_mark)
		return NULL;
	run->work = 0;
	vector_for_each(mark, &facts->marks)
		run->work += mark->time_ns >= filter->from_ns && mark->time_ns < filter->to_ns &&
			     name_matches(options->work_mark, mark->text);
	if (run->work == 0)
		return error_new(
			"--per-mark: %s has no mark '%s'%s; 'ioledger info' lists its marks",
			facts->path, options->work_mark,
			filter_limits_time(filter) ? " in the selected range" : "");
	return NULL;
}

struct gathering {
	struct comparison *comparison;
	size_t run;
};

static struct error *add_sum(void *target, const struct breakdown_leaf *leaf)
{
	const struct gathering *gathering = target;
	struct comparison *comparison = gathering->comparison;
	enum side side = comparison->runs.items[gathering->run].side;
	struct weights *sum;
	TRY(comparison_row(comparison, leaf, &sum));
	TRY(scale_add(&comparison->scale, side, leaf->weight));
	weight_add(&sum->of[side], leaf->weight, 1);
	return merged_add(&comparison->merged, gathering->run, map_index_of(&comparison->sums, sum),
			  leaf);
}

/* A merged request counts once in each of its rows, and once in the total. */
static struct error *add_sums(struct comparison *comparison, const struct run *run)
{
	struct merged_entries *merged = &comparison->merged;
	size_t next = merged->list.count;
	TRY(breakdown_each(&comparison->breakdown, run->dataset, &comparison->selection, add_sum,
			   &(struct gathering){ comparison, run - comparison->runs.items }));
	merged_sort(merged, next);
	while (next < merged->list.count) {
		struct weight weight = merged_weight(&merged->list.items[next]);
		TRY(scale_add(&comparison->scale, run->side, weight));
		for (size_t end = merged_request_end(merged, next); next < end; next++) {
			struct weights *sum =
				map_value_at(&comparison->sums, merged->list.items[next].row);
			weight_add(&sum->of[run->side], weight, 1);
		}
	}
	return NULL;
}

static int compare_changes(const void *left, const void *right, void *target)
{
	const struct comparison *comparison = target;
	const struct change *a = left, *b = right;
	int order = compare_weights(&comparison->scale, &a->weights, &b->weights);
	for (size_t i = 0; !order && i < comparison->breakdown.key_count; i++) {
		struct cell a_key = change_key(comparison, a, i),
			    b_key = change_key(comparison, b, i);
		order = a_key.type == CELL_TEXT && b_key.type == CELL_TEXT ?
				strcmp(a_key.text, b_key.text) :
				COMPARE(a->key[i], b->key[i]);
	}
	return order;
}

static struct error *list_changes(struct comparison *comparison)
{
	const struct map *sums = &comparison->sums;
	for (size_t i = 0; i < sums->count; i++)
		TRY(vector_push(&comparison->changes,
				(struct change){ map_key_at(sums, i),
						 *(struct weights *)map_value_at(sums, i), i }));
	if (sums->count)
		qsort_r(comparison->changes.items, sums->count, sizeof(struct change),
			compare_changes, comparison);
	return NULL;
}

bool comparison_is_by_stack(const struct comparison_options *options)
{
	const struct stack_rules *rules = &options->profile.rules;
	return options->by_stack || list_has(options->profile.by, "stack") || rules->fold ||
	       rules->include || rules->exclude || rules->fold_percent > 0 ||
	       groups_frames(rules->group);
}

static struct error *plan(struct comparison *comparison, enum table_id table,
			  const struct comparison_options *options)
{
	const struct profile_options *profile = &options->profile;
	struct breakdown *breakdown = &comparison->breakdown;
	*breakdown = (struct breakdown){ table, .interval_ns = options->interval_ns,
					 .drops_pids = true };
	if (options->interval_ns && !list_has(profile->by, "interval"))
		TRY(breakdown_parse(breakdown, profile->metric, "interval"));
	struct short_text by;
	snprintf(by.text, sizeof(by.text), "process_name,%s",
		 options->depth ? "path_tree" : trace_tables[table].detail_column);
	TRY(breakdown_parse(breakdown, profile->metric, profile->by ? profile->by : by.text));
	if (options->depth && !breakdown_has(breakdown, "path_tree"))
		return error_usage("--depth cuts path_tree; name that in --by");
	comparison->scale = (struct scale){ breakdown->metric, true, .table = table };
	comparison->sums = (struct map){ MAX(breakdown->key_count, 1) * sizeof(int64_t),
					 sizeof(struct weights) };
	if (!comparison_is_by_stack(options))
		return NULL;
	if (options->interval_ns)
		return error_usage("stacks cannot be compared by --interval; use --from and --to");
	return profile_new(table, profile, true, &comparison->profile);
}

static struct error *gather(struct comparison *comparison, const struct comparison_options *options)
{
	const struct selection *selection = &comparison->selection;
	struct profile *profile = comparison->profile;
	comparison->depth = options->depth;
	TRY(name_rules_parse_groups(&comparison->rules,
				    profile ? NULL : options->profile.rules.group));
	struct scale *scale = profile ? &profile->scale : &comparison->scale;
	scale->work[SIDE_BASE] = scale->work[SIDE_TEST] = 0;
	vector_for_each(run, &comparison->runs) {
		TRY(measure_work(run, selection, options));
		scale->work[run->side] += run->work;
		const struct weight *total = &scale->total.of[run->side], before = *total;
		TRY(profile ? profile_add(profile, run->dataset, selection, run->side) :
			      add_sums(comparison, run));
		run->total = *total;
		weight_add(&run->total, before, -1);
	}
	if (scale->work[SIDE_BASE] == 0 || scale->work[SIDE_TEST] == 0)
		return error_usage("a comparison needs both a base and a test");
	return profile ? frames_note_unused_rules(&profile->frames, &comparison->warnings) :
			 name_rules_note_unused(&comparison->rules, &comparison->warnings);
}

static struct error *refuse_if_a_side_is_empty(const struct comparison *comparison,
					       const char *column)
{
	vector_for_each(run, &comparison->runs) {
		if (run->side == lacking_side(&comparison->scale.total))
			return error_usage(
				"the selection goes by %s, which differs from run to run, and so misses the "
				"same %s in %s; select by process name, path or mark",
				column, trace_tables[comparison->scale.table].plural,
				run->dataset->sources.items[0].facts->path);
	}
	return NULL;
}

static struct error *compare(const struct run *runs, size_t run_count,
			     const struct selection *selection,
			     const struct comparison_options *options, struct comparison **result)
{
	AUTO(comparison_free) struct comparison *comparison = calloc(1, sizeof(*comparison));
	if (!comparison)
		return error_no_memory();
	for (size_t i = 0; i < run_count; i++)
		TRY(vector_push(&comparison->runs, runs[i]));
	TRY(plan(comparison, selection->table, options));
	__attribute__((cleanup(selection_free))) struct selection wider = { 0 };
	struct common_selection common = { &wider };
	TRY(common_selection_make(comparison, selection, &common));
	TRY(gather(comparison, options));
	bool is_displaced;
	TRY(mark_unmatched_rows(comparison,
				common.has_seconds || common.run_specific ? &wider : NULL,
				&is_displaced));
	if (is_displaced && common.has_seconds) {
		struct selection whole = *selection;
		whole.from = wider.from;
		whole.to = wider.to;
		comparison_free(TAKE(comparison));
		TRY(compare(runs, run_count, &whole, options, &comparison));
		comparison->drops_range = true;
	} else {
		if (comparison->profile)
			comparison->scale = comparison->profile->scale;
		TRY(comparison->profile ? profile_finish(comparison->profile) :
					  list_changes(comparison));
		if (is_displaced)
			TRY(refuse_if_a_side_is_empty(comparison, common.run_specific));
	}
	*result = TAKE(comparison);
	return NULL;
}

/* Whole stacks or whole keys: either way they add up to the total. */
static size_t row_count(const struct comparison *comparison)
{
	return comparison->profile ? comparison->profile->stacks.count : comparison->changes.count;
}

static const struct weights *row_weights(const struct comparison *comparison, size_t row)
{
	return comparison->profile ? &comparison->profile->stacks.items[row].weights :
				     &comparison->changes.items[row].weights;
}

static bool within_ratio(double a, double b, double ratio)
{
	return a < b * ratio && b < a * ratio;
}

static struct error *warn_of_renaming(struct comparison *comparison)
{
	const struct scale *scale = &comparison->scale;
	double lost = 0, gained = 0;
	for (size_t row = 0; row < row_count(comparison); row++) {
		if (row_weights(comparison, row)->elsewhere &
		    BIT(lacking_side(row_weights(comparison, row))))
			continue;
		double base = amount_of(scale, row_weights(comparison, row), SIDE_BASE);
		double test = amount_of(scale, row_weights(comparison, row), SIDE_TEST);
		lost += test < base / 2 ? base - test : 0;
		gained += base < test / 2 ? test - base : 0;
	}
	const struct breakdown *breakdown = &comparison->breakdown;
	/* Time that moves from one reason to another is a finding, and no renaming. */
	if (breakdown_has(comparison_breakdown(comparison), "reason"))
		return NULL;
	bool can_group =
		comparison->profile || breakdown_has(breakdown, "path") ||
		breakdown_has(breakdown, "path_tree") || breakdown_has(breakdown, "process_name") ||
		breakdown_has(breakdown, "submitter") || breakdown_has(breakdown, "parent");
	if (!can_group ||
	    MIN(lost, gained) <= RENAMED_SHARE * amount_of(scale, &scale->total, SIDE_BASE))
		return NULL;
	return ADD_REMARK(
		&comparison->warnings,
		"rows that vanished or shrank lost %s while others gained %s; if they are "
		"the same things under new names, join them with --group-pats",
		format_amount(scale, lost).text, format_amount(scale, gained).text);
}

static bool rows_keep_step(const struct comparison *comparison, double ratio)
{
	const struct scale *scale = &comparison->scale;
	struct weights in_step = { 0 };
	size_t count = 0;
	for (size_t row = 0; row < row_count(comparison); row++) {
		const struct weights *weights = row_weights(comparison, row);
		if (within_ratio(amount_of(scale, weights, SIDE_BASE) * ratio,
				 amount_of(scale, weights, SIDE_TEST), ALIKE_RATIO)) {
			weights_add(&in_step, weights);
			count++;
		}
	}
	return count > 1 && amount_of(scale, &in_step, SIDE_BASE) >=
				    MAX_SHARE * amount_of(scale, &scale->total, SIDE_BASE);
}

static struct error *warn_of_unlike_work(struct comparison *comparison)
{
	const struct scale *scale = &comparison->scale;
	double marks[SIDE_COUNT] = { 0 }, span_ns[SIDE_COUNT] = { 0 };
	/* Each run is one unit of work here, so this gives means. */
	vector_for_each(run, &comparison->runs) {
		marks[run->side] += (double)run->dataset->sources.items[0].facts->marks.count /
				    scale->work[run->side];
		span_ns[run->side] += (double)run->span_ns / scale->work[run->side];
	}
	if (MIN(marks[SIDE_BASE], marks[SIDE_TEST]) > 0 &&
	    !within_ratio(marks[SIDE_BASE], marks[SIDE_TEST], ALIKE_RATIO))
		return ADD_REMARK(
			&comparison->warnings,
			"the number of marks is %.0f in the base and %.0f in the test, so " WORK_ADVICE,
			marks[SIDE_BASE], marks[SIDE_TEST]);
	double base = amount_of(scale, &scale->total, SIDE_BASE);
	double test = amount_of(scale, &scale->total, SIDE_TEST);
	if (MIN(base, test) == 0 || within_ratio(base, test, UNLIKE_RATIO))
		return NULL;
	double ratio = test / base;
	if (rows_keep_step(comparison, ratio))
		return ADD_REMARK(
			&comparison->warnings,
			"nearly all of the test is about %.2f times the base, so " WORK_ADVICE,
			ratio);
	/* Slower I/O lengthens a run by itself. */
	if (scale->metric->field.unit != UNIT_DURATION &&
	    within_ratio(span_ns[SIDE_BASE] * ratio, span_ns[SIDE_TEST], ALIKE_RATIO))
		return ADD_REMARK(
			&comparison->warnings,
			"the test ran for %s and the base for %s at much the same rate, so " WORK_ADVICE,
			format_duration(llround(span_ns[SIDE_TEST])).text,
			format_duration(llround(span_ns[SIDE_BASE])).text);
	return NULL;
}

/* Signs that a comparison shows something other than a change in behaviour. */
static struct error *add_warnings(struct comparison *comparison, bool knows_work)
{
	const struct profile *profile = comparison->profile;
	for (int side = 0; side < SIDE_COUNT; side++) {
		const char *whose = side == SIDE_BASE ? " of the base" : " of the test";
		if (weight_is_empty(comparison->scale.total.of[side]))
			TRY(ADD_REMARK(&comparison->warnings, "no %s%s is selected",
				       trace_tables[comparison->scale.table].noun, whose));
		else if (profile)
			TRY(warn_of_no_stacks(profile, side, whose, &comparison->warnings));
	}
	vector_for_each(run, &comparison->runs) {
		if (has_other_threshold(comparison, run))
			TRY(ADD_REMARK(
				&comparison->warnings,
				"%s and %s differ in --wait-threshold, so a wait may be brief in only one of them",
				comparison->runs.items->dataset->sources.items[0].facts->path,
				run->dataset->sources.items[0].facts->path));
	}
	TRY(warn_of_renaming(comparison));
	return knows_work ? NULL : warn_of_unlike_work(comparison);
}

struct error *comparison_make(const struct run *runs, size_t run_count,
			      const struct selection *selection,
			      const struct comparison_options *options, struct comparison **result)
{
	bool is_given = options->work[SIDE_BASE] > 0;
	if (is_given != (options->work[SIDE_TEST] > 0))
		return error_usage("--per-base and --per-test go together; give both");
	if (is_given && options->work_mark)
		return error_usage(
			"--per-mark counts the work, so leave out --per-base and --per-test");
	AUTO(comparison_free) struct comparison *comparison = NULL;
	TRY(compare(runs, run_count, selection, options, &comparison));
	if (comparison->drops_range)
		TRY(ADD_REMARK(
			&comparison->warnings,
			"the traces do the same work at different times, so the range in seconds is "
			"left out of the comparison; marks as --from and --to hold in both"));
	TRY(add_warnings(comparison, is_given || options->work_mark));
	*result = TAKE(comparison);
	return NULL;
}
