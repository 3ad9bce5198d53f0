/* Turns a comparison into rows. */
#include <math.h>

#include "analysis/comparison.h"
#include "analysis/stack_views.h"

/* Of all the change in counts. So no more than ten rows are spared. */
#define NOTABLE_COUNT_SHARE 0.1

struct emitter {
	const struct comparison *comparison;
	const struct row_sink *sink;
	struct figure_style style;
	size_t key_count;
};

/* With no `change`, the row has only the label. */
static struct error *emit(const struct emitter *emitter, const struct change *change,
			  const char *label, const struct weights *weights, bool is_total)
{
	struct cell cells[MAX_KEYS + MAX_FIGURES];
	for (size_t i = 0; i < emitter->key_count; i++)
		cells[i] = change ? change_key(emitter->comparison, change, i) :
			   i	  ? (struct cell){ CELL_BLANK } :
				    text_cell(label);
	figure_cells(&emitter->comparison->scale, emitter->style, weights, NULL,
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
	char label[48] = "[rest]";
	if (layout->for_people)
		snprintf(label, sizeof(label), "[%s more]", format_count(rest_count).text);
	return rest_count ? emit(emitter, NULL, label, &rest, false) : NULL;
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
				   { layout->for_people, .shows_requests = layout->for_people },
				   MAX(breakdown->key_count, layout->for_people) };
	struct field fields[MAX_KEYS + MAX_FIGURES] = { { "group", "" } };
	for (size_t i = 0; i < breakdown->key_count; i++)
		fields[i] = breakdown->keys[i]->field;
	size_t count = figure_fields(&comparison->scale, emitter.style, fields + emitter.key_count);
	TRY(sink->begin(sink->target, fields, emitter.key_count + count));
	if (breakdown->key_count)
		TRY(emit_changes(&emitter, layout));
	if (breakdown->key_count && !layout->for_people)
		return NULL;
	return emit(&emitter, NULL, "Total", &comparison->scale.total, true);
}
