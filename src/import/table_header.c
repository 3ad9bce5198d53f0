#include <ctype.h>

#include "import/table.h"

#define LONGEST_TITLE 64

/* Letters that are not ASCII are dropped, so that µs is "s" in every encoding: see scale_of(). */
static const struct {
	const char *name;
	bool of_time;
	int64_t scale;
} units[] = {
	{ "s", true, NS_PER_S },   { "sec", true, NS_PER_S }, { "ms", true, NS_PER_MS },
	{ "us", true, NS_PER_US }, { "ns", true, 1 },	      { "b", false, 1 },
	{ "bytes", false, 1 },	   { "kb", false, KIB },      { "kib", false, KIB },
	{ "mb", false, MIB },	   { "mib", false, MIB },     { "gb", false, GIB },
	{ "gib", false, GIB },
};

static void simplify(struct span text, char simple[LONGEST_TITLE])
{
	size_t length = 0;
	for (size_t i = 0; i < text.length && length + 1 < LONGEST_TITLE; i++) {
		if (isalnum((unsigned char)text.start[i]))
			simple[length++] = (char)tolower(text.start[i]);
	}
	simple[length] = '\0';
}

/*
 * Whatever bytes µ has become, they are not ASCII, or are a question mark. But 0x88 ends a
 * full-width parenthesis, and 0xa0 a no-break space.
 */
static bool has_micro_sign(struct span title)
{
	for (size_t i = 0; i < title.length; i++) {
		unsigned char byte = title.start[i];
		if (((byte > 0x7f && byte != 0x88 && byte != 0xa0) || byte == '?') &&
		    tolower((unsigned char)title.start[i + 1]) == 's')
			return true;
	}
	return false;
}

/* -1 if `unit` is none of this measure's. */
static int64_t scale_of(const char *unit, struct span title, enum measure measure)
{
	if (measure == MEASURE_TEXT || measure == MEASURE_COUNT)
		return *unit ? -1 : 1;
	if (!*unit)
		return measure == MEASURE_DURATION ? 0 : measure == MEASURE_INSTANT ? NS_PER_S : 1;
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (strcmp(unit, units[i].name) == 0 &&
		    units[i].of_time == (measure != MEASURE_BYTES))
			return units[i].scale == NS_PER_S && has_micro_sign(title) ? NS_PER_US :
										     units[i].scale;
	}
	return -1;
}

static int find_columns(struct table *table, const struct table_title *titles)
{
	int count = 0;
	memset(table->columns, 0, sizeof(table->columns));
	for (size_t position = 0; position < table->header.starts.count; position++) {
		struct span cell = csv_cell(&table->header, position);
		char simple[LONGEST_TITLE];
		simplify(cell, simple);
		for (const struct table_title *title = titles; title->text; title++) {
			size_t length = strlen(title->text);
			if (strncmp(simple, title->text, length) != 0 ||
			    table_has(table, title->field))
				continue;
			int64_t scale = scale_of(simple + length, cell, title->measure);
			if (scale < 0)
				continue;
			table->columns[title->field] =
				(struct table_column){ title, position, scale };
			count++;
			break;
		}
	}
	return count;
}

/* The delimiter is whichever mark, of those in the line, leaves the most titles whole. */
struct error *table_read_header(struct table *table, const struct table_title *titles,
				const char *line)
{
	int most = 0;
	table->delimiter = ',';
	for (const char *delimiter = ",;\t|:!$%&*+=@^~ "; *delimiter; delimiter++) {
		if (!strchr(line, *delimiter))
			continue;
		struct error *error = csv_split(&table->header, line, *delimiter);
		int count = error ? 0 : find_columns(table, titles);
		error_free(error);
		if (count > most) {
			most = count;
			table->delimiter = *delimiter;
		}
	}
	TRY(csv_split(&table->header, line, table->delimiter));
	find_columns(table, titles);
	table->padded = is_blank(*csv_cell(&table->header, 1).start);
	return NULL;
}

int table_count_fields(const struct table_title *titles, const char *line)
{
	struct table table = { 0 };
	error_free(table_read_header(&table, titles, line));
	csv_record_free(&table.header);
	int count = 0;
	for (int field = 0; field < MAX_FIELDS; field++)
		count += table_has(&table, field);
	return count;
}
