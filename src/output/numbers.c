#include "output/numbers.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Below this, a real with three decimals fits an int64_t. */
#define MAX_FIXED 1e15

char *put_fixed(char *out, int64_t value, int decimals)
{
	char digits[24], *end = digits + sizeof(digits), *first = end;
	uint64_t left = value < 0 ? -(uint64_t)value : (uint64_t)value;
	for (int place = 0; left || place <= decimals; place++, left /= 10) {
		if (place && place == decimals)
			*--first = '.';
		*--first = '0' + left % 10;
	}
	if (value < 0)
		*out++ = '-';
	while (first < end)
		*out++ = *first++;
	return out;
}

/* The fewest digits that read back as the same number. */
static char *put_any_real(char *out, double value)
{
	if (isinf(value))
		return stpcpy(out, value < 0 ? "-9e999" : "9e999");
	int length = 0;
	for (int digits = 15; digits <= 17; digits++) {
		length = snprintf(out, NUMBER_ROOM, "%.*g", digits, value);
		if (strtod(out, NULL) == value)
			break;
	}
	char *comma = strchr(out, ',');
	if (comma)
		*comma = '.';
	return out + length;
}

char *put_plain_number(char *out, const struct cell *cell, enum unit unit, bool in_csv)
{
	int decimals = !in_csv ? 0 : unit == UNIT_INSTANT ? 9 : unit == UNIT_DURATION ? 3 : 0;
	if (cell->type == CELL_INTEGER)
		return put_fixed(out, cell->integer, decimals);
	if (unit == UNIT_NONE || fabs(cell->real) >= MAX_FIXED)
		return put_any_real(out, cell->real / pow(10, decimals));
	if (unit == UNIT_INSTANT || unit == UNIT_DURATION)
		return put_fixed(out, llround(cell->real), decimals);
	return put_fixed(out, llround(cell->real * 1000), 3);
}

static struct short_text with_decimals(double value, int decimals, const char *ending)
{
	struct short_text result;
	stpcpy(put_fixed(result.text, llround(value * pow(10, decimals)), decimals), ending);
	return result;
}

struct short_text human_number(struct cell cell, enum unit unit)
{
	struct short_text result;
	double value = cell_number(&cell);
	bool is_real = cell.type == CELL_REAL;
	if (unit == UNIT_NONE || unit == UNIT_TEXT || (is_real && fabs(value) >= MAX_FIXED)) {
		char text[NUMBER_ROOM];
		*put_plain_number(text, &cell, UNIT_NONE, false) = '\0';
		snprintf(result.text, sizeof(result.text), "%.31s", text);
		return result;
	}
	int64_t whole = is_real ? llround(value) : cell.integer;
	switch (unit) {
	case UNIT_BYTES:
		return format_size(whole);
	case UNIT_BYTES_PER_SECOND:
		snprintf(result.text, sizeof(result.text), "%.20s/s", format_size(whole).text);
		return result;
	case UNIT_OFFSET:
		snprintf(result.text, sizeof(result.text), "0x%" PRIx64, (uint64_t)whole);
		return result;
	case UNIT_INSTANT:
		stpcpy(put_fixed(result.text, whole / NS_PER_US, 6), " s");
		return result;
	case UNIT_DURATION:
		return format_duration(whole);
	case UNIT_PERCENT:
		return with_decimals(value, 1, "%");
	default:
		return is_real && fabs(value) < 1000 ? with_decimals(value, 2, "") :
						       format_count(whole);
	}
}

const char *human_cell(const struct cell *cell, const struct field *field, struct short_text *room)
{
	if (cell->type == CELL_NULL)
		return field->null_text ? field->null_text : "[unknown]";
	if (!cell_is_number(cell))
		return cell->type == CELL_TEXT ? cell->text : "";
	*room = human_number(*cell, field->unit);
	return room->text;
}
