#include "cli/command.h"

#include <stdio.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/suggest.h"

static const struct command *const commands[] = {
#define COMMAND(name) &name##_command,
#include "cli/commands.def"
#undef COMMAND
	NULL,
};

static void print_overview(void)
{
	printf("ioledger records disk I/O, and names the process and file behind it.\n\n"
	       "Usage: ioledger COMMAND [OPTIONS]\n\nCommands:\n");
	for (const struct command *const *command = commands; *command; command++)
		printf("  %-10s %s\n", (*command)->name, (*command)->summary);
	printf("\n'ioledger COMMAND --help' describes one. Only recording needs privilege.\n");
}

static void print_help(const struct command *command)
{
	printf("Usage: ioledger %s%s%s%s\n\n%s.\n", command->name,
	       command->groups ? " [OPTIONS]" : "", command->operands ? " " : "",
	       command->operands ? command->operands : "", command->summary);
	options_print_help(command->groups);
	if (command->details)
		printf("\n%s", command->details);
}

static const struct command *find_command(struct suggestion *suggestion)
{
	for (const struct command *const *command = commands; *command; command++) {
		if (strcmp(suggestion->typed, (*command)->name) == 0)
			return *command;
		suggestion_offer(suggestion, (*command)->name);
	}
	return NULL;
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
	if (operands->count < command->least_operands)
		return error_usage("something is missing; the usage is: ioledger %s %s",
				   command->name, command->operands);
	if (command->most_operands != ANY_NUMBER && operands->count > command->most_operands)
		return error_usage("unexpected argument '%s'; see 'ioledger %s --help'",
				   operands->words[command->most_operands], command->name);
	return command->run(invocation);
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
	bool asks_help =
		!strcmp(words[0], "--help") || !strcmp(words[0], "-h") || !strcmp(words[0], "help");
	if (asks_help && !words[1]) {
		print_overview();
		return NULL;
	}
	struct suggestion suggestion = { .typed = words[asks_help] };
	const struct command *command = find_command(&suggestion);
	if (!command)
		return suggestion_error(&suggestion, "command",
					"'ioledger --help' lists the commands");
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
