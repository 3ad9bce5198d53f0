/* The open trace, and the latest results, from which rows are served as they are opened. */
#pragma once

#include "plot/palette.h"
#include "query/health.h"
#include "query/listing.h"
#include "web/outline.h"
#include "web/state.h"

struct kept_pivot {
	char *command; /* that gives it */
	struct pivot *pivot;
	struct palette palette;
	bool has_palette;
};

/* How the graphs are drawn, beside what the state says. */
struct drawing {
	int width;
	size_t max_lanes;
	struct predicate *lit_ios, *lit_waits; /* NULL lights all */
};

static inline void drawing_free(struct drawing *drawing)
{
	predicate_free(TAKE(drawing->lit_ios));
	predicate_free(TAKE(drawing->lit_waits));
}

struct session {
	const char *path, *base_path; /* the latter may be NULL */
	struct dataset *dataset;      /* between session_resume() and session_pause() */
	struct kept_pivot pivots[3];  /* the latest used first */
	struct {
		char *command;
		struct predicate *subset;
		struct listing listing;
	} ios;
	struct {
		char *command;
		struct outline outline;
		struct remarks notes;
	} tab;
	struct {
		char *command;
		struct drawing asked; /* it owns the predicates */
		bool is_stale;	      /* still what the page shows, but the trace has changed */
		struct graphs *graphs;
		char *labels[OTHER_SERIES];
	} drawn;
};

/* Between requests the trace is left unlocked, so that it can be annotated, or go on recording. */
MUST_CHECK struct error *session_resume(struct session *session);
void session_pause(struct session *session);
/* Closes the trace until the next request. */
void session_close_trace(struct session *session);
void session_forget_tab(struct session *session);
void session_free(struct session *session);

/* The files beneath the first level can take far longer than it does, and may never be opened. */
enum rows_wanted {
	FIRST_LEVEL,
	ALL_LEVELS,
};

/* These results last until the request ends, if it asks for no more than two pivots. */
MUST_CHECK struct error *session_pivot(struct session *session, const struct selection *selection,
				       const struct arrangement *arrangement,
				       enum rows_wanted wanted, const struct pivot **pivot);
/* The palette and the graphs are those of the zoomed range. */
MUST_CHECK struct error *session_palette(struct session *session, const struct view_state *state,
					 const struct palette **palette);
/* At least the first `count` I/Os, as far as there are so many. */
MUST_CHECK struct error *session_listing(struct session *session, const struct selection *selection,
					 const struct arrangement *arrangement,
					 const struct plan *plan, size_t count,
					 const struct listing **listing);
/*
 * Leaves them in session->drawn. If it `takes_any`, another highlight or a stale drawing will do:
 * another page may have drawn last.
 */
MUST_CHECK struct error *session_draw(struct session *session, const struct view_state *state,
				      const struct drawing *drawing, bool takes_any);
