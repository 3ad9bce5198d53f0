/* Which files a process has mapped as code. It never changes, so forks and stacks can share it. */
#pragma once

#include "base/vector.h"
#include "capture/stacks/mapped_file.h"

struct mapping {
	uint64_t start, end;
	uint64_t offset;	  /* in the file, of the start */
	struct mapped_file *file; /* NULL for code that was made in memory */
};

/* NULL is an empty one. */
struct address_space {
	unsigned references;
	bool pinned;			 /* binaries_pin() has seen every file */
	VECTOR(struct mapping) mappings; /* in order, apart, and each of a file */
};

struct address_space *address_space_share(struct address_space *space);
void address_space_release(struct address_space *space);
/* Replaces *space by one with the mapping laid over whatever was there. */
MUST_CHECK struct error *address_space_map(struct address_space **space,
					   const struct mapping *mapping);
bool address_space_overlaps(const struct address_space *space, const struct mapping *range);
const struct mapping *address_space_find(const struct address_space *space, uint64_t address);
