/* A line per finished request, from bcc's and bpftrace's biosnoop or perf-tools' iosnoop. */
#include "import/format.h"

#define MOST_COLUMNS 16
#define NS_PER_DAY (86400 * NS_PER_S)

enum field {
	FIELD_IGNORED,
	FIELD_TIME,
	FIELD_CLOCK,
	FIELD_NAME,
	FIELD_PID,
	FIELD_DISK,
	FIELD_TYPE,
	FIELD_SECTOR,
	FIELD_BYTES,
	FIELD_QUEUED,
	FIELD_LATENCY,
	FIELD_COUNT,
};

struct title {
	const char *text;
	enum field field;
	bool is_absolute; /* counted from boot or midnight */
	int64_t unit_ns;
};

static const struct title titles[] = {
	{ "TIME(s)", FIELD_TIME, .unit_ns = NS_PER_S },
	{ "TIME(ms)", FIELD_TIME, .unit_ns = NS_PER_MS },
	{ "ENDs", FIELD_TIME, .unit_ns = NS_PER_S, .is_absolute = true },
	{ "TIMESTAMP", FIELD_CLOCK, .is_absolute = true },
	{ "COMM", FIELD_NAME },
	{ "PID", FIELD_PID },
	{ "DISK", FIELD_DISK },
	{ "DEV", FIELD_DISK },
	{ "DEVICE", FIELD_DISK },
	{ "T", FIELD_TYPE },
	{ "TYPE", FIELD_TYPE },
	{ "SECTOR", FIELD_SECTOR },
	{ "BLOCK", FIELD_SECTOR },
	{ "BYTES", FIELD_BYTES },
	{ "QUE(ms)", FIELD_QUEUED, .unit_ns = NS_PER_MS },
	{ "LAT(ms)", FIELD_LATENCY, .unit_ns = NS_PER_MS },
	{ "LATms", FIELD_LATENCY, .unit_ns = NS_PER_MS },
};

struct header {
	enum field fields[MOST_COLUMNS];
	size_t count;
	const struct title *titles[FIELD_COUNT]; /* NULL where there is no such column */
	size_t latency_decimals;		 /* in the line before */
	int64_t last_clock_ns;
};

static bool read_header(const char *line, struct header *header)
{
	*header = (struct header){ 0 };
	for (struct span word; header->count < MOST_COLUMNS && scan_word(&line, &word);
	     header->count++) {
		for (const struct title *title = titles; title < titles + ARRAY_SIZE(titles);
		     title++) {
			if (span_is(word, title->text) && !header->titles[title->field]) {
				header->fields[header->count] = title->field;
				header->titles[title->field] = title;
			}
		}
	}
	return header->titles[FIELD_NAME] && header->titles[FIELD_PID] &&
	       header->titles[FIELD_LATENCY];
}

static bool recognises(const char *line)
{
	struct header header;
	return read_header(line, &header);
}

/* The name can hold blanks, so the columns before it are taken from the left, the rest from the
 * right. */
static void split_line(const struct header *header, const char *line,
		       struct span cells[FIELD_COUNT])
{
	size_t left = 0;
	for (; header->fields[left] != FIELD_NAME; left++)
		scan_word(&line, &cells[header->fields[left]]);
	struct span rest = span_trimmed(line, line + strlen(line));
	for (size_t right = header->count - 1; right > left; right--) {
		enum field field = header->fields[right];
		struct span before = rest;
		int64_t pid;
		cells[field] = span_take_last_word(&rest);
		/* bcc leaves the disk blank when it does not know it. */
		if (field == FIELD_DISK && header->fields[right - 1] == FIELD_PID &&
		    span_number(cells[field], INT32_MAX, &pid)) {
			cells[field].length = 0;
			rest = before;
		}
	}
	cells[FIELD_NAME] = rest;
}

static bool read_time(const struct header *header, const struct span *cells, enum field field,
		      int64_t *ns)
{
	const char *at = cells[field].start;
	return cells[field].length && scan_time(&at, header->titles[field]->unit_ns, ns) &&
	       at == cells[field].start + cells[field].length;
}

/* "23:59:59.999", counted from the midnight before the first line. */
static bool read_clock(struct header *header, struct span cell, int64_t *ns)
{
	const char *at = cell.start;
	int64_t hours, minutes;
	if (!cell.length || !scan_number(&at, 23, &hours) || !scan_text(&at, ":") ||
	    !scan_number(&at, 59, &minutes) || !scan_text(&at, ":") ||
	    !scan_time(&at, NS_PER_S, ns) || *ns > 61 * NS_PER_S)
		return false;
	*ns += (hours * 60 + minutes) * 60 * NS_PER_S +
	       header->last_clock_ns / NS_PER_DAY * NS_PER_DAY;
	if (*ns < header->last_clock_ns - NS_PER_DAY / 2)
		*ns += NS_PER_DAY;
	header->last_clock_ns = *ns;
	return *ns < LARGEST_TIME_NS;
}

static bool read_end(struct header *header, const struct span *cells, int64_t *ns)
{
	if (header->titles[FIELD_TIME])
		return read_time(header, cells, FIELD_TIME, ns);
	return read_clock(header, cells[FIELD_CLOCK], ns);
}

static struct error *read_times(struct header *header, const struct span *cells,
				struct request *request)
{
	int64_t latency_ns, queued_ns = 0;
	if (!read_time(header, cells, FIELD_LATENCY, &latency_ns))
		return error_new("the latency is missing, or is not a number");
	/* libbpf-tools writes a negative time for a request that it did not see inserted. */
	if (cells[FIELD_QUEUED].length && *cells[FIELD_QUEUED].start != '-' &&
	    !read_time(header, cells, FIELD_QUEUED, &queued_ns))
		return error_new("the queue time is not a number");
	request->issue_ns = request->complete_ns - latency_ns;
	request->init_ns = request->issue_ns - queued_ns;
	return request->init_ns < -LARGEST_TIME_NS ? error_new("the latency is out of range") :
						     NULL;
}

static struct error *read_place(const struct header *header, const struct span *cells,
				struct request *request)
{
	const char *sector = cells[FIELD_SECTOR].start;
	struct event event = event_blank();
	if (header->titles[FIELD_BYTES] &&
	    !span_number(cells[FIELD_BYTES], LARGEST_SIZE_BYTES, &request->size_bytes))
		return error_new("the size is missing, or is not a number");
	if (header->titles[FIELD_SECTOR] &&
	    !(cells[FIELD_SECTOR].length && scan_sector(&sector, &request->offset_bytes)))
		return error_new("the sector is missing, or is not a number");
	event.size_bytes = request->size_bytes;
	if (header->titles[FIELD_TYPE] && !event_set_letters(&event, cells[FIELD_TYPE]))
		return error_new("the type is not one such as R or W");
	request->io_type = event.io_type;
	request->flags = event.flags;
	if (event.io_type == IO_READ && event.flags & 1 << FLAG_READAHEAD)
		request->origin.io_mode = MODE_READAHEAD;
	if (request->size_bytes)
		return NULL;
	/* bcc has only R and W, for flushes and passthrough commands too. */
	request->offset_bytes = UNKNOWN;
	bool flush = event.io_type == IO_FLUSH || event.flags & 1 << FLAG_PREFLUSH;
	request->io_type = flush ? IO_FLUSH : IO_TYPE_UNKNOWN;
	request->flags = 0;
	return NULL;
}

static struct error *read_names(struct job *job, const struct span *cells, struct request *request)
{
	int64_t pid;
	uint32_t name = 0;
	if (!span_number(cells[FIELD_PID], INT32_MAX, &pid))
		return error_new("the pid is missing, or is not a number");
	if (!span_is(cells[FIELD_NAME], "?") && !span_is(cells[FIELD_NAME], "<...>"))
		TRY(names_text(&job->names, cells[FIELD_NAME], &name));
	TRY(names_task(&job->names, pid, UNKNOWN, name, &request->origin));
	struct span disk = cells[FIELD_DISK];
	if (span_is(disk, "?") || span_is(disk, "<unknown>") || span_is(disk, "Unknown"))
		return NULL;
	return names_device(&job->names, disk, true, &request->disk);
}

static size_t decimals_of(struct span number)
{
	const char *point = span_find_last(number, '.');
	return point ? number.start + number.length - point : 0;
}

static struct error *read_line(struct lines *lines, void *state)
{
	struct header *header = state;
	struct span cells[FIELD_COUNT] = { [FIELD_DISK] = span_of("all") };
	struct request request = request_blank();
	split_line(header, lines->text, cells);
	if (!read_end(header, cells, &request.complete_ns)) {
		if (!recognises(lines->text))
			lines_pass_over(lines);
		return NULL;
	}
	size_t decimals = decimals_of(cells[FIELD_LATENCY]);
	if (decimals < header->latency_decimals && !*lines->ending)
		return lines_forgive_cut(lines, error_new("the latency lacks digits"));
	header->latency_decimals = decimals;
	struct error *error = read_times(header, cells, &request);
	if (!error)
		error = read_place(header, cells, &request);
	if (!error)
		error = read_names(lines->job, cells, &request);
	return error ? lines_forgive_cut(lines, error) : rows_add(&lines->job->rows, &request);
}

static struct error *read_lines(struct lines *lines)
{
	struct header header;
	read_header(lines->text, &header);
	const struct title *end =
		header.titles[FIELD_TIME] ? header.titles[FIELD_TIME] : header.titles[FIELD_CLOCK];
	if (!end)
		return error_new("there is no column of times; iosnoop prints one with -t");
	lines->job->rows.begins_with_first |= end->is_absolute;
	if (!header.titles[FIELD_DISK])
		TRY(job_warn(lines->job, "no_disk",
			     "There is no DISK column, so all I/O is taken to be of one disk."));
	if (!header.titles[FIELD_QUEUED])
		TRY(job_note(
			lines->job, "init_is_issue",
			"The file has no init times, so a request begins at its issue. biosnoop -Q adds the time in the queue."));
	TRY(job_note(lines->job, "rounded",
		     "biosnoop rounds its latencies, so the queue columns are approximate."));
	return lines_read_each(lines, read_line, &header);
}

const struct format biosnoop_format = { "biosnoop", recognises, read_lines };
