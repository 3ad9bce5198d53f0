/* Whether a test has grown past a limit, and whether its traces can tell. */
#pragma once

#include "analysis/comparison.h"

struct gate_options {
	bool has_limit; /* otherwise it follows from the noise */
	double limit_percent;
	bool allows_lossy, allows_empty;
};

enum gate_outcome {
	GATE_PASSED,
	GATE_EXCEEDED,
	GATE_UNDECIDED, /* within the limit, but with doubts */
};

struct gate_verdict {
	enum gate_outcome outcome;
	double base, test;
	double growth_percent; /* infinite if only the base is 0 */
	double limit_percent;
	size_t baseline_count;
	/* With several baselines: */
	double min, max;
	double noise_percent;  /* the growth that one like run in a hundred would pass */
	struct remarks doubts; /* each keeps it from passing */
	struct remarks warnings;
};

MUST_CHECK struct error *gate_judge(const struct comparison *comparison,
				    const struct selection *selection,
				    const struct gate_options *options,
				    struct gate_verdict *verdict);
void gate_verdict_free(struct gate_verdict *verdict);
