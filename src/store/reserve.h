/*
 * Room for a live trace to grow, allocated past the end of its own files. No other process can take
 * it, as it could the room of a spare file, once that was deleted. SQLite gives it back when it
 * folds the log.
 */
#pragma once

#include "base/error.h"
#include "base/numbers.h"
#include "store/trace_file.h"

enum reserved_file {
	RESERVED_DATABASE,
	RESERVED_LOG,
	RESERVED_LOG_INDEX,
	RESERVED_FILE_COUNT,
};

struct reserve {
	int fds[RESERVED_FILE_COUNT];
	int64_t allocated_bytes[RESERVED_FILE_COUNT]; /* from the start of each file */
};

void reserve_init(struct reserve *reserve);
/* While the draft is still empty. */
MUST_CHECK struct error *reserve_open_database(struct reserve *reserve,
					       const struct trace_file *file);
/* Once the trace is published, and before SQLite makes these files. */
MUST_CHECK struct error *reserve_create_log(struct reserve *reserve, const struct trace_file *file);
/*
 * Tries to allocate `wanted_bytes` past what the database and its log now use. Returns how much
 * both can grow by, or UNKNOWN if the file system cannot allocate ahead.
 */
int64_t reserve_extend(struct reserve *reserve, int64_t database_bytes, int64_t log_bytes,
		       int64_t wanted_bytes);
/* After SQLite has truncated the database. */
void reserve_renew_database(struct reserve *reserve);
/* Closing a descriptor drops this process's locks on its file, so SQLite must have closed first. */
void reserve_close(struct reserve *reserve);
