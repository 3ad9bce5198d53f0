/*
 * SQLite writes the index of its log through a shared mapping. On a full btrfs that can end in
 * SIGBUS, even for blocks that are allocated. The writer then shuts readers out and goes on with a
 * private copy, which is safe since whoever opens the trace next rebuilds the index.
 */
#pragma once

#include "store/database.h"

/* One connection at a time. `index_fd` is of its -shm file. */
void log_index_guard(sqlite3 *db, int index_fd);
/* Whether it has come to that, so that the trace should be finished. */
bool log_index_is_private(void);
/* Before the connection is closed. Does nothing for any but the guarded one. */
void log_index_unguard(const sqlite3 *db);
