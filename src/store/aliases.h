/*
 * Stand-ins for names. They are numbered in the order in which the names are met, so nothing about
 * a name can be worked out from its alias.
 */
#pragma once

#include "base/pool.h"
#include "base/rows.h"

enum alias_kind {
	ALIAS_TEXT,
	ALIAS_PROCESS, /* and threads, which begin with their process's name */
	ALIAS_COMMAND,
	ALIAS_USER,
	ALIAS_CONTAINER,
	ALIAS_NAME, /* of a file or directory, without its extension */
	ALIAS_EXTENSION,
	ALIAS_MODULE,
	ALIAS_LIBRARY,
	ALIAS_FUNCTION,
	ALIAS_DEVICE,
	ALIAS_MARK,
	ALIAS_NOTE,
	ALIAS_POD,
	ALIAS_POD_NAMESPACE,
	ALIAS_ROLE,
	ALIAS_KIND_COUNT,
};

struct aliases {
	struct pool originals[ALIAS_KIND_COUNT];
	VECTOR(char) text; /* what the calls below append to; it has no NUL */
};

void aliases_free(struct aliases *aliases);
#define AUTO_ALIASES __attribute__((cleanup(aliases_free)))

/* These two take a part of a text. The first keeps it as it is. */
MUST_CHECK struct error *alias_keep(struct aliases *aliases, const char *text, size_t length);
MUST_CHECK struct error *alias_part(struct aliases *aliases, enum alias_kind kind, const char *text,
				    size_t length);
MUST_CHECK struct error *alias_whole(struct aliases *aliases, enum alias_kind kind,
				     const char *text);
/* Keeps the slashes, and the dot before each extension. */
MUST_CHECK struct error *alias_path(struct aliases *aliases, const char *path);
/* Keeps the pid of "name (pid)". */
MUST_CHECK struct error *alias_labelled_process(struct aliases *aliases, const char *label);
/* Keeps the frames apart, and ioledger's own words: kernel, BROKEN and ?. */
MUST_CHECK struct error *alias_stack(struct aliases *aliases, const char *stack);
/* The same for one frame. */
MUST_CHECK struct error *alias_frame(struct aliases *aliases, const char *frame, size_t length);

/* Each alias beside its original. */
MUST_CHECK struct error *aliases_emit(const struct aliases *aliases, const struct row_sink *sink);
