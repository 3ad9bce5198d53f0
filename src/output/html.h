/* An outline as HTML that folds without a script. src/plot/report.css styles it. */
#pragma once

#include <stdio.h>

#include "base/rows.h"
#include "base/vector.h"

struct html_outline {
	FILE *file;	 /* in memory */
	long max_bytes;	 /* of the file: rows past that are left out, and that is said */
	int open_levels; /* that begin unfolded */
	/* The rest is its own. */
	struct row_sink sink;
	VECTOR(struct field) fields;
	char *buffered_row; /* until the next shows whether it has children */
	int buffered_indent;
	bool is_cut;
};

/* The fields' text must outlive it. */
const struct row_sink *html_outline_sink(struct html_outline *outline);
/* Takes over and passes on `error`, the outcome of making the rows. */
MUST_CHECK struct error *html_outline_finish(struct html_outline *outline, struct error *error);
