/* A binary's functions, by address. */
#pragma once

#include "base/vector.h"
#include "capture/symbols/elf_file.h"

struct symbol {
	uint64_t address;
	const char *name; /* lies in the Elf that it was read from */
	uint32_t size;
	bool is_local, keeps_frame_pointer;
};

typedef VECTOR(struct symbol) symbol_table;

/* Adds those of the named section, if there is one, and to *bytes what libelf now holds for them.
 */
MUST_CHECK struct error *symbol_table_add(symbol_table *table, Elf *elf, const char *section_name,
					  size_t *bytes);
/* NULL unless a function covers the address: the nearest would often be a stripped one's neighbour.
 */
const struct symbol *symbol_table_find(const symbol_table *table, uint64_t address);
