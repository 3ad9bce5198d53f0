/* The running state of one measure over one group's rows. Zeroed, it has seen none. */
#pragma once

#include "query/plan.h"

/* Offsets summed over a long trace pass 64 bits. Tallies lie in maps, which align to 8. */
typedef __int128 wide_sum __attribute__((aligned(8)));

struct tally {
	int64_t count; /* of known values; for AGGREGATE_SAME, of rows; for a ratio, the divisor */
	union {
		struct {
			wide_sum sum;
			int64_t unsettled; /* of a ratio's divisor */
		};
		struct {
			int64_t min, max;
		};
		struct {
			int64_t origin; /* the first value; the mean counts from it, for precision
					 */
			double mean, squares;
		};
		VECTOR(int64_t) values;
	};
};

MUST_CHECK struct error *tally_add_slowly(struct tally *tally, enum aggregate aggregate,
					  int64_t value);

MUST_CHECK static inline struct error *tally_add(struct tally *tally, const struct measure *measure,
						 int64_t value)
{
	if (!measure_is_sum(measure) && measure->aggregate != AGGREGATE_AVG)
		return tally_add_slowly(tally, measure->aggregate, value);
	if (known(value)) {
		tally->count++;
		tally->sum += value;
	}
	return NULL;
}

/* For a sum or an average: `count` values at once. */
static inline void tally_add_sum(struct tally *tally, int64_t sum, int64_t count)
{
	tally->sum += sum;
	tally->count = sum_of_known(tally->count, count);
}

static inline void tally_add_ratio(struct tally *tally, int64_t dividend, int64_t divisor,
				   int64_t unsettled)
{
	tally->sum += known(dividend) ? dividend : 0;
	tally->unsettled = sum_of_known(tally->unsettled, unsettled);
	tally->count = sum_of_known(tally->count, divisor);
}

/* The copy is to be freed even on failure. */
MUST_CHECK struct error *tally_copy(struct tally *copy, const struct measure *measure,
				    const struct tally *tally);
/* Adds the rows that `other` has seen, and may take over what it holds. */
MUST_CHECK struct error *tally_absorb(struct tally *tally, const struct measure *measure,
				      struct tally *other);
/* Text comes out as its id, and a share or a rate as its sum. */
struct cell tally_result(struct tally *tally, const struct measure *measure);
void tally_free(struct tally *tally, const struct measure *measure);
