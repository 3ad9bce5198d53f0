/* What becomes of each piece of text in a redacted copy. Text with no rule is replaced whole. */
#pragma once

#include "store/aliases.h"

/* Replaces *text, from a column of a table, with text that lasts until the aliases' next use. */
MUST_CHECK struct error *redact_text(struct aliases *aliases, const char *table, const char *column,
				     const char **text);

/* Whether a key of trace_info, with this value, says nothing of the machine or its users. */
bool info_is_harmless(const char *key, const char *text, bool is_number);
