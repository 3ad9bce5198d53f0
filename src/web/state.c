#include "web/state.h"

#include <ctype.h>

#include "base/memory_file.h"
#include "query/command_line.h"
#include "query/conditions.h"
#include "query/presets.h"

/* Each takes some 400 bytes. */
#define MAX_GROUPS 2000000

static struct error *read_arrangement(const struct exchange *exchange, enum table_id table,
				      struct arrangement *arrangement)
{
	const char *interval = exchange_text(exchange, "interval");
	*arrangement =
		(struct arrangement){ exchange_text(exchange, "by"),
				      exchange_text(exchange, "columns"),
				      exchange_text(exchange, "sort"), .max_groups = MAX_GROUPS };
	TRY(exchange_number(exchange, "depth", 0, INT32_MAX, &arrangement->depth));
	if (interval)
		TRY(parse_duration(interval, &arrangement->interval_ns));
	arrangement_inherit(arrangement, !trace_tables[table].has_graphs ?
						 &(struct arrangement){ picture_arrangement.by } :
						 &picture_arrangement);
	return NULL;
}

struct error *state_read(const struct exchange *exchange, struct view_state *state)
{
	if (exchange_text(exchange, "table"))
		TRY(table_find(exchange_text(exchange, "table"), &state->zoomed.table));
	TRY(read_arrangement(exchange, state->zoomed.table, &state->arrangement));
	vector_for_each(parameter, &exchange->parameters) {
		if (strcmp(parameter->name, "where") == 0)
			TRY(selection_add_condition(&state->zoomed, parameter->value));
		for (int criterion = 0; criterion < CRITERION_COUNT; criterion++) {
			if (strcmp(parameter->name, criterion_options[criterion]) == 0)
				TRY(selection_add(&state->zoomed, criterion, parameter->value));
		}
	}
	if (exchange_text(exchange, "search"))
		TRY(selection_add_search(&state->zoomed, &state->arrangement,
					 exchange_text(exchange, "search")));
	state->zoomed.from = exchange_text(exchange, "from");
	state->zoomed.to = exchange_text(exchange, "to");
	state->picked = state->zoomed;
	if (exchange_text(exchange, "pick_from")) {
		state->picked.from = exchange_text(exchange, "pick_from");
		state->picked.to = exchange_text(exchange, "pick_to");
	}
	return NULL;
}

void state_free(struct view_state *state)
{
	selection_free(&state->zoomed);
}

static void put_parameter(void *file, const char *name, const char *value)
{
	fprintf(file, "%c%s=", ftell(file) ? '&' : '?', name);
	for (; value && *value; value++)
		fprintf(file,
			isalnum((unsigned char)*value) || strchr("_-.,:", *value) ? "%c" : "%%%02X",
			(unsigned char)*value);
}

struct error *state_as_query(const struct selection *selection,
			     const struct arrangement *arrangement, char **query)
{
	AUTO_MEMORY_FILE struct memory_file memory = { 0 };
	TRY(memory_file_open(&memory));
	struct arrangement shown = *arrangement;
	/* The page loads rows as they are needed, down to single I/Os. */
	shown.top = 0;
	shown.single_ios = false;
	/* They come in the table's order, so the one that --ios gives them must be asked for. */
	if (arrangement->single_ios && !arrangement->sort)
		shown.sort = id_column(selection->table)->field.name;
	each_arranging_option(&shown, put_parameter, memory.file);
	each_selecting_option(selection, put_parameter, memory.file);
	return memory_file_take(&memory, query);
}
