#include "web/row_ids.h"

#include "base/hash.h"
#include "query/conditions.h"

static uint64_t node_hash(const struct pivot_node *node)
{
	uint64_t key = node->key.type == CELL_TEXT ?
			       hash_bytes(node->key.text, strlen(node->key.text)) :
			       (uint64_t)node->key_value;
	return hash_mix(hash_mix(1 + node->is_directory, key), node->level) >> ID_SPARE_BITS;
}

struct short_text row_id(uint64_t hash)
{
	struct short_text id;
	char *next = id.text + 12;
	*next = '\0';
	for (uint64_t left = hash; next > id.text; left /= ID_BASE)
		*--next = "0123456789abcdefghijklmnopqrstuvwxyz"[left % ID_BASE];
	return id;
}

struct short_text node_id(const struct pivot_node *node)
{
	return row_id(node_hash(node));
}

static const struct pivot_node *find_child(const struct pivot_node *parent, uint64_t hash)
{
	for (const struct pivot_node *child = parent->first_child; child;
	     child = child->next_sibling) {
		if (node_hash(outline_node(child)) == hash)
			return outline_node(child);
	}
	return NULL;
}

struct found_row find_row(const struct pivot *pivot, const char **path)
{
	struct found_row row = { pivot->total };
	const char *next = *path, *end = strchrnul(next, ',');
	*path = end + !!*end;
	for (; row.node && next < end; next += strcspn(next, ".,"), next += next < end) {
		if (*next == '-') {
			row.io_id = strtoll(next + 1, NULL, 10);
			row.node = row.io_id > 0 ? row.node : NULL;
		} else if ((row.node = find_child(row.node, strtoull(next, NULL, ID_BASE)))) {
			row.by_level[row.node->level] = row.node;
		}
	}
	return row;
}

struct error *row_condition(struct dataset *dataset, const struct pivot *pivot,
			    const struct found_row *row, struct predicate **result)
{
	enum table_id table = pivot->plan.table;
	if (row->io_id)
		TRY(predicate_finish(predicate_number(id_column(table), TEST_EQUAL, row->io_id),
				     result));
	for (int level = 0; level <= row->node->level; level++) {
		AUTO(predicate_free) struct predicate *key = NULL;
		TRY(node_condition(dataset, &pivot->plan, row->by_level[level], &key));
		TRY(predicate_add(result, TEST_AND, TAKE(key)));
	}
	return *result ? NULL : predicate_finish(every_row(table), result);
}

struct error *rows_condition(struct dataset *dataset, const struct pivot *pivot, const char *paths,
			     struct predicate **result)
{
	for (size_t count = 1; paths && *paths; count++) {
		if (count > MAX_CHOSEN_ROWS)
			return error_usage("at most %d rows can be selected at once",
					   MAX_CHOSEN_ROWS);
		struct found_row row = find_row(pivot, &paths);
		AUTO(predicate_free) struct predicate *one = NULL;
		if (!row.node)
			continue;
		TRY(row_condition(dataset, pivot, &row, &one));
		TRY(predicate_add(result, TEST_OR, TAKE(one)));
	}
	return NULL;
}
