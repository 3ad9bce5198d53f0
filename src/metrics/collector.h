/*
 * Observes a recording, adds its requests and waits up under their labels, and publishes the sums.
 *
 * It counts a request about half a second after it completes, and never corrects one. The busy time
 * of a request that had waited longer than that to be issued counts from when it is first seen.
 */
#pragma once

#include "base/cleanup.h"
#include "capture/name_table.h"
#include "metrics/options.h"
#include "metrics/registry.h"

struct collector;

/* The options are copied, but their prefixes must outlive the collector. The first `loss_count`
 * loss counters apply, but those of waits only with waits. */
MUST_CHECK struct error *collector_new(const struct metrics_options *options, int loss_count,
				       bool has_waits, struct collector **result);
/* Serves the registry until the collector is freed, and says where. */
MUST_CHECK struct error *collector_serve(struct collector *collector, struct address_text *address);
void collector_free(struct collector *collector);
DEFINE_CLEANUP(struct collector *, collector_free)

/* From any thread. They are published with the next batch. */
void collector_note_snapshots(struct collector *collector, struct snapshot_figures figures);
/* For a struct observer whose target is the collector. */
MUST_CHECK struct error *collector_take(void *target, const struct name_table *names,
					const struct batch *batch, bool is_last);
struct registry *collector_registry(struct collector *collector);
