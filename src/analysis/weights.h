/* The numbers beside each name: of one trace, or of a base and a test compared. */
#pragma once

#include "analysis/breakdown.h"
#include "base/units.h"

/* A lone trace is the test. */
enum side {
	SIDE_BASE,
	SIDE_TEST,
	SIDE_COUNT,
};

struct weights {
	struct weight of[SIDE_COUNT];
	/* Bits of the sides that have this too, if only at another time or under another id. */
	unsigned elsewhere;
};

/* What a row's weights are measured against. */
struct scale {
	const struct column *metric;
	bool compares;
	double work[SIDE_COUNT]; /* each side is divided by this */
	struct weights total;
	enum table_id table;
};

static inline void weight_add(struct weight *sum, struct weight term, int64_t times)
{
	sum->amount += times * term.amount;
	sum->count += times * term.count;
	sum->requests += times * term.requests;
}

static inline void weights_add(struct weights *sum, const struct weights *term)
{
	sum->elsewhere |= term->elsewhere;
	for (int side = 0; side < SIDE_COUNT; side++)
		weight_add(&sum->of[side], term->of[side], 1);
}

static inline bool weight_is_empty(struct weight weight)
{
	return !weight.amount && !weight.count && !weight.requests;
}

/* The side that lacks what the other has; SIDE_COUNT if there is none. */
static inline enum side lacking_side(const struct weights *weights)
{
	bool base_lacks = weight_is_empty(weights->of[SIDE_BASE]);
	if (base_lacks == weight_is_empty(weights->of[SIDE_TEST]))
		return SIDE_COUNT;
	return base_lacks ? SIDE_BASE : SIDE_TEST;
}

/* Every other sum is a part of the total, so only this one can overflow. */
MUST_CHECK struct error *scale_add(struct scale *scale, enum side side, struct weight weight);

static inline double amount_of(const struct scale *scale, const struct weights *weights,
			       enum side side)
{
	return (double)weights->of[side].amount / scale->work[side];
}

double change_of(const struct scale *scale, const struct weights *weights);
double count_change_of(const struct scale *scale, const struct weights *weights);
/* For sorting: the larger amount or change first, and then the larger count. */
int compare_weights(const struct scale *scale, const struct weights *a, const struct weights *b);
struct short_text format_amount(const struct scale *scale, double amount);
/* Of the row that stands for `count` others. */
struct short_text rest_label(int64_t count, bool for_people);

#define MAX_WEIGHT_CELLS 10
/* In a comparison, it follows the base, the test and the change. */
#define GROWTH_CELL 3

struct weight_style {
	bool for_people;
	bool has_exclusive;
	bool shows_requests; /* in place of the count */
};

/* Returns how many it has filled. */
size_t weight_fields(const struct scale *scale, struct weight_style style, struct field *fields);
/* The cells of weights that are NULL are blank. */
void weight_cells(const struct scale *scale, struct weight_style style,
		  const struct weights *inclusive, const struct weights *exclusive,
		  struct cell *cells);
