/* The graphs, as three pictures, so that the legend and the time axis can stay put. */
#include <inttypes.h>

#include "output/markup.h"
#include "plot/picture.h"
#include "query/conditions.h"
#include "query/predicate_sql.h"
#include "web/routes.h"
#include "web/row_ids.h"

static struct error *put_picture(FILE *body, const char *name, const struct picture *picture)
{
	AUTO_FREE char *text = NULL;
	TRY(picture_as_text(picture, &text));
	put_exact(body, ",", name, text);
	return NULL;
}

static struct error *put_disks(FILE *body, const struct graphs *graphs)
{
	fputs(",\"diskConditions\":[", body);
	vector_for_each(disk, &graphs->disks) {
		AUTO(predicate_free) struct predicate *condition = NULL;
		AUTO_FREE char *sql = NULL;
		TRY(predicate_finish(text_is(TABLE_DISK_IO, "disk", disk->name), &condition));
		TRY(predicate_print(TABLE_DISK_IO, condition, &sql));
		fputs(disk > graphs->disks.items ? "," : "", body);
		put_json_string(body, sql);
	}
	fputs("]", body);
	return NULL;
}

static struct error *put_picked(const struct call *call)
{
	const struct selection *picked = &call->state->picked;
	AUTO_FILTERS struct filters filters = { 0 };
	if (picked->from == call->state->zoomed.from) {
		fputs(",\"pickedNs\":null", call->body);
		return NULL;
	}
	TRY(filters_make(call->session->dataset, &(struct selection){ picked->from, picked->to },
			 &filters));
	fprintf(call->body, ",\"pickedNs\":[%" PRId64 ",%" PRId64 "]", filters.list.items->from_ns,
		filters.list.items->to_ns);
	return NULL;
}

struct error *answer_graphs(const struct call *call)
{
	const struct view_state *state = call->state;
	struct session *session = call->session;
	struct picture picture = { 0 };
	int64_t width, height;
	TRY(exchange_number(call->exchange, "width", NARROWEST_PICTURE, WIDEST_PICTURE, &width));
	TRY(exchange_number(call->exchange, "height", 0, WIDEST_PICTURE, &height));
	TRY(graphs_by_names(exchange_text(call->exchange, "graphs"), &picture.kinds));

	/* Rows are found over the zoomed range, where they light up beyond what is picked too. */
	const struct pivot *pivot;
	const struct palette *palette;
	AUTO(predicate_free) struct predicate *highlight = NULL;
	const char *selected = exchange_text(call->exchange, "select");
	TRY(session_pivot(session, &state->zoomed, &state->arrangement,
			  selected && strchr(selected, '.') ? ALL_LEVELS : FIRST_LEVEL, &pivot));
	TRY(rows_condition(session->dataset, pivot, selected, &highlight));
	TRY(session_draw(session, state, highlight, width, false));
	TRY(session_palette(session, state, &palette));

	const struct graphs *graphs = picture.graphs = session->drawn.graphs;
	fprintf(call->body,
		"{\"fromNs\":%" PRId64 ",\"toNs\":%" PRId64 ",\"endNs\":%" PRId64
		",\"leftOutDisks\":%zu",
		graphs->from_ns, graphs->to_ns, session->dataset->end_ns + 1,
		graphs->left_out_disks);
	TRY(put_disks(call->body, graphs));
	TRY(put_picked(call));
	picture.width = width;
	struct picture legend = picture, axis = picture;
	legend.legend = palette;
	axis.has_time_axis = true;
	picture.disk_count = graphs->disks.count;
	picture.height = height - picture_height(&legend) - picture_height(&axis);
	TRY(put_picture(call->body, "legend", &legend));
	TRY(put_picture(call->body, "panels", &picture));
	TRY(put_picture(call->body, "axis", &axis));
	fputs("}", call->body);
	return NULL;
}
