/* The kernel's functions, from /proc/kallsyms, for a kernel whose probes cannot name an address. */
#pragma once

#include <stdint.h>

#include "base/vector.h"

struct kernel_symbol {
	uint64_t address;
	uint32_t name; /* its place in the text; 0 where a stretch with no function begins */
};

struct kernel_symbols {
	VECTOR(struct kernel_symbol) all; /* by address; each ends where the next begins */
	VECTOR(char) text;
	uint64_t modules_hash;
};

/* How the kernel's addresses are named: by a probe, unless there are symbols. */
struct address_namer {
	int program_fd, map_fd;
	struct kernel_symbols *symbols;
};

/* Reads them the first time, and again if a module has come or gone. */
MUST_CHECK struct error *kernel_symbols_refresh(struct kernel_symbols *symbols);
/* "function", or "function [module]", as the kernel writes it. NULL if it is in none. */
const char *kernel_symbols_name(const struct kernel_symbols *symbols, uint64_t address);
void kernel_symbols_free(struct kernel_symbols *symbols);
