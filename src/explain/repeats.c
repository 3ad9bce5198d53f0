#include "explain/repeats.h"

#include "base/hash.h"

#define SECTOR_BYTES 512
#define WORD_SECTORS 64
#define STRETCH_WORDS 8
#define STRETCH_SECTORS (STRETCH_WORDS * WORD_SECTORS)
#define MAX_STRETCHES (1 << 18)

struct stretch_key {
	int64_t number;
	uint32_t place, disk;
};

struct stretch {
	uint64_t seen[STRETCH_WORDS];
};

struct repeats repeats_empty(void)
{
	return (struct repeats){ MAP_OF(struct stretch_key, struct stretch) };
}

/* What is followed now always was, so its history is whole. */
static bool is_followed(const struct repeats *repeats, const struct stretch_key *key)
{
	if (!repeats->thinning)
		return true;
	uint64_t hash = hash_mix(hash_mix(key->place + 1, key->number << 16 | key->disk), 1);
	return !(hash >> (64 - repeats->thinning));
}

static void thin(struct repeats *repeats)
{
	repeats->thinning++;
	for (size_t i = repeats->stretches.count; i--;) {
		struct stretch_key key =
			*(const struct stretch_key *)map_key_at(&repeats->stretches, i);
		if (!is_followed(repeats, &key))
			map_remove(&repeats->stretches, &key);
	}
}

/* Returns how many of the sectors were marked already. */
static int64_t mark(struct stretch *stretch, int64_t first, int64_t end)
{
	int64_t repeated = 0;
	for (int64_t count; first < end; first += count) {
		count = MIN(end - first, WORD_SECTORS - first % WORD_SECTORS);
		uint64_t bits = UINT64_MAX >> (WORD_SECTORS - count) << first % WORD_SECTORS;
		uint64_t *word = &stretch->seen[first / WORD_SECTORS % STRETCH_WORDS];
		repeated += __builtin_popcountll(*word & bits);
		*word |= bits;
	}
	return repeated;
}

struct error *repeats_add(struct repeats *repeats, const struct io *io, int64_t *repeated_bytes)
{
	*repeated_bytes = 0;
	if (!known(io->offset_bytes))
		return NULL;
	int64_t end = (io->offset_bytes + io->size_bytes) / SECTOR_BYTES;
	for (int64_t first = io->offset_bytes / SECTOR_BYTES, next; first < end; first = next) {
		struct stretch_key key = { first / STRETCH_SECTORS, io->place, io->context.disk };
		next = MIN(end, (key.number + 1) * STRETCH_SECTORS);
		if (repeats->stretches.count == MAX_STRETCHES)
			thin(repeats);
		if (!is_followed(repeats, &key))
			continue;
		struct stretch *stretch = map_put(&repeats->stretches, &key, NULL);
		if (!stretch)
			return error_no_memory();
		*repeated_bytes += mark(stretch, first, next) * SECTOR_BYTES << repeats->thinning;
	}
	return NULL;
}

static struct stretch_key first_key(const struct io *io)
{
	return (struct stretch_key){ MAX(io->offset_bytes, 0) / SECTOR_BYTES / STRETCH_SECTORS,
				     io->place, io->context.disk };
}

void repeats_look_ahead(const struct repeats *repeats, const struct io *near, const struct io *far)
{
	struct stretch_key near_key = first_key(near), far_key = first_key(far);
	if (is_followed(repeats, &far_key))
		map_prefetch_slot(&repeats->stretches, &far_key);
	if (is_followed(repeats, &near_key))
		map_prefetch_entry(&repeats->stretches, &near_key);
}

void repeats_free(struct repeats *repeats)
{
	map_free(&repeats->stretches);
}
