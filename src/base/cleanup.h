/* Variables that release what they hold when they leave scope. */
#pragma once

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* After DEFINE_CLEANUP(struct x *, x_free), declare `AUTO(x_free) struct x *x = NULL`. */
#define DEFINE_CLEANUP(type, release)                                                 \
	__attribute__((unused)) static inline void release##_cleanup(void *slot)      \
	{                                                                             \
		type value = *(type *)slot; /* NOLINT: a type takes no parentheses */ \
		if (value)                                                            \
			release(value);                                               \
	}
#define AUTO(release) __attribute__((cleanup(release##_cleanup)))

DEFINE_CLEANUP(void *, free)
DEFINE_CLEANUP(FILE *, fclose)
DEFINE_CLEANUP(DIR *, closedir)

static inline void close_cleanup(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

#define AUTO_FREE AUTO(free)
#define AUTO_CLOSE AUTO(close)

/* Moves a value out of a variable, so that its cleanup does nothing. */
#define TAKE_VALUE(variable, empty)                       \
	({                                                \
		__typeof__(variable) taken_ = (variable); \
		(variable) = (empty);                     \
		taken_;                                   \
	})
#define TAKE(pointer) TAKE_VALUE(pointer, NULL)
#define TAKE_FD(fd) TAKE_VALUE(fd, -1)
