/* Reads the links that join calls and waits to disk I/O. */
#pragma once

#include "store/reader.h"
#include "store/tables.h"

struct row_link {
	int64_t row_id, io_id;
	bool caused; /* by a call */
	bool waited; /* a wait that did not need an I/O has it as its culprit's */
};

typedef VECTOR(struct row_link) row_links;

/* Adds the links of some calls or waits. */
MUST_CHECK struct error *trace_links_of_rows(struct trace *trace, enum table_id table,
					     const int64_t *ids, size_t count, row_links *links);
/* Adds those of one I/O. It reads all of the table's. */
MUST_CHECK struct error *trace_links_of_io(struct trace *trace, enum table_id table, int64_t io_id,
					   row_links *links);
