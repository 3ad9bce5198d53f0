#include "query/single_rows.h"

#include <math.h>

#define SPARE_GROUPS 4096

/* Whether a group of one row has that row's value, or a multiple of it. */
static bool follows_value(const struct measure *measure)
{
	enum aggregate aggregate = measure->aggregate;
	return measure->column->field.unit != UNIT_TEXT && !measure->column->get_single &&
	       (aggregate == AGGREGATE_SUM || aggregate == AGGREGATE_SHARE ||
		aggregate == AGGREGATE_MIN || aggregate == AGGREGATE_MAX ||
		aggregate == AGGREGATE_SAME || aggregate == AGGREGATE_PERCENTILE ||
		aggregate == AGGREGATE_AVG);
}

struct row_cutter row_cutter_new(const struct pivot_pass *pass)
{
	const struct plan *plan = pass->plan;
	const struct level *last = plan->level_count ? &plan->levels[plan->level_count - 1] : NULL;
	/* Busy time that is spread comes to a row's groups later. */
	if (!last || !last->is_id || !last->top || plan->spreads)
		return (struct row_cutter){ 0 };
	struct row_cutter cutter = { pass, SPARE_GROUPS,
				     .cutoffs = { (plan->level_count - 1) * sizeof(int64_t),
						  sizeof(int64_t) } };
	if (plan->sort.count && !plan->sort.items->key && !last->by_key &&
	    follows_value(&plan->measures.items[plan->sort.items->row_measure]))
		cutter.measure = &plan->measures.items[plan->sort.items->row_measure];
	return cutter;
}

void row_cutter_free(struct row_cutter *cutter)
{
	map_free(&cutter->cutoffs);
}

struct candidate {
	const int64_t *key;
	struct pivot_node *node;
};

static int compare_candidates(const void *left, const void *right, void *target)
{
	const struct row_cutter *cutter = target;
	const struct candidate *a = left, *b = right;
	int order = memcmp(a->key, b->key, cutter->cutoffs.key_size);
	return order ? order : compare_nodes(&a->node, &b->node, (void *)cutter->pass->plan);
}

static struct error *move_group(const struct plan *plan, struct map *groups, const int64_t *key,
				bool is_cut, struct group *group)
{
	int64_t new_key[MAX_LEVELS], *id = &new_key[plan->level_count - 1];
	memcpy(new_key, key, groups->key_size);
	if (is_cut && known(TAKE_VALUE(*id, UNKNOWN)))
		group->cut_count = 1;
	struct group *kept = map_put(groups, new_key, NULL);
	return kept ? group_absorb(plan, kept, group) : error_no_memory();
}

static struct error *note_cutoff(struct row_cutter *cutter, const struct candidate *last)
{
	const struct plan *plan = cutter->pass->plan;
	const struct cell *cell = &last->node->cells[cutter->measure - plan->measures.items];
	/* Beyond this, an average is not the row's own value to the last digit. */
	if (!cell_is_number(cell) || fabs(cell_number(cell)) > 1e15)
		return NULL;
	int64_t *cutoff = map_put(&cutter->cutoffs, last->key, NULL);
	if (!cutoff)
		return error_no_memory();
	*cutoff = (int64_t)cell_number(cell);
	return NULL;
}

/* A cut tree of paths may join two parts of a request, which then rank as one. */
static bool may_be_joined(const struct plan *plan, const struct group *group)
{
	for (size_t i = 0; group->has_parts && i < plan->level_count; i++) {
		if (plan->levels[i].is_tree)
			return true;
	}
	return false;
}

static struct error *keep_top(struct row_cutter *cutter, const struct map *all, struct map *kept)
{
	const struct plan *plan = cutter->pass->plan;
	size_t level = plan->level_count - 1, count = 0;
	size_t node_size = sizeof(struct pivot_node) + plan->measures.count * sizeof(struct cell);
	AUTO_FREE char *nodes = calloc(all->count, node_size);
	AUTO_FREE struct candidate *candidates = calloc(all->count, sizeof(*candidates));
	if (!nodes || !candidates)
		return error_no_memory();
	for (size_t i = 0; i < all->count; i++) {
		const int64_t *key = map_key_at(all, i);
		struct group *group = map_value_at(all, i);
		if (!known(key[level]) || may_be_joined(plan, group)) {
			TRY(move_group(plan, kept, key, false, group));
			continue;
		}
		struct pivot_node *node = (struct pivot_node *)(nodes + count * node_size);
		*node = (struct pivot_node){ .group = group,
					     .key = integer_cell(key[level]),
					     .key_value = key[level],
					     .level = level };
		TRY(node_fill_cells(plan, cutter->pass->filter->texts, node, NS_PER_S));
		candidates[count++] = (struct candidate){ key, node };
	}
	qsort_r(candidates, count, sizeof(*candidates), compare_candidates, cutter);
	/* One more than the top, since a lone row past it may be shown. */
	for (size_t i = 0, rank = 0, last_rank = plan->levels[level].top; i < count; i++) {
		const struct candidate *candidate = &candidates[i];
		bool is_first = !i || memcmp(candidate->key, candidate[-1].key,
					     cutter->cutoffs.key_size) != 0;
		rank = is_first ? 0 : rank + 1;
		if (rank == last_rank && cutter->measure)
			TRY(note_cutoff(cutter, candidate));
		TRY(move_group(plan, kept, candidate->key, rank > last_rank,
			       candidate->node->group));
	}
	return NULL;
}

/* A tie goes to the earlier row, unless there is more to sort by. */
static bool is_out(const struct row_cutter *cutter, const struct io_row *row, const int64_t *key)
{
	const int64_t *cutoff = row->request ? NULL : map_get(&cutter->cutoffs, key);
	if (!cutoff)
		return false;
	const struct plan *plan = cutter->pass->plan;
	int64_t value = measure_value(cutter->measure, cutter->pass->filter->source, row);
	if (value == *cutoff)
		return plan->sort.count == 1;
	return !known(value) || (value < *cutoff) == plan->sort.items->descending;
}

struct error *row_cutter_find(struct row_cutter *cutter, struct map *groups,
			      const struct io_row *row, int64_t *key, struct group **group)
{
	const struct plan *plan = cutter->pass->plan;
	if (TAKE_VALUE(cutter->last_id, row->field[IO_ID]) != row->field[IO_ID] &&
	    groups->count >= cutter->due_count) {
		struct map all = TAKE_VALUE(*groups, groups_new(plan));
		struct error *error = keep_top(cutter, &all, groups);
		groups_free(plan, &all);
		TRY(error);
		cutter->due_count = 2 * groups->count + SPARE_GROUPS;
	}
	make_key(cutter->pass, row, key);
	bool is_cut = is_out(cutter, row, key);
	if (is_cut)
		key[plan->level_count - 1] = UNKNOWN;
	if (!(*group = map_put(groups, key, NULL)))
		return error_no_memory();
	(*group)->cut_count += is_cut;
	(*group)->has_parts |= !!row->request;
	return NULL;
}
