/*
 * A line per finished request, from the biosnoop of bcc, libbpf-tools or bpftrace, or from
 * perf-tools' iosnoop. The columns are padded with blanks, but can overflow.
 */
#include "base/text.h"
#include "import/format.h"

#define NS_PER_DAY (86400 * NS_PER_S)
#define MAX_COLUMNS 16
/* bcc pads the size to this width, and the time after it, with no blank between them. */
#define PADDED_SIZE_DIGITS 7
#define FULL_TIME_DIGITS 4
#define MAX_SIZE_DIGITS 10

enum field {
	IGNORED,
	START,
	END,
	CLOCK,
	NAME,
	PID,
	DISK, /* or its major number */
	MINOR,
	TYPE,
	SECTOR,
	BYTES,
	QUEUED,
	LATENCY,
	FIELD_COUNT,
};

struct title {
	const char *text;
	enum field field;
	bool is_absolute; /* counted from boot or midnight */
	int64_t unit_ns;
};

struct columns {
	enum field fields[MAX_COLUMNS];
	size_t count;
	const struct title *titles[FIELD_COUNT]; /* NULL for an absent column */
	size_t name_position;			 /* of its title, in the line */
};

struct reading {
	struct columns columns;
	size_t latency_decimals; /* in the line before */
	int64_t last_clock_ns;
};

static const struct title known_titles[] = {
	{ "TIME(s)", END, .unit_ns = NS_PER_S },
	{ "TIME(ms)", END, .unit_ns = NS_PER_MS },
	{ "STARTs", START, .unit_ns = NS_PER_S, .is_absolute = true },
	{ "ENDs", END, .unit_ns = NS_PER_S, .is_absolute = true },
	{ "TIMESTAMP", CLOCK, .is_absolute = true },
	{ "COMM", NAME },
	{ "PID", PID },
	{ "DISK", DISK },
	{ "DEV", DISK },
	{ "DEVICE", DISK },
	{ "MAJOR", DISK },
	{ "MINOR", MINOR },
	{ "ID", MINOR }, /* bpftrace's "DISK ID" stands over the two numbers */
	{ "T", TYPE },
	{ "TYPE", TYPE },
	{ "SECTOR", SECTOR },
	{ "BLOCK", SECTOR },
	{ "BYTES", BYTES },
	{ "QUE(ms)", QUEUED, .unit_ns = NS_PER_MS },
	{ "LAT(ms)", LATENCY, .unit_ns = NS_PER_MS },
	{ "LATms", LATENCY, .unit_ns = NS_PER_MS },
};

/* False if the line is no header. */
static bool find_columns(const char *line, struct columns *columns)
{
	const char *at = line;
	*columns = (struct columns){ 0 };
	for (struct span word; columns->count < MAX_COLUMNS && scan_word(&at, &word);
	     columns->count++) {
		for (const struct title *title = known_titles;
		     title < known_titles + ARRAY_SIZE(known_titles); title++) {
			if (span_is(word, title->text) && !columns->titles[title->field]) {
				columns->fields[columns->count] = title->field;
				columns->titles[title->field] = title;
			}
		}
		if (columns->fields[columns->count] == NAME)
			columns->name_position = word.start - line;
	}
	return columns->titles[NAME] && columns->titles[PID] && columns->titles[LATENCY];
}

/*
 * How much of the word after the size is the size itself: "1048576S", or "13107201500.25". Of the
 * ways to part the latter, only one leaves whole sectors and a time with no 0 in front.
 */
static size_t length_of_joined_size(struct span word, enum field field)
{
	size_t digits = word.length ? strspn(word.start, "0123456789") : 0;
	if (field == IGNORED)
		return digits >= PADDED_SIZE_DIGITS && digits + 1 == word.length ? digits : 0;
	if (field != QUEUED && field != LATENCY)
		return 0;
	if (digits == PADDED_SIZE_DIGITS + FULL_TIME_DIGITS)
		return PADDED_SIZE_DIGITS;
	int64_t size = 0;
	for (size_t length = 1; length <= MAX_SIZE_DIGITS && length + FULL_TIME_DIGITS <= digits;
	     length++) {
		size = size * 10 + (word.start[length - 1] - '0');
		if (length >= PADDED_SIZE_DIGITS && size % SECTOR_BYTES == 0 &&
		    word.start[length] != '0')
			return length;
	}
	return 0;
}

/*
 * The name can hold blanks, so the columns before it are taken from the left, and the rest from the
 * right. Cells for which there is no column are left alone.
 */
static void split_line(const struct columns *columns, const char *line,
		       struct span cells[FIELD_COUNT])
{
	const char *at = line;
	size_t left = 0;
	for (; columns->fields[left] != NAME; left++) {
		enum field field = columns->fields[left];
		/* bpftrace leaves the disk blank when it does not know it, as does bcc below. */
		if (field == DISK && (size_t)(skip_blanks(at) - line) == columns->name_position &&
		    skip_blanks(at) > at + 1)
			cells[field].length = 0;
		else
			scan_word(&at, &cells[field]);
	}
	struct span rest = span_trimmed(at, at + strlen(at));
	for (size_t right = columns->count - 1; right > left; right--) {
		enum field field = columns->fields[right], next = columns->fields[right - 1];
		struct span before = rest, word = span_take_last_word(&rest);
		size_t joined = next == BYTES ? length_of_joined_size(word, field) : 0;
		int64_t pid;
		if (joined) {
			word = (struct span){ word.start + joined, word.length - joined };
			rest = span_trimmed(before.start, word.start);
		} else if (field == DISK && next == PID && !columns->titles[MINOR] &&
			   span_number(word, INT32_MAX, &pid)) {
			word.length = 0;
			rest = before;
		}
		cells[field] = word;
	}
	cells[NAME] = rest;
}

static bool recognises(const char *line)
{
	struct columns columns;
	return find_columns(line, &columns);
}

/* Times count from the first line printed, and another CPU's lines can be older. */
static bool read_time(const struct reading *reading, const struct span *cells, enum field field,
		      int64_t *ns)
{
	const char *at = cells[field].start;
	return cells[field].length &&
	       scan_signed_time(&at, reading->columns.titles[field]->unit_ns, ns) &&
	       at == cells[field].start + cells[field].length;
}

/* "23:59:59.999", counted from the midnight before the first line. */
static bool read_clock(struct reading *reading, struct span cell, int64_t *ns)
{
	const char *at = cell.start;
	int64_t hours, minutes;
	if (!cell.length || !scan_number(&at, 23, &hours) || !scan_text(&at, ":") ||
	    !scan_number(&at, 59, &minutes) || !scan_text(&at, ":") ||
	    !scan_time(&at, NS_PER_S, ns) || *ns > 61 * NS_PER_S)
		return false;
	*ns += (hours * 60 + minutes) * 60 * NS_PER_S +
	       reading->last_clock_ns / NS_PER_DAY * NS_PER_DAY;
	if (*ns < reading->last_clock_ns - NS_PER_DAY / 2)
		*ns += NS_PER_DAY;
	reading->last_clock_ns = *ns;
	return *ns < MAX_TIME_NS;
}

/* Sets the issue time, the complete time or both, as the columns allow. */
static bool read_instants(struct reading *reading, const struct span *cells,
			  struct request *request)
{
	const struct title *const *titles = reading->columns.titles;
	if (titles[START] && !read_time(reading, cells, START, &request->issue_ns))
		return false;
	if (titles[END])
		return read_time(reading, cells, END, &request->complete_ns);
	return !titles[CLOCK] || read_clock(reading, cells[CLOCK], &request->complete_ns);
}

static struct error *read_times(const struct reading *reading, const struct span *cells,
				struct request *request)
{
	int64_t latency_ns, queued_ns = 0;
	if (!read_time(reading, cells, LATENCY, &latency_ns))
		return error_new("the latency is missing, or is not a number");
	if (latency_ns < 0)
		return error_new("the latency is negative");
	if (cells[QUEUED].length && !read_time(reading, cells, QUEUED, &queued_ns))
		return error_new("the queue time is not a number");
	if (!known(request->issue_ns))
		request->issue_ns = request->complete_ns - latency_ns;
	if (!known(request->complete_ns))
		request->complete_ns = request->issue_ns + latency_ns;
	/* The queue time is negative where the tool did not see the request inserted. */
	request->init_ns = request->issue_ns - MAX(queued_ns, 0);
	if (request->init_ns < -MAX_TIME_NS || request->complete_ns > MAX_TIME_NS)
		return error_new("the latency is out of range");
	return NULL;
}

static bool read_size(struct span cell, int64_t *size_bytes)
{
	/* iosnoop's awk can round a large one, as in 2.14748e+09. It stays unknown. */
	if (cell.length > 4 && is_digit(*cell.start) &&
	    memcmp(cell.start + cell.length - 4, "e+", 2) == 0)
		return true;
	if (!cell.length || *cell.start != '-')
		return span_number(cell, MAX_SIZE_BYTES, size_bytes);
	/* libbpf-tools prints its 32 bits with a sign. */
	if (!span_number((struct span){ cell.start + 1, cell.length - 1 }, 2 * GIB, size_bytes))
		return false;
	*size_bytes = (uint32_t) - *size_bytes;
	return *size_bytes % SECTOR_BYTES == 0;
}

static struct error *read_place(const struct reading *reading, const struct span *cells,
				struct request *request)
{
	const char *sector = cells[SECTOR].start;
	struct event event = event_blank();
	if (span_is(cells[SECTOR], "+"))
		return error_new(
			"the sector is '+': iosnoop misreads the tracepoints of Linux 6.11 and later; use biosnoop");
	if (reading->columns.titles[BYTES] && !read_size(cells[BYTES], &request->size_bytes))
		return error_new("the size is missing, or is not a number");
	if (reading->columns.titles[SECTOR] &&
	    !(cells[SECTOR].length && scan_sector(&sector, &request->offset_bytes)))
		return error_new("the sector is missing, or is not a number");
	event.size_bytes = request->size_bytes;
	if (reading->columns.titles[TYPE] && !event_set_letters(&event, cells[TYPE]))
		return error_new("the type is not one such as R or W");
	request->io_type = event.io_type;
	request->flags = event.flags;
	if (event.io_type == IO_READ && event.flags & 1 << FLAG_READAHEAD)
		request->origin.io_mode = MODE_READAHEAD;
	if (request->size_bytes)
		return NULL;
	/* bcc has only R and W, for passthrough commands too. iosnoop can show a flush as WS. */
	request->offset_bytes = UNKNOWN;
	bool flush = event.io_type == IO_FLUSH || event.flags & 1 << FLAG_PREFLUSH ||
		     (event.io_type == IO_WRITE && event.flags & 1 << FLAG_SYNC);
	request->io_type = flush ? IO_FLUSH : IO_TYPE_UNKNOWN;
	request->flags = 0;
	return NULL;
}

static struct error *read_disk(struct names *names, const struct span *cells, uint32_t *id)
{
	struct span disk = cells[DISK];
	int64_t major, minor;
	if (span_is(disk, "?") || span_is(disk, "<unknown>") || span_is(disk, "Unknown"))
		return NULL;
	if (!cells[MINOR].start)
		return names_device(names, disk, true, id);
	if (!span_number(disk, UINT32_MAX, &major) ||
	    !span_number(cells[MINOR], UINT32_MAX, &minor))
		return error_new("the disk is not a major and a minor number");
	return major || minor ? names_numbered_device(names, major, minor, true, id) : NULL;
}

static struct error *read_names(struct job *job, const struct span *cells, struct request *request)
{
	int64_t pid;
	uint32_t name = 0;
	if (!span_number(cells[PID], INT32_MAX, &pid))
		return error_new("the pid is missing, or is not a number");
	if (!span_is(cells[NAME], "?") && !span_is(cells[NAME], "<...>"))
		TRY(names_text(&job->names, cells[NAME], &name));
	TRY(names_task(&job->names, pid, UNKNOWN, name, &request->origin));
	return read_disk(&job->names, cells, &request->disk);
}

static size_t decimals_of(struct span number)
{
	const char *point = span_find_last(number, '.');
	return point ? number.start + number.length - point : 0;
}

static struct error *read_header(struct lines *lines, struct reading *reading)
{
	find_columns(lines->text, &reading->columns);
	const struct title *const *titles = reading->columns.titles;
	const struct title *time = titles[END]	 ? titles[END] :
				   titles[CLOCK] ? titles[CLOCK] :
						   titles[START];
	if (!time)
		return error_new("there is no column of times; iosnoop prints one with -t");
	lines->job->rows->begins_with_first |= time->is_absolute;
	if (!titles[DISK])
		TRY(job_warn(lines->job, "no_disk",
			     "There is no DISK column, so all I/O is taken to be of one disk."));
	if (!titles[QUEUED])
		TRY(job_note(
			lines->job, "init_is_issue",
			"The file has no init times, so a request begins at its issue. biosnoop -Q adds the time in the queue."));
	return job_note(lines->job, "rounded",
			"biosnoop rounds its latencies, so the queue columns are approximate.");
}

static struct error *read_other_line(struct lines *lines, struct reading *reading,
				     const struct span *cells)
{
	const char *at = lines->text;
	int64_t number;
	if (recognises(at))
		return read_header(lines, reading);
	if (span_number(cells[PID], INT32_MAX, &number) && is_digit(*skip_blanks(at)) &&
	    read_time(reading, cells, LATENCY, &number))
		return lines_malformed(lines, "the time is not a number in range");
	if (!(scan_text(&at, "MAJOR") && scan_text(&at, "MINOR")) && *skip_blanks(lines->text))
		lines_pass_over(lines);
	return NULL;
}

/* With 2>&1, a report of loss lands wherever the tool's buffer of rows last ended. */
static bool take_loss_report(struct lines *lines)
{
	const char *report = lost_events_find_at_end(lines->text);
	if (!report || !(is_digit(*lines->text) || *lines->text == '-'))
		return false;
	lost_events_read(&lines->job->lost, report);
	lines_carry_over(lines, report - lines->text);
	return true;
}

static struct error *read_line(struct lines *lines, void *state)
{
	struct reading *reading = state;
	struct span cells[FIELD_COUNT] = { [DISK] = span_of("all") };
	struct request request = request_blank();
	/* A terminal echoes the Ctrl-C that ends the tool. */
	if (text_starts_with(lines->text, "^C"))
		lines->text += 2;
	if (take_loss_report(lines))
		return NULL;
	split_line(&reading->columns, lines->text, cells);
	if (!read_instants(reading, cells, &request))
		return read_other_line(lines, reading, cells);
	size_t decimals = decimals_of(cells[LATENCY]);
	if (decimals < reading->latency_decimals && !*lines->ending)
		return lines_malformed(lines, "the latency lacks digits");
	reading->latency_decimals = decimals;
	struct error *error = read_times(reading, cells, &request);
	if (!error)
		error = read_place(reading, cells, &request);
	if (!error)
		error = read_names(lines->job, cells, &request);
	return error ? lines_skip_if_cut(lines, error) : rows_add(lines->job->rows, &request);
}

static struct error *read_lines(struct lines *lines)
{
	struct reading reading = { 0 };
	TRY(read_header(lines, &reading));
	return lines_read_each(lines, read_line, &reading);
}

const struct format biosnoop_format = { "biosnoop", recognises, read_lines };
