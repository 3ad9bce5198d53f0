/* One interval of a live recording, as a small trace in memory. */
#pragma once

#include "ledger/loss.h"
#include "query/health.h"
#include "query/pivot.h"

/* A request that has been in flight this long is worth a warning. */
#define STUCK_NS (500 * NS_PER_MS)

struct stuck_requests {
	int64_t count;
	int64_t oldest_ns;
	char oldest[200]; /* such as "write on sda by dd (12)" */
};

struct frame {
	/* Requests still in flight lie at to_ns: they add to the busy time, and to nothing else. */
	struct dataset *dataset;
	int64_t from_ns, to_ns; /* since the recording began */
	int64_t unix_ns;	/* the wall clock at from_ns */
	bool is_cut_short;	/* to bound memory */
	int64_t losses[LOSS_COUNT], earlier_losses[LOSS_COUNT];
	int64_t skipped;	     /* frames just before this one that nobody took in time */
	struct stuck_requests stuck; /* at to_ns */
	struct frame *next;	     /* for the holder's use */
};

void frame_free(struct frame *frame);
DEFINE_CLEANUP(struct frame *, frame_free)

/* As pivot_make(), over just the frame's interval. */
MUST_CHECK struct error *frame_pivot(const struct frame *frame, const struct selection *selection,
				     const struct arrangement *arrangement, bool for_people,
				     struct pivot **result);

/* Adds a sentence for each reason to doubt the frame's figures, or to worry. */
MUST_CHECK struct error *frame_warnings(const struct frame *frame, struct remarks *remarks);
/* Adds one about losses in the frames before it, if there were any. */
MUST_CHECK struct error *frame_earlier_losses(const struct frame *frame, struct remarks *remarks);
