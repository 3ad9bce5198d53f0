/*
 * xperf's two texts. `-a diskio -detail` is one table with a row for each I/O. `-a dumper` has a
 * header line for each kind of event, and then the events, each beginning with its kind.
 */
#include "import/decimal.h"
#include "import/format.h"
#include "import/table.h"
#include "import/windows.h"

enum field {
	TYPE,
	START,
	END,
	ELAPSED,
	SIZE,
	OFFSET,
	PRIORITY,
	PROCESS,
	TID,
	DISK,
	PATH,
};

/* No title has a unit: times are whole microseconds, and sizes bytes. */
static const struct table_title titles[] = {
	{ "iotype", TYPE },	    { "starttime", START },
	{ "endtime", END },	    { "timestamp", END },
	{ "elapsedtime", ELAPSED }, { "iotime", ELAPSED },
	{ "iosize", SIZE },	    { "byteoffset", OFFSET },
	{ "pri", PRIORITY },	    { "iopri", PRIORITY },
	{ "threadid", TID },	    { "processnamepid", PROCESS },
	{ "disk", DISK },	    { "disknum", DISK },
	{ "filename", PATH },	    { 0 },
};

struct reading {
	struct lines *lines;
	struct table tables[IO_TYPE_COUNT]; /* the dumper's by type; diskio's under no type */
	struct csv_record row;
	char delimiter; /* 0 until a header is met */
	bool in_header;
};

static bool names_requests(const struct table *table)
{
	return table_has(table, END) && (table_has(table, START) || table_has(table, ELAPSED)) &&
	       (table_has(table, SIZE) || table_has(table, OFFSET) || table_has(table, PROCESS));
}

static bool begins_with(const char *line, const char *word)
{
	scan_text(&line, "\"");
	return scan_text(&line, word);
}

static bool recognises(const char *line)
{
	if (begins_with(line, "BeginHeader") || strstr(line, "SrvT,"))
		return true;
	struct table table = { 0 };
	error_free(table_read_header(&table, titles, line));
	csv_record_free(&table.header);
	return names_requests(&table);
}

static uint8_t type_of(struct span word)
{
	static const char *const names[IO_TYPE_COUNT] = {
		[IO_READ] = "DiskRead", [IO_WRITE] = "DiskWrite", [IO_FLUSH] = "DiskFlush"
	};
	word = span_trimmed(word.start, word.start + word.length);
	for (int type = 0; type < IO_TYPE_COUNT; type++) {
		if (names[type] &&
		    (span_is(word, names[type]) || span_is(word, names[type] + strlen("Disk"))))
			return type;
	}
	return IO_TYPE_UNKNOWN;
}

/* The number is that in the request's flags, where 0 means that none was set. */
static uint16_t priority_of(struct span word)
{
	static const char *const names[] = { "", "Very Low", "Low", "Normal", "High", "Critical" };
	int64_t number;
	return windows_priority(
		span_number(word, ARRAY_SIZE(names) - 1, &number) ? span_of(names[number]) : word);
}

/* Every number is whole, so a mark that could be the decimal one is a spreadsheet's grouping. */
static struct error *read_number(const struct table *table, int field, int64_t scale, int64_t max,
				 int64_t *value)
{
	struct span cell = table_word(table, field);
	char mark = decimal_mark_shown(cell);
	if (!mark)
		mark = span_find_last(cell, ',') ? '.' : ',';
	*value = UNKNOWN;
	if (cell.length && (!decimal_parse(cell, mark, scale, max, value) ||
			    (*value < 0 && field != START && field != END && field != TID)))
		return table_bad_cell(table, field, "which is not a number in range");
	return NULL;
}

static struct error *read_times(const struct table *table, struct request *request)
{
	int64_t elapsed_ns;
	TRY(read_number(table, START, NS_PER_US, MAX_TIME_NS / 2, &request->init_ns));
	TRY(read_number(table, END, NS_PER_US, MAX_TIME_NS / 2, &request->complete_ns));
	if (!known(request->init_ns)) {
		TRY(read_number(table, ELAPSED, NS_PER_US, MAX_TIME_NS / 2, &elapsed_ns));
		request->init_ns = difference_if_known(request->complete_ns, elapsed_ns);
	}
	if (!known(request->init_ns) || !known(request->complete_ns))
		request->state = STATE_PARTIAL;
	return NULL;
}

/* "System (   4)", or "Unknown (  -1)". */
static struct error *read_origin(const struct table *table, struct origin *origin)
{
	struct names *names = &table->job->names;
	struct process_key process = { UNKNOWN };
	struct span name = table_word(table, PROCESS);
	const char *open = span_find_last(name, '('), *close = span_find_last(name, ')');
	if (open && close > open) {
		span_number(span_trimmed(open + 1, close), UINT32_MAX, &process.pid);
		name = span_trimmed(name.start, open);
	}
	int64_t tid;
	TRY(read_number(table, TID, 1, UINT32_MAX, &tid));
	TRY(names_text(names, windows_known_name(name), &process.name));
	TRY(names_submitter(names, &process, origin));
	TRY(names_thread(names, tid < 0 || tid == UINT32_MAX ? UNKNOWN : tid, 0, &origin->thread));
	return windows_file(names, table_word(table, PATH), &origin->file);
}

/* xperf does not quote a name that holds a comma, so its pieces are put together again. */
static void join_names(const struct table *table, struct csv_record *row)
{
	size_t wanted = table->header.starts.count;
	size_t process = table->columns[PROCESS].position, path = table->columns[PATH].position;
	while (table_has(table, PROCESS) && row->starts.count > wanted &&
	       !span_find_last(csv_cell(row, process), ')'))
		csv_join(row, process, table->delimiter);
	while (table_has(table, PATH) && path + 1 == wanted && csv_width(row) > wanted)
		csv_join(row, path, table->delimiter);
}

static struct error *read_request(struct table *table, struct csv_record *row, uint8_t io_type)
{
	struct request request = request_blank();
	size_t wanted = csv_width(&table->header);
	join_names(table, row);
	bool lacks_only_path =
		table_has(table, PATH) && table->columns[PATH].position == row->starts.count;
	if (row->open)
		return error_new("a quote is not closed");
	if (row->starts.count + (lacks_only_path && !row->unended) < wanted ||
	    csv_width(row) > table->header.starts.count)
		return error_new("the row has %zu cells, but its header has %zu", row->starts.count,
				 wanted);
	request.io_type = io_type;
	request.size_bytes = 0;
	request.priority = priority_of(table_word(table, PRIORITY));
	TRY(read_times(table, &request));
	if (io_type != IO_FLUSH) {
		TRY(read_number(table, SIZE, 1, MAX_SIZE_BYTES, &request.size_bytes));
		TRY(read_number(table, OFFSET, 1, MAX_OFFSET_BYTES, &request.offset_bytes));
	}
	TRY(read_origin(table, &request.origin));
	struct span disk = table_has(table, DISK) ? table_word(table, DISK) : span_of("all");
	TRY(names_device(&table->job->names, disk, true, &request.disk));
	return rows_add(table->job->rows, &request);
}

/* Takes the line as a header, if it is one of disk I/O. */
static struct error *try_header(struct reading *reading, bool *taken)
{
	struct table table = { reading->lines->job, .row = &reading->row };
	error_free(table_read_header(&table, titles, reading->lines->text));
	uint8_t type =
		table_has(&table, TYPE) ? IO_TYPE_UNKNOWN : type_of(csv_cell(&table.header, 0));
	*taken = names_requests(&table) && (type || table_has(&table, TYPE));
	if (!*taken) {
		csv_record_free(&table.header);
		return NULL;
	}
	csv_record_free(&reading->tables[type].header);
	reading->tables[type] = table;
	reading->delimiter = table.delimiter;
	if (table_has(&table, DISK))
		return NULL;
	return job_warn(table.job, "no_disk",
			"The table has no Disk column, so all I/O is taken to be of one disk.");
}

/* Sets *taken if the line is a row or a header of disk I/O. */
static struct error *try_line(struct reading *reading, bool *taken)
{
	struct lines *lines = reading->lines;
	struct table *table = &reading->tables[IO_TYPE_UNKNOWN];
	struct csv_record *row = &reading->row;
	bool is_detail = table_has(table, TYPE);
	*taken = false;
	/* Most of a dump is other events, which need not be well formed. */
	if (reading->delimiter && !is_detail && !begins_with(lines->text, "Disk"))
		return NULL;
	if (!reading->delimiter || strcasestr(lines->text, "time"))
		TRY(try_header(reading, taken));
	if (*taken || !reading->delimiter)
		return NULL;
	TRY(csv_split(row, lines->text, reading->delimiter));
	row->unended = !*lines->ending;
	uint8_t type = type_of(csv_cell(row, is_detail ? table->columns[TYPE].position : 0));
	if (!type && is_detail && row->starts.count >= csv_width(&table->header) &&
	    is_digit(*table_word(table, END).start))
		return table_bad_cell(table, TYPE, "not DiskRead, DiskWrite or DiskFlush");
	*taken = type != IO_TYPE_UNKNOWN;
	if (!*taken)
		return NULL;
	if (!is_detail)
		table = &reading->tables[type];
	if (!table_has(table, END))
		return error_new("no header line above names the columns of this event");
	return lines_skip_if_cut(lines, read_request(table, row, type));
}

static struct error *read_line(struct lines *lines, void *state)
{
	struct reading *reading = state;
	bool taken;
	reading->in_header |= begins_with(lines->text, "BeginHeader");
	TRY(try_line(reading, &taken));
	/* A completion tells when its I/O began, so the event of that adds nothing. */
	if (taken || reading->in_header || begins_with(lines->text, "DiskReadInit") ||
	    begins_with(lines->text, "DiskWriteInit") || begins_with(lines->text, "DiskFlushInit"))
		reading->in_header &= !begins_with(lines->text, "EndHeader");
	else if (is_digit(*skip_blanks(lines->text)) || begins_with(lines->text, "Total # Lost") ||
		 (strcasestr(lines->text, "lost:") && !strchr(lines->text, '"')))
		lines_pass_over(lines);
	else
		lines_pass_over_event(lines);
	return NULL;
}

static struct error *read_lines(struct lines *lines)
{
	struct reading reading = { lines };
	struct error *error = lines_read_each(lines, read_line, &reading);
	for (int type = 0; type < IO_TYPE_COUNT; type++)
		csv_record_free(&reading.tables[type].header);
	csv_record_free(&reading.row);
	TRY(error);
	if (!reading.delimiter)
		return error_new(
			"it is xperf's output, but lists no single disk I/Os; record with DISK_IO, and use -a diskio -detail or -a dumper");
	return job_note(
		lines->job, "xperf",
		"xperf has no issue times, so queue_time, device_time and seek_distance are unknown. Its priorities are shown as the nearest of Linux's.");
}

const struct format xperf_format = { "xperf", recognises, read_lines };
