/* Prints the parts of the man pages that come from the tables, for scdoc. See docs/man/generate. */
#include <ctype.h>

#include "cli/command.h"
#include "query/plan.h"
#include "query/selection.h"

#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

static void put_escaped(const char *text, int length)
{
	for (int i = 0; i < length; i++) {
		/* The second lot mean something only where a line begins. */
		if (strchr("\\*_+", text[i]) || (!i && strchr("#-[]|:;`", text[i])))
			putchar('\\');
		putchar(text[i]);
	}
}

static void put_styled(char style, const char *text, int length)
{
	putchar(style);
	put_escaped(text, length);
	putchar(style);
}

/* Options are bold. */
static void put_prose(const char *text, int length)
{
	for (const char *end = text + length, *option; text < end; text = option + length) {
		option = memmem(text, end - text, "--", 2);
		put_escaped(text, (option ? option : end) - text);
		if (!option)
			return;
		length = strspn(option, "-abcdefghijklmnopqrstuvwxyz");
		put_styled('*', option, length);
	}
}

static void put_sentence(const char *text)
{
	/* A name such as path_tree keeps its spelling. */
	if (islower((unsigned char)*text) && text[strcspn(text, " _,/")] == ' ')
		putchar(toupper((unsigned char)*text++));
	put_prose(text, strlen(text));
	puts(text[strlen(text) - 1] == ':' ? "" : ".");
}

/* What the user fills in is written in capitals, and is underlined. */
static void put_syntax(const char *text)
{
	while (*text) {
		int length = strspn(text, CAPITALS ":|");
		if (length)
			put_styled('_', text, length);
		else
			put_prose(text, length = strcspn(text, CAPITALS));
		text += length;
	}
}

static void put_option(const struct option_spec *option)
{
	putchar('\n');
	if (option->letter)
		printf("*-%c*, ", option->letter);
	printf("*--%s*%s", option->name, option_needs_value(option) ? " " : "");
	put_syntax(option->value_name ? option->value_name : "");
	printf("\n\t");
	put_sentence(describe_option(option).text);
	for (const struct choice *choice = option->choices; choice && choice->name; choice++) {
		if (!choice->meaning)
			continue;
		printf("\n\t");
		put_styled('*', choice->name, strlen(choice->name));
		printf("\n\t\t");
		put_sentence(choice->meaning);
	}
}

static void put_literal(const char *line, int length)
{
	for (int i = 0; i < length; i++)
		printf(line[i] == '\\' ? "\\%c" : "%c", line[i]);
	putchar('\n');
}

/* Lines that are not wrapped stand together in one block. The text ends with a newline. */
static void put_paragraph(const char *line, int length)
{
	static bool in_block;
	if (*line != ' ') {
		putchar('\n');
		put_prose(line, length);
		putchar('\n');
		return;
	}
	if (!in_block)
		puts("\n```");
	int margin = strspn(line, " ");
	put_literal(line + margin, length - margin);
	in_block = line[length] && line[length + 1] == ' ';
	if (!in_block)
		puts("```");
}

static void put_command_page(const struct command *command)
{
	printf("ioledger-%s(1) \"ioledger %s\"\n\n# NAME\n\nioledger-%s - %c%s\n", command->name,
	       IOLEDGER_VERSION, command->name, tolower((unsigned char)*command->summary),
	       command->summary + 1);
	printf("\n# SYNOPSIS\n\n*ioledger %s*", command->name);
	put_syntax(describe_usage(command).text);
	printf("\n\n# DESCRIPTION\n\n");
	put_sentence(command->summary);
	each_paragraph(command, put_paragraph);
	if (command->groups)
		puts("\n# OPTIONS");
	for (const struct option_group *group = command->groups; group && group->options; group++) {
		if (command->groups[1].options)
			printf("\n## %s\n", group->title);
		for (const struct option_spec *option = group->options; option->name; option++)
			put_option(option);
	}
	if (command->examples) {
		puts("\n# EXAMPLES\n\n```");
		each_line(command->examples, put_literal);
		puts("```");
	}
	puts("\n# SEE ALSO\n\n*ioledger*(1), *ioledger-columns*(7)");
}

static void put_commands(void)
{
	for (const struct command *const *command = commands; *command; command++) {
		if (!(*command)->run)
			continue;
		printf("\n*ioledger-%s*(1)\n\t", (*command)->name);
		put_sentence((*command)->summary);
	}
}

static void put_column(const struct column *column)
{
	const struct field *field = &column->field;
	putchar('\n');
	put_styled('*', field->name, strlen(field->name));
	printf("\n\t");
	/* A meaning that begins in lower case begins with a value. */
	put_prose(column->meaning, strlen(column->meaning));
	puts(".++");
	if (column->traits & COLUMN_ONLY_GROUPS)
		printf("No aggregate.");
	else
		printf("Aggregate: %s.", aggregate_name(column->aggregate));
	if (column->traits & COLUMN_NOT_IN_SQL)
		printf(" Not in SQL.");
	else if (*unit_suffix(field->unit, false))
		printf(" SQL: %s%s.", field->name, unit_suffix(field->unit, false));
	if (*unit_suffix(field->unit, true))
		printf(" CSV: %s%s.", field->name, unit_suffix(field->unit, true));
	if (field->wpa_title)
		printf(" WPA: %s.", field->wpa_title);
	putchar('\n');
}

static struct error *put_columns(const char *name)
{
	enum table_id table;
	TRY(table_find(name, &table));
	for (size_t i = 0; column_at(table, i); i++)
		put_column(column_at(table, i));
	return NULL;
}

static struct error *run(struct invocation *invocation)
{
	const char *part = invocation->operands.words[0];
	if (!part) {
		for (const struct command *const *command = commands; *command; command++) {
			if ((*command)->run)
				puts((*command)->name);
		}
	} else if (strcmp(part, "commands") == 0) {
		put_commands();
	} else if (command_named(part)) {
		put_command_page(command_named(part));
	} else {
		return put_columns(part);
	}
	return NULL;
}

const struct command manual_command = {
	.name = "__manual",
	.summary = "Print a part of the manual, or with none, the names of the commands",
	.operands = "[COMMAND | commands | TABLE]",
	.max_operands = 1,
	.run = run,
};
