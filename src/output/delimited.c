/* CSV, TSV, and the CSV of WPA's exporter. */
#include <inttypes.h>

#include "base/text.h"
#include "output/sheet.h"

/*
 * A spreadsheet takes text that begins with one of these for a formula. An apostrophe before it
 * prevents that; text that begins with an apostrophe gets one too, so that a reader can undo it.
 */
static bool needs_guard(const char *text)
{
	return *text && strchr("=+-@\t\r'", *text);
}

static void put_escaped(struct sheet *sheet, const char *text, bool quoted)
{
	bool carries_breaks = quoted && sheet->style.format != FORMAT_TSV;
	for (size_t left = strlen(text), length; left; left -= length, text += length) {
		uint32_t code_point;
		length = utf8_decode(text, left, &code_point);
		/* A lone CR would let a name overwrite its own line on a terminal. */
		bool carried = carries_breaks && (*text == '\n' || *text == '\t' ||
						  (*text == '\r' && text[1] == '\n'));
		if (!length || (steers_terminal(code_point) && !carried)) {
			length = 1;
			fprintf(sheet->file, "\\x%02x", (unsigned char)*text);
			continue;
		}
		if (quoted && *text == '"')
			putc_unlocked('"', sheet->file);
		fwrite_unlocked(text, 1, length, sheet->file);
	}
}

static void put_text(struct sheet *sheet, const char *text)
{
	char delimiter = sheet->style.delimiter;
	const char *end = text;
	/* Semicolons and commas are quoted in any case: a spreadsheet may split at either. */
	while (*end >= ' ' && *end < 0x7f && *end != '"' && *end != ',' && *end != ';' &&
	       *end != delimiter)
		end++;
	if (!*end && !needs_guard(text)) {
		fwrite_unlocked(text, 1, end - text, sheet->file);
		return;
	}
	/* Tools that read TSV split at every tab and line, and mind a quote only at the start. */
	bool quoted = sheet->style.format == FORMAT_TSV ?
			      *text == '"' :
			      strpbrk(end, "\",;\t\r\n") || strchr(end, delimiter);
	if (quoted)
		putc_unlocked('"', sheet->file);
	if (needs_guard(text))
		putc_unlocked('\'', sheet->file);
	put_escaped(sheet, text, quoted);
	if (quoted)
		putc_unlocked('"', sheet->file);
}

static void put_number(struct sheet *sheet, const struct cell *cell, enum unit unit)
{
	if (sheet->style.format == FORMAT_WPA && unit == UNIT_OFFSET &&
	    cell->type == CELL_INTEGER) {
		fprintf(sheet->file, "0x%016" PRIX64, (uint64_t)cell->integer);
		return;
	}
	char text[NUMBER_ROOM], *end = put_plain_number(text, cell, unit, true);
	char *point = sheet->style.decimal_comma ? memchr(text, '.', end - text) : NULL;
	bool quoted = point && sheet->style.delimiter == ',';
	if (point)
		*point = ',';
	if (quoted)
		putc_unlocked('"', sheet->file);
	for (const char *next = text; next < end; next++)
		putc_unlocked(*next, sheet->file);
	if (quoted)
		putc_unlocked('"', sheet->file);
}

static void end_cell(struct sheet *sheet, size_t index)
{
	putc_unlocked(index + 1 < sheet->field_count ? sheet->style.delimiter : '\n', sheet->file);
}

static const char *wpa_suffix(enum unit unit)
{
	switch (unit) {
	case UNIT_BYTES:
		return " (B)";
	case UNIT_INSTANT:
		return " (s)";
	case UNIT_DURATION:
		return " (µs)";
	case UNIT_PERCENT:
		return " (%)";
	case UNIT_BYTES_PER_SECOND:
		return " (B/s)";
	default:
		return "";
	}
}

static struct error *begin(struct sheet *sheet)
{
	struct sheet_style *style = &sheet->style;
	if (!style->delimiter)
		style->delimiter = style->format == FORMAT_TSV ? '\t' :
				   style->decimal_comma	       ? ';' :
								 ',';
	if (style->bom)
		fputs("\xef\xbb\xbf", sheet->file);
	for (size_t i = 0; i < sheet->field_count; i++) {
		const struct field *field = &sheet->fields[i];
		AUTO_FREE char *title =
			style->format == FORMAT_WPA ?
				text_format("%s%s",
					    field->wpa_title ? field->wpa_title : field->title,
					    wpa_suffix(field->unit)) :
				text_format("%s%s", field->name, unit_suffix(field->unit, true));
		if (!title)
			return error_no_memory();
		put_text(sheet, title);
		end_cell(sheet, i);
	}
	return NULL;
}

static struct error *put_row(struct sheet *sheet, const struct row *row)
{
	for (size_t i = 0; i < sheet->field_count; i++) {
		const struct cell *cell = &row->cells[i];
		const struct field *field = &sheet->fields[i];
		if (cell_is_number(cell))
			put_number(sheet, cell, field->unit);
		else if (cell->type == CELL_TEXT && *cell->text)
			put_text(sheet, sheet->style.format == FORMAT_WPA && field->wpa_word ?
						field->wpa_word(cell->text) :
						cell->text);
		else if (sheet->field_count == 1)
			fputs("\"\"", sheet->file); /* readers pass over an empty line */
		end_cell(sheet, i);
	}
	return NULL;
}

const struct format_writer delimited_writer = { begin, put_row };
