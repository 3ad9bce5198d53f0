/* A file has an id for each of its recent names. Its identity is the id of the first. */
#pragma once

#include <stdint.h>

#define KEPT_RENAMINGS (1 << 18)

struct file_identities {
	struct {
		uint32_t file, identity;
	} renamings[KEPT_RENAMINGS];
};

static inline void note_identity(struct file_identities *all, uint32_t file, uint32_t identity)
{
	if (identity && identity != file) {
		all->renamings[file % KEPT_RENAMINGS].file = file;
		all->renamings[file % KEPT_RENAMINGS].identity = identity;
	}
}

static inline uint32_t identity_of(const struct file_identities *all, uint32_t file)
{
	return all->renamings[file % KEPT_RENAMINGS].file == file ?
		       all->renamings[file % KEPT_RENAMINGS].identity :
		       file;
}
