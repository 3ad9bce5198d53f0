/* ioledger explain: writes the findings as prose or as rows, and their tables. */
#include "explain/explain.h"

#include "base/memory_file.h"
#include "base/suggest.h"
#include "cli/analysis.h"
#include "cli/results.h"
#include "query/command_line.h"

#define ROWS_FOR_PEOPLE 10
#define FIELDS_FOR_PEOPLE 4
#define FIELDS_WITHOUT_WAITS 9
#define WIDEST_PROSE 100
#define MARGIN "   "

struct settings {
	struct selection selection;
	struct result_settings results;
	const char *table;
	int64_t top;
};

static const struct choice table_choices[] = {
	{ "waits" },	{ "slowest" },	     { "holders" },  { "calls" },
	{ "flushers" }, { "flushed-files" }, { "syncs" },    { "files" },
	{ "writers" },	{ "rewrites" },	     { "gaps" },     { "wakers" },
	{ "threads" },	{ "reasons" },	     { "culprits" }, { NULL },
};

static const struct option_spec explain_options[] = {
	{ "table", 0, "NAME", "give only this table, in place of the findings", option_set_text,
	  SETTING(table), .choices = table_choices },
	{ "top", 0, "N", "keep N rows of each table; by default 10, or all in CSV, TSV and JSON",
	  option_set_count, SETTING(top) },
	{ NULL },
};

struct page {
	struct explanation *explanation;
	const struct sheet_style *style;
	const char *trace;
	enum topic topic;
	size_t max_rows;
	bool has_waits;
	const struct explanation_table *table; /* that is being written */
};

static struct error *emit_findings(const struct page *page, const struct row_sink *sink)
{
	static const char *const concerns[] = { "delay", "cost", "context", "none" };
	static const struct field fields[] = {
		{ "topic", "Topic" },
		{ "headline", "Finding" },
		{ "evidence", "Evidence" },
		{ "command", "Command" },
		{ "name", "Name" },
		{ "concern", "Concern" },
		{ "process", "Process" },
		{ "path", "Path" },
		{ "weight", "Weight", .unit = UNIT_DURATION },
		{ "victim", "Victim" },
		{ "victim_thread", "Victim Thread" },
		{ "reason", "Reason" },
		{ "culprit", "Culprit" },
		{ "culprit_thread", "Culprit Thread" },
		{ "culprit_path", "Culprit Path" },
		{ "wait_time", "Wait Time", .unit = UNIT_DURATION },
	};
	TRY(sink->begin(sink->target, fields,
			format_is_for_people(page->style->format) ? FIELDS_FOR_PEOPLE :
			page->has_waits				  ? ARRAY_SIZE(fields) :
								    FIELDS_WITHOUT_WAITS));
	vector_for_each(finding, &page->explanation->findings) {
		AUTO_FREE char *command = NULL;
		TRY(command_line("summary", page->trace, &finding->selection, &finding->arrangement,
				 &command));
		const struct cell cells[] = {
			text_cell(topic_names[finding->topic]),
			text_cell(finding->headline),
			text_cell(finding->evidence),
			text_cell(command),
			text_cell(finding->name),
			text_cell(concerns[finding->concern]),
			text_cell(finding->process),
			text_cell(finding->path),
			integer_cell(finding->weight_ns),
			text_cell(finding->blame.victim),
			text_cell(finding->blame.victim_thread),
			text_cell(finding->blame.reason),
			text_cell(finding->blame.culprit),
			text_cell(finding->blame.culprit_thread),
			text_cell(finding->blame.culprit_path),
			integer_cell(finding->blame.victim ? finding->blame.wait_ns : UNKNOWN),
		};
		TRY(sink->row(sink->target, &(struct row){ cells }));
	}
	return NULL;
}

static struct error *emit_table(const struct page *page, const struct row_sink *sink)
{
	return explanation_emit(page->explanation, page->table, page->max_rows, sink);
}

/* Takes any character beyond the alphabets to be wide: a short line does no harm. */
static int word_width(const char *word, size_t length)
{
	int width = 0;
	for (const unsigned char *byte = (const unsigned char *)word; length; length--, byte++)
		width += *byte >= 0xe1 ? 2 : (*byte & 0xc0) != 0x80;
	return width;
}

/* From the margin on. A word is never cut, so that a path can be copied. */
static struct error *put_prose(const struct page *page, FILE *file, const char *text)
{
	AUTO_FREE char *safe = text_for_terminal(text);
	if (!safe)
		return error_no_memory();
	int room = page->style->width ?
			   MIN(page->style->width, WIDEST_PROSE) - (int)strlen(MARGIN) :
			   INT32_MAX;
	int used = 0;
	for (const char *word = safe; *word;) {
		size_t length = 1 + strcspn(word + 1, " ");
		/* A number stays with its unit, and a process with its pid. */
		while (word[length] &&
		       (word[length + 1] == '(' ||
			(word[length - 1] >= '0' && word[length - 1] <= '9')) &&
		       length < 16)
			length += 1 + strcspn(word + length + 1, " ");
		if (used && used + word_width(word, length) > room) {
			fputs("\n" MARGIN, file);
			used = 0;
			word++;
			length--;
		}
		fwrite(word, 1, length, file);
		used += word_width(word, length);
		word += length;
	}
	putc('\n', file);
	return NULL;
}

/* On one line however long, so that it can be pasted. */
static struct error *put_command(const struct page *page, FILE *file, const char *margin,
				 const struct selection *selection,
				 const struct arrangement *arrangement)
{
	AUTO_FREE char *command = NULL;
	TRY(command_line("summary", page->trace, selection, arrangement, &command));
	fprintf(file, "%s$ %s\n", margin, command);
	return NULL;
}

static struct error *put_findings(const struct page *page, FILE *file)
{
	int number = 0;
	vector_for_each(finding, &page->explanation->findings) {
		fprintf(file, "%s%s%d. ", number ? "\n" : "", page->style->bold ? "\033[1m" : "",
			number + 1);
		number++;
		TRY(put_prose(page, file, finding->headline));
		fputs(page->style->bold ? "\033[0m" MARGIN : MARGIN, file);
		TRY(put_prose(page, file, finding->evidence));
		TRY(put_command(page, file, MARGIN, &finding->selection, &finding->arrangement));
	}
	return NULL;
}

/* One that has no rows is left out. */
static struct error *put_table(struct page *page, FILE *file)
{
	const struct explanation_table *table = page->table;
	AUTO_MEMORY_FILE struct memory_file memory = { 0 };
	AUTO_FREE char *text = NULL;
	TRY(memory_file_open(&memory));
	struct sheet sheet;
	TRY(sheet_close(&sheet, emit_table(page, sheet_open(&sheet, page->style, memory.file))));
	TRY(memory_file_take(&memory, &text));
	if (!sheet.row_count)
		return NULL;
	bool is_markdown = page->style->format == FORMAT_MARKDOWN;
	fprintf(file, is_markdown ? "\n## %s\n\n%s" : "\n%s:\n\n%s", table->title, text);
	if (!table->arrangement.by || page->topic == EVERY_TOPIC)
		return NULL;
	fputs(is_markdown ? "\n" : "", file);
	return put_command(page, file, is_markdown ? "    " : "", &table->selection,
			   &table->arrangement);
}

static struct error *write_page(struct page *page, FILE *file)
{
	if (page->style->format == FORMAT_MARKDOWN)
		TRY(WRITE_SHEET(page->style, file, sink, emit_findings(page, sink)));
	else
		TRY(put_findings(page, file));
	vector_for_each(table, &page->explanation->tables) {
		page->table = table;
		TRY(put_table(page, file));
	}
	return NULL;
}

/* A lone word is a trace if it is no topic, unless it looks like a misspelt one. */
static struct error *take_topic(struct operands *operands, enum topic *topic)
{
	*topic = EVERY_TOPIC;
	if (!operands->count)
		return NULL;
	const char *word = operands->words[0];
	struct suggestion suggestion = { .typed = word };
	for (enum topic next = 0; next < TOPIC_COUNT; next++) {
		suggestion_offer(&suggestion, topic_names[next]);
		if (strcmp(word, topic_names[next]) == 0) {
			*topic = next;
			operands->words++;
			operands->count--;
			return NULL;
		}
	}
	bool is_a_file = access(word, F_OK) == 0;
	if (operands->count == 1 && (is_a_file || strpbrk(word, "./")))
		return NULL;
	if (is_a_file)
		return error_usage("explain reads one trace, and its topic comes first: "
				   "'ioledger explain [TOPIC] [TRACE]'");
	return suggestion_error(&suggestion, "topic",
				"use waits, stalls, flushes, pattern, writes or idle");
}

static struct error *settle_topic(const char *table, enum topic *topic)
{
	enum topic owner;
	TRY(topic_of_table(table, &owner));
	if (*topic == EVERY_TOPIC)
		*topic = owner;
	else if (owner != *topic && owner != EVERY_TOPIC)
		return error_usage("the table '%s' belongs to %s; name that topic, or none", table,
				   topic_names[owner]);
	return NULL;
}

static struct error *run(struct invocation *invocation)
{
	struct settings *settings = invocation->settings;
	struct operands operands = invocation->operands;
	struct page page = { .style = &settings->results.style };
	TRY(take_topic(&operands, &page.topic));
	if (settings->table)
		TRY(settle_topic(settings->table, &page.topic));
	if (selects_by_cause(&settings->selection) && page.topic == EVERY_TOPIC)
		page.topic = TOPIC_WAITS;
	if (page.topic == TOPIC_WAITS)
		settings->selection.table = TABLE_IO_WAIT;
	else if (selects_by_cause(&settings->selection))
		return error_usage("--reason and --culprit select waits; use the topic 'waits'");
	TRY(results_choose_format(&settings->results, FORMAT_TABLE));
	bool for_people = format_is_for_people(page.style->format);
	page.max_rows = settings->top ? (size_t)settings->top :
			for_people    ? ROWS_FOR_PEOPLE :
					SIZE_MAX;

	AUTO(dataset_close) struct dataset *dataset = NULL;
	AUTO(explanation_free) struct explanation *explanation = NULL;
	TRY(open_traces(operands.words, operands.count, false, &dataset));
	TRY(explanation_make(dataset, &settings->selection, page.topic, &explanation));
	TRY(warn_of_losses(dataset,
			   (struct detail_use){ &settings->selection, ALL_DETAILS & ~DETAIL_STACK,
						.reads[TABLE_FILE_IO] = true,
						.reads[TABLE_IO_WAIT] = explanation->has_waits }));
	page.explanation = explanation;
	page.has_waits = dataset->sources.items[0].facts->has_tables[TABLE_IO_WAIT];
	page.trace = dataset->sources.items[0].facts->path;
	vector_for_each(table, &explanation->tables) {
		if (settings->table && strcmp(table->name, settings->table) == 0)
			page.table = table;
	}
	if (settings->table && !page.table)
		return error_new(
			"the table '%s' needs a trace recorded with --file-io, and takes neither --type nor --where",
			settings->table);
	if (for_people && !page.table)
		TRY(WRITE_FILE(settings->results.path, file, write_page(&page, file)));
	else
		TRY(WRITE_RESULTS(&settings->results, sink,
				  page.table ? emit_table(&page, sink) :
					       emit_findings(&page, sink)));
	say_notes(&explanation->notes);
	return NULL;
}

const struct command explain_command = {
	.name = "explain",
	.summary = "Say in plain words what a trace shows, with the evidence",
	.operands = "[TOPIC] [TRACE]",
	.max_operands = 2,
	.offer = offer_topic_and_trace,
	.details = "With no TOPIC, it gives the few findings that matter most. A topic "
		   "gives all of its findings, and its tables:\n"
		   "  waits    who slept on storage, for what, and behind whom\n"
		   "  stalls   whose I/O was slow, and who had the disk\n"
		   "  flushes  who syncs, how often and at what cost\n"
		   "  pattern  random, small and repeated I/O\n"
		   "  writes   who wears the disk\n"
		   "  idle     what wakes the disk\n"
		   "The table 'threads' says what the kernel's threads are for.\n"
		   "Without TRACE, it reads the newest ioledger-*.db in this directory.\n",
	.examples = "ioledger explain t.db\n"
		    "ioledger explain waits t.db --process postgres\n"
		    "ioledger explain t.db --table files -o files.csv\n",
	.groups = GROUPS({ "Tables", explain_options }, SELECTING_GROUP(selection),
			 OUTPUT_GROUP(results)),
	.settings_size = sizeof(struct settings),
	.run = run,
};
