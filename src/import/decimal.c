#include "import/decimal.h"

#include <ctype.h>
#include <string.h>

/* Leaves room in 128 bits for any scale up to 2^40. */
#define MAX_DIGITS 26

struct reading {
	const char *at, *end;
	unsigned __int128 digits;
	int count; /* of digits, leaving out zeroes in front */
	int exponent;
};

static bool take(struct reading *reading, const char *text)
{
	size_t length = strlen(text);
	if ((size_t)(reading->end - reading->at) < length || memcmp(reading->at, text, length) != 0)
		return false;
	reading->at += length;
	return true;
}

static size_t take_digits(struct reading *reading, bool fraction)
{
	const char *start = reading->at;
	for (; reading->at < reading->end && is_digit(*reading->at); reading->at++) {
		if (reading->count == MAX_DIGITS) {
			reading->exponent += !fraction;
			continue;
		}
		reading->digits = reading->digits * 10 + (*reading->at - '0');
		reading->count += reading->digits > 0;
		reading->exponent -= fraction;
	}
	return reading->at - start;
}

/* The other mark, a space of any width or in Latin-1, or an apostrophe of either shape. */
static bool take_group_mark(struct reading *reading, char mark)
{
	static const char *const others[] = {
		" ", "'", "\xc2\xa0", "\xe2\x80\xaf", "\xe2\x80\x89", "\xe2\x80\x99", "\xa0", "\x92"
	};
	if (reading->at == reading->end || *reading->at == mark)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		if (take(reading, others[i]))
			return true;
	}
	return take(reading, mark == ',' ? "." : ",");
}

/* Groups have three digits; in India, all but the last have two. */
static bool take_whole_part(struct reading *reading, char mark)
{
	size_t length = take_digits(reading, false);
	bool grouped = false;
	while (take_group_mark(reading, mark)) {
		if (length > 3 || !reading->digits || (grouped && length < 2))
			return false;
		length = take_digits(reading, false);
		grouped = true;
	}
	return !grouped || length == 3;
}

static bool take_exponent(struct reading *reading)
{
	if (!take(reading, "E") && !take(reading, "e"))
		return true;
	bool negative = take(reading, "-");
	int64_t exponent;
	if (!negative)
		take(reading, "+");
	if (!span_number((struct span){ reading->at, reading->end - reading->at }, 400, &exponent))
		return false;
	reading->exponent += negative ? -exponent : exponent;
	reading->at = reading->end;
	return true;
}

static bool take_hexadecimal(struct reading *reading)
{
	if (reading->at == reading->end || reading->end - reading->at > 16)
		return false;
	for (; reading->at < reading->end && isxdigit((unsigned char)*reading->at); reading->at++)
		reading->digits = reading->digits * 16 + (is_digit(*reading->at) ?
								  *reading->at - '0' :
								  (*reading->at | 0x20) - 'a' + 10);
	return true;
}

static bool read_number(struct span text, char mark, struct reading *reading, bool *negative)
{
	if (!text.length)
		return false;
	*reading = (struct reading){ text.start, text.start + text.length };
	*negative = take(reading, "-") || take(reading, "\xe2\x88\x92");
	if (!*negative)
		take(reading, "+");
	if (take(reading, "0x") || take(reading, "0X"))
		return take_hexadecimal(reading) && reading->at == reading->end;
	const char *start = reading->at;
	if (!take_whole_part(reading, mark))
		return false;
	bool has_digits = reading->at > start;
	if (take(reading, mark == ',' ? "," : "."))
		has_digits |= take_digits(reading, true) > 0;
	return has_digits && take_exponent(reading) && reading->at == reading->end;
}

static bool valid_with(struct span text, char mark)
{
	struct reading reading;
	bool negative;
	return read_number(text, mark, &reading, &negative);
}

char decimal_mark_shown(struct span text)
{
	bool point = valid_with(text, '.'), comma = valid_with(text, ',');
	return point == comma ? 0 : point ? '.' : ',';
}

bool decimal_ambiguous(struct span text)
{
	return valid_with(text, '.') && valid_with(text, ',') &&
	       (memchr(text.start, '.', text.length) || memchr(text.start, ',', text.length));
}

bool decimal_parse(struct span text, char mark, int64_t scale, int64_t max, int64_t *value)
{
	struct reading reading;
	bool negative;
	if (!read_number(text, mark, &reading, &negative))
		return false;
	unsigned __int128 number = reading.digits * (uint64_t)scale, divisor = 1;
	for (; reading.exponent > 0 && number && number <= (uint64_t)max; reading.exponent--)
		number *= 10;
	for (; reading.exponent < 0 && divisor < (unsigned __int128)1 << 124; reading.exponent++)
		divisor *= 10;
	number = reading.exponent < 0 ? 0 : (number + divisor / 2) / divisor;
	if (number > (uint64_t)max)
		return false;
	*value = negative ? -(int64_t)number : (int64_t)number;
	return true;
}
