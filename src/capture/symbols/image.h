/* An ELF file's symbols and unwind rules, loaded into the parser's memory: the file may go. */
#pragma once

#include "base/error.h"
#include "capture/symbols/elf_file.h"
#include "capture/symbols/unwind_rules.h"

struct image;

/* Gives the next file that may match the link, or -1. The caller closes it. */
typedef int (*debug_file_source)(void *context, const struct debug_link *link);

/* Reads `fd`, which may block. A file that is not ELF gives an image that knows nothing. */
MUST_CHECK struct error *image_read(int fd, debug_file_source next_file, void *context,
				    struct image **result);
void image_free(struct image *image);

const struct build_id *image_build_id(const struct image *image);
size_t image_bytes(const struct image *image);
/* Of the code at an offset in the file. Returns its symbol, or NULL if none covers it. */
const char *image_describe(const struct image *image, uint64_t offset, struct frame_rule *rule);
