#include "web/choice.h"

#include "query/conditions.h"

struct error *rows_beneath(const struct call *call, const struct pivot *pivot,
			   const struct found_row *group, size_t count,
			   const struct listing **listing)
{
	const struct view_state *state = call->state;
	AUTO(predicate_free) struct predicate *condition = NULL;
	struct selection selection = state->picked;
	TRY(row_condition(call->session->dataset, pivot, group, &condition));
	selection.subset = condition;
	return session_listing(call->session, &selection, &state->arrangements[state->table],
			       &pivot->plan, count, listing);
}

/* The ids of a run's two ends. `last` is NULL for one row, and "" for no end. */
struct run {
	const char *first, *last;
};

static struct error *add_groups(struct siblings *siblings, struct run run)
{
	bool has_begun = false;
	for (const struct pivot_node *child = siblings->parent.node->first_child; child;
	     child = child->next_sibling) {
		const struct pivot_node *node = outline_node(child);
		if (!(has_begun |= node_has_id(node, run.first)))
			continue;
		TRY(vector_push(&siblings->nodes, node));
		if (!run.last || (*run.last && node_has_id(node, run.last)))
			break;
	}
	return NULL;
}

static struct error *add_single_rows(const struct call *call, const struct pivot *pivot,
				     struct siblings *siblings, struct run run)
{
	int64_t first_id = strtoll(run.first + 1, NULL, 10);
	if (!run.last)
		return vector_push(&siblings->ids, first_id);
	int64_t last_id = *run.last ? strtoll(run.last + 1, NULL, 10) : 0;
	const struct listing *listing;
	TRY(rows_beneath(call, pivot, &siblings->parent, MAX_ROWS, &listing));
	bool has_begun = false;
	for (size_t i = 0; i < listing->count; i++) {
		int64_t id = listing_row(listing, i, NULL).io_id;
		if (!(has_begun |= id == first_id))
			continue;
		TRY(vector_push(&siblings->ids, id));
		if (id == last_id)
			break;
	}
	return NULL;
}

/* Leaves *result NULL if the table has no such parent. */
static struct error *find_siblings(struct choice *choice, const char *parent_path,
				   struct siblings **result)
{
	vector_for_each(siblings, &choice->list) {
		if (strcmp(siblings->parent_path, parent_path) == 0) {
			*result = siblings;
			return NULL;
		}
	}
	struct found_row parent = find_row(choice->pivot, parent_path, NULL, NULL);
	if (!parent.node || parent.io_id || pivot_is_empty(choice->pivot))
		return NULL;
	TRY(vector_push(&choice->list, (struct siblings){ parent }));
	*result = &choice->list.items[choice->list.count - 1];
	return ((*result)->parent_path = strdup(parent_path)) ? NULL : error_no_memory();
}

static struct error *add_item(const struct call *call, struct choice *choice, char *item)
{
	char *path = strsep(&item, "~"), *dot = strrchr(path, '.');
	struct run run = { dot ? dot + 1 : path, item };
	struct siblings *siblings = NULL;
	if (dot)
		*dot = '\0';
	TRY(find_siblings(choice, dot ? path : "", &siblings));
	if (!siblings || (*run.first == '-') == !!siblings->parent.node->first_child)
		return NULL;
	return *run.first == '-' ? add_single_rows(call, choice->pivot, siblings, run) :
				   add_groups(siblings, run);
}

struct error *choice_read(const struct call *call, struct choice *choice)
{
	const char *text = exchange_text(call->exchange, "select");
	if (!text)
		return NULL;
	AUTO_FREE char *items = strdup(text);
	if (!items)
		return error_no_memory();
	TRY(table_pivot(call, strchr(text, '.') ? ALL_LEVELS : FIRST_LEVEL, &choice->pivot));
	char *rest = items;
	for (size_t count = 1; rest; count++) {
		if (count > MAX_CHOSEN_ROWS)
			return error_usage("at most %d separate rows can be selected at once",
					   MAX_CHOSEN_ROWS);
		TRY(add_item(call, choice, strsep(&rest, ",")));
	}
	return NULL;
}

void choice_free(struct choice *choice)
{
	vector_for_each(siblings, &choice->list) {
		free(siblings->parent_path);
		vector_free(&siblings->nodes);
		vector_free(&siblings->ids);
	}
	vector_free(&choice->list);
}

struct operand_list {
	struct predicate *first, *last;
};

static void append(struct operand_list *list, struct predicate *operand)
{
	*(list->first ? &list->last->next : &list->first) = operand;
	list->last = operand;
}

/* An interval's condition is a range of ids. One that follows the last is made part of it. */
static bool extends_last_range(struct operand_list *list, const struct predicate *interval)
{
	if (!list->first)
		return false;
	struct predicate *high = list->last->first_operand->next;
	const struct predicate *low = interval->first_operand;
	if (low->value != high->value + 1)
		return false;
	high->value = low->next->value;
	return true;
}

static struct predicate *take_any(struct operand_list *list)
{
	return list->first != list->last ? predicate_wrap(TEST_OR, TAKE(list->first)) :
					   TAKE(list->first);
}

static void operand_list_free(struct operand_list *list)
{
	predicate_free(list->first);
}
#define AUTO_OPERANDS __attribute__((cleanup(operand_list_free)))

/* Plain keys become one list, which is far shorter as SQL and quicker to test. */
static struct error *keys_condition(struct dataset *dataset, const struct plan *plan,
				    const struct siblings *siblings, struct predicate **result)
{
	AUTO_OPERANDS struct operand_list listed = { 0 };
	AUTO_OPERANDS struct operand_list others = { 0 };
	vector_for_each(node, &siblings->nodes) {
		AUTO(predicate_free) struct predicate *key = NULL;
		TRY(node_condition(dataset, plan, *node, &key));
		if (plan->levels[(*node)->level].is_interval && extends_last_range(&others, key))
			continue;
		bool is_plain = key->test == TEST_IS && (key->text || known(key->value)) &&
				(!listed.first || listed.first->column == key->column);
		key->test = is_plain ? TEST_EQUAL : key->test;
		append(is_plain ? &listed : &others, TAKE(key));
	}
	if (listed.first) {
		struct predicate *list;
		TRY(predicate_finish(take_any(&listed), &list));
		append(&others, list);
	}
	return predicate_finish(take_any(&others), result);
}

struct error *siblings_condition(struct dataset *dataset, const struct pivot *pivot,
				 const struct siblings *siblings, struct predicate **result)
{
	const struct plan *plan = &pivot->plan;
	AUTO(predicate_free) struct predicate *own = NULL;
	if (siblings->ids.count)
		TRY(predicate_finish(predicate_among(id_column(plan->table), siblings->ids.items,
						     siblings->ids.count),
				     &own));
	else
		TRY(keys_condition(dataset, plan, siblings, &own));
	/* An id says it all, unless it may be that of a request with parts in other groups. */
	if (!siblings->ids.count || (plan->by_part && trace_tables[plan->table].has_parts &&
				     dataset->sources.items[0].facts->has_parts))
		TRY(row_condition(dataset, pivot, &siblings->parent, result));
	return predicate_add(result, TEST_AND, TAKE(own));
}

struct ancestry {
	struct map chosen; /* the nodes */
	bool has_chosen;
};

static void note_ancestor(void *target, const struct pivot_node *node)
{
	struct ancestry *ancestry = target;
	ancestry->has_chosen |= !!map_get(&ancestry->chosen, &node);
}

static struct error *join_conditions(struct dataset *dataset, const struct choice *choice,
				     struct ancestry *ancestry, struct predicate **result)
{
	vector_for_each(siblings, &choice->list) {
		vector_for_each(node, &siblings->nodes) {
			if (!map_put(&ancestry->chosen, node, NULL))
				return error_no_memory();
		}
	}
	vector_for_each(siblings, &choice->list) {
		AUTO(predicate_free) struct predicate *own = NULL;
		ancestry->has_chosen = false;
		find_row(choice->pivot, siblings->parent_path, note_ancestor, ancestry);
		if (ancestry->has_chosen || !(siblings->nodes.count + siblings->ids.count))
			continue;
		TRY(siblings_condition(dataset, choice->pivot, siblings, &own));
		TRY(predicate_add(result, TEST_OR, TAKE(own)));
	}
	return NULL;
}

struct error *chosen_condition(const struct call *call, struct predicate **result)
{
	AUTO_CHOICE struct choice choice = { 0 };
	TRY(choice_read(call, &choice));
	struct ancestry ancestry = { MAP_OF(const struct pivot_node *, bool) };
	struct error *error = join_conditions(call->session->dataset, &choice, &ancestry, result);
	map_free(&ancestry.chosen);
	return error;
}
