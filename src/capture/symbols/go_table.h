/*
 * The line table (pclntab) of a program made by Go 1.18 or later. Go's runtime needs it, so
 * stripping leaves it. It gives each function's name, and the size of its frame at each
 * instruction.
 */
#pragma once

#include "capture/symbols/unwind_rules.h"

struct go_table {
	const uint8_t *bytes; /* lie in the Elf that it was read from; NULL if there is no table */
	size_t size;
	uint64_t text_address;
};

/* Leaves the table empty unless the file has one in a known layout. */
void go_table_read(struct go_table *table, Elf *elf);
/* The name of the Go function at an address, and its rule. NULL if there is none. */
const char *go_table_find(const struct go_table *table, uint64_t address, struct frame_rule *rule);
