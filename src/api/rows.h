/* Hands the core's rows to a caller's visitor. */
#pragma once

#include "api/boundary.h"

struct ioledger_row {
	struct public_columns columns;
	const struct cell *cells;
};

struct walk {
	ioledger_visitor *visit;
	void *context;
	struct ioledger_row row;
	bool was_stopped;
	struct row_sink sink;
};

const struct row_sink *walk_sink(struct walk *walk);
/* Takes over the outcome of what fed the sink, and frees what the walk holds. */
MUST_CHECK struct error *walk_end(struct walk *walk, struct error *outcome);
