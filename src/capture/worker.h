/* Runs a function on a thread of its own, which can be abandoned: a file system may never answer.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

bool start_detached_thread(void *(*run)(void *argument), void *argument);

struct worker;

/* NULL if too many are stuck already. `discard` frees the argument of an abandoned one. */
struct worker *worker_start(void (*run)(void *argument), void (*discard)(void *argument),
			    void *argument);
/* If it ends within that time, frees it and returns true: the argument is the caller's again. */
bool worker_join(struct worker *worker, int64_t timeout_ns);
void worker_abandon(struct worker *worker);
