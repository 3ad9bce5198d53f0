/* Where a trace came from, what it lost, and how it compares with the kernel. */
#pragma once

#include "base/units.h"
#include "store/reader.h"

/* For people, a page of sections. For programs, the same facts as rows of key and value. */
MUST_CHECK struct error *describe_trace(const struct trace *trace, bool for_people,
					const struct row_sink *sink);

/* The local time, by a format of strftime(). */
struct short_text format_wall_clock(int64_t unix_ns, const char *format);
