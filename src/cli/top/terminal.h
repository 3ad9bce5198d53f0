/* The terminal under ncurses. All text goes through here, so that no name can steer it. */
#pragma once

#define NCURSES_NOMACROS /* which take such names as move and timeout */
#include <curses.h>

#include "base/error.h"

enum style {
	STYLE_PLAIN,
	STYLE_FAINT,
	STYLE_STRONG,
	STYLE_BAR,
	STYLE_BAR_KEY,
	STYLE_ACCENT,
	STYLE_CURSOR,
	STYLE_WARNING,
	STYLE_COUNT,
};

enum symbol {
	SYMBOL_CLOSED,
	SYMBOL_OPEN,
	SYMBOL_ASCENDING,
	SYMBOL_DESCENDING,
	SYMBOL_CUT,
	SYMBOL_COUNT,
};

/* Whether input and output are a terminal that can move its cursor. */
bool terminal_can_show_screen(void);
/* Call before any thread is started, so that the terminal's signals come to this one. */
void terminal_prepare(void);
MUST_CHECK struct error *terminal_open(void);
void terminal_close(void);

/* One column wide. */
const char *terminal_symbol(enum symbol symbol);
/* The columns that draw_text() would need. */
int shown_width(const char *text);
/* Takes any bytes, and cuts them to `room` columns from the middle. Returns the columns used. */
int draw_text(int row, int column, int room, enum style style, const char *text);
/* The same, but cuts the end off. */
int draw_sentence(int row, int column, int room, enum style style, const char *text);
void draw_blank_row(int row, enum style style);
