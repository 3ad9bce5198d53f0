/* Work on a thread of its own, which can be given up: a file system may never answer. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct errand;

/* NULL if too many are stuck already. `discard` frees the argument of one that was given up. */
struct errand *errand_start(void (*run)(void *argument), void (*discard)(void *argument),
			    void *argument);
/* If it ends within that time, frees it and returns true: the argument is the caller's again. */
bool errand_finish(struct errand *errand, int64_t patience_ns);
void errand_give_up(struct errand *errand);
