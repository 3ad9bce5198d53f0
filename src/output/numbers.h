/* Numbers as text, for programs and for people. Neither depends on the locale. */
#pragma once

#include "base/rows.h"
#include "base/units.h"

/* Room for any number that the functions below write. They return its end, and add no NUL. */
#define NUMBER_ROOM 48

/* Writes value / 10^decimals, exactly. */
char *put_fixed(char *out, int64_t value, int decimals);
/* A number for programs. Times are seconds and microseconds in CSV, else nanoseconds. */
char *put_plain_number(char *out, const struct cell *cell, enum unit unit, bool in_csv);
struct short_text human_number(struct cell cell, enum unit unit);
/* Any cell, as people read it. The result may lie in `room`, and is not yet safe to show. */
const char *human_cell(const struct cell *cell, const struct field *field, struct short_text *room);
