/* Splits a request into parts, one for each process and file whose bytes it carries. */
#pragma once

#include "base/map.h"
#include "base/vector.h"
#include "ledger/request.h"
#include "records.h"

struct owner_run {
	struct owner_record record;
	uint32_t previous; /* in the same bucket */
};

struct part_builder {
	struct map pieces; /* pieces_key to those of a request in flight */
	/* The latest runs, in a ring. They are not freed when used, since mirrors share them. */
	struct owner_run *runs;
	uint32_t *newest_runs, run_count;
	bool keeps_extents; /* see struct request */
	VECTOR(struct part) extents;
	VECTOR(struct part) parts; /* scratch */
	int64_t dropped_pieces;
	bool keeps_pieces; /* the current request will come again */
};

static inline struct origin origin_of(const struct probe_origin *origin)
{
	return (struct origin){
		.process = origin->process,
		.thread = origin->thread,
		.submitter = origin->submitter,
		.file = origin->file,
		.stack = origin->process ? origin->stack : 0,
		.volume = origin->volume,
		.attribution = origin->attribution,
		.kind = origin->kind,
		.io_mode = origin->io_mode,
		.is_workers = origin->by_worker && origin->attribution == BY_SUBMITTER &&
			      !origin->was_throttled,
	};
}

void part_builder_init(struct part_builder *builder);
void part_builder_free(struct part_builder *builder);

MUST_CHECK struct error *part_builder_take_owner(struct part_builder *builder,
						 const struct owner_record *record);
/* The piece's volume must already be a device id. */
MUST_CHECK struct error *part_builder_take_piece(struct part_builder *builder,
						 const struct piece_record *record);
/* Sets the request's origin, file offset and parts. `origin` serves if it has no pieces_key. */
MUST_CHECK struct error *part_builder_build(struct part_builder *builder, struct request *request,
					    const struct probe_origin *origin, uint64_t pieces_key);
