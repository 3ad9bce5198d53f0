/* The programs and libraries that stacks run through. Each is read once, on the side, when needed.
 */
#pragma once

#include "base/map.h"
#include "capture/stacks/mapped_file.h"
#include "capture/symbols/image.h"

struct binaries {
	struct map all; /* by file_identity */
	size_t pinned, reading;
	_Atomic int64_t
		*missed; /* counts mapped files that a stack needed, and that were not to be had */
};

void binaries_init(struct binaries *binaries, _Atomic int64_t *missed);
void binary_release(struct binary *binary);

/* Holds the file for a moment, unread, in case a stack needs it after it has been deleted. */
void binaries_pin(struct binaries *binaries, struct mapped_file *file, struct process_ids process);
/* NULL if it is not to be had, or if *later is set. The image lasts until binaries_tidy(). */
struct image *binaries_image(struct binaries *binaries, struct mapped_file *file,
			     struct process_ids process, bool *later);
/* Returns whether any reading has ended, or been given up. */
bool binaries_collect(struct binaries *binaries);
/* Lets go of old pins, unless stacks are waiting, and of the images least used if they are many. */
void binaries_tidy(struct binaries *binaries, bool stacks_wait);
