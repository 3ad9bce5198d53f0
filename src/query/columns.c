#include "query/columns.h"

#include "base/suggest.h"
#include "base/text.h"
#include "query/getters.h"

#define SAME AGGREGATE_SAME
#define SUM AGGREGATE_SUM
#define LEAST AGGREGATE_MIN
#define MOST AGGREGATE_MAX
#define AVG AGGREGATE_AVG

/* How a column is read: each gives its getter, slot, needs and traits. */
#define LABEL(label, traits) get_label, (label), { 0, BIT(label) }, COLUMN_OF_CONTEXT | (traits)
#define OF_PART(label) LABEL(label, COLUMN_VARIES)
#define OF_REQUEST(label) LABEL(label, 0)
#define STORED(field, traits) get_field, (field), { BIT(field) }, (traits)
#define BEFORE_END(field)                 \
	get_time_before, (field),         \
	{                                 \
		BIT(IO_TIME) | BIT(field) \
	}
#define IF_COMPLETED(field)                      \
	get_field_if_completed, (field),         \
	{                                        \
		BIT(field), BIT(LABEL_COMPLETED) \
	}
#define FROM_TWO(getter, a, b)  \
	(getter), 0,            \
	{                       \
		BIT(a) | BIT(b) \
	}
#define SIZE_BY_TYPE(getter) \
	(getter), 0, { BIT(IO_SIZE), BIT(LABEL_IO_TYPE) }, COLUMN_NOT_IN_SQL | COLUMN_IN_TOTALS
#define GROUPING (COLUMN_NOT_IN_SQL | COLUMN_ONLY_GROUPS)

/* clang-format off */
const struct column columns[] = {
	{ { "io_id", "I/O", .unit = UNIT_NONE }, SAME,
	  "Unique in a trace. On each disk it rises by completion, then init",
	  STORED(IO_ID, 0) },
	{ { "process", "Process", "Process" }, SAME,
	  "The process that caused the I/O, as 'name (pid)'", OF_PART(LABEL_PROCESS) },
	{ { "process_name", "Process Name", "Process Name" }, SAME,
	  "That process's name", OF_PART(LABEL_PROCESS_NAME) },
	{ { "pid", "PID", .unit = UNIT_NONE }, SAME,
	  "That process's id", OF_PART(LABEL_PID) },
	{ { "tid", "TID", "Thread ID", .unit = UNIT_NONE }, SAME,
	  "The id of its thread", OF_PART(LABEL_TID) },
	{ { "thread_name", "Thread Name", "Thread Name" }, SAME,
	  "The name of its thread", OF_PART(LABEL_THREAD_NAME) },
	{ { "command_line", "Command Line" }, SAME,
	  "That process's arguments", OF_PART(LABEL_COMMAND_LINE) },
	{ { "parent", "Parent" }, SAME,
	  "That process's parent", OF_PART(LABEL_PARENT) },
	{ { "user", "User" }, SAME,
	  "That process's user", OF_PART(LABEL_USER) },
	{ { "cgroup", "Cgroup" }, SAME,
	  "That process's control group", OF_PART(LABEL_CGROUP) },
	{ { "container", "Container" }, SAME,
	  "That process's container", OF_PART(LABEL_CONTAINER) },
	{ { "submitter", "Submitter" }, SAME,
	  "The task that handed it to the block layer, often a kernel thread. This is what WPA "
	  "means by Process", OF_PART(LABEL_SUBMITTER) },
	{ { "attribution", "Attribution" }, SAME,
	  "How the process is known: submitter, dirtier, fsync or shared",
	  OF_PART(LABEL_ATTRIBUTION) },
	{ { "stack", "Stack", "IO Init Stack" }, SAME,
	  "The call stack that began the I/O", OF_PART(LABEL_STACK) },
	{ { "io_type", "Type", "IO Type", wpa_io_type }, SAME,
	  "read, write, flush, discard, zeroes, passthrough or other", OF_REQUEST(LABEL_IO_TYPE) },
	{ { "path", "Path", "Path Name" }, SAME,
	  "The file's absolute path at the time", OF_PART(LABEL_PATH) },
	{ { "file_extension", "Extension", "File Extension" }, SAME,
	  "What follows the last dot of the file's name", OF_PART(LABEL_EXTENSION) },
	{ { "file_offset", "File Offset", .unit = UNIT_OFFSET }, LEAST,
	  "Where in the file the I/O begins", STORED(IO_FILE_OFFSET, COLUMN_VARIES) },
	{ { "deleted", "Deleted", .unit = UNIT_NONE }, SAME,
	  "1 if the file was deleted by the trace's end", OF_PART(LABEL_DELETED) },
	{ { "kind", "Kind" }, SAME,
	  "data, metadata, journal, swap or raw", OF_PART(LABEL_KIND) },
	{ { "io_mode", "Mode" }, SAME,
	  "direct, buffered, readahead, writeback or swap. The nearest thing to WPA's Source",
	  OF_PART(LABEL_IO_MODE) },
	{ { "priority", "Priority", "Priority", wpa_priority }, SAME,
	  "rt/N, be/N, idle or none", OF_REQUEST(LABEL_PRIORITY) },
	{ { "flags", "Flags" }, SAME,
	  "The request's flags, such as sync,fua", OF_REQUEST(LABEL_FLAGS) },
	{ { "error", "Error", .null_text = "[none]" }, SAME,
	  "An errno name, if the I/O failed", OF_REQUEST(LABEL_ERROR) },
	{ { "count", "Count", "Count", .unit = UNIT_COUNT }, SUM,
	  "1 for each request, held by its earliest part", get_count, 0, { 0 }, COLUMN_IN_TOTALS },
	{ { "merged", "Merged", .unit = UNIT_COUNT }, SUM,
	  "1 for each later part of a request that served several processes or files",
	  get_merged, 0, { 0 }, COLUMN_VARIES | COLUMN_IN_TOTALS },
	{ { "size", "Size", "Size", .unit = UNIT_BYTES }, SUM,
	  "The bytes that the I/O covers", STORED(IO_SIZE, COLUMN_IN_TOTALS) },
	{ { "disk", "Disk", "Disk" }, SAME,
	  "The kernel's name for the whole disk", OF_REQUEST(LABEL_DISK) },
	{ { "volume", "Volume" }, SAME,
	  "The partition, or dm or md device, that the I/O entered by", OF_PART(LABEL_VOLUME) },
	{ { "mount", "Mount" }, SAME,
	  "Where the file's file system is mounted", OF_PART(LABEL_MOUNT) },
	{ { "min_offset", "Min Offset", "Min Offset", .unit = UNIT_OFFSET },
	  LEAST, "Its first byte, from the start of the disk", STORED(IO_OFFSET, 0) },
	{ { "max_offset", "Max Offset", "Max Offset", .unit = UNIT_OFFSET },
	  MOST, "Its last byte: min_offset + size - 1",
	  FROM_TWO(get_max_offset, IO_OFFSET, IO_SIZE) },
	{ { "seek_distance", "Seek", .unit = UNIT_BYTES }, SUM,
	  "Signed bytes from the end of the disk's previously issued read or write",
	  STORED(IO_SEEK, 0) },
	{ { "init_time", "Init Time", "Init Time", .unit = UNIT_INSTANT }, LEAST,
	  "When its earliest bio was queued on this disk", BEFORE_END(IO_SINCE_INIT) },
	{ { "issue_time", "Issue Time", .unit = UNIT_INSTANT }, LEAST,
	  "When it was handed to the driver", BEFORE_END(IO_SINCE_ISSUE) },
	{ { "complete_time", "Complete Time", "Complete Time", .unit = UNIT_INSTANT }, MOST,
	  "When it completed", IF_COMPLETED(IO_TIME) },
	{ { "volume_time", "Volume Time", .unit = UNIT_DURATION }, SUM,
	  "Time spent in dm or md before init", STORED(IO_VOLUME_TIME, 0) },
	{ { "state", "State" }, SAME,
	  "complete, unfinished (in flight at stop) or partial (one end not seen)",
	  OF_REQUEST(LABEL_STATE) },
	{ { "io_time", "IO Time", "IO Time", .unit = UNIT_DURATION }, SUM,
	  "From init to completion: the latency", IF_COMPLETED(IO_SINCE_INIT) },
	{ { "queue_time", "Queue Time", .unit = UNIT_DURATION }, SUM,
	  "From init to issue", FROM_TWO(get_queue_time, IO_SINCE_INIT, IO_SINCE_ISSUE) },
	{ { "device_time", "Device Time", .unit = UNIT_DURATION }, SUM,
	  "From issue to completion", IF_COMPLETED(IO_SINCE_ISSUE) },
	{ { "service_time", "Service Time", "Disk Service Time", .unit = UNIT_DURATION }, SUM,
	  "From init, or the disk's previous completion if that is later, to completion",
	  STORED(IO_SERVICE, COLUMN_IN_TOTALS) },
	{ { "busy_time", "Busy Time", .unit = UNIT_DURATION }, SUM,
	  "Its share of the time that the disk was busy", STORED(IO_BUSY, COLUMN_IN_TOTALS) },
	{ { "qd_init", "QD/I", "QD/I - Queue Depth at Init Time", .unit = UNIT_COUNT }, AVG,
	  "Other requests in flight at its init", STORED(IO_QD_INIT, 0) },
	{ { "qd_complete", "QD/C", "QD/C - Queue Depth at Complete Time", .unit = UNIT_COUNT }, AVG,
	  "Other requests in flight at its completion",
	  FROM_TWO(get_qd_complete, IO_IBCA, IO_IACA) },
	{ { "ibcb", "IBCB", "IBCB", .unit = UNIT_COUNT }, AVG,
	  "Overlapping requests that began before it and ended before it",
	  FROM_TWO(get_ibcb, IO_QD_INIT, IO_IBCA) },
	{ { "ibca", "IBCA", "IBCA", .unit = UNIT_COUNT }, AVG,
	  "Overlapping requests that began before it and ended after it", STORED(IO_IBCA, 0) },
	{ { "iacb", "IACB", "IACB", .unit = UNIT_COUNT }, AVG,
	  "Overlapping requests that began after it and ended before it", STORED(IO_IACB, 0) },
	{ { "iaca", "IACA", "IACA", .unit = UNIT_COUNT }, AVG,
	  "Overlapping requests that began after it and ended after it", STORED(IO_IACA, 0) },
	{ { "annotation", "Annotation", "Annotation", .null_text = "[none]" }, SAME,
	  "Text attached with 'ioledger annotate'", get_annotation, 0, { BIT(IO_NOTE) } },
	{ { "trace", "Trace" }, SAME,
	  "Which of several traces", get_trace, 0, { 0 }, COLUMN_OF_CONTEXT },

	{ { "read_size", "Read", .unit = UNIT_BYTES }, SUM,
	  "The size of a read; 0 for other I/O", SIZE_BY_TYPE(get_read_size) },
	{ { "write_size", "Written", .unit = UNIT_BYTES }, SUM,
	  "The size of a write; 0 for other I/O", SIZE_BY_TYPE(get_write_size) },
	{ { "flushes", "Flushes", .unit = UNIT_COUNT }, SUM,
	  "1 for a flush; 0 for other I/O",
	  get_flushes, 0, { 0, BIT(LABEL_IO_TYPE) }, COLUMN_NOT_IN_SQL },
	{ { "mark", "Mark", .null_text = "[before any mark]" }, SAME,
	  "The latest mark at the I/O's completion",
	  get_mark, 0, { BIT(IO_TIME) }, COLUMN_NOT_IN_SQL },
	{ { "path_tree", "Path Tree", "Path Tree" }, SAME,
	  "For grouping: folders, with subtotals", LABEL(LABEL_PATH, COLUMN_VARIES | GROUPING) },
	{ { "interval", "Interval", .unit = UNIT_INSTANT }, SAME,
	  "For grouping: the start of the --interval that holds the I/O's completion",
	  STORED(IO_TIME, GROUPING) },
};

static const struct column columns_for_people[] = {
	{ { "path", "Path" }, SAME, NULL, OF_PART(LABEL_PLACE) },
	{ { "path_tree", "Path Tree" }, SAME, NULL, LABEL(LABEL_PLACE, COLUMN_VARIES | GROUPING) },
};
/* clang-format on */

const size_t column_count = ARRAY_SIZE(columns);

static bool is_unit_ending(const char *ending, enum unit unit)
{
	if (unit == UNIT_BYTES || unit == UNIT_OFFSET)
		return strcmp(ending, "_bytes") == 0;
	return (unit == UNIT_INSTANT || unit == UNIT_DURATION) &&
	       (strcmp(ending, "_ns") == 0 ||
		strcmp(ending, unit == UNIT_INSTANT ? "_s" : "_us") == 0);
}

const struct column *column_named(const char *name)
{
	for (const struct column *column = columns; column < columns + column_count; column++) {
		if (!text_starts_with(name, column->field.name))
			continue;
		const char *ending = name + strlen(column->field.name);
		if (!*ending || is_unit_ending(ending, column->field.unit))
			return column;
	}
	return NULL;
}

/* Words that people reach for, which no edit distance would find. */
static const char *const other_words[][2] = {
	{ "type", "io_type" },	{ "file", "path" },	    { "latency", "io_time" },
	{ "bytes", "size" },	{ "comm", "process_name" }, { "offset", "min_offset" },
	{ "device", "disk" },	{ "folder", "path_tree" },  { "directory", "path_tree" },
	{ "time", "interval" }, { "mode", "io_mode" },	    { "extension", "file_extension" },
};

struct error *column_find(const char *name, const struct column **column)
{
	*column = column_named(name);
	if (*column)
		return NULL;
	struct suggestion suggestion = { .typed = name };
	for (size_t i = 0; i < column_count; i++)
		suggestion_offer(&suggestion, columns[i].field.name);
	for (size_t i = 0; i < ARRAY_SIZE(other_words); i++) {
		if (strcmp(name, other_words[i][0]) == 0)
			suggestion.best = other_words[i][1];
	}
	return suggestion_error(&suggestion, "column", "'ioledger columns' lists them");
}

const struct column *column_for_people(const struct column *column)
{
	for (size_t i = 0; i < ARRAY_SIZE(columns_for_people); i++) {
		if (column_is(column, columns_for_people[i].field.name))
			return &columns_for_people[i];
	}
	return column;
}

void column_add_needs(const struct column *column, struct needs *needs)
{
	needs->fields |= column->needs.fields;
	needs->labels |= column->needs.labels;
}
