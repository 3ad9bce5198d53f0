/* Tells which driver or file system made a bio, from the name of its bi_end_io function. */
#pragma once

#include "kernel.bpf.h"

/* A function's address, shifted left, and its enum end_io. Cleared when modules change. */
__u64 end_io_cache[END_IO_CACHE_SLOTS] __attribute__((aligned(64)));

/* The kernel names the address itself, so kallsyms is never read and modules may come later. */
VERIFIED_ONCE __u64 hash_function_name(__u64 function)
{
	char name[40] = { 0 };
	name_address(name, sizeof(name), function);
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

INLINE bool lies_in(__u64 address, __u64 range)
{
	return (address << RANGE_START_SHIFT) - (range >> RANGE_START_SHIFT << RANGE_START_SHIFT) <
	       (range >> 8 & MAX_RANGE_BYTES) << RANGE_START_SHIFT;
}

VERIFIED_ONCE int learn_end_io(__u64 function)
{
	__u64 *slot = end_io_slot(function);
	__u64 hash = BASIC_PROBES ? 0 : hash_function_name(function);
	BOUNDED_LOOP(i, MAX_KNOWN_FUNCTIONS)
	{
		__u64 known = settings.known_functions[i];
		if (BASIC_PROBES ? lies_in(function, known) : known >> 8 == hash << 8 >> 8) {
			*slot = function << 8 | (known & 0xff);
			return known & 0xff;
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
