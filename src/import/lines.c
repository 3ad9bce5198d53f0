#include "import/lines.h"

#include "base/text.h"
#include "import/scan.h"

#define LINES_PER_REPORT 4096

/* Reads on until the line and its ending are in the buffer. After a CR, an LF may follow. */
static struct error *find_ending(struct input *input, size_t *length)
{
	for (*length = 0;;) {
		char *bytes = input_bytes(input);
		size_t available = input_available(input);
		bytes[available] = '\0';
		*length += strcspn(bytes + *length, "\r\n");
		if (*length > LONGEST_LINE_BYTES)
			return error_new("the line is longer than the limit of 1 MiB");
		if (*length < available && !bytes[*length])
			return error_new(
				"it holds a zero byte, so this is neither text nor a blktrace file; if it is UTF-16 with no byte order mark, pipe it in from iconv -f UTF-16LE -t UTF-8");
		if (bytes[*length] == '\n' || *length + 1 < available || input->ended)
			return NULL;
		TRY(input_fill(input, available + 1));
	}
}

struct error *lines_next(struct lines *lines)
{
	struct input *input = lines->input;
	lines->error_line = ++lines->number;
	if (lines->number % LINES_PER_REPORT == 0)
		TRY(job_report_reading(lines->job, input));
	size_t length;
	TRY(find_ending(input, &length));
	if (!input_available(input)) {
		lines->text = NULL;
		lines->error_line = 0;
		return NULL;
	}
	lines->text = input_bytes(input);
	char *end = lines->text + length;
	lines->ending = !*end ? "" : *end == '\n' ? "\n" : end[1] == '\n' ? "\r\n" : "\r";
	*end = '\0';
	input->next += length + strlen(lines->ending);
	return NULL;
}

/* Text copied from a web page has no-break spaces, and from a terminal, colours. */
static void strip_formatting(char *text)
{
	char *out = strpbrk(text, "\xc2\x1b");
	if (!out)
		return;
	for (const char *at = out; *at;) {
		const char *colour_end = at[0] == '\x1b' && at[1] == '[' ?
						 at + 2 + strspn(at + 2, "0123456789;") :
						 NULL;
		if (colour_end && *colour_end == 'm') {
			at = colour_end + 1;
		} else if (at[0] == '\xc2' && at[1] == '\xa0') {
			*out++ = ' ';
			at += 2;
		} else {
			*out++ = *at++;
		}
	}
	*out = '\0';
}

/* The last that atrace says before the trace itself. */
static bool is_atrace_mark(const char *line)
{
	return strcmp(line, "TRACE:") == 0 ||
	       (text_starts_with(line, "capturing trace") && text_ends_with(line, "TRACE:"));
}

struct error *lines_next_content(struct lines *lines)
{
	for (;;) {
		TRY(lines_next(lines));
		if (!lines->text)
			return NULL;
		strip_formatting(lines->text);
		const char *start = skip_blanks(lines->text);
		if (*start == '#')
			lost_events_read(&lines->job->lost, start);
		else if (is_atrace_mark(start))
			TRY(input_unpack_zlib(lines->input));
		/* DOS programs end a file with Ctrl-Z. */
		else if (*start && strcmp(start, "\x1a") != 0)
			return NULL;
	}
}

static bool is_banner(const char *line)
{
	static const char *const starts[] = {
		"Attaching ", "Attached ",  "Tracing block I/O", "Ending tracing",
		"cpus=",      "version = ", "capturing trace",	 "Input file ",
	};
	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		if (scan_text(&line, starts[i]))
			return true;
	}
	return scan_text(&line, "CPU ") && text_ends_with(line, " is empty");
}

void lines_pass_over(struct lines *lines)
{
	if (!lost_events_read(&lines->job->lost, lines->text) && !is_banner(lines->text))
		lines_pass_over_event(lines);
}

void lines_pass_over_event(struct lines *lines)
{
	struct job *job = lines->job;
	if (job->lines_passed_over++)
		return;
	job->first_passed_file = lines->input->name;
	job->first_passed_line = lines->error_line;
}

void lines_carry_over(struct lines *lines, size_t length)
{
	lines->input->next -= length;
	memmove(input_bytes(lines->input), lines->text, length);
}

struct error *lines_skip_if_cut(struct lines *lines, struct error *error)
{
	if (!error || *lines->ending)
		return error;
	error_free(error);
	return job_warn(lines->job, "cut",
			"Line %lld, the last of %s, is cut short and was passed over.",
			(long long)lines->error_line, lines->input->name);
}

struct error *lines_read_each(struct lines *lines,
			      struct error *(*read)(struct lines *lines, void *state), void *state)
{
	while (lines->text) {
		TRY(read(lines, state));
		TRY(lines_next_content(lines));
	}
	return NULL;
}
