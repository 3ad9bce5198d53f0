/* Turns a symbol into the name in a frame, which must be the same from one build to the next. */
#pragma once

#define MAX_FUNCTION_NAME 2000

/*
 * Demangled, and without the symbol's version or the suffix of a compiler's clone. A new string,
 * or NULL when out of memory.
 */
char *function_name(const char *symbol);
/* Makes a module's or function's name fit to stand in a stack. */
void replace_separators(char *name);
