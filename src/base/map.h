/* A hash table whose keys and values have a fixed size. Keys are compared as bytes: no padding. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map {
	size_t key_size, value_size;
	size_t count;
	size_t capacity;
	char *entries;	 /* dense, so that they can be walked by index */
	uint32_t *slots; /* entry index + 1, or 0; twice the capacity */
};

#define MAP_OF(key_type, value_type) ((struct map){ sizeof(key_type), sizeof(value_type) })

/* A pointer to a value lasts until the next put or remove. */
void *map_get(const struct map *map, const void *key);
/* Finds the value, or adds a zeroed one. NULL when out of memory. `added` may be NULL. */
void *map_put(struct map *map, const void *key, bool *added);
/* The last entry takes the removed one's index. */
void map_remove(struct map *map, const void *key);

/*
 * For a map too large for the cache, ahead of a lookup: first ask for the key's slot, and a little
 * later for its entry.
 */
void map_prefetch_slot(const struct map *map, const void *key);
void map_prefetch_entry(const struct map *map, const void *key);
/* A smaller map gains nothing from that. */
#define MAP_PREFETCH_COUNT 8192

/* Entries have the indexes 0 to count - 1, in the order they were added until one is removed. */
const void *map_key_at(const struct map *map, size_t index);
void *map_value_at(const struct map *map, size_t index);
size_t map_index_of(const struct map *map, const void *value);

void map_clear(struct map *map);
void map_free(struct map *map);
#define AUTO_MAP __attribute__((cleanup(map_free)))
