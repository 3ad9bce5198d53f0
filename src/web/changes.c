/* The two things that the page can save. */
#include "query/annotate.h"
#include "query/presets.h"
#include "web/routes.h"
#include "web/row_ids.h"

struct error *answer_annotate(const struct call *call)
{
	struct session *session = call->session;
	const char *paths = exchange_text(call->exchange, "select");
	const struct pivot *pivot;
	AUTO(predicate_free) struct predicate *condition = NULL;
	struct selection selection = call->state->picked;
	TRY(table_pivot(call, ALL_LEVELS, &pivot));
	TRY(rows_condition(session->dataset, pivot, paths, &condition));
	if (!condition)
		return error_usage("select the rows to annotate first");
	selection.subset = condition;

	session_close_trace(session);
	AUTO(dataset_close) struct dataset *dataset = NULL;
	int64_t count;
	TRY(dataset_open(&session->path, 1, true, &dataset));
	TRY(annotate_selection(dataset, &selection, exchange_text(call->exchange, "text"), &count));
	put_exact(call->body, "{", "count", format_count(count).text);
	fputs("}", call->body);
	return NULL;
}

struct error *answer_save_preset(const struct call *call)
{
	const char *name = exchange_text(call->exchange, "name");
	TRY(preset_save(
		&(struct preset){ name ? name : "", .arrangement = call->state->arrangement }));
	fputs("{}", call->body);
	return NULL;
}
