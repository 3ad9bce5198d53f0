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

struct error *choice_find(const struct choice *choices, const char *value, const char *what,
			  const char *advice, int *index)
{
	struct suggestion suggestion = { .typed = value };
	for (*index = 0; choices[*index].name; ++*index) {
		if (strcmp(value, choices[*index].name) == 0)
			return NULL;
		suggestion_offer(&suggestion, choices[*index].name);
	}
	return suggestion_error(&suggestion, what, advice);
}

bool option_needs_value(const struct option_spec *option)
{
	return option->value_name && !text_starts_with(option->value_name, "[=");
}

/* With its dashes. */
static size_t name_length(const char *word)
{
	return word[1] == '-' ? strcspn(word, "=") : 2;
}

const char *option_attached_value(const char *word)
{
	const char *rest = word + name_length(word);
	return *rest ? rest + (word[1] == '-') : NULL;
}

/* getopt_long would accept abbreviations, which each new option could turn into errors. */
static bool names(const char *word, const struct option_spec *option)
{
	if (word[1] != '-')
		return word[1] == option->letter;
	return name_length(word) == 2 + strlen(option->name) &&
	       text_starts_with(word + 2, option->name);
}

const struct option_spec *option_named(const struct option_group *groups, const char *word,
				       const struct option_group **group)
{
	for (const struct option_group *next = groups; next && next->options; next++) {
		for (const struct option_spec *option = next->options; option->name; option++) {
			*group = next;
			if (names(word, option))
				return option;
		}
	}
	return NULL;
}

static struct error *unknown_option(const struct option_group *groups, const char *name)
{
	if (strcmp(name, "--help") == 0)
		return error_usage("--help takes no value");
	struct suggestion suggestion = { .typed = name + 2 };
	suggestion_offer(&suggestion, "help");
	for (const struct option_group *group = groups; group && group->options; group++) {
		for (const struct option_spec *option = group->options; option->name; option++)
			suggestion_offer(&suggestion, option->name);
	}
	if (name[1] == '-' && suggestion.best)
		return error_usage("unknown option '%s'; did you mean '--%s'?", name,
				   suggestion.best);
	return error_usage("unknown option '%s'; --help lists the options", name);
}

static struct error *take_option(const struct option_group *groups, void *settings, char ***cursor)
{
	const char *word = **cursor, *value = option_attached_value(word);
	char name[64];
	snprintf(name, sizeof(name), "%.*s", (int)name_length(word), word);
	const struct option_group *group;
	const struct option_spec *option = option_named(groups, word, &group);
	if (!option)
		return unknown_option(groups, name);
	if (value && !option->value_name)
		return error_usage("%s takes no value", name);
	if (!value && option_needs_value(option) && !(value = *++*cursor))
		return error_usage("%s needs a value: %s", name, option->value_name);
	struct error *error = option->set((char *)settings + group->offset + option->offset, value);
	return error ? error_wrap(error, "%s", name) : NULL;
}

struct error *options_parse(const struct option_group *groups, void *settings, char **words,
			    struct operands *operands, bool *wants_help)
{
	*operands = (struct operands){ .words = words, .before_separator = -1 };
	for (char **cursor = words; *cursor; cursor++) {
		const char *word = *cursor;
		if (operands->before_separator >= 0 || !word_is_option(word))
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
