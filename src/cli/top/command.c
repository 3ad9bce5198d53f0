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

static const struct choice live_table_choices[] = {
	{ "disk_io", "requests to disks; the default" },
	{ "io_wait", "waits of threads on storage, and their culprits" },
	{ NULL },
};

static struct error *set_table(void *table, const char *value)
{
	int index;
	TRY(choice_find(live_table_choices, value, "table", "use disk_io or io_wait", &index));
	*(enum table_id *)table = index ? TABLE_IO_WAIT : TABLE_DISK_IO;
	return NULL;
}

static const struct option_spec live_options[] = {
	{ "table", 0, "NAME", "which table to show; on the screen, w switches", set_table,
	  SETTING(selection.table), .choices = live_table_choices },
	{ "disk", 0, "DISK",
	  "watch only the whole disks beneath this disk, partition, volume or path; may be repeated",
	  option_add_recorded_disk, 0, .offer = offer_block_devices },
	{ "buffer", 0, "SIZE",
	  "kernel memory for I/Os not yet drained; by default 16M, or 32M from 33 CPUs",
	  option_set_buffer, SETTING(recording.buffer_bytes) },
	{ "wait-threshold", 0, "TIME",
	  "give each wait of at least this long a reason and a culprit; by default 1ms",
	  option_set_wait_threshold, SETTING(recording.waits) },
	{ "no-waits", 0, NULL, "spare the screen the cost of following waits", option_set_true,
	  SETTING(recording.waits.is_off) },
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
	enum table_id table = settings->selection.table;
	if (settings->preset && presets.list.items[0].table == TABLE_IO_WAIT)
		table = TABLE_IO_WAIT;
	struct wait_options *waits = &settings->recording.waits;
	TRY(wait_options_check(waits));
	if (table == TABLE_IO_WAIT && waits->is_off)
		return error_usage("--table io_wait cannot go with --no-waits");
	if (table != TABLE_IO_WAIT && !has_screen)
		*waits = (struct wait_options){ .is_off = true };
	int width = has_screen ? 0 : settings->results.style.width;
	if (table == TABLE_DISK_IO && width && width < FULL_TABLE_WIDTH && !arrangement.columns &&
	    !arrangement.single_ios && settings->results.style.format == FORMAT_TABLE) {
		arrangement.columns = NARROW_COLUMNS;
		arrangement.sort = arrangement.sort ? arrangement.sort : DEFAULT_SORT;
	}
	struct view_state view =
		view_state_new(&settings->selection, table, &arrangement, for_people);
	struct view_state other_view = view_state_new(
		&settings->selection, table == TABLE_IO_WAIT ? TABLE_DISK_IO : TABLE_IO_WAIT,
		&(struct arrangement){ 0 }, for_people);
	TRY(try_out(&view));

	if (has_screen)
		terminal_prepare();
	struct feed *feed = NULL;
	settings->recording.print = say;
	TRY(feed_start(&settings->recording, interval_ns, &feed));
	/* There is no trace to finish, so a closed pipe can end it as it does any filter. */
	signal(SIGPIPE, SIG_DFL);
	struct screen screen = { &view, waits->is_off ? NULL : &other_view, &settings->recording,
				 interval_ns };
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
		    "sudo ioledger top --table io_wait\n"
		    "sudo ioledger top --interval 10s --count 6 --format csv\n",
	.groups = GROUPS(GROUP("Watching", live_options, recording, free_recording_options),
			 GROUP("Arranging", arranging_options, arrangement),
			 GROUP("Selecting", selecting_options + TRACE_ONLY_SELECTING_OPTIONS,
			       selection, free_selection),
			 OUTPUT_GROUP(results)),
	.settings_size = sizeof(struct settings),
	.run = run,
};
