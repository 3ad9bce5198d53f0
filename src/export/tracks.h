/* The selected I/O, calls and waits as slices, each in a lane where it overlaps no other. */
#pragma once

#include "query/export.h"
#include "store/links.h"

#define MAX_SLICE_VALUES 16

struct slice {
	int64_t start_ns, end_ns;
	int64_t owner;			  /* the id of a disk's name, or a tid; may be UNKNOWN */
	int64_t pid, process, thread;	  /* of a call or wait; the latter two are ids of text */
	int64_t values[MAX_SLICE_VALUES]; /* of its table's columns. The first is its id */
	enum table_id table;
	bool is_unfinished;
	uint32_t lane; /* among the timeline's */
};

/* The lanes of a disk or thread follow each other. */
struct slice_lane {
	const struct slice *first;
	uint32_t rank; /* among its owner's, from 0 */
	int64_t outer_end_ns,
		inner_end_ns; /* of its last slice, and of the last wait within that */
	bool holds_call;
};

struct tracks {
	int64_t from_ns, to_ns; /* the selected range */
	struct export_columns columns[TABLE_COUNT];
	VECTOR(struct slice) slices; /* by owner, with disks first, and then by start */
	VECTOR(struct slice_lane) lanes;
	row_links wait_links;
};

/*
 * Of a dataset of one trace. Times and names select from every table, and the rest of the selection
 * only from its own. Slices begin no earlier than earliest_ns.
 */
MUST_CHECK struct error *tracks_make(struct dataset *dataset, const struct selection *selection,
				     int64_t earliest_ns, struct tracks *tracks);
void tracks_free(struct tracks *tracks);
