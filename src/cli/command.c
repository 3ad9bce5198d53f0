#include "cli/command.h"

#include <stdio.h>
#include <string.h>

#include "base/numbers.h"

#define WIDTH 80
#define HELP_INDENT 30
#define CHOICE_INDENT (HELP_INDENT + 2)

const struct command *const commands[] = {
#define COMMAND(name) &name##_command,
#include "cli/commands.def"
#undef COMMAND
	NULL,
};

const struct command *command_named(const char *name)
{
	const struct command *const *command = commands;
	while (*command && strcmp((*command)->name, name) != 0)
		command++;
	return *command;
}

struct usage_text describe_usage(const struct command *command)
{
	struct usage_text usage;
	snprintf(usage.text, sizeof(usage.text), "%s%s%s", command->groups ? " [OPTIONS]" : "",
		 command->operands ? " " : "", command->operands ? command->operands : "");
	return usage;
}

static void append(struct option_text *help, const char *joint, const char *text)
{
	size_t used = strlen(help->text);
	snprintf(help->text + used, sizeof(help->text) - used, "%s%s", joint, text);
}

struct option_text describe_option(const struct option_spec *option)
{
	struct option_text help = { "" };
	append(&help, option->help, option->choices ? ":" : "");
	for (const struct choice *choice = option->choices; choice && choice->name; choice++) {
		const char *joint = choice[1].name ? ", " : " or ";
		if (!choice->meaning)
			append(&help, choice == option->choices ? " " : joint, choice->name);
	}
	return help;
}

void each_line(const char *text, void (*take)(const char *line, int length))
{
	while (text && *text) {
		int length = strcspn(text, "\n");
		take(text, length);
		text += length + (text[length] == '\n');
	}
}

void each_paragraph(const struct command *command, void (*take)(const char *line, int length))
{
	each_line(command->details, take);
	if (command->reads_newest_trace)
		each_line("Without TRACE, it reads the newest ioledger-*.db in this directory.\n",
			  take);
}

/* Up to the end of the text's first line. `column` is how much of this line is printed. */
static void print_wrapped(const char *text, int column, int indent)
{
	for (bool is_first = true; *text && *text != '\n'; is_first = false) {
		int length = strcspn(text, " \n");
		if (column && column + 1 + length > (is_first ? indent - 1 + length : WIDTH)) {
			putchar('\n');
			column = 0;
		}
		column += printf("%*s%.*s", is_first || !column ? indent - column : 1, "", length,
				 text);
		text += length + (text[length] == ' ');
	}
	putchar('\n');
}

static void print_option(const struct option_spec *option)
{
	int column = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
	column += printf("--%s%s%s", option->name, option_needs_value(option) ? " " : "",
			 option->value_name ? option->value_name : "");
	print_wrapped(describe_option(option).text, column, HELP_INDENT);
	int widest = 0;
	for (const struct choice *choice = option->choices; choice && choice->name; choice++)
		widest = MAX(widest, (int)strlen(choice->name));
	for (const struct choice *choice = option->choices; choice && choice->name; choice++) {
		if (choice->meaning)
			print_wrapped(choice->meaning,
				      printf("%*s%s", CHOICE_INDENT, "", choice->name),
				      CHOICE_INDENT + widest + 2);
	}
}

static void print_paragraph(const char *line, int length)
{
	if (*line == ' ') {
		printf("%.*s\n", length, line);
		return;
	}
	putchar('\n');
	print_wrapped(line, 0, 0);
}

static void print_example(const char *line, int length)
{
	printf("  %.*s\n", length, line);
}

void print_help(const struct command *command)
{
	printf("Usage: ioledger %s%s\n\n%s.\n", command->name, describe_usage(command).text,
	       command->summary);
	each_paragraph(command, print_paragraph);
	for (const struct option_group *group = command->groups; group && group->options; group++) {
		printf("\n%s:\n", group->title);
		for (const struct option_spec *option = group->options; option->name; option++)
			print_option(option);
	}
	if (command->examples)
		printf("\nExamples:\n");
	each_line(command->examples, print_example);
}

void print_overview(void)
{
	printf("ioledger records disk I/O, and names the process and file behind it.\n\n"
	       "Usage: ioledger COMMAND [OPTIONS]\n"
	       "       ioledger --help | --version\n\nCommands:\n");
	for (const struct command *const *command = commands; *command; command++)
		printf("  %-10s %s\n", (*command)->name, (*command)->summary);
	printf("\n'ioledger COMMAND --help' describes one. Only recording needs privilege.\n");
}
