#include "cli/top/terminal.h"

#include <langinfo.h>
#include <locale.h>
#include <signal.h>
#include <string.h>
#include <term.h>
#include <wchar.h>

#include "base/cleanup.h"
#include "base/memory_file.h"
#include "base/numbers.h"
#include "base/text.h"
#include "output/width.h"

#define ESCAPE_WAIT_MS 50
#define OWN_COLOR (-1)

static const struct {
	short foreground, background;
	attr_t with_color, without_color;
} styles[STYLE_COUNT] = {
	[STYLE_PLAIN] = { OWN_COLOR, OWN_COLOR },
	[STYLE_FAINT] = { OWN_COLOR, OWN_COLOR, A_DIM, A_DIM },
	[STYLE_STRONG] = { OWN_COLOR, OWN_COLOR, A_BOLD, A_BOLD },
	[STYLE_BAR] = { COLOR_BLACK, COLOR_CYAN, A_NORMAL, A_REVERSE },
	[STYLE_BAR_KEY] = { COLOR_BLACK, COLOR_CYAN, A_BOLD, A_REVERSE | A_BOLD },
	[STYLE_ACCENT] = { COLOR_BLACK, COLOR_YELLOW, A_NORMAL, A_BOLD },
	[STYLE_CURSOR] = { OWN_COLOR, OWN_COLOR, A_REVERSE, A_REVERSE },
	[STYLE_WARNING] = { COLOR_WHITE, COLOR_RED, A_BOLD, A_REVERSE | A_BOLD },
};

static SCREEN *curses;
static bool is_utf8, uses_color;

bool terminal_can_show_screen(void)
{
	int status;
	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO) ||
	    setupterm(NULL, STDOUT_FILENO, &status) != OK)
		return false;
	bool moves_cursor = cursor_address;
	del_curterm(cur_term);
	return moves_cursor;
}

static void mask_terminal_signals(int how)
{
	sigset_t signals;
	sigemptyset(&signals);
	sigaddset(&signals, SIGWINCH);
	sigaddset(&signals, SIGTSTP);
	pthread_sigmask(how, &signals, NULL);
}

void terminal_prepare(void)
{
	setlocale(LC_CTYPE, "");
	is_utf8 = strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
	/* It would kill, and leave the terminal as ncurses had set it. */
	signal(SIGQUIT, SIG_IGN);
	mask_terminal_signals(SIG_BLOCK);
}

struct error *terminal_open(void)
{
	if (!(curses = newterm(NULL, stdout, stdin)))
		return error_new("cannot draw on this terminal; use --format table");
	mask_terminal_signals(SIG_UNBLOCK);
	cbreak();
	noecho();
	nodelay(stdscr, true);
	keypad(stdscr, true);
	set_escdelay(ESCAPE_WAIT_MS);
	curs_set(0);
	const char *no_color = getenv("NO_COLOR");
	uses_color = !(no_color && *no_color) && has_colors() && start_color() == OK &&
		     use_default_colors() == OK;
	for (short style = 1; uses_color && style < STYLE_COUNT; style++)
		init_pair(style, styles[style].foreground, styles[style].background);
	return NULL;
}

void terminal_close(void)
{
	endwin();
	delscreen(TAKE(curses));
}

const char *terminal_symbol(enum symbol symbol)
{
	static const char *const symbols[SYMBOL_COUNT][2] = {
		[SYMBOL_CLOSED] = { "+", "▸" },	   [SYMBOL_OPEN] = { "-", "▾" },
		[SYMBOL_ASCENDING] = { "^", "↑" }, [SYMBOL_DESCENDING] = { "v", "↓" },
		[SYMBOL_CUT] = { "~", "…" },
	};
	return symbols[symbol][is_utf8];
}

/* A new string, or NULL. What this locale cannot show is spelt out, as controls are. */
static char *showable(const char *text)
{
	AUTO_FREE char *safe = text_for_terminal(text);
	char *shown = safe ? malloc(4 * strlen(safe) + 1) : NULL, *end = shown;
	if (!shown)
		return NULL;
	for (const char *next = safe; *next;) {
		uint32_t code_point;
		size_t length = utf8_decode(next, strnlen(next, 4), &code_point);
		/* A combining mark at the start would join the cell before. */
		bool can_show =
			code_point < 0x80 || (is_utf8 && wcwidth(code_point) >= (next == safe));
		for (; length--; next++)
			end += sprintf(end, can_show ? "%c" : "\\x%02x", (unsigned char)*next);
	}
	*end = '\0';
	return shown;
}

int shown_width(const char *text)
{
	AUTO_FREE char *shown = showable(text);
	return shown ? text_width(shown) : 0;
}

static void set_style(enum style style)
{
	attrset(uses_color ? styles[style].with_color | COLOR_PAIR(style) :
			     styles[style].without_color);
}

static struct error *cut_to_fit(const char *text, int room, bool at_end, char **cut)
{
	AUTO_FREE char *shown = showable(text);
	AUTO_MEMORY_FILE struct memory_file memory = { 0 };
	if (!shown)
		return error_no_memory();
	TRY(memory_file_open(&memory));
	if (at_end && text_width(shown) > room)
		fprintf(memory.file, "%.*s%s",
			(int)(fitting_end(shown, &(int){ room - 1 }) - shown), shown,
			terminal_symbol(SYMBOL_CUT));
	else
		put_cut(memory.file, shown, room, terminal_symbol(SYMBOL_CUT));
	return memory_file_take(&memory, cut);
}

/* Without memory for a text, the rest of the screen is still worth having. */
static int draw(int row, int column, int room, enum style style, const char *text, bool at_end)
{
	room = MIN(room, COLS - column);
	AUTO_FREE char *cut = NULL;
	if (room > 0 && column >= 0)
		error_free(cut_to_fit(text, room, at_end, &cut));
	if (!cut)
		return 0;
	set_style(style);
	mvaddstr(row, column, cut);
	return text_width(cut);
}

int draw_text(int row, int column, int room, enum style style, const char *text)
{
	return draw(row, column, room, style, text, false);
}

int draw_sentence(int row, int column, int room, enum style style, const char *text)
{
	return draw(row, column, room, style, text, true);
}

void draw_blank_row(int row, enum style style)
{
	set_style(style);
	mvprintw(row, 0, "%*s", COLS, "");
}
