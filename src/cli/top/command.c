/* ioledger top: shows live tables, on a screen or printed in turn. */
#include <signal.h>

#include "cli/analysis.h"
#include "cli/messages.h"
#include "cli/recorder.h"
#include "cli/top/print.h"
#include "cli/top/screen.h"
#include "cli/top/terminal.h"
#include "query/presets.h"
#include "top/interval_builder.h"

/* A printed table leaves no column out by itself, and needs this much for the usual ones. */
#define FULL_TABLE_WIDTH 125

struct settings {
	struct recording_options recording; /* first, for the options that recorders share */
	struct arrangement arrangement;
	struct selection selection;
	struct result_settings results;
	const char *preset;
	int64_t count;
};

static const struct option_spec live_options[] = {
	{ "disk", 0, "DISK",
	  "watch only the whole disks beneath this disk, partition, volume or path; may be repeated",
	  option_add_recorded_disk, 0, .offer = offer_block_devices },
	{ "buffer", 0, "SIZE",
	  "kernel memory for I/Os not yet drained; by default 16M, or 32M from 33 CPUs",
	  option_set_buffer, SETTING(recording.buffer_bytes) },
	{ "command-lines", 0, "MODE", "what to show of each process's arguments",
	  option_set_command_lines, SETTING(recording.command_lines),
	  .choices = command_lines_choices },
	{ "count", 'n', "N", "end after N intervals", option_set_count, SETTING(count) },
	PRESET_OPTION(SETTING(preset)),
	{ NULL },
};

/* So that a mistake is told at once, and needs no privilege to be found. */
static struct error *try_out(const struct view_state *view)
{
	AUTO(interval_free) struct interval *interval = NULL;
	AUTO(pivot_free) struct pivot *pivot = NULL;
	TRY(empty_interval(&interval));
	return view_state_pivot(view, interval, true, &pivot);
}

static bool wants_screen(const struct result_settings *results)
{
	const struct sheet_style *style = &results->style;
	return !results->path && !style->format && !style->delimiter && !style->decimal_comma &&
	       !style->bom && terminal_can_show_screen();
}

static struct error *run(struct invocation *invocation)
{
	struct settings *settings = invocation->settings;
	struct arrangement arrangement = settings->arrangement;
	bool has_screen = wants_screen(&settings->results);
	TRY(results_choose_format(&settings->results, FORMAT_TABLE));
	bool for_people = settings->results.for_people;
	AUTO_PRESETS struct presets presets = { 0 };
	if (settings->preset)
		TRY(preset_apply(&presets, settings->preset, for_people, &arrangement));
	int64_t interval_ns = arrangement.interval_ns ? arrangement.interval_ns : NS_PER_S;
	if (interval_ns < SHORTEST_INTERVAL_NS || interval_ns > LONGEST_INTERVAL_NS)
		return error_usage("--interval: it must be from 100ms to 60s");
	int width = has_screen ? 0 : settings->results.style.width;
	if (width && width < FULL_TABLE_WIDTH && !arrangement.columns && !arrangement.single_ios &&
	    settings->results.style.format == FORMAT_TABLE) {
		arrangement.columns = NARROW_COLUMNS;
		arrangement.sort = arrangement.sort ? arrangement.sort : DEFAULT_SORT;
	}
	struct view_state view = view_state_new(&settings->selection, &arrangement, for_people);
	TRY(try_out(&view));

	if (has_screen)
		terminal_prepare();
	struct feed *feed = NULL;
	settings->recording.print = say;
	TRY(feed_start(&settings->recording, interval_ns, &feed));
	/* There is no trace to finish, so a closed pipe can end it as it does any filter. */
	signal(SIGPIPE, SIG_DFL);
	struct screen screen = { &view, &settings->recording, interval_ns };
	struct error *error =
		has_screen ? screen_run(&screen, feed, settings->count) :
			     print_intervals(feed, &view, &settings->results, settings->count);
	return error_first(error, feed_finish(feed));
}

const struct command top_command = {
	.name = "top",
	.summary = "Show who is using the disks now, in a live table",
	.details = "Each table covers one --interval, by default 1s. On the screen, ? lists "
		   "the keys. Off a terminal, or with --format or -o, the tables are "
		   "printed in turn. It needs the privilege of a recording, but writes no trace.\n",
	.examples = "sudo ioledger top --disk /var/lib/postgresql\n"
		    "sudo ioledger top --by cgroup --columns requests:rate,io_time:p99\n"
		    "sudo ioledger top --interval 10s --count 6 --format csv\n",
	.groups = GROUPS(GROUP("Watching", live_options, recording, free_recording_options),
			 GROUP("Arranging", arranging_options, arrangement),
			 GROUP("Selecting", selecting_options + TRACE_ONLY_SELECTING_OPTIONS,
			       selection, free_selection),
			 OUTPUT_GROUP(results)),
	.settings_size = sizeof(struct settings),
	.run = run,
};
