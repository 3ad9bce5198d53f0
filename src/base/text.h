/* Checks and escapes text that came from outside, which may be any bytes at all. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/*
 * The length of the UTF-8 character that begins the `size` bytes at `text`; 0 if it is invalid.
 * mbrtowc() would depend on the locale, which in the library belongs to its caller.
 */
size_t utf8_decode(const char *text, size_t size, uint32_t *code_point);
bool utf8_valid(const char *text);
/* Control characters, and the marks that reorder text: either could disguise what is shown. */
bool steers_terminal(uint32_t code_point);

/* These return a new string, or NULL when out of memory. */

/* Bytes that are not UTF-8 become \xNN. */
char *text_as_utf8(const char *text);
/* The same for the bytes of every character that could steer a terminal. */
char *text_for_terminal(const char *text);
PRINTF_LIKE(1) char *text_format(const char *format, ...);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/* The value of an enum, from its names. 0 if `word` is NULL or none of them. */
int word_number(const char *word, const char *const *names, int count);

/* A whole file, such as one of /proc, as a new string; NULL on failure. The path is as for
 * openat(). */
char *text_read_file(int directory, const char *path);
