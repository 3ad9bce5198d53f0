/* A stack as names, and its text in a trace. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define MAX_FRAMES 600
#define LONGEST_STACK_TEXT 60000

struct frame {
	const char *module, *function;
};

struct frames {
	struct frame items[MAX_FRAMES]; /* innermost first */
	size_t count;
	bool broken; /* the outer end is missing */
};

/* NULL is unknown. False if there is no room. */
bool frames_add(struct frames *frames, const char *module, const char *function);
/* Returns the length. What does not fit is cut off the outer end. */
size_t frames_spell(const struct frames *frames, char text[LONGEST_STACK_TEXT]);
