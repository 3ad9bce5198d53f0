/* A profile in the formats of other tools. Amounts are bytes, nanoseconds or I/Os. */
#pragma once

#include "analysis/profile.h"

/* "a;b;c 12" for each stack; in a comparison, the base's amount and then the test's. */
MUST_CHECK struct error *profile_write_folded(const struct profile *profile, FILE *file);
/* A comparison has two profiles in the one file. */
MUST_CHECK struct error *profile_write_speedscope(const struct profile *profile, const char *title,
						  FILE *file);
