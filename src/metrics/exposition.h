/* The metrics in Prometheus's text format, and the HTTP endpoint that serves them. */
#pragma once

#include <microhttpd.h>
#include <stdio.h>

#include "base/address.h"
#include "metrics/registry.h"

void put_exposition(FILE *file, const struct metric_set *set, int64_t now_clock_ns);

/*
 * Serves on a thread of its own, which shares only the registry with the recording. Sets the
 * address's port, if it was 0.
 */
MUST_CHECK struct error *endpoint_start(union listen_address *address, struct registry *registry,
					struct MHD_Daemon **daemon);
