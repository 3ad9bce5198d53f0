/*
 * The process that turns the probes' stacks into text, and answers their tickets with stack ids.
 * If it hangs, swells or crashes, only stacks are lost. It needs privilege to follow processes and
 * open their binaries. Any user may have written those, so a parser with no privilege reads them.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "capture/ring.h"
#include "capture/stacks/frames.h"
#include "capture/symbols/remote_image.h"
#include "ledger/loss.h"
#include "stack_records.h"

/* Sent before any answer gives its id. The id 0 means ready, or has the reason why not as text. */
struct stack_message {
	uint32_t id;
	char text[MAX_STACK_TEXT + 1];
};

struct shared_state {
	_Atomic int64_t losses[LOSS_COUNT];
	_Atomic int64_t cpu_ns, peak_bytes; /* of the symbolizer and the parser */
	atomic_bool modules_changed;
	atomic_bool must_forget;
	_Atomic uint32_t forgotten_id; /* no answer from now on gives this id, or a lower one */
};

/* What the symbolizer inherits from the daemon. */
struct channel {
	enum stack_mode mode;
	int64_t clock_offset_ns;
	int socket_fd; /* messages one way; a byte the other way asks for answers now */
	struct ring ring;
	struct address_namer namer;
	_Atomic uint64_t *answers;
	struct shared_state *shared;
	struct parser parser; /* only for user frames */
};

/* Returns when the daemon has closed its end, or with the reason why it cannot begin. */
MUST_CHECK struct error *run_symbolizer(const struct channel *channel);
