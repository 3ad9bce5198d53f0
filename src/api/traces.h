/* The library's open traces. */
#pragma once

#include <stdatomic.h>

#include "api/boundary.h"

struct fact {
	const char *key;
	struct cell value;
};

struct facts {
	VECTOR(struct fact) list; /* in order of key */
	struct pool texts;
};

struct ioledger_traces {
	struct dataset *dataset;
	VECTOR(struct facts) facts; /* beside the dataset's sources */
	struct remarks warnings;
	atomic_size_t holders; /* the caller, its pivots, and a query under way */
	atomic_bool is_busy;
};

/* Each hold is given up by ioledger_close(). */
struct ioledger_traces *traces_retain(struct ioledger_traces *traces);

/* Gives a query sole use of the traces, for as long as *claim is in scope. */
MUST_CHECK struct error *traces_claim(struct ioledger_traces *traces,
				      struct ioledger_traces **claim);
void traces_end_claim(struct ioledger_traces *traces);
DEFINE_CLEANUP(struct ioledger_traces *, traces_end_claim)
#define AUTO_CLAIM AUTO(traces_end_claim)
