/* The programs and libraries that stacks run through. Each is read once, on the side, when needed.
 */
#pragma once

#include "base/map.h"
#include "capture/stacks/processes.h"
#include "capture/symbols/remote_image.h"

struct binaries {
	struct map all; /* by file_identity */
	struct parser *parser;
	struct processes *processes;
	size_t pinned, reading;
	_Atomic int64_t
		*missed; /* counts mapped files that a stack needed, and that were not to be had */
};

void binaries_init(struct binaries *binaries, struct parser *parser, struct processes *processes,
		   _Atomic int64_t *missed);
void binary_release(struct binary *binary);

/* Holds the file for a moment, unread, in case a stack needs it after it has been deleted. */
void binaries_pin(struct binaries *binaries, struct mapped_file *file, struct process_ids process);
/* *site is NULL if the file is not to be had, or *later is set. Its name lasts until a tidying. */
MUST_CHECK struct error *binaries_site(struct binaries *binaries, struct mapped_file *file,
				       uint64_t offset, struct process_ids process,
				       const struct site **site, bool *later);
/* Returns whether any reading has ended, or been given up. */
bool binaries_collect(struct binaries *binaries);
/* Lets go of old pins, unless stacks are waiting, and of the images least used if they are many. */
void binaries_tidy(struct binaries *binaries, bool stacks_wait);
