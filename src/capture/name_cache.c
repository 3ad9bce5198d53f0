#include "capture/name_cache.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "records.h"

#define CACHE_BYTES (SENT_NAME_PAIRS * sizeof(uint64_t[2]))

struct error *name_cache_map(struct name_cache *cache, int fd, struct stacks *stacks)
{
	void *pairs = mmap(NULL, CACHE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (pairs == MAP_FAILED)
		return error_system(errno, "cannot map the probes' cache of names");
	*cache = (struct name_cache){ pairs, stacks };
	return NULL;
}

bool name_cache_withdraw(void *context, const struct cached_name *name, bool urgently)
{
	struct name_cache *cache = context;
	if (name->kind == NAME_STACK)
		return stacks_may_repeat(cache->stacks, name->id, urgently);
	bool was_cached = false;
	for (int i = 0; i < 2; i++) {
		_Atomic uint64_t *slot = &cache->pairs[SENT_NAME_PAIR(name->hash)][i];
		uint64_t entry = *slot;
		if ((uint32_t)entry == name->id) {
			atomic_compare_exchange_strong(slot, &entry, 0);
			was_cached = true;
		}
	}
	return was_cached;
}

void name_cache_unmap(struct name_cache *cache)
{
	if (cache->pairs)
		munmap((void *)TAKE(cache->pairs), CACHE_BYTES);
}
