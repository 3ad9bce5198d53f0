#include "store/labels.h"

#include "store/trace.h"

/* Searching for a name takes about as long as reading so many in order. */
#define NAMES_PER_SEARCH 3

struct loading {
	const struct trace *trace;
	enum io_field field;
	bit_set wanted;
	struct pool *texts;
	struct labels *labels;
};

/* The row has an id, and then each wanted label. */
static struct error *take_names(const struct loading *loading, sqlite3_stmt *row)
{
	const struct trace_facts *facts = &loading->trace->facts;
	int64_t id = sqlite3_column_int64(row, 0);
	uint64_t at = loading->field == IO_FILE ? file_number(&facts->file_numbers, id) : id;
	if (at >= name_count(facts, loading->field) || id <= 0 || !at)
		return trace_damaged(loading->trace, "an id is out of range");
	for (int label = 0, column = 1; loading->wanted >> label; label++) {
		if (!(loading->wanted & BIT(label)))
			continue;
		int64_t *value = &loading->labels->values[label][at];
		if (stored_labels[label].is_number)
			*value = column_number(row, column++);
		else
			TRY(pool_add(loading->texts, column_text(row, column++), value));
	}
	return NULL;
}

static struct error *take_rows(const struct loading *loading, sqlite3_stmt *select)
{
	for (bool has_row;;) {
		TRY(trace_blame(loading->trace, statement_step(select, &has_row)));
		if (!has_row)
			return NULL;
		TRY(take_names(loading, select));
	}
}

static struct error *search(const struct loading *loading, sqlite3_stmt *select, int64_t id)
{
	sqlite3_reset(select);
	sqlite3_bind_int64(select, 1, id);
	return take_rows(loading, select);
}

static struct error *prepare(const struct loading *loading, bool searches, sqlite3_stmt **select)
{
	bool of_files = loading->field == IO_FILE;
	const char *id = of_files ? "id" : "context_id";
	sqlite3_str *sql = sqlite3_str_new(loading->trace->db);
	sqlite3_str_appendf(sql, "SELECT %s", id);
	for (int i = 0; i < LABEL_COUNT; i++) {
		if (loading->wanted & BIT(i))
			sqlite3_str_appendf(sql, ", %s",
					    of_files ? stored_labels[i].sql :
						       stored_labels[i].name);
	}
	sqlite3_str_appendf(sql, searches ? " FROM %s WHERE %s = ?" : " FROM %s",
			    of_files ? "file" : "named_context", id);
	return trace_blame(loading->trace, database_prepare_built(loading->trace->db, sql, select));
}

static struct error *load(const struct loading *loading, const bool *used)
{
	const struct trace_facts *facts = &loading->trace->facts;
	size_t count = name_count(facts, loading->field), used_count = 0;
	if (!loading->wanted)
		return NULL;
	for (int label = 0; label < LABEL_COUNT; label++) {
		int64_t **values = &loading->labels->values[label];
		if (!(loading->wanted & BIT(label)) || *values)
			continue;
		if (!(*values = reallocarray(NULL, count, sizeof(**values))))
			return error_no_memory();
		for (size_t i = 0; i < count; i++)
			(*values)[i] = UNKNOWN;
	}
	for (size_t i = 0; used && i < count; i++)
		used_count += used[i];
	bool searches = used && used_count < count / NAMES_PER_SEARCH;
	AUTO(sqlite3_finalize) sqlite3_stmt *select = NULL;
	TRY(prepare(loading, searches, &select));
	if (!searches) {
		TRY(take_rows(loading, select));
		loading->labels->whole |= loading->wanted;
		return NULL;
	}
	if (loading->field == IO_CONTEXT) {
		for (size_t i = 0; i < count; i++)
			TRY(used[i] ? search(loading, select, (int64_t)i) : NULL);
		return NULL;
	}
	vector_for_each(block, &facts->file_numbers.blocks) {
		size_t number = block->first_number;
		for (uint64_t ids = block->ids; ids; ids &= ids - 1)
			TRY(used[number++] ? search(loading, select,
						    block->first_id + __builtin_ctzll(ids)) :
					     NULL);
	}
	return NULL;
}

struct error *trace_load_labels(struct trace *trace, bit_set wanted, const struct used_names *used,
				struct pool *texts, struct labels *labels)
{
	wanted &= ~labels->whole;
	TRY(load(&(struct loading){ trace, IO_CONTEXT, wanted & ~file_labels, texts, labels },
		 used ? used->contexts : NULL));
	return load(&(struct loading){ trace, IO_FILE, wanted & file_labels, texts, labels },
		    used ? used->files : NULL);
}

void labels_free(struct labels *labels)
{
	for (int label = 0; label < LABEL_COUNT; label++)
		free(TAKE(labels->values[label]));
	labels->whole = 0;
}

struct note_loading {
	struct pool *texts;
	struct map *notes;
};

static struct error *take_note(void *target, sqlite3_stmt *row)
{
	struct note_loading *loading = target;
	int64_t *text = map_put(loading->notes, &(int64_t){ column_number(row, 0) }, NULL);
	return text ? pool_add(loading->texts, column_text(row, 1), text) : error_no_memory();
}

struct error *trace_load_notes(struct trace *trace, struct pool *texts, struct map *notes)
{
	return trace_each_row(trace, "SELECT id, text FROM note", take_note,
			      &(struct note_loading){ texts, notes });
}
