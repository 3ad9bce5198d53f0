/* Windows Performance Analyzer's Disk Usage table, as WPA or wpaexporter saves it. */
#include "import/format.h"
#include "import/table.h"
#include "import/windows.h"

enum field {
	DISK,
	PROCESS,
	PROCESS_NAME,
	PID,
	TID,
	THREAD_NAME,
	PATH,
	PATH_TREE,
	STACK,
	TYPE,
	PRIORITY,
	INIT,
	COMPLETE,
	IO_TIME,
	SERVICE_TIME, /* only ever looked at for its decimal mark */
	SIZE,
	MIN_OFFSET,
	MAX_OFFSET,
	COUNT,
	ANNOTATION,
};

static const struct table_title titles[] = {
	{ "disk", DISK },
	{ "disknumber", DISK },
	{ "process", PROCESS },
	{ "processname", PROCESS_NAME },
	{ "processid", PID, MEASURE_COUNT },
	{ "pid", PID, MEASURE_COUNT },
	{ "threadid", TID, MEASURE_COUNT },
	{ "threadname", THREAD_NAME },
	{ "pathname", PATH },
	{ "pathtree", PATH_TREE },
	{ "ioinitstack", STACK },
	{ "iotype", TYPE },
	{ "priority", PRIORITY },
	{ "inittime", INIT, MEASURE_INSTANT },
	{ "completetime", COMPLETE, MEASURE_INSTANT },
	{ "iotime", IO_TIME, MEASURE_DURATION },
	{ "diskservicetime", SERVICE_TIME, MEASURE_DURATION },
	{ "size", SIZE, MEASURE_BYTES },
	{ "minoffset", MIN_OFFSET, MEASURE_BYTES },
	{ "maxoffset", MAX_OFFSET, MEASURE_BYTES },
	{ "count", COUNT, MEASURE_COUNT },
	{ "annotation", ANNOTATION },
	{ 0 },
};

static bool recognises(const char *line)
{
	return table_count_fields(titles, line) >= 3;
}

static struct error *check(struct table *table)
{
	int times = table_has(table, INIT) + table_has(table, COMPLETE);
	if (!times)
		return error_new(
			"the table has neither Init Time nor Complete Time; in WPA, add both columns and export one row per I/O");
	if (times == 1 && !table_has(table, IO_TIME))
		TRY(job_warn(
			table->job, "one_time",
			"The table has only one of Init Time, Complete Time and IO Time, so its I/Os are partial, with no latency or queue columns."));
	if (!table_has(table, DISK))
		TRY(job_warn(
			table->job, "no_disk",
			"The table has no Disk column, so all I/O is taken to be of one disk."));
	if (table->columns[SIZE].scale > 1)
		TRY(job_note(
			table->job, "sizes",
			"The table's sizes are not in bytes, so each was rounded to whole sectors."));
	return job_note(
		table->job, "wpa",
		"WPA has no issue times, so queue_time, device_time and seek_distance are unknown. Its priorities are shown as the nearest of Linux's.");
}

static struct error *read_times(const struct table *table, struct request *request)
{
	int64_t io_time_ns = UNKNOWN;
	TRY(table_number(table, INIT, MAX_TIME_NS / 2, &request->init_ns));
	TRY(table_number(table, COMPLETE, MAX_TIME_NS / 2, &request->complete_ns));
	if (!known(request->init_ns) || !known(request->complete_ns))
		TRY(table_number(table, IO_TIME, MAX_TIME_NS / 2, &io_time_ns));
	if (!known(request->init_ns))
		request->init_ns = difference_if_known(request->complete_ns, io_time_ns);
	else if (!known(request->complete_ns) && known(io_time_ns))
		request->complete_ns = request->init_ns + io_time_ns;
	if (!known(request->init_ns) || !known(request->complete_ns))
		request->state = STATE_PARTIAL;
	return NULL;
}

static struct error *read_type(const struct table *table, struct request *request)
{
	struct span type = table_word(table, TYPE), priority = table_word(table, PRIORITY);
	for (int i = 1; i < IO_TYPE_COUNT; i++) {
		if (span_is(type, io_type_names[i]))
			request->io_type = i;
	}
	if (type.length && !request->io_type && !span_is(type, "Unknown"))
		return table_bad_cell(table, TYPE, "not Read, Write or Flush");
	request->priority = windows_priority(priority);
	if (priority.length && request->priority == PRIORITY_UNKNOWN)
		return job_warn(table->job, "priority",
				"The priority '%.*s' is none of WPA's, and was left unknown.",
				(int)priority.length, priority.start);

	return NULL;
}

static struct error *read_range(const struct table *table, struct request *request)
{
	TRY(table_number(table, SIZE, MAX_SIZE_BYTES, &request->size_bytes));
	/* A flush's offset is 2^64 - 1, which a spreadsheet rounds. */
	if (request->io_type == IO_FLUSH ||
	    span_is(table_word(table, MIN_OFFSET), "0xFFFFFFFFFFFFFFFF"))
		return NULL;
	int64_t last_bytes;
	TRY(table_number(table, MIN_OFFSET, MAX_OFFSET_BYTES, &request->offset_bytes));
	TRY(table_number(table, MAX_OFFSET, MAX_OFFSET_BYTES, &last_bytes));
	bool exact = known(request->size_bytes) && table->columns[SIZE].scale == 1;
	int64_t spanned_bytes = difference_if_known(last_bytes, request->offset_bytes);
	if (!exact && spanned_bytes >= 0 && spanned_bytes < MAX_SIZE_BYTES &&
	    table->columns[MAX_OFFSET].scale == 1)
		request->size_bytes = spanned_bytes + 1;
	else if (!exact && known(request->size_bytes))
		request->size_bytes =
			(request->size_bytes + SECTOR_BYTES / 2) / SECTOR_BYTES * SECTOR_BYTES;
	if (!known(request->offset_bytes) && request->size_bytes > 0 &&
	    last_bytes >= request->size_bytes - 1)
		request->offset_bytes = last_bytes + 1 - request->size_bytes;
	return NULL;
}

/* WPA writes [Root]/a!f/b!g. Our own export in its format has a!f;b!g already. */
static struct error *read_stack(const struct table *table, struct origin *origin)
{
	static const char root[] = "[Root]";
	struct span cell = windows_known_name(table_word(table, STACK));
	if (cell.length < strlen(root) || memcmp(cell.start, root, strlen(root)) != 0)
		return names_stack(&table->job->names, cell, &origin->stack);
	AUTO_FREE char *stack = strndup(cell.start, cell.length);
	if (!stack)
		return error_no_memory();
	char *frames = stack + strlen(root);
	for (char *at = frames; (at = strpbrk(at, "/;")); at++) {
		bool divides = at - frames >= 8 && memcmp(at - 8, "operator", 8) == 0 &&
			       strchr("/=(<", at[1]);
		*at = *at == ';' ? ':' : divides ? '/' : ';';
	}
	return names_stack(&table->job->names, span_of(frames + (*frames == ';')), &origin->stack);
}

static struct error *read_process(const struct table *table, struct origin *origin)
{
	struct names *names = &table->job->names;
	struct process_key process = { UNKNOWN };
	int64_t pid = UNKNOWN, tid = UNKNOWN;
	uint32_t thread_name;
	struct span label = table_word(table, table_has(table, PROCESS) ? PROCESS : PROCESS_NAME);
	if (!span_is(label, "Unknown (-1)") && !span_is(label, "Unknown"))
		TRY(names_labelled_process(names, label, &process));
	if (!span_is(table_word(table, PID), "-1"))
		TRY(table_number(table, PID, UINT32_MAX, &pid));
	if (!span_is(table_word(table, TID), "-1"))
		TRY(table_number(table, TID, UINT32_MAX, &tid));
	if (known(pid))
		process.pid = pid;
	TRY(names_submitter(names, &process, origin));
	TRY(names_text(names, table_word(table, THREAD_NAME), &thread_name));
	TRY(names_thread(names, tid, thread_name, &origin->thread));
	return read_stack(table, origin);
}

static struct error *read_row(struct table *table)
{
	struct request request = request_blank();
	struct rows *rows = table->job->rows;
	int64_t count;
	TRY(table_number(table, COUNT, INT64_MAX, &count));
	if (count > 1)
		return table_bad_cell(
			table, COUNT,
			"so the row is a group; in WPA, leave no column left of the gold bar, and export again");
	TRY(read_times(table, &request));
	TRY(read_type(table, &request));
	TRY(read_range(table, &request));
	TRY(read_process(table, &request.origin));
	TRY(windows_file(&table->job->names,
			 table_word(table, table_has(table, PATH) ? PATH : PATH_TREE),
			 &request.origin.file));
	struct span disk = table_has(table, DISK) ? table_word(table, DISK) : span_of("all");
	TRY(names_device(&table->job->names, disk, true, &request.disk));
	uint32_t annotation;
	TRY(names_text(&table->job->names, table_text(table, ANNOTATION), &annotation));
	/* In our own export, a count of 0 marks a further part of the request above. */
	bool merged = count == 0;
	int64_t order = merged ? rows->next_order - 1 : rows->next_order++;
	return rows_add_piece(rows, &request, (struct row_tag){ order, merged, annotation });
}

static struct error *read_lines(struct lines *lines)
{
	return table_read(lines, titles, check, read_row);
}

const struct format wpa_format = { "WPA CSV", recognises, read_lines };
