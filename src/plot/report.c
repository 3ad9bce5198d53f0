#include "plot/report.h"

#include "base/memory_file.h"
#include "output/html.h"
#include "output/markup.h"
#include "plot/picture.h"
#include "query/command_line.h"
#include "query/describe.h"
#include "query/health.h"
#include "query/listing.h"
#include "store/info_keys.h"

#define PICTURE_WIDTH 1100
#define LONGEST_TEXT 2000
#define TOP_GROUPS 20
#define ROWS_PER_TABLE 1500
#define SLOWEST_IOS 20
/* With the headings, these stay under LARGEST_REPORT_BYTES. */
#define GRAPH_BYTES 2800000
#define TABLE_BYTES 280000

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
	{ "Folders",
	  { "path_tree", "count,size,read_size,write_size,io_time:avg,io_time:max,busy_time" } },
	{ "Disks",
	  { "disk,io_type",
	    "count,size,io_time:avg,io_time:max,qd_init,busy_time,busy_time:share" } },
	{ "Kinds of I/O", { "io_type,kind", "count,size,size:share,io_time:avg,busy_time" } },
};

static void put_element(FILE *file, const char *tag, const char *class, const char *text)
{
	fprintf(file, "<%s class=\"%s\">", tag, class);
	put_markup_cut(file, text, LONGEST_TEXT);
	fprintf(file, "</%s>\n", tag);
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
	put_markup_cut(file, basename(facts->path), LONGEST_TEXT);
	fputs("</title>\n<style>\n", file);
	for (const char *const *style = report_styles; *style; style++)
		fputs(*style, file);
	fputs("</style></head><body>\n", file);
	put_element(file, "h1", "", basename(facts->path));
	fprintf(file, "<p class=\"note\">%s I/Os in %s%s", format_count(facts->last_io_id).text,
		format_duration(facts->end_ns).text, host ? " on " : "");
	put_markup_cut(file, host ? host : "", LONGEST_TEXT);
	fputs(". The commands beneath each table give the same figures, and the selection.</p>\n",
	      file);
	AUTO_REMARKS struct remarks warnings = { 0 };
	TRY(health_warnings(reporter->source->trace, &warnings));
	TRY(loop_device_notes(reporter->dataset, reporter->selection, &warnings));
	for (size_t i = 0; i < MIN(warnings.list.count, 10); i++)
		put_element(file, "p", "warning", warnings.list.items[i]);
	return NULL;
}

static struct error *draw_lane(const struct picture *picture, char **text)
{
	AUTO_MEMORY_FILE struct memory_file memory = { 0 };
	TRY(memory_file_open(&memory));
	TRY(picture_write(memory.file, picture));
	return memory_file_take(&memory, text);
}

static struct error *put_graphs(const struct reporter *reporter, const struct pivot *pivot)
{
	AUTO_PALETTE struct palette palette = { 0 };
	AUTO(graphs_free) struct graphs *graphs = NULL;
	TRY(palette_make(reporter->dataset, pivot, &palette));
	TRY(palette_graphs(&palette, reporter->dataset, reporter->selection, NULL, PICTURE_WIDTH,
			   &graphs));
	size_t lane = 0, bytes = 0;
	for (; lane < graphs->lanes.count; lane++) {
		AUTO_FREE char *text = NULL;
		TRY(draw_lane(&(struct picture){ graphs, ALL_GRAPHS, PICTURE_WIDTH, 820, lane, 1,
						 true, &palette },
			      &text));
		if ((bytes += strlen(text)) > GRAPH_BYTES)
			break;
		fprintf(reporter->file, "<details class=\"disk\"%s><summary><h2>Graphs of ",
			lane < 2 ? " open" : "");
		const char *disk = graphs->lanes.items[lane].disk;
		put_markup_cut(reporter->file, disk ? disk : "[unknown]", LONGEST_TEXT);
		fprintf(reporter->file, "</h2></summary>\n%s</details>\n", text);
	}
	size_t left_out = graphs->left_out_disks + graphs->lanes.count - lane;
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

static struct error *put_command(const struct reporter *reporter,
				 const struct arrangement *arrangement)
{
	AUTO_FREE char *command = NULL;
	TRY(command_line("summary", basename(reporter->source->facts->path), reporter->selection,
			 arrangement, &command));
	put_element(reporter->file, "code", "command", command);
	return NULL;
}

static struct error *put_table(const struct reporter *reporter, const char *title,
			       struct arrangement arrangement, bool has_graphs)
{
	AUTO(pivot_free) struct pivot *pivot = NULL;
	arrangement.top = arrangement.top ? MIN(arrangement.top, ROWS_PER_TABLE) : TOP_GROUPS;
	TRY(pivot_make(reporter->dataset, reporter->selection, &arrangement, true, &pivot));
	if (has_graphs && pivot_is_empty(pivot))
		put_element(reporter->file, "p", "warning", "No I/O matches the selection.");
	else if (has_graphs)
		TRY(put_graphs(reporter, pivot));
	pivot_prune(pivot, ROWS_PER_TABLE);
	struct html_outline outline = begin_table(reporter, title, pivot->nodes.count < 200);
	struct row_sink sink = html_outline_sink(&outline);
	TRY(html_outline_finish(&outline, pivot_emit(pivot, LAYOUT_OUTLINE, &sink)));
	return put_command(reporter, &arrangement);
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
	struct row_sink sink = html_outline_sink(&outline);
	TRY(html_outline_finish(&outline, emit_slowest(&listing, &sink)));
	return put_command(reporter, &slowest);
}

static struct error *put_health(const struct reporter *reporter)
{
	fputs("<section class=\"facts\">\n", reporter->file);
	struct html_outline outline = begin_table(reporter, "Trace health", 2);
	struct row_sink sink = html_outline_sink(&outline);
	TRY(html_outline_finish(&outline, describe_trace(reporter->source->trace, true, &sink)));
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
	TRY(put_table(&reporter, "Summary", *options->arrangement, true));
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		TRY(put_table(&reporter, tables[i].title, tables[i].arrangement, false));
	TRY(put_slowest(&reporter));
	TRY(put_health(&reporter));
	fputs("</body></html>\n", memory.file);
	AUTO_FREE char *text = NULL;
	TRY(memory_file_take(&memory, &text));
	fputs(text, file);
	return NULL;
}
