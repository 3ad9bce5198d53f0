/* The filters: what each says, in words, and the condition that selected rows make. */
#include "base/text.h"
#include "query/command_line.h"
#include "query/predicate_sql.h"
#include "query/predicate_words.h"
#include "web/choice.h"

/* Linux takes 128 KiB in one argument, and quoting for the shell adds to this. */
#define MAX_CONDITION_BYTES (64 * KIB)

static struct error *words_of(const struct view_filter *filter, char **words)
{
	if (!filter->sql) {
		*words = text_format("Only %s %s", criterion_options[filter->criterion],
				     filter->value);
	} else if (text_ends_with(filter->parameter, "search")) {
		*words = text_format("Names contain %s", filter->value);
	} else {
		AUTO(predicate_free)
		struct predicate *parsed = predicate_parse(filter->origin, filter->sql);
		if (parsed)
			return predicate_in_words(parsed, words);
		*words = strdup(filter->sql);
	}
	return *words ? NULL : error_no_memory();
}

struct error *answer_filters(const struct call *call)
{
	FILE *body = call->body;
	fputs("[", body);
	vector_for_each(filter, &call->state->filters) {
		AUTO_FREE char *words = NULL;
		TRY(words_of(filter, &words));
		put_exact(body, filter > call->state->filters.items ? ",{" : "{", "parameter",
			  filter->parameter);
		put_shown(body, ",", "words", words);
		put_exact(body, ",", "onlyFor",
			  filter->tables == BIT(filter->origin) ?
				  trace_tables[filter->origin].name :
				  NULL);
		fputs("}", body);
	}
	fputs("]", body);
	return NULL;
}

struct error *answer_condition(const struct call *call)
{
	const struct selection *selection = &call->state->zoomed[call->state->table];
	AUTO(predicate_free) struct predicate *condition = NULL;
	AUTO_FREE char *sql = NULL;
	TRY(chosen_condition(call, &condition));
	if (!condition)
		return error_usage(NONE_CHOSEN);
	TRY(predicate_print(selection->table, condition, &sql));
	size_t length = strlen(sql) + (selection->where ? strlen(selection->where) : 0);
	if (length > MAX_CONDITION_BYTES)
		return error_usage(
			"naming those rows takes %s, and filters hold at most %s; select a "
			"group above them, search, or use Filter with a condition",
			format_size((int64_t)length).text, format_size(MAX_CONDITION_BYTES).text);
	put_exact(call->body, "{", "condition", sql);
	fputs("}", call->body);
	return NULL;
}
