/* What each key does, and the page that says so. */
#include "cli/top/screen.h"
#include "cli/top/terminal.h"

#define ESCAPE 27
#define DELETE 127
#define CONTROL(letter) ((letter)&0x1f)
#define HELP_KEYS_WIDTH 16

static const char *const help[][2] = {
	{ "w", "Switch between disk I/O and the waits of threads" },
	{ "p f c d t", "Group by process, file tree, cgroup, disk, or type or reason" },
	{ "n o", "Group by container name, or by pod" },
	{ "b", "Group waits by the culprit behind them" },
	{ "g Tab", "Go to the next grouping" },
	{ "Up Down", "Move; also j, k, PgUp, PgDn, Home and End" },
	{ "Enter", "Open or close a row; also Right and Left" },
	{ "+ -", "Open all rows, or close all" },
	{ "a", "Show all rows of each group, or only the first few" },
	{ "< >", "Sort by the column to the left, or to the right" },
	{ "r", "Reverse the order" },
	{ "/", "Count only rows with this text in a name; Esc clears it" },
	{ "Space", "Pause on this interval; the other keys still work" },
	{ "q", "Quit" },
	{ "", "" },
	{ "Busy", "Share of the interval that the disk spent on this I/O" },
	{ "Lat", "Latency, from being queued on the disk to completion" },
};

void draw_help(int first_row, int end_row)
{
	int row = first_row + (end_row - first_row > (int)ARRAY_SIZE(help));
	for (size_t i = 0; i < ARRAY_SIZE(help) && row < end_row; i++, row++) {
		draw_text(row, 2, COLS, STYLE_STRONG, help[i][0]);
		draw_sentence(row, MIN(HELP_KEYS_WIDTH, MAX(COLS / 5, 12)), COLS, STYLE_PLAIN,
			      help[i][1]);
	}
}

static bool is_enter(int key)
{
	return key == '\n' || key == '\r' || key == KEY_ENTER;
}

/* Keys come as bytes, so a character of UTF-8 is several. */
static void edit_filter(struct screen *screen, int key)
{
	char *filter = screen->view->filter;
	size_t length = strlen(filter);
	screen->is_typing = key != ESCAPE && !is_enter(key);
	if (key == ESCAPE || key == CONTROL('u')) {
		length = 0;
	} else if (key == KEY_BACKSPACE || key == DELETE || key == CONTROL('h')) {
		while (length && (filter[--length] & 0xc0) == 0x80)
			continue;
	} else if (key >= ' ' && key <= UCHAR_MAX && length + 1 < sizeof(screen->view->filter)) {
		filter[length++] = (char)key;
	}
	filter[length] = '\0';
	screen->needs_pivot = true;
}

static void go_to_top(struct screen *screen)
{
	lines_move_cursor(&screen->lines, INT32_MIN);
}

static void step_sort(struct screen *screen, int step)
{
	const struct plan *plan = &screen->pivot->plan;
	bool descending;
	int column = sorted_column(plan, &descending);
	if (!step && column == NO_COLUMN)
		return;
	/* The names are one more stop on the way round. */
	int stops = (int)plan->shown_count + 1;
	column = (MAX(column, NAME_COLUMN) + 1 + step + stops) % stops - 1;
	view_state_sort_by(screen->view, plan, column,
			   step ? column != NAME_COLUMN &&
					   plan->measures.items[column].field.unit != UNIT_TEXT :
				  !descending);
}

/* Returns whether the key was one that arranges the table. */
static bool arrange(struct screen *screen, int key)
{
	struct view_state *view = screen->view;
	if (view_state_group_by_key(view, key))
		return true;
	if (key == 'w' && screen->other_view)
		screen->view = TAKE_VALUE(screen->other_view, view);
	else if (key == 'g' || key == '\t')
		view_state_next_grouping(view);
	else if (screen->pivot && (key == '<' || key == ','))
		step_sort(screen, -1);
	else if (screen->pivot && (key == '>' || key == '.'))
		step_sort(screen, 1);
	else if (screen->pivot && key == 'r')
		step_sort(screen, 0);
	else if (key == ESCAPE && *view->filter)
		*view->filter = '\0';
	else
		return false;
	return true;
}

static struct error *fold(struct screen *screen, int key)
{
	const struct line *line = lines_at_cursor(&screen->lines);
	bool closes = key == KEY_LEFT || (line && line->is_open && key != KEY_RIGHT);
	if (!line)
		return NULL;
	if (closes && !line->is_open)
		lines_move_to_parent(&screen->lines);
	else if (line->node->rest_count)
		screen->view->shows_all = screen->needs_pivot = true;
	else
		return lines_set_open(&screen->lines, line, !closes);
	return NULL;
}

static int64_t distance_of(const struct screen *screen, int key)
{
	switch (key) {
	case KEY_UP:
	case 'k':
		return -1;
	case KEY_DOWN:
	case 'j':
		return 1;
	case KEY_PPAGE:
		return -screen->page_rows;
	case KEY_NPAGE:
		return screen->page_rows;
	case KEY_HOME:
		return INT32_MIN;
	case KEY_END:
		return INT32_MAX;
	default:
		return 0;
	}
}

struct error *take_key(struct screen *screen, int key)
{
	if (key == KEY_RESIZE || TAKE_VALUE(screen->shows_help, false))
		return NULL;
	if (key == CONTROL('l')) {
		clearok(curscr, true);
	} else if (screen->is_typing) {
		edit_filter(screen, key);
	} else if (arrange(screen, key)) {
		screen->needs_pivot = true;
		go_to_top(screen);
	} else if (distance_of(screen, key)) {
		lines_move_cursor(&screen->lines, distance_of(screen, key));
	} else if (is_enter(key) || key == KEY_LEFT || key == KEY_RIGHT) {
		return fold(screen, key);
	} else if (key == '+' || key == '=' || key == '-') {
		lines_set_folding(&screen->lines,
				  key == '-' ? FOLDING_ALL_CLOSED : FOLDING_ALL_OPEN);
	} else if (key == 'a') {
		screen->view->shows_all ^= true;
		screen->needs_pivot = true;
	} else if (key == '/') {
		screen->is_typing = true;
		go_to_top(screen);
	} else {
		screen->is_paused ^= key == ' ';
		screen->shows_help = key == '?' || key == 'h' || key == KEY_F(1);
		screen->must_quit = key == 'q' || key == KEY_F(10);
	}
	return NULL;
}
