/* top on a terminal. */
#pragma once

#include "top/feed.h"
#include "top/lines.h"
#include "top/view_state.h"

struct screen {
	struct view_state *view;
	struct view_state *other_view; /* of the table that is not shown; NULL without waits */
	const struct recording_options *recording;
	int64_t interval_ns;
	/* The rest begins as zeros. */
	struct interval *interval;
	struct interval *newest; /* one that came during a pause */
	struct pivot *pivot;	 /* NULL if it could not be made: a warning then says why */
	struct lines lines;
	struct remarks warnings, notes;
	size_t first_line; /* at the top of the table */
	int page_rows;
	bool is_paused, is_typing, shows_help;
	bool needs_pivot, must_quit;
};

/* Until it is quit, the feed ends, or `count` intervals have been shown, if that is above 0. */
MUST_CHECK struct error *screen_run(struct screen *screen, struct feed *feed, int64_t count);

/* The parts of it. */
MUST_CHECK struct error *take_key(struct screen *screen, int key);
void draw_help(int first_row, int end_row);
void draw_table(struct screen *screen, int first_row, int end_row);
void draw_title(const struct screen *screen);
/* Draws upwards from the last row, and returns the highest that it used. */
int draw_footer(const struct screen *screen);
