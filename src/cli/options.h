/* Options are tables, from which come parsing, --help, the man pages and completion. */
#pragma once

#include <stddef.h>

#include "base/error.h"

struct completion;

struct choice {
	const char *name;    /* NULL ends a list */
	const char *meaning; /* all of a list have one, or none has */
};

struct option_spec {
	const char *name; /* without the dashes; NULL ends a table */
	char letter;
	/* NULL for a switch. One such as "[=MODE]" may be left out, and is never the next word. */
	const char *value_name;
	const char *help; /* with no capital and no full stop */
	/* `field` is `offset` bytes into the group's settings. `value` is NULL if absent. */
	struct error *(*set)(void *field, const char *value);
	size_t offset;
	/* For completion: one of cli/completion/offers.h, or else a list, which ends the help. */
	void (*offer)(struct completion *completion);
	const struct choice *choices;
};

/* A table of options, and where its settings lie within a command's settings. */
struct option_group {
	const char *title;
	const struct option_spec *options; /* NULL ends a list */
	size_t offset;
	void (*release)(void *settings); /* frees what they hold at the end; may be NULL */
};

/* For a command's own file, which calls its settings `struct settings`. */
#define SETTING(member) offsetof(struct settings, member)
/* clang-format off */
#define GROUP(title, options, member, ...) { title, options, SETTING(member), __VA_ARGS__ }
#define GROUPS(...) (const struct option_group[]){ __VA_ARGS__, { NULL } }
/* clang-format on */

MUST_CHECK struct error *option_set_true(void *field, const char *value);     /* bool */
MUST_CHECK struct error *option_set_text(void *field, const char *value);     /* const char * */
MUST_CHECK struct error *option_set_size(void *field, const char *value);     /* int64_t, above 0 */
MUST_CHECK struct error *option_set_duration(void *field, const char *value); /* int64_t, above 0 */
MUST_CHECK struct error *option_set_count(void *field, const char *value);    /* int64_t, above 0 */

/* The position of `value` among the choices. An error names `what` they are, and gives `advice`. */
MUST_CHECK struct error *choice_find(const struct choice *choices, const char *value,
				     const char *what, const char *advice, int *index);

/* What is left of the command line once the options are taken out. */
struct operands {
	char **words; /* ends with NULL */
	int count;
	int before_separator; /* how many came before a "--"; all, if there was none */
};

/* Reorders `words`. Options may stand anywhere before a "--", and are never abbreviated. */
MUST_CHECK struct error *options_parse(const struct option_group *groups, void *settings,
				       char **words, struct operands *operands, bool *wants_help);

/* The option that a word such as -o, -oFILE or --by=path names, or NULL. */
const struct option_spec *option_named(const struct option_group *groups, const char *word,
				       const struct option_group **group);
/* The value within such a word, or NULL. */
const char *option_attached_value(const char *word);
bool option_needs_value(const struct option_spec *option);

static inline bool word_is_option(const char *word)
{
	return word[0] == '-' && word[1];
}
