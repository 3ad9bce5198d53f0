#include "cli/stack_options.h"

#include "base/suggest.h"
#include "base/text.h"

struct error *option_add_patterns(void *field, const char *value)
{
	char **list = field;
	char *longer = *list ? text_format("%s;%s", *list, value) : strdup(value);
	if (!longer)
		return error_no_memory();
	free(*list);
	*list = longer;
	return NULL;
}

static struct error *add_ready_made(void *field, const char *value)
{
	static const char *const groupings[][2] = {
		{ "modules", GROUP_MODULES },
		{ "module-entries", GROUP_MODULE_ENTRIES },
		{ "my-app", GROUP_JUST_MY_APP },
	};
	struct suggestion suggestion = { .typed = value };
	for (size_t i = 0; i < ARRAY_SIZE(groupings); i++) {
		if (strcmp(value, groupings[i][0]) == 0)
			return option_add_patterns(field, groupings[i][1]);
		suggestion_offer(&suggestion, groupings[i][0]);
	}
	return suggestion_error(&suggestion, "grouping", "use modules, module-entries or my-app");
}

static struct error *set_fold_percent(void *field, const char *value)
{
	TRY(parse_amount(value, true, field));
	return *(double *)field > 100 ?
		       error_usage("%s is more than the whole; give 0 to 100", value) :
		       NULL;
}

static const struct choice grouping_choices[] = {
	{ "modules" },
	{ "module-entries" },
	{ "my-app" },
	{ NULL },
};

#define RULES(member) offsetof(struct stack_rules, member)

const struct option_spec stack_rule_options[] = {
	{ "group-pats", 0, "RULES",
	  "rename by 'PATTERN->NAME;...'; with => a group keeps the frame by which it was entered",
	  option_add_patterns, RULES(group) },
	{ "group", 0, "NAME", "group the frames in a ready-made way", add_ready_made, RULES(group),
	  .choices = grouping_choices },
	{ "exc-pats", 0, "PATTERNS", "drop the stacks with a frame that matches any of these",
	  option_add_patterns, RULES(exclude) },
	{ "fold-pats", 0, "PATTERNS", "give the frames that match to their callers",
	  option_add_patterns, RULES(fold) },
	{ "inc-pats", 0, "PATTERNS", "keep the stacks in which each of these matches a frame",
	  option_add_patterns, RULES(include) },
	{ "fold-pct", 0, "PERCENT", "give names below this share of the total to their callers",
	  set_fold_percent, RULES(fold_percent) },
	{ NULL },
};

void free_stack_rules(struct stack_rules *rules)
{
	free((char *)rules->group);
	free((char *)rules->fold);
	free((char *)rules->include);
	free((char *)rules->exclude);
}
