#include "import/import.h"

#include <sys/stat.h>

#include "base/text.h"
#include "import/format.h"
#include "import/pairing.h"
#include "import/tracepoints.h"
#include "store/info_keys.h"

#define MAX_LINES_BEFORE_DATA 1000

/* WPA goes last, since the export and xperf share a few of its titles. */
static const struct format *const text_formats[] = {
	&perf_format,	&ftrace_format, &blkparse_format, &biosnoop_format,
	&export_format, &xperf_format,	&wpa_format,
};

static const struct {
	const char *magic, *advice;
} other_formats[] = {
	{ "PERFILE2",
	  "it is perf's own file; use: perf script --ns -i FILE | ioledger import - -o TRACE" },
	{ "\x17\x08\x44tracing",
	  "it is trace-cmd's own file; use: trace-cmd report -t FILE | ioledger import - -o TRACE" },
	{ "SQLite format 3",
	  "it is an SQLite database; a trace of ioledger's own needs no import" },
	{ "PK\x03\x04", "it is a zip archive or a workbook; unpack it, or save the sheet as CSV" },
	{ "\xfd\x37zXZ", "it is compressed with xz; pipe it in from xzcat" },
	{ "\x28\xb5\x2f\xfd", "it is compressed with zstd; pipe it in from zstdcat" },
	{ "BZh9", "it is compressed with bzip2; pipe it in from bzcat" },
};

/* For a file that must be converted first, by its first bytes or its name; or NULL. */
static const char *advice_for_file(const struct input *input)
{
	for (size_t i = 0; i < ARRAY_SIZE(other_formats); i++) {
		if (input_starts_with(input, other_formats[i].magic))
			return other_formats[i].advice;
	}
	if (text_ends_with(input->name, ".etl"))
		return "it is a Windows event log; export WPA's Disk Usage table as CSV, or use: xperf -i FILE -o OUT -a diskio -detail";
	if (text_ends_with(input->name, ".perfetto-trace") ||
	    text_ends_with(input->name, ".pftrace"))
		return "it is Perfetto's own file; use: traceconv systrace FILE OUT";
	return NULL;
}

/* A time first and a latency last, with at least a name and a pid between. */
static bool looks_like_biosnoop(const char *line)
{
	struct span rest = span_trimmed(line, line + strlen(line));
	const char *latency = span_take_last_word(&rest).start;
	int64_t ns;
	return scan_time(&line, NS_PER_S, &ns) && is_blank(*line) && strchr(latency, '.') &&
	       scan_time(&latency, NS_PER_MS, &ns) && !*skip_blanks(latency) &&
	       (strstr(line, " R ") || strstr(line, " W ") || strstr(line, " WS "));
}

/* "TIME: 8,0 W ...", where the event's name should follow the time. */
static bool lacks_event_name(const char *line)
{
	struct trace_line parts = { 0 };
	uint32_t device;
	return next_trace_time(line, &parts) && scan_device(&parts.rest, &device);
}

/* For a line that no format accepts, but that is close to one; or NULL. */
static const char *advice_for_line(const char *line)
{
	const char *at = line;
	uint32_t device;
	if (scan_text(&at, "<!DOCTYPE html"))
		return "it is a web page; from systrace's, import the lines that begin at '# tracer:'";
	if (names_tracepoint(line))
		return "this block event does not follow a task and a time as ftrace, trace-cmd report or perf script prints them; "
		       "use the nop tracer with context-info, or keep time in perf script's -F";
	if (lacks_event_name(line))
		return "the event has no name; keep event in perf script's -F";
	if (is_digit(*line) && strstr(line, " type: "))
		return "ftrace's raw or hex option hides the event's fields; turn it off, and read the trace again";
	if (scan_device(&at, &device) && is_blank(*at))
		return "the event is not in blkparse's default format; run blkparse without -f and -F";
	at = line;
	if (scan_text(&at, "DiskRead,") || scan_text(&at, "DiskWrite,"))
		return "this looks like xperf's output, but the header line that names its columns is missing";
	if (looks_like_biosnoop(line))
		return "this looks like biosnoop's output, but the header line that names its columns is missing";
	return NULL;
}

/* The files of one import share a clock and their disks, so they must share a format. */
static struct error *require_same_format(const struct format **common, const struct format *format)
{
	if (*common && *common != format)
		return error_new(
			"its format is %s, but an earlier file's is %s; import each into a trace of its own",
			format->name, (*common)->name);
	*common = format;
	return NULL;
}

static struct error *read_text(struct lines *lines, const struct format **common)
{
	const char *advice = advice_for_file(lines->input);
	int64_t advised_line = 0;
	if (advice)
		return error_new("%s", advice);
	TRY(input_begin_text(lines->input));
	for (int tried = 0; tried < MAX_LINES_BEFORE_DATA; tried++) {
		TRY(lines_next_content(lines));
		if (!lines->text && !tried)
			return NULL;
		if (!lines->text)
			break;
		for (size_t i = 0; i < ARRAY_SIZE(text_formats); i++) {
			if (text_formats[i]->recognises(lines->text)) {
				TRY(require_same_format(common, text_formats[i]));
				return text_formats[i]->read(lines);
			}
		}
		if (!advice && (advice = advice_for_line(lines->text)))
			advised_line = lines->number;
		lines_pass_over(lines);
	}
	lines->error_line = advised_line;
	if (advice)
		return error_new("%s", advice);
	return error_new(
		"its format is none of those known: WPA's or ioledger's CSV with its header, "
		"xperf, blktrace, blkparse, ftrace, perf script, or biosnoop with its header");
}

static struct error *read_input(struct lines *lines, const char *path, const struct format **common)
{
	TRY(input_open(lines->input, path));
	TRY(input_fill(lines->input, 64));
	if (!blktrace_recognises(lines->input))
		return read_text(lines, common);
	TRY(require_same_format(common, &blktrace_format));
	return blktrace_read(lines->job, lines->input);
}

static struct error *read_file(struct job *job, const char *path, const struct format **common)
{
	struct input input;
	struct lines lines = { job, &input };
	struct error *error = read_input(&lines, path, common);
	input_close(&input);
	if (error && lines.error_line)
		return error_wrap(error, "%s, line %lld", input.name, (long long)lines.error_line);
	if (error)
		return error_wrap(error, "%s", input.name);
	lost_events_end_file(&job->lost);
	job->bytes_read += MAX(input.file_bytes, 0);
	return NULL;
}

/* Adds up the sizes, and refuses a file named twice, or as the trace too. */
static struct error *check_files(struct job *job)
{
	struct identity {
		uint64_t device, inode;
	};
	AUTO_MAP struct map seen = MAP_OF(struct identity, char);
	struct stat trace, status;
	bool trace_exists = stat(job->options->trace_path, &trace) == 0;
	for (const char *const *path = job->options->paths; *path; path++) {
		/* Opening it will say what is wrong. */
		if ((strcmp(*path, "-") == 0 ? fstat(STDIN_FILENO, &status) :
					       stat(*path, &status)) != 0)
			continue;
		bool added;
		if (!map_put(&seen, &(struct identity){ status.st_dev, status.st_ino }, &added))
			return error_no_memory();
		if (!added)
			return error_usage("%s is named twice, which would count its I/O twice",
					   *path);
		if (trace_exists && trace.st_dev == status.st_dev && trace.st_ino == status.st_ino)
			return error_usage(
				"%s is both a file to import and the trace; choose another name with -o",
				*path);
		bool sized = S_ISREG(status.st_mode) && known(job->bytes_in_all);
		job->bytes_in_all = sized ? job->bytes_in_all + status.st_size : UNKNOWN;
	}
	return NULL;
}

static struct error *report_passed_over(struct job *job)
{
	if (!job->lines_passed_over)
		return NULL;
	bool one = job->lines_passed_over == 1;
	return job_warn(job, "passed_over", "Passed over %s %s no disk I/O%s line %lld of %s.",
			format_count(job->lines_passed_over).text,
			one ? "line that holds" : "lines that hold", one ? ":" : ", beginning with",
			(long long)job->first_passed_line, job->first_passed_file);
}

static struct error *report_losses(struct job *job, const struct format *format)
{
	if (!job->lost.count)
		return NULL;
	TRY(store_put_info_number(job->store, INFO_LOST_IOS, job->lost.count));
	return job_warn(job, "lost_events",
			"The tracer dropped events, at least %s, so some I/Os are missing%s.",
			format_count(job->lost.count).text,
			format == &biosnoop_format ?
				"" :
				" or partial. Each event counts as one in lost_ios");
}

static struct error *run(struct job *job)
{
	const char *const *paths = job->options->paths;
	if (!paths[0])
		return error_usage("name a file to import");
	const struct format *format = NULL;
	for (const char *const *path = paths; *path; path++)
		TRY(read_file(job, *path, &format));
	const char *subject = paths[1]		    ? "every file" :
			      strcmp(paths[0], "-") ? paths[0] :
						      "standard input";
	if (!format)
		return error_new("%s is empty, or has only comments", subject);
	job->result->format = format->name;
	TRY(report_losses(job, format));
	int64_t end_ns = 0;
	if (format->has_events) {
		if (!job->events.devices.count)
			return error_new(
				"%s is %s output without block I/O events; record block_bio_queue, block_bio_remap, block_rq_issue and block_rq_complete",
				subject, format->name);
		TRY(pair_events(job));
		end_ns = job->events.last_ns - job->events.first_ns;
	}
	TRY(rows_store(job, end_ns));
	TRY(report_passed_over(job));
	TRY(store_put_info_text(job->store, INFO_SOURCE, format->name));
	return store_finish(job->store);
}

struct error *import_files(const struct import_options *options, struct import_result *result)
{
	*result = (struct import_result){ 0 };
	struct job job = { options, result, .noted = MAP_OF(uint64_t, char) };
	TRY(check_files(&job));
	TRY(store_create(&(struct store_options){ options->trace_path, options->replace },
			 &job.store));
	job.names = names_new(job.store);
	job.events = events_new(options->trace_path);
	struct rows rows = rows_new(options->trace_path);
	job.rows = &rows;
	struct error *error = run(&job);
	rows_free(&rows);
	events_free(&job.events);
	names_free(&job.names);
	map_free(&job.noted);
	store_close(job.store);
	return error;
}

void import_result_free(struct import_result *result)
{
	vector_for_each(warning, &result->warnings)
		free(*warning);
	vector_free(&result->warnings);
}
