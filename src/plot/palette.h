/* Which groups of a pivot's first level get a colour of their own. */
#pragma once

#include "query/graphs.h"
#include "query/pivot.h"

struct palette {
	const char *title; /* of the column; NULL if nothing is grouped */
	/* By series. NULL where a colour is not in use. */
	char *labels[OTHER_SERIES];
	struct predicate *conditions[OTHER_SERIES];
	bool has_other;
};

#define OTHERS_LABEL "[others]"

/* The last is for the other series. */
extern const char *const series_colours[SERIES_COUNT];

MUST_CHECK struct error *palette_make(struct dataset *dataset, const struct pivot *pivot,
				      struct palette *palette);
void palette_free(struct palette *palette);
#define AUTO_PALETTE __attribute__((cleanup(palette_free)))

/* The series of a row with this condition, or -1. */
int palette_series(const struct palette *palette, const struct predicate *condition);

/* Bins the selection for a picture of this width, in the palette's colours. */
MUST_CHECK struct error *palette_graphs(const struct palette *palette, struct dataset *dataset,
					const struct selection *selection,
					const struct predicate *highlight, int width,
					struct graphs **graphs);
