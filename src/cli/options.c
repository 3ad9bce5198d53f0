#include "cli/options.h"

#include <stdio.h>
#include <string.h>

#include "base/suggest.h"
#include "base/text.h"
#include "base/units.h"

struct error *option_set_true(void *field, const char *value)
{
	(void)value;
	*(bool *)field = true;
	return NULL;
}

struct error *option_set_text(void *field, const char *value)
{
	*(const char **)field = value;
	return NULL;
}

static struct error *require_positive(const int64_t *number)
{
	return *number > 0 ? NULL : error_usage("it must be more than 0");
}

struct error *option_set_size(void *field, const char *value)
{
	TRY(parse_size(value, field));
	return require_positive(field);
}

struct error *option_set_duration(void *field, const char *value)
{
	TRY(parse_duration(value, field));
	return require_positive(field);
}

struct error *option_set_count(void *field, const char *value)
{
	return parse_integer(value, 1, INT32_MAX, field);
}

static bool needs_value(const struct option_spec *option)
{
	return option->value_name && !text_starts_with(option->value_name, "[=");
}

/* getopt_long would accept abbreviations, which each new option could turn into errors. */
static struct error *take_option(const struct option_group *groups, void *settings, char ***cursor)
{
	const char *word = **cursor;
	bool is_long = word[1] == '-';
	char name[64];
	int length = is_long ? (int)strcspn(word, "=") : 2;
	snprintf(name, sizeof(name), "%.*s", length, word);
	const char *value = word[length] ? word + length + is_long : NULL;

	struct suggestion suggestion = { .typed = name + 1 + is_long };
	for (const struct option_group *group = groups; group && group->options; group++) {
		for (const struct option_spec *option = group->options; option->name; option++) {
			suggestion_offer(&suggestion, option->name);
			if (is_long ? strcmp(name + 2, option->name) != 0 :
				      name[1] != option->letter)
				continue;
			if (value && !option->value_name)
				return error_usage("%s takes no value", name);
			if (!value && needs_value(option) && !(value = *++*cursor))
				return error_usage("%s needs a value: %s", name,
						   option->value_name);
			struct error *error = option->set(
				(char *)settings + group->offset + option->offset, value);
			return error ? error_wrap(error, "%s", name) : NULL;
		}
	}
	if (is_long && suggestion.best)
		return error_usage("unknown option '%s'; did you mean '--%s'?", name,
				   suggestion.best);
	return error_usage("unknown option '%s'; --help lists the options", name);
}

struct error *options_parse(const struct option_group *groups, void *settings, char **words,
			    struct operands *operands, bool *wants_help)
{
	*operands = (struct operands){ .words = words, .before_separator = -1 };
	for (char **cursor = words; *cursor; cursor++) {
		const char *word = *cursor;
		if (operands->before_separator >= 0 || word[0] != '-' || !word[1])
			words[operands->count++] = *cursor;
		else if (strcmp(word, "--") == 0)
			operands->before_separator = operands->count;
		else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0)
			*wants_help = true;
		else
			TRY(take_option(groups, settings, &cursor));
	}
	words[operands->count] = NULL;
	if (operands->before_separator < 0)
		operands->before_separator = operands->count;
	return NULL;
}

#define HELP_INDENT 28
#define HELP_WIDTH 80

static void print_wrapped(const char *text, int column)
{
	while (*text) {
		int length = strcspn(text, " ");
		if (column >= HELP_INDENT && column + 1 + length > HELP_WIDTH) {
			putchar('\n');
			column = 0;
		}
		column += printf("%*s%.*s", column < HELP_INDENT ? HELP_INDENT - column : 1, "",
				 length, text);
		text += length + (text[length] == ' ');
	}
	putchar('\n');
}

void options_print_help(const struct option_group *groups)
{
	for (const struct option_group *group = groups; group && group->options; group++) {
		printf("\n%s:\n", group->title);
		for (const struct option_spec *option = group->options; option->name; option++) {
			int column = option->letter ? printf("  -%c, ", option->letter) :
						      printf("      ");
			column += printf("--%s%s%s", option->name, needs_value(option) ? " " : "",
					 option->value_name ? option->value_name : "");
			print_wrapped(option->help, column);
		}
	}
}
