/* The CSV of `ioledger export`: the rows of disk_io_part. */
#include "import/format.h"
#include "import/table.h"

enum field {
	IO_ID,
	PROCESS,
	PROCESS_NAME,
	PID,
	TID,
	THREAD_NAME,
	COMMAND_LINE,
	PARENT,
	USER,
	CGROUP,
	CONTAINER,
	SUBMITTER,
	ATTRIBUTION,
	STACK,
	TYPE,
	PATH,
	FILE_OFFSET,
	DELETED,
	KIND,
	MODE,
	PRIORITY,
	FLAGS,
	ERROR,
	COUNT,
	MERGED,
	SIZE,
	DISK,
	VOLUME,
	MOUNT,
	MIN_OFFSET,
	INIT,
	ISSUE,
	COMPLETE,
	VOLUME_TIME,
	STATE,
	IO_TIME, /* only ever looked at for its decimal mark */
	ANNOTATION,
};

static const struct table_title titles[] = {
	{ "ioid", IO_ID, MEASURE_COUNT },
	{ "process", PROCESS },
	{ "processname", PROCESS_NAME },
	{ "pid", PID, MEASURE_COUNT },
	{ "tid", TID, MEASURE_COUNT },
	{ "threadname", THREAD_NAME },
	{ "commandline", COMMAND_LINE },
	{ "parent", PARENT },
	{ "user", USER },
	{ "cgroup", CGROUP },
	{ "container", CONTAINER },
	{ "submitter", SUBMITTER },
	{ "attribution", ATTRIBUTION },
	{ "stack", STACK },
	{ "iotype", TYPE },
	{ "path", PATH },
	{ "fileoffset", FILE_OFFSET, MEASURE_BYTES },
	{ "deleted", DELETED, MEASURE_COUNT },
	{ "kind", KIND },
	{ "iomode", MODE },
	{ "priority", PRIORITY },
	{ "flags", FLAGS },
	{ "error", ERROR },
	{ "count", COUNT, MEASURE_COUNT },
	{ "merged", MERGED, MEASURE_COUNT },
	{ "size", SIZE, MEASURE_BYTES },
	{ "disk", DISK },
	{ "volume", VOLUME },
	{ "mount", MOUNT },
	{ "minoffset", MIN_OFFSET, MEASURE_BYTES },
	{ "inittime", INIT, MEASURE_INSTANT },
	{ "issuetime", ISSUE, MEASURE_INSTANT },
	{ "completetime", COMPLETE, MEASURE_INSTANT },
	{ "volumetime", VOLUME_TIME, MEASURE_DURATION },
	{ "state", STATE },
	{ "iotime", IO_TIME, MEASURE_DURATION },
	{ "annotation", ANNOTATION },
	{ 0 },
};

/* WPA's titles are the same words, but never with an underscore, and with units in parentheses. */
static bool recognises(const char *line)
{
	bool ours = strcasestr(line, "io_id") || strcasestr(line, "_time_") ||
		    strcasestr(line, "size_bytes") ||
		    (strcasestr(line, "io id") && !strchr(line, '('));
	return ours && table_count_fields(titles, line) >= 3;
}

static struct error *check(struct table *table)
{
	if (!table_has(table, DISK) ||
	    !(table_has(table, INIT) || table_has(table, ISSUE) || table_has(table, COMPLETE)))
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
	struct span cell = table_word(table, FLAGS);
	for (const char *at = cell.start, *end = at + cell.length; at < end;) {
		struct span word = { at, MIN(strcspn(at, ","), (size_t)(end - at)) };
		int flag = 0;
		while (flag < FLAG_COUNT && !span_is(word, io_flag_names[flag]))
			flag++;
		if (flag == FLAG_COUNT)
			return table_bad_cell(table, FLAGS, "which is not a list of flags");
		*flags |= 1 << flag;
		at += word.length + 1;
	}
	return NULL;
}

/* These two try each value's own spelling, so that they cannot drift from what is written. */

static struct error *read_priority(const struct table *table, uint16_t *priority)
{
	struct span word = table_word(table, PRIORITY);
	if (!word.length)
		return NULL;
	char last = word.start[word.length - 1];
	for (unsigned class = 0; class < 4; class ++) {
		*priority = class << PRIORITY_CLASS_SHIFT | (is_digit(last) ? last & 7 : 0);
		if (span_is(word, format_priority(*priority).text))
			return NULL;
	}
	return table_bad_cell(table, PRIORITY, "not rt/N, be/N, idle or none");
}

static struct error *read_error(const struct table *table, uint16_t *error)
{
	struct span word = table_word(table, ERROR);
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
	return table_bad_cell(table, ERROR, "which is not the name of an errno");
}

static struct error *read_processes(const struct table *table, struct origin *origin)
{
	struct names *names = &table->job->names;
	struct process_key process = { UNKNOWN }, submitter = { UNKNOWN };
	if (table_has(table, PROCESS_NAME) && (table_has(table, PID) || !table_has(table, PROCESS)))
		TRY(names_text(names, table_text(table, PROCESS_NAME), &process.name));
	else
		TRY(names_labelled_process(names, table_text(table, PROCESS), &process));
	if (table_has(table, PID))
		TRY(table_number(table, PID, INT64_MAX, &process.pid));
	TRY(names_text(names, table_text(table, COMMAND_LINE), &process.command_line));
	TRY(names_text(names, table_text(table, PARENT), &process.parent));
	TRY(names_text(names, table_text(table, USER), &process.user));
	TRY(names_text(names, table_text(table, CGROUP), &process.cgroup));
	TRY(names_text(names, table_text(table, CONTAINER), &process.container));
	TRY(names_process(names, &process, &origin->process));
	TRY(names_labelled_process(names, table_text(table, SUBMITTER), &submitter));
	if (table_has(table, SUBMITTER) &&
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
	TRY(table_number(table, TID, INT64_MAX, &tid));
	TRY(names_text(names, table_text(table, THREAD_NAME), &thread_name));
	TRY(names_thread(names, tid, thread_name, &origin->thread));
	TRY(table_number(table, DELETED, 1, &deleted));
	TRY(names_file(names, table_text(table, PATH), table_text(table, MOUNT), deleted,
		       &origin->file));
	TRY(names_stack(names, table_text(table, STACK), &origin->stack));
	TRY(names_device(names, table_text(table, VOLUME), false, &origin->volume));
	TRY(read_choice(table, ATTRIBUTION, attribution_names, ATTRIBUTION_COUNT,
			&origin->attribution));
	TRY(read_choice(table, KIND, io_kind_names, KIND_COUNT, &origin->kind));
	return read_choice(table, MODE, io_mode_names, MODE_COUNT, &origin->io_mode);
}

static struct error *read_times(const struct table *table, struct request *request)
{
	TRY(table_number(table, INIT, LARGEST_TIME_NS, &request->init_ns));
	TRY(table_number(table, ISSUE, LARGEST_TIME_NS, &request->issue_ns));
	TRY(table_number(table, COMPLETE, LARGEST_TIME_NS, &request->complete_ns));
	TRY(table_number(table, VOLUME_TIME, LARGEST_TIME_NS, &request->volume_ns));
	bool whole = known(request->init_ns) && known(request->complete_ns);
	request->state = whole ? STATE_COMPLETE : STATE_PARTIAL;
	TRY(read_choice(table, STATE, io_state_names, STATE_COUNT, &request->state));
	if (request->state == STATE_UNFINISHED && known(request->complete_ns))
		return table_bad_cell(table, STATE, "but the row has a complete time");
	if (request->state == STATE_COMPLETE && !whole)
		return table_bad_cell(table, STATE, "but the row lacks its init or complete time");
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
	TRY(table_number(table, IO_ID, INT64_MAX, &io_id));
	TRY(table_number(table, COUNT, INT64_MAX, &count));
	TRY(table_number(table, MERGED, 1, &merged));
	if (count > 1)
		return table_bad_cell(
			table, COUNT,
			"so the row is a group; import what 'ioledger export' writes, not a summary");
	tag->merged = known(merged) ? merged : known(count) ? !count : known(io_id);
	tag->order = known(io_id) ? io_id : tag->merged ? rows->next_order - 1 : rows->next_order++;
	return names_text(&table->job->names, table_text(table, ANNOTATION), &tag->annotation);
}

static struct error *read_row(struct table *table)
{
	struct request request = request_blank();
	struct job *job = table->job;
	struct row_tag tag;
	TRY(read_tag(table, &tag));
	TRY(read_times(table, &request));
	TRY(read_origin(table, &request.origin));
	TRY(read_choice(table, TYPE, io_type_names, IO_TYPE_COUNT, &request.io_type));
	TRY(read_priority(table, &request.priority));
	TRY(read_flags(table, &request.flags));
	TRY(read_error(table, &request.error));
	TRY(table_number(table, SIZE, LARGEST_SIZE_BYTES, &request.size_bytes));
	TRY(table_number(table, MIN_OFFSET, LARGEST_OFFSET_BYTES, &request.offset_bytes));
	TRY(table_number(table, FILE_OFFSET, INT64_MAX, &request.file_offset_bytes));
	TRY(names_device(&job->names, table_word(table, DISK), true, &request.disk));
	return rows_add_piece(job->rows, &request, tag);
}

static struct error *read_lines(struct lines *lines)
{
	return table_read(lines, &(struct table_dialect){ titles, check, read_row });
}

const struct format export_format = { "ioledger CSV", recognises, read_lines };
