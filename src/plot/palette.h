/* Which groups of a pivot's first level get a colour of their own. */
#pragma once

#include "ledger/io_wait.h"
#include "query/graphs.h"
#include "query/pivot.h"

struct palette {
	const char *title; /* of the column; NULL if nothing is grouped */
	/* By series. NULL where a colour is not in use. */
	char *labels[OTHER_SERIES];
	struct predicate *conditions[OTHER_SERIES];
	bool has_other;
	bool is_empty; /* the pivot has no row */
};

#define OTHERS_LABEL "[others]"

/* The last is for the other series. */
extern const char *const series_colours[SERIES_COUNT];
extern const char *const reason_colours[REASON_COUNT];

MUST_CHECK struct error *palette_make(struct dataset *dataset, const struct pivot *pivot,
				      struct palette *palette);
void palette_free(struct palette *palette);
#define AUTO_PALETTE __attribute__((cleanup(palette_free)))

/* The series of a row with this condition, or -1. */
int palette_series(const struct palette *palette, const struct predicate *condition);

/* Bins a request for a picture of this width, with the palette's series. */
MUST_CHECK struct error *palette_graphs(const struct palette *palette, struct dataset *dataset,
					struct graph_request request, int width,
					struct graphs **graphs);
/*
 * The same from scratch, for a plot or a report: the palette is that of the arrangement's first
 * level. Waits follow the selection, except where that is by type or by SQL.
 */
MUST_CHECK struct error *graphs_of_selection(struct dataset *dataset,
					     const struct selection *selection,
					     struct arrangement arrangement, int width,
					     struct palette *palette, struct graphs **graphs);
