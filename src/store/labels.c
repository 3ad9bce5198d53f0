#include "store/labels.h"

#include "store/reader_private.h"

#define NUMBER_LABELS (BIT(LABEL_PID) | BIT(LABEL_TID) | BIT(LABEL_DELETED) | BIT(LABEL_COMPLETED))

/* Over named_context, from which the public views take the same names. */
static const char *const label_sql[LABEL_COUNT] = {
	[LABEL_PROCESS] = "process",
	[LABEL_PROCESS_NAME] = "process_name",
	[LABEL_PID] = "pid",
	[LABEL_TID] = "tid",
	[LABEL_THREAD_NAME] = "thread_name",
	[LABEL_COMMAND_LINE] = "command_line",
	[LABEL_PARENT] = "parent",
	[LABEL_USER] = "user",
	[LABEL_CGROUP] = "cgroup",
	[LABEL_CONTAINER] = "container",
	[LABEL_SUBMITTER] = "submitter",
	[LABEL_ATTRIBUTION] = "attribution",
	[LABEL_STACK] = "stack",
	[LABEL_IO_TYPE] = "io_type",
	[LABEL_PATH] = "path",
	[LABEL_PLACE] = ("coalesce(path, '[' || iif(io_type IN ('flush', 'discard', 'zeroes', "
			 "'passthrough'), io_type, kind) || ']')"),
	[LABEL_EXTENSION] = "file_extension",
	[LABEL_DELETED] = "deleted",
	[LABEL_KIND] = "kind",
	[LABEL_IO_MODE] = "io_mode",
	[LABEL_PRIORITY] = "priority",
	[LABEL_FLAGS] = "flags",
	[LABEL_ERROR] = "error",
	[LABEL_DISK] = ("(SELECT name FROM context CROSS JOIN trait ON trait.id = context.trait "
			"CROSS JOIN device ON device.id = trait.disk WHERE context.id = c.id)"),
	[LABEL_VOLUME] = "volume",
	[LABEL_MOUNT] = "mount",
	[LABEL_STATE] = "state",
	[LABEL_COMPLETED] = "completed",
};

struct loading {
	const struct trace *trace;
	struct pool *texts;
	struct labels fresh;
};

static struct error *take_context(void *target, sqlite3_stmt *row)
{
	struct loading *loading = target;
	uint64_t context = sqlite3_column_int64(row, 0);
	if (context >= loading->fresh.context_count)
		return trace_damaged(loading->trace, "an id is out of range");
	for (int label = 0, column = 1; label < LABEL_COUNT; label++) {
		int64_t *values = loading->fresh.values[label];
		if (values && BIT(label) & NUMBER_LABELS)
			values[context] = column_number(row, column++);
		else if (values)
			TRY(pool_add(loading->texts, column_text(row, column++), &values[context]));
	}
	return NULL;
}

static struct error *load(struct loading *loading, uint32_t wanted)
{
	size_t count = loading->fresh.context_count;
	char sql[1024], *end = stpcpy(sql, "SELECT id");
	for (int label = 0; label < LABEL_COUNT; label++) {
		if (!(wanted & BIT(label)))
			continue;
		int64_t *values = loading->fresh.values[label] = calloc(count, sizeof(*values));
		if (!values)
			return error_no_memory();
		for (size_t i = 0; i < count; i++)
			values[i] = UNKNOWN;
		end = stpcpy(stpcpy(end, ", "), label_sql[label]);
	}
	stpcpy(end, " FROM named_context c");
	return trace_each_row(loading->trace, sql, take_context, loading);
}

struct error *trace_load_labels(struct trace *trace, uint32_t wanted, struct pool *texts,
				struct labels *labels)
{
	labels->context_count = trace->context_limit;
	for (int label = 0; label < LABEL_COUNT; label++) {
		if (labels->values[label])
			wanted &= ~BIT(label);
	}
	if (!wanted)
		return NULL;
	struct loading loading = { trace, texts, { labels->context_count } };
	struct error *error = load(&loading, wanted);
	for (int label = 0; !error && label < LABEL_COUNT; label++) {
		if (wanted & BIT(label))
			labels->values[label] = TAKE(loading.fresh.values[label]);
	}
	labels_free(&loading.fresh);
	return error;
}

void labels_free(struct labels *labels)
{
	for (int label = 0; label < LABEL_COUNT; label++)
		free(TAKE(labels->values[label]));
}

struct note_loading {
	struct pool *texts;
	struct map *notes;
};

static struct error *take_note(void *target, sqlite3_stmt *row)
{
	struct note_loading *loading = target;
	int64_t note = column_number(row, 0);
	int64_t *text = map_put(loading->notes, &note, NULL);
	return text ? pool_add(loading->texts, column_text(row, 1), text) : error_no_memory();
}

struct error *trace_load_notes(struct trace *trace, struct pool *texts, struct map *notes)
{
	return trace_each_row(trace, "SELECT id, text FROM note", take_note,
			      &(struct note_loading){ texts, notes });
}
