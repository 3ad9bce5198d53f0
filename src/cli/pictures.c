#include "cli/pictures.h"

#include <strings.h>

#define ARRANGES(member) offsetof(struct picture_settings, arrangement.member)

const struct option_spec picture_arranging_options[] = {
	{ "by", 0, "COLUMN,...", "group by these; the first gives the colours", option_set_text,
	  ARRANGES(by), .offer = offer_groupings },
	{ "columns", 0, "COLUMN,...", "show these in the table, as in 'ioledger summary'",
	  option_set_text, ARRANGES(columns), .offer = offer_measures },
	{ "sort", 0, "COLUMN,...", "order the groups by these; the first six get a colour",
	  option_set_text, ARRANGES(sort), .offer = offer_sort_terms },
	PRESET_OPTION(offsetof(struct picture_settings, preset)),
	{ NULL },
};

struct error *apply_preset(struct picture_settings *settings)
{
	if (!settings->preset)
		return NULL;
	return preset_apply(&settings->presets, settings->preset, true, &settings->arrangement);
}

void free_picture_presets(void *settings)
{
	presets_free(&((struct picture_settings *)settings)->presets);
}

struct error *check_picture_path(const char *path, const char *ending)
{
	if (!path && isatty(STDOUT_FILENO))
		return error_usage("name the file to write, such as -o disk%s", ending);
	const char *given = path ? strrchr(basename(path), '.') : NULL;
	if (given && strcasecmp(given, ".htm") == 0 && strcmp(ending, ".html") == 0)
		return NULL;
	if (given && strcasecmp(given, ending) != 0)
		return error_usage("cannot write a %s file; end the name in %s", given, ending);
	return NULL;
}
