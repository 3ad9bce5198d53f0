#include "web/session.h"

#include "base/text.h"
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
	drawing_free(&session->drawn.asked);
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
	TRY(session_pivot(session, &state->zoomed[TABLE_DISK_IO],
			  &state->arrangements[TABLE_DISK_IO], FIRST_LEVEL, &pivot));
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
			 &(struct listing_options){ MIN(MAX(4 * count, MIN_LISTED), MAX_ROWS) },
			 &session->ios.listing));
	TRY(predicate_copy(selection->subset, &session->ios.subset));
	session->ios.command = TAKE(command);
	return NULL;
}

static bool is_drawn(const struct session *session, const char *command,
		     const struct drawing *drawing, bool takes_any)
{
	const struct drawing *drawn = &session->drawn.asked;
	if (!session->drawn.command || strcmp(session->drawn.command, command) != 0 ||
	    drawn->width != drawing->width || drawn->max_lanes != drawing->max_lanes)
		return false;
	return takes_any ||
	       (!session->drawn.is_stale && predicates_equal(drawn->lit_ios, drawing->lit_ios) &&
		predicates_equal(drawn->lit_waits, drawing->lit_waits));
}

struct error *session_draw(struct session *session, const struct view_state *state,
			   const struct drawing *drawing, bool takes_any)
{
	const struct selection *ios = &state->zoomed[TABLE_DISK_IO],
			       *waits = &state->zoomed[TABLE_IO_WAIT];
	AUTO_FREE char *of_ios = NULL;
	AUTO_FREE char *of_waits = NULL;
	TRY(command_line("plot", session->path, ios, &state->arrangements[TABLE_DISK_IO], &of_ios));
	TRY(command_line("plot", session->path, waits, NULL, &of_waits));
	AUTO_FREE char *command = text_format("%s; %s", of_ios, of_waits);
	if (!command)
		return error_no_memory();
	if (is_drawn(session, command, drawing, takes_any))
		return NULL;
	const struct palette *palette;
	TRY(session_palette(session, state, &palette));
	forget_drawing(session);
	for (int series = 0; series < OTHER_SERIES; series++) {
		if (palette->labels[series] &&
		    !(session->drawn.labels[series] = strdup(palette->labels[series])))
			return error_no_memory();
	}
	struct graph_request request = { ios, .highlight = drawing->lit_ios,
					 .lanes = { drawing->max_lanes ? waits : NULL,
						    drawing->lit_waits, drawing->max_lanes } };
	TRY(palette_graphs(palette, session->dataset, request, drawing->width,
			   &session->drawn.graphs));
	session->drawn.asked = (struct drawing){ drawing->width, drawing->max_lanes };
	TRY(predicate_copy(drawing->lit_ios, &session->drawn.asked.lit_ios));
	TRY(predicate_copy(drawing->lit_waits, &session->drawn.asked.lit_waits));
	session->drawn.command = TAKE(command);
	session->drawn.is_stale = false;
	return NULL;
}
