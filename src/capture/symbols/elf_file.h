/*
 * Sections, build ids and debug links of an ELF file that anyone may have written. It is read,
 * never mapped, and only within bounds.
 */
#pragma once

#include <gelf.h>
#include <limits.h>
#include <stdbool.h>

#include "base/numbers.h"

#define MAX_SECTION_BYTES (256 * MIB)

struct build_id {
	uint8_t size; /* 0 if there is none */
	uint8_t bytes[32];
};

/* NULL if it is not ELF. `fd` must stay open until elf_cntl(ELF_C_FDDONE). */
Elf *elf_file_begin(int fd);

/* These pass over sections that are too large, or have no bytes in this file. */
Elf_Scn *elf_file_section(Elf *elf, const char *name, GElf_Shdr *header);
Elf_Data *elf_file_data(Elf_Scn *section, GElf_Shdr *header);

struct build_id elf_file_build_id(Elf *elf);

/* What a binary says of its debug file. */
struct debug_link {
	struct build_id build_id;
	char name[NAME_MAX + 1]; /* empty if it gives none */
	uint32_t checksum;
};

void debug_link_read(Elf *elf, struct debug_link *link);
bool is_debug_file(int fd, const struct debug_link *link);
