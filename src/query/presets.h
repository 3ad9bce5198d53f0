/* Named arrangements: WPA's stock views, and those that a user saved. */
#pragma once

#include "query/plan.h"

struct preset {
	const char *name;
	const char *description; /* NULL for a saved one */
	struct arrangement arrangement;
	enum table_id table;
};

struct presets {
	VECTOR(struct preset) list; /* the built-in ones, then the saved ones by name */
	struct pool texts;
};

/* What `summary` shows people when it is given no arrangement. The table decides the groups. */
extern const struct arrangement overview_arrangement;

/* What the viewer and a report begin with. */
extern const struct arrangement picture_arrangement;

/* Loads every preset, or only the one named. */
MUST_CHECK struct error *presets_load(struct presets *presets, const char *name);
/* Loads the one named, and fills in from it what the arrangement leaves unset. */
MUST_CHECK struct error *preset_apply(struct presets *presets, const char *name, bool for_people,
				      struct arrangement *arrangement);
void presets_free(struct presets *presets);
#define AUTO_PRESETS __attribute__((cleanup(presets_free)))

MUST_CHECK struct error *preset_is_saved(const char *name, bool *is_saved);
/* Replaces a saved preset of the same name. */
MUST_CHECK struct error *preset_save(const struct preset *preset);
MUST_CHECK struct error *preset_remove(const char *name);

/* The options that a preset stands for, joined by `joint`, in a new string. */
MUST_CHECK struct error *preset_as_options(const struct preset *preset, char joint, char **text);
