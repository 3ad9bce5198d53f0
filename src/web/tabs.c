/* Stacks and comparisons, answered in the same form as the table. */
#include "analysis/flame_graph.h"
#include "base/memory_file.h"
#include "output/markup.h"
#include "output/sheet.h"
#include "web/analysis.h"
#include "web/routes.h"
#include "web/row_ids.h"

static struct error *read_analysis(const struct call *call, struct analysis *analysis)
{
	return analysis_read(call->exchange, call->session->path, call->session->base_path,
			     &call->state->picked, analysis);
}

static struct error *make_outline(const struct call *call)
{
	struct session *session = call->session;
	AUTO_ANALYSIS struct analysis analysis = { 0 };
	TRY(read_analysis(call, &analysis));
	if (session->tab.command && strcmp(session->tab.command, analysis.command) == 0)
		return NULL;
	session_forget_tab(session);
	TRY(analysis_run(&analysis, session->dataset));
	struct row_sink sink = outline_sink(&session->tab.outline);
	TRY(analysis_emit(&analysis, true, &sink));
	session->tab.command = TAKE(analysis.command);
	session->tab.notes = TAKE_VALUE(analysis.notes, (struct remarks){ 0 });
	return NULL;
}

static void put_figures(FILE *body, const struct outline *outline, size_t row)
{
	fputs(",\"cells\":[", body);
	for (size_t i = 1; i < outline->fields.count; i++) {
		fputs(i > 1 ? "," : "", body);
		put_shown_string(body, outline_cells(outline, row)[i]);
	}
	fputs("]", body);
}

struct error *answer_outline(const struct call *call)
{
	TRY(make_outline(call));
	const struct outline *outline = &call->session->tab.outline;
	FILE *body = call->body;
	put_exact(body, "{", "command", call->session->tab.command);
	put_remarks(body, "notes", &call->session->tab.notes);
	vector_for_each(field, &outline->fields) {
		static const char *const openings[] = { ",\"levels\":[{", "}],\"measures\":[{",
							"},{" };
		put_exact(body, openings[MIN(field - outline->fields.items, 2)], "spec",
			  field->name);
		put_exact(body, ",", "title", field->title);
		fprintf(body, ",\"isText\":%s", field->unit == UNIT_TEXT ? "true" : "false");
	}
	fputs("}]", body);
	put_figures(body, outline, outline->rows.count - 1);
	fputs("}", body);
	return NULL;
}

/* A lone callee leaves nothing to choose, so it opens with its caller. */
struct error *answer_outline_rows(const struct call *call)
{
	struct page_range range;
	TRY(read_page_range(call->exchange, &range));
	TRY(make_outline(call));
	const struct outline *outline = &call->session->tab.outline;
	size_t first, end;
	int64_t total = 0;
	outline_find_children(outline, range.parent, &first, &end);
	fputs("{\"rows\":[", call->body);
	for (size_t at = first; at < end; at = outline->rows.items[at].end, total++) {
		const struct outline_row *row = &outline->rows.items[at];
		if (total < range.first || total >= range.first + range.count)
			continue;
		put_exact(call->body, total > range.first ? ",{" : "{", "id",
			  row_id(row->hash).text);
		put_shown(call->body, ",", "label", outline_cells(outline, at)[0]);
		put_exact(call->body, ",", "name",
			  row->is_name ? outline_cells(outline, at)[0] : NULL);
		put_figures(call->body, outline, at);
		bool is_alone = at == first && row->end == end;
		if (row->end > at + 1)
			fprintf(call->body, ",\"contains\":\"groups\",\"opens\":%s",
				is_alone || !row->is_name ? "true" : "false");
		fputs("}", call->body);
	}
	end_page(call->body, total);
	return NULL;
}

struct error *answer_flame(const struct call *call)
{
	AUTO_ANALYSIS struct analysis analysis = { 0 };
	AUTO_MEMORY_FILE struct memory_file memory = { 0 };
	AUTO_FREE char *picture = NULL;
	int64_t width;
	TRY(exchange_number(call->exchange, "width", 0, WIDEST_FLAME_GRAPH, &width));
	TRY(read_analysis(call, &analysis));
	if (!analysis.is_flame)
		return error_usage("that tab has no flame graph");
	TRY(analysis_run(&analysis, call->session->dataset));
	TRY(memory_file_open(&memory));
	TRY(profile_write_flame_graph(analysis.profile, &(struct flame_options){ width },
				      memory.file));
	TRY(memory_file_take(&memory, &picture));
	put_exact(call->body, "{", "command", analysis.command);
	put_remarks(call->body, "notes", &analysis.notes);
	put_exact(call->body, ",", "picture", picture);
	fputs("}", call->body);
	return NULL;
}

struct error *answer_outline_sheet(const struct call *call)
{
	AUTO_ANALYSIS struct analysis analysis = { 0 };
	AUTO(sheet_free) struct sheet *sheet = NULL;
	TRY(read_analysis(call, &analysis));
	TRY(analysis_run(&analysis, call->session->dataset));
	TRY(begin_sheet(call, exchange_text(call->exchange, "tsv") ? FORMAT_TSV : FORMAT_CSV,
			&sheet));
	struct row_sink sink = sheet_sink(sheet);
	TRY(analysis_emit(&analysis, false, &sink));
	return sheet_finish(sheet);
}
