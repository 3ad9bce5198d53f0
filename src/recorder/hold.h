/* How far a live ledger stays behind the capture. */
#pragma once

#include "ledger/ledger.h"

/* Rows wait this long for requests that began before them, since a late one costs a correction. */
#define HOLD_NS (500 * NS_PER_MS)
/* At high rates they wait less, to bound memory. */
#define BRIEF_HOLD_NS (50 * NS_PER_MS)
#define MANY_WAITING 16384

static inline int64_t held_horizon_ns(size_t waiting_rows, int64_t captured_ns)
{
	return captured_ns - (waiting_rows > MANY_WAITING ? BRIEF_HOLD_NS : HOLD_NS);
}
