/* Aligned columns for a terminal, and the same as Markdown. Rows are buffered until the end. */
#include <ctype.h>
#include <locale.h>

#include "base/text.h"
#include "output/sheet.h"
#include "output/width.h"

#define GAP 2
#define INDENT 2
#define MIN_TEXT_WIDTH 16
#define PROSE_RULE 40

DEFINE_CLEANUP(locale_t, freelocale)

static bool is_letter_or_digit(char character)
{
	return isascii(character) && isalnum((unsigned char)character);
}

static char *markdown_escaped(const char *text)
{
	char *escaped = malloc(6 * strlen(text) + 1), *end = escaped;
	if (!escaped)
		return NULL;
	for (const char *next = text; *next; next++) {
		bool within_word = *next == '_' && next > text && is_letter_or_digit(next[-1]) &&
				   is_letter_or_digit(next[1]);
		if (strchr("<>&", *next))
			end = stpcpy(end, *next == '<' ? "&lt;" : *next == '>' ? "&gt;" : "&amp;");
		else if (strchr("\\`*_[]|~$", *next) && !within_word)
			end += sprintf(end, "\\%c", *next);
		else
			*end++ = *next;
	}
	*end = '\0';
	return escaped;
}

static struct error *buffer_text(struct sheet *sheet, const char *text)
{
	AUTO_FREE char *safe = text_for_terminal(text);
	bool is_markdown = sheet->style.format == FORMAT_MARKDOWN;
	AUTO_FREE char *escaped = safe && is_markdown ? markdown_escaped(safe) : TAKE(safe);
	if (!escaped)
		return error_no_memory();
	const char *kept;
	TRY(pool_keep(&sheet->texts, escaped, &kept));
	return vector_push(&sheet->buffered_cells, kept);
}

static struct error *buffer_titles(struct sheet *sheet)
{
	for (size_t i = 0; i < sheet->field_count; i++) {
		sheet->has_numbers[i] = sheet->fields[i].unit > UNIT_NONE;
		TRY(buffer_text(sheet, sheet->fields[i].title));
	}
	return vector_push(&sheet->buffered_rows, (struct buffered_row){ .is_heading = true });
}

static struct error *buffer_row(struct sheet *sheet, const struct row *row)
{
	for (size_t i = 0; i < sheet->field_count; i++) {
		bool is_label = !i && row->label;
		const struct field *field = is_label ? row->label : &sheet->fields[i];
		const struct cell *cell = &row->cells[i];
		struct short_text room;
		sheet->has_numbers[i] |= cell_is_number(cell) && !is_label;
		TRY(buffer_text(sheet, human_cell(cell, field, &room)));
	}
	return vector_push(&sheet->buffered_rows,
			   (struct buffered_row){ row->indent, row->is_heading, row->is_total });
}

static const char *buffered_text(const struct sheet *sheet, size_t row, size_t column)
{
	return sheet->buffered_cells.items[row * sheet->field_count + column];
}

static bool wraps(const struct sheet *sheet, size_t column)
{
	return column + 1 == sheet->field_count && sheet->fields[column].is_prose;
}

/* Takes the excess from the widest columns of text. Numbers are never cut. */
static void choose_widths(const struct sheet *sheet, int *widths)
{
	int64_t total = GAP * (sheet->field_count - 1);
	for (size_t column = 0; column < sheet->field_count; column++) {
		for (size_t row = 0; row < sheet->buffered_rows.count; row++) {
			int indent = column ? 0 : INDENT * sheet->buffered_rows.items[row].indent;
			int width = indent + text_width(buffered_text(sheet, row, column));
			widths[column] = MAX(widths[column], width);
		}
		total += widths[column];
	}
	for (; sheet->style.width && total > sheet->style.width; total--) {
		int *widest = NULL;
		for (size_t column = 0; column < sheet->field_count; column++) {
			if (!sheet->has_numbers[column] && widths[column] > MIN_TEXT_WIDTH &&
			    (!widest || widths[column] > *widest))
				widest = &widths[column];
		}
		if (!widest)
			break;
		--*widest;
	}
}

static void put_wrapped(FILE *file, const char *text, int width, int margin)
{
	for (;;) {
		int room = width;
		const char *end = fitting_end(text, &room);
		const char *space = *end ? memrchr(text, ' ', end - text + 1) : NULL;
		end = space ? space : end;
		fwrite(text, 1, end - text, file);
		if (!*end)
			return;
		text = end + !!space;
		fprintf(file, "\n%*s", margin, "");
	}
}

static void put_line(const struct sheet *sheet, size_t index, const int *widths)
{
	const struct buffered_row *row = &sheet->buffered_rows.items[index];
	bool bold = sheet->style.bold && (row->is_heading || row->is_total);
	/* Spaces are written only when text follows them, so that no line ends in any. */
	int spaces = 0, margin = 0;
	fputs(bold ? "\033[1m" : "", sheet->file);
	for (size_t column = 0; column < sheet->field_count; column++) {
		const char *text = buffered_text(sheet, index, column);
		int room = widths[column];
		int before = sheet->has_numbers[column] ? room - text_width(text) :
			     column			? 0 :
							  INDENT * row->indent;
		if (!column && text_width(text) > room - before)
			before = MIN(before, room / 2);
		if (*text) {
			fprintf(sheet->file, "%*s", spaces + before, "");
			if (wraps(sheet, column))
				put_wrapped(sheet->file, text, room, margin);
			else
				spaces = put_cut(sheet->file, text, room - before, "…");
		} else {
			spaces += room;
		}
		spaces += GAP;
		margin += room + GAP;
	}
	fputs(bold ? "\033[0m\n" : "\n", sheet->file);
}

static void put_rule(const struct sheet *sheet, const int *widths)
{
	for (size_t column = 0; column < sheet->field_count; column++) {
		fprintf(sheet->file, "%*s", column ? GAP : 0, "");
		/* Unwrapped prose can be far wider than the screen on which it ends up. */
		int length = wraps(sheet, column) && !sheet->style.width ?
				     MIN(widths[column], PROSE_RULE) :
				     widths[column];
		for (int i = 0; i < length; i++)
			putc('-', sheet->file);
	}
	putc('\n', sheet->file);
}

static struct error *put_table(struct sheet *sheet)
{
	AUTO_FREE int *widths = calloc(sheet->field_count, sizeof(*widths));
	if (!widths)
		return error_no_memory();
	/* wcwidth() needs a UTF-8 locale. Without one, each character counts as one column. */
	AUTO(freelocale) locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
	locale_t previous = uselocale(utf8);
	choose_widths(sheet, widths);
	for (size_t row = 0; row < sheet->buffered_rows.count; row++) {
		if (row > 1 && sheet->buffered_rows.items[row].is_total)
			put_rule(sheet, widths);
		put_line(sheet, row, widths);
		if (!row)
			put_rule(sheet, widths);
	}
	uselocale(previous);
	return NULL;
}

static struct error *put_markdown(struct sheet *sheet)
{
	for (size_t index = 0; index < sheet->buffered_rows.count; index++) {
		const struct buffered_row *row = &sheet->buffered_rows.items[index];
		for (size_t column = 0; column < sheet->field_count; column++) {
			const char *text = buffered_text(sheet, index, column);
			const char *bold = row->is_total && *text ? "**" : "";
			fputs("| ", sheet->file);
			for (int i = 0; !column && i < row->indent; i++)
				fputs("&emsp;", sheet->file);
			fprintf(sheet->file, "%s%s%s ", bold, text, bold);
		}
		fputs("|\n", sheet->file);
		for (size_t column = 0; !index && column < sheet->field_count; column++)
			fputs(sheet->has_numbers[column] ? "|--:" : "|---", sheet->file);
		fputs(index ? "" : "|\n", sheet->file);
	}
	return NULL;
}

const struct format_writer table_writer = { buffer_titles, buffer_row, put_table };
const struct format_writer markdown_writer = { buffer_titles, buffer_row, put_markdown };
