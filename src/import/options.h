/* What the caller of an import passes in, and what it gets back. */
#pragma once

#include "base/numbers.h"
#include "base/vector.h"

struct import_progress {
	const char *stage;
	int64_t done, total; /* total is UNKNOWN for a pipe */
};

struct import_options {
	const char *const *paths; /* ends with NULL; "-" is standard input */
	const char *trace_path;
	bool replace;
	char decimal_mark; /* of a CSV file: '.', ',', or 0 to tell from its numbers */
	/* Called often, if not NULL. An error ends the import. */
	struct error *(*progress)(void *context, const struct import_progress *progress);
	void *context;
};

struct import_result {
	const char *format;
	int64_t requests, unfinished, partial;
	VECTOR(char *) warnings; /* also among the trace's notes */
};
