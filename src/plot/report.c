#include "plot/report.h"

#include "analysis/change_rows.h"
#include "analysis/compare.h"
#include "analysis/flame_graph.h"
#include "analysis/stack_views.h"
#include "base/memory_file.h"
#include "explain/explain.h"
#include "output/html.h"
#include "output/markup.h"
#include "plot/picture.h"
#include "query/command_line.h"
#include "query/describe.h"
#include "query/health.h"
#include "query/listing.h"
#include "store/info_keys.h"

#define PICTURE_WIDTH 1100
#define MAX_TEXT_LENGTH 1000
#define TOP_GROUPS 20
#define ROWS_PER_TABLE 1500
#define SLOWEST_IOS 20
#define TOP_NAMES 30
#define MAX_WARNINGS 6
/* With the headings, these stay under the 5 MB that the help promises. */
#define GRAPH_BYTES 2300000
#define FLAME_BYTES 500000
#define TABLE_BYTES 200000

extern const char *const report_styles[];

struct reporter {
	FILE *file;
	struct dataset *dataset;
	const struct source *source;
	const struct selection *selection;
};

static const struct {
	const char *title;
	struct arrangement arrangement;
} tables[] = {
	{ "Directories",
	  { "path_tree", "requests,size,read_size,write_size,io_time:avg,io_time:max,busy_time" } },
	{ "Disks",
	  { "disk,io_type",
	    "requests,size,io_time:avg,io_time:max,qd_init,busy_time,busy_time:share" } },
	{ "Kinds of I/O", { "io_type,kind", "requests,size,size:share,io_time:avg,busy_time" } },
};

static void put_element(FILE *file, const char *tag, const char *class, const char *text)
{
	fprintf(file, "<%s class=\"%s\">", tag, class);
	put_markup_cut(file, text, MAX_TEXT_LENGTH);
	fprintf(file, "</%s>\n", tag);
}

static void put_warnings(FILE *file, const struct remarks *warnings)
{
	for (size_t i = 0; i < MIN(warnings->list.count, MAX_WARNINGS); i++)
		put_element(file, "p", "warning", warnings->list.items[i]);
	if (warnings->list.count > MAX_WARNINGS)
		fprintf(file,
			"<p class=\"warning\">And %zu more, left out to keep this file small.</p>\n",
			warnings->list.count - MAX_WARNINGS);
}

static struct error *put_selection(const struct reporter *reporter)
{
	AUTO_MEMORY_FILE struct memory_file memory = { 0 };
	AUTO_FREE char *options = NULL;
	TRY(memory_file_open(&memory));
	each_selecting_option(reporter->selection, put_shell_option, memory.file);
	TRY(memory_file_take(&memory, &options));
	if (!*options)
		return NULL;
	int64_t count;
	TRY(pivot_count(reporter->dataset, reporter->selection, "requests", &count));
	fprintf(reporter->file, "%s I/O%s, selected by <code>", format_count(count).text,
		count == 1 ? "" : "s");
	put_markup_cut(reporter->file, options + 1, MAX_TEXT_LENGTH);
	fprintf(reporter->file, "</code>.%s The whole trace has ",
		count ? "" : in_flight_advice(reporter->selection));
	return NULL;
}

static struct error *put_head(const struct reporter *reporter)
{
	FILE *file = reporter->file;
	const struct trace_facts *facts = reporter->source->facts;
	const char *host = trace_info_text(reporter->source->trace, INFO_HOST);
	fputs("<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
	      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
	      "style-src 'unsafe-inline'; img-src data:\">\n<link rel=\"icon\" href=\"data:,\">\n"
	      "<meta name=\"viewport\" content=\"width=device-width\">\n<title>Disk I/O: ",
	      file);
	put_markup_cut(file, basename(facts->path), MAX_TEXT_LENGTH);
	fputs("</title>\n<style>\n", file);
	for (const char *const *style = report_styles; *style; style++)
		fputs(*style, file);
	fputs("</style></head><body>\n", file);
	put_element(file, "h1", "", basename(facts->path));
	fputs("<p class=\"note\">", file);
	TRY(put_selection(reporter));
	fprintf(file, "%s I/Os in %s%s", format_count(facts->last_ids[TABLE_DISK_IO]).text,
		format_duration(facts->end_ns).text, host ? " on " : "");
	put_markup_cut(file, host ? host : "", MAX_TEXT_LENGTH);
	fputs(". The commands beneath each table give the same figures.</p>\n", file);
	AUTO_REMARKS struct remarks warnings = { 0 };
	TRY(health_warnings(reporter->source->trace, &warnings));
	TRY(loop_device_notes(reporter->dataset, reporter->selection, &warnings));
	put_warnings(file, &warnings);
	return NULL;
}

static struct error *put_graphs(const struct reporter *reporter,
				const struct arrangement *arrangement)
{
	AUTO_PALETTE struct palette palette = { 0 };
	AUTO(graphs_free) struct graphs *graphs = NULL;
	TRY(graphs_of_selection(reporter->dataset, reporter->selection, *arrangement, PICTURE_WIDTH,
				&palette, &graphs));
	if (graphs->lanes.list.count) {
		put_element(reporter->file, "h2", "", "Threads that stalled");
		TRY(picture_write(reporter->file,
				  &(struct picture){ graphs, BIT(GRAPH_WAITS), PICTURE_WIDTH,
						     .has_time_axis = true }));
	}
	if (palette.is_empty) {
		put_element(reporter->file, "p", "warning", "No I/O matches the selection.");
		return NULL;
	}
	size_t disk = 0, bytes = 0;
	for (; disk < graphs->disks.count; disk++) {
		AUTO_FREE char *text = NULL;
		TRY(picture_as_text(&(struct picture){ graphs, DISK_GRAPHS, PICTURE_WIDTH, 820,
						       disk, 1, true, &palette },
				    &text));
		if ((bytes += strlen(text)) > GRAPH_BYTES)
			break;
		fprintf(reporter->file, "<details class=\"disk\"%s><summary><h2>Graphs of ",
			disk < 2 ? " open" : "");
		const char *name = graphs->disks.items[disk].name;
		put_markup_cut(reporter->file, name ? name : "[unknown]", MAX_TEXT_LENGTH);
		fprintf(reporter->file, "</h2></summary>\n%s</details>\n", text);
	}
	size_t left_out = graphs->left_out_disks + graphs->disks.count - disk;
	if (left_out)
		fprintf(reporter->file,
			"<p class=\"note\">Disks with fewer I/Os, and no graphs here: %zu. "
			"Choose one with --disk.</p>\n",
			left_out);
	return NULL;
}

static struct html_outline begin_table(const struct reporter *reporter, const char *title,
				       int open_levels)
{
	put_element(reporter->file, "h2", "", title);
	return (struct html_outline){ reporter->file, ftell(reporter->file) + TABLE_BYTES,
				      open_levels };
}

static struct error *put_command(const struct reporter *reporter, const struct selection *selection,
				 const struct arrangement *arrangement)
{
	AUTO_FREE char *command = NULL;
	TRY(command_line("summary", basename(reporter->source->facts->path), selection, arrangement,
			 &command));
	put_element(reporter->file, "code", "command", command);
	return NULL;
}

static struct error *put_findings(const struct reporter *reporter)
{
	AUTO(explanation_free) struct explanation *explanation = NULL;
	TRY(explanation_make(reporter->dataset, reporter->selection, EVERY_TOPIC, &explanation));
	fputs("<h2>Findings</h2>\n<ol class=\"findings\">\n", reporter->file);
	vector_for_each(finding, &explanation->findings) {
		fputs("<li>", reporter->file);
		put_element(reporter->file, "b", "", finding->headline);
		put_element(reporter->file, "p", "", finding->evidence);
		TRY(put_command(reporter, &finding->selection, &finding->arrangement));
		fputs("</li>\n", reporter->file);
	}
	fputs("</ol>\n", reporter->file);
	return NULL;
}

static struct error *put_table(const struct reporter *reporter, const char *title,
			       struct arrangement arrangement)
{
	AUTO(pivot_free) struct pivot *pivot = NULL;
	arrangement.top = arrangement.top ? MIN(arrangement.top, ROWS_PER_TABLE) : TOP_GROUPS;
	TRY(pivot_make(reporter->dataset, reporter->selection, &arrangement, true, &pivot));
	bool is_pruned = pivot_prune(pivot, ROWS_PER_TABLE);
	struct html_outline outline = begin_table(reporter, title, pivot->nodes.count < 200);
	TRY(html_outline_finish(&outline,
				pivot_emit(pivot, LAYOUT_OUTLINE, html_outline_sink(&outline))));
	if (is_pruned)
		put_element(
			reporter->file, "p", "note",
			"The rows beneath the smaller groups are left out, to keep this file small. The command lists them.");
	return put_command(reporter, reporter->selection, &arrangement);
}

/* A selection by type or by SQL is one of disk I/O. */
static struct error *put_other_table(struct reporter reporter, enum table_id table,
				     const char *title, const char *by)
{
	struct selection selection = *reporter.selection;
	if (selection.where || selection.patterns[SELECT_TYPE].list.count)
		return NULL;
	selection.table = table;
	reporter.selection = &selection;
	return put_table(&reporter, title, (struct arrangement){ by });
}

static struct error *emit_slowest(const struct listing *listing, const struct row_sink *sink)
{
	const struct plan *plan = listing->plan;
	struct field fields[8];
	struct cell cells[ARRAY_SIZE(fields)];
	for (size_t i = 0; i < plan->shown_count; i++)
		fields[i] = plan->measures.items[i].field;
	TRY(sink->begin(sink->target, fields, plan->shown_count));
	for (size_t i = 0; i < listing->count; i++) {
		listing_row(listing, i, cells);
		TRY(sink->row(sink->target, &(struct row){ cells }));
	}
	return NULL;
}

static struct error *put_slowest(const struct reporter *reporter)
{
	static const struct arrangement slowest = {
		.columns = "path,process,io_type,size,init_time,queue_time,io_time",
		.sort = "-io_time",
		.top = SLOWEST_IOS,
		.single_ios = true,
	};
	AUTO_PLAN struct plan plan = { 0 };
	AUTO_LISTING struct listing listing = { 0 };
	TRY(plan_make(&slowest, &(struct plan_options){ .for_people = true }, &plan));
	TRY(listing_make(reporter->dataset, reporter->selection, &plan,
			 &(struct listing_options){ SLOWEST_IOS }, &listing));
	struct html_outline outline = begin_table(reporter, "Slowest I/Os", 0);
	TRY(html_outline_finish(&outline, emit_slowest(&listing, html_outline_sink(&outline))));
	return put_command(reporter, reporter->selection, &slowest);
}

/* `options` follow the selection's. With a base, the command is diff. */
static struct error *put_analysis_command(const struct reporter *reporter,
					  const struct dataset *base, const char *options)
{
	AUTO_MEMORY_FILE struct memory_file memory = { 0 };
	AUTO_FREE char *command = NULL;
	TRY(memory_file_open(&memory));
	fputs(base ? "ioledger diff" : "ioledger stacks", memory.file);
	if (base)
		put_shell_path(memory.file, basename(base->sources.items[0].facts->path));
	put_shell_path(memory.file, basename(reporter->source->facts->path));
	each_selecting_option(reporter->selection, put_shell_option, memory.file);
	fputs(options, memory.file);
	TRY(memory_file_take(&memory, &command));
	put_element(reporter->file, "code", "command", command);
	return NULL;
}

static struct error *compare(const struct reporter *reporter, struct dataset *base,
			     const struct comparison_options *options,
			     struct comparison **comparison)
{
	const struct run runs[] = { { base, SIDE_BASE }, { reporter->dataset, SIDE_TEST } };
	return comparison_make(runs, ARRAY_SIZE(runs), reporter->selection, options, comparison);
}

static struct error *put_changes(const struct reporter *reporter, struct dataset *base)
{
	AUTO(comparison_free) struct comparison *comparison = NULL;
	AUTO_FREE char *title =
		text_format("Change in size from %s", basename(base->sources.items[0].facts->path));
	if (!title)
		return error_no_memory();
	TRY(compare(reporter, base, &(struct comparison_options){ 0 }, &comparison));
	TRY(health_warnings(base->sources.items[0].trace, &comparison->warnings));
	struct html_outline outline = begin_table(reporter, title, MAX_KEYS);
	put_warnings(reporter->file, &comparison->warnings);
	TRY(html_outline_finish(&outline, comparison_emit(comparison, &changes_for_people,
							  html_outline_sink(&outline))));
	return put_analysis_command(reporter, base, "");
}

static struct error *put_stacks(const struct reporter *reporter, struct dataset *base)
{
	AUTO(comparison_free) struct comparison *comparison = NULL;
	AUTO(profile_free) struct profile *own = NULL;
	struct comparison_options weighing = { .by_stack = true };
	TRY(choose_visible_metric(reporter->dataset, reporter->selection,
				  &weighing.profile.metric));
	TRY(base ? compare(reporter, base, &weighing, &comparison) :
		   profile_make(reporter->dataset, reporter->selection, &weighing.profile, &own));
	const struct profile *profile = comparison ? comparison->profile : own;
	AUTO_FREE char *flames = NULL;
	TRY(profile_draw_flames(profile, PICTURE_WIDTH, NULL, &flames));
	bool fits = strlen(flames) <= FLAME_BYTES;
	struct html_outline outline = begin_table(reporter, "Stacks", 0);
	fprintf(reporter->file, "<div class=\"flame\">%s</div>\n",
		fits ? flames :
		       "<p class=\"note\">The flame graph is too large for this file.</p>");
	outline.max_bytes = ftell(reporter->file) + TABLE_BYTES;
	struct stack_layout layout = { VIEW_BY_NAME, .for_people = true, .by_inclusive = true,
				       .top = TOP_NAMES };
	TRY(html_outline_finish(&outline,
				profile_emit(profile, &layout, html_outline_sink(&outline))));
	char options[64];
	snprintf(options, sizeof(options), "%s --sort inclusive --top %d",
		 weighing.profile.metric ? " --metric count" : "", TOP_NAMES);
	return put_analysis_command(reporter, base, options);
}

static struct error *put_health(const struct reporter *reporter)
{
	fputs("<section class=\"facts\">\n", reporter->file);
	struct html_outline outline = begin_table(reporter, "Trace health", 2);
	TRY(html_outline_finish(&outline, describe_trace(reporter->source->trace, true,
							 html_outline_sink(&outline))));
	fputs("</section>\n", reporter->file);
	return NULL;
}

struct error *report_write(FILE *file, const struct report_options *options)
{
	struct dataset *dataset = options->dataset;
	AUTO_MEMORY_FILE struct memory_file memory = { 0 };
	TRY(memory_file_open(&memory));
	const struct reporter reporter = { memory.file, dataset, &dataset->sources.items[0],
					   options->selection };
	TRY(put_head(&reporter));
	TRY(put_findings(&reporter));
	if (options->base)
		TRY(put_changes(&reporter, options->base));
	TRY(put_graphs(&reporter, options->arrangement));
	TRY(put_table(&reporter, "Summary", *options->arrangement));
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		TRY(put_table(&reporter, tables[i].title, tables[i].arrangement));
	TRY(put_slowest(&reporter));
	const struct trace_facts *facts = reporter.source->facts;
	if (facts->last_ids[TABLE_IO_WAIT] && facts->has_tables[TABLE_IO_WAIT])
		TRY(put_other_table(reporter, TABLE_IO_WAIT, "Waits", "process,reason,culprit"));
	if (facts->has_tables[TABLE_FILE_IO])
		TRY(put_other_table(reporter, TABLE_FILE_IO, "File calls", "process,path"));
	bool base_has_stacks = options->base && options->base->sources.items[0].facts->has_stacks;
	if (facts->has_stacks)
		TRY(put_stacks(&reporter, base_has_stacks ? options->base : NULL));
	TRY(put_health(&reporter));
	fputs("</body></html>\n", memory.file);
	AUTO_FREE char *text = NULL;
	TRY(memory_file_take(&memory, &text));
	fputs(text, file);
	return NULL;
}
