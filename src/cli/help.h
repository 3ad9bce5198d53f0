/* --help, and the wording that it shares with the man pages. */
#pragma once

#include "cli/command.h"

void print_overview(void);
void print_help(const struct command *command);

/* " [OPTIONS] TRACE": what follows the command's name in its usage. */
struct usage_text {
	char text[96];
};
struct usage_text describe_usage(const struct command *command);

/* An option's help. Choices that have no meanings end it, as "a, b or c". */
struct option_text {
	char text[512];
};
struct option_text describe_option(const struct option_spec *option);

/* Calls `take` with each line of `text`, which may be NULL. */
void each_line(const char *text, void (*take)(const char *line, int length));
