/* Finds the command that was named, parses its options, runs it and reports its error. */
#include <errno.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/draft.h"
#include "base/suggest.h"
#include "cli/command.h"
#include "cli/messages.h"
#include "cli/progress_line.h"
#include "cli/signals.h"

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

/* Runs the command that `words` names. */
static struct error *dispatch(char **words, int *exit_status)
{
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
	if (strcmp(words[0], complete_command.name) == 0)
		command = &complete_command;
	if (strcmp(words[0], manual_command.name) == 0)
		command = &manual_command;
	if (!command)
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
	for (const struct option_group *group = command->groups; group && group->options; group++) {
		if (group->release)
			group->release((char *)settings + group->offset);
	}
	*exit_status = invocation.exit_status;
	return error;
}

static struct error *flush_results(void)
{
	if (fflush(stdout) != 0)
		return error_system(errno, "cannot write the output");
	return ferror(stdout) ? error_new("cannot write the output") : NULL;
}

int main(int argc, char **argv)
{
	draft_watcher = remove_on_signal;
	int exit_status = 0;
	struct error *error = dispatch(argv + (argc > 0), &exit_status);
	progress_line_stop();
	error = error_first(error, flush_results());
	if (error) {
		say_error(error);
		exit_status = error->kind == ERROR_USAGE ? 2 : 1;
		error_free(error);
	}
	return exit_status;
}
