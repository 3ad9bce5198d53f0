/* The commands and their --help. Each is defined in its own file, and named in commands.def. */
#pragma once

#include "cli/options.h"

struct invocation {
	void *settings; /* zeroed, then filled by the options */
	struct operands operands;
	int exit_status; /* used if the command returns no error */
};

#define ANY_NUMBER (-1)

struct command {
	const char *name;
	const char *summary;
	const char *operands; /* as shown in the usage line */
	int min_operands, max_operands;
	void (*offer)(struct completion *completion); /* completes an operand; may be NULL */
	bool reads_newest_trace; /* if none is named, which the help then says */
	/* A paragraph to a line, wrapped unless it begins with a space. May be NULL. */
	const char *details;
	const char *examples; /* lines of at most 68 columns; may be NULL */
	const struct option_group *groups;
	size_t settings_size;
	struct error *(*run)(struct invocation *invocation); /* NULL if this build lacks it */
};

#define COMMAND(name) extern const struct command name##_command;
#include "cli/commands.def"
#undef COMMAND

/* Those of commands.def, then NULL. */
extern const struct command *const commands[];
const struct command *command_named(const char *name); /* or NULL */

/* For the shell scripts and the build. No help lists them, and they may change. */
extern const struct command complete_command, manual_command;

/* --help, and the wording that it shares with the man pages. */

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
/* The same for the command's details. */
void each_paragraph(const struct command *command, void (*take)(const char *line, int length));
