/* What the page can save. A change that would lose something is first answered with a question. */
#include "base/text.h"
#include "query/annotate.h"
#include "query/presets.h"
#include "web/choice.h"

static bool is_confirmed(const struct call *call)
{
	return exchange_text(call->exchange, "confirmed");
}

/* Takes over the text. */
static struct error *ask(const struct call *call, char *text)
{
	AUTO_FREE char *question = text;
	if (!question)
		return error_no_memory();
	put_shown(call->body, "{", "question", question);
	fputs("}", call->body);
	return NULL;
}

/* The I/Os whose annotation would give way to `text`. */
static struct error *count_replaced(struct dataset *dataset, struct selection selection,
				    const char *text, int64_t *count)
{
	const struct column *column = column_named(TABLE_DISK_IO, "annotation");
	AUTO(predicate_free) struct predicate *subset = NULL;
	TRY(predicate_copy(selection.subset, &subset));
	TRY(predicate_add(&subset, TEST_AND,
			  predicate_text(column, TEST_UNEQUAL, text ? text : "")));
	selection.subset = subset;
	return pivot_count(dataset, &selection, "requests", count);
}

struct error *answer_annotate(const struct call *call)
{
	struct session *session = call->session;
	const char *text = exchange_text(call->exchange, "text");
	AUTO(predicate_free) struct predicate *condition = NULL;
	struct selection selection = call->state->picked;
	int64_t count;
	TRY(chosen_condition(call, &condition));
	if (!condition)
		return error_usage(NONE_CHOSEN);
	selection.subset = condition;
	TRY(count_replaced(session->dataset, selection, text, &count));
	if (!count && !text)
		return error_usage("none of these I/Os has an annotation");
	if (count && !is_confirmed(call))
		return ask(call,
			   text_format("%s the annotation%s of %s I/O%s? This cannot be undone.",
				       text ? "Replace" : "Remove", count == 1 ? "" : "s",
				       format_count(count).text, count == 1 ? "" : "s"));

	session_close_trace(session);
	AUTO(dataset_close) struct dataset *dataset = NULL;
	int64_t selected_count;
	TRY(dataset_open(&session->path, 1, true, &dataset));
	TRY(annotate_selection(dataset, &selection, text, &selected_count));
	put_exact(call->body, "{", "count", format_count(text ? selected_count : count).text);
	fputs("}", call->body);
	return NULL;
}

static const char *preset_name(const struct call *call)
{
	const char *name = exchange_text(call->exchange, "name");
	return name ? name : "";
}

struct error *answer_save_preset(const struct call *call)
{
	const char *name = preset_name(call);
	bool exists;
	TRY(preset_is_saved(name, &exists));
	if (exists && !is_confirmed(call))
		return ask(call, text_format("Replace the saved preset %s?", name));
	TRY(preset_save(&(struct preset){ name, NULL, command_arrangement(call->state),
					  call->state->table }));
	fputs("{}", call->body);
	return NULL;
}

struct error *answer_remove_preset(const struct call *call)
{
	if (!is_confirmed(call))
		return ask(call, text_format("Remove the saved preset %s?", preset_name(call)));
	TRY(preset_remove(preset_name(call)));
	fputs("{}", call->body);
	return NULL;
}
