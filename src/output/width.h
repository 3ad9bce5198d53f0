/*
 * Text in a terminal's columns. It must be valid UTF-8 and free of controls. Outside a UTF-8 locale
 * each character counts as one column.
 */
#pragma once

#include <stdio.h>

int text_width(const char *text);
/* The end of the longest beginning of `text` that fits. Takes its width from *room. */
const char *fitting_end(const char *text, int *room);
/*
 * Cuts from the middle, since both ends of a path tell something, and puts `mark`, which is one
 * column wide, in the gap. Returns the room left.
 */
int put_cut(FILE *file, const char *text, int room, const char *mark);
