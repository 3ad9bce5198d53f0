/* Escapes any bytes as text within JSON, HTML or SVG. */
#pragma once

#include <stdint.h>
#include <stdio.h>

/* The inside of a JSON string. */
void put_json_text(FILE *file, const char *text);
/* With its quotes; NULL gives null. */
void put_json_string(FILE *file, const char *text);

/* For an element or a quoted attribute. Longer text ends in an ellipsis. */
void put_markup_cut(FILE *file, const char *text, size_t max_characters);

/* The same, but it cuts the beginning: the end of a path says the most. */
void put_path_cut(FILE *file, const char *text, size_t max_bytes);

static inline void put_markup(FILE *file, const char *text)
{
	put_markup_cut(file, text, SIZE_MAX);
}
