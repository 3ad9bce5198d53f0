#include "import/advice.h"

#include "base/text.h"
#include "import/event.h"
#include "import/tracepoints.h"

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

const char *advice_for_file(const struct input *input)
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

const char *advice_for_line(const char *line)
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
