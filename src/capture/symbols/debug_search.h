/* The local files that may be a binary's debug file. They are opened, but not parsed. */
#pragma once

#include "capture/symbols/debug_file.h"

struct debug_search {
	int root_fds[2];  /* the process's, and ours */
	const char *path; /* of the binary */
	size_t tried;
};

/* By build id, then by name, in each root. Returns a descriptor, or -1 when none is left. */
int debug_search_next(struct debug_search *search, const struct debug_link *link);
