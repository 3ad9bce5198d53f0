/* Interned text: equal strings get the same id, counting from 0 in the order first seen. */
#pragma once

#include <stdint.h>

#include "base/numbers.h"
#include "base/vector.h"

struct pool {
	VECTOR(char *) texts;
	struct pool_slot *slots;
	size_t slot_count;
};

/* `text` need not end after `length` bytes, but has no NUL within them. */
MUST_CHECK struct error *pool_add_bytes(struct pool *pool, const char *text, size_t length,
					int64_t *id);
/* NULL gives UNKNOWN. */
MUST_CHECK struct error *pool_add(struct pool *pool, const char *text, int64_t *id);
/* A copy of `text` that lasts as long as the pool. NULL stays NULL. */
MUST_CHECK struct error *pool_keep(struct pool *pool, const char *text, const char **kept);
void pool_free(struct pool *pool);
#define AUTO_POOL __attribute__((cleanup(pool_free)))

static inline const char *pool_text(const struct pool *pool, int64_t id)
{
	return known(id) ? pool->texts.items[id] : NULL;
}
