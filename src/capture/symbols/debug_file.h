/* Telling the file into which a binary's symbols were stripped from others of its name. */
#pragma once

#include <limits.h>

#include "capture/symbols/elf_file.h"

/* What a binary says of its debug file. */
struct debug_link {
	struct build_id build_id;
	char name[NAME_MAX + 1]; /* empty if it gives none */
	uint32_t checksum;
};

void debug_link_read(Elf *elf, struct debug_link *link);
bool is_debug_file(int fd, const struct debug_link *link);
