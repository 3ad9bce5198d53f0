/* An ELF file that anyone may have written. It is read, never mapped, and only within bounds. */
#pragma once

#include <gelf.h>
#include <stdbool.h>

#include "base/numbers.h"

#define LARGEST_SECTION_BYTES (256 * MIB)

struct build_id {
	uint8_t size; /* 0 if there is none */
	uint8_t bytes[32];
};

bool same_build_id(const struct build_id *a, const struct build_id *b);

/* NULL if it is not ELF. `fd` must stay open until elf_cntl(ELF_C_FDDONE). */
Elf *elf_file_begin(int fd);

/* These pass over sections that are too large, or have no bytes in this file. */
Elf_Scn *elf_file_section(Elf *elf, const char *name, GElf_Shdr *header);
Elf_Data *elf_file_data(Elf_Scn *section, GElf_Shdr *header);

struct build_id elf_file_build_id(Elf *elf);
