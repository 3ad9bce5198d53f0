/* --no-waits and --wait-threshold. Zeros are the defaults. */
#pragma once

#include "base/error.h"
#include "base/numbers.h"

#define DEFAULT_WAIT_THRESHOLD_NS NS_PER_MS
/* The probes keep a sum of shorter ones in 44 bits. */
#define MAX_WAIT_THRESHOLD_NS (3600 * NS_PER_S)

struct wait_options {
	bool is_off, has_threshold;
	int64_t threshold_ns;
};

static inline MUST_CHECK struct error *wait_options_check(const struct wait_options *options)
{
	if (options->is_off && options->has_threshold)
		return error_usage("--wait-threshold cannot go with --no-waits");
	return NULL;
}

/* UNKNOWN if waits are not recorded. */
static inline int64_t wait_threshold_ns(const struct wait_options *options)
{
	if (options->is_off)
		return UNKNOWN;
	return options->has_threshold ? options->threshold_ns : DEFAULT_WAIT_THRESHOLD_NS;
}
