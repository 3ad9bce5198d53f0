/* What lies under the pointer: a bar's figures, and the slowest I/O of the spot. */
#include <inttypes.h>

#include "output/numbers.h"
#include "plot/panel.h"
#include "plot/picture.h"
#include "query/conditions.h"
#include "web/routes.h"

#define FAR_AWAY (INT64_MAX / 4)

struct spot {
	enum graph_kind kind;
	const struct disk_bins *disk;
	int64_t from_ns, to_ns;
	int64_t low, high; /* offsets or latencies */
};

static struct error *read_spot(const struct call *call, struct spot *spot)
{
	uint32_t kinds = 0;
	int64_t width, index;
	TRY(graphs_by_names(exchange_text(call->exchange, "graph"), &kinds));
	TRY(exchange_number(call->exchange, "width", NARROWEST_PICTURE, WIDEST_PICTURE, &width));
	TRY(session_draw(call->session, call->state, NULL, width, true));
	const struct graphs *graphs = call->session->drawn.graphs;
	if (!graphs->disks.count || !kinds)
		return error_usage("there is no such graph");
	TRY(exchange_number(call->exchange, "disk_index", 0, (int64_t)graphs->disks.count - 1,
			    &index));
	*spot = (struct spot){ __builtin_ctz(kinds), &graphs->disks.items[index] };
	TRY(exchange_number(call->exchange, "from_ns", -FAR_AWAY, FAR_AWAY, &spot->from_ns));
	TRY(exchange_number(call->exchange, "to_ns", -FAR_AWAY, FAR_AWAY, &spot->to_ns));
	spot->from_ns = MIN(MAX(spot->from_ns, graphs->from_ns), graphs->to_ns - 1);
	spot->to_ns = MAX(MIN(spot->to_ns, graphs->to_ns), spot->from_ns + 1);
	TRY(exchange_number(call->exchange, "low", -FAR_AWAY, FAR_AWAY, &spot->low));
	return exchange_number(call->exchange, "high", -FAR_AWAY, FAR_AWAY, &spot->high);
}

static void put_figure(FILE *body, const char **before, const char *label, const char *value,
		       const char *colour)
{
	put_shown(body, *before, "label", label);
	put_shown(body, ",", "value", value);
	put_exact(body, ",", "colour", colour);
	fputs("}", body);
	*before = ",{";
}

/* Narrows the spot to the bar. */
static void put_bar(const struct call *call, struct spot *spot)
{
	const struct graphs *graphs = call->session->drawn.graphs;
	size_t bar = ((spot->from_ns + spot->to_ns) / 2 - graphs->from_ns) / graphs->column_ns /
		     COLUMNS_PER_BAR;
	spot->from_ns = bar_start_ns(graphs, bar);
	spot->to_ns = bar_start_ns(graphs, bar + 1);
	fprintf(call->body, "{\"title\":\"%s, for %s from %s\",\"lines\":[",
		graph_title(spot->kind), format_duration(spot->to_ns - spot->from_ns).text,
		human_number(integer_cell(spot->from_ns), UNIT_INSTANT).text);
	const char *before = "{";
	enum unit unit;
	double total = 0;
	for (int series = 0; series < SERIES_COUNT; series++) {
		double value =
			bar_value(graphs, spot->disk, spot->kind, bar, series, &unit) +
			bar_value(graphs, spot->disk, spot->kind, bar, series + SERIES_COUNT, NULL);
		total += value;
		if (value > 1e-9)
			put_figure(call->body, &before,
				   series < OTHER_SERIES ? call->session->drawn.labels[series] :
							   OTHERS_LABEL,
				   human_number(real_cell(value), unit).text,
				   series_colours[series]);
	}
	put_figure(call->body, &before, "Total", human_number(real_cell(total), unit).text, NULL);
	if (spot->kind == GRAPH_DEPTH)
		put_figure(call->body, &before, "Peak",
			   format_count(spot->disk->bars[bar].peak_depth).text, NULL);
	fputs("]}", call->body);
}

struct slowest {
	struct listing *listing;
	int64_t io_count; /* of the spot; the listing counts each part of a request */
};

/* Takes over `place`. */
static struct error *find_slowest(const struct call *call, const struct spot *spot,
				  struct predicate *place, const struct plan *plan,
				  struct slowest *slowest)
{
	struct dataset *dataset = call->session->dataset;
	AUTO(predicate_free) struct predicate *subset = NULL;
	struct selection selection = call->state->zoomed;
	char from[32], to[32];
	TRY(predicate_finish(
		predicate_join(TEST_AND, text_is(TABLE_DISK_IO, "disk", spot->disk->name), place),
		&subset));
	selection.subset = subset;
	snprintf(from, sizeof(from), "%" PRId64 "ns", spot->from_ns);
	snprintf(to, sizeof(to), "%" PRId64 "ns", spot->to_ns);
	selection.from = from;
	selection.to = to;
	listing_free(slowest->listing);
	TRY(listing_make(dataset, &selection, plan, &(struct listing_options){ 1 },
			 slowest->listing));
	slowest->io_count = slowest->listing->total;
	if (slowest->io_count > 1 && dataset->sources.items[0].facts->has_parts)
		TRY(pivot_count(dataset, &selection, "requests", &slowest->io_count));
	return NULL;
}

static struct error *put_io(const struct call *call, const struct slowest *slowest,
			    const char *where)
{
	const struct listing *listing = slowest->listing;
	const struct plan *plan = listing->plan;
	AUTO_FREE struct cell *cells = calloc(plan->shown_count, sizeof(*cells));
	if (!cells)
		return error_no_memory();
	fprintf(call->body, "{\"title\":\"I/O %" PRId64, listing_row(listing, 0, cells).io_id);
	if (slowest->io_count > 1)
		fprintf(call->body, ", the slowest of %s %s", format_count(slowest->io_count).text,
			where);
	fputs("\",\"lines\":[", call->body);
	const char *before = "{";
	for (size_t i = 0; i < plan->shown_count; i++) {
		const struct field *field = &plan->measures.items[i].field;
		struct short_text room;
		bool is_plain_state = column_is(plan->measures.items[i].column, "state") &&
				      cells[i].type == CELL_TEXT &&
				      strcmp(cells[i].text, io_state_names[STATE_COMPLETE]) == 0;
		if (!is_plain_state && (cells[i].type != CELL_NULL || !i))
			put_figure(call->body, &before, field->title,
				   human_cell(&cells[i], field, &room), NULL);
	}
	fputs("]}", call->body);
	return NULL;
}

static struct predicate *at_height(const struct spot *spot)
{
	if (spot->kind == GRAPH_LATENCY)
		return predicate_between(column_named(TABLE_DISK_IO, "io_time"), spot->low,
					 spot->high);
	if (spot->kind != GRAPH_OFFSET)
		return every_row(TABLE_DISK_IO);
	return predicate_join(TEST_AND,
			      predicate_number(column_named(TABLE_DISK_IO, "max_offset"),
					       TEST_AT_LEAST, spot->low),
			      predicate_number(column_named(TABLE_DISK_IO, "min_offset"),
					       TEST_AT_MOST, spot->high));
}

struct error *answer_hover(const struct call *call)
{
	static const struct arrangement shown = {
		.columns =
			"process,path,io_type,size,min_offset,complete_time,io_time,queue_time,qd_init,"
			"state,error,annotation",
		.sort = "-io_time",
	};
	struct spot spot;
	AUTO_PLAN struct plan plan = { 0 };
	AUTO_LISTING struct listing listing = { 0 };
	struct slowest slowest = { &listing };
	TRY(read_spot(call, &spot));
	TRY(plan_make(&shown, &(struct plan_options){ .for_people = true }, &plan));
	plan.by_part = true;
	bool is_offset = spot.kind == GRAPH_OFFSET,
	     is_bar = !is_offset && spot.kind != GRAPH_LATENCY;
	fputs("[", call->body);
	if (is_bar)
		put_bar(call, &spot);
	TRY(find_slowest(call, &spot, at_height(&spot), &plan, &slowest));
	/* These have no offset or latency, and are drawn all the same. */
	if (!slowest.io_count && !is_bar)
		TRY(find_slowest(
			call, &spot,
			is_offset ?
				text_is(TABLE_DISK_IO, "io_type", io_type_names[IO_FLUSH]) :
				text_is(TABLE_DISK_IO, "state", io_state_names[STATE_UNFINISHED]),
			&plan, &slowest));
	if (slowest.io_count) {
		fputs(is_bar ? "," : "", call->body);
		TRY(put_io(call, &slowest, is_bar ? "that completed then" : "here"));
	}
	fputs("]", call->body);
	return NULL;
}
