/* One of PerfView's patterns: * % {} ^ | or, after an @, a regular expression. */
#pragma once

#include <stddef.h>

#include "base/cleanup.h"
#include "base/error.h"

struct name_pattern;

MUST_CHECK struct error *name_pattern_new(const char *text, bool minds_case,
					  struct name_pattern **result);
void name_pattern_free(struct name_pattern *pattern);
DEFINE_CLEANUP(struct name_pattern *, name_pattern_free)

/* Fails once the pattern has taken far more work than the names so far are worth. */
MUST_CHECK struct error *name_pattern_match(struct name_pattern *pattern, const char *name,
					    bool *matches);
unsigned name_pattern_capture_count(const struct name_pattern *pattern);
/* Where a capture lay in the name that last matched; 0 is the whole match. Returns its length. */
size_t name_pattern_capture(const struct name_pattern *pattern, unsigned number, size_t *start);
