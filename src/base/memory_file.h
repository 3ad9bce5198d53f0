/* Text that is built with stdio. */
#pragma once

#include <stdio.h>

#include "base/error.h"

struct memory_file {
	FILE *file;
	char *text;
	size_t length;
};

MUST_CHECK struct error *memory_file_open(struct memory_file *memory);
/* Closes the file, and hands over its text. `length` stays as it was then. */
MUST_CHECK struct error *memory_file_take(struct memory_file *memory, char **text);
void memory_file_free(struct memory_file *memory);
#define AUTO_MEMORY_FILE __attribute__((cleanup(memory_file_free)))
