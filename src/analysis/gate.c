#include "analysis/gate.h"

#include <math.h>

/* With two, the bound on the noise is some 39 standard deviations, and would pass anything. */
#define MIN_BASELINES_FOR_LIMIT 3
/* Baselines often agree to the byte, and the next run still writes one more block. */
#define MIN_LIMIT_PERCENT 1.0
/* So that growth of exactly the limit passes, however the division rounds. */
#define ROUNDING_PERCENT 1e-9

/* A range in seconds cuts off a stray I/O or two in any run. */
#define MAX_DISPLACED_PERCENT 1

/* The 99th percentile of Student's t. Between entries it errs on the high side. */
static double student_t(size_t degrees)
{
	static const double first[] = { 31.821, 6.965, 4.541, 3.747, 3.365,
					3.143,	2.998, 2.896, 2.821, 2.764 };
	if (degrees <= ARRAY_SIZE(first))
		return first[degrees - 1];
	return degrees < 15 ? 2.718 : degrees < 20 ? 2.602 : degrees < 30 ? 2.528 : 2.457;
}

/* A prediction interval for one more run. */
static void measure_noise(const struct comparison *comparison, struct gate_verdict *verdict)
{
	double mean = 0, squares = 0, count = 0;
	verdict->least = INFINITY;
	vector_for_each(run, &comparison->runs) {
		if (run->side != SIDE_BASE)
			continue;
		double amount = (double)run->total.amount / run->work, distance = amount - mean;
		mean += distance / ++count;
		squares += distance * (amount - mean);
		verdict->least = MIN(verdict->least, amount);
		verdict->most = MAX(verdict->most, amount);
	}
	verdict->baseline_count = (size_t)count;
	if (count > 1 && mean > 0)
		verdict->noise_percent = 100 * student_t(verdict->baseline_count - 1) *
					 sqrt(squares / (count - 1) * (1 + 1 / count)) / mean;
}

static struct error *settle_limit(const struct gate_options *options, struct gate_verdict *verdict)
{
	if (options->has_limit) {
		verdict->limit_percent = options->limit_percent;
		if (options->limit_percent >= verdict->noise_percent)
			return NULL;
		return ADD_REMARK(
			&verdict->warnings,
			"the limit of %g%% is inside the noise of %.1f%%, so an unchanged "
			"build can fail; raise it, add baselines, or choose a steadier --metric",
			options->limit_percent, verdict->noise_percent);
	}
	if (verdict->baseline_count < MIN_BASELINES_FOR_LIMIT)
		return error_usage("give a limit such as --max-growth 10, or at least %d baselines "
				   "to set it from their noise",
				   MIN_BASELINES_FOR_LIMIT);
	verdict->limit_percent = MAX(verdict->noise_percent, MIN_LIMIT_PERCENT);
	if (verdict->limit_percent < 100)
		return NULL;
	return ADD_REMARK(
		&verdict->warnings,
		"the baselines differ so much that a test of twice their mean would pass; "
		"add baselines, or choose a steadier --metric");
}

static double growth_percent(double change, double base)
{
	return base > 0 ? 100 * change / base : change > 0 ? INFINITY : 0;
}

static bool is_much_displaced(const struct comparison *comparison, enum side side)
{
	return comparison->displaced.of[side].amount >
	       comparison->scale.total.of[side].amount / 100 * MAX_DISPLACED_PERCENT;
}

struct error *gate_judge(const struct comparison *comparison, const struct selection *selection,
			 const struct gate_options *options, struct gate_verdict *verdict)
{
	const struct scale *scale = &comparison->scale;
	double change = change_of(scale, &scale->total);
	verdict->base = amount_of(scale, &scale->total, SIDE_BASE);
	verdict->test = amount_of(scale, &scale->total, SIDE_TEST);
	verdict->growth_percent = growth_percent(change, verdict->base);
	measure_noise(comparison, verdict);
	TRY(settle_limit(options, verdict));
	TRY(gate_check_evidence(comparison, selection, options, verdict));
	/* What the base has outside the selection is no growth. */
	double sure_change = change - amount_of(scale, &comparison->displaced, SIDE_TEST);
	bool exceeds = growth_percent(sure_change, verdict->base) >
		       verdict->limit_percent + ROUNDING_PERCENT;
	if (!exceeds &&
	    (verdict->growth_percent > verdict->limit_percent + ROUNDING_PERCENT ||
	     is_much_displaced(comparison, SIDE_BASE) || is_much_displaced(comparison, SIDE_TEST)))
		TRY(ADD_REMARK(&verdict->doubts,
			       "the selection takes work from one trace that the other has outside "
			       "it; select by process name, path or mark"));
	verdict->outcome = exceeds		      ? GATE_EXCEEDED :
			   verdict->doubts.list.count ? GATE_UNDECIDED :
							GATE_PASSED;
	return NULL;
}

void gate_verdict_free(struct gate_verdict *verdict)
{
	remarks_free(&verdict->doubts);
	remarks_free(&verdict->warnings);
}
