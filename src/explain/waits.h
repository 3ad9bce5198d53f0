/* What the waits show, for the findings of `stalls`, which see only the disk's side of a stall. */
#pragma once

#include "explain/topic.h"

/* Drops or amends those that repeat or contradict the waits. Only if the waits were examined. */
void reconcile_with_waits(struct explanation *explanation);
/* How long a process slept on storage in a period; UNKNOWN unless the waits were examined. */
MUST_CHECK struct error *waited_in_period(struct explanation *explanation, uint32_t process,
					  int64_t from_ns, int64_t to_ns, int64_t *waited_ns);
