/* The distinct stacks of the selected I/O with their weights, after PerfView's rules. */
#pragma once

#include "analysis/frames.h"
#include "analysis/weights.h"

/* This bounds the recursion over a call tree. */
#define DEEPEST_STACK 2048

struct profile_options {
	const char *metric; /* NULL for size, or wait_time */
	/* Columns that become frames, outermost first; NULL for process_name. */
	const char *by;
	struct stack_rules rules;
};

struct stack {
	size_t start, depth; /* within the profile's `path` */
	struct weights weights;
};

struct profile {
	struct scale scale;
	struct frames frames;
	VECTOR(uint32_t) path;	     /* ids of names: each stack's, outermost first */
	VECTOR(struct stack) stacks; /* distinct, never empty, and in the order of their names */
	bool has_stacks[SIDE_COUNT]; /* some selected I/O was recorded with one */
	bool is_inverted;
	/* The rest is for making it. */
	struct breakdown breakdown;
	double fold_percent;
};

/* The profile keeps nothing of its arguments. */
MUST_CHECK struct error *profile_make(struct dataset *dataset, const struct selection *selection,
				      const struct profile_options *options,
				      struct profile **result);
void profile_free(struct profile *profile);
DEFINE_CLEANUP(struct profile *, profile_free)

/* Adds a warning if nothing selected of that side has a stack. `whose` is "" or " of the base". */
MUST_CHECK struct error *warn_of_no_stacks(const struct profile *profile, enum side side,
					   const char *whose, struct remarks *warnings);

struct leaf_test {
	struct error *(*passes)(void *target, const struct breakdown_leaf *leaf, bool *passes);
	void *target;
};

/* The same in steps, for a comparison. */
MUST_CHECK struct error *profile_new(enum table_id table, const struct profile_options *options,
				     bool compares, struct profile **result);
MUST_CHECK struct error *profile_add(struct profile *profile, struct dataset *dataset,
				     const struct selection *selection, enum side side);
/* Adds no weight, but marks the profile's stacks that this selection has as `elsewhere`. */
MUST_CHECK struct error *profile_mark(struct profile *profile, struct dataset *dataset,
				      const struct selection *selection, enum side side,
				      const struct leaf_test *test);
MUST_CHECK struct error *profile_finish(struct profile *profile);

/* Puts the stacks in order again, and joins equal ones, after they were changed. */
void profile_sort(struct profile *profile);

static inline uint32_t *stack_names(const struct profile *profile, const struct stack *stack)
{
	return profile->path.items + stack->start;
}

static inline size_t profile_name_count(const struct profile *profile)
{
	return profile->frames.names.texts.count;
}

static inline const char *profile_name(const struct profile *profile, uint32_t name)
{
	return profile->frames.names.texts.items[name];
}

struct name_total {
	struct weights inclusive, exclusive;
	size_t last_stack; /* counted from 1; 0 if the name is on none */
};

/* A new array, by the id of a name. A name that recurs on a stack is counted once. */
MUST_CHECK struct error *profile_total_names(const struct profile *profile,
					     struct name_total **totals);
