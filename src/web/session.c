#include "web/session.h"

#include "query/command_line.h"

/* Each listing scans the trace, so it is made long enough for much scrolling. */
#define MIN_LISTED 2000

static void forget_listing(struct session *session)
{
	free(TAKE(session->ios.command));
	predicate_free(TAKE(session->ios.subset));
	listing_free(&session->ios.listing);
}

static void forget_pivot(struct session *session, struct kept_pivot *kept)
{
	if (kept->pivot && session->ios.listing.plan == &kept->pivot->plan)
		forget_listing(session);
	free(kept->command);
	pivot_free(kept->pivot);
	palette_free(&kept->palette);
	*kept = (struct kept_pivot){ 0 };
}

static void forget_drawing(struct session *session)
{
	free(TAKE(session->drawn.command));
	predicate_free(TAKE(session->drawn.highlight));
	graphs_free(TAKE(session->drawn.graphs));
	for (int series = 0; series < OTHER_SERIES; series++)
		free(TAKE(session->drawn.labels[series]));
}

void session_forget_tab(struct session *session)
{
	free(TAKE(session->tab.command));
	outline_free(&session->tab.outline);
	remarks_free(&session->tab.notes);
}

void session_close_trace(struct session *session)
{
	session_forget_tab(session);
	for (size_t i = 0; i < ARRAY_SIZE(session->pivots); i++)
		forget_pivot(session, &session->pivots[i]);
	dataset_close(TAKE(session->dataset));
	session->drawn.is_stale = true;
}

void session_free(struct session *session)
{
	session_close_trace(session);
	forget_drawing(session);
}

struct error *session_resume(struct session *session)
{
	if (session->dataset && trace_resume(session->dataset->sources.items[0].trace))
		return NULL;
	session_close_trace(session);
	return dataset_open(&session->path, 1, false, &session->dataset);
}

/* Even an idle connection would keep a recording from ending as one file. */
void session_pause(struct session *session)
{
	if (!session->dataset)
		return;
	const struct source *source = &session->dataset->sources.items[0];
	struct error *error = trace_pause(source->trace);
	if (error || source->facts->in_use)
		session_close_trace(session);
	error_free(error);
}

struct error *session_pivot(struct session *session, const struct selection *selection,
			    const struct arrangement *arrangement, enum rows_wanted wanted,
			    const struct pivot **pivot)
{
	AUTO_FREE char *command = NULL;
	TRY(command_line("summary", session->path, selection, arrangement, &command));
	struct kept_pivot *kept = session->pivots, *last = kept + ARRAY_SIZE(session->pivots) - 1;
	while (kept < last && !(kept->command && strcmp(kept->command, command) == 0))
		kept++;
	if (!kept->command || strcmp(kept->command, command) != 0 ||
	    (wanted == ALL_LEVELS && kept->pivot->plan.deferred_count)) {
		forget_pivot(session, kept);
		struct arrangement asked = *arrangement;
		asked.may_defer = wanted == FIRST_LEVEL;
		TRY(pivot_make(session->dataset, selection, &asked, true, &kept->pivot));
		kept->command = TAKE(command);
	}
	struct kept_pivot found = *kept;
	memmove(session->pivots + 1, session->pivots, (kept - session->pivots) * sizeof(*kept));
	session->pivots[0] = found;
	*pivot = found.pivot;
	return NULL;
}

struct error *session_palette(struct session *session, const struct view_state *state,
			      const struct palette **palette)
{
	const struct pivot *pivot;
	TRY(session_pivot(session, &state->zoomed, &state->arrangement, FIRST_LEVEL, &pivot));
	struct kept_pivot *kept = &session->pivots[0];
	*palette = &kept->palette;
	if (kept->has_palette)
		return NULL;
	palette_free(&kept->palette);
	TRY(palette_make(session->dataset, pivot, &kept->palette));
	kept->has_palette = true;
	return NULL;
}

struct error *session_listing(struct session *session, const struct selection *selection,
			      const struct arrangement *arrangement, const struct plan *plan,
			      size_t count, const struct listing **listing)
{
	AUTO_FREE char *command = NULL;
	TRY(command_line("summary", session->path, selection, arrangement, &command));
	const struct listing *kept = *listing = &session->ios.listing;
	if (session->ios.command && strcmp(session->ios.command, command) == 0 &&
	    predicates_equal(session->ios.subset, selection->subset) &&
	    kept->count >= MIN(count, (size_t)kept->total))
		return NULL;
	forget_listing(session);
	TRY(listing_make(session->dataset, selection, plan,
			 &(struct listing_options){ MAX(4 * count, MIN_LISTED) },
			 &session->ios.listing));
	TRY(predicate_copy(selection->subset, &session->ios.subset));
	session->ios.command = TAKE(command);
	return NULL;
}

struct error *session_draw(struct session *session, const struct view_state *state,
			   const struct predicate *highlight, int width, bool takes_any)
{
	AUTO_FREE char *command = NULL;
	TRY(command_line("plot", session->path, &state->zoomed, &state->arrangement, &command));
	if (session->drawn.command && strcmp(session->drawn.command, command) == 0 &&
	    session->drawn.width == width &&
	    (takes_any ||
	     (!session->drawn.is_stale && predicates_equal(session->drawn.highlight, highlight))))
		return NULL;
	const struct palette *palette;
	TRY(session_palette(session, state, &palette));
	forget_drawing(session);
	for (int series = 0; series < OTHER_SERIES; series++) {
		if (palette->labels[series] &&
		    !(session->drawn.labels[series] = strdup(palette->labels[series])))
			return error_no_memory();
	}
	TRY(palette_graphs(palette, session->dataset, &state->zoomed, highlight, width,
			   &session->drawn.graphs));
	TRY(predicate_copy(highlight, &session->drawn.highlight));
	session->drawn.command = TAKE(command);
	session->drawn.width = width;
	session->drawn.is_stale = false;
	return NULL;
}
