/* Sizes, durations and counts, as people type and read them. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* "64M", "1.5GiB", "4096". K, M, G and T are powers of 1024. */
MUST_CHECK struct error *parse_size(const char *text, int64_t *bytes);
/* "500ms", "1.5s", "2m", "1h". A bare number is seconds. */
MUST_CHECK struct error *parse_duration(const char *text, int64_t *ns);
MUST_CHECK struct error *parse_integer(const char *text, int64_t minimum, int64_t maximum,
				       int64_t *value);
/* Digits with at most one point. A percentage may end in %. */
MUST_CHECK struct error *parse_amount(const char *text, bool is_percent, double *value);

/* Returned by value, so that `format_size(n).text` can stand in an argument list. */
struct short_text {
	char text[32];
};

struct short_text format_size(int64_t bytes);  /* 12.0 MiB */
struct short_text format_duration(int64_t ns); /* 1.25 ms */
struct short_text format_count(int64_t count); /* 1,234,567 */
