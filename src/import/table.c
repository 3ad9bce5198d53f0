#include "import/table.h"

#include <ctype.h>

#include "import/decimal.h"

/* Rows wait, up to this many, for a number that shows which mark is the decimal one. */
#define MAX_UNDECIDED_ROWS 1000
#define MAX_CELLS 1024
#define LONGEST_SHOWN 60
#define LONGEST_TITLE 64

void csv_record_free(struct csv_record *record)
{
	vector_free(&record->text);
	vector_free(&record->starts);
}

/* Copies up to the closing quote, and returns what follows it. */
static const char *copy_quoted(struct csv_record *record, const char *at, char **out)
{
	for (; *at; at++) {
		if (*at == '"' && *++at != '"') {
			record->open = false;
			break;
		}
		*(*out)++ = *at;
	}
	return at;
}

static struct error *append_line(struct csv_record *record, const char *at, const char *ending,
				 char delimiter)
{
	size_t length = strlen(at);
	if (record->text.count + length > LONGEST_LINE_BYTES)
		return error_new(
			"the row is longer than the limit of 1 MiB; is a quote not closed?");
	TRY(vector_reserve(&record->text, record->text.count + length + 3));
	char *out = record->text.items + record->text.count;
	const char *padding = delimiter == ' ' ? "" : " "; /* around quotes */
	for (;; at++) {
		if (!record->open) {
			if (record->starts.count == MAX_CELLS)
				return error_new("the row has more than the limit of %d cells",
						 MAX_CELLS);
			TRY(vector_push(&record->starts, out - record->text.items));
			const char *start = at + strspn(at, padding);
			record->open = *start == '"';
			if (record->open)
				at = start + 1;
		}
		if (record->open) {
			at = copy_quoted(record, at, &out);
			at += strspn(at, padding);
		}
		if (record->open) {
			out = stpcpy(out, ending);
			break;
		}
		while (*at && *at != delimiter)
			*out++ = *at++;
		*out++ = '\0';
		if (!*at)
			break;
	}
	record->text.count = out - record->text.items;
	return NULL;
}

static void begin_record(struct csv_record *record, int64_t line)
{
	record->text.count = record->starts.count = 0;
	record->open = false;
	record->line = line;
}

struct error *csv_split(struct csv_record *record, const char *line, char delimiter)
{
	begin_record(record, 0);
	return append_line(record, line, "", delimiter);
}

/* Reads the record that begins at the current line, and leaves `lines` at its last. */
static struct error *csv_read(struct csv_record *record, struct lines *lines, char delimiter)
{
	begin_record(record, lines->number);
	for (;;) {
		lines->error_line = record->line;
		if (!lines->text)
			return error_new("a quote is not closed by the end of the file");
		TRY(append_line(record, lines->text, lines->ending, delimiter));
		record->unended = !*lines->ending;
		if (!record->open || (record->unended && lines->number == record->line))
			return NULL;
		TRY(lines_next(lines));
	}
}

void csv_join(struct csv_record *record, size_t index, char delimiter)
{
	if (index + 1 >= record->starts.count)
		return;
	size_t *next = &record->starts.items[index + 1];
	record->text.items[*next - 1] = delimiter;
	memmove(next, next + 1, (--record->starts.count - index - 1) * sizeof(*next));
}

size_t csv_width(const struct csv_record *record)
{
	size_t width = record->starts.count;
	while (width && !*skip_blanks(csv_cell(record, width - 1).start))
		width--;
	return width;
}

struct span csv_cell(const struct csv_record *record, size_t index)
{
	return span_of(index < record->starts.count ?
			       record->text.items + record->starts.items[index] :
			       "");
}

struct reading {
	struct table table;
	struct lines *lines;
	table_step read_row;
	struct csv_record record;
	VECTOR(struct csv_record) undecided;
	size_t last_cell_decimals; /* in the row before; SIZE_MAX once rows have differed */
	int64_t rows;
};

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
			char wanted[LONGEST_TITLE];
			simplify(span_of(title->text), wanted);
			size_t length = strlen(wanted);
			if (strncmp(simple, wanted, length) != 0 || table_has(table, title->field))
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
	int max_count = 0;
	table->delimiter = ',';
	for (const char *delimiter = ",;\t|:!$%&*+=@^~ "; *delimiter; delimiter++) {
		if (!strchr(line, *delimiter))
			continue;
		struct error *error = csv_split(&table->header, line, *delimiter);
		int count = error ? 0 : find_columns(table, titles);
		error_free(error);
		if (count > max_count) {
			max_count = count;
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

static struct span cell_of(const struct table *table, int field)
{
	return table_has(table, field) ? csv_cell(table->row, table->columns[field].position) :
					 span_of("");
}

static struct span trimmed(struct span cell)
{
	return span_trimmed(cell.start, cell.start + cell.length);
}

struct span table_text(const struct table *table, int field)
{
	struct span cell = cell_of(table, field);
	if (table->padded)
		cell = trimmed(cell);
	return cell.length && *cell.start == '\'' ?
		       (struct span){ cell.start + 1, cell.length - 1 } :
		       cell;
}

struct span table_word(const struct table *table, int field)
{
	return trimmed(table_text(table, field));
}

struct error *table_bad_cell(const struct table *table, int field, const char *complaint)
{
	const char *title = csv_cell(&table->header, table->columns[field].position).start;
	return error_new("%s is '%.*s', %s", skip_blanks(title), LONGEST_SHOWN,
			 skip_blanks(cell_of(table, field).start), complaint);
}

struct error *table_number(const struct table *table, int field, int64_t max, int64_t *value)
{
	const struct table_column *column = &table->columns[field];
	struct span cell = table_word(table, field);
	*value = UNKNOWN;
	if (!cell.length)
		return NULL;
	if (!column->scale)
		return table_bad_cell(
			table, field,
			"in no known unit; add one to its title, such as (us) or (ms)");
	char mark = table->decimal_mark ? table->decimal_mark : '.';
	if (!decimal_parse(cell, mark, column->scale, max, value)) {
		char shown = decimal_mark_shown(cell);
		return table_bad_cell(table, field,
				      !shown || shown == mark ? "which is not a number in range" :
				      mark == '.' ? "but this file's decimal mark is a point" :
						    "but this file's decimal mark is a comma");
	}
	if (*value < 0 && column->title->measure != MEASURE_INSTANT)
		return table_bad_cell(table, field, "which is negative");
	int64_t thousandths;
	if (column->scale == 1 && column->title->measure != MEASURE_INSTANT &&
	    column->title->measure != MEASURE_DURATION && memchr(cell.start, mark, cell.length) &&
	    decimal_parse(cell, mark, 1000, INT64_MAX, &thousandths) && thousandths % 1000)
		return table_bad_cell(table, field, "which is not a whole number");
	return NULL;
}

/* Looks for the decimal mark in the current row. Returns a field that needs it, or -1. */
static int find_undecided(struct table *table)
{
	int undecided = -1;
	for (int field = 0; field < MAX_FIELDS && !table->decimal_mark; field++) {
		if (!table_has(table, field) ||
		    table->columns[field].title->measure == MEASURE_TEXT)
			continue;
		table->decimal_mark = decimal_mark_shown(table_word(table, field));
		if (undecided < 0 && decimal_ambiguous(table_word(table, field)))
			undecided = field;
	}
	return table->decimal_mark ? -1 : undecided;
}

static struct error *read_undecided(struct reading *reading)
{
	struct table *table = &reading->table;
	vector_for_each(record, &reading->undecided) {
		table->row = record;
		reading->lines->error_line = record->line;
		int field = find_undecided(table);
		if (field >= 0)
			return table_bad_cell(
				table, field,
				"and no number shows whether that mark is the decimal one; say which is with --decimal-point or --decimal-comma");
		TRY(reading->read_row(table));
		csv_record_free(record);
	}
	reading->undecided.count = 0;
	return NULL;
}

static bool repeats_header(const struct table *table)
{
	for (int field = 0; field < MAX_FIELDS; field++) {
		if (table_has(table, field) &&
		    !span_is(cell_of(table, field),
			     csv_cell(&table->header, table->columns[field].position).start))
			return false;
	}
	return true;
}

/* A last cell that was cut is still a number, but has fewer decimals than every one above it. */
static bool lacks_digits(struct reading *reading, const struct csv_record *record)
{
	struct span cell = csv_cell(record, csv_width(&reading->table.header) - 1);
	const char *mark = strrchr(cell.start,
				   reading->table.decimal_mark ? reading->table.decimal_mark : '.');
	size_t decimals = mark && is_digit(*cell.start) ? strspn(mark + 1, "0123456789") : 0;
	size_t above = reading->last_cell_decimals;
	reading->last_cell_decimals = !reading->rows || decimals == above ? decimals : SIZE_MAX;
	return record->unended && reading->rows > 1 && above != SIZE_MAX && decimals < above;
}

/* What people add under a table: a few words by themselves, or a row of totals. */
static bool is_remark(const struct csv_record *record)
{
	struct span first = trimmed(csv_cell(record, 0));
	return span_is(first, "Total") || span_is(first, "Grand Total") ||
	       (!record->unended && csv_width(record) == 1 && !is_digit(*first.start));
}

static struct error *take_record(struct reading *reading, struct csv_record *record)
{
	struct table *table = &reading->table;
	size_t wanted = csv_width(&table->header);
	table->row = record;
	if (!csv_width(record) || repeats_header(table))
		return NULL;
	if (is_remark(record)) {
		lines_pass_over(reading->lines);
		return NULL;
	}
	if (record->open || record->starts.count < wanted)
		return lines_malformed(reading->lines,
				       "the row has %zu cells, but the header has %zu",
				       record->starts.count, wanted);
	if (csv_width(record) > table->header.starts.count)
		return error_new(
			"the row has %zu cells, but the header has %zu; a cell that holds '%c' needs quotes",
			csv_width(record), table->header.starts.count, table->delimiter);
	bool waits = find_undecided(table) >= 0;
	if (lacks_digits(reading, record))
		return lines_malformed(reading->lines, "the last cell lacks digits");
	reading->rows++;
	if (!waits && !reading->undecided.count)
		return reading->read_row(table);
	TRY(vector_push(&reading->undecided, TAKE_VALUE(*record, (struct csv_record){ 0 })));
	if (table->decimal_mark || reading->undecided.count == MAX_UNDECIDED_ROWS)
		return read_undecided(reading);
	return NULL;
}

static struct error *read_rows(struct reading *reading, const struct table_title *titles,
			       table_step check)
{
	struct table *table = &reading->table;
	struct lines *lines = reading->lines;
	struct csv_record *record = &reading->record;
	TRY(table_read_header(table, titles, lines->text));
	TRY(check(table));
	for (;;) {
		TRY(lines_next(lines));
		if (!lines->text)
			return read_undecided(reading);
		/* A name can begin like a comment, but its row has all its cells. */
		if (*skip_blanks(lines->text) == '#' || *lines->text == '\x1a') {
			TRY(csv_split(record, lines->text, table->delimiter));
			if (record->starts.count < csv_width(&table->header) ||
			    csv_width(record) < 2)
				continue;
		}
		TRY(csv_read(record, lines, table->delimiter));
		TRY(take_record(reading, record));
	}
}

struct error *table_read(struct lines *lines, const struct table_title *titles, table_step check,
			 table_step read_row)
{
	struct reading reading = {
		{ lines->job, .decimal_mark = lines->job->options->decimal_mark }, lines, read_row
	};
	struct error *error = read_rows(&reading, titles, check);
	vector_for_each(record, &reading.undecided)
		csv_record_free(record);
	vector_free(&reading.undecided);
	csv_record_free(&reading.record);
	csv_record_free(&reading.table.header);
	return error;
}
