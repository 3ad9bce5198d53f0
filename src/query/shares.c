/* Keeps each group's shares of merged requests, and joins them. */
#include "query/groups.h"

static int64_t join_values(const struct column *column, int64_t a, int64_t b)
{
	if (column->traits & COLUMN_DIVIDED)
		return sum_of_known(a, b);
	if (!known(a) || !known(b))
		return known(a) ? a : b;
	return column->aggregate == AGGREGATE_MIN ? MIN(a, b) : MAX(a, b);
}

static void join_runs(const struct plan *plan, int64_t *run, const int64_t *other)
{
	vector_for_each(measure, &plan->measures) {
		size_t at = measure->share_index;
		if (at)
			run[at] = join_values(measure->column, run[at], other[at]);
	}
}

struct error *shares_add(struct shares *shares, const struct plan *plan, int64_t request,
			 const struct filter *filter, const struct io_row *part)
{
	size_t length = share_length(plan), count = shares->values.count;
	TRY(vector_reserve(&shares->values, count + length));
	int64_t *run = shares->values.items + count;
	run[0] = request;
	vector_for_each(measure, &plan->measures) {
		if (!measure->share_index)
			continue;
		bool is_past_end = measure_stops_at_end(measure) && filter_finds_late(filter, part);
		run[measure->share_index] =
			is_past_end ? 0 : column_value(measure->column, filter->source, part);
	}
	if (count && *(run - length) == request)
		join_runs(plan, run - length, run);
	else
		shares->values.count += length;
	return NULL;
}

struct error *shares_absorb(struct shares *shares, struct shares *other)
{
	if (other->values.count > shares->values.count)
		*other = TAKE_VALUE(*shares, *other);
	TRY(vector_reserve(&shares->values, shares->values.count + other->values.count));
	vector_for_each(value, &other->values)
		shares->values.items[shares->values.count++] = *value;
	vector_free(&other->values);
	return NULL;
}

struct error *shares_join(struct shares *shares, const struct plan *plan)
{
	size_t length = share_length(plan), kept = 0;
	if (shares->values.count <= length)
		return NULL;
	AUTO_MAP struct map places = MAP_OF(int64_t, size_t);
	int64_t *values = shares->values.items;
	for (size_t at = 0; at < shares->values.count; at += length) {
		bool added;
		size_t *place = map_put(&places, values + at, &added);
		if (!place)
			return error_no_memory();
		if (!added) {
			join_runs(plan, values + *place, values + at);
			continue;
		}
		*place = kept;
		memmove(values + kept, values + at, length * sizeof(*values));
		kept += length;
	}
	shares->values.count = kept;
	return NULL;
}

struct error *shares_result(const struct shares *shares, const struct plan *plan,
			    const struct measure *measure, struct tally *tally, struct cell *result)
{
	if (!measure->share_index || !shares->values.count) {
		*result = tally_result(tally, measure);
		return NULL;
	}
	/* The parent will absorb the tally, which must stay without them. */
	struct tally all;
	struct error *error = tally_copy(&all, measure, tally);
	for (size_t at = 0; !error && at < shares->values.count; at += share_length(plan))
		error = tally_add(&all, measure, shares->values.items[at + measure->share_index]);
	*result = tally_result(&all, measure);
	tally_free(&all, measure);
	return error;
}
