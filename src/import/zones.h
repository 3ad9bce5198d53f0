/*
 * A zone append is sent to the start of its zone, and completes wherever the disk put it. Where no
 * letter marks them, they are found by counting: more requests begin at the start of a zone than
 * end there.
 */
#pragma once

#include "import/disk.h"

/* If `seen` belongs to a zone append in the table, moves that append to the place of `seen`. */
MUST_CHECK struct error *disk_place_append(struct disk_pairing *disk, struct pending_table *table,
					   const struct request *seen);
