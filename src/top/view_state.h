/* How the user has chosen to look at the intervals: grouping, order and filter. */
#pragma once

#include "top/interval.h"

#define MAIN_COLUMNS "size:rate,busy_time:rate,io_time:avg"
#define NARROW_COLUMNS "requests:rate," MAIN_COLUMNS
/* A narrow screen drops them from the right. */
#define FURTHER_COLUMNS ",io_time:max,flushes:rate,read_size:rate,write_size:rate"
/* Not by bytes: flushes and stuck requests keep a disk busy and move none. */
#define DEFAULT_SORT "-busy_time:rate"

/* The column of names, where a measure's index is expected. */
#define NAME_COLUMN (-1)
#define NO_COLUMN (-2)

struct view_state {
	const struct selection *selection;
	enum table_id table;	  /* in place of the selection's */
	struct arrangement given; /* on the command line */
	const char *by;
	struct short_text sort; /* a measure; "" leaves the order to sorts_by_name, or as given */
	bool sorts_by_name, descending;
	bool shows_all; /* whatever the limits on groups */
	char filter[128];
};

/* Fills in what the arrangement leaves unset. Only a table is cut to a few rows for each group. */
struct view_state view_state_new(const struct selection *selection, enum table_id table,
				 const struct arrangement *arrangement, bool for_people);
MUST_CHECK struct error *view_state_pivot(const struct view_state *view,
					  const struct interval *interval, bool for_people,
					  struct pivot **result);

/* Returns whether the key is one that chooses a grouping. */
bool view_state_group_by_key(struct view_state *view, int key);
/* Goes round the groupings, and the given one if that is another. */
void view_state_next_grouping(struct view_state *view);
/* The column that a plan sorts by first, if it is shown. */
int sorted_column(const struct plan *plan, bool *descending);
void view_state_sort_by(struct view_state *view, const struct plan *plan, int column,
			bool descending);
