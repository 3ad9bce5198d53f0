#include "query/describe.h"

#include <time.h>

#include "base/text.h"
#include "query/health.h"
#include "store/info_keys.h"
#include "store/losses.h"

struct report {
	const struct trace *trace;
	const struct trace_facts *facts;
	const struct row_sink *sink;
};

static const char *const verdict_words[] = {
	[VERDICT_EQUAL] = "equal",
	[VERDICT_WITHIN_SLACK] = "within slack",
	[VERDICT_DIFFERS] = "differs",
	[VERDICT_NOT_COUNTED] = "not counted by the kernel",
};

static struct error *put(const struct report *report, int indent, const char *label,
			 struct cell value)
{
	const struct cell cells[] = { text_cell(label), value };
	return report->sink->row(
		report->sink->target,
		&(struct row){ cells, .indent = indent,
			       .is_heading = !indent && value.type == CELL_BLANK });
}

/* Takes over `text`, which is NULL if making it failed. */
static struct error *put_made(const struct report *report, int indent, const char *label,
			      char *text)
{
	AUTO_FREE char *made = text;
	return made ? put(report, indent, label, text_cell(made)) : error_no_memory();
}

static struct error *put_heading(const struct report *report, const char *heading)
{
	TRY(put(report, 0, "", text_cell("")));
	return put(report, 0, heading, (struct cell){ CELL_BLANK });
}

static const char *disk_name(const struct trace_facts *facts, uint32_t id)
{
	vector_for_each(device, &facts->devices) {
		if (device->id == id)
			return device->name;
	}
	return "[unknown]";
}

struct short_text format_wall_clock(int64_t unix_ns, const char *format)
{
	struct short_text result = { "" };
	struct tm parts;
	if (localtime_r(&(time_t){ unix_ns / NS_PER_S }, &parts))
		strftime(result.text, sizeof(result.text), format, &parts);
	return result;
}

static struct short_text format_date(int64_t unix_ns)
{
	return format_wall_clock(unix_ns, "%F %T %z");
}

static const struct {
	const char *key, *label;
	struct short_text (*format)(int64_t number); /* NULL for text */
} described_keys[] = {
	{ INFO_SOURCE, "Source" },
	{ INFO_HOST, "Host" },
	{ INFO_KERNEL, "Kernel" },
	{ INFO_STARTED, "Started", format_date },
	{ INFO_RECORDING_STARTED, "Its recorder started", format_date },
	{ INFO_DURATION, "Span", format_duration },
	{ INFO_OPTIONS, "Options" },
	{ INFO_STOP_REASON, "Stopped by" },
	{ INFO_EMPTY_WRITES, "Empty writes", format_count },
	{ INFO_RECORDER_CPU, "Recorder's CPU time", format_duration },
	{ INFO_RECORDER_MEMORY, "Recorder's memory", format_size },
	{ INFO_VERSION, "Written by ioledger" },
};

static bool has_own_place(const char *key)
{
	for (size_t i = 0; i < ARRAY_SIZE(described_keys); i++) {
		if (strcmp(key, described_keys[i].key) == 0)
			return true;
	}
	for (int loss = 0; loss < LOSS_COUNT; loss++) {
		if (strcmp(key, loss_counters[loss].key) == 0)
			return true;
	}
	return !strcmp(key, INFO_COMPLETE) || !strcmp(key, INFO_LOST_IOS) ||
	       !strcmp(key, INFO_NAME) || !strcmp(key, INFO_FILE_IO) ||
	       !strcmp(key, INFO_STARTED_MONOTONIC) || !strcmp(key, INFO_RECORDING_OFFSET) ||
	       !strcmp(key, INFO_WAIT_THRESHOLD) || text_starts_with(key, INFO_NOTE_PREFIX);
}

static char *describe_waits(const struct report *report)
{
	struct short_text rows = format_count(report->facts->last_ids[TABLE_IO_WAIT]);
	int64_t threshold_ns = trace_info_number(report->trace, INFO_WAIT_THRESHOLD);
	if (threshold_ns <= 0)
		return strdup(rows.text);
	return text_format("%s rows; those under %s are summed for each thread", rows.text,
			   format_duration(threshold_ns).text);
}

static struct error *put_general(const struct report *report)
{
	bool is_complete = trace_info_number(report->trace, INFO_COMPLETE) == 1;
	TRY(put(report, 0, "State",
		text_cell(is_complete			   ? "complete" :
			  report->facts->is_being_recorded ? "incomplete: still being recorded" :
			  report->facts->missing_log ? "incomplete: its -wal file is missing" :
						       "incomplete: the recording was cut short")));
	TRY(put(report, 0, "I/Os",
		text_cell(format_count(report->facts->last_ids[TABLE_DISK_IO]).text)));
	if (report->facts->has_tables[TABLE_FILE_IO])
		TRY(put(report, 0, "File calls",
			text_cell(format_count(report->facts->last_ids[TABLE_FILE_IO]).text)));
	if (report->facts->has_tables[TABLE_IO_WAIT])
		TRY(put_made(report, 0, "Waits", describe_waits(report)));
	for (size_t i = 0; i < ARRAY_SIZE(described_keys); i++) {
		const char *text = trace_info_text(report->trace, described_keys[i].key);
		int64_t number = trace_info_number(report->trace, described_keys[i].key);
		if (described_keys[i].format && known(number))
			TRY(put(report, 0, described_keys[i].label,
				text_cell(described_keys[i].format(number).text)));
		else if (text && *text)
			TRY(put(report, 0, described_keys[i].label, text_cell(text)));
	}
	TRY(put_made(report, 0, "Format", text_format("%d", report->facts->format)));
	vector_for_each(entry, &report->facts->info) {
		if (!has_own_place(entry->key))
			TRY(put(report, 0, entry->key, text_cell(entry->text)));
	}
	vector_for_each(entry, &report->facts->info) {
		if (text_starts_with(entry->key, INFO_NOTE_PREFIX))
			TRY(put(report, 0, "Note", text_cell(entry->text)));
	}
	return NULL;
}

static char *describe_device(const struct device_name *device)
{
	bool has_size = known(device->size_bytes);
	return text_format(
		"%s%s%s%s%s%s%s%s%s", device->is_disk ? "disk" : "volume", has_size ? ", " : "",
		has_size ? format_size(device->size_bytes).text : "", device->model ? ", " : "",
		device->model ? device->model : "", device->scheduler ? ", scheduler " : "",
		device->scheduler ? device->scheduler : "",
		device->backing_disk ? ", a file on " : "",
		device->backing_disk ? device->backing_disk : "");
}

static struct error *put_devices_and_marks(const struct report *report)
{
	if (report->facts->devices.count)
		TRY(put_heading(report, "Disks and volumes"));
	vector_for_each(device, &report->facts->devices)
		TRY(put_made(report, 1, device->name, describe_device(device)));
	if (report->facts->marks.count)
		TRY(put_heading(report, "Marks"));
	vector_for_each(mark, &report->facts->marks) {
		char time[40];
		snprintf(time, sizeof(time), "%.6f s", (double)mark->time_ns / NS_PER_S);
		TRY(put(report, 1, time, text_cell(mark->text)));
	}
	return NULL;
}

static struct error *put_losses(const struct report *report)
{
	int64_t lost_ios = trace_info_number(report->trace, INFO_LOST_IOS);
	TRY(put_heading(report, "Losses"));
	TRY(put(report, 1, INFO_LOST_IOS,
		text_cell(known(lost_ios) ? format_count(lost_ios).text : NULL)));
	for (int loss = 0; loss < LOSS_COUNT; loss++) {
		const struct loss_counter *counter = &loss_counters[loss];
		int64_t count = trace_info_number(report->trace, counter->key);
		if (!known(count))
			continue;
		bool advises = count && counter->advice;
		TRY(put_made(report, 1, counter->key,
			     text_format("%s%s%s%s%s", format_count(count).text, count ? " " : "",
					 count ? counter->meaning : "", advises ? "; " : "",
					 advises ? counter->advice : "")));
	}
	return NULL;
}

static char *describe_figure(const struct reconciled_figure *figure)
{
	enum verdict verdict = figure_verdict(figure);
	if (verdict == VERDICT_EQUAL || verdict == VERDICT_NOT_COUNTED)
		return text_format("%s: %s", format_count(figure->traced).text,
				   verdict_words[verdict]);
	return text_format("%s: %s; the kernel counted %s, and the slack is %s",
			   format_count(figure->traced).text, verdict_words[verdict],
			   format_count(figure->kernel).text, format_count(figure->slack).text);
}

static struct error *put_reconciliation(const struct report *report)
{
	const struct trace_facts *facts = report->facts;
	if (!facts->figures.count)
		return NULL;
	TRY(put_heading(report, "Against /proc/diskstats"));
	bool has_slack = false;
	vector_for_each(figure, &facts->figures) {
		if (figure == facts->figures.items || figure[-1].disk != figure->disk)
			TRY(put(report, 1, disk_name(facts, figure->disk),
				(struct cell){ CELL_BLANK }));
		TRY(put_made(report, 2, figure->figure, describe_figure(figure)));
		enum verdict verdict = figure_verdict(figure);
		has_slack |= verdict == VERDICT_WITHIN_SLACK || verdict == VERDICT_DIFFERS;
	}
	if (!has_slack)
		return NULL;
	return put(
		report, 1, "Slack",
		text_cell("how far the kernel's figure moved while the recording was starting or "
			  "stopping, when an I/O may fall on either side"));
}

/* A row whose key is "group.name.detail". */
static struct error *put_detail(const struct report *report, const char *group, const char *name,
				const char *detail, struct cell value)
{
	AUTO_FREE char *key = text_format("%s.%s.%s", group, name, detail);
	return key ? put(report, 0, key, value) : error_no_memory();
}

static struct error *put_figure_keys(const struct report *report,
				     const struct reconciled_figure *figure)
{
	AUTO_FREE char *name =
		text_format("%s.%s", disk_name(report->facts, figure->disk), figure->figure);
	if (!name)
		return error_no_memory();
	TRY(put_detail(report, "diskstats", name, "traced", integer_cell(figure->traced)));
	TRY(put_detail(report, "diskstats", name, "kernel", integer_cell(figure->kernel)));
	TRY(put_detail(report, "diskstats", name, "slack", integer_cell(figure->slack)));
	return put_detail(report, "diskstats", name, "verdict",
			  text_cell(verdict_words[figure_verdict(figure)]));
}

static struct error *put_keys(const struct report *report)
{
	const struct trace_facts *facts = report->facts;
	TRY(put(report, 0, "format", integer_cell(facts->format)));
	TRY(put(report, 0, "ios", integer_cell(facts->last_ids[TABLE_DISK_IO])));
	if (facts->has_tables[TABLE_FILE_IO])
		TRY(put(report, 0, "calls", integer_cell(facts->last_ids[TABLE_FILE_IO])));
	if (facts->has_tables[TABLE_IO_WAIT])
		TRY(put(report, 0, "wait_rows", integer_cell(facts->last_ids[TABLE_IO_WAIT])));
	vector_for_each(entry, &facts->info)
		TRY(put(report, 0, entry->key,
			known(entry->number) ? integer_cell(entry->number) :
					       text_cell(entry->text)));
	vector_for_each(device, &facts->devices) {
		const char *group = device->is_disk ? "disk" : "volume", *name = device->name;
		TRY(put_detail(report, group, name, "size_bytes",
			       integer_cell(device->size_bytes)));
		TRY(put_detail(report, group, name, "model", text_cell(device->model)));
		TRY(put_detail(report, group, name, "scheduler", text_cell(device->scheduler)));
		TRY(put_detail(report, group, name, "backing_disk",
			       text_cell(device->backing_disk)));
	}
	vector_for_each(mark, &facts->marks) {
		char number[24];
		snprintf(number, sizeof(number), "%td", mark - facts->marks.items + 1);
		TRY(put_detail(report, "mark", number, "time_ns", integer_cell(mark->time_ns)));
		TRY(put_detail(report, "mark", number, "text", text_cell(mark->text)));
	}
	vector_for_each(figure, &facts->figures)
		TRY(put_figure_keys(report, figure));
	return NULL;
}

struct error *describe_trace(const struct trace *trace, bool for_people,
			     const struct row_sink *sink)
{
	const struct report *report = &(struct report){ trace, trace_facts(trace), sink };
	const struct field fields[] = {
		{ "key", for_people ? "Trace" : "Key" },
		{ "value", for_people ? report->facts->path : "Value", .is_prose = true },
	};
	TRY(sink->begin(sink->target, fields, ARRAY_SIZE(fields)));
	if (!for_people)
		return put_keys(report);
	TRY(put_general(report));
	TRY(put_devices_and_marks(report));
	TRY(put_losses(report));
	return put_reconciliation(report);
}
