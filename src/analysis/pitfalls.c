#include "analysis/pitfalls.h"

#include <math.h>

#define RENAMED_SHARE 0.1 /* of the base, both lost and gained */
#define UNLIKE_RATIO 1.5  /* between totals that may be of different work */
#define ALIKE_RATIO 1.2
#define MAX_SHARE 0.9

#define WORK_ADVICE \
	"the runs may have done different amounts of work; --per-base and --per-test, or --per-mark, divide by it"

/* Whole stacks or whole keys: either way they add up to the total. */
static size_t row_count(const struct comparison *comparison)
{
	return comparison->profile ? comparison->profile->stacks.count : comparison->changes.count;
}

static const struct weights *row_weights(const struct comparison *comparison, size_t row)
{
	return comparison->profile ? &comparison->profile->stacks.items[row].weights :
				     &comparison->changes.items[row].weights;
}

static bool within_ratio(double a, double b, double ratio)
{
	return a < b * ratio && b < a * ratio;
}

static struct error *warn_of_renaming(struct comparison *comparison)
{
	const struct scale *scale = &comparison->scale;
	double lost = 0, gained = 0;
	for (size_t row = 0; row < row_count(comparison); row++) {
		if (row_weights(comparison, row)->elsewhere &
		    BIT(lacking_side(row_weights(comparison, row))))
			continue;
		double base = amount_of(scale, row_weights(comparison, row), SIDE_BASE);
		double test = amount_of(scale, row_weights(comparison, row), SIDE_TEST);
		lost += test < base / 2 ? base - test : 0;
		gained += base < test / 2 ? test - base : 0;
	}
	const struct breakdown *breakdown = &comparison->breakdown;
	bool can_group =
		comparison->profile || breakdown_has(breakdown, "path") ||
		breakdown_has(breakdown, "path_tree") || breakdown_has(breakdown, "process_name") ||
		breakdown_has(breakdown, "submitter") || breakdown_has(breakdown, "parent");
	if (!can_group ||
	    MIN(lost, gained) <= RENAMED_SHARE * amount_of(scale, &scale->total, SIDE_BASE))
		return NULL;
	return ADD_REMARK(
		&comparison->warnings,
		"rows that vanished or shrank lost %s while others gained %s; if they are "
		"the same things under new names, join them with --group-pats",
		format_amount(scale, lost).text, format_amount(scale, gained).text);
}

static bool rows_keep_step(const struct comparison *comparison, double ratio)
{
	const struct scale *scale = &comparison->scale;
	struct weights in_step = { 0 };
	size_t count = 0;
	for (size_t row = 0; row < row_count(comparison); row++) {
		const struct weights *weights = row_weights(comparison, row);
		if (within_ratio(amount_of(scale, weights, SIDE_BASE) * ratio,
				 amount_of(scale, weights, SIDE_TEST), ALIKE_RATIO)) {
			weights_add(&in_step, weights);
			count++;
		}
	}
	return count > 1 && amount_of(scale, &in_step, SIDE_BASE) >=
				    MAX_SHARE * amount_of(scale, &scale->total, SIDE_BASE);
}

static struct error *warn_of_unlike_work(struct comparison *comparison)
{
	const struct scale *scale = &comparison->scale;
	double marks[SIDE_COUNT] = { 0 }, span_ns[SIDE_COUNT] = { 0 };
	/* Each run is one unit of work here, so this gives means. */
	vector_for_each(run, &comparison->runs) {
		marks[run->side] += (double)run->dataset->sources.items[0].facts->marks.count /
				    scale->work[run->side];
		span_ns[run->side] += (double)run->span_ns / scale->work[run->side];
	}
	if (MIN(marks[SIDE_BASE], marks[SIDE_TEST]) > 0 &&
	    !within_ratio(marks[SIDE_BASE], marks[SIDE_TEST], ALIKE_RATIO))
		return ADD_REMARK(
			&comparison->warnings,
			"the number of marks is %.0f in the base and %.0f in the test, so " WORK_ADVICE,
			marks[SIDE_BASE], marks[SIDE_TEST]);
	double base = amount_of(scale, &scale->total, SIDE_BASE);
	double test = amount_of(scale, &scale->total, SIDE_TEST);
	if (MIN(base, test) == 0 || within_ratio(base, test, UNLIKE_RATIO))
		return NULL;
	double ratio = test / base;
	if (rows_keep_step(comparison, ratio))
		return ADD_REMARK(
			&comparison->warnings,
			"nearly all of the test is about %.2f times the base, so " WORK_ADVICE,
			ratio);
	/* Slower I/O lengthens a run by itself. */
	if (scale->metric->field.unit != UNIT_DURATION &&
	    within_ratio(span_ns[SIDE_BASE] * ratio, span_ns[SIDE_TEST], ALIKE_RATIO))
		return ADD_REMARK(
			&comparison->warnings,
			"the test ran for %s and the base for %s at much the same rate, so " WORK_ADVICE,
			format_duration(llround(span_ns[SIDE_TEST])).text,
			format_duration(llround(span_ns[SIDE_BASE])).text);
	return NULL;
}

struct error *warn_of_pitfalls(struct comparison *comparison, bool knows_work)
{
	const struct profile *profile = comparison->profile;
	for (int side = 0; side < SIDE_COUNT; side++) {
		const char *name = side == SIDE_BASE ? "base" : "test";
		if (weight_is_empty(comparison->scale.total.of[side]))
			TRY(ADD_REMARK(&comparison->warnings, "no I/O of the %s is selected",
				       name));
		else if (profile && !profile->has_stacks[side])
			TRY(ADD_REMARK(
				&comparison->warnings,
				"the selected I/O of the %s has no stacks; record with --stacks",
				name));
	}
	TRY(warn_of_renaming(comparison));
	return knows_work ? NULL : warn_of_unlike_work(comparison);
}
