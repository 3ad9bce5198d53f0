/* What view, plot and report share. The settings of each have these, as `picture`. */
#pragma once

#include "cli/analysis.h"
#include "query/presets.h"

struct picture_settings {
	struct arrangement arrangement;
	struct selection selection;
	const char *preset;
	struct presets presets;
};

extern const struct option_spec picture_arranging_options[];

void free_picture_presets(void *settings);
#define PICTURE_GROUPS                                                                \
	GROUP("Arranging", picture_arranging_options, picture, free_picture_presets), \
		SELECTING_GROUP(picture.selection)

MUST_CHECK struct error *apply_preset(struct picture_settings *settings);

/* Refuses a name that promises another format, or a terminal in place of a file. */
MUST_CHECK struct error *check_picture_path(const char *path, const char *ending);
