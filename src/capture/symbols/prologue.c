#include "capture/symbols/prologue.h"

#include <string.h>
#include <unistd.h>

#include "base/numbers.h"

#ifdef __aarch64__
#define PUSH_LINK_MASK 0xffc07fff
#define PUSH_LINK 0xa9807bfd /* stp x29, x30, [sp, #-N]! */
#define SET_FP 0x910003fd    /* mov x29, sp */

bool sets_frame_pointer(int fd, uint64_t offset)
{
	uint32_t code[6];
	bool pushed = false;
	if (pread(fd, code, sizeof(code), offset) != sizeof(code))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(code); i++) {
		if (code[i] == SET_FP)
			return pushed;
		pushed |= (code[i] & PUSH_LINK_MASK) == PUSH_LINK;
	}
	return false;
}
#else
#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define PUSH_FP 0x55
#define SET_FP "\x48\x89\xe5"
#define SUBTRACT_FROM_SP 0xec /* a byte of each form of it */

/* A compiler may put other work between the two. After making room, rbp is just some pointer. */
bool sets_frame_pointer(int fd, uint64_t offset)
{
	uint8_t code[20];
	if (pread(fd, code, sizeof(code), offset) != sizeof(code))
		return false;
	const uint8_t *push =
		code + (memcmp(code, ENDBR64, strlen(ENDBR64)) == 0 ? strlen(ENDBR64) : 0);
	const uint8_t *set = memmem(push, code + sizeof(code) - push, SET_FP, strlen(SET_FP));
	return *push == PUSH_FP && set && !memchr(push, SUBTRACT_FROM_SP, set - push);
}
#endif
