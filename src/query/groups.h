/* A pivot's groups: one for each distinct key, where a key has a value for each level. */
#pragma once

#include "query/selection.h"
#include "query/tally.h"
#include "store/segments.h"

/*
 * A merged request counts once in each group that it touches, and so once in their parent. Sums of
 * tallies would count it again. So a group keeps its share of each such request aside, and the
 * shares of one request are joined before any figure is worked out.
 */

/* Runs of a request's number, and then its value for each measure that has a share_index. */
struct shares {
	VECTOR(int64_t) values;
};

static inline size_t share_length(const struct plan *plan)
{
	return 1 + plan->share_value_count;
}

/* Adds a part. `request` is unique among the traces of a pivot. */
MUST_CHECK struct error *shares_add(struct shares *shares, const struct plan *plan, int64_t request,
				    const struct filter *filter, const struct io_row *part);
/* Empties `other`. */
MUST_CHECK struct error *shares_absorb(struct shares *shares, struct shares *other);
/* Leaves one run for each request. */
MUST_CHECK struct error *shares_join(struct shares *shares, const struct plan *plan);
/* As tally_result(), with the joined shares counted too. */
MUST_CHECK struct error *shares_result(const struct shares *shares, const struct plan *plan,
				       const struct measure *measure, struct tally *tally,
				       struct cell *result);

struct group {
	int64_t row_count; /* about its number of I/Os, and 0 only if it has none */
	/* See query/single_rows.h. */
	int64_t cut_count : 63;
	bool has_parts : 1;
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
	const segment_list *segments; /* of the trace, if the plan has a use for them */
	int64_t earlier_ids; /* those of the traces before it, to keep requests' numbers apart */
};

/* Returns whether `key` held another before. */
bool make_key(const struct pivot_pass *pass, const struct io_row *row, int64_t *key);

/* A pivot's first step: adds the selected rows, or the stored totals of them, to their groups. */
MUST_CHECK struct error *gather_rows(const struct pivot_pass *pass, struct map *groups);
