/* A copy of a trace with its figures and none of its text. */
#pragma once

#include "store/aliases.h"
#include "store/reader.h"

struct redaction_target {
	const char *path;
	bool replace;	   /* an existing file */
	const char *name;  /* for the `trace` column */
	bool keeps_kernel; /* the names of its threads and functions */
};

/* Traces that are redacted with the same aliases can still be compared. */
MUST_CHECK struct error *trace_redact(struct trace *trace, struct aliases *aliases,
				      const struct redaction_target *target);
