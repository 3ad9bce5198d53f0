/* Single I/Os under a pivot's columns and order. Memory follows how many are kept, not the trace.
 */
#pragma once

#include "query/plan.h"
#include "query/selection.h"

/* What names an I/O, whatever columns are shown. */
struct listed_io {
	int64_t io_id, time_ns;
	const char *type; /* of a wait, its reason */
};

struct listing {
	const struct plan *plan;
	const struct pool *texts;
	int64_t total; /* of the selected I/Os, kept or not */
	size_t count;
	int64_t *values; /* a run for each I/O */
};

struct listing_options {
	size_t max;
	int64_t io_id; /* 0 for any */
};

/* The first I/Os of a dataset of one trace. The plan must outlive the listing. */
MUST_CHECK struct error *listing_make(struct dataset *dataset, const struct selection *selection,
				      const struct plan *plan,
				      const struct listing_options *options,
				      struct listing *listing);
void listing_free(struct listing *listing);
#define AUTO_LISTING __attribute__((cleanup(listing_free)))

/* Fills a cell for each measure that the plan shows, unless `cells` is NULL. */
struct listed_io listing_row(const struct listing *listing, size_t index, struct cell *cells);
