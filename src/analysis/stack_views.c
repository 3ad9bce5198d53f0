#include "analysis/stack_views.h"

#include "analysis/call_tree.h"
#include "base/text.h"

/* Deeper than this, indenting every level would leave a terminal no room for the names. */
#define MAX_INDENTED_LEVELS 12

struct emitter {
	const struct profile *profile;
	const struct stack_layout *layout;
	const struct row_sink *sink;
	struct weight_style style;
	bool has_place; /* a column says what indenting would */
	bool flattens_chains;
};

static struct error *emit(const struct emitter *emitter, struct cell place, const char *name,
			  const struct weights *inclusive, const struct weights *exclusive,
			  struct row row)
{
	struct cell cells[2 + MAX_WEIGHT_CELLS] = { place, text_cell(name) };
	weight_cells(&emitter->profile->scale, emitter->style, inclusive, exclusive, cells + 2);
	row.cells = cells + !emitter->has_place;
	return emitter->sink->row(emitter->sink->target, &row);
}

static int compare_nodes(const void *left, const void *right, void *target)
{
	const struct emitter *emitter = target;
	const struct profile *profile = emitter->profile;
	const struct call_node *a = left, *b = right;
	int inclusive = compare_weights(&profile->scale, &a->inclusive, &b->inclusive);
	int exclusive = compare_weights(&profile->scale, &a->exclusive, &b->exclusive);
	if (exclusive && emitter->layout->view == VIEW_BY_NAME && !emitter->layout->by_inclusive)
		return exclusive;
	if (inclusive || exclusive)
		return inclusive ? inclusive : exclusive;
	return strcmp(profile_name(profile, a->name), profile_name(profile, b->name));
}

static struct error *emit_node(const struct emitter *emitter, const struct call_node *node,
			       struct cell place, int indent, bool continues)
{
	enum stack_view view = emitter->layout->view;
	const char *name = profile_name(emitter->profile, node->name);
	AUTO_FREE char *marked = continues ? text_format("↳ %s", name) : NULL;
	if (continues && !marked)
		return error_no_memory();
	return emit(emitter, place, marked ? marked : name, &node->inclusive,
		    view == VIEW_CALLER_CALLEE ? NULL : &node->exclusive,
		    (struct row){ .indent = indent, .is_heading = node->depth == 1 });
}

/* Emits the nodes, largest first. In the call tree each is followed by its own. */
static struct error *emit_nodes(struct emitter *emitter, struct call_nodes *nodes,
				struct cell place, int indent)
{
	const struct stack_layout *layout = emitter->layout;
	size_t count = nodes->list.count,
	       shown = layout->top ? MIN(count, (size_t)layout->top) : count;
	bool is_tree = layout->view == VIEW_CALL_TREE, has_own = layout->view != VIEW_CALLER_CALLEE;
	if (count)
		qsort_r(nodes->list.items, count, sizeof(*nodes->list.items), compare_nodes,
			emitter);
	for (size_t i = 0; i < shown; i++) {
		const struct call_node *node = &nodes->list.items[i];
		bool continues = emitter->flattens_chains && count == 1 && node->depth > 1;
		indent -= continues;
		TRY(emit_node(emitter, node, place, indent, continues));
		if (!is_tree || node->depth == (size_t)layout->depth)
			continue;
		AUTO_VECTOR struct call_nodes children = { 0 };
		TRY(call_tree_children(emitter->profile, node, &children));
		TRY(emit_nodes(emitter, &children, integer_cell(node->depth + 1), indent + 1));
	}
	if (shown == count)
		return NULL;
	/* Outside a tree, one stack can be under several of the names, so they have no inclusive
	 * sum. */
	struct call_node rest = { 0 };
	for (size_t i = shown; i < count; i++) {
		weights_add(&rest.exclusive, &nodes->list.items[i].exclusive);
		if (is_tree)
			weights_add(&rest.inclusive, &nodes->list.items[i].inclusive);
	}
	struct short_text label = rest_label((int64_t)(count - shown), layout->for_people);
	return emit(emitter, place, label.text, is_tree ? &rest.inclusive : NULL,
		    has_own ? &rest.exclusive : NULL, (struct row){ .indent = indent });
}

static struct error *emit_totals(struct emitter *emitter, const struct name_total *totals,
				 struct cell place, int indent)
{
	AUTO_VECTOR struct call_nodes nodes = { 0 };
	for (uint32_t name = 0; name < profile_name_count(emitter->profile); name++) {
		if (totals[name].last_stack)
			TRY(vector_push(&nodes.list,
					(struct call_node){ name,
							    .inclusive = totals[name].inclusive,
							    .exclusive = totals[name].exclusive }));
	}
	return emit_nodes(emitter, &nodes, place, indent);
}

static struct error *emit_by_name(struct emitter *emitter)
{
	AUTO_FREE struct name_total *totals = NULL;
	TRY(profile_total_names(emitter->profile, &totals));
	return emit_totals(emitter, totals, text_cell(NULL), 0);
}

static struct error *emit_call_tree(struct emitter *emitter)
{
	const struct stack_layout *layout = emitter->layout;
	if (layout->spares_width && (!layout->depth || layout->depth > MAX_INDENTED_LEVELS)) {
		vector_for_each(stack, &emitter->profile->stacks)
			emitter->flattens_chains |= stack->depth > MAX_INDENTED_LEVELS;
	}
	struct call_node root = call_tree_root(emitter->profile);
	AUTO_VECTOR struct call_nodes children = { 0 };
	TRY(call_tree_children(emitter->profile, &root, &children));
	return emit_nodes(emitter, &children, integer_cell(1), 0);
}

static struct error *emit_heading(const struct emitter *emitter, const char *title)
{
	if (!emitter->layout->for_people)
		return NULL;
	return emit(emitter, text_cell(NULL), title, NULL, NULL,
		    (struct row){ .is_heading = true });
}

/* The names `step` frames from the focus, each counted once for a stack. */
static struct error *emit_neighbours(struct emitter *emitter, uint32_t focus, int step)
{
	const struct profile *profile = emitter->profile;
	AUTO_FREE struct name_total *totals = calloc(profile_name_count(profile), sizeof(*totals));
	if (!totals)
		return error_no_memory();
	for (size_t number = 1; number <= profile->stacks.count; number++) {
		const struct stack *stack = &profile->stacks.items[number - 1];
		const uint32_t *names = stack_names(profile, stack);
		for (size_t i = step < 0; i + (step > 0) < stack->depth; i++) {
			struct name_total *total = &totals[names[i + step]];
			if (names[i] != focus || total->last_stack == number)
				continue;
			weights_add(&total->inclusive, &stack->weights);
			total->last_stack = number;
		}
	}
	TRY(emit_heading(emitter, step < 0 ? "Callers" : "Callees"));
	return emit_totals(emitter, totals, text_cell(step < 0 ? "caller" : "callee"), 1);
}

static struct error *emit_caller_callee(struct emitter *emitter, uint32_t focus)
{
	AUTO_FREE struct name_total *totals = NULL;
	TRY(profile_total_names(emitter->profile, &totals));
	TRY(emit_neighbours(emitter, focus, -1));
	TRY(emit_heading(emitter, "Focus"));
	TRY(emit(emitter, text_cell("focus"), profile_name(emitter->profile, focus),
		 &totals[focus].inclusive, &totals[focus].exclusive, (struct row){ .indent = 1 }));
	return emit_neighbours(emitter, focus, 1);
}

struct error *profile_emit(const struct profile *profile, const struct stack_layout *layout,
			   const struct row_sink *sink)
{
	uint32_t focus = 0;
	if (layout->view == VIEW_CALLER_CALLEE) {
		if (!layout->focus)
			return error_usage(
				"Caller-Callee is about one frame; name it with --focus");
		TRY(profile_find_name(profile, layout->focus, &focus));
	}
	struct emitter emitter = { profile,
				   layout,
				   sink,
				   { layout->for_people, !profile->is_inverted },
				   !layout->for_people && layout->view != VIEW_BY_NAME };
	struct field fields[2 + MAX_WEIGHT_CELLS] = {
		layout->view == VIEW_CALL_TREE ?
			(struct field){ "level", "Level", .unit = UNIT_NONE } :
			(struct field){ "role", "Role" },
		{ "name", "Name" },
	};
	size_t count =
		1 + emitter.has_place + weight_fields(&profile->scale, emitter.style, fields + 2);
	TRY(sink->begin(sink->target, fields + !emitter.has_place, count));
	TRY(layout->view == VIEW_BY_NAME   ? emit_by_name(&emitter) :
	    layout->view == VIEW_CALL_TREE ? emit_call_tree(&emitter) :
					     emit_caller_callee(&emitter, focus));
	if (!layout->for_people)
		return NULL;
	return emit(&emitter, text_cell(NULL), "Total", &profile->scale.total, NULL,
		    (struct row){ .is_total = true });
}
