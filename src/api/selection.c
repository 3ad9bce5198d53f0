#include "api/selection.h"

#include "base/suggest.h"
#include "query/command_line.h"

struct ioledger_selection {
	struct selection core;
	struct pool times; /* the text of `from` and `to` */
};

const struct selection *core_selection(const struct ioledger_selection *selection)
{
	static const struct selection everything;
	return selection ? &selection->core : &everything;
}

static struct error *new_selection(struct ioledger_selection **selection)
{
	REQUIRE(selection);
	*selection = calloc(1, sizeof(**selection));
	return *selection ? NULL : error_no_memory();
}

struct ioledger_error *ioledger_selection_new(struct ioledger_selection **selection)
{
	return public_error(new_selection(selection));
}

void ioledger_selection_free(struct ioledger_selection *selection)
{
	if (!selection)
		return;
	selection_free(&selection->core);
	pool_free(&selection->times);
	free(selection);
}

static struct error *set_table(struct ioledger_selection *selection, const char *value)
{
	enum table_id table;
	TRY(table_find(value, &table));
	selection->core.table = table;
	return NULL;
}

static struct error *set_from(struct ioledger_selection *selection, const char *value)
{
	return pool_keep(&selection->times, value, &selection->core.from);
}

static struct error *set_to(struct ioledger_selection *selection, const char *value)
{
	return pool_keep(&selection->times, value, &selection->core.to);
}

static struct error *add_condition(struct ioledger_selection *selection, const char *value)
{
	return selection_add_condition(&selection->core, value);
}

/* A list that fails half way must leave none of its items. */
static struct error *add_patterns(struct selection *selection, enum criterion criterion,
				  const char *value)
{
	struct patterns *patterns = &selection->patterns[criterion];
	size_t count = patterns->list.count;
	struct error *error = selection_add(selection, criterion, value);
	while (error && patterns->list.count > count)
		free(patterns->list.items[--patterns->list.count]);
	return error;
}

static struct error *blame(struct error *error, const char *option)
{
	return error ? error_wrap(error, "--%s", option) : NULL;
}

static struct error *apply_option(struct ioledger_selection *selection, const char *option,
				  const char *value)
{
	static const struct {
		const char *option;
		struct error *(*apply)(struct ioledger_selection *selection, const char *value);
	} others[] = {
		{ "table", set_table },
		{ "from", set_from },
		{ "to", set_to },
		{ "where", add_condition },
	};
	REQUIRE(selection);
	REQUIRE(option);
	REQUIRE(value);
	struct suggestion suggestion = { .typed = option };
	for (int criterion = 0; criterion < CRITERION_COUNT; criterion++) {
		if (strcmp(option, criterion_options[criterion]) == 0)
			return blame(add_patterns(&selection->core, criterion, value), option);
		suggestion_offer(&suggestion, criterion_options[criterion]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		if (strcmp(option, others[i].option) == 0)
			return blame(others[i].apply(selection, value), option);
		suggestion_offer(&suggestion, others[i].option);
	}
	return suggestion_error(
		&suggestion, "option",
		"use table, from, to, process, pid, path, disk, type, cgroup or where");
}

struct ioledger_error *ioledger_select(struct ioledger_selection *selection, const char *option,
				       const char *value)
{
	return public_error(apply_option(selection, option, value));
}
