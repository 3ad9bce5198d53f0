/* Stacks and comparisons, answered in the same form as the table. */
#include "analysis/call_tree.h"
#include "analysis/change_rows.h"
#include "analysis/compare.h"
#include "analysis/flame_graph.h"
#include "analysis/stack_views.h"
#include "base/memory_file.h"
#include "output/markup.h"
#include "query/command_line.h"
#include "web/routes.h"
#include "web/row_ids.h"

#define LACKS_FOCUS "{\"lacksFocus\":true}"
/* A comparison of so few rows begins open. */
#define FEW_ROWS 60

struct analysis {
	const char *base; /* NULL unless it compares */
	const struct selection *selection;
	struct comparison_options options;
	struct stack_layout layout;
	const char *sort; /* of a comparison's rows */
	bool is_flame;
	char *command; /* that gives the same */
	/* Once it has been run: */
	struct dataset *base_dataset;
	struct comparison *comparison;
	struct profile *own_profile, *profile;
	struct remarks notes;
	bool lacks_focus; /* as after a zoom to where that frame did no I/O */
};

static const struct tab {
	const char *name;
	enum stack_view view;
} stack_tabs[] = {
	{ "by-name", VIEW_BY_NAME },
	{ "tree", VIEW_CALL_TREE },
	{ "caller-callee", VIEW_CALLER_CALLEE },
	{ "flame", VIEW_CALL_TREE },
};

struct reader {
	const struct exchange *exchange;
	FILE *command;
};

/* Whatever is read also goes into the command, as `option`. */
static const char *read_text(const struct reader *reader, const char *name, const char *option)
{
	const char *text = exchange_text(reader->exchange, name);
	if (text)
		put_shell_option(reader->command, option, text);
	return text;
}

static struct error *read_amount(const struct reader *reader, const char *name, bool is_percent,
				 double *value)
{
	const char *text = read_text(reader, name, name);
	struct error *error = text ? parse_amount(text, is_percent, value) : NULL;
	if (!error && text && (is_percent ? *value > 100 : *value < 1e-6))
		error = error_usage("%s is out of range", text);
	return error ? error_wrap(error, "--%s", name) : NULL;
}

static struct error *read_stack_view(const struct reader *reader, const char *name,
				     struct analysis *analysis)
{
	const struct tab *tab = stack_tabs;
	while (strcmp(tab->name, name) != 0) {
		if (++tab == stack_tabs + ARRAY_SIZE(stack_tabs))
			return error_usage("there is no tab '%s'", name);
	}
	analysis->is_flame = strcmp(name, "flame") == 0;
	analysis->options.by_stack = true;
	put_shell_option(reader->command, analysis->is_flame ? "output" : "view",
			 analysis->is_flame ? "flames.svg" : name);
	analysis->layout.view = tab->view;
	if (tab->view == VIEW_BY_NAME) {
		const char *order = exchange_text(reader->exchange, "order");
		analysis->layout.by_inclusive = !order || strcmp(order, "exclusive") != 0;
		put_shell_option(reader->command, "sort",
				 analysis->layout.by_inclusive ? "inclusive" : "exclusive");
	} else {
		analysis->layout.focus = read_text(reader, "focus", "focus");
	}
	struct stack_rules *rules = &analysis->options.profile.rules;
	rules->group = read_text(reader, "group-pats", "group-pats");
	rules->fold = read_text(reader, "fold-pats", "fold-pats");
	rules->include = read_text(reader, "inc-pats", "inc-pats");
	rules->exclude = read_text(reader, "exc-pats", "exc-pats");
	return read_amount(reader, "fold-pct", true, &rules->fold_percent);
}

static bool shows_diff(const struct exchange *exchange)
{
	const char *tab = exchange_text(exchange, "tab");
	return tab && strcmp(tab, "diff") == 0;
}

/* The analysis refers to the exchange's text. */
static struct error *analysis_read(const struct call *call, struct analysis *analysis)
{
	const struct exchange *exchange = call->exchange;
	const char *base = call->session->base_path;
	const char *tab = exchange_text(exchange, "tab");
	bool is_diff = shows_diff(exchange),
	     compares = is_diff || exchange_text(exchange, "compare");
	if (compares && !base)
		return error_usage(
			"there is nothing to compare with; start the viewer with --baseline TRACE");
	*analysis = (struct analysis){ compares ? base : NULL, &call->state->picked };
	AUTO_MEMORY_FILE struct memory_file command = { 0 };
	TRY(memory_file_open(&command));
	const struct reader reader = { exchange, command.file };
	fprintf(command.file, "ioledger %s", compares ? "diff" : "stacks");
	if (compares)
		put_shell_path(command.file, base);
	put_shell_path(command.file, call->session->path);

	struct comparison_options *options = &analysis->options;
	options->profile.metric = exchange_text(exchange, "metric");
	if (!is_diff)
		TRY(choose_visible_metric(call->session->dataset, analysis->selection,
					  &options->profile.metric));
	if (options->profile.metric)
		put_shell_option(command.file, "metric", options->profile.metric);
	if (is_diff) {
		options->profile.by = read_text(&reader, "match", "by");
		options->profile.rules.group = read_text(&reader, "rename", "group-pats");
		analysis->sort = read_text(&reader, "rank", "sort");
	} else {
		TRY(read_stack_view(&reader, tab ? tab : "", analysis));
	}
	if (compares) {
		TRY(read_amount(&reader, "per-base", false, &options->work[SIDE_BASE]));
		TRY(read_amount(&reader, "per-test", false, &options->work[SIDE_TEST]));
	}
	each_selecting_option(analysis->selection, put_shell_option, command.file);
	return memory_file_take(&command, &analysis->command);
}

static struct error *compare(struct analysis *analysis, struct dataset *dataset)
{
	TRY(dataset_open(&analysis->base, 1, false, &analysis->base_dataset));
	const struct run runs[] = { { analysis->base_dataset, SIDE_BASE }, { dataset, SIDE_TEST } };
	TRY(comparison_make(runs, ARRAY_SIZE(runs), analysis->selection, &analysis->options,
			    &analysis->comparison));
	analysis->profile = analysis->comparison->profile;
	TRY(health_warnings(analysis->base_dataset->sources.items[0].trace, &analysis->notes));
	vector_for_each(warning, &analysis->comparison->warnings.list)
		TRY(remarks_add(&analysis->notes, strdup(*warning)));
	return NULL;
}

static struct error *analysis_run(struct analysis *analysis, struct dataset *dataset)
{
	if (analysis->base) {
		TRY(compare(analysis, dataset));
	} else {
		TRY(profile_make(dataset, analysis->selection, &analysis->options.profile,
				 &analysis->own_profile));
		analysis->profile = analysis->own_profile;
		TRY(frames_note_unused_rules(&analysis->profile->frames, &analysis->notes));
	}
	bool has_focus = false;
	if (analysis->layout.focus)
		TRY(profile_has_name(analysis->profile, analysis->layout.focus, &has_focus));
	analysis->lacks_focus = analysis->layout.focus && !has_focus;
	if (analysis->layout.view == VIEW_CALL_TREE && has_focus)
		TRY(profile_focus(analysis->profile, analysis->layout.focus, false));
	return NULL;
}

static struct error *analysis_emit(const struct analysis *analysis, bool for_people,
				   const struct row_sink *sink)
{
	struct stack_layout layout = analysis->layout;
	layout.for_people = for_people;
	if (analysis->options.by_stack)
		return profile_emit(analysis->profile, &layout, sink);
	return comparison_emit(analysis->comparison,
			       &(struct change_layout){ for_people, .sort = analysis->sort }, sink);
}

static void analysis_free(struct analysis *analysis)
{
	free(analysis->command);
	comparison_free(analysis->comparison);
	profile_free(analysis->own_profile);
	dataset_close(analysis->base_dataset);
	remarks_free(&analysis->notes);
}
#define AUTO_ANALYSIS __attribute__((cleanup(analysis_free)))

static struct error *make_outline(const struct call *call)
{
	struct session *session = call->session;
	AUTO_ANALYSIS struct analysis analysis = { 0 };
	TRY(analysis_read(call, &analysis));
	if (session->tab.command && strcmp(session->tab.command, analysis.command) == 0)
		return NULL;
	session_forget_tab(session);
	TRY(analysis_run(&analysis, session->dataset));
	struct row_sink sink = outline_sink(&session->tab.outline);
	if (!analysis.lacks_focus)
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
	if (!outline->fields.count) {
		fputs(LACKS_FOCUS, body);
		return NULL;
	}
	put_exact(body, "{", "command", call->session->tab.command);
	put_remarks(body, "notes", &call->session->tab.notes);
	vector_for_each(field, &outline->fields) {
		static const char *const openings[] = { ",\"levels\":[{", "}],\"measures\":[{",
							"},{" };
		put_exact(body, openings[MIN(field - outline->fields.items, 2)], "spec",
			  field->name);
		put_exact(body, ",", "title", field->title);
		put_flag(body, "isText", field->unit == UNIT_TEXT);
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
	bool opens_all = shows_diff(call->exchange) && outline->rows.count <= FEW_ROWS;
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
				is_alone || !row->is_name || opens_all ? "true" : "false");
		fputs("}", call->body);
	}
	end_page(call->body, total);
	return NULL;
}

struct error *answer_flame(const struct call *call)
{
	AUTO_ANALYSIS struct analysis analysis = { 0 };
	AUTO_FREE char *picture = NULL;
	int64_t width;
	TRY(exchange_number(call->exchange, "width", 0, WIDEST_FLAME_GRAPH, &width));
	TRY(analysis_read(call, &analysis));
	if (!analysis.is_flame)
		return error_usage("that tab has no flame graph");
	TRY(analysis_run(&analysis, call->session->dataset));
	if (analysis.lacks_focus) {
		fputs(LACKS_FOCUS, call->body);
		return NULL;
	}
	TRY(profile_draw_flames(analysis.profile, width, NULL, &picture));
	put_exact(call->body, "{", "command", analysis.command);
	put_remarks(call->body, "notes", &analysis.notes);
	put_exact(call->body, ",", "picture", picture);
	fputs("}", call->body);
	return NULL;
}

struct error *answer_outline_sheet(const struct call *call)
{
	AUTO_ANALYSIS struct analysis analysis = { 0 };
	TRY(analysis_read(call, &analysis));
	TRY(analysis_run(&analysis, call->session->dataset));
	enum format format = exchange_text(call->exchange, "tsv") ? FORMAT_TSV : FORMAT_CSV;
	return ANSWER_WITH_SHEET(call, format, sink, analysis_emit(&analysis, false, sink));
}
