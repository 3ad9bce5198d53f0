/* JSON: an array of objects, one to a line. */
#include "output/markup.h"
#include "output/sheet.h"

/* A reader of JSON keeps only one of two equal keys. */
static struct error *begin(struct sheet *sheet)
{
	const struct field *fields = sheet->fields;
	for (size_t i = 0; i < sheet->field_count; i++) {
		for (size_t j = 0; j < i; j++) {
			if (fields[i].unit == fields[j].unit &&
			    strcmp(fields[i].name, fields[j].name) == 0)
				return error_usage(
					"two columns are named %s, which JSON cannot hold; leave one out, "
					"or in SQL rename it with AS",
					fields[i].name);
		}
	}
	fputs("[", sheet->file);
	return NULL;
}

static struct error *put_row(struct sheet *sheet, const struct row *row)
{
	FILE *file = sheet->file;
	fputs_unlocked(sheet->row_count ? ",\n{" : "\n{", file);
	for (size_t i = 0; i < sheet->field_count; i++) {
		const struct field *field = &sheet->fields[i];
		const struct cell *cell = &row->cells[i];
		fputs_unlocked(i ? ", \"" : "\"", file);
		put_json_text(file, field->name);
		fputs_unlocked(unit_suffix(field->unit, false), file);
		fputs_unlocked("\": ", file);
		if (cell_is_number(cell)) {
			char text[NUMBER_ROOM];
			fwrite_unlocked(text, 1,
					put_plain_number(text, cell, field->unit, false) - text,
					file);
		} else {
			put_json_string(file, cell->type == CELL_TEXT ? cell->text : NULL);
		}
	}
	putc_unlocked('}', file);
	return NULL;
}

static struct error *end(struct sheet *sheet)
{
	fputs(sheet->row_count ? "\n]\n" : "]\n", sheet->file);
	return NULL;
}

const struct format_writer json_writer = { begin, put_row, end };
