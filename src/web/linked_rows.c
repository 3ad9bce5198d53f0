#include "web/linked_rows.h"

#include <inttypes.h>

#include "output/numbers.h"
#include "query/links.h"

/* The longest come first. */
static const struct arrangement details[TABLE_COUNT] = {
	[TABLE_DISK_IO] = { .columns = "io_time,size,process,path,disk", .sort = "-io_time" },
	[TABLE_FILE_IO] = { .columns = "async_time,size,process,path", .sort = "-async_time" },
	[TABLE_IO_WAIT] = { .columns = "wait_time,process,path", .sort = "-wait_time" },
};
#define MAX_DETAILS 5

void put_row_label(FILE *body, enum table_id table, struct listed_io row)
{
	char label[128];
	snprintf(label, sizeof(label), "%s %" PRId64 ": %.20s at %s", id_column(table)->field.title,
		 row.io_id,
		 row.type		? row.type :
		 table == TABLE_IO_WAIT ? "[brief]" :
					  "[unknown]",
		 human_number(integer_cell(row.time_ns), UNIT_INSTANT).text);
	put_shown(body, ",", "label", label);
}

static const struct source *source_of(const struct call *call)
{
	return &call->session->dataset->sources.items[0];
}

struct error *may_have_links(const struct call *call, int64_t id, bool *may)
{
	const struct source *source = source_of(call);
	AUTO_VECTOR row_links links = { 0 };
	*may = source->facts->last_ids[TABLE_IO_WAIT] || source->facts->last_ids[TABLE_FILE_IO];
	if (call->state->table == TABLE_DISK_IO)
		return NULL;
	TRY(trace_links_of_rows(source->trace, call->state->table, &id, 1, &links));
	*may = links.count;
	return NULL;
}

/* What a row of `table` is to the one that it is listed beneath. `linking` is that of the calls or
 * waits. */
static const char *relation_of(const struct row_link *link, enum table_id linking,
			       enum table_id table)
{
	bool is_io = table == TABLE_DISK_IO;
	if (linking == TABLE_IO_WAIT)
		return link->waited ? (is_io ? "Waited for" : "Waited for it") :
				      (is_io ? "The culprit's" : "Waited behind it");
	if (link->caused && link->waited)
		return is_io ? "Caused and waited for" : "Caused it and waited";
	return link->caused ? (is_io ? "Caused" : "Caused it") :
			      (is_io ? "Waited for" : "Waited for it");
}

struct link_page {
	const struct call *call;
	struct page_range range;
	int64_t total; /* so far */
};

static void put_linked_row(struct link_page *page, const struct listing *listing, size_t index,
			   const row_links *links, enum table_id linking)
{
	FILE *body = page->call->body;
	const struct plan *plan = listing->plan;
	struct cell cells[MAX_DETAILS];
	struct listed_io row = listing_row(listing, index, cells);
	const struct row_link *link = links->items;
	while ((plan->table == TABLE_DISK_IO ? link->io_id : link->row_id) != row.io_id)
		link++;
	fprintf(body, "%s{\"id\":\"%" PRId64 "\",\"link\":{\"table\":\"%s\",\"id\":%" PRId64 "}",
		page->total + (int64_t)index > page->range.first ? "," : "",
		page->total + (int64_t)index, trace_tables[plan->table].name, row.io_id);
	put_row_label(body, plan->table, row);
	fprintf(body, ",\"cells\":[\"%s\"", relation_of(link, linking, plan->table));
	for (size_t i = 0; i < plan->shown_count; i++) {
		fputs(",", body);
		put_shown_cell(body, &cells[i], &plan->measures.items[i].field);
	}
	fputs("]}", body);
}

static struct error *put_rows_of(struct link_page *page, const row_links *links,
				 enum table_id linking, enum table_id table)
{
	AUTO(predicate_free) struct predicate *subset = NULL;
	AUTO_PLAN struct plan plan = { 0 };
	AUTO_LISTING struct listing listing = { 0 };
	if (!links->count)
		return NULL;
	TRY(linked_rows(links, table, &subset));
	TRY(plan_make(&details[table], &(struct plan_options){ .for_people = true, .table = table },
		      &plan));
	int64_t first = page->range.first - page->total, end = first + page->range.count;
	TRY(listing_make(page->call->session->dataset,
			 &(struct selection){ .table = table, .subset = subset }, &plan,
			 &(struct listing_options){ MAX(end, 1) }, &listing));
	for (int64_t i = MAX(first, 0); i < MIN(end, (int64_t)listing.count); i++)
		put_linked_row(page, &listing, i, links, linking);
	page->total += listing.total;
	return NULL;
}

struct error *put_linked_rows(const struct call *call, int64_t id, struct page_range range,
			      int64_t *total)
{
	static const enum table_id linking[] = { TABLE_IO_WAIT, TABLE_FILE_IO };
	const struct source *source = source_of(call);
	enum table_id shown = call->state->table;
	struct link_page page = { call, range };
	for (size_t i = 0; i < ARRAY_SIZE(linking); i++) {
		AUTO_VECTOR row_links links = { 0 };
		if (shown == linking[i])
			TRY(trace_links_of_rows(source->trace, shown, &id, 1, &links));
		else if (shown == TABLE_DISK_IO && source->facts->has_tables[linking[i]])
			TRY(trace_links_of_io(source->trace, linking[i], id, &links));
		/* What was waited for comes first. */
		AUTO_VECTOR row_links others = { 0 };
		vector_for_each(link, &links) {
			if (!link->waited)
				TRY(vector_push(&others, *link));
		}
		vector_keep_if(link, &links, link->waited);
		enum table_id listed = shown == TABLE_DISK_IO ? linking[i] : TABLE_DISK_IO;
		TRY(put_rows_of(&page, &links, linking[i], listed));
		TRY(put_rows_of(&page, &others, linking[i], listed));
	}
	*total = page.total;
	return NULL;
}
