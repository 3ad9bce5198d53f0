/* Finishes a tree from the leaves up: each node's cells, the order of its children, the rest. */
#include "query/pivot.h"

#define MAX_INSERTION_SORT 32

struct finisher {
	struct pivot *pivot;
	const struct pool *texts;
	const struct filters *filters;
};

/* What the keys of a node and its ancestors say of the time that its rates are over. */
struct scope {
	int64_t from_ns, to_ns;
	const int64_t *trace_name, *mark_text; /* NULL for any */
	int64_t span_ns;		       /* what they come to */
};

static struct cell rate_cell(const struct cell *sum, const struct measure *measure, int64_t span_ns)
{
	if (span_ns <= 0)
		return integer_cell(UNKNOWN);
	double scale = measure->field.unit == UNIT_PERCENT ? 100 : NS_PER_S;
	return real_cell(cell_number(sum) * scale / (double)span_ns);
}

struct error *node_fill_cells(const struct plan *plan, const struct pool *texts,
			      struct pivot_node *node, int64_t span_ns)
{
	struct group *group = node->group;
	TRY(shares_join(&group->shares, plan));
	for (size_t i = 0; i < plan->measures.count; i++) {
		const struct measure *measure = &plan->measures.items[i];
		struct cell cell;
		TRY(shares_result(&group->shares, plan, measure, &group->tallies[i], &cell));
		/* With no rows there is nothing to be unknown. */
		if (cell.type == CELL_NULL && !group->row_count)
			cell = measure_is_sum(measure) ? integer_cell(0) :
							 (struct cell){ CELL_BLANK };
		if (cell.type == CELL_INTEGER && measure->field.unit == UNIT_TEXT)
			cell = text_cell(pool_text(texts, cell.integer));
		if (cell_is_number(&cell) && measure->aggregate == AGGREGATE_RATE)
			cell = rate_cell(&cell, measure, span_ns);
		node->cells[i] = cell;
	}
	return NULL;
}

static int compare_keys(const struct level *level, const struct pivot_node *a,
			const struct pivot_node *b, bool descending)
{
	if (level->is_mark)
		return COMPARE(a->key_value, b->key_value) * (descending ? -1 : 1);
	int order = compare_cells(&a->key, &b->key, descending);
	return order ? order : a->is_directory - b->is_directory;
}

int compare_nodes(const void *left, const void *right, void *target)
{
	const struct plan *plan = target;
	const struct pivot_node *a = *(struct pivot_node *const *)left;
	const struct pivot_node *b = *(struct pivot_node *const *)right;
	const struct level *level = &plan->levels[a->level];
	if (level->is_id && (a->group->cut_count || b->group->cut_count))
		return COMPARE(!!a->group->cut_count, !!b->group->cut_count);
	vector_for_each(term, &plan->sort) {
		if (term->key == level->column)
			return compare_keys(level, a, b, term->descending);
		if (term->key || level->by_key)
			continue;
		size_t measure = level->is_id ? term->row_measure : term->measure;
		int order = compare_cells(&a->cells[measure], &b->cells[measure], term->descending);
		if (order)
			return order;
	}
	return compare_keys(level, a, b, false);
}

static int64_t time_in_phases(const struct source *source, int64_t text, int64_t from_ns,
			      int64_t to_ns)
{
	int64_t sum_ns = 0;
	for (size_t phase = phase_at(source, from_ns); phase_start_ns(source, phase) < to_ns;
	     phase++) {
		if (phase_text(source, phase) == text)
			sum_ns += MIN(to_ns, phase_start_ns(source, phase + 1)) -
				  MAX(from_ns, phase_start_ns(source, phase));
	}
	return sum_ns;
}

/* Each trace has its own clock, so the time that several cover is that of the longest. */
static struct scope with_span(const struct filters *filters, struct scope scope)
{
	scope.span_ns = 0;
	vector_for_each(filter, &filters->list) {
		const struct source *source = filter->source;
		int64_t from_ns = MAX(scope.from_ns, filter->from_ns);
		int64_t to_ns = MIN(scope.to_ns, MIN(filter->to_ns, source->facts->end_ns));
		if (to_ns <= from_ns || (scope.trace_name && *scope.trace_name != source->name))
			continue;
		int64_t own_ns = scope.mark_text ?
					 time_in_phases(source, *scope.mark_text, from_ns, to_ns) :
					 to_ns - from_ns;
		scope.span_ns = MAX(scope.span_ns, own_ns);
	}
	return scope;
}

static struct scope narrow_scope(const struct finisher *finisher, const struct pivot_node *node,
				 struct scope scope)
{
	const struct plan *plan = &finisher->pivot->plan;
	const struct level *level = &plan->levels[node->level];
	if (!plan->has_rates)
		return scope;
	if (level->is_interval && known(node->key_value)) {
		scope.from_ns = MAX(node->key_value, 0);
		scope.to_ns = MIN(node->key_value, INT64_MAX / 2) + plan->interval_ns;
	} else if (level->is_mark) {
		scope.mark_text = &node->key_value;
	} else if (level->column->get == get_trace) {
		scope.trace_name = &node->key_value;
	} else {
		return scope;
	}
	return with_span(finisher->filters, scope);
}

static struct error *make_rest(const struct finisher *finisher, struct pivot_node **nodes,
			       size_t count, struct scope parent_scope)
{
	const struct plan *plan = &finisher->pivot->plan;
	struct pivot_node *rest = tree_new_node(finisher->pivot, nodes[0]->level, NULL);
	if (!rest)
		return error_no_memory();
	const struct level *level = &plan->levels[rest->level];
	int64_t span_ns = 0;
	for (size_t i = 0; i < count; i++) {
		rest->rest_count += level->is_id ? MAX((int64_t)nodes[i]->group->cut_count, 1) : 1;
		TRY(group_absorb(plan, rest->group, nodes[i]->group));
		int64_t own_ns = narrow_scope(finisher, nodes[i], parent_scope).span_ns;
		span_ns = level->is_interval || level->is_mark ?
				  MIN(span_ns + own_ns, parent_scope.span_ns) :
				  MAX(span_ns, own_ns);
	}
	nodes[0] = rest;
	return node_fill_cells(plan, finisher->texts, rest, span_ns);
}

/* Puts the first `wanted` in order, and the rest after them. */
static void sort_first(struct plan *plan, struct pivot_node **nodes, size_t count, size_t wanted)
{
	size_t sorted = wanted > MAX_INSERTION_SORT ? count : MIN(wanted, count);
	qsort_r(nodes, sorted, sizeof(*nodes), compare_nodes, plan);
	for (size_t i = sorted; i < count; i++) {
		struct pivot_node *node = nodes[i];
		size_t at = i;
		for (size_t before = sorted;
		     before && compare_nodes(&node, &nodes[before - 1], plan) < 0; at = --before)
			nodes[at] = nodes[before - 1];
		nodes[at] = node;
	}
}

static struct error *finish_node(const struct finisher *finisher, struct pivot_node *node,
				 struct scope scope)
{
	struct plan *plan = &finisher->pivot->plan;
	AUTO_VECTOR VECTOR(struct pivot_node *) children = { 0 };
	for (struct pivot_node *child = node->first_child; child; child = child->next_sibling) {
		TRY(finish_node(finisher, child, narrow_scope(finisher, child, scope)));
		TRY(vector_push(&children, child));
	}
	if (children.count) {
		const struct level *level = &plan->levels[children.items[0]->level];
		size_t top = level->top;
		sort_first(plan, children.items, children.count, top ? top + 1 : children.count);
		if (top && children.count > top + level->spares_last) {
			TRY(make_rest(finisher, children.items + top, children.count - top, scope));
			children.count = top + 1;
		}
	}
	struct pivot_node **link = &node->first_child;
	vector_for_each(child, &children) {
		TRY(group_absorb(plan, node->group, (*child)->group));
		*link = *child;
		link = &(*child)->next_sibling;
	}
	*link = NULL;
	return node_fill_cells(plan, finisher->texts, node, scope.span_ns);
}

static void turn_sums_to_shares(struct pivot *pivot, size_t measure)
{
	const struct cell *total = &pivot->total->cells[measure];
	double whole = cell_is_number(total) ? cell_number(total) : 0;
	vector_for_each(node, &pivot->nodes) {
		struct cell *cell = &(*node)->cells[measure];
		if (cell_is_number(cell))
			*cell = whole ? real_cell(100 * cell_number(cell) / whole) :
					(struct cell){ CELL_BLANK };
	}
}

struct error *tree_finish(struct pivot *pivot, const struct pool *texts,
			  const struct filters *filters)
{
	TRY(finish_node(&(struct finisher){ pivot, texts, filters }, pivot->total,
			with_span(filters, (struct scope){ 0, INT64_MAX })));
	for (size_t i = 0; i < pivot->plan.measures.count; i++) {
		if (pivot->plan.measures.items[i].aggregate == AGGREGATE_SHARE)
			turn_sums_to_shares(pivot, i);
	}
	return NULL;
}
