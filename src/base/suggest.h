/* "Did you mean": offer each valid name in turn, then report the closest. */
#pragma once

#include <stddef.h>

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
/* The same, where the closest of `names` is suggested, or else they are all listed. */
NEW_ERROR struct error *unknown_name_error(const char *typed, const char *what,
					   const char *const *names, size_t count);
