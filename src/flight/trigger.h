/* Decides when a slow I/O or a long wait calls for a snapshot. Times count from the start. */
#pragma once

#include "ledger/batch.h"

#define KEPT_OWN_PROCESSES 64

struct trigger {
	int64_t latency_ns, interval_ns;
	int64_t writeback_ns;		    /* how long a snapshot's writes may cause others */
	int64_t slow_from_ns, slow_seen_ns; /* of what fired it; UNKNOWN until something does */
	int64_t armed_ns;		    /* it does not fire before this */
	int64_t saved_ns;		    /* when the last snapshot was whole, or UNKNOWN */
	bool is_slow_wait;
	char reason[80]; /* why it last fired */
	/* The ids of the latest of ioledger's processes. */
	uint32_t own_processes[KEPT_OWN_PROCESSES];
	size_t own_count;
};

/* With a latency of 0 it never fires. */
struct trigger trigger_new(int64_t latency_ns, int64_t interval_ns, int64_t writeback_ns);
bool trigger_is_armed(const struct trigger *trigger, int64_t now_ns);
/* If it is armed, the earliest request that is too slow fires it. They may still be in flight. */
void trigger_take_requests(struct trigger *trigger, const request_list *requests, int64_t now_ns);
/* The same for a batch's waits and sleepers. It must be given every batch. */
void trigger_take_waits(struct trigger *trigger, const struct batch *batch, int64_t now_ns);
/* Once the snapshot has been saved, or has failed. */
void trigger_reset(struct trigger *trigger, int64_t now_ns);
