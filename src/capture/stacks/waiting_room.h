/* Copies of the stacks that wait for a binary to be read. */
#pragma once

#include "capture/stacks/unwinder.h"

struct waiting_room {
	VECTOR(struct user_stack) stacks; /* each holds its address space */
	char *records;
	size_t used_bytes;
};

MUST_CHECK struct error *waiting_room_open(struct waiting_room *room);
/* False if it is full. */
bool waiting_room_add(struct waiting_room *room, struct user_stack stack);
/* Lets go of those for which `settle` returns true. */
void waiting_room_retry(struct waiting_room *room,
			bool (*settle)(void *context, const struct user_stack *stack),
			void *context);
