/* ioledger plot: draws graphs as SVG. */
#include "base/text.h"
#include "cli/destination.h"
#include "cli/messages.h"
#include "cli/pictures.h"
#include "plot/picture.h"

#define DEFAULT_WIDTH 1100
#define DEFAULT_HEIGHT 440

struct settings {
	struct picture_settings picture;
	uint32_t kinds;
	int64_t width, height;
	const char *path;
};

static struct error *add_graphs(void *field, const char *value)
{
	return graphs_by_names(value, field);
}

static struct error *set_pixels(void *field, const char *value)
{
	return parse_integer(value, NARROWEST_PICTURE, WIDEST_PICTURE, field);
}

static const struct option_spec drawing_options[] = {
	{ "graph", 0, "NAME,...",
	  "draw these: offset (the default), utilization, iops, throughput, depth, "
	  "latency, waits or all",
	  add_graphs, SETTING(kinds), .offer = offer_graphs },
	{ "width", 0, "PIXELS", "make it this wide; by default 1100", set_pixels, SETTING(width) },
	{ "height", 0, "PIXELS", "stretch the graphs towards this height; by default 440",
	  set_pixels, SETTING(height) },
	{ "output", 'o', "FILE", "write the SVG to FILE", option_set_text, SETTING(path),
	  .offer = offer_files },
	{ NULL },
};

static struct error *run(struct invocation *invocation)
{
	struct settings *settings = invocation->settings;
	const struct selection *selection = &settings->picture.selection;
	struct arrangement *arrangement = &settings->picture.arrangement;
	TRY(check_picture_path(settings->path, ".svg"));
	TRY(apply_preset(&settings->picture));
	arrangement_inherit(arrangement, &(struct arrangement){ "process", "size,requests" });
	arrangement->single_ios = false;
	struct picture picture = { .kinds = settings->kinds ? settings->kinds : BIT(GRAPH_OFFSET),
				   .width = settings->width ? settings->width : DEFAULT_WIDTH,
				   .height = settings->height ? settings->height : DEFAULT_HEIGHT,
				   .has_time_axis = true };

	AUTO(dataset_close) struct dataset *dataset = NULL;
	AUTO_PLAN struct plan plan = { 0 };
	AUTO_PALETTE struct palette palette = { 0 };
	AUTO(graphs_free) struct graphs *graphs = NULL;
	TRY(open_operands(invocation, &dataset));
	TRY(graphs_of_selection(dataset, selection, *arrangement, picture.width, &palette,
				&graphs));
	TRY(plan_make(arrangement, &(struct plan_options){ .for_people = true }, &plan));
	struct detail_use use = plan_detail_use(&plan, selection);
	use.summed |= TIME_DETAILS;
	use.reads[TABLE_IO_WAIT] = picture.kinds & BIT(GRAPH_WAITS);
	TRY(warn_of_losses(dataset, use));
	if (picture.kinds == BIT(GRAPH_WAITS) && !graphs->lanes.is_wanted)
		return error_new("%s %s", dataset->sources.items[0].facts->path,
				 trace_tables[TABLE_IO_WAIT].absence);
	if (palette.is_empty && !(picture.kinds & BIT(GRAPH_WAITS) && graphs->lanes.list.count))
		return error_new("no I/O matches the selection, so there is nothing to draw");
	AUTO_FREE char *heading =
		text_format("%s%s%s", basename(dataset->sources.items[0].facts->path),
			    palette.title ? ", by " : "", palette.title ? palette.title : "");
	if (!heading)
		return error_no_memory();
	picture.graphs = graphs;
	picture.disk_count = graphs->disks.count;
	picture.legend = picture.kinds & DISK_GRAPHS ? &palette : NULL;
	picture.heading = heading;
	if (graphs->left_out_disks)
		say_warning(
			"only the %d disks with the most I/Os are drawn; choose others with --disk",
			MAX_GRAPHED_DISKS);
	return WRITE_FILE(settings->path, file, picture_write(file, &picture));
}

const struct command plot_command = {
	.name = "plot",
	.summary = "Draw a graph of each disk as SVG",
	TAKES_A_TRACE,
	.examples = "ioledger plot t.db -o offset.svg\n"
		    "ioledger plot t.db --graph latency,depth --from 2 -o stall.svg\n",
	.groups = GROUPS({ "Drawing", drawing_options }, PICTURE_GROUPS),
	.settings_size = sizeof(struct settings),
	.run = run,
};
