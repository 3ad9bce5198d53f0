#include "top/lines.h"

#include "base/hash.h"
#include "output/numbers.h"

#define USUALLY_OPEN_DIRECTORY_LEVELS 3

struct lines lines_new(void)
{
	return (struct lines){ .exceptions = MAP_OF(uint64_t, bool) };
}

static void clear(struct lines *lines)
{
	vector_for_each(line, &lines->list)
		free(line->label);
	lines->list.count = 0;
}

void lines_free(struct lines *lines)
{
	clear(lines);
	vector_free(&lines->list);
	map_free(&lines->exceptions);
}

static bool is_open(const struct lines *lines, const struct plan *plan, const struct line *line)
{
	const bool *exception = map_get(&lines->exceptions, &line->id);
	if (exception)
		return *exception;
	if (lines->folding != FOLDING_USUAL)
		return lines->folding == FOLDING_ALL_OPEN;
	if (line->node->is_directory)
		return line->indent < USUALLY_OPEN_DIRECTORY_LEVELS;
	/* Who waits, for what and behind whom take three levels. */
	return line->indent < (plan->table == TABLE_IO_WAIT ? 2 : 1) && !plan->levels[0].is_tree;
}

static struct error *add_children(struct lines *lines, const struct plan *plan,
				  const struct pivot_node *parent, uint64_t parent_id, int indent)
{
	for (const struct pivot_node *next = parent->first_child; next; next = next->next_sibling) {
		const struct pivot_node *node = outline_node(next);
		struct short_text room;
		const char *key =
			node->rest_count ?
				"" :
				human_cell(&node->key, &plan->levels[node->level].column->field,
					   &room);
		AUTO_FREE char *label = NULL;
		TRY(outline_label(plan, node, parent, &label));
		if (!label && !(label = strdup(key)))
			return error_no_memory();
		/* The directories above a path differ with what else is busy. */
		uint64_t id =
			hash_mix(parent_id + node->is_directory, hash_bytes(key, strlen(key)));
		struct line line = { node, id, label, indent };
		line.is_open = node->first_child && is_open(lines, plan, &line);
		TRY(vector_push(&lines->list, line));
		label = NULL;
		if (line.is_open)
			TRY(add_children(lines, plan, node, node->is_directory ? parent_id : id,
					 indent + 1));
	}
	return NULL;
}

struct error *lines_fill(struct lines *lines, const struct pivot *pivot)
{
	clear(lines);
	if (pivot)
		TRY(add_children(lines, &pivot->plan, pivot->total, 0, 0));
	vector_for_each(line, &lines->list) {
		if (line->id == lines->cursor_id)
			lines->cursor = line - lines->list.items;
	}
	lines->cursor = lines->list.count ? MIN(lines->cursor, lines->list.count - 1) : 0;
	return NULL;
}

const struct line *lines_at_cursor(const struct lines *lines)
{
	return lines->list.count ? &lines->list.items[lines->cursor] : NULL;
}

void lines_move_cursor(struct lines *lines, int64_t distance)
{
	if (!lines->list.count)
		return;
	lines->cursor =
		MAX(MIN((int64_t)lines->cursor + distance, (int64_t)lines->list.count - 1), 0);
	/* Back at the top, it stays with whatever leads. */
	lines->cursor_id = lines->cursor ? lines->list.items[lines->cursor].id : 0;
}

void lines_move_to_parent(struct lines *lines)
{
	const struct line *line = lines_at_cursor(lines), *parent = line;
	if (!line || !line->indent)
		return;
	while (parent->indent >= line->indent)
		parent--;
	lines_move_cursor(lines, parent - line);
}

struct error *lines_set_open(struct lines *lines, const struct line *line, bool is_open)
{
	bool *exception = map_put(&lines->exceptions, &line->id, NULL);
	if (!exception)
		return error_no_memory();
	*exception = is_open;
	return NULL;
}

void lines_set_folding(struct lines *lines, enum folding folding)
{
	lines->folding = folding;
	map_clear(&lines->exceptions);
}
