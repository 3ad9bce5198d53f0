/* This machine's registers, by their DWARF numbers. */
#pragma once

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
