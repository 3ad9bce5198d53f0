/* What lies under the pointer: a bar's figures, and the slowest I/O or longest wait of the spot. */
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
	int64_t low, high; /* offsets, latencies or a lane */
};

static struct error *read_spot(const struct call *call, struct spot *spot)
{
	uint32_t kinds = 0;
	int64_t index;
	struct drawing drawing;
	TRY(graphs_by_names(exchange_text(call->exchange, "graph"), &kinds));
	TRY(read_drawing(call, &drawing));
	TRY(session_draw(call->session, call->state, &drawing, true));
	const struct graphs *graphs = call->session->drawn.graphs;
	bool is_of_disk = kinds != BIT(GRAPH_WAITS);
	if (!kinds || (is_of_disk && !graphs->disks.count))
		return error_usage("there is no such graph");
	TRY(exchange_number(call->exchange, "disk_index", 0,
			    (int64_t)MAX(graphs->disks.count, 1) - 1, &index));
	*spot = (struct spot){ is_of_disk ? __builtin_ctz(kinds) : GRAPH_WAITS,
			       is_of_disk ? &graphs->disks.items[index] : NULL };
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

static bool shows_time_in_flight(enum graph_kind kind)
{
	return kind == GRAPH_UTILIZATION || kind == GRAPH_DEPTH;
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
	struct selection selection = call->state->zoomed[TABLE_DISK_IO];
	char from[32], to[32];
	TRY(predicate_finish(
		predicate_join(TEST_AND, text_is(TABLE_DISK_IO, "disk", spot->disk->name), place),
		&subset));
	selection.subset = subset;
	snprintf(from, sizeof(from), "%" PRId64 "ns", spot->from_ns);
	snprintf(to, sizeof(to), "%" PRId64 "ns", spot->to_ns);
	selection.from = from;
	selection.to = to;
	selection.in_flight = shows_time_in_flight(spot->kind);
	listing_free(slowest->listing);
	TRY(listing_make(dataset, &selection, plan, &(struct listing_options){ 1 },
			 slowest->listing));
	slowest->io_count = slowest->listing->total;
	if (slowest->io_count > 1 && dataset->sources.items[0].facts->has_parts)
		TRY(pivot_count(dataset, &selection, "requests", &slowest->io_count));
	return NULL;
}

/* The page can go to the row that a section names. */
static struct error *put_row(const struct call *call, const struct slowest *slowest,
			     const char *where)
{
	const struct listing *listing = slowest->listing;
	const struct plan *plan = listing->plan;
	AUTO_FREE struct cell *cells = calloc(plan->shown_count, sizeof(*cells));
	if (!cells)
		return error_no_memory();
	int64_t id = listing_row(listing, 0, cells).io_id;
	fprintf(call->body, "{\"table\":\"%s\",\"id\":%" PRId64 ",\"title\":\"%s %" PRId64,
		trace_tables[plan->table].name, id, id_column(plan->table)->field.title, id);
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

/* The one in the spot's middle, or else the longest within it. 0 for none. */
static int64_t wait_at(const struct graphs *graphs, const struct spot *spot)
{
	if ((uint64_t)spot->low >= graphs->lanes.list.count)
		return 0;
	const struct lane_cell *cells = graphs->lanes.list.items[spot->low].cells;
	size_t first = (spot->from_ns - graphs->from_ns) / graphs->column_ns;
	size_t last = (spot->to_ns - 1 - graphs->from_ns) / graphs->column_ns;
	const struct lane_cell *middle = &cells[(first + last) / 2], *longest = middle;
	for (size_t i = first; i <= last; i++)
		longest = cells[i].wait_ns > longest->wait_ns ? &cells[i] : longest;
	return middle->wait_id ? middle->wait_id : longest->wait_id;
}

static struct error *describe_wait(const struct call *call, const struct spot *spot)
{
	static const struct arrangement shown = {
		.columns =
			"process,thread_name,reason,path,start_time,wait_time,state,culprit,culprit_path,culprit_time,via",
	};
	AUTO_PLAN struct plan plan = { 0 };
	AUTO_LISTING struct listing listing = { 0 };
	int64_t id = wait_at(call->session->drawn.graphs, spot);
	TRY(plan_make(&shown, &(struct plan_options){ .for_people = true, .table = TABLE_IO_WAIT },
		      &plan));
	if (id)
		TRY(listing_make(call->session->dataset,
				 &(struct selection){ .table = TABLE_IO_WAIT }, &plan,
				 &(struct listing_options){ 1, id }, &listing));
	fputs("[", call->body);
	if (listing.count)
		TRY(put_row(call, &(struct slowest){ &listing, 1 }, ""));
	fputs("]", call->body);
	return NULL;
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
	if (spot.kind == GRAPH_WAITS)
		return describe_wait(call, &spot);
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
		TRY(put_row(call, &slowest,
			    !is_bar			    ? "here" :
			    shows_time_in_flight(spot.kind) ? "in flight then" :
							      "that completed then"));
	}
	fputs("]", call->body);
	return NULL;
}
