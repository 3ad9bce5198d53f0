/* Keeps this process out of swap, and its code in memory. A child inherits none of it. */
#pragma once

#include <stdbool.h>

/* That needs CAP_IPC_LOCK or an unlimited RLIMIT_MEMLOCK. */
bool memory_can_be_locked(void);
/* Data is locked as it comes into use. If that is not allowed, it locks what code it can. */
bool memory_lock(void);
/* Gives free heap back to the kernel, which takes none that is locked. */
void memory_trim(void);
