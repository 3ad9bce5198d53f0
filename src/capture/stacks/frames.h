/* A stack as names, and its text in a trace. The kernel is asked to name each of its addresses
 * once. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "base/map.h"
#include "capture/kernel_symbols.h"
#include "stack_records.h"

#define MAX_FRAMES 600
#define MAX_STACK_TEXT 60000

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
size_t frames_format(const struct frames *frames, char text[MAX_STACK_TEXT]);

struct kernel_site {
	char *module, *function; /* NULL for the kernel itself, and for no name */
	bool is_tracer, is_entry;
};

struct kernel_names {
	struct address_namer namer;
	struct map by_address; /* to struct kernel_site */
};

/* For when a module may lie where another did. */
void kernel_names_forget(struct kernel_names *names);

/* Leaves out the tracer's own. Sets frames->broken unless they reach the kernel's entry. */
MUST_CHECK struct error *add_kernel_frames(struct kernel_names *names, const __u64 *addresses,
					   size_t count, struct frames *frames);
