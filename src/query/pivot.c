#include "query/pivot.h"

#include "base/progress.h"

static enum part_handling choose_part_handling(const struct plan *plan,
					       const struct filters *filters)
{
	if (plan->by_part || filters->by_part)
		return PARTS_AS_ROWS;
	vector_for_each(measure, &plan->measures) {
		if (measure->column->traits & COLUMN_VARIES)
			return PARTS_AS_ROWS;
	}
	return PARTS_IGNORED;
}

struct error *pivot_gather(struct dataset *dataset, const struct selection *selection,
			   const struct arrangement *arrangement, bool for_people,
			   struct filters *filters, struct pivot **result)
{
	AUTO(pivot_free) struct pivot *pivot = calloc(1, sizeof(*pivot));
	if (!pivot)
		return error_no_memory();
	struct plan *plan = &pivot->plan;
	TRY(plan_make(arrangement,
		      &(struct plan_options){ for_people, dataset->sources.count > 1,
					      selection->from || selection->to, selection->table },
		      plan));
	TRY(filters_make(dataset, selection, filters));
	if (!plan->spreads)
		filters_narrow(filters);
	/* Busy time is spread from I/Os that complete after the selected range, too. */
	TRY(plan->spreads ? dataset_load_labels(dataset, plan->needs.labels) :
			    filters_load_labels(dataset, filters, plan->needs.labels));
	if (filters->by_part)
		plan->whole_level_count = 0;

	pivot->groups = groups_new(plan);
	struct pivot_pass pass = { plan, .parts = choose_part_handling(plan, filters) };
	vector_for_each(filter, &filters->list) {
		pass.filter = filter;
		progress_begin(filter->last_id - filter->first_id + 1);
		TRY(gather_rows(&pass, &pivot->groups));
		progress_begin(0);
		pass.earlier_ids += filter->source->facts->last_ids[TABLE_DISK_IO];
	}
	*result = TAKE(pivot);
	return NULL;
}

struct error *pivot_make(struct dataset *dataset, const struct selection *selection,
			 const struct arrangement *arrangement, bool for_people,
			 struct pivot **result)
{
	AUTO(pivot_free) struct pivot *pivot = NULL;
	AUTO_FILTERS struct filters filters = { 0 };
	TRY(pivot_gather(dataset, selection, arrangement, for_people, &filters, &pivot));
	TRY(tree_build(pivot, &dataset->texts));
	TRY(tree_finish(pivot, &dataset->texts, &filters));
	*result = TAKE(pivot);
	return NULL;
}

struct error *pivot_count(struct dataset *dataset, const struct selection *selection,
			  const char *measures, int64_t *counts)
{
	AUTO(pivot_free) struct pivot *pivot = NULL;
	TRY(pivot_make(dataset, selection, &(struct arrangement){ "none", measures }, false,
		       &pivot));
	for (size_t i = 0; i < pivot->plan.shown_count; i++)
		counts[i] = pivot->total->cells[i].integer;
	return NULL;
}

/* The rows that are left go to the children by their shares of the I/Os. */
static void prune(struct pivot_node *node, double row_budget)
{
	size_t child_count = 0;
	for (const struct pivot_node *child = node->first_child; child; child = child->next_sibling)
		child_count++;
	if (node->is_directory && child_count == 1)
		child_count = 0;
	if (node->level >= 0 && (double)child_count > row_budget) {
		node->first_child = NULL;
		node->is_cut |= TAKE_VALUE(node->is_directory, false);
	}
	double each = (row_budget - (double)child_count) / (double)MAX(node->group->row_count, 1);
	for (struct pivot_node *child = node->first_child; child; child = child->next_sibling)
		prune(child, each * (double)child->group->row_count);
}

static size_t count_rows(const struct pivot_node *node)
{
	size_t count = 0;
	for (const struct pivot_node *child = node->first_child; child; child = child->next_sibling)
		count += 1 + count_rows(outline_node(child));
	return count;
}

bool pivot_prune(struct pivot *pivot, size_t max_rows)
{
	size_t count = count_rows(pivot->total);
	if (count > max_rows)
		prune(pivot->total, (double)max_rows);
	return count_rows(pivot->total) < count;
}

void pivot_free(struct pivot *pivot)
{
	if (!pivot)
		return;
	vector_for_each(node, &pivot->nodes) {
		group_release(&pivot->plan, (*node)->group);
		free(*node);
	}
	vector_free(&pivot->nodes);
	groups_free(&pivot->plan, &pivot->groups);
	plan_free(&pivot->plan);
	free(pivot);
}
