/* The ids that the probes and the symbolizer have named, and may use without naming them again. */
#pragma once

#include "capture/stacks/stacks.h"

struct name_cache {
	_Atomic uint64_t (*pairs)[2];
	int files_fd, dirtiers_fd;
	struct stacks *stacks; /* not ours; may be NULL */
};

MUST_CHECK struct error *name_cache_map(struct name_cache *cache, const struct probes *probes,
					struct stacks *stacks);
/*
 * Has the name sent anew, under another id, when it is next needed; a stack only if `urgently`.
 * Returns whether it was cached. A probe may put it back meanwhile, so only false is final.
 */
bool name_cache_evict(void *cache, const struct cached_name *name, bool urgently);
/* Visits, perhaps repeatedly, the processes, threads and files of data that may still be dirty. */
MUST_CHECK struct error *name_cache_list_dirty(void *cache, name_visitor visit, void *target);
void name_cache_unmap(struct name_cache *cache);

/* Of the pages that were written during the recording, in files that still exist. */
struct dirtied_bytes {
	int64_t all, in_dirty_files;
};

MUST_CHECK struct error *name_cache_count_dirtied(const struct name_cache *cache,
						  struct dirtied_bytes *dirtied);
