#include "analysis/comparison.h"

#include "analysis/renaming.h"
#include "store/info_keys.h"

void comparison_free(struct comparison *comparison)
{
	if (!comparison)
		return;
	profile_free(comparison->profile);
	selection_free(&comparison->selection);
	name_rules_free(&comparison->rules);
	remarks_free(&comparison->warnings);
	vector_free(&comparison->runs);
	vector_free(&comparison->changes);
	map_free(&comparison->sums);
	vector_free(&comparison->merged.list);
	pool_free(&comparison->texts);
	free(comparison);
}

static int64_t wait_threshold_ns(const struct run *run)
{
	return trace_info_number(run->dataset->sources.items[0].trace, INFO_WAIT_THRESHOLD);
}

bool has_other_threshold(const struct comparison *comparison, const struct run *run)
{
	return comparison->selection.table == TABLE_IO_WAIT &&
	       wait_threshold_ns(run) != wait_threshold_ns(comparison->runs.items);
}

static size_t length_at_depth(const char *path, int64_t depth)
{
	const char *end = path;
	for (; depth && *end; depth--) {
		end += strspn(end, "/");
		end += strcspn(end, "/");
	}
	return end - path;
}

static struct error *intern_key(struct comparison *comparison, const struct column *column,
				const struct cell *cell, int64_t *value)
{
	*value = cell->type == CELL_INTEGER ? cell->integer : UNKNOWN;
	if (cell->type != CELL_TEXT)
		return NULL;
	const char *group;
	TRY(group_of_value(&comparison->rules, column, cell->text, &group));
	const char *name = group ? group : cell->text;
	size_t length = strlen(name);
	if (comparison->depth && column_is(column, "path_tree"))
		length = length_at_depth(name, comparison->depth);
	else if (!group && column_names_tasks(column))
		length = stable_name_length(name, length);
	else if (column_is(column, "pod"))
		length = workload_name_length(name);
	return pool_add_bytes(&comparison->texts, name, length, value);
}

struct error *comparison_key(struct comparison *comparison, const struct cell *cells,
			     int64_t key[MAX_KEYS])
{
	memset(key, 0, MAX_KEYS * sizeof(*key));
	for (size_t i = 0; i < comparison->breakdown.key_count; i++)
		TRY(intern_key(comparison, comparison->breakdown.keys[i], &cells[i], &key[i]));
	return NULL;
}

struct error *comparison_row(struct comparison *comparison, const struct breakdown_leaf *leaf,
			     struct weights **row)
{
	int64_t key[MAX_KEYS];
	TRY(comparison_key(comparison, leaf->keys, key));
	*row = map_put(&comparison->sums, key, NULL);
	return *row ? NULL : error_no_memory();
}

struct cell change_key(const struct comparison *comparison, const struct change *change,
		       size_t index)
{
	return column_cell(comparison->breakdown.keys[index], &comparison->texts,
			   change->key[index]);
}
