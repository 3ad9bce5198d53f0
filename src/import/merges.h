/*
 * A request is the queued bios that tile its range. Going by ranges, and not by merge events, works
 * whichever events were recorded, and for requests merged with each other too.
 */
#pragma once

#include "import/disk.h"

/* Finds the queued bios that a request is made of, and takes them. */
MUST_CHECK struct error *disk_gather(struct disk_pairing *disk, struct pending *whole);
/* Cuts a queued bio down to size_bytes, and queues the rest. */
MUST_CHECK struct error *disk_cut(struct disk_pairing *disk, struct pending *bio,
				  int64_t size_bytes);
