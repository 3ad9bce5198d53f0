/* A command is one of these, defined in its own file and named in commands.def. */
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
	/* Paragraphs, one to a line. A line that begins with a space is not wrapped. May be NULL.
	 */
	const char *details;
	const char *examples; /* lines of at most 68 columns; may be NULL */
	const struct option_group *groups;
	size_t settings_size;
	struct error *(*run)(struct invocation *invocation); /* NULL if this build lacks it */
	void (*free_settings)(void *settings);		     /* may be NULL */
};

#define COMMAND(name) extern const struct command name##_command;
#include "cli/commands.def"
#undef COMMAND

/* Those of commands.def, then NULL. */
extern const struct command *const commands[];
const struct command *command_named(const char *name); /* or NULL */

/* For the shell scripts and the build. No help lists them, and they may change. */
extern const struct command complete_command, manual_command;

/* Runs the command that `words` names. *exit_status is set unless there is an error. */
MUST_CHECK struct error *command_dispatch(char **words, int *exit_status);
