/* The programs and libraries that stacks run through. A worker loads each once, when needed. */
#pragma once

#include "base/map.h"
#include "capture/stacks/processes.h"
#include "capture/symbols/remote_image.h"

struct binaries {
	struct map all; /* struct file_identity to struct binary * */
	struct parser *parser;
	struct processes *processes;
	size_t pinned, loading;
	_Atomic int64_t *missed; /* counts the mapped files that were needed and not found */
};

/* Keeps the file open for a moment, unread, in case a stack needs it after it has been deleted. */
void binaries_pin(struct binaries *binaries, struct mapped_file *file, struct process_ids process);
/* *site is NULL if the file cannot be read, or *later is set. Its name lasts until a trim. */
MUST_CHECK struct error *binaries_site(struct binaries *binaries, struct mapped_file *file,
				       uint64_t offset, struct process_ids process,
				       const struct site **site, bool *later);
/* Returns whether any load has ended, or been given up. */
bool binaries_collect(struct binaries *binaries);
/* Closes old pins, unless stacks are waiting, and frees the oldest images if they are too large. */
void binaries_trim(struct binaries *binaries, bool stacks_wait);
