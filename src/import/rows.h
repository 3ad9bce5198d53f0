/* Takes requests in any order, and at the end passes them through the pipeline into the trace. */
#pragma once

#include "import/names.h"
#include "import/spool.h"
#include "ledger/request.h"

struct job;

struct rows {
	struct spool spool;
	int64_t first_ns, last_ns; /* UNKNOWN while there is no row */
	int64_t longest_ns;
	int64_t next_order;
	struct map zoned_disks;
	bool begins_with_first; /* the file's time 0 is not when its tracer started */
};

/* Pieces that have the same times, disk and `order` are joined into one request. */
struct row_tag {
	int64_t order;
	bool merged;	     /* may join an earlier piece */
	uint32_t annotation; /* from names_text() */
};

struct rows rows_new(const char *trace_path);
void rows_free(struct rows *rows);

/* Adds a whole request. Those that tie on every time keep the order of these calls. */
MUST_CHECK struct error *rows_add(struct rows *rows, const struct request *request);
/* Adds one piece of a request, with its own origin, offset and size. */
MUST_CHECK struct error *rows_add_piece(struct rows *rows, const struct request *piece,
					struct row_tag tag);
/* The trace lasts at least until end_ns. */
MUST_CHECK struct error *rows_store(struct job *job, int64_t end_ns);
