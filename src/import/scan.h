/* Reading the words of a line. Each scan_ skips blanks, and moves *at only if it matches. */
#pragma once

#include "ledger/request.h"

#define MAX_WRAPPED_NS (NS_PER_S * 86400 * 1000)
#define LARGEST_ERRNO 4095
#define SECTOR_BYTES 512
#define MAX_TASK_NAME_LENGTH 15

/* Part of a line. */
struct span {
	const char *start;
	size_t length;
};

static inline bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline bool is_blank(char c)
{
	return c == ' ' || c == '\t';
}

static inline const char *skip_blanks(const char *at)
{
	while (is_blank(*at))
		at++;
	return at;
}

struct span span_of(const char *text);
/* The text from start to end, without the blanks around it. */
struct span span_trimmed(const char *start, const char *end);
/* Ignores letter case, as does scan_text(). */
bool span_is(struct span span, const char *text);
/* NULL if there is none. */
const char *span_find_last(struct span span, char wanted);
/* Removes the last word of `span` and returns it. */
struct span span_take_last_word(struct span *span);
/* Whether the span is a number from 0 to `max`, and nothing else. */
bool span_number(struct span span, int64_t max, int64_t *value);
/* The same for a pid or a tid. */
bool span_id(struct span span, int32_t *id);

bool scan_text(const char **at, const char *text);
bool scan_word(const char **at, struct span *word);
bool scan_number(const char **at, int64_t max, int64_t *value);
/* A number with a fraction after '.' or ',', in units of `unit_ns`. */
bool scan_time(const char **at, int64_t unit_ns, int64_t *ns);
/* Also a negative time: with a sign, or wrapped around 2^64 ns by a tool that printed none. */
bool scan_signed_time(const char **at, int64_t unit_ns, int64_t *ns);
/* The kernel writes "no sector" as -1, in 32 or 64 bits: that gives UNKNOWN. */
bool scan_sector(const char **at, int64_t *offset_bytes);
bool sector_offset(uint64_t sector, int64_t *offset_bytes);
