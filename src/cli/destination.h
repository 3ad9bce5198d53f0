/* The files that a command writes: which names they may have, who may read them, and the writing.
 */
#pragma once

#include <stdio.h>

#include "base/error.h"

/* False if either does not exist. */
bool same_file(const char *a, const char *b);

/* The ending of a file's name promises a format, and nothing else is written under it. */

/* In any letter case. */
bool path_has_ending(const char *path, const char *ending);

/* For rows whose format was not named. */
MUST_CHECK struct error *check_ending_for_rows(const char *path);
MUST_CHECK struct error *check_ending_for_trace(const char *path);
/* Sets a text, for the option that names a trace to make. */
MUST_CHECK struct error *option_set_trace_path(void *field, const char *value);

/*
 * Nobody who cannot read every input may read an output. Call this for each trace or other input,
 * before any file is made.
 */
void restrict_outputs_to_readers_of(const char *path);

/* Makes it, unless it exists, as private as a file would be. Its parent must exist. */
MUST_CHECK struct error *make_output_directory(const char *path);

struct destination {
	FILE *file;
	const char *path; /* NULL for stdout */
	char *draft_path; /* NULL when writing in place */
};

MUST_CHECK struct error *destination_open(struct destination *destination, const char *path);
MUST_CHECK struct error *destination_close(struct destination *destination, struct error *error);

/*
 * Runs a call that writes to `stream`. A path of NULL or "-" is stdout. A regular file is replaced
 * only once it has been written whole, and never if it is a database.
 */
#define WRITE_FILE(path, stream, ...)                                         \
	({                                                                    \
		struct destination to_ = { 0 };                               \
		struct error *refusal_ = destination_open(&to_, path);        \
		FILE *const stream = to_.file;                                \
		destination_close(&to_, refusal_ ? refusal_ : (__VA_ARGS__)); \
	})
