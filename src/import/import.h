/* Turns other tools' traces into one of ours. The format is told from the content. */
#pragma once

#include "import/options.h"

/* A failure leaves no trace behind. Free the result either way. */
MUST_CHECK struct error *import_files(const struct import_options *options,
				      struct import_result *result);
void import_result_free(struct import_result *result);
