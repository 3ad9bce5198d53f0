/* Tells whose a bio is, from the name of its completion function. */
#pragma once

#include "kernel.bpf.h"

/* A function's address, shifted left, and its enum completer. Cleared when modules change. */
__u64 completer_cache[COMPLETER_CACHE_SLOTS] __attribute__((aligned(64)));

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

INLINE __u64 *completer_slot(__u64 function)
{
	return &completer_cache[mix(0, function) >> 40 & (COMPLETER_CACHE_SLOTS - 1)];
}

VERIFIED_ONCE int learn_completer(__u64 function)
{
	__u64 *slot = completer_slot(function);
	__u64 hash = hash_function_name(function);
	BOUNDED_LOOP(i, MAX_COMPLETER_NAMES)
	{
		if (settings.completer_hashes[i] == hash) {
			*slot = function << 8 | settings.completers[i];
			return settings.completers[i];
		}
	}
	*slot = function << 8 | COMPLETER_OTHER;
	return COMPLETER_OTHER;
}

INLINE enum completer completer_of(__u64 function)
{
	__u64 cached = *completer_slot(function);
	return cached >> 8 << 8 == function << 8 ? (int)(cached & 0xff) : learn_completer(function);
}
