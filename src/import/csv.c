#include "import/csv.h"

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

static void begin(struct csv_record *record, int64_t line)
{
	record->text.count = record->starts.count = 0;
	record->open = false;
	record->line = line;
}

struct error *csv_split(struct csv_record *record, const char *line, char delimiter)
{
	begin(record, 0);
	return append_line(record, line, "", delimiter);
}

struct error *csv_read(struct csv_record *record, struct lines *lines, char delimiter)
{
	begin(record, lines->number);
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
