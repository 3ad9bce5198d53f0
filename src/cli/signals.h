/* A draft is hidden and may be large, so a signal that ends a command must not leave it behind. */
#pragma once

#include <stdbool.h>

/* For draft_watcher in base/draft.h. */
void remove_on_signal(const char *path);

/* For a command that polls was_interrupted(), and whose draft goes when it returns an error. */
void catch_interruptions(void);
bool was_interrupted(void);
