#include "analysis/comparison.h"

#include <math.h>

#include "analysis/renaming.h"
#include "analysis/stack_views.h"
#include "store/info_keys.h"

/* Of all the change in counts. So no more than ten rows are spared. */
#define NOTABLE_COUNT_SHARE 0.1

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

static int64_t wait_threshold_ns(const struct run *run)
{
	return trace_info_number(run->dataset->sources.items[0].trace, INFO_WAIT_THRESHOLD);
}

bool has_other_threshold(const struct comparison *comparison, const struct run *run)
{
	return comparison->selection.table == TABLE_IO_WAIT &&
	       wait_threshold_ns(run) != wait_threshold_ns(comparison->runs.items);
}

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
	else if (column_is(column, "pod"))
		length = workload_name_length(name);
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

struct error *comparison_row(struct comparison *comparison, const struct breakdown_leaf *leaf,
			     struct weights **row)
{
	int64_t key[MAX_KEYS];
	TRY(comparison_key(comparison, leaf->keys, key));
	*row = map_put(&comparison->sums, key, NULL);
	return *row ? NULL : error_no_memory();
}

struct cell change_key(const struct comparison *comparison, const struct change *change,
		       size_t index)
{
	return column_cell(comparison->breakdown.keys[index], &comparison->texts,
			   change->key[index]);
}

struct emitter {
	const struct comparison *comparison;
	const struct row_sink *sink;
	struct weight_style style;
	size_t key_count;
};

/* With no `change`, the row has only the label. */
static struct error *emit(const struct emitter *emitter, const struct change *change,
			  const char *label, const struct weights *weights, bool is_total)
{
	struct cell cells[MAX_KEYS + MAX_WEIGHT_CELLS];
	for (size_t i = 0; i < emitter->key_count; i++)
		cells[i] = change ? change_key(emitter->comparison, change, i) :
			   i	  ? (struct cell){ CELL_BLANK } :
				    text_cell(label);
	weight_cells(&emitter->comparison->scale, emitter->style, weights, NULL,
		     cells + emitter->key_count);
	return emitter->sink->row(emitter->sink->target,
				  &(struct row){ cells, .is_total = is_total });
}

/* A request that is in several of the rest's rows was added for each. */
static void take_out_repeats(const struct comparison *comparison, const bool *is_in_rest,
			     struct weights *rest)
{
	const struct merged_entries *merged = &comparison->merged;
	for (size_t next = 0; next < merged->list.count;) {
		const struct merged_entry *first = &merged->list.items[next];
		int64_t times = 0;
		for (size_t end = merged_request_end(merged, next); next < end; next++)
			times += is_in_rest[merged->list.items[next].row];
		if (times)
			weight_add(&rest->of[comparison->runs.items[first->run].side],
				   merged_weight(first), 1 - times);
	}
}

static struct error *emit_changes(const struct emitter *emitter, const struct change_layout *layout)
{
	const struct comparison *comparison = emitter->comparison;
	const struct scale *scale = &comparison->scale;
	double counts_moved = 0;
	vector_for_each(change, &comparison->changes)
		counts_moved += fabs(count_change_of(scale, &change->weights));
	struct weights rest = { 0 };
	AUTO_FREE bool *is_in_rest = calloc(comparison->changes.count + 1, sizeof(*is_in_rest));
	if (!is_in_rest)
		return error_no_memory();
	int64_t shown = 0, rest_count = 0;
	vector_for_each(change, &comparison->changes) {
		double amount = change_of(scale, &change->weights);
		double count = count_change_of(scale, &change->weights);
		bool has_grown = amount > 0 || (amount == 0 && count > 0);
		bool has_room =
			!layout->top || shown < layout->top ||
			(layout->spares_counts && fabs(count) > NOTABLE_COUNT_SHARE * counts_moved);
		if (has_room && (has_grown || !layout->only_growth)) {
			TRY(emit(emitter, change, NULL, &change->weights, false));
			shown++;
		} else {
			weights_add(&rest, &change->weights);
			is_in_rest[change->row] = true;
			rest_count++;
		}
	}
	take_out_repeats(comparison, is_in_rest, &rest);
	struct short_text label = rest_label(rest_count, layout->for_people);
	return rest_count ? emit(emitter, NULL, label.text, &rest, false) : NULL;
}

struct error *comparison_emit(const struct comparison *comparison,
			      const struct change_layout *layout, const struct row_sink *sink)
{
	if (comparison->profile)
		return profile_emit(
			comparison->profile,
			&(struct stack_layout){ VIEW_BY_NAME, .for_people = layout->for_people,
						.by_inclusive = true, .top = layout->top },
			sink);
	const struct breakdown *breakdown = &comparison->breakdown;
	/* Even with no keys, people get a column for the word Total. */
	struct emitter emitter = { comparison,
				   sink,
				   { layout->for_people,
				     .shows_requests = layout->for_people &&
						       trace_tables[breakdown->table].has_parts },
				   MAX(breakdown->key_count, layout->for_people) };
	struct field fields[MAX_KEYS + MAX_WEIGHT_CELLS] = { { "group", "" } };
	for (size_t i = 0; i < breakdown->key_count; i++)
		fields[i] = breakdown->keys[i]->field;
	size_t count = weight_fields(&comparison->scale, emitter.style, fields + emitter.key_count);
	TRY(sink->begin(sink->target, fields, emitter.key_count + count));
	if (breakdown->key_count)
		TRY(emit_changes(&emitter, layout));
	if (breakdown->key_count && !layout->for_people)
		return NULL;
	return emit(&emitter, NULL, "Total", &comparison->scale.total, true);
}
