/* What naming and unwinding need of one binary, held in memory: its file may go. */
#pragma once

#include "base/error.h"
#include "capture/symbols/elf_file.h"
#include "capture/symbols/frame_rule.h"

struct site {
	char *function; /* NULL if no symbol covers it */
	struct frame_rule rule;
};

struct image;

/*
 * Reads `fd`, which may block. A file that is not ELF gives an image that knows nothing. Debug
 * files are looked for in each root, for a binary at `path`.
 */
MUST_CHECK struct error *image_read(int fd, const char *path, const int *root_fds,
				    size_t root_count, struct image **result);
void image_free(struct image *image);

const struct build_id *image_build_id(const struct image *image);
size_t image_bytes(const struct image *image);
/* The code at an offset in the file. *site lasts until the next call; its name, as the image does.
 */
MUST_CHECK struct error *image_site(struct image *image, uint64_t offset, const struct site **site);
