/* Fast hashing for tables in memory. Not for storage, and not for secrets. */
#pragma once

#include <stdint.h>
#include <string.h>

static inline uint64_t hash_mix(uint64_t hash, uint64_t value)
{
	unsigned __int128 product = (unsigned __int128)(hash ^ value) * 0x9e3779b97f4a7c15;
	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t hash_bytes(const void *bytes, size_t size)
{
	const char *next = bytes;
	uint64_t hash = 0x2545f4914f6cdd1d + size;
	uint64_t word;
	for (; size >= sizeof(word); size -= sizeof(word), next += sizeof(word)) {
		memcpy(&word, next, sizeof(word));
		hash = hash_mix(hash, word);
	}
	for (word = 0; size; size--)
		word = word << 8 | (unsigned char)*next++;
	return hash_mix(hash, word);
}
