/* Gives each combination of names and traits a context id, and keeps the totals for each. */
#pragma once

#include "base/map.h"
#include "ledger/file_call.h"
#include "ledger/ledger.h"
#include "store/database.h"

struct context_key {
	struct origin origin;
	uint32_t disk;
	uint16_t flags, priority, error;
	uint8_t io_type, state;
	uint16_t completed, call_type; /* a call has that in place of an io_type */
};

/* What is to be added to a row of the total table. */
struct total {
	int64_t count, merged, timed;
	int64_t size_bytes, io_time_ns, io_time_max_ns, service_ns, busy_ns;
};

struct contexts {
	sqlite3_stmt *insert_trait, *insert_context, *add_total;
	struct map trait_ids, context_ids; /* struct context_key to uint32_t */
	struct map totals;		   /* context id to struct total */
	uint32_t last_trait_id, last_context_id;
	/* Runs of one context are the rule. */
	struct context_key recent_key;
	uint32_t recent_id, recent_total_id;
	struct total *recent_total;
};

MUST_CHECK struct error *contexts_open(struct contexts *contexts, sqlite3 *db);
void contexts_close(struct contexts *contexts);

MUST_CHECK struct error *contexts_find(struct contexts *contexts, const struct request *request,
				       const struct origin *origin, uint32_t *id);
MUST_CHECK struct error *contexts_find_call(struct contexts *contexts, const struct file_call *call,
					    uint32_t *id);
/* The pointer lasts until the next call. */
MUST_CHECK struct error *contexts_total(struct contexts *contexts, uint32_t id,
					struct total **total);
MUST_CHECK struct error *contexts_write_totals(struct contexts *contexts);
