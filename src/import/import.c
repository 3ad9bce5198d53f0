#include "import/import.h"

#include <sys/stat.h>

#include "import/advice.h"
#include "import/format.h"
#include "import/pairing.h"
#include "store/info_keys.h"

#define MAX_LINES_BEFORE_DATA 1000

/* WPA goes last, since the export and xperf share a few of its titles. */
static const struct format *const text_formats[] = {
	&perf_format,	&ftrace_format, &blkparse_format, &biosnoop_format,
	&export_format, &xperf_format,	&wpa_format,
};

/* The files of one import share a clock and their disks, so they must share a format. */
static struct error *agree_on(const struct format **agreed, const struct format *format)
{
	if (*agreed && *agreed != format)
		return error_new(
			"its format is %s, but an earlier file's is %s; import each into a trace of its own",
			format->name, (*agreed)->name);
	*agreed = format;
	return NULL;
}

static struct error *read_text(struct lines *lines, const struct format **agreed)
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
				TRY(agree_on(agreed, text_formats[i]));
				return text_formats[i]->read(lines);
			}
		}
		if (!advice && (advice = advice_for_line(lines->text)))
			advised_line = lines->number;
		lines_pass_over(lines);
	}
	lines->blamed = advised_line;
	if (advice)
		return error_new("%s", advice);
	return error_new(
		"its format is none of those known: WPA's or ioledger's CSV with its header, "
		"xperf, blktrace, blkparse, ftrace, perf script, or biosnoop with its header");
}

static struct error *read_input(struct lines *lines, const char *path, const struct format **agreed)
{
	TRY(input_open(lines->input, path));
	TRY(input_fill(lines->input, 64));
	if (!blktrace_recognises(lines->input))
		return read_text(lines, agreed);
	TRY(agree_on(agreed, &blktrace_format));
	return blktrace_read(lines->job, lines->input);
}

static struct error *read_file(struct job *job, const char *path, const struct format **agreed)
{
	struct input input;
	struct lines lines = { job, &input };
	struct error *error = read_input(&lines, path, agreed);
	input_close(&input);
	if (error && lines.blamed)
		return error_wrap(error, "%s, line %lld", input.name, (long long)lines.blamed);
	if (error)
		return error_wrap(error, "%s", input.name);
	lost_events_end_file(&job->lost);
	job->bytes_read += MAX(input.file_bytes, 0);
	return NULL;
}

/* Adds up the sizes, and refuses a file named twice, or as the trace too. */
static struct error *survey_files(struct job *job)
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
	TRY(survey_files(&job));
	TRY(store_create(&(struct store_options){ options->trace_path, options->replace },
			 &job.store));
	job.names = names_new(job.store);
	job.events = events_new(options->trace_path);
	job.rows = rows_new(options->trace_path);
	struct error *error = run(&job);
	rows_free(&job.rows);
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
