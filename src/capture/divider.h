/* Divides a request among the processes and files whose bytes it holds. */
#pragma once

#include "base/map.h"
#include "base/vector.h"
#include "ledger/request.h"
#include "records.h"

struct owner_run {
	struct owner_record record;
	uint32_t previous; /* in the same bucket */
};

struct divider {
	struct map pieces; /* pieces_key to those of a request in flight */
	/* The latest runs, in a circle. They are not freed when used, since mirrors share them. */
	struct owner_run *runs;
	uint32_t *newest_runs, run_count;
	bool keeps_stretches; /* see struct request */
	VECTOR(struct part) stretches;
	VECTOR(struct part) parts; /* scratch */
	int64_t dropped_pieces;
	bool keeps_pieces; /* the request being divided will come again */
};

void divider_init(struct divider *divider);
void divider_free(struct divider *divider);

MUST_CHECK struct error *divider_take_owner(struct divider *divider,
					    const struct owner_record *record);
/* The piece's volume must already be a device id. */
MUST_CHECK struct error *divider_take_piece(struct divider *divider,
					    const struct piece_record *record);
/* Sets the request's origin, file offset and parts. `origin` serves if it has no pieces_key. */
MUST_CHECK struct error *divider_divide(struct divider *divider, struct request *request,
					const struct probe_origin *origin, uint64_t pieces_key);
