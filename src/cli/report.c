/* ioledger report: writes one HTML file. */
#include "plot/report.h"
#include "cli/destination.h"
#include "cli/pictures.h"

struct settings {
	struct picture_settings picture;
	const char *path, *base;
};

static const struct option_spec output_options[] = {
	{ "output", 'o', "FILE", "write the page to FILE", option_set_text, SETTING(path),
	  .offer = offer_files },
	{ "baseline", 0, "TRACE", "show what changed from this trace", option_set_text,
	  SETTING(base), .offer = offer_traces },
	{ NULL },
};

static struct error *run(struct invocation *invocation)
{
	struct settings *settings = invocation->settings;
	TRY(check_picture_path(settings->path, ".html"));
	TRY(apply_preset(&settings->picture));
	arrangement_inherit(&settings->picture.arrangement, &picture_arrangement);
	settings->picture.arrangement.single_ios = false;
	AUTO(dataset_close) struct dataset *dataset = NULL;
	TRY(open_operands(invocation, &dataset));
	AUTO(dataset_close) struct dataset *base = NULL;
	struct detail_use use = { &settings->picture.selection, ALL_DETAILS,
				  .reads[TABLE_FILE_IO] = true, .reads[TABLE_IO_WAIT] = true };
	TRY(warn_of_losses(dataset, use));
	if (settings->base) {
		TRY(open_traces((char *[]){ (char *)settings->base }, 1, false, &base));
		TRY(warn_of_losses(base, (struct detail_use){ .summed = NAME_DETAILS }));
	}
	struct report_options options = { dataset, base, &settings->picture.selection,
					  &settings->picture.arrangement };
	return WRITE_FILE(settings->path, file, report_write(file, &options));
}

const struct command report_command = {
	.name = "report",
	.summary = "Write one HTML file with graphs, tables and the trace's health",
	TAKES_A_TRACE,
	.details = "The file opens offline, and stays under 5 MB. It shows names and paths; "
		   "'ioledger redact' replaces those.\n",
	.examples = "ioledger report t.db --from load -o ticket.html\n",
	.groups = GROUPS({ "Output", output_options }, PICTURE_GROUPS),
	.settings_size = sizeof(struct settings),
	.run = run,
};
