#include "base/pool.h"

#include "base/hash.h"

struct pool_slot {
	uint32_t hash;
	uint32_t position; /* the id + 1, or 0 in an empty slot */
};

static struct error *grow(struct pool *pool)
{
	size_t count = pool->slot_count ? 2 * pool->slot_count : 64;
	struct pool_slot *slots = count <= UINT32_MAX ? calloc(count, sizeof(*slots)) : NULL;
	if (!slots)
		return error_no_memory();
	for (size_t i = 0; i < pool->slot_count; i++) {
		if (!pool->slots[i].position)
			continue;
		size_t at = pool->slots[i].hash & (count - 1);
		while (slots[at].position)
			at = (at + 1) & (count - 1);
		slots[at] = pool->slots[i];
	}
	free(pool->slots);
	pool->slots = slots;
	pool->slot_count = count;
	return NULL;
}

struct error *pool_add_bytes(struct pool *pool, const char *text, size_t length, int64_t *id)
{
	if (2 * pool->texts.count >= pool->slot_count)
		TRY(grow(pool));
	uint32_t hash = hash_bytes(text, length);
	size_t mask = pool->slot_count - 1, at = hash & mask;
	for (; pool->slots[at].position; at = (at + 1) & mask) {
		if (pool->slots[at].hash != hash)
			continue;
		*id = pool->slots[at].position - 1;
		const char *stored = pool->texts.items[*id];
		if (strncmp(stored, text, length) == 0 && !stored[length])
			return NULL;
	}
	TRY(vector_reserve(&pool->texts, pool->texts.count + 1));
	char *copy = strndup(text, length);
	if (!copy)
		return error_no_memory();
	*id = pool->texts.count;
	pool->texts.items[pool->texts.count++] = copy;
	pool->slots[at] = (struct pool_slot){ hash, pool->texts.count };
	return NULL;
}

struct error *pool_add(struct pool *pool, const char *text, int64_t *id)
{
	*id = UNKNOWN;
	return text ? pool_add_bytes(pool, text, strlen(text), id) : NULL;
}

struct error *pool_keep(struct pool *pool, const char *text, const char **kept)
{
	int64_t id;
	TRY(pool_add(pool, text, &id));
	*kept = pool_text(pool, id);
	return NULL;
}

void pool_free(struct pool *pool)
{
	vector_for_each(text, &pool->texts)
		free(*text);
	vector_free(&pool->texts);
	free(pool->slots);
	*pool = (struct pool){ 0 };
}
