/* Tells from kernel stacks why a thread slept, and what its waker was doing. */
#pragma once

#include "capture/stacks/frames.h"
#include "ledger/io_wait.h"

struct sleep_site {
	uint8_t reason;	 /* unknown if it is not storage's */
	uint8_t traits;	 /* of enum wait_trait */
	bool is_guess;	 /* only the code around it is known */
	bool needs_disk; /* that code serves file systems with no disk too */
	bool shows_lock; /* it is inside a lock's own code, which not every kernel's stacks show */
};

enum waking {
	WAKING_TASK,
	WAKING_TIMEOUT, /* or a signal */
	WAKING_SOCKET,
	WAKING_COMPLETION, /* of a request */
	WAKING_INTERRUPT,
	WAKING_CONTENDER, /* it wants the same lock */
	WAKING_UNLOCK,
	WAKING_END_IO,
};

struct sleep_site classify_sleep(const struct frames *frames);
enum waking classify_waking(const struct frames *frames);
