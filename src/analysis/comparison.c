#include "analysis/comparison.h"

#include "analysis/common_selection.h"
#include "analysis/one_sided.h"
#include "analysis/pitfalls.h"
#include "analysis/renaming.h"
#include "query/list.h"
#include "query/patterns.h"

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

static size_t length_at_depth(const char *path, int64_t depth)
{
	const char *end = path;
	for (; depth && *end; depth--) {
		end += strspn(end, "/");
		end += strcspn(end, "/");
	}
	return end - path;
}

static struct error *intern_key(struct comparison *comparison, const struct column *column,
				const struct cell *cell, int64_t *value)
{
	*value = cell->type == CELL_INTEGER ? cell->integer : UNKNOWN;
	if (cell->type != CELL_TEXT)
		return NULL;
	const char *group;
	TRY(group_of_value(&comparison->rules, column, cell->text, &group));
	const char *name = group ? group : cell->text;
	size_t length = strlen(name);
	if (comparison->depth && column_is(column, "path_tree"))
		length = length_at_depth(name, comparison->depth);
	else if (!group && column_names_tasks(column))
		length = stable_name_length(name, length);
	return pool_add_bytes(&comparison->texts, name, length, value);
}

struct error *comparison_key(struct comparison *comparison, const struct cell *cells,
			     int64_t key[MAX_KEYS])
{
	memset(key, 0, MAX_KEYS * sizeof(*key));
	for (size_t i = 0; i < comparison->breakdown.key_count; i++)
		TRY(intern_key(comparison, comparison->breakdown.keys[i], &cells[i], &key[i]));
	return NULL;
}

static struct error *add_sum(void *target, const struct breakdown_leaf *leaf)
{
	const struct gathering *gathering = target;
	struct comparison *comparison = gathering->comparison;
	enum side side = comparison->runs.items[gathering->run].side;
	int64_t key[MAX_KEYS];
	TRY(comparison_key(comparison, leaf->keys, key));
	struct weights *sum = map_put(&comparison->sums, key, NULL);
	if (!sum)
		return error_no_memory();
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

struct cell change_key(const struct comparison *comparison, const struct change *change,
		       size_t index)
{
	return column_cell(comparison->breakdown.keys[index], &comparison->texts,
			   change->key[index]);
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

static struct error *plan(struct comparison *comparison, const struct comparison_options *options)
{
	const struct profile_options *profile = &options->profile;
	struct breakdown *breakdown = &comparison->breakdown;
	*breakdown = (struct breakdown){ .interval_ns = options->interval_ns, .drops_pids = true };
	if (options->interval_ns && !list_has(profile->by, "interval"))
		TRY(breakdown_parse(breakdown, profile->metric, "interval"));
	TRY(breakdown_parse(breakdown, profile->metric,
			    profile->by	   ? profile->by :
			    options->depth ? "process_name,path_tree" :
					     "process_name,path"));
	if (options->depth && !breakdown_has(breakdown, "path_tree"))
		return error_usage("--depth cuts path_tree; name that in --by");
	comparison->scale = (struct scale){ breakdown->metric, true };
	comparison->sums = (struct map){ MAX(breakdown->key_count, 1) * sizeof(int64_t),
					 sizeof(struct weights) };
	if (!comparison_is_by_stack(options))
		return NULL;
	if (options->interval_ns)
		return error_usage("stacks cannot be compared by --interval; use --from and --to");
	return profile_new(profile, true, &comparison->profile);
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

static struct error *finish(struct comparison *comparison)
{
	if (!comparison->profile)
		return list_changes(comparison);
	comparison->scale = comparison->profile->scale;
	return profile_finish(comparison->profile);
}

static struct error *refuse_if_one_sided(const struct comparison *comparison, const char *column)
{
	vector_for_each(run, &comparison->runs) {
		if (run->side == lacking_side(&comparison->scale.total))
			return error_usage(
				"the selection goes by %s, which differs from run to run, and so misses the "
				"same I/O in %s; select by process name, path or mark",
				column, run->dataset->sources.items[0].facts->path);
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
	TRY(plan(comparison, options));
	AUTO_COMMON_SELECTION struct common_selection common = { 0 };
	TRY(common_selection_make(runs, run_count, selection, &common, &comparison->warnings));
	TRY(selection_copy(&comparison->selection, &common.selection));
	TRY(gather(comparison, options));
	bool is_displaced;
	TRY(mark_one_sided_rows(comparison,
				common.has_seconds || common.run_specific ? &common.wider : NULL,
				&is_displaced));
	if (is_displaced && common.has_seconds) {
		struct selection whole = *selection;
		whole.from = common.wider.from;
		whole.to = common.wider.to;
		comparison_free(TAKE(comparison));
		TRY(compare(runs, run_count, &whole, options, &comparison));
		comparison->drops_range = true;
	} else {
		TRY(finish(comparison));
		if (is_displaced)
			TRY(refuse_if_one_sided(comparison, common.run_specific));
	}
	*result = TAKE(comparison);
	return NULL;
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
	TRY(warn_of_pitfalls(comparison, is_given || options->work_mark));
	*result = TAKE(comparison);
	return NULL;
}

void comparison_free(struct comparison *comparison)
{
	if (!comparison)
		return;
	profile_free(comparison->profile);
	selection_free(&comparison->selection);
	name_rules_free(&comparison->rules);
	remarks_free(&comparison->warnings);
	vector_free(&comparison->runs);
	vector_free(&comparison->changes);
	map_free(&comparison->sums);
	vector_free(&comparison->merged.list);
	pool_free(&comparison->texts);
	free(comparison);
}
