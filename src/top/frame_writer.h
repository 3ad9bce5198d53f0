/* Puts one interval's requests through a ledger into a trace in memory, with the names they use. */
#pragma once

#include "recorder/book.h"
#include "top/frame.h"

struct frame_writer {
	struct frame *frame;
	struct store_writer *store;
	/* Its own, which ends with the interval: only so do open requests get their busy time. */
	struct ledger *ledger;
	struct map used_names; /* by kind and id */
	struct origin last_origin;
	uint32_t last_disk;
	int64_t request_count, latest_ns;
};

MUST_CHECK struct error *frame_writer_open(struct frame_writer *writer, int64_t from_ns,
					   int64_t to_ns);
void frame_writer_close(struct frame_writer *writer);

/* Copies a request. One that ends past the interval counts as in flight, if it began within it. */
MUST_CHECK struct error *frame_writer_add(struct frame_writer *writer, const struct book *book,
					  const struct request *request);
/* Hands over the frame. Only frame_writer_close() may follow. */
MUST_CHECK struct error *frame_writer_finish(struct frame_writer *writer, const struct book *book,
					     struct frame **result);
