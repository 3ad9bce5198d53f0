/*
 * The text that `redact --keep-kernel` keeps. A program can take any name, and so can its
 * functions, so a name is never kept for its spelling alone.
 */
#pragma once

#include "base/map.h"
#include "store/aliases.h"
#include "store/trace.h"

/* The ids of the rows that describe kernel threads. */
struct kernel_rows {
	struct map processes, threads;
};

MUST_CHECK struct error *kernel_rows_find(struct kernel_rows *rows, const struct trace *trace);
void kernel_rows_free(struct kernel_rows *rows);

/* Sets *done if the text may hold the kernel's names, and then does as redact_text() does. */
MUST_CHECK struct error *keep_kernel_text(const struct kernel_rows *rows, struct aliases *aliases,
					  const struct text_place *place, const char **text,
					  bool *done);
