/* What changed from a base to a test, matched by name. See compare.h. */
#pragma once

#include "analysis/profile.h"

/* One trace. Several bases are averaged. */
struct run {
	struct dataset *dataset; /* must outlive the comparison, which does not change its names */
	enum side side;
	/* Filled in by comparison_make(). */
	double work;
	int64_t span_ns; /* of the selected range */
	struct weight total;
};

struct change {
	const int64_t *key; /* beside the breakdown's keys: numbers, or ids of `texts` */
	struct weights weights;
	size_t row; /* its index in `sums` */
};

struct comparison {
	struct scale scale;
	VECTOR(struct run) runs;
	struct selection selection; /* as it was applied to every run */
	bool drops_range;	    /* the one given took unlike work from each */
	/* Of the rows that the other side has only outside the selection. */
	struct weights displaced;
	struct remarks warnings; /* of what may mislead */
	struct profile *profile; /* when it is by stack; then use the views of a profile */
	/* Otherwise: */
	struct breakdown breakdown;
	VECTOR(struct change) changes; /* largest first */
	struct map sums;
	struct merged_entries merged;
	struct pool texts;
	struct name_rules rules;
	int64_t depth;
};

void comparison_free(struct comparison *comparison);
DEFINE_CLEANUP(struct comparison *, comparison_free)

static inline const struct breakdown *comparison_breakdown(const struct comparison *comparison)
{
	return comparison->profile ? &comparison->profile->breakdown : &comparison->breakdown;
}

/* Whether waits are compared, and the run has another threshold for them than the first has. */
bool has_other_threshold(const struct comparison *comparison, const struct run *run);

/* The key of the row that these cells of the breakdown belong to. */
MUST_CHECK struct error *comparison_key(struct comparison *comparison, const struct cell *cells,
					int64_t key[MAX_KEYS]);
/* The row itself, which is added if it is new. */
MUST_CHECK struct error *comparison_row(struct comparison *comparison,
					const struct breakdown_leaf *leaf, struct weights **row);
struct cell change_key(const struct comparison *comparison, const struct change *change,
		       size_t index);
