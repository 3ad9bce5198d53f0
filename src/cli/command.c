#include "cli/command.h"

#include <stdio.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/suggest.h"
#include "cli/help.h"

const struct command *const commands[] = {
#define COMMAND(name) &name##_command,
#include "cli/commands.def"
#undef COMMAND
	NULL,
};

static const struct command *const hidden_commands[] = { &complete_command, &manual_command, NULL };

static const struct command *find_among(const struct command *const *list, const char *name)
{
	while (*list && strcmp((*list)->name, name) != 0)
		list++;
	return *list;
}

const struct command *command_named(const char *name)
{
	return find_among(commands, name);
}

static struct error *unknown_command(const char *name)
{
	if (word_is_option(name))
		return error_usage("'%s' is not a command, and options come after one; "
				   "'ioledger --help' lists the commands",
				   name);
	struct suggestion suggestion = { .typed = name };
	suggestion_offer(&suggestion, "help");
	suggestion_offer(&suggestion, "--version");
	for (const struct command *const *command = commands; *command; command++)
		suggestion_offer(&suggestion, (*command)->name);
	return suggestion_error(&suggestion, "command", "'ioledger --help' lists the commands");
}

static struct error *parse_and_run(const struct command *command, char **words,
				   struct invocation *invocation)
{
	bool wants_help = false;
	const struct operands *operands = &invocation->operands;
	TRY(options_parse(command->groups, invocation->settings, words, &invocation->operands,
			  &wants_help));
	if (wants_help) {
		print_help(command);
		return NULL;
	}
	if (operands->count < command->min_operands)
		return error_usage("an argument is missing; the usage is: ioledger %s %s",
				   command->name, command->operands);
	if (command->max_operands != ANY_NUMBER && operands->count > command->max_operands)
		return error_usage("unexpected argument '%s'; see 'ioledger %s --help'",
				   operands->words[command->max_operands], command->name);
	return command->run(invocation);
}

static bool is_help(const char *word)
{
	return !strcmp(word, "--help") || !strcmp(word, "-h") || !strcmp(word, "help");
}

struct error *command_dispatch(char **words, int *exit_status)
{
	*exit_status = 0;
	if (!words[0])
		return error_usage("name a command; 'ioledger --help' lists them");
	if (strcmp(words[0], "--version") == 0) {
		printf("ioledger %s\n", IOLEDGER_VERSION);
		return NULL;
	}
	bool asks_help = is_help(words[0]);
	if (asks_help && (!words[1] || is_help(words[1]))) {
		print_overview();
		return NULL;
	}
	const struct command *command = command_named(words[asks_help]);
	if (!command && !(command = find_among(hidden_commands, words[0])))
		return unknown_command(words[asks_help]);
	if (!command->run)
		return error_new("this build cannot record, so it has no '%s'; it was made with "
				 "-Drecorder=false, for analysis only",
				 command->name);
	if (asks_help) {
		print_help(command);
		return NULL;
	}
	AUTO_FREE void *settings = calloc(1, command->settings_size + 1);
	if (!settings)
		return error_no_memory();
	struct invocation invocation = { .settings = settings };
	struct error *error = parse_and_run(command, words + 1, &invocation);
	if (command->free_settings)
		command->free_settings(settings);
	*exit_status = invocation.exit_status;
	return error;
}
