#include "query/groups.h"

struct error *group_absorb(const struct plan *plan, struct group *group, struct group *other)
{
	group->row_count += other->row_count;
	group->cut_count += other->cut_count;
	group->has_parts |= other->has_parts;
	for (size_t i = 0; i < plan->measures.count; i++)
		TRY(tally_absorb(&group->tallies[i], &plan->measures.items[i], &other->tallies[i]));
	return shares_absorb(&group->shares, &other->shares);
}

void group_release(const struct plan *plan, struct group *group)
{
	vector_free(&group->shares.values);
	for (size_t i = 0; i < plan->measures.count; i++)
		tally_free(&group->tallies[i], &plan->measures.items[i]);
}

struct map groups_new(const struct plan *plan)
{
	return (struct map){ plan->level_count * sizeof(int64_t), group_size(plan) };
}

void groups_free(const struct plan *plan, struct map *groups)
{
	for (size_t i = 0; i < groups->count; i++)
		group_release(plan, map_value_at(groups, i));
	map_free(groups);
}

struct error *check_group_count(const struct plan *plan, const struct map *groups)
{
	if (!plan->max_groups || groups->count <= plan->max_groups)
		return NULL;
	return error_usage("that makes more than %s groups; %s, or select fewer I/Os",
			   format_count(plan->max_groups).text,
			   plan->interval_ns ? "lengthen the interval" : "group by fewer columns");
}

bool make_key(const struct pivot_pass *pass, const struct io_row *row, int64_t *key)
{
	const struct plan *plan = pass->plan;
	bool changed = false;
	for (size_t i = 0; i < plan->level_count; i++) {
		int64_t value = column_value(plan->levels[i].column, pass->filter->source,
					     i < plan->whole_level_count ? whole_row(row) : row);
		if (plan->levels[i].is_interval)
			value = interval_start(value, plan->interval_ns);
		changed |= key[i] != value;
		key[i] = value;
	}
	return changed;
}
