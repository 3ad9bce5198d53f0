/* Turns a pivot's tree into rows. */
#include "base/text.h"
#include "query/pivot.h"

/* In a flat layout, the key of the row that stands for the groups that --top cut. */
#define REST_KEY "[rest]"

struct emitter {
	const struct plan *plan;
	const struct row_sink *sink;
	struct cell *cells;
	size_t key_count; /* the cells before the measures */
	bool subtotals;
};

static struct error *emit(const struct emitter *emitter, const struct pivot_node *node,
			  struct row row)
{
	memcpy(emitter->cells + emitter->key_count, node->cells,
	       emitter->plan->shown_count * sizeof(struct cell));
	row.cells = emitter->cells;
	return emitter->sink->row(emitter->sink->target, &row);
}

static struct error *emit_flat(const struct emitter *emitter, const struct pivot_node *node,
			       int depth)
{
	struct cell *keys = emitter->cells + emitter->subtotals;
	if (node->level >= 0)
		keys[node->level] = node->rest_count ? text_cell(REST_KEY) : node->key;
	for (size_t level = node->level + 1; level < emitter->plan->level_count; level++)
		keys[level] = (struct cell){ CELL_BLANK };
	if (emitter->subtotals)
		emitter->cells[0] = integer_cell(depth);
	bool is_leaf = !node->first_child && (depth || !emitter->plan->level_count);
	if (is_leaf || emitter->subtotals)
		TRY(emit(emitter, node, (struct row){ 0 }));
	for (const struct pivot_node *child = node->first_child; child; child = child->next_sibling)
		TRY(emit_flat(emitter, child, depth + 1));
	return NULL;
}

const struct pivot_node *outline_node(const struct pivot_node *node)
{
	while (node->is_directory && !node->first_child->next_sibling)
		node = node->first_child;
	return node;
}

struct error *outline_label(const struct plan *plan, const struct pivot_node *node,
			    const struct pivot_node *parent, char **label)
{
	if (node->rest_count) {
		*label = text_format("[%s more]", format_count(node->rest_count).text);
	} else if (plan->levels[node->level].is_tree && node->key.type == CELL_TEXT) {
		const char *path = node->key.text;
		if (parent->is_directory) {
			path += strlen(parent->key.text);
			path += strspn(path, "/");
		}
		*label = text_format("%s%s", path, node->is_directory || node->is_cut ? "/" : "");
	} else {
		return NULL;
	}
	return *label ? NULL : error_no_memory();
}

static struct error *emit_outline(const struct emitter *emitter, const struct pivot_node *parent,
				  int indent)
{
	for (const struct pivot_node *next = parent->first_child; next; next = next->next_sibling) {
		const struct pivot_node *node = outline_node(next);
		const struct level *level = &emitter->plan->levels[node->level];
		AUTO_FREE char *label = NULL;
		TRY(outline_label(emitter->plan, node, parent, &label));
		emitter->cells[0] = label ? text_cell(label) : node->key;
		TRY(emit(emitter, node,
			 (struct row){ .label = &level->column->field,
				       .indent = indent,
				       .is_heading = !indent && emitter->plan->level_count > 1 }));
		TRY(emit_outline(emitter, node, indent + 1));
	}
	return NULL;
}

static struct error *begin(const struct emitter *emitter, enum layout layout)
{
	const struct plan *plan = emitter->plan;
	AUTO_VECTOR VECTOR(struct field) fields = { 0 };
	char title[MAX_LEVELS * 24] = "", *end = title;
	if (layout == LAYOUT_SUBTOTALS)
		TRY(vector_push(&fields, (struct field){ "level", "Level", .unit = UNIT_NONE }));
	for (size_t i = 0; i < plan->level_count; i++) {
		const struct field *field = &plan->levels[i].column->field;
		if (layout == LAYOUT_OUTLINE)
			end = stpcpy(stpcpy(end, i ? " / " : ""), field->title);
		else
			TRY(vector_push(&fields, *field));
	}
	if (layout == LAYOUT_OUTLINE)
		TRY(vector_push(&fields, (struct field){ "group", title }));
	for (size_t i = 0; i < plan->shown_count; i++)
		TRY(vector_push(&fields, plan->measures.items[i].field));
	return emitter->sink->begin(emitter->sink->target, fields.items, fields.count);
}

struct error *pivot_emit(const struct pivot *pivot, enum layout layout, const struct row_sink *sink)
{
	const struct plan *plan = &pivot->plan;
	bool subtotals = layout == LAYOUT_SUBTOTALS;
	size_t key_count = layout == LAYOUT_OUTLINE ? 1 : plan->level_count + subtotals;
	AUTO_FREE struct cell *cells = calloc(key_count + plan->shown_count, sizeof(*cells));
	if (!cells)
		return error_no_memory();
	const struct emitter emitter = { plan, sink, cells, key_count, subtotals };
	TRY(begin(&emitter, layout));
	if (layout != LAYOUT_OUTLINE)
		return emit_flat(&emitter, pivot->total, 0);
	TRY(emit_outline(&emitter, pivot->total, 0));
	cells[0] = text_cell("Total");
	return emit(&emitter, pivot->total, (struct row){ .is_total = true });
}
