#include "web/routes.h"

#include "base/text.h"

extern const char *const page_texts[], *const page_texts_names[];

static const struct {
	const char *path;
	route *answer;
	enum {
		READS_EITHER_TABLE,
		READS_DISK_IO,
		CHANGES
	} use;
} routes[] = {
	{ "api/trace", answer_trace },
	{ "api/health", answer_health },
	{ "api/findings", answer_findings },
	{ "api/table", answer_table },
	{ "api/rows", answer_rows },
	{ "api/condition", answer_condition },
	{ "api/graphs", answer_graphs, READS_DISK_IO },
	{ "api/hover", answer_hover, READS_DISK_IO },
	{ "api/copy", answer_copy },
	{ "api/csv", answer_csv },
	{ "api/export", answer_export },
	{ "api/outline", answer_outline, READS_DISK_IO },
	{ "api/outline-rows", answer_outline_rows, READS_DISK_IO },
	{ "api/outline-sheet", answer_outline_sheet, READS_DISK_IO },
	{ "api/flame", answer_flame, READS_DISK_IO },
	{ "api/annotate", answer_annotate, CHANGES },
	{ "api/preset", answer_save_preset, CHANGES },
};

static bool send_page_file(struct exchange *exchange)
{
	const char *name = *exchange->route ? exchange->route : "index.html";
	for (size_t i = 0; page_texts[i]; i++) {
		if (strcmp(name, page_texts_names[i]) != 0)
			continue;
		fputs(page_texts[i], exchange->body);
		exchange->content_type = text_ends_with(name, ".js") ?
						 "text/javascript; charset=utf-8" :
					 text_ends_with(name, ".css") ? "text/css; charset=utf-8" :
									"text/html; charset=utf-8";
		return true;
	}
	return false;
}

struct error *routes_answer(struct session *session, struct exchange *exchange, bool *found)
{
	*found = true;
	for (size_t i = 0; i < ARRAY_SIZE(routes); i++) {
		if (strcmp(exchange->route, routes[i].path) != 0 ||
		    exchange->is_post != (routes[i].use == CHANGES))
			continue;
		AUTO_STATE struct view_state state = { 0 };
		TRY(state_read(exchange, &state));
		if (!trace_tables[state.zoomed.table].has_graphs &&
		    routes[i].use != READS_EITHER_TABLE)
			return error_usage("that is only for disk I/O");
		TRY(session_resume(session));
		struct error *error = routes[i].answer(
			&(struct call){ session, exchange, &state, exchange->body });
		session_pause(session);
		return error;
	}
	*found = !exchange->is_post && send_page_file(exchange);
	return NULL;
}
