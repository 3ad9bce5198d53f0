/* Which series an I/O belongs to. */
#pragma once

#include "metrics/board.h"
#include "metrics/options.h"
#include "recorder/book.h"

/* All that an I/O's labels in one family depend on. */
struct series_key {
	uint32_t disk, io_type;
	uint32_t name; /* a process or a file, as the family requires; else 0 */
};

MUST_CHECK struct error *make_labels(const struct metrics_options *options, const struct book *book,
				     enum family family, const struct series_key *key,
				     enum series_rank rank, struct label_text *labels);
