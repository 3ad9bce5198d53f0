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

bool node_has_id(const struct pivot_node *node, const char *id)
{
	return node_hash(node) == strtoull(id, NULL, ID_BASE);
}

static const struct pivot_node *find_child(const struct pivot_node *parent, const char *id)
{
	const struct pivot_node *child = parent->first_child;
	while (child && !node_has_id(outline_node(child), id))
		child = child->next_sibling;
	return child ? outline_node(child) : NULL;
}

struct found_row find_row(const struct pivot *pivot, const char *path,
			  void (*pass)(void *target, const struct pivot_node *node), void *target)
{
	struct found_row row = { pivot->total };
	for (; row.node && *path; path += strcspn(path, "."), path += !!*path) {
		if (*path == '-') {
			row.io_id = strtoll(path + 1, NULL, 10);
			row.node = row.io_id > 0 ? row.node : NULL;
		} else if ((row.node = find_child(row.node, path))) {
			row.by_level[row.node->level] = row.node;
			if (pass)
				pass(target, row.node);
		}
	}
	return row;
}

struct error *row_condition(struct dataset *dataset, const struct pivot *pivot,
			    const struct found_row *row, struct predicate **result)
{
	for (int level = 0; level <= row->node->level; level++) {
		AUTO(predicate_free) struct predicate *key = NULL;
		TRY(node_condition(dataset, &pivot->plan, row->by_level[level], &key));
		TRY(predicate_add(result, TEST_AND, TAKE(key)));
	}
	return NULL;
}
