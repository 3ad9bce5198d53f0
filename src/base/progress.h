/* How far a pass over a trace's rows has come. The library only counts, and a program may show it.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

struct progress {
	_Atomic int64_t done, total; /* a total of 0 is work that cannot be counted */
};

extern struct progress row_progress;

static inline void progress_begin(int64_t total)
{
	row_progress.total = total;
	row_progress.done = 0;
}
