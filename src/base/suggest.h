/* "Did you mean": offer each valid name in turn, then report the closest. */
#pragma once

#include "base/error.h"

struct suggestion {
	const char *typed;
	const char *best; /* NULL while nothing is close */
	int best_distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);
/* A usage error: "unknown WHAT 'typed'; " and then the closest name, or else `advice`. */
NEW_ERROR struct error *suggestion_error(const struct suggestion *suggestion, const char *what,
					 const char *advice);
