/*
 * The rows that are selected. `select` lists their paths. "PATH~ID" is a row and its later siblings
 * up to that one, in the table's order, and "PATH~" goes on to the last.
 */
#pragma once

#include "web/routes.h"
#include "web/row_ids.h"

/* Of the items in that list. */
#define MAX_CHOSEN_ROWS 500
#define NONE_CHOSEN "none of the selected rows is in the table now"

struct siblings {
	struct found_row parent;
	char *parent_path;
	/* Either groups or single rows. */
	VECTOR(const struct pivot_node *) nodes;
	VECTOR(int64_t) ids;
};

struct choice {
	const struct pivot *pivot; /* the table's; NULL if nothing is listed */
	VECTOR(struct siblings) list;
};

/* Rows that the table does not have are left out. */
MUST_CHECK struct error *choice_read(const struct call *call, struct choice *choice);
void choice_free(struct choice *choice);
#define AUTO_CHOICE __attribute__((cleanup(choice_free)))

MUST_CHECK struct error *siblings_condition(struct dataset *dataset, const struct pivot *pivot,
					    const struct siblings *siblings,
					    struct predicate **result);
/* Of all the selected rows. *result stays NULL if the table has none of them. */
MUST_CHECK struct error *chosen_condition(const struct call *call, struct predicate **result);

/* At least the first `count` single rows of a group. */
MUST_CHECK struct error *rows_beneath(const struct call *call, const struct pivot *pivot,
				      const struct found_row *group, size_t count,
				      const struct listing **listing);
