#include "web/routes.h"

#include "base/text.h"

extern const char *const page_texts[], *const page_texts_names[];

static const struct route_entry {
	const char *path;
	route *answer;
	bool changes, is_for_disk_io;
} routes[] = {
	{ "api/trace", answer_trace },
	{ "api/health", answer_health },
	{ "api/findings", answer_findings },
	{ "api/table", answer_table },
	{ "api/rows", answer_rows },
	{ "api/filters", answer_filters },
	{ "api/condition", answer_condition },
	{ "api/graphs", answer_graphs },
	{ "api/hover", answer_hover },
	{ "api/copy", answer_copy },
	{ "api/csv", answer_csv },
	{ "api/export", answer_export },
	{ "api/outline", answer_outline, .is_for_disk_io = true },
	{ "api/outline-rows", answer_outline_rows, .is_for_disk_io = true },
	{ "api/outline-sheet", answer_outline_sheet, .is_for_disk_io = true },
	{ "api/flame", answer_flame, .is_for_disk_io = true },
	{ "api/annotate", answer_annotate, .changes = true, .is_for_disk_io = true },
	{ "api/preset", answer_save_preset, .changes = true },
	{ "api/remove-preset", answer_remove_preset, .changes = true },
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

static struct error *run_route(const struct route_entry *entry, struct session *session,
			       struct exchange *exchange)
{
	AUTO_STATE struct view_state state = { 0 };
	TRY(state_read(exchange, &session->dataset->sources.items[0], &state));
	if (entry->is_for_disk_io && state.table != TABLE_DISK_IO)
		return error_usage("that is only for disk I/O");
	return entry->answer(&(struct call){ session, exchange, &state, exchange->body });
}

struct error *routes_answer(struct session *session, struct exchange *exchange, bool *found)
{
	*found = true;
	for (size_t i = 0; i < ARRAY_SIZE(routes); i++) {
		if (strcmp(exchange->route, routes[i].path) != 0 ||
		    exchange->is_post != routes[i].changes)
			continue;
		TRY(session_resume(session));
		struct error *error = run_route(&routes[i], session, exchange);
		session_pause(session);
		return error;
	}
	*found = !exchange->is_post && send_page_file(exchange);
	return NULL;
}
