/*
 * How to get from a frame to its caller. The rules come from a binary's call frame information
 * (CFI) by way of libdw, in a form that is quick to apply again; or else from a function's
 * prologue.
 */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

#include "capture/symbols/elf_file.h"

/* This machine's registers, by their DWARF numbers. */
#ifdef __aarch64__
#define NATIVE_MACHINE EM_AARCH64
#define REGISTER_COUNT 32
#define REGISTER_FP 29
#define REGISTER_RETURN 30
#define REGISTER_SP 31
#define CALLEE_SAVED_REGISTERS 0x7ff80000U
/* Above these bits a return address may carry a signature. */
#define CODE_ADDRESS_MASK ((UINT64_C(1) << 48) - 1)
#define SAVED_WORD_OF(number) (number)
#else
#define NATIVE_MACHINE EM_X86_64
#define REGISTER_COUNT 17
#define REGISTER_FP 6
#define REGISTER_SP 7
#define REGISTER_RETURN 16
#define CALLEE_SAVED_REGISTERS 0xf048U
#define CODE_ADDRESS_MASK UINT64_MAX
/* Where the kernel saves it. */
#define SAVED_WORD_OF(number) \
	((const uint8_t[]){ 10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0, 16 })[number]
#endif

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

/* .eh_frame and .debug_frame. */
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

/* Judges the function at an offset in the file by its first instructions. False in doubt. */
bool sets_frame_pointer(int fd, uint64_t offset);
