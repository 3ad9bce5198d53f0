/* How to get from a frame to its caller: libdw's reading of the CFI, in a form that is quick to
 * redo. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

#include "capture/symbols/registers.h"

#define BASE_CFA REGISTER_COUNT

/* base + offset, read from memory if `indirect`, + addend, read from memory if `stored`. */
struct recipe {
	int32_t offset, addend;
	uint8_t base; /* a register, or BASE_CFA */
	bool indirect, stored;
};

enum rule_kind {
	RULE_ABSENT,
	RULE_FRAME_POINTER, /* no CFI, but the code is known to keep one */
	RULE_UNUSABLE,
	RULE_OUTERMOST,
	RULE_HAS_CALLER,
};

struct frame_rule {
	uint8_t kind;
	uint8_t return_register;
	bool is_signal; /* the caller was interrupted, and made no call */
	/* Registers that the caller had the same value in, and those that have a recipe. */
	uint32_t kept, restored;
	struct recipe cfa, recipes[REGISTER_COUNT];
};

/* `cfi` may be NULL. */
void frame_rule_read(Dwarf_CFI *cfi, uint64_t address, struct frame_rule *rule);
