/* What makes a recording a flight recorder. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "base/numbers.h"

#define DEFAULT_SNAPSHOT_BYTES (256 * MIB)

/* Each is 0 or NULL if not given. */
struct flight_options {
	int64_t keep_ns, keep_bytes;
	int64_t latency_ns, after_ns, interval_ns;
	int64_t max_snapshots;
	const char *directory;
};

/* Fails if they do not go together. */
MUST_CHECK struct error *flight_check_options(const struct flight_options *options);
/* With the defaults filled in. */
struct flight_options flight_settle_options(const struct flight_options *given);
/* As a command line, each after a space. */
void flight_describe_options(const struct flight_options *options, FILE *stream);
