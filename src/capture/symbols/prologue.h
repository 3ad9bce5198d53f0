/* Telling from its first instructions that a function keeps a frame pointer. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Of the function at an offset in the file. False in doubt. */
bool sets_frame_pointer(int fd, uint64_t offset);
