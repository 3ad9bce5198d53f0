/* The rows above and below the table. */
#include <sys/utsname.h>

#include "cli/top/screen.h"
#include "cli/top/terminal.h"
#include "query/describe.h"

#define GAP 2
/* The title, the table's heading and total, and a line. */
#define MIN_ROWS_ABOVE 4

struct hint {
	const char *key, *action;
	int min_columns; /* on a narrower screen it gives way to the others */
};

static const struct hint usual_hints[] = {
	{ "g", "Group", 26 },  { "Enter", "Open", 69 },
	{ "<>", "Sort", 35 },  { "r", "Reverse", 89 },
	{ "/", "Filter", 45 }, { "Space", "Pause", 58 },
	{ "w", "Waits", 78 },  { "?", "Help" },
	{ "q", "Quit" },       { NULL },
};
static const struct hint typing_hints[] = { { "Enter", "Keep" }, { "Esc", "Clear" }, { NULL } };
static const struct hint help_hints[] = { { "Any key", "Back" }, { NULL } };

/* A part for which there is no room is left out, with all after it. */
static void add_to_title(int *column, int end, enum style style, const char *text)
{
	if (*column + MIN(shown_width(text), 12) <= end)
		*column += draw_text(0, *column, end - *column, style, text) + GAP;
	else
		*column = end;
}

void draw_title(const struct screen *screen)
{
	const struct interval *interval = screen->interval;
	int64_t length_ns = interval->to_ns - interval->from_ns;
	struct short_text time = format_wall_clock(interval->unix_ns + length_ns, "%T");
	int end = COLS - 1 - shown_width(time.text);
	if (length_ns)
		draw_text(0, end, COLS, STYLE_PLAIN, time.text);
	if (screen->is_paused) {
		end -= shown_width(" PAUSED ") + 1;
		draw_text(0, end, COLS, STYLE_ACCENT, " PAUSED ");
	}
	end -= GAP;
	int column = 1;
	char text[64];
	add_to_title(&column, end, STYLE_STRONG, "ioledger top");
	struct utsname system;
	if (COLS >= 80 && uname(&system) == 0)
		add_to_title(&column, MIN(end, column + 24), STYLE_PLAIN, system.nodename);
	snprintf(text, sizeof(text), "over %s",
		 format_duration(length_ns ? length_ns : screen->interval_ns).text);
	add_to_title(&column, end, STYLE_PLAIN, text);
	if (!screen->recording->disks.count)
		add_to_title(&column, end, STYLE_PLAIN, "all disks");
	vector_for_each(disk, &screen->recording->disks)
		add_to_title(&column, end, STYLE_PLAIN, *disk);
}

/* NULL for a key that does nothing. */
static const char *action_of(const struct screen *screen, const struct hint *hint)
{
	if (strcmp(hint->key, "w") == 0 && !screen->other_view)
		return NULL;
	if (strcmp(hint->key, "w") == 0 && screen->view->table == TABLE_IO_WAIT)
		return "I/O";
	return screen->is_paused && strcmp(hint->key, "Space") == 0 ? "Go on" : hint->action;
}

static void draw_hints(const struct screen *screen, int row, const struct hint *hints)
{
	int column = 0;
	draw_blank_row(row, STYLE_BAR);
	for (const struct hint *hint = hints; hint->key; hint++) {
		const char *action = action_of(screen, hint);
		if (!action || COLS < hint->min_columns)
			continue;
		char key[16];
		snprintf(key, sizeof(key), " %s", hint->key);
		column += draw_text(row, column, COLS, STYLE_BAR_KEY, key) + 1;
		column += draw_sentence(row, column, COLS, STYLE_BAR, action) + 1;
	}
}

/* The filter, and the whole of a name that the table may have cut. */
static void draw_status(const struct screen *screen, int row)
{
	int column = 1;
	if (screen->is_typing || *screen->view->filter) {
		column += draw_text(row, column, COLS, STYLE_ACCENT, " Filter ") + 1;
		column += draw_text(row, column, COLS - column - 2, STYLE_STRONG,
				    screen->view->filter);
		if (screen->is_typing) {
			draw_text(row, column, 1, STYLE_CURSOR, " ");
			return;
		}
		column += GAP;
	}
	const struct line *line = lines_at_cursor(&screen->lines);
	if (line && !screen->shows_help && line->node->key.type == CELL_TEXT)
		draw_text(row, column, COLS - column - 1, STYLE_FAINT, line->node->key.text);
}

static void draw_remarks(int *row, const struct remarks *remarks, size_t count, enum style style)
{
	while (count--) {
		draw_blank_row(--*row, style);
		draw_sentence(*row, 1, COLS - 2, style, remarks->list.items[count]);
	}
}

int draw_footer(const struct screen *screen)
{
	int row = LINES;
	if (row > MIN_ROWS_ABOVE + 1)
		draw_hints(screen, --row,
			   screen->shows_help ? help_hints :
			   screen->is_typing  ? typing_hints :
						usual_hints);
	if (row > 2 * MIN_ROWS_ABOVE || screen->is_typing || *screen->view->filter)
		draw_status(screen, --row);
	/* Even the smallest screen shows the first warning. */
	size_t room = MAX((row - MIN_ROWS_ABOVE) / 3, 1);
	size_t warning_count = MIN(screen->warnings.list.count, room);
	draw_remarks(&row, &screen->notes, MIN(screen->notes.list.count, room - warning_count),
		     STYLE_STRONG);
	draw_remarks(&row, &screen->warnings, warning_count, STYLE_WARNING);
	return row;
}
