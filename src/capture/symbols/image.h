/* An ELF file's symbols and unwind rules, loaded into the parser's memory: the file may go. */
#pragma once

#include "base/vector.h"
#include "capture/symbols/elf_file.h"
#include "capture/symbols/go_table.h"
#include "capture/symbols/unwind_rules.h"

typedef VECTOR(struct symbol) symbol_table;

struct image {
	Elf *elf, *debug_file;
	struct build_id build_id;
	VECTOR(GElf_Phdr) code;
	symbol_table symbols;
	struct frame_tables frames;
	struct go_table go;
	bool is_go; /* which always keeps a frame pointer */
	size_t bytes;
};

/* Gives the next file that may match the link, or -1. The caller closes it. */
typedef int (*debug_file_source)(void *context, const struct debug_link *link);

/* Reads `fd`, which may block. A file that is not ELF gives an image that knows nothing. */
MUST_CHECK struct error *image_read(int fd, debug_file_source next_file, void *context,
				    struct image **result);
void image_free(struct image *image);

/* Of the code at an offset in the file. Returns its frame's name as a new string, or NULL. */
char *image_describe(const struct image *image, uint64_t offset, struct frame_rule *rule);
