/* A pivot's groups: one for each distinct key, where a key has a value for each level. */
#pragma once

#include "query/selection.h"
#include "query/shares.h"

struct group {
	int64_t row_count; /* about its number of I/Os, and 0 only if it has none */
	struct shares shares;
	struct tally tallies[]; /* beside the plan's measures */
};

static inline size_t group_size(const struct plan *plan)
{
	return sizeof(struct group) + plan->measures.count * sizeof(struct tally);
}

MUST_CHECK struct error *group_absorb(const struct plan *plan, struct group *group,
				      struct group *other);
void group_release(const struct plan *plan, struct group *group);

/* Groups are kept in a map from an array of int64_t to a struct group. */
struct map groups_new(const struct plan *plan);
void groups_free(const struct plan *plan, struct map *groups);
/* Refuses more groups than the plan allows. */
MUST_CHECK struct error *check_group_count(const struct plan *plan, const struct map *groups);

/* One trace's part in a pivot. */
struct pivot_pass {
	const struct plan *plan;
	const struct filter *filter;
	enum part_handling parts;
	int64_t earlier_ids; /* those of the traces before it, to keep requests' numbers apart */
};

/* Returns whether `key` held another before. */
bool make_key(const struct pivot_pass *pass, const struct io_row *row, int64_t *key);
