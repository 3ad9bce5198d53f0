#include "output/html.h"

#include "base/cleanup.h"
#include "base/memory_file.h"
#include "output/markup.h"
#include "output/numbers.h"

#define MAX_CELL_CHARACTERS 300

static void put_cell(FILE *file, const struct field *field, size_t index, const char *text)
{
	fputs(index && field->unit != UNIT_TEXT ? "<i>" : "<span>", file);
	put_markup_cut(file, text, MAX_CELL_CHARACTERS);
	fputs(index && field->unit != UNIT_TEXT ? "</i>" : "</span>", file);
}

static struct error *begin(void *target, const struct field *fields, size_t count)
{
	struct html_outline *outline = target;
	size_t text_count = 0;
	for (size_t i = 1; i < count; i++)
		text_count += fields[i].unit == UNIT_TEXT;
	fprintf(outline->file,
		"<div class=\"outline\" style=\"--figures:%zu;--texts:%zu\"><div class=\"row head\">",
		count - 1 - text_count, text_count);
	for (size_t i = 0; i < count; i++) {
		put_cell(outline->file, &fields[i], i, fields[i].title);
		TRY(vector_push(&outline->fields, fields[i]));
	}
	fputs("</div>\n", outline->file);
	return NULL;
}

static void flush_row(struct html_outline *outline, int next_indent)
{
	AUTO_FREE char *row = TAKE(outline->buffered_row);
	if (!row)
		return;
	if (next_indent > outline->buffered_indent) {
		fprintf(outline->file, "<details%s><summary %s</summary>\n",
			outline->buffered_indent < outline->open_levels ? " open" : "", row);
		return;
	}
	fprintf(outline->file, "<div %s</div>\n", row);
	for (int indent = outline->buffered_indent; indent > next_indent; indent--)
		fputs("</details>", outline->file);
}

static struct error *add_row(void *target, const struct row *row)
{
	struct html_outline *outline = target;
	outline->is_cut |= ftell(outline->file) > outline->max_bytes;
	if (outline->is_cut && !row->is_total)
		return NULL;
	int indent = outline->buffered_row ? MIN(row->indent, outline->buffered_indent + 1) : 0;
	flush_row(outline, indent);
	AUTO_MEMORY_FILE struct memory_file memory = { 0 };
	TRY(memory_file_open(&memory));
	fprintf(memory.file, "class=\"row%s\">",
		row->is_total	? " total" :
		row->is_heading ? " heading" :
				  "");
	for (size_t i = 0; i < outline->fields.count; i++) {
		const struct field *field =
			!i && row->label ? row->label : &outline->fields.items[i];
		struct short_text room;
		put_cell(memory.file, field, i, human_cell(&row->cells[i], field, &room));
	}
	outline->buffered_indent = indent;
	return memory_file_take(&memory, &outline->buffered_row);
}

const struct row_sink *html_outline_sink(struct html_outline *outline)
{
	outline->sink = (struct row_sink){ outline, begin, add_row };
	return &outline->sink;
}

struct error *html_outline_finish(struct html_outline *outline, struct error *error)
{
	flush_row(outline, 0);
	if (outline->fields.count)
		fputs("</div>\n", outline->file);
	if (outline->is_cut)
		fputs("<p class=\"note\">Further rows are left out, to keep this file small.</p>\n",
		      outline->file);
	vector_free(&outline->fields);
	return error;
}
