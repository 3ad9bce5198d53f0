/* The findings of `stalls` that say whose I/O held the disk during a wait. */
#pragma once

#include "explain/latencies.h"

/* 0 unless the evidence is enough. */
int64_t lost_to_crowding_ns(const struct waiter *waiter);
/* Adds a finding only if some holder stands out. */
MUST_CHECK struct error *report_neighbour(struct stalls *stalls, uint32_t process);
MUST_CHECK struct error *report_slowest(struct stalls *stalls, const struct io *io);
