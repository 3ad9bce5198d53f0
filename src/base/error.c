#define DEFINES_ERRORS
#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/cleanup.h"

/* Static, since there may be no memory left to say so. */
static struct error no_memory = { ERROR_FAILED, ENOMEM, "out of memory" };

static struct error *make_error(enum error_kind kind, int errno_value, const char *cause,
				const char *format, va_list arguments)
{
	AUTO_FREE char *head = NULL;
	if (vasprintf(&head, format, arguments) < 0) {
		head = NULL;
		return &no_memory;
	}
	size_t size = strlen(head) + (cause ? strlen(cause) + 2 : 0) + 1;
	struct error *error = malloc(sizeof(*error) + size);
	if (!error)
		return &no_memory;
	*error = (struct error){ kind, errno_value, (char *)(error + 1) };
	snprintf(error->message, size, "%s%s%s", head, cause ? ": " : "", cause ? cause : "");
	return error;
}

#define MAKE_ERROR(kind, errno_value, cause)                                                  \
	({                                                                                    \
		va_list arguments;                                                            \
		va_start(arguments, format);                                                  \
		struct error *made = make_error(kind, errno_value, cause, format, arguments); \
		va_end(arguments);                                                            \
		made;                                                                         \
	})

struct error *error_new(const char *format, ...)
{
	return MAKE_ERROR(ERROR_FAILED, 0, NULL);
}

struct error *error_usage(const char *format, ...)
{
	return MAKE_ERROR(ERROR_USAGE, 0, NULL);
}

struct error *error_system(int errno_value, const char *format, ...)
{
	char text[128];
	return MAKE_ERROR(ERROR_FAILED, errno_value, strerror_r(errno_value, text, sizeof(text)));
}

struct error *error_no_memory(void)
{
	return &no_memory;
}

struct error *error_wrap(struct error *cause, const char *format, ...)
{
	struct error *error = MAKE_ERROR(cause->kind, cause->errno_value, cause->message);
	error_free(cause);
	return error;
}

void error_free(struct error *error)
{
	if (error != &no_memory)
		free(error);
}

struct error *error_first(struct error *first, struct error *second)
{
	if (!first)
		return second;
	error_free(second);
	return first;
}
