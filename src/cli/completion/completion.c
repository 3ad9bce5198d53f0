#include "cli/completion/completion.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/memory_file.h"

#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./"

void offer(struct completion *completion, const char *word, const char *description)
{
	if (!word[strspn(word, PLAIN_CHARACTERS)])
		fprintf(completion->candidates, "%s\t%s\n", word, description ? description : "");
}

void complete_list_item(struct completion *completion)
{
	const char *comma = strrchr(completion->typed, ',');
	completion->typed = comma ? comma + 1 : completion->typed;
	completion->kind = "list";
}

static void offer_commands(struct completion *completion)
{
	for (const struct command *const *command = commands; *command; command++) {
		if ((*command)->run)
			offer(completion, (*command)->name, (*command)->summary);
	}
}

static void offer_first_word(struct completion *completion)
{
	if (*completion->typed == '-') {
		offer(completion, "--help", "list the commands");
		offer(completion, "--version", "show the version");
		return;
	}
	offer_commands(completion);
	offer(completion, "help", "Describe a command");
}

static void offer_options(struct completion *completion, const struct command *command)
{
	for (const struct option_group *group = command->groups; group && group->options; group++) {
		for (const struct option_spec *option = group->options; option->name; option++) {
			char word[64];
			snprintf(word, sizeof(word), "--%s", option->name);
			offer(completion, word, option->help);
			if (option->letter)
				offer(completion, (char[]){ '-', option->letter, 0 }, option->help);
		}
	}
	offer(completion, "--help", "describe this command");
}

static void offer_values(struct completion *completion, const struct option_spec *option)
{
	for (const struct choice *choice = option->choices; choice && choice->name; choice++)
		offer(completion, choice->name, choice->meaning);
	if (option->offer)
		option->offer(completion);
}

static void offer_operands(struct completion *completion, const struct command *command)
{
	if (command->offer && (command->max_operands == ANY_NUMBER ||
			       completion->operand_count < command->max_operands))
		command->offer(completion);
}

static void complete_last_word(struct completion *completion, const struct command *command)
{
	const char *word = completion->typed;
	if (*word != '-') {
		offer_operands(completion, command);
		if (!*word && !command->max_operands)
			offer_options(completion, command);
		return;
	}
	const struct option_group *group;
	const struct option_spec *option =
		word_is_option(word) ? option_named(command->groups, word, &group) : NULL;
	if (option && option_attached_value(word)) {
		completion->typed = option_attached_value(word);
		offer_values(completion, option);
	} else {
		offer_options(completion, command);
	}
}

/* Reads the words as options_parse() does, but sets nothing and passes over mistakes. */
static void complete_arguments(struct completion *completion, const struct command *command,
			       char **words)
{
	for (; words[1]; words++) {
		if (strcmp(*words, "--") == 0) {
			completion->is_past_separator = true;
		} else if (completion->is_past_separator || !word_is_option(*words)) {
			if (!completion->operand_count++)
				completion->first_operand = *words;
		} else {
			const struct option_group *group;
			const struct option_spec *option =
				option_named(command->groups, *words, &group);
			const char *value = option_attached_value(*words);
			if (option && !value && option_needs_value(option)) {
				value = *++words;
				if (!words[1]) {
					offer_values(completion, option);
					return;
				}
			}
			if (option && strcmp(option->name, "table") == 0)
				completion->table = value;
		}
	}
	if (completion->is_past_separator)
		offer_operands(completion, command);
	else
		complete_last_word(completion, command);
}

static struct error *run(struct invocation *invocation)
{
	char **words = invocation->operands.words;
	int count = invocation->operands.count;
	AUTO_MEMORY_FILE struct memory_file candidates = { 0 };
	TRY(memory_file_open(&candidates));
	struct completion completion = { words[count - 1], "words", candidates.file };
	if (count == 1)
		offer_first_word(&completion);
	else if (command_named(words[0]))
		complete_arguments(&completion, command_named(words[0]), words + 1);
	else if (count == 2 && strcmp(words[0], "help") == 0)
		offer_commands(&completion);
	AUTO_FREE char *text = NULL;
	TRY(memory_file_take(&candidates, &text));
	printf("%s %td\n%s", completion.kind, completion.typed - words[count - 1], text);
	return NULL;
}

const struct command complete_command = {
	.name = "__complete",
	.summary = "Complete the last word of a command line",
	.operands = "-- WORD...",
	.min_operands = 1,
	.max_operands = ANY_NUMBER,
	.run = run,
};
