/* A profile as one SVG element, with no script and no style sheet. */
#pragma once

#include "analysis/profile.h"

#define NARROWEST_FLAME_GRAPH 320
#define WIDEST_FLAME_GRAPH 16000

/*
 * Each box is a <g> with a <title>, and its whole name in the attribute data-frame. The width in
 * pixels is brought within those bounds, and 0 is 1200. `title` may be NULL.
 */
MUST_CHECK struct error *profile_draw_flames(const struct profile *profile, int width,
					     const char *title, char **svg);
