#include "import/scan.h"

#include <string.h>
#include <strings.h>

struct span span_of(const char *text)
{
	return (struct span){ text, strlen(text) };
}

struct span span_trimmed(const char *start, const char *end)
{
	while (start < end && is_blank(*start))
		start++;
	while (end > start && is_blank(end[-1]))
		end--;
	return (struct span){ start, end - start };
}

bool span_is(struct span span, const char *text)
{
	return span.length == strlen(text) &&
	       (!span.length || !strncasecmp(span.start, text, span.length));
}

const char *span_find_last(struct span span, char wanted)
{
	return span.length ? memrchr(span.start, wanted, span.length) : NULL;
}

struct span span_take_last_word(struct span *span)
{
	const char *end = span->start + span->length, *start = end;
	while (start > span->start && !is_blank(start[-1]))
		start--;
	*span = span_trimmed(span->start, start);
	return (struct span){ start, end - start };
}

bool span_number(struct span span, int64_t max, int64_t *value)
{
	size_t i = 0;
	int64_t number = 0;
	while (i < span.length && is_blank(span.start[i]))
		i++;
	if (i == span.length)
		return false;
	for (; i < span.length; i++) {
		if (!is_digit(span.start[i]) || __builtin_mul_overflow(number, 10, &number) ||
		    __builtin_add_overflow(number, span.start[i] - '0', &number) || number > max)
			return false;
	}
	*value = number;
	return true;
}

bool span_id(struct span span, int32_t *id)
{
	int64_t number;
	if (!span_number(span, INT32_MAX, &number))
		return false;
	*id = (int32_t)number;
	return true;
}

bool scan_text(const char **at, const char *text)
{
	const char *start = skip_blanks(*at);
	size_t length = strlen(text);
	if (strncasecmp(start, text, length) != 0)
		return false;
	*at = start + length;
	return true;
}

bool scan_word(const char **at, struct span *word)
{
	const char *start = skip_blanks(*at), *end = start;
	while (*end && !is_blank(*end))
		end++;
	*word = (struct span){ start, end - start };
	if (end > start)
		*at = end;
	return end > start;
}

static bool scan_unsigned(const char **at, uint64_t *value)
{
	const char *next = skip_blanks(*at);
	if (!is_digit(*next))
		return false;
	for (*value = 0; is_digit(*next); next++) {
		if (__builtin_mul_overflow(*value, 10, value) ||
		    __builtin_add_overflow(*value, *next - '0', value))
			return false;
	}
	*at = next;
	return true;
}

bool scan_number(const char **at, int64_t max, int64_t *value)
{
	const char *next = *at;
	uint64_t number;
	if (!scan_unsigned(&next, &number) || number > (uint64_t)max)
		return false;
	*value = (int64_t)number;
	*at = next;
	return true;
}

static int64_t scan_fraction(const char **at, int64_t unit_ns)
{
	int64_t ns = 0;
	if ((**at == '.' || **at == ',') && is_digit((*at)[1])) {
		for (++*at; is_digit(**at); ++*at) {
			unit_ns /= 10;
			ns += (**at - '0') * unit_ns;
		}
	}
	return ns;
}

bool scan_time(const char **at, int64_t unit_ns, int64_t *ns)
{
	if (!scan_number(at, MAX_TIME_NS / unit_ns - 1, ns))
		return false;
	*ns = *ns * unit_ns + scan_fraction(at, unit_ns);
	return true;
}

bool scan_signed_time(const char **at, int64_t unit_ns, int64_t *ns)
{
	const char *next = *at;
	uint64_t whole;
	bool negative = scan_text(&next, "-");
	if (scan_time(&next, unit_ns, ns))
		*ns = negative ? -*ns : *ns;
	else if (!negative && scan_unsigned(&next, &whole) && whole <= UINT64_MAX / unit_ns &&
		 whole * unit_ns > UINT64_MAX - MAX_WRAPPED_NS)
		*ns = (int64_t)(whole * unit_ns) + scan_fraction(&next, unit_ns);
	else
		return false;
	*at = next;
	return true;
}

bool sector_offset(uint64_t sector, int64_t *offset_bytes)
{
	bool none = sector == UINT64_MAX || sector == UINT32_MAX;
	if (!none && sector > MAX_OFFSET_BYTES / SECTOR_BYTES)
		return false;
	*offset_bytes = none ? UNKNOWN : (int64_t)sector * SECTOR_BYTES;
	return true;
}

bool scan_sector(const char **at, int64_t *offset_bytes)
{
	uint64_t sector = UINT64_MAX;
	return (scan_unsigned(at, &sector) || scan_text(at, "-1")) &&
	       sector_offset(sector, offset_bytes);
}
