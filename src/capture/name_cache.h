/* The ids that the probes, and the process that names stacks, will use without naming them again.
 */
#pragma once

#include "capture/stacks/stacks.h"

struct name_cache {
	_Atomic uint64_t (*pairs)[2];
	struct stacks *stacks; /* not ours; may be NULL */
};

MUST_CHECK struct error *name_cache_map(struct name_cache *cache, int fd, struct stacks *stacks);
/*
 * Has the name sent anew, under another id, when it is next needed; a stack only if `urgently`.
 * Returns whether it was cached. A probe may put it back meanwhile, so only false is final.
 */
bool name_cache_withdraw(void *cache, const struct cached_name *name, bool urgently);
void name_cache_unmap(struct name_cache *cache);
