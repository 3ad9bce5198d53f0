/* Tells which driver or file system made a bio, from the name of its bi_end_io function. */
#pragma once

#include "kernel.bpf.h"

/* A function's address, shifted left, and its enum end_io. Cleared when modules change. */
__u64 end_io_cache[END_IO_CACHE_SLOTS] __attribute__((aligned(64)));

/* The kernel names the address itself, so kallsyms is never read and modules may come later. */
VERIFIED_ONCE __u64 hash_function_name(__u64 function)
{
	static const char format[] = "%ps";
	char name[40] = { 0 };
	bpf_snprintf(name, sizeof(name), format, &function, sizeof(function));
	__u64 hash = 0;
	BOUNDED_LOOP(i, (int)sizeof(name))
	{
		/* A module's name follows a space, and a compiler's suffix a dot. */
		if (name[i] <= '.')
			break;
		hash = NAME_HASH_STEP(hash, name[i]);
	}
	return hash;
}

INLINE __u64 *end_io_slot(__u64 function)
{
	return &end_io_cache[mix(0, function) >> 40 & (END_IO_CACHE_SLOTS - 1)];
}

VERIFIED_ONCE int learn_end_io(__u64 function)
{
	__u64 *slot = end_io_slot(function);
	__u64 hash = hash_function_name(function);
	BOUNDED_LOOP(i, MAX_END_IO_NAMES)
	{
		if (settings.end_io_hashes[i] == hash) {
			*slot = function << 8 | settings.end_io_kinds[i];
			return settings.end_io_kinds[i];
		}
	}
	*slot = function << 8 | END_IO_OTHER;
	return END_IO_OTHER;
}

INLINE enum end_io end_io_of(__u64 function)
{
	__u64 cached = *end_io_slot(function);
	return cached >> 8 << 8 == function << 8 ? (int)(cached & 0xff) : learn_end_io(function);
}
