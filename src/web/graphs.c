/* The graphs, as three pictures, so that the waits and the time axis can stay put. */
#include <inttypes.h>

#include "output/markup.h"
#include "plot/picture.h"
#include "query/conditions.h"
#include "query/links.h"
#include "query/predicate_sql.h"
#include "web/choice.h"

#define MAX_LANES 64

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
	if (call->state->only_id || !exchange_text(call->exchange, "pick_from")) {
		fputs(",\"pickedNs\":null", call->body);
		return NULL;
	}
	TRY(filters_make(call->session->dataset, &(struct selection){ picked->from, picked->to },
			 &filters));
	fprintf(call->body, ",\"pickedNs\":[%" PRId64 ",%" PRId64 "]", filters.list.items->from_ns,
		filters.list.items->to_ns);
	return NULL;
}

static void put_legend(FILE *body, const struct palette *palette)
{
	const char *before = "{";
	fputs(",\"legend\":[", body);
	for (int series = 0; series < SERIES_COUNT; series++) {
		if (series < OTHER_SERIES ? !palette->labels[series] : !palette->has_other)
			continue;
		put_shown(body, TAKE_VALUE(before, ",{"), "label",
			  series < OTHER_SERIES ? palette->labels[series] : OTHERS_LABEL);
		put_exact(body, ",", "colour", series_colours[series]);
		fputs("}", body);
	}
	fputs("]", body);
}

/* The one that the lit I/Os kept busy longest, or else that has the most of them. */
static size_t leading_disk(const struct graphs *graphs)
{
	size_t leader = 0;
	double most = 0;
	vector_for_each(disk, &graphs->disks) {
		double sum = 0;
		for (const struct bar *bar = disk->bars; bar < disk->bars + graphs->bar_count;
		     bar++) {
			for (int layer = 0; layer < SERIES_COUNT; layer++)
				sum += bar->amounts[AMOUNT_BUSY][layer] +
				       bar->amounts[AMOUNT_COUNT][layer];
		}
		leader = sum > most ? (size_t)(disk - graphs->disks.items) : leader;
		most = MAX(most, sum);
	}
	return leader;
}

static bool has_own_filter(const struct view_state *state)
{
	vector_for_each(filter, &state->filters) {
		if (filter->tables == BIT(state->table))
			return true;
	}
	return false;
}

/*
 * The selected rows light up over the whole zoomed range. For calls and waits, so does the disk I/O
 * behind them; and with none selected, that behind all which a filter of their own has left.
 */
static struct error *find_lit(const struct call *call, struct drawing *drawing)
{
	const struct view_state *state = call->state;
	AUTO(predicate_free) struct predicate *rows = NULL;
	TRY(state->only_id ? selection_predicate(&state->picked, &rows) :
			     chosen_condition(call, &rows));
	if (state->table == TABLE_DISK_IO) {
		drawing->lit_ios = TAKE(rows);
		return NULL;
	}
	struct selection selection = state->only_id ? state->picked : state->zoomed[state->table];
	selection.subset = rows;
	if (rows || has_own_filter(state))
		TRY(ios_behind(call->session->dataset, &selection, &drawing->lit_ios));
	if (state->table == TABLE_IO_WAIT)
		drawing->lit_waits = TAKE(rows);
	return NULL;
}

struct error *read_drawing(const struct call *call, struct drawing *drawing)
{
	int64_t width, lane_count;
	TRY(exchange_number(call->exchange, "width", NARROWEST_PICTURE, WIDEST_PICTURE, &width));
	TRY(exchange_number(call->exchange, "lanes", 0, MAX_LANES, &lane_count));
	*drawing = (struct drawing){ (int)width, lane_count };
	return NULL;
}

struct error *answer_graphs(const struct call *call)
{
	struct session *session = call->session;
	__attribute__((cleanup(drawing_free))) struct drawing drawing = { 0 };
	const struct palette *palette;
	uint32_t kinds = 0;
	int64_t height;
	TRY(read_drawing(call, &drawing));
	TRY(exchange_number(call->exchange, "height", 0, WIDEST_PICTURE, &height));
	TRY(graphs_by_names(exchange_text(call->exchange, "graphs"), &kinds));
	TRY(find_lit(call, &drawing));
	TRY(session_draw(session, call->state, &drawing, false));
	TRY(session_palette(session, call->state, &palette));

	const struct graphs *graphs = session->drawn.graphs;
	fprintf(call->body,
		"{\"fromNs\":%" PRId64 ",\"toNs\":%" PRId64 ",\"endNs\":%" PRId64
		",\"leftOutDisks\":%zu,\"leadingDisk\":%zu",
		graphs->from_ns, graphs->to_ns, session->dataset->end_ns + 1,
		graphs->left_out_disks, leading_disk(graphs));
	TRY(put_disks(call->body, graphs));
	TRY(put_picked(call));
	put_legend(call->body, palette);
	struct picture lanes = { graphs, kinds & BIT(GRAPH_WAITS), drawing.width };
	struct picture axis = { graphs, .width = drawing.width, .has_time_axis = true };
	struct picture panels = { graphs, kinds & DISK_GRAPHS, drawing.width,
				  (int)height - picture_height(&lanes) - picture_height(&axis),
				  .disk_count = graphs->disks.count };
	TRY(put_picture(call->body, "lanes", &lanes));
	TRY(put_picture(call->body, "panels", &panels));
	TRY(put_picture(call->body, "axis", &axis));
	fputs("}", call->body);
	return NULL;
}
