/* What a single row opens to: a wait or a call to its disk I/O, and an I/O to its waits and calls.
 */
#pragma once

#include "web/routes.h"

/* Writes the member "label", such as "I/O 12: write at 1.5 s". */
void put_row_label(FILE *body, enum table_id table, struct listed_io row);
/* Of a row of the table shown. An I/O's links take long to find, so it is said that any may have
 * some. */
MUST_CHECK struct error *may_have_links(const struct call *call, int64_t id, bool *may);
MUST_CHECK struct error *put_linked_rows(const struct call *call, int64_t id,
					 struct page_range range, int64_t *total);
