#include "base/map.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/numbers.h"

#define CACHE_LINE_BYTES 64

static size_t aligned(size_t size)
{
	return (size + 7) & ~(size_t)7;
}

static size_t entry_size(const struct map *map)
{
	return aligned(map->key_size) + aligned(map->value_size);
}

static char *entry_at(const struct map *map, size_t index)
{
	return map->entries + index * entry_size(map);
}

const void *map_key_at(const struct map *map, size_t index)
{
	return entry_at(map, index);
}

void *map_value_at(const struct map *map, size_t index)
{
	return entry_at(map, index) + aligned(map->key_size);
}

size_t map_index_of(const struct map *map, const void *value)
{
	return ((const char *)value - map->entries) / entry_size(map);
}

static size_t slot_mask(const struct map *map)
{
	return 2 * map->capacity - 1;
}

/* Most keys are one or two words, which the compiler compares with no call. */
static bool keys_equal(const void *a, const void *b, size_t size)
{
	return size == 8 ? !memcmp(a, b, 8) : size == 16 ? !memcmp(a, b, 16) : !memcmp(a, b, size);
}

/* The slot that holds the key, or the empty one where it belongs. */
static size_t find_slot(const struct map *map, const void *key)
{
	size_t slot = hash_bytes(key, map->key_size) & slot_mask(map);
	while (map->slots[slot] &&
	       !keys_equal(entry_at(map, map->slots[slot] - 1), key, map->key_size))
		slot = (slot + 1) & slot_mask(map);
	return slot;
}

void *map_get(const struct map *map, const void *key)
{
	if (!map->count)
		return NULL;
	uint32_t found = map->slots[find_slot(map, key)];
	return found ? map_value_at(map, found - 1) : NULL;
}

void map_prefetch_slot(const struct map *map, const void *key)
{
	if (map->count)
		__builtin_prefetch(&map->slots[hash_bytes(key, map->key_size) & slot_mask(map)]);
}

/* The entry of the next slot is the next likeliest. */
void map_prefetch_entry(const struct map *map, const void *key)
{
	if (!map->count)
		return;
	size_t slot = hash_bytes(key, map->key_size) & slot_mask(map);
	uint32_t found = map->slots[slot], next = map->slots[(slot + 1) & slot_mask(map)];
	for (size_t at = 0; found && at < entry_size(map) + CACHE_LINE_BYTES - 1;
	     at += CACHE_LINE_BYTES)
		__builtin_prefetch(entry_at(map, found - 1) + MIN(at, entry_size(map) - 1));
	if (found && next)
		__builtin_prefetch(entry_at(map, next - 1));
}

static bool grow(struct map *map)
{
	size_t capacity = map->capacity ? 2 * map->capacity : 16;
	if (capacity > INT32_MAX)
		return false;
	char *entries = reallocarray(map->entries, capacity, entry_size(map));
	if (!entries)
		return false;
	map->entries = entries;
	uint32_t *slots = calloc(2 * capacity, sizeof(*slots));
	if (!slots)
		return false;
	free(map->slots);
	map->slots = slots;
	map->capacity = capacity;
	/* The keys all differ, so none need be compared. */
	for (size_t i = 0; i < map->count; i++) {
		size_t slot = hash_bytes(entry_at(map, i), map->key_size) & slot_mask(map);
		while (slots[slot])
			slot = (slot + 1) & slot_mask(map);
		slots[slot] = i + 1;
	}
	return true;
}

void *map_put(struct map *map, const void *key, bool *added)
{
	void *value = map_get(map, key);
	if (added)
		*added = !value;
	if (value)
		return value;
	if (map->count == map->capacity && !grow(map))
		return NULL;
	char *entry = entry_at(map, map->count);
	memset(entry, 0, entry_size(map));
	memcpy(entry, key, map->key_size);
	map->slots[find_slot(map, key)] = map->count + 1;
	return map_value_at(map, map->count++);
}

/* Moves later slots of the same run back, so that no search ends early at the gap. */
static void close_gap(struct map *map, size_t gap)
{
	size_t mask = slot_mask(map);
	for (size_t slot = (gap + 1) & mask; map->slots[slot]; slot = (slot + 1) & mask) {
		size_t home = hash_bytes(entry_at(map, map->slots[slot] - 1), map->key_size);
		if (((slot - home) & mask) >= ((slot - gap) & mask)) {
			map->slots[gap] = map->slots[slot];
			gap = slot;
		}
	}
	map->slots[gap] = 0;
}

void map_remove(struct map *map, const void *key)
{
	if (!map->count)
		return;
	size_t slot = find_slot(map, key);
	if (!map->slots[slot])
		return;
	size_t index = map->slots[slot] - 1;
	close_gap(map, slot);
	if (index != --map->count) {
		map->slots[find_slot(map, entry_at(map, map->count))] = index + 1;
		memcpy(entry_at(map, index), entry_at(map, map->count), entry_size(map));
	}
}

void map_clear(struct map *map)
{
	if (map->count)
		memset(map->slots, 0, 2 * map->capacity * sizeof(*map->slots));
	map->count = 0;
}

void map_free(struct map *map)
{
	free(map->entries);
	free(map->slots);
	*map = (struct map){ map->key_size, map->value_size };
}
