/* Reads text line by line, with any line ending, and counts the lines that are passed over. */
#pragma once

#include "import/job.h"

#define LONGEST_LINE_BYTES MIB

struct lines {
	struct job *job;
	struct input *input;
	char *text;	    /* the current line, which may be written to; NULL at the end */
	const char *ending; /* "" for a last line that has none, and so may be cut short */
	int64_t number;
	int64_t error_line; /* the line that an error is about; 0 for the file as a whole */
};

MUST_CHECK struct error *lines_next(struct lines *lines);
/* Skips blank lines and comments, and takes colours and no-break spaces out of the line. */
MUST_CHECK struct error *lines_next_content(struct lines *lines);
/* Counts the current line as not understood, unless it is a tool's banner or report of loss. */
void lines_pass_over(struct lines *lines);
/* The same for an event that is not disk I/O, whose text could say anything. */
void lines_pass_over_event(struct lines *lines);
/* Makes the current line's first `length` bytes the start of the next line. */
void lines_carry_over(struct lines *lines, size_t length);
/* For a line that could not be read: gives `error` back, unless it is a last line cut short. */
MUST_CHECK struct error *lines_skip_if_cut(struct lines *lines, struct error *error);
#define lines_malformed(lines, ...) lines_skip_if_cut(lines, error_new(__VA_ARGS__))
/* Calls `read` with the current line and each later one that has content. */
MUST_CHECK struct error *lines_read_each(struct lines *lines,
					 struct error *(*read)(struct lines *lines, void *state),
					 void *state);
