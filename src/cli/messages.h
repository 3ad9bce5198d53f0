/* Lines for the person at the terminal, on stderr. Control characters in them are escaped. */
#pragma once

#include "base/error.h"

PRINTF_LIKE(1) void say(const char *format, ...);
PRINTF_LIKE(1) void say_warning(const char *format, ...);
void say_error(const struct error *error);
