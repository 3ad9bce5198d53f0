/* What happens to the code of processes. Times are the kernel's monotonic clock. */
#pragma once

#include "capture/stacks/address_space.h"

enum change_kind {
	CHANGE_MAPPED,
	CHANGE_CLEARED, /* by an exec, or ahead of a full listing */
	CHANGE_FORKED,
	CHANGE_EXITED, /* its first thread; others may live on */
	CHANGE_LOST,   /* nothing that was known of any process can be trusted */
};

struct change {
	int64_t time_ns;
	enum change_kind kind;
	struct process_ids process;
	struct mapping mapping; /* holds its file */
	int64_t until_ns;	/* of a loss */
};

typedef VECTOR(struct change) change_list;

/* `name` is the kernel's for the mapping. `facts` needs all that the kernel tells. */
MUST_CHECK struct error *changes_add_mapping(change_list *changes, int64_t time_ns,
					     const struct mapped_file *facts, uint64_t offset,
					     const char *name);
/* Lists the code of every process that /proc shows and lets us read. */
MUST_CHECK struct error *changes_list_running(change_list *changes, int64_t clock_offset_ns);
