/* What does not depend on the view: the trace, its health, and what there is to choose from. */
#include <inttypes.h>

#include "explain/explain.h"
#include "plot/picture.h"
#include "query/describe.h"
#include "query/health.h"
#include "query/presets.h"
#include "store/info_keys.h"
#include "web/choice.h"

static void put_columns(FILE *body, enum table_id table)
{
	fputs(",\"columns\":[", body);
	const struct column *column;
	for (size_t i = 0; (column = column_at(table, i)); i++) {
		put_exact(body, i ? ",{" : "{", "name", column->field.name);
		put_exact(body, ",", "title", column->field.title);
		put_exact(body, ",", "meaning", column->meaning);
		put_exact(body, ",", "wpaTitle", column->field.wpa_title);
		put_exact(body, ",", "unitSuffix", unit_suffix(column->field.unit, false));
		put_flag(body, "isLatency", column_is(column, trace_tables[table].latency_column));
		put_flag(body, "isRatio", column->get_divisor);
		put_flag(body, "isText", column->field.unit == UNIT_TEXT);
		put_flag(body, "onlyGroups", column->traits & COLUMN_ONLY_GROUPS);
		fputs("}", body);
	}
	fputs("]", body);
}

/* A broken preset of the user's is a warning: the trace can be seen without it. */
static struct error *put_presets(FILE *body, struct remarks *warnings)
{
	AUTO_PRESETS struct presets presets = { 0 };
	struct error *error = presets_load(&presets, NULL);
	if (error) {
		struct error *failure = remarks_add(warnings, strdup(error->message));
		error_free(error);
		TRY(failure);
	}
	fputs(",\"presets\":[", body);
	const char *before = "{";
	vector_for_each(preset, &presets.list) {
		AUTO_FREE char *query = NULL;
		TRY(state_as_query(&(struct selection){ 0 }, &preset->arrangement, &query));
		put_exact(body, TAKE_VALUE(before, ",{"), "name", preset->name);
		put_exact(body, ",", "description", preset->description);
		put_exact(body, ",", "table", trace_tables[preset->table].name);
		put_exact(body, ",", "query", query);
		fputs("}", body);
	}
	fputs("]", body);
	return NULL;
}

struct error *answer_trace(const struct call *call)
{
	FILE *body = call->body;
	const struct source *source = &call->session->dataset->sources.items[0];
	const struct trace_facts *facts = source->facts;
	AUTO_REMARKS struct remarks warnings = { 0 };
	TRY(health_warnings(source->trace, &warnings));
	put_shown(body, "{", "name", basename(facts->path));
	put_shown(body, ",", "host", trace_info_text(source->trace, INFO_HOST));
	put_exact(body, ",", "ioCount", format_count(facts->last_ids[TABLE_DISK_IO]).text);
	put_exact(body, ",", "span", format_duration(facts->end_ns).text);
	put_shown(body, ",", "base",
		  call->session->base_path ? basename(call->session->base_path) : NULL);
	put_flag(body, "hasStacks", facts->has_stacks);
	fprintf(body, ",\"mostChosenRows\":%d", MAX_CHOSEN_ROWS);
	put_flag(body, "isLive", facts->in_use);
	fprintf(body, ",\"rowCount\":%" PRId64,
		facts->last_ids[TABLE_DISK_IO] + facts->last_ids[TABLE_FILE_IO] +
			facts->last_ids[TABLE_IO_WAIT]);
	for (enum table_id table = 0; table < TABLE_COUNT; table++) {
		put_exact(body, table ? "},{" : ",\"tables\":[{", "name", trace_tables[table].name);
		put_exact(body, ",", "noun", trace_tables[table].noun);
		put_flag(body, "isPresent", facts->has_tables[table]);
		put_flag(body, "isEmpty", !facts->last_ids[table]);
		put_columns(body, table);
	}
	fputs("}]", body);
	TRY(put_presets(body, &warnings));
	for (int kind = 0; kind < (facts->has_tables[TABLE_IO_WAIT] ? GRAPH_KINDS : GRAPH_WAITS);
	     kind++) {
		put_exact(body, kind ? "},{" : ",\"graphs\":[{", "name", graph_name(kind));
		put_exact(body, ",", "title", graph_title(kind));
	}
	fputs("}]", body);
	put_remarks(body, "warnings", &warnings);
	fputs("}", body);
	return NULL;
}

static struct error *begin_health(void *body, const struct field *fields, size_t count)
{
	(void)count;
	put_shown(body, "[{\"indent\":0,", "label", fields[0].title);
	put_shown(body, ",", "value", fields[1].title);
	return NULL;
}

static struct error *put_health_row(void *body, const struct row *row)
{
	fprintf(body, "},{\"indent\":%d,\"isHeading\":%s", row->indent,
		row->is_heading ? "true" : "false");
	put_shown(body, ",", "label", row->cells[0].text);
	fputs(",\"value\":", body);
	put_shown_cell(body, &row->cells[1], &(struct field){ 0 });
	return NULL;
}

struct error *answer_health(const struct call *call)
{
	TRY(describe_trace(call->session->dataset->sources.items[0].trace, true,
			   &(struct row_sink){ call->body, begin_health, put_health_row }));
	fputs("}]", call->body);
	return NULL;
}

/* What `ioledger explain` says of the whole trace, each with the view that shows it. */
struct error *answer_findings(const struct call *call)
{
	const struct selection everything = { 0 };
	AUTO(explanation_free) struct explanation *explanation = NULL;
	TRY(explanation_make(call->session->dataset, &everything, EVERY_TOPIC, &explanation));
	fputs("[", call->body);
	vector_for_each(finding, &explanation->findings) {
		AUTO_FREE char *query = NULL;
		TRY(state_as_query(&finding->selection, &finding->arrangement, &query));
		put_shown(call->body, finding > explanation->findings.items ? ",{" : "{",
			  "headline", finding->headline);
		put_shown(call->body, ",", "evidence", finding->evidence);
		put_exact(call->body, ",", "query", query);
		fputs("}", call->body);
	}
	fputs("]", call->body);
	return NULL;
}
