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

struct ioledger_error *ioledger_selection_new(struct ioledger_selection **selection)
{
	REQUIRE(selection);
	*selection = calloc(1, sizeof(**selection));
	return public_error(*selection ? NULL : error_no_memory());
}

void ioledger_selection_free(struct ioledger_selection *selection)
{
	if (!selection)
		return;
	selection_free(&selection->core);
	pool_free(&selection->times);
	free(selection);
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

/* The options are numbered as the criteria, and then these. */
enum {
	OPTION_TABLE = CRITERION_COUNT,
	OPTION_FROM,
	OPTION_TO,
	OPTION_WHERE,
	OPTION_COUNT
};

static struct error *apply(struct ioledger_selection *selection, int option, const char *value)
{
	struct selection *core = &selection->core;
	if (option == OPTION_FROM || option == OPTION_TO)
		return pool_keep(&selection->times, value,
				 option == OPTION_FROM ? &core->from : &core->to);
	if (option == OPTION_WHERE)
		return selection_add_condition(core, value);
	if (option != OPTION_TABLE)
		return add_patterns(core, option, value);
	enum table_id table;
	TRY(table_find(value, &table));
	core->table = table;
	return NULL;
}

struct ioledger_error *ioledger_select(struct ioledger_selection *selection, const char *option,
				       const char *value)
{
	static const char *const others[] = { "table", "from", "to", "where" };
	REQUIRE(selection);
	REQUIRE(option);
	REQUIRE(value);
	struct suggestion suggestion = { .typed = option };
	for (int i = 0; i < OPTION_COUNT; i++) {
		const char *name =
			i < OPTION_TABLE ? criterion_options[i] : others[i - OPTION_TABLE];
		if (strcmp(option, name) == 0) {
			struct error *error = apply(selection, i, value);
			return public_error(error ? error_wrap(error, "--%s", option) : NULL);
		}
		suggestion_offer(&suggestion, name);
	}
	return public_error(suggestion_error(
		&suggestion, "option",
		"use table, from, to, process, pid, thread, tid, path, disk, type, cgroup, container, pod, container-path, reason, culprit or where"));
}
