/* The few heaviest of many things, in memory that follows how many are kept. */
#pragma once

#include "base/numbers.h"
#include "base/vector.h"

struct ranked {
	int64_t weight;
	size_t index; /* the caller's; the lower wins a tie */
};

struct ranking {
	VECTOR(struct ranked) list; /* first, so that AUTO_VECTOR frees a ranking */
	size_t most;
};

#define RANKING(name, kept) AUTO_VECTOR struct ranking name = { .most = (kept) }

MUST_CHECK struct error *ranking_offer(struct ranking *ranking, int64_t weight, size_t index);
/* Leaves the heaviest in the list, in order. */
void ranking_settle(struct ranking *ranking);
