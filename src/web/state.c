#include "web/state.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/memory_file.h"
#include "base/text.h"
#include "query/command_line.h"
#include "query/conditions.h"
#include "query/list.h"
#include "query/presets.h"
#include "store/reader.h"

/* Each takes some 400 bytes. */
#define MAX_GROUPS 2000000

/* The columns that mean the same in every table. */
#define SHARED_COLUMNS                                                                        \
	"process,process_name,pid,tid,thread_name,command_line,parent,user,cgroup,container," \
	"container_name,pod,pod_namespace,container_pid,container_path,role,path,mount,disk,volume"
#define ALL_TABLES (BIT(TABLE_COUNT) - 1)

static struct short_text parameter_name(const struct view_state *state, enum table_id table,
					const char *option)
{
	struct short_text name;
	bool is_shown = table == state->table;
	snprintf(name.text, sizeof(name.text), "%s%s%s", is_shown ? "" : trace_tables[table].name,
		 is_shown ? "" : ".", option);
	return name;
}

static struct error *read_arrangement(const struct exchange *exchange, enum table_id table,
				      struct view_state *state)
{
#define OWN(option) parameter_name(state, table, option).text
	struct arrangement *arrangement = &state->arrangements[table];
	const char *interval = exchange_text(exchange, OWN("interval"));
	*arrangement = (struct arrangement){ exchange_text(exchange, OWN("by")),
					     exchange_text(exchange, OWN("columns")),
					     exchange_text(exchange, OWN("sort")),
					     .max_groups = MAX_GROUPS };
	TRY(exchange_number(exchange, OWN("depth"), 0, INT32_MAX, &arrangement->depth));
	if (interval)
		TRY(parse_duration(interval, &arrangement->interval_ns));
	if (exchange_text(exchange, OWN("ios")))
		arrangement_inherit(arrangement,
				    &(struct arrangement){
					    "none", trace_tables[table].columns_for_single_rows });
	arrangement_inherit(arrangement, table == TABLE_DISK_IO ?
						 &picture_arrangement :
					 table == TABLE_IO_WAIT ?
						 &(struct arrangement){ "process,reason,culprit" } :
						 &(struct arrangement){ picture_arrangement.by });
	return NULL;
#undef OWN
}

static void note_column(void *is_shared, const char *column)
{
	*(bool *)is_shared &= list_has(SHARED_COLUMNS, column);
}

/* A filter on names narrows every table. But one on a waiter would hide its culprit's I/O. */
static bit_set tables_narrowed(const struct source *source, const struct view_filter *filter)
{
	bool is_shared = filter->origin != TABLE_IO_WAIT && filter->criterion != SELECT_TYPE &&
			 filter->criterion != SELECT_REASON && filter->criterion != SELECT_CULPRIT;
	for (enum table_id table = 0; is_shared && filter->sql && table < TABLE_COUNT; table++) {
		/* If it is wrong, its own table says so. */
		struct error *error = trace_check_condition(source->trace, table, filter->sql,
							    note_column, &is_shared);
		is_shared &= !error;
		error_free(error);
	}
	return is_shared ? ALL_TABLES : BIT(filter->origin);
}

static struct error *search_as_sql(const struct view_state *state, enum table_id table,
				   const char *text, char **sql)
{
	__attribute__((cleanup(selection_free))) struct selection found = { .table = table };
	TRY(selection_add_search(&found, &state->arrangements[table], text));
	*sql = TAKE(found.where);
	return NULL;
}

static struct error *read_filter(const struct parameter *parameter, const struct source *source,
				 enum table_id table, struct view_state *state)
{
#define IS_OWN(option) (strcmp(parameter->name, parameter_name(state, table, option).text) == 0)
	struct view_filter model = { parameter->name, parameter->value, table };
	while (model.criterion < CRITERION_COUNT && !IS_OWN(criterion_options[model.criterion]))
		model.criterion++;
	bool is_sql =
		IS_OWN("where") || (table == TABLE_DISK_IO && strcmp(parameter->name, "box") == 0);
	if (model.criterion == CRITERION_COUNT && !is_sql && !(IS_OWN("search") && *model.value))
		return NULL;
	TRY(vector_push(&state->filters, model));
	struct view_filter *filter = &state->filters.items[state->filters.count - 1];
	if (is_sql && !(filter->sql = strdup(filter->value)))
		return error_no_memory();
	if (IS_OWN("search"))
		TRY(search_as_sql(state, table, filter->value, &filter->sql));
	filter->tables = tables_narrowed(source, filter);
	return NULL;
#undef IS_OWN
}

static struct error *make_selection(const struct exchange *exchange, enum table_id table,
				    struct view_state *state)
{
	struct selection *selection = &state->zoomed[table];
	*selection = (struct selection){ exchange_text(exchange, "from"),
					 exchange_text(exchange, "to"), .table = table };
	/* Intervals have their shares of busy time already, and it would add one past the range. */
	selection->in_flight = selection->to && !state->arrangements[table].interval_ns &&
			       !exchange_text(exchange, "ended");
	/* One row is shown among all, since a filter may well leave it or its cause out. */
	vector_for_each(filter, &state->filters) {
		if (filter->tables & BIT(table) && !state->only_id)
			TRY(filter->sql ?
				    selection_add_condition(selection, filter->sql) :
				    selection_add(selection, filter->criterion, filter->value));
	}
	return NULL;
}

static struct error *read_picked(const struct exchange *exchange, struct view_state *state)
{
	struct selection *picked = &state->picked;
	if (state->only_id) {
		picked->table = state->table;
		picked->where = text_format("%s = %" PRId64, id_column(state->table)->field.name,
					    state->only_id);
		return picked->where ? NULL : error_no_memory();
	}
	TRY(selection_copy(picked, &state->zoomed[state->table]));
	if (exchange_text(exchange, "pick_from")) {
		picked->from = exchange_text(exchange, "pick_from");
		picked->to = exchange_text(exchange, "pick_to");
		picked->in_flight = picked->to && !state->arrangements[state->table].interval_ns;
	}
	return NULL;
}

struct error *state_read(const struct exchange *exchange, const struct source *source,
			 struct view_state *state)
{
	if (exchange_text(exchange, "table"))
		TRY(table_find(exchange_text(exchange, "table"), &state->table));
	state->lists_rows = exchange_text(exchange, "ios");
	TRY(exchange_number(exchange, "only", 0, INT64_MAX, &state->only_id));
	for (enum table_id table = 0; table < TABLE_COUNT; table++)
		TRY(read_arrangement(exchange, table, state));
	vector_for_each(parameter, &exchange->parameters) {
		for (enum table_id table = 0; table < TABLE_COUNT; table++)
			TRY(read_filter(parameter, source, table, state));
	}
	for (enum table_id table = 0; table < TABLE_COUNT; table++)
		TRY(make_selection(exchange, table, state));
	return read_picked(exchange, state);
}

void state_free(struct view_state *state)
{
	for (enum table_id table = 0; table < TABLE_COUNT; table++)
		selection_free(&state->zoomed[table]);
	selection_free(&state->picked);
	vector_for_each(filter, &state->filters)
		free(filter->sql);
	vector_free(&state->filters);
}

static void put_parameter(void *file, const char *name, const char *value)
{
	fprintf(file, "%c%s=", ftell(file) ? '&' : '?', name);
	for (value = value ? value : "1"; *value; value++)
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
	shown.top = 0;
	/* Single rows come in the table's order, so the one that --ios gives them must be asked
	 * for. */
	if (arrangement->single_ios && !arrangement->sort)
		shown.sort = id_column(selection->table)->field.name;
	each_arranging_option(&shown, put_parameter, memory.file);
	struct selection selected = *selection;
	selected.in_flight = false; /* the page decides */
	each_selecting_option(&selected, put_parameter, memory.file);
	return memory_file_take(&memory, query);
}
