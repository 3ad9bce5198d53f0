/*
 * Keeps secrets out of recorded command lines. A word is kept only where its place and its spelling
 * both show that it is no secret.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/units.h"

/* The values of --command-lines. */
enum command_lines {
	COMMAND_LINES_SAFE,
	COMMAND_LINES_FULL,
	COMMAND_LINES_NONE,
	COMMAND_LINES_COUNT
};

extern const char *const command_lines_names[COMMAND_LINES_COUNT];

/* As they lie in the process's memory, each ended by a NUL. */
struct arguments {
	const char *bytes;
	size_t size;
	bool cut; /* more followed */
	const char *process_name;
};

/* A new string, in which "…" stands for what is left out. NULL when out of memory. */
char *filter_arguments(enum command_lines mode, const struct arguments *arguments);
/*
 * The job that a title gives its process, such as "worker process" in "nginx: worker process"; ""
 * if there is none. It has only words that the safe mode keeps.
 */
struct short_text role_in_title(const struct arguments *arguments);
