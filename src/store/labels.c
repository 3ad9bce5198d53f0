#include "store/labels.h"

#include "store/reader_private.h"

/* A context's references, in the order of its columns. */
enum link {
	TRAIT = 1,
	PROCESS,
	THREAD,
	SUBMITTER,
	FILE_NAME,
	STACK,
	LINK_END,
};

static const char *const linked_tables[LINK_END] = {
	NULL, "trait", "named_process", "thread", "named_process", "file", "stack",
};

/*
 * These mirror the view named_context. Reading each table once, in order, is several times faster
 * than that view's search for every context.
 */
static const struct {
	enum link link;
	bool is_number;
	const char *sql;
} definitions[LABEL_COUNT] = {
	[LABEL_PROCESS] = { PROCESS, false, "label" },
	[LABEL_PROCESS_NAME] = { PROCESS, false, "name" },
	[LABEL_PID] = { PROCESS, true, "pid" },
	[LABEL_TID] = { THREAD, true, "tid" },
	[LABEL_THREAD_NAME] = { THREAD, false, "name" },
	[LABEL_COMMAND_LINE] = { PROCESS, false, "command_line" },
	[LABEL_PARENT] = { PROCESS, false, "parent" },
	[LABEL_USER] = { PROCESS, false, "user" },
	[LABEL_CGROUP] = { PROCESS, false, "cgroup" },
	[LABEL_CONTAINER] = { PROCESS, false, "container" },
	[LABEL_SUBMITTER] = { SUBMITTER, false, "label" },
	[LABEL_ATTRIBUTION] = { TRAIT, false, "attribution" },
	[LABEL_STACK] = { STACK, false, "text" },
	[LABEL_IO_TYPE] = { TRAIT, false, "io_type" },
	[LABEL_PATH] = { FILE_NAME, false, "path" },
	/* The path replaces this wherever there is one. */
	[LABEL_PLACE] = { TRAIT, false,
			  "'[' || iif(io_type IN ('flush', 'discard', 'zeroes', 'passthrough', 'sync'), "
			  "io_type, kind) || ']'" },
	[LABEL_EXTENSION] = { FILE_NAME, false, "extension" },
	[LABEL_DELETED] = { FILE_NAME, true, "iif(identity NOT NULL, identity IN deletion, NULL)" },
	[LABEL_KIND] = { TRAIT, false, "kind" },
	[LABEL_IO_MODE] = { TRAIT, false, "io_mode" },
	[LABEL_PRIORITY] = { TRAIT, false, "priority" },
	[LABEL_FLAGS] = { TRAIT, false, "flags" },
	[LABEL_ERROR] = { TRAIT, false, "error" },
	[LABEL_DISK] = { TRAIT, false, "(SELECT name FROM device WHERE id = trait.disk)" },
	[LABEL_VOLUME] = { TRAIT, false, "(SELECT name FROM device WHERE id = trait.volume)" },
	[LABEL_MOUNT] = { FILE_NAME, false, "mount" },
	[LABEL_STATE] = { TRAIT, false, "state" },
	[LABEL_COMPLETED] = { TRAIT, true, "completed" },
};

struct value_loading {
	struct pool *texts; /* NULL for numbers */
	struct map *values; /* by id */
};

static struct error *take_value(void *target, sqlite3_stmt *row)
{
	struct value_loading *loading = target;
	int64_t id = column_number(row, 0);
	int64_t *value = map_put(loading->values, &id, NULL);
	if (!value)
		return error_no_memory();
	if (loading->texts)
		return pool_add(loading->texts, column_text(row, 1), value);
	*value = column_number(row, 1);
	return NULL;
}

struct loading {
	const struct trace *trace;
	uint32_t wanted;
	struct map linked[LABEL_COUNT]; /* each label's values, by the id in its table */
	struct labels fresh;
};

static struct error *take_context(void *target, sqlite3_stmt *row)
{
	struct loading *loading = target;
	uint64_t context = sqlite3_column_int64(row, 0);
	if (context >= loading->fresh.context_count)
		return trace_damaged(loading->trace, "an id is out of range");
	for (uint32_t left = loading->wanted; left; left &= left - 1) {
		int label = __builtin_ctz(left);
		int64_t id = column_number(row, definitions[label].link);
		const int64_t *value = map_get(&loading->linked[label], &id);
		if (value)
			loading->fresh.values[label][context] = *value;
	}
	return NULL;
}

static struct error *load(struct loading *loading, struct pool *texts)
{
	size_t count = loading->fresh.context_count;
	for (uint32_t left = loading->wanted; left; left &= left - 1) {
		int label = __builtin_ctz(left);
		int64_t *values = loading->fresh.values[label] = calloc(count, sizeof(*values));
		if (!values)
			return error_no_memory();
		for (size_t i = 0; i < count; i++)
			values[i] = UNKNOWN;
		char sql[256];
		snprintf(sql, sizeof(sql), "SELECT id, %s FROM %s", definitions[label].sql,
			 linked_tables[definitions[label].link]);
		loading->linked[label] = MAP_OF(int64_t, int64_t);
		TRY(trace_each_row(
			loading->trace, sql, take_value,
			&(struct value_loading){ definitions[label].is_number ? NULL : texts,
						 &loading->linked[label] }));
	}
	return trace_each_row(
		loading->trace,
		"SELECT id, trait, process, thread, submitter, file, stack FROM context",
		take_context, loading);
}

static void prefer_paths(struct labels *labels)
{
	const int64_t *paths = labels->values[LABEL_PATH];
	int64_t *places = labels->values[LABEL_PLACE];
	for (size_t i = 0; paths && places && i < labels->context_count; i++)
		places[i] = known(paths[i]) ? paths[i] : places[i];
}

struct error *trace_load_labels(struct trace *trace, uint32_t wanted, struct pool *texts,
				struct labels *labels)
{
	labels->context_count = trace->context_limit;
	if (wanted & BIT(LABEL_PLACE))
		wanted |= BIT(LABEL_PATH);
	for (int label = 0; label < LABEL_COUNT; label++) {
		if (labels->values[label])
			wanted &= ~BIT(label);
	}
	if (!wanted)
		return NULL;
	struct loading loading = { trace, wanted, .fresh.context_count = labels->context_count };
	struct error *error = load(&loading, texts);
	for (int label = 0; label < LABEL_COUNT; label++) {
		map_free(&loading.linked[label]);
		if (!error && wanted & BIT(label))
			labels->values[label] = TAKE(loading.fresh.values[label]);
	}
	labels_free(&loading.fresh);
	prefer_paths(labels);
	return error;
}

void labels_free(struct labels *labels)
{
	for (int label = 0; label < LABEL_COUNT; label++)
		free(TAKE(labels->values[label]));
}

struct error *trace_load_notes(struct trace *trace, struct pool *texts, struct map *notes)
{
	return trace_each_row(trace, "SELECT id, text FROM note", take_value,
			      &(struct value_loading){ texts, notes });
}
