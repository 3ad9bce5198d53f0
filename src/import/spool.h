/*
 * Sorts any number of records in bounded memory, and stably. What does not fit goes in sorted runs
 * to a file that has no name, so that nothing is left behind however the import ends.
 */
#pragma once

#include "base/sort.h"
#include "base/vector.h"

struct spool_run;

struct spool {
	size_t record_size;
	sort_before before;
	const char *beside; /* a path in the directory that takes the file */
	size_t run_records;
	int fd;
	int64_t added, taken;
	VECTOR(char) memory;
	VECTOR(struct spool_run) runs; /* while reading, a heap */
};

struct spool spool_new(size_t record_size, sort_before before, const char *beside);
void spool_free(struct spool *spool);

MUST_CHECK struct error *spool_add(struct spool *spool, const void *record);
/* Ends the adding. */
MUST_CHECK struct error *spool_sort(struct spool *spool);
/* Copies out the next record in order. Call it while `taken` is below `added`. */
MUST_CHECK struct error *spool_take(struct spool *spool, void *record);
