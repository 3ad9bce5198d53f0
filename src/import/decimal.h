/* Numbers as any locale writes them: 1,234.5 or 1.234,5 or 1 234,5 or 1'234.5 or 1.2345E+03. */
#pragma once

#include "import/scan.h"

/* The decimal mark, '.' or ',', that this number must be using; 0 if it could be either. */
char decimal_mark_shown(struct span text);
/* Whether the number's value depends on which mark is the decimal one, as that of 1,234 does. */
bool decimal_ambiguous(struct span text);
/* The number times `scale`, rounded. False if it is malformed or beyond plus or minus `max`. */
bool decimal_parse(struct span text, char mark, int64_t scale, int64_t max, int64_t *value);
