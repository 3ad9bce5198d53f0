/* A predicate as people would say it, such as "Process is not dd (12)". Long lists are shortened.
 */
#pragma once

#include "query/predicate.h"

/* Of one that was parsed. The new string holds names from the trace. */
MUST_CHECK struct error *predicate_in_words(const struct predicate *predicate, char **words);
