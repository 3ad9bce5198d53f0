#include "base/units.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/numbers.h"

#define MAX_DIGITS 18

struct unit {
	const char *name;
	int64_t scale;
};

static const struct unit size_units[] = {
	{ "", 1 },	{ "B", 1 },	   { "K", KIB },       { "KB", KIB },	    { "KiB", KIB },
	{ "M", MIB },	{ "MB", MIB },	   { "MiB", MIB },     { "G", GIB },	    { "GB", GIB },
	{ "GiB", GIB }, { "T", KIB *GIB }, { "TB", KIB *GIB }, { "TiB", KIB *GIB }, { NULL },
};

static const struct unit duration_units[] = {
	{ "", NS_PER_S },
	{ "ns", 1 },
	{ "us", NS_PER_US },
	{ "µs", NS_PER_US },
	{ "ms", NS_PER_MS },
	{ "s", NS_PER_S },
	{ "m", 60 * NS_PER_S },
	{ "min", 60 * NS_PER_S },
	{ "h", 3600 * NS_PER_S },
	{ "d", 86400 * NS_PER_S },
	{ NULL },
};

/* In integers: a double would misplace the last nanosecond, and strtod follows the locale. */
static bool parse_scaled(const char *text, const struct unit *units, int64_t *value)
{
	__int128 digits = 0, divisor = 1;
	int digit_count = 0;
	bool in_fraction = false;
	for (;; text++) {
		if (*text == '.' && !in_fraction) {
			in_fraction = true;
			continue;
		}
		if (!isdigit((unsigned char)*text))
			break;
		if (++digit_count > 22)
			return false;
		digits = digits * 10 + (*text - '0');
		divisor *= in_fraction ? 10 : 1;
	}
	while (*text == ' ')
		text++;
	while (units->name && strcasecmp(text, units->name) != 0)
		units++;
	if (!digit_count || !units->name)
		return false;
	__int128 scaled = (digits * units->scale + divisor / 2) / divisor;
	*value = (int64_t)scaled;
	return scaled <= INT64_MAX;
}

struct error *parse_size(const char *text, int64_t *bytes)
{
	if (!parse_scaled(text, size_units, bytes))
		return error_usage("'%s' is not a size; write it like 512K, 64M or 2G", text);
	return NULL;
}

struct error *parse_duration(const char *text, int64_t *ns)
{
	if (!parse_scaled(text, duration_units, ns))
		return error_usage("'%s' is not a duration; write it like 500ms, 30s or 5m", text);
	return NULL;
}

struct error *parse_integer(const char *text, int64_t minimum, int64_t maximum, int64_t *value)
{
	char *end;
	errno = 0;
	*value = strtoll(text, &end, 10);
	if (errno || end == text || *end || *value < minimum || *value > maximum)
		return error_usage("'%s' is not a whole number from %" PRId64 " to %" PRId64, text,
				   minimum, maximum);
	return NULL;
}

struct error *parse_amount(const char *text, bool is_percent, double *value)
{
	char *end;
	size_t length = strspn(text, "0123456789.");
	*value = strtod(text, &end);
	if (!length || length > MAX_DIGITS || end != text + length ||
	    (*end && (!is_percent || strcmp(end, "%") != 0)))
		return error_usage("'%s' is not a %s; write it like 10 or 2.5", text,
				   is_percent ? "percentage" : "number");
	return NULL;
}

/* Three significant digits, in the first unit that keeps the number under `step`. */
static struct short_text format_scaled(int64_t value, const char *const *names, double step)
{
	struct short_text result;
	double magnitude = value < 0 ? -(double)value : (double)value;
	size_t unit = 0;
	for (; magnitude >= step - 0.5 && names[unit + 1]; unit++)
		magnitude /= step;
	int decimals = !unit || magnitude >= 99.95 ? 0 : magnitude >= 9.995 ? 1 : 2;
	snprintf(result.text, sizeof(result.text), "%s%.*f %s", value < 0 ? "-" : "", decimals,
		 magnitude, names[unit]);
	return result;
}

struct short_text format_size(int64_t bytes)
{
	static const char *const names[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", NULL };
	return format_scaled(bytes, names, 1024);
}

struct short_text format_duration(int64_t ns)
{
	static const char *const names[] = { "ns", "us", "ms", "s", NULL };
	return format_scaled(ns, names, 1000);
}

struct short_text format_count(int64_t count)
{
	struct short_text result;
	char digits[24];
	int length = snprintf(digits, sizeof(digits), "%" PRId64, count);
	char *end = result.text;
	for (int i = 0; i < length; i++) {
		if (i && digits[i - 1] != '-' && (length - i) % 3 == 0)
			*end++ = ',';
		*end++ = digits[i];
	}
	*end = '\0';
	return result;
}
