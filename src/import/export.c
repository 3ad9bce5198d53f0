/* The CSV of `ioledger export`: the rows of disk_io_part. */
#include "import/format.h"
#include "import/table.h"
#include "store/tables.h"

/* The fields of the CSV table are the columns, by position. */
enum {
#define COLUMN(name, ...) CSV_##name,
#include "schema/disk_io.def"
	CSV_COUNT,
	CSV_name = CSV_process_name, /* of struct process_name */
};

_Static_assert(CSV_COUNT <= MAX_FIELDS, "MAX_FIELDS is too low");

/* What the ledger works out is not read. io_time is only looked at for its decimal mark. */
static bool is_read(const struct view_column *column, int position)
{
	const struct trace_table *table = &trace_tables[TABLE_DISK_IO];
	if (column->traits & COLUMN_NOT_IN_SQL)
		return false;
	if (column->shows == SHOWS_FIELD)
		return !(table_field(table, column->operands[0])->traits & FIELD_DERIVED);
	return column->shows == SHOWS_LABEL || column->unit == UNIT_TEXT ||
	       column->unit == UNIT_INSTANT || position == CSV_count || position == CSV_merged ||
	       position == CSV_io_time;
}

static void list_titles(struct table_title titles[CSV_COUNT + 1])
{
	static const enum measure measures[] = {
		[UNIT_NONE] = MEASURE_COUNT,	  [UNIT_COUNT] = MEASURE_COUNT,
		[UNIT_BYTES] = MEASURE_BYTES,	  [UNIT_OFFSET] = MEASURE_BYTES,
		[UNIT_INSTANT] = MEASURE_INSTANT, [UNIT_DURATION] = MEASURE_DURATION,
	};
	for (int i = 0; i < CSV_COUNT; i++) {
		const struct view_column *column = &trace_tables[TABLE_DISK_IO].columns[i];
		if (is_read(column, i))
			*titles++ = (struct table_title){ column->name, i, measures[column->unit] };
	}
	*titles = (struct table_title){ 0 };
}

/* WPA's titles are the same words, but never with an underscore, and with units in parentheses. */
static bool recognises(const char *line)
{
	bool ours = strcasestr(line, "io_id") || strcasestr(line, "_time_") ||
		    strcasestr(line, "size_bytes") ||
		    (strcasestr(line, "io id") && !strchr(line, '('));
	struct table_title titles[CSV_COUNT + 1];
	list_titles(titles);
	return ours && table_count_fields(titles, line) >= 3;
}

static struct error *check(struct table *table)
{
	if (!table_has(table, CSV_disk) ||
	    !(table_has(table, CSV_init_time) || table_has(table, CSV_issue_time) ||
	      table_has(table, CSV_complete_time)))
		return error_new(
			"the table lacks the disk, or the init and complete times; import what 'ioledger export' writes, not a summary");
	return NULL;
}

/* Leaves *value alone for an empty cell. */
static struct error *read_choice(const struct table *table, int field, const char *const *names,
				 int count, uint8_t *value)
{
	struct span word = table_word(table, field);
	for (int i = 0; i < count; i++) {
		if (names[i] && span_is(word, names[i])) {
			*value = i;
			return NULL;
		}
	}
	return word.length ? table_bad_cell(table, field, "which is none of its values") : NULL;
}

static struct error *read_flags(const struct table *table, uint16_t *flags)
{
	struct span cell = table_word(table, CSV_flags);
	for (const char *at = cell.start, *end = at + cell.length; at < end;) {
		struct span word = { at, MIN(strcspn(at, ","), (size_t)(end - at)) };
		int flag = 0;
		while (flag < FLAG_COUNT && !span_is(word, io_flag_names[flag]))
			flag++;
		if (flag == FLAG_COUNT)
			return table_bad_cell(table, CSV_flags, "which is not a list of flags");
		*flags |= 1 << flag;
		at += word.length + 1;
	}
	return NULL;
}

/* These two try each value's own spelling, so that they cannot drift from what is written. */

static struct error *read_priority(const struct table *table, uint16_t *priority)
{
	struct span word = table_word(table, CSV_priority);
	if (!word.length)
		return NULL;
	char last = word.start[word.length - 1];
	for (unsigned class = 0; class < 4; class ++) {
		*priority = class << PRIORITY_CLASS_SHIFT | (is_digit(last) ? last & 7 : 0);
		if (span_is(word, format_priority(*priority).text))
			return NULL;
	}
	return table_bad_cell(table, CSV_priority, "not rt/N, be/N, idle or none");
}

static struct error *read_error(const struct table *table, uint16_t *error)
{
	struct span word = table_word(table, CSV_error);
	int64_t number;
	if (word.length > 1 && *word.start == 'E' &&
	    span_number((struct span){ word.start + 1, word.length - 1 }, UINT16_MAX, &number)) {
		*error = number;
		return NULL;
	}
	for (*error = 0; *error <= LARGEST_ERRNO; ++*error) {
		if (span_is(word, format_io_error(*error).text))
			return NULL;
	}
	return table_bad_cell(table, CSV_error, "which is not the name of an errno");
}

static struct error *read_processes(const struct table *table, struct origin *origin)
{
	struct names *names = &table->job->names;
	struct process_key process = { UNKNOWN }, submitter = { UNKNOWN };
	if (table_has(table, CSV_process_name) &&
	    (table_has(table, CSV_pid) || !table_has(table, CSV_process)))
		TRY(names_text(names, table_text(table, CSV_process_name), &process.name));
	else
		TRY(names_labelled_process(names, table_text(table, CSV_process), &process));
	if (table_has(table, CSV_pid))
		TRY(table_number(table, CSV_pid, INT64_MAX, &process.pid));
#define PROCESS_TEXT(text)          \
	if (CSV_##text != CSV_name) \
		TRY(names_text(names, table_text(table, CSV_##text), &process.text));
#include "schema/labels.def"
	int64_t container_pid;
	TRY(table_number(table, CSV_container_pid, UINT32_MAX, &container_pid));
	process.container_pid = MAX(container_pid, 0);
	TRY(names_process(names, &process, &origin->process));
	TRY(names_labelled_process(names, table_text(table, CSV_submitter), &submitter));
	if (table_has(table, CSV_submitter) &&
	    (submitter.pid != process.pid || submitter.name != process.name))
		return names_process(names, &submitter, &origin->submitter);
	origin->submitter = origin->process;
	return NULL;
}

static struct error *read_origin(const struct table *table, struct origin *origin)
{
	struct names *names = &table->job->names;
	int64_t tid, deleted;
	uint32_t thread_name;
	TRY(read_processes(table, origin));
	TRY(table_number(table, CSV_tid, INT64_MAX, &tid));
	TRY(names_text(names, table_text(table, CSV_thread_name), &thread_name));
	TRY(names_thread(names, tid, thread_name, &origin->thread));
	TRY(table_number(table, CSV_deleted, 1, &deleted));
	TRY(names_file(names, table_text(table, CSV_path), table_text(table, CSV_mount),
		       table_text(table, CSV_container_path), deleted, &origin->file));
	TRY(names_stack(names, table_text(table, CSV_stack), &origin->stack));
	TRY(names_device(names, table_text(table, CSV_volume), false, &origin->volume));
	TRY(read_choice(table, CSV_attribution, attribution_names, ATTRIBUTION_COUNT,
			&origin->attribution));
	TRY(read_choice(table, CSV_kind, io_kind_names, KIND_COUNT, &origin->kind));
	return read_choice(table, CSV_io_mode, io_mode_names, MODE_COUNT, &origin->io_mode);
}

static struct error *read_times(const struct table *table, struct request *request)
{
	TRY(table_number(table, CSV_init_time, MAX_TIME_NS, &request->init_ns));
	TRY(table_number(table, CSV_issue_time, MAX_TIME_NS, &request->issue_ns));
	TRY(table_number(table, CSV_complete_time, MAX_TIME_NS, &request->complete_ns));
	bool whole = known(request->init_ns) && known(request->complete_ns);
	request->state = whole ? STATE_COMPLETE : STATE_PARTIAL;
	TRY(read_choice(table, CSV_state, io_state_names, STATE_COUNT, &request->state));
	if (request->state == STATE_UNFINISHED && known(request->complete_ns))
		return table_bad_cell(table, CSV_state, "but the row has a complete time");
	if (request->state == STATE_COMPLETE && !whole)
		return table_bad_cell(table, CSV_state,
				      "but the row lacks its init or complete time");
	/* With no beginning it has no place in the queue, whatever became of it. */
	if (!known(request->init_ns))
		request->state = STATE_PARTIAL;
	return NULL;
}

/* Any one of io_id, count and merged is enough to tell the parts of a request. */
static struct error *read_tag(const struct table *table, struct row_tag *tag)
{
	struct rows *rows = table->job->rows;
	int64_t io_id, count, merged;
	TRY(table_number(table, CSV_io_id, INT64_MAX, &io_id));
	TRY(table_number(table, CSV_count, INT64_MAX, &count));
	TRY(table_number(table, CSV_merged, 1, &merged));
	if (count > 1)
		return table_bad_cell(
			table, CSV_count,
			"so the row is a group; import what 'ioledger export' writes, not a summary");
	tag->merged = known(merged) ? merged : known(count) ? !count : known(io_id);
	tag->order = known(io_id) ? io_id : tag->merged ? rows->next_order - 1 : rows->next_order++;
	return names_text(&table->job->names, table_text(table, CSV_annotation), &tag->annotation);
}

/* From the column that shows the field as it is stored. */
static struct error *read_reported(const struct table *table, int field, int64_t max,
				   int64_t *value)
{
	const struct view_column *columns = trace_tables[TABLE_DISK_IO].columns;
	for (int i = 0; i < CSV_COUNT; i++) {
		if (columns[i].shows == SHOWS_FIELD && columns[i].operands[0] == field)
			return table_number(table, i, max, value);
	}
	return NULL;
}

static struct error *read_row(struct table *table)
{
	struct request request = request_blank();
	struct job *job = table->job;
	struct row_tag tag;
	TRY(read_tag(table, &tag));
	TRY(read_times(table, &request));
	TRY(read_origin(table, &request.origin));
	TRY(read_choice(table, CSV_io_type, io_type_names, IO_TYPE_COUNT, &request.io_type));
	TRY(read_priority(table, &request.priority));
	TRY(read_flags(table, &request.flags));
	TRY(read_error(table, &request.error));
#define REPORTED(field, name, min, max, ...) TRY(read_reported(table, field, max, &request.name));
#include "schema/disk_io.def"
	TRY(names_device(&job->names, table_word(table, CSV_disk), true, &request.disk));
	return rows_add_piece(job->rows, &request, tag);
}

static struct error *read_lines(struct lines *lines)
{
	struct table_title titles[CSV_COUNT + 1];
	list_titles(titles);
	return table_read(lines, titles, check, read_row);
}

const struct format export_format = { "ioledger CSV", recognises, read_lines };
