/* The table on the screen: which columns fit, and the lines that are in view. */
#include "cli/top/screen.h"
#include "cli/top/terminal.h"
#include "output/numbers.h"

#define GAP 2
#define INDENT 2
#define MAX_COLUMNS 64
#define WIDEST_TEXT 32
/* On a wide screen the figures stay near their names. */
#define AMPLE_NAME_WIDTH 48

struct table {
	const struct plan *plan;
	int name_width;
	int column_count;
	int widths[MAX_COLUMNS]; /* 0 for a column that is left out */
	int sorted;
	bool descending;
};

struct title {
	char text[64];
};

/* The usual titles are wider than their figures, and would crowd the names off 80 columns. */
static struct title short_title(const struct field *field)
{
	static const char *const beginnings[][2] = {
		{ "Utilization", "Busy" },     { "IO Time ", "Lat " },
		{ "Flushes Rate", "Flush/s" }, { "Read Rate", "Read" },
		{ "Written Rate", "Written" }, { "Wait Time Max", "Longest" },
	};
	struct title title;
	snprintf(title.text, sizeof(title.text), "%s", field->title);
	for (size_t i = 0; i < ARRAY_SIZE(beginnings); i++) {
		if (text_starts_with(field->title, beginnings[i][0]))
			snprintf(title.text, sizeof(title.text), "%s%s", beginnings[i][1],
				 field->title + strlen(beginnings[i][0]));
	}
	return title;
}

/* Room for most figures, so that the columns hold still from one interval to the next. */
static int usual_width(enum unit unit)
{
	return unit == UNIT_BYTES_PER_SECOND ? 10 :
	       unit == UNIT_BYTES	     ? 8 :
	       unit == UNIT_PERCENT	     ? 6 :
					       7;
}

static void widen_for(struct table *table, const struct pivot_node *node)
{
	for (int i = 0; i < table->column_count; i++) {
		struct short_text room;
		int width = shown_width(
			human_cell(&node->cells[i], &table->plan->measures.items[i].field, &room));
		table->widths[i] = MAX(table->widths[i], MIN(width, WIDEST_TEXT));
	}
}

/* Columns are left out from the right, but for the sorted one. Figures are never cut. */
static struct table lay_out(const struct screen *screen, size_t line_count)
{
	const struct plan *plan = &screen->pivot->plan;
	struct table table = { plan, .column_count = MIN(plan->shown_count, MAX_COLUMNS) };
	table.sorted = sorted_column(plan, &table.descending);
	widen_for(&table, screen->pivot->total);
	int widest_name = AMPLE_NAME_WIDTH;
	for (size_t i = 0; i < line_count; i++) {
		const struct line *line = &screen->lines.list.items[screen->first_line + i];
		widen_for(&table, line->node);
		widest_name = MAX(widest_name,
				  1 + INDENT * (line->indent + 1) + shown_width(line->label));
	}
	table.name_width = COLS - 1;
	for (int i = 0; i < table.column_count; i++) {
		const struct field *field = &plan->measures.items[i].field;
		int min_width = MAX(usual_width(field->unit), shown_width(short_title(field).text));
		table.widths[i] = MAX(table.widths[i], min_width);
		table.name_width -= GAP + table.widths[i];
	}
	int min_name_width = MAX(COLS * 2 / 7, MIN(18, COLS / 2));
	for (int i = table.column_count; i-- && table.name_width < min_name_width;) {
		if (i != table.sorted || table.widths[i] + GAP >= COLS)
			table.name_width += GAP + TAKE_VALUE(table.widths[i], 0);
	}
	table.name_width = MIN(table.name_width, widest_name);
	return table;
}

static void draw_cell(int row, int column, int width, const struct field *field, enum style style,
		      const char *text)
{
	int before = field->unit == UNIT_TEXT ? 0 : MAX(width - shown_width(text), 0);
	draw_text(row, column + before, width - before, style, text);
}

static void draw_heading(const struct table *table, int row)
{
	const struct plan *plan = table->plan;
	const char *arrow =
		terminal_symbol(table->descending ? SYMBOL_DESCENDING : SYMBOL_ASCENDING);
	char names[MAX_LEVELS * 24] = "", *end = names;
	for (size_t i = 0; i < plan->level_count; i++)
		end = stpcpy(stpcpy(end, i ? " / " : ""), plan->levels[i].column->field.title);
	draw_blank_row(row, STYLE_BAR);
	bool is_sorted = table->sorted == NAME_COLUMN && *names;
	int used = draw_sentence(row, 1, table->name_width - 1,
				 is_sorted ? STYLE_ACCENT : STYLE_BAR, names);
	if (is_sorted)
		draw_text(row, 1 + used, 1, STYLE_ACCENT, arrow);
	for (int i = 0, column = table->name_width; i < table->column_count; i++) {
		if (!table->widths[i])
			continue;
		const struct field *field = &plan->measures.items[i].field;
		struct title title = short_title(field);
		draw_cell(row, column + GAP, table->widths[i], field,
			  i == table->sorted ? STYLE_ACCENT : STYLE_BAR, title.text);
		int title_width =
			field->unit == UNIT_TEXT ? shown_width(title.text) : table->widths[i];
		if (i == table->sorted)
			draw_text(row, column + GAP + title_width, 1, STYLE_ACCENT, arrow);
		column += GAP + table->widths[i];
	}
}

static void draw_figures(const struct table *table, int row, const struct pivot_node *node,
			 enum style style)
{
	for (int i = 0, column = table->name_width; i < table->column_count; i++) {
		if (!table->widths[i])
			continue;
		const struct field *field = &table->plan->measures.items[i].field;
		const struct cell *cell = &node->cells[i];
		bool is_nothing =
			cell_is_number(cell) ? !cell_number(cell) : cell->type != CELL_TEXT;
		struct short_text room;
		draw_cell(row, column + GAP, table->widths[i], field,
			  is_nothing && style != STYLE_CURSOR ? STYLE_FAINT : style,
			  human_cell(cell, field, &room));
		column += GAP + table->widths[i];
	}
}

static void draw_line(const struct table *table, int row, const struct line *line, bool has_cursor)
{
	enum style style = has_cursor				    ? STYLE_CURSOR :
			   !line->indent && line->node->first_child ? STYLE_STRONG :
								      STYLE_PLAIN;
	int column = MIN(1 + INDENT * line->indent, table->name_width / 2);
	if (has_cursor)
		draw_blank_row(row, style);
	if (line->node->first_child)
		draw_text(row, column, 1, style,
			  terminal_symbol(line->is_open ? SYMBOL_OPEN : SYMBOL_CLOSED));
	draw_text(row, column + INDENT, table->name_width - column - INDENT, style, line->label);
	draw_figures(table, row, line->node, style);
}

/* Keeps the cursor in view, and returns how many lines are. */
static size_t scroll_to_cursor(struct screen *screen)
{
	size_t rows = screen->page_rows, count = screen->lines.list.count;
	size_t cursor = screen->lines.cursor, first = MIN(screen->first_line, cursor);
	if (rows && cursor >= first + rows)
		first = cursor + 1 - rows;
	screen->first_line = MIN(first, count - MIN(count, rows));
	return MIN(rows, count - screen->first_line);
}

static const char *why_empty(const struct screen *screen)
{
	if (!screen->interval->to_ns)
		return "Waiting for the first interval.";
	enum table_id table = screen->view->table;
	bool has_rows = screen->interval->dataset->sources.items[0].facts->last_ids[table];
	if (table == TABLE_IO_WAIT)
		return has_rows ? "No wait in this interval matches." :
				  "No wait ended in this interval.";
	return has_rows ? "No I/O in this interval matches." : "No I/O in this interval.";
}

void draw_table(struct screen *screen, int first_row, int end_row)
{
	screen->page_rows = MAX(end_row - first_row - 2, 0);
	size_t count = scroll_to_cursor(screen);
	struct table table = lay_out(screen, count);
	int row = first_row;
	if (row < end_row)
		draw_heading(&table, row++);
	if (row < end_row && screen->interval->to_ns) {
		char range[64];
		snprintf(range, sizeof(range), "rows %zu-%zu of %zu", screen->first_line + 1,
			 screen->first_line + count, screen->lines.list.count);
		int column =
			1 + draw_sentence(row, 1, table.name_width - 1, STYLE_STRONG, "Total") + 1;
		if (count && count < screen->lines.list.count &&
		    column + shown_width(range) <= table.name_width)
			draw_text(row, column, COLS, STYLE_FAINT, range);
		draw_figures(&table, row++, screen->pivot->total, STYLE_STRONG);
	}
	for (size_t i = screen->first_line; i < screen->first_line + count; i++)
		draw_line(&table, row++, &screen->lines.list.items[i], i == screen->lines.cursor);
	if (pivot_is_empty(screen->pivot) && row + 1 < end_row)
		draw_sentence(row + 1, 1, COLS - 2, STYLE_FAINT, why_empty(screen));
}
