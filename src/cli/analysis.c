#include "cli/analysis.h"

#include "base/text.h"
#include "cli/destination.h"
#include "cli/messages.h"
#include "cli/progress_line.h"

#define DEFINE_ADDER(name, criterion)                                 \
	static struct error *name(void *selection, const char *value) \
	{                                                             \
		return selection_add(selection, criterion, value);    \
	}

DEFINE_ADDER(add_process, SELECT_PROCESS)
DEFINE_ADDER(add_pid, SELECT_PID)
DEFINE_ADDER(add_thread, SELECT_THREAD)
DEFINE_ADDER(add_tid, SELECT_TID)
DEFINE_ADDER(add_container, SELECT_CONTAINER)
DEFINE_ADDER(add_pod, SELECT_POD)
DEFINE_ADDER(add_container_path, SELECT_CONTAINER_PATH)
DEFINE_ADDER(add_disk, SELECT_DISK)
DEFINE_ADDER(add_type, SELECT_TYPE)
DEFINE_ADDER(add_cgroup, SELECT_CGROUP)
DEFINE_ADDER(add_reason, SELECT_REASON)
DEFINE_ADDER(add_culprit, SELECT_CULPRIT)

/* A path that begins at "." or ".." can only mean this machine's current directory. */
static struct error *add_path(void *selection, const char *value)
{
	size_t dots = strspn(value, ".");
	if (dots < 1 || dots > 2 || (value[dots] && value[dots] != '/'))
		return selection_add(selection, SELECT_PATH, value);
	AUTO_FREE char *path = realpath(value, NULL);
	if (!path) {
		AUTO_FREE char *directory = realpath(dots == 1 ? "." : "..", NULL);
		if (!directory)
			return error_usage("the current directory is gone; give an absolute path");
		path = text_format("%s%s", directory[1] ? directory : "", value + dots);
	}
	return path ? selection_add(selection, SELECT_PATH, path) : error_no_memory();
}

static struct error *add_condition(void *selection, const char *value)
{
	return selection_add_condition(selection, value);
}

const struct option_spec selecting_options[] = {
	{ "from", 0, "TIME|MARK",
	  "only I/O that completed at or after this second of the trace, or this mark",
	  option_set_text, offsetof(struct selection, from) },
	{ "to", 0, "TIME|MARK", "only I/O that completed before this second or mark",
	  option_set_text, offsetof(struct selection, to) },
	{ "in-flight", 0, NULL, "with --to, also what had begun by then and completed later",
	  option_set_true, offsetof(struct selection, in_flight) },
	{ "disk", 0, "NAME,...", "only these disks or volumes", add_disk },
	{ "process", 0, "NAME",
	  "only this process; names and paths take globs, and their options may be "
	  "repeated",
	  add_process },
	{ "pid", 0, "PID,...", "only these process ids", add_pid },
	{ "thread", 0, "NAME", "only threads of this name", add_thread },
	{ "tid", 0, "TID,...", "only these thread ids", add_tid },
	{ "path", 0, "PATH", "only this file, or all beneath this directory", add_path,
	  .offer = offer_files },
	{ "type", 0, "TYPE,...",
	  "only these types of I/O: read, write, flush, discard, zeroes, "
	  "passthrough or other",
	  add_type, .offer = offer_types },
	{ "cgroup", 0, "PATH", "only this control group and those beneath it", add_cgroup },
	{ "container", 0, "NAME", "only the container that has this name or id", add_container },
	{ "pod", 0, "NAME", "only this Kubernetes pod, as NAME or NAMESPACE/NAME", add_pod },
	{ "container-path", 0, "PATH", "as --path, for the path that a container sees",
	  add_container_path },
	{ "reason", 0, "REASON,...",
	  "only waits for these reasons, such as read, journal_commit or lock", add_reason,
	  .offer = offer_reasons },
	{ "culprit", 0, "NAME", "only waits that this process held up", add_culprit },
	{ "where", 0, "SQL", "only I/O for which this is true, such as 'io_time_ns > 1e6'",
	  add_condition },
	{ NULL },
};

void free_selection(void *selection)
{
	selection_free(selection);
}

static struct error *set_table(void *table, const char *value)
{
	return table_find(value, table);
}

static const struct choice table_choices[] = {
	{ "disk_io", "requests to disks; the default" },
	{ "file_io", "file system calls, if the trace was recorded with --file-io" },
	{ "io_wait", "threads' waits for storage" },
	{ NULL },
};

const struct option_spec table_options[] = {
	{ "table", 0, "NAME", "which table to read", set_table, .choices = table_choices },
	{ NULL },
};

#define ARRANGES(member) offsetof(struct arrangement, member)

const struct option_spec arranging_options[] = {
	{ "by", 0, "COLUMN,...", "group by these, outermost first; 'none' gives only the total",
	  option_set_text, ARRANGES(by), .offer = offer_groupings },
	{ "columns", 0, "COLUMN,...",
	  "show these, each as COLUMN or COLUMN:AGGREGATE, where AGGREGATE is sum, min, max, avg, "
	  "count, distinct, stddev, share, rate, same or a percentile such as p99",
	  option_set_text, ARRANGES(columns), .offer = offer_measures },
	{ "sort", 0, "COLUMN,...",
	  "order each level by these; a minus, as in -size, puts the largest first",
	  option_set_text, ARRANGES(sort), .offer = offer_sort_terms },
	{ "top", 0, "N", "keep N groups beneath each parent, and one row for the rest",
	  option_set_count, ARRANGES(top) },
	{ "depth", 0, "N", "cut path_tree at N names; without it, keep N levels", option_set_count,
	  ARRANGES(depth) },
	{ "interval", 0, "TIME", "group by time as well, in steps such as 1s", option_set_duration,
	  ARRANGES(interval_ns) },
	{ "ios", 0, NULL, "list the single I/Os beneath each group", option_set_true,
	  ARRANGES(single_ios) },
	{ NULL },
};

void say_warnings(const struct remarks *warnings)
{
	vector_for_each(warning, &warnings->list)
		say_warning("%s", *warning);
}

void say_notes(const struct remarks *notes)
{
	vector_for_each(note, &notes->list)
		say("ioledger: note: %s", *note);
}

struct error *choose_newest_trace(char **path)
{
	TRY(find_newest_trace(path));
	say("Reading %s, the newest trace in this directory.", *path);
	return NULL;
}

struct error *open_traces(char *const *paths, size_t count, bool for_annotating,
			  struct dataset **dataset)
{
	AUTO_FREE char *newest = NULL;
	if (!count) {
		TRY(choose_newest_trace(&newest));
		paths = &newest;
		count = 1;
	}
	progress_line_start();
	TRY(dataset_open((const char *const *)paths, count, for_annotating, dataset));
	for (size_t i = 0; i < count; i++)
		restrict_outputs_to_readers_of(paths[i]);
	AUTO_REMARKS struct remarks warnings = { 0 };
	vector_for_each(source, &(*dataset)->sources)
		TRY(flaw_warnings(source->trace, &warnings));
	say_warnings(&warnings);
	return NULL;
}

struct error *open_operands(const struct invocation *invocation, struct dataset **dataset)
{
	return open_traces(invocation->operands.words, invocation->operands.count, false, dataset);
}

struct error *warn_of_losses(struct dataset *dataset, struct detail_use use)
{
	AUTO_REMARKS struct remarks warnings = { 0 };
	TRY(loss_warnings(dataset, &use, &warnings));
	say_warnings(&warnings);
	return NULL;
}
