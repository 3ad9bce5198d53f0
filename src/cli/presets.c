/* ioledger presets: lists, saves and removes presets. */
#include "query/presets.h"
#include "cli/analysis.h"
#include "cli/messages.h"
#include "cli/results.h"

struct settings {
	struct preset saved; /* it has a name only with --save */
	const char *remove;
	struct result_settings results;
};

static const struct option_spec change_options[] = {
	{ "save", 0, "NAME", "save the arranging options under this name", option_set_text,
	  SETTING(saved.name), .offer = offer_saved_presets },
	{ "remove", 0, "NAME", "remove a saved preset", option_set_text, SETTING(remove),
	  .offer = offer_saved_presets },
	{ NULL },
};

/* People are shown the options only of a saved preset, which has no other description. */
static struct error *emit_presets(const struct presets *presets, bool for_people,
				  const struct row_sink *sink)
{
	static const struct field fields[] = {
		{ "name", "Name" },
		{ "description", "Description", .is_prose = true },
		{ "options", "Options" },
	};
	TRY(sink->begin(sink->target, fields, ARRAY_SIZE(fields) - for_people));
	vector_for_each(preset, &presets->list) {
		AUTO_FREE char *options = NULL;
		TRY(preset_as_options(preset, ' ', &options));
		bool shows_options = for_people && !preset->description;
		const struct cell cells[] = {
			text_cell(preset->name),
			text_cell(shows_options ? options : preset->description),
			text_cell(options),
		};
		TRY(sink->row(sink->target, &(struct row){ cells }));
	}
	return NULL;
}

static struct error *run(struct invocation *invocation)
{
	struct settings *settings = invocation->settings;
	if (settings->saved.name && settings->remove)
		return error_usage("give --save or --remove, not both");
	if (settings->saved.name) {
		TRY(preset_save(&settings->saved));
		say("Saved. Use it with: ioledger summary --preset %s", settings->saved.name);
		return NULL;
	}
	AUTO_FREE char *options = NULL;
	TRY(preset_as_options(&settings->saved, ' ', &options));
	if (*options)
		return error_usage("name the preset for these options with --save NAME");
	if (settings->remove)
		return preset_remove(settings->remove);
	AUTO_PRESETS struct presets presets = { 0 };
	TRY(results_choose_format(&settings->results, FORMAT_TABLE));
	TRY(presets_load(&presets, NULL));
	return WRITE_RESULTS(&settings->results, sink,
			     emit_presets(&presets, settings->results.for_people, sink));
}

const struct command presets_command = {
	.name = "presets",
	.summary = "List the ready-made summaries, or save one of your own",
	.details = "--format csv shows the options of every preset. Saved ones are files in "
		   "~/.config/ioledger/presets.\n",
	.examples = "ioledger presets --save tails --by process --columns io_time:p99\n"
		    "ioledger summary t.db --preset tails\n",
	.groups = GROUPS({ "Changing", change_options },
			 GROUP("Arranging", arranging_options, saved.arrangement),
			 GROUP("Table", table_options, saved.table), OUTPUT_GROUP(results)),
	.settings_size = sizeof(struct settings),
	.run = run,
};
