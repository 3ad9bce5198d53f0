/* Gives each combination of process, thread, stack and traits a context id. */
#pragma once

#include "base/map.h"
#include "ledger/file_call.h"
#include "ledger/io_wait.h"
#include "store/database.h"

struct context_key {
	struct origin origin;
	uint32_t disk;
	uint16_t flags, priority, error;
	uint8_t io_type, state;
	uint16_t completed;
	uint8_t call_type, interface; /* a call has those in place of an io_type */
	/* The rest is for a wait. */
	uint32_t culprit, culprit_thread, culprit_file;
	uint8_t is_wait, reason, culprit_work, relation;
};

struct contexts {
	sqlite3_stmt *insert_trait, *insert_context;
	sqlite3_stmt *find_context;	   /* NULL until the cache has overflowed */
	struct map trait_ids, context_ids; /* struct context_key to uint32_t */
	uint32_t last_trait_id, last_context_id;
	/* Runs of one context are the rule. */
	struct context_key recent_key;
	uint32_t recent_id;
};

MUST_CHECK struct error *contexts_open(struct contexts *contexts, sqlite3 *db);
void contexts_close(struct contexts *contexts);

MUST_CHECK struct error *contexts_find(struct contexts *contexts, const struct request *request,
				       const struct origin *origin, uint32_t *id);
MUST_CHECK struct error *contexts_find_call(struct contexts *contexts, const struct file_call *call,
					    uint32_t *id);
MUST_CHECK struct error *contexts_find_wait(struct contexts *contexts, const struct wait_row *row,
					    uint32_t *id);
