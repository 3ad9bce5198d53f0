/* A binary's call frame information: .eh_frame, and .debug_frame, which is all that Go has. */
#pragma once

#include "capture/symbols/elf_file.h"
#include "capture/symbols/frame_rule.h"

struct frame_tables {
	Dwarf_CFI *exceptions; /* lies in the Elf that it was read from */
	Dwarf *debug;
	Elf *debug_elf;
	void *debug_bytes;
	size_t bytes;
};

/* `debug_file` may be NULL. What cannot be read is left out. */
void frame_tables_read(struct frame_tables *tables, Elf *elf, Elf *debug_file);
void frame_tables_find(const struct frame_tables *tables, uint64_t address,
		       struct frame_rule *rule);
void frame_tables_free(struct frame_tables *tables);
