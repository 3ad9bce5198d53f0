#include "capture/stacks/waiting_room.h"

#include <errno.h>
#include <sys/mman.h>

#define ROOM_BYTES (64 * MIB)
/* Stays in memory between bursts. */
#define WARM_BYTES (4 * MIB)

struct error *waiting_room_open(struct waiting_room *room)
{
	room->records =
		mmap(NULL, ROOM_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (room->records == MAP_FAILED)
		return error_system(errno, "cannot make room for stacks");
	/* A busy program fills the ring faster than small pages can be faulted in. */
	madvise(room->records, ROOM_BYTES, MADV_HUGEPAGE);
	return NULL;
}

/* The record may lie further up in the room already. */
static void place(struct waiting_room *room, struct user_stack stack)
{
	size_t size = user_stack_bytes(stack.record);
	stack.record = memmove(room->records + room->used_bytes, stack.record, size);
	room->used_bytes += size;
	room->stacks.items[room->stacks.count++] = stack;
}

bool waiting_room_add(struct waiting_room *room, struct user_stack stack)
{
	struct error *error = vector_reserve(&room->stacks, room->stacks.count + 1);
	bool fits = !error && room->used_bytes + user_stack_bytes(stack.record) <= ROOM_BYTES;
	error_free(error);
	if (fits) {
		address_space_share(stack.space);
		place(room, stack);
	}
	return fits;
}

void waiting_room_retry(struct waiting_room *room,
			bool (*settle)(void *context, const struct user_stack *stack),
			void *context)
{
	size_t count = room->stacks.count, used_bytes = room->used_bytes;
	room->stacks.count = room->used_bytes = 0;
	for (size_t i = 0; i < count; i++) {
		struct user_stack stack = room->stacks.items[i];
		if (settle(context, &stack))
			address_space_release(stack.space);
		else
			place(room, stack);
	}
	if (used_bytes > WARM_BYTES && room->used_bytes <= WARM_BYTES)
		madvise(room->records + WARM_BYTES, ROOM_BYTES - WARM_BYTES, MADV_DONTNEED);
}
