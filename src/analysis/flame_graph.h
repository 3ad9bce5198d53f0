/* A profile as one SVG element, with no script and no style sheet. */
#pragma once

#include "analysis/profile.h"

#define NARROWEST_FLAME_GRAPH 320
#define WIDEST_FLAME_GRAPH 16000

struct flame_options {
	int width;	   /* in pixels, brought within those bounds; 0 for 1200 */
	const char *title; /* may be NULL */
};

/* Each box is a <g> with a <title>, and its whole name in the attribute data-frame. */
MUST_CHECK struct error *profile_write_flame_graph(const struct profile *profile,
						   const struct flame_options *options, FILE *file);
