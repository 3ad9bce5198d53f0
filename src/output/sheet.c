#include "output/sheet.h"

#include <errno.h>
#include <strings.h>

static const struct {
	const char *name, *ending;
	const struct format_writer *writer;
} formats[FORMAT_COUNT] = {
	[FORMAT_TABLE] = { "table", ".txt", &table_writer },
	[FORMAT_CSV] = { "csv", ".csv", &delimited_writer },
	[FORMAT_TSV] = { "tsv", ".tsv", &delimited_writer },
	[FORMAT_JSON] = { "json", ".json", &json_writer },
	[FORMAT_MARKDOWN] = { "markdown", ".md", &markdown_writer },
	[FORMAT_WPA] = { "wpa", NULL, &delimited_writer },
};

bool format_find(struct suggestion *name, enum format *format)
{
	for (*format = FORMAT_TABLE; *format < FORMAT_COUNT; ++*format) {
		if (strcmp(name->typed, formats[*format].name) == 0)
			return true;
		suggestion_offer(name, formats[*format].name);
	}
	return false;
}

enum format format_by_ending(const char *path)
{
	const char *ending = strrchr(path, '.');
	for (enum format format = FORMAT_TABLE; ending && format < FORMAT_COUNT; format++) {
		if (formats[format].ending && strcasecmp(ending, formats[format].ending) == 0)
			return format;
	}
	return FORMAT_UNSET;
}

static struct error *check_file(const struct sheet *sheet)
{
	return ferror_unlocked(sheet->file) ? error_system(errno, "cannot write the output") : NULL;
}

static struct error *begin(void *target, const struct field *fields, size_t count)
{
	struct sheet *sheet = target;
	sheet->fields = calloc(count, sizeof(*fields));
	sheet->has_numbers = calloc(count, sizeof(*sheet->has_numbers));
	if (!sheet->fields || !sheet->has_numbers)
		return error_no_memory();
	sheet->field_count = count;
	for (size_t i = 0; i < count; i++) {
		struct field *field = &sheet->fields[i];
		*field = fields[i];
		TRY(pool_keep(&sheet->texts, field->name, &field->name));
		TRY(pool_keep(&sheet->texts, field->title, &field->title));
		TRY(pool_keep(&sheet->texts, field->wpa_title, &field->wpa_title));
		TRY(pool_keep(&sheet->texts, field->null_text, &field->null_text));
	}
	return formats[sheet->style.format].writer->begin(sheet);
}

static struct error *add_row(void *target, const struct row *row)
{
	struct sheet *sheet = target;
	TRY(formats[sheet->style.format].writer->row(sheet, row));
	sheet->row_count++;
	return check_file(sheet);
}

const struct row_sink *sheet_open(struct sheet *sheet, const struct sheet_style *style, FILE *file)
{
	*sheet = (struct sheet){ *style, file, { sheet, begin, add_row } };
	return &sheet->sink;
}

static struct error *finish(struct sheet *sheet)
{
	const struct format_writer *writer = formats[sheet->style.format].writer;
	if (writer->end && sheet->field_count)
		TRY(writer->end(sheet));
	fflush(sheet->file);
	return check_file(sheet);
}

struct error *sheet_close(struct sheet *sheet, struct error *error)
{
	if (!error)
		error = finish(sheet);
	free(sheet->fields);
	free(sheet->has_numbers);
	pool_free(&sheet->texts);
	vector_free(&sheet->buffered_rows);
	vector_free(&sheet->buffered_cells);
	return error;
}
