/* Hangs the groups in a tree, with a node for each level's value and for each directory of a path.
 */
#include "query/pivot.h"

struct edge {
	const struct pivot_node *parent;
	int64_t key;
	int64_t is_directory;
};

struct builder {
	struct pivot *pivot;
	struct pool *texts;
	struct map children; /* from an edge to a node */
};

struct pivot_node *tree_new_node(struct pivot *pivot, int level, struct group *group)
{
	size_t size = sizeof(struct pivot_node) + pivot->plan.measures.count * sizeof(struct cell);
	struct pivot_node *node = calloc(1, size + (group ? 0 : group_size(&pivot->plan)));
	struct error *error = node ? vector_push(&pivot->nodes, node) : NULL;
	if (!node || error) {
		error_free(error);
		free(node);
		return NULL;
	}
	node->level = level;
	node->group = group ? group : (struct group *)((char *)node + size);
	return node;
}

static struct error *add_child(struct builder *builder, struct pivot_node **node, int level,
			       int64_t key, struct group *group)
{
	struct pivot_node *child = tree_new_node(builder->pivot, level, group);
	if (!child)
		return error_no_memory();
	child->key_value = key;
	child->key = column_cell(builder->pivot->plan.levels[level].column, builder->texts, key);
	child->next_sibling = (*node)->first_child;
	(*node)->first_child = child;
	*node = child;
	return NULL;
}

/* Moves *node to its child with this key. `group` is given only for a leaf. */
static struct error *descend(struct builder *builder, struct pivot_node **node, int level,
			     int64_t key, bool is_directory, struct group *group)
{
	struct pivot_node **child =
		map_put(&builder->children, &(struct edge){ *node, key, is_directory }, NULL);
	if (!child)
		return error_no_memory();
	if (*child) {
		*node = *child;
		return group ? group_absorb(&builder->pivot->plan, (*node)->group, group) : NULL;
	}
	TRY(add_child(builder, node, level, key, group));
	(*node)->is_directory = is_directory;
	*child = *node;
	return NULL;
}

/* A directory's own I/O makes a leaf beside it, so that a directory is always the sum of its
 * children. */
static struct error *descend_path(struct builder *builder, struct pivot_node **node, int level,
				  int64_t key, struct group *group)
{
	const char *path = pool_text(builder->texts, key), *next = path;
	if (!path)
		return descend(builder, node, level, key, false, group);
	for (int64_t depth = 1;; depth++) {
		next += strspn(next, "/");
		next += strcspn(next, "/");
		if (!next[strspn(next, "/")])
			return descend(builder, node, level, key, false, group);
		int64_t directory;
		bool is_cut = depth == builder->pivot->plan.depth;
		TRY(pool_add_bytes(builder->texts, path, next - path, &directory));
		TRY(descend(builder, node, level, directory, !is_cut, is_cut ? group : NULL));
		if (is_cut) {
			(*node)->is_cut = true;
			return NULL;
		}
	}
}

static struct error *add_group(struct builder *builder, const int64_t *key, struct group *group)
{
	const struct plan *plan = &builder->pivot->plan;
	struct pivot_node *node = builder->pivot->total;
	/* Only the cutting of paths can bring two groups to one leaf. */
	bool is_unique = true;
	for (size_t level = 0; level < plan->level_count; level++) {
		struct group *leaf = level + 1 == plan->level_count ? group : NULL;
		is_unique &= !plan->levels[level].is_tree;
		if (plan->levels[level].is_tree)
			TRY(descend_path(builder, &node, level, key[level], leaf));
		else if (leaf && is_unique)
			TRY(add_child(builder, &node, level, key[level], leaf));
		else
			TRY(descend(builder, &node, level, key[level], false, leaf));
	}
	return plan->level_count ? NULL : group_absorb(plan, node->group, group);
}

struct error *tree_build(struct pivot *pivot, struct pool *texts)
{
	pivot->total = tree_new_node(pivot, -1, NULL);
	if (!pivot->total)
		return error_no_memory();
	struct builder builder = { pivot, texts, MAP_OF(struct edge, struct pivot_node *) };
	struct error *error = NULL;
	for (size_t i = 0; !error && i < pivot->groups.count; i++)
		error = add_group(&builder, map_key_at(&pivot->groups, i),
				  map_value_at(&pivot->groups, i));
	map_free(&builder.children);
	return error;
}
