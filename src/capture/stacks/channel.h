/* What passes between the daemon and the process that names stacks. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "capture/ring.h"
#include "capture/stacks/frames.h"
#include "capture/symbols/remote_image.h"
#include "ledger/loss.h"
#include "stack_records.h"

/* Sent before any answer gives its id. The id 0 says that naming has begun, or else why not. */
struct stack_message {
	uint32_t id;
	char text[LONGEST_STACK_TEXT + 1];
};

struct shared_state {
	_Atomic int64_t losses[LOSS_COUNT];
	_Atomic int64_t cpu_ns, peak_bytes; /* of the namer and the parser */
	atomic_bool modules_changed;
	atomic_bool must_forget;
	_Atomic uint32_t forgotten_id; /* no answer from now on gives this id, or a lower one */
};

struct channel {
	enum stack_mode mode;
	int64_t clock_offset_ns;
	int socket_fd; /* messages one way; a byte the other way asks for answers now */
	struct ring ring;
	int program_fd, name_map_fd;
	_Atomic uint64_t *answers;
	struct shared_state *shared;
	struct parser parser; /* only for user frames */
};
