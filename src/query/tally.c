#include "query/tally.h"

#include <math.h>

#include "base/percentile.h"

static bool keeps_values(enum aggregate aggregate)
{
	return aggregate == AGGREGATE_DISTINCT || aggregate == AGGREGATE_PERCENTILE;
}

static void drop_repeats(struct tally *tally)
{
	vector_sort(&tally->values, compare_int64);
	size_t kept = 0;
	vector_for_each(value, &tally->values) {
		if (!kept || *value != tally->values.items[kept - 1])
			tally->values.items[kept++] = *value;
	}
	tally->values.count = kept;
}

/* Grows from one item, unlike a plain vector: a million groups may hold one value each. */
static struct error *make_room(struct tally *tally, size_t wanted)
{
	if (wanted <= tally->values.capacity)
		return NULL;
	size_t capacity = MAX(wanted, 2 * tally->values.capacity);
	int64_t *items = reallocarray(tally->values.items, capacity, sizeof(*items));
	if (!items)
		return error_no_memory();
	tally->values.items = items;
	tally->values.capacity = capacity;
	return NULL;
}

/* Repeats are dropped whenever the list fills, so memory follows the distinct values. */
static struct error *add_distinct(struct tally *tally, int64_t value)
{
	size_t count = tally->values.count;
	for (size_t i = count - MIN(count, 16); i < count; i++) {
		if (tally->values.items[i] == value)
			return NULL;
	}
	if (count == tally->values.capacity) {
		drop_repeats(tally);
		TRY(make_room(tally, 2 * tally->values.count + 1));
	}
	tally->values.items[tally->values.count++] = value;
	return NULL;
}

static void widen(struct tally *tally, int64_t min, int64_t max)
{
	tally->min = tally->count ? MIN(tally->min, min) : min;
	tally->max = tally->count ? MAX(tally->max, max) : max;
}

/* Chan's way to join two sets of samples; one sample is the simplest set. */
static void join_spread(struct tally *tally, const struct tally *other)
{
	if (!tally->count)
		tally->origin = other->origin;
	double step = (double)((__int128)other->origin - tally->origin) + other->mean - tally->mean;
	double weight = (double)other->count / (double)(tally->count + other->count);
	tally->mean += step * weight;
	tally->squares += other->squares + step * step * (double)tally->count * weight;
}

struct error *tally_add_slowly(struct tally *tally, enum aggregate aggregate, int64_t value)
{
	if (!known(value) && aggregate != AGGREGATE_SAME)
		return NULL;
	if (aggregate == AGGREGATE_DISTINCT) {
		TRY(add_distinct(tally, value));
	} else if (aggregate == AGGREGATE_PERCENTILE) {
		TRY(make_room(tally, tally->values.count + 1));
		tally->values.items[tally->values.count++] = value;
	} else if (aggregate == AGGREGATE_STDDEV) {
		join_spread(tally, &(struct tally){ 1, .origin = value });
	} else {
		widen(tally, value, value);
	}
	tally->count++;
	return NULL;
}

static struct error *append_values(struct tally *tally, const struct tally *other)
{
	TRY(make_room(tally, tally->values.count + other->values.count));
	vector_for_each(value, &other->values)
		tally->values.items[tally->values.count++] = *value;
	return NULL;
}

struct error *tally_copy(struct tally *copy, const struct measure *measure,
			 const struct tally *tally)
{
	bool keeps = keeps_values(measure->aggregate);
	*copy = keeps ? (struct tally){ tally->count } : *tally;
	return keeps ? append_values(copy, tally) : NULL;
}

static struct error *absorb_values(struct tally *tally, struct tally *other)
{
	if (other->values.count > tally->values.count) {
		struct tally larger = *other;
		other->values = tally->values;
		tally->values = larger.values;
	}
	TRY(append_values(tally, other));
	vector_free(&other->values);
	return NULL;
}

struct error *tally_absorb(struct tally *tally, const struct measure *measure, struct tally *other)
{
	if (!other->count && measure->aggregate != AGGREGATE_RATIO)
		return NULL;
	if (measure->aggregate == AGGREGATE_RATIO)
		tally->unsettled = sum_of_known(tally->unsettled, other->unsettled);
	if (measure_is_sum(measure) || measure->aggregate == AGGREGATE_AVG ||
	    measure->aggregate == AGGREGATE_RATIO)
		tally->sum += other->sum;
	else if (keeps_values(measure->aggregate))
		TRY(absorb_values(tally, other));
	else if (measure->aggregate == AGGREGATE_STDDEV)
		join_spread(tally, other);
	else
		widen(tally, other->min, other->max);
	tally->count = sum_of_known(tally->count, other->count);
	return NULL;
}

struct cell tally_result(struct tally *tally, const struct measure *measure)
{
	if (measure->aggregate == AGGREGATE_COUNT)
		return integer_cell(tally->count);
	if (measure->aggregate == AGGREGATE_DISTINCT) {
		drop_repeats(tally);
		return integer_cell(tally->values.count);
	}
	if (tally->count <= 0)
		return measure->aggregate == AGGREGATE_RATIO ? (struct cell){ CELL_BLANK } :
							       integer_cell(UNKNOWN);
	/* Any trace may cut off a call or two, which must not cost it the whole figure. */
	if (measure->aggregate == AGGREGATE_RATIO && tally->unsettled > tally->count / 100)
		return integer_cell(UNKNOWN);
	switch (measure->aggregate) {
	case AGGREGATE_SAME:
		return tally->min == tally->max ? integer_cell(tally->min) :
						  (struct cell){ CELL_BLANK };
	case AGGREGATE_MIN:
		return integer_cell(tally->min);
	case AGGREGATE_MAX:
		return integer_cell(tally->max);
	case AGGREGATE_AVG:
	case AGGREGATE_RATIO:
		return real_cell((double)tally->sum / (double)tally->count);
	case AGGREGATE_STDDEV:
		return tally->count < 2 ?
			       (struct cell){ CELL_BLANK } :
			       real_cell(sqrt(tally->squares / (double)(tally->count - 1)));
	case AGGREGATE_PERCENTILE:
		return integer_cell(
			select_value(tally->values.items, tally->values.count,
				     percentile_index(tally->values.count, measure->percentile)));
	default:
		return tally->sum > INT64_MIN && tally->sum <= INT64_MAX ?
			       integer_cell((int64_t)tally->sum) :
			       real_cell((double)tally->sum);
	}
}

void tally_free(struct tally *tally, const struct measure *measure)
{
	if (keeps_values(measure->aggregate))
		vector_free(&tally->values);
}
