#include "cli/completion/offers.h"

#include "analysis/breakdown.h"
#include "base/text.h"
#include "cli/completion/completion.h"
#include "explain/explain.h"
#include "ledger/io_wait.h"
#include "plot/picture.h"
#include "query/presets.h"

/* A completion has nowhere to show an error. */
static bool succeeds(struct error *error)
{
	bool is_success = !error;
	error_free(error);
	return is_success;
}

void offer_files(struct completion *completion)
{
	completion->kind = "files";
}

void offer_directories(struct completion *completion)
{
	completion->kind = "directories";
}

void offer_traces(struct completion *completion)
{
	completion->kind = "traces";
}

void offer_trace_first(struct completion *completion)
{
	if (!completion->operand_count)
		offer_traces(completion);
}

void offer_topic_and_trace(struct completion *completion)
{
	for (enum topic topic = 0; topic < TOPIC_COUNT; topic++) {
		if (!completion->operand_count)
			offer(completion, topic_names[topic], NULL);
		else if (strcmp(completion->first_operand, topic_names[topic]) == 0)
			offer_traces(completion);
	}
	offer_trace_first(completion);
}

void offer_command_line(struct completion *completion)
{
	if (completion->is_past_separator)
		completion->kind = "command";
	else
		offer(completion, "--", "a command follows");
}

/* One with no size, such as a loop device that is not in use, has nothing to record. */
static bool has_size(const char *device)
{
	char path[PATH_MAX];
	snprintf(path, sizeof(path), "/sys/class/block/%s/size", device);
	AUTO(fclose) FILE *file = fopen(path, "re");
	return file && getc(file) != '0';
}

void offer_block_devices(struct completion *completion)
{
	const char *typed = completion->typed;
	if (strchr(typed, '/') || *typed == '.' || *typed == '~') {
		offer_files(completion);
		return;
	}
	AUTO(closedir) DIR *directory = opendir("/sys/class/block");
	for (struct dirent *entry; directory && (entry = readdir(directory));) {
		if (has_size(entry->d_name))
			offer(completion, entry->d_name, NULL);
	}
}

static void offer_some_presets(struct completion *completion, bool only_saved)
{
	AUTO_PRESETS struct presets presets = { 0 };
	/* Those before a broken one are still of use. */
	error_free(presets_load(&presets, NULL));
	vector_for_each(preset, &presets.list) {
		if (!only_saved || !preset->description)
			offer(completion, preset->name, preset->description);
	}
}

void offer_presets(struct completion *completion)
{
	offer_some_presets(completion, false);
}

void offer_saved_presets(struct completion *completion)
{
	offer_some_presets(completion, true);
}

static enum table_id chosen_table(const struct completion *completion)
{
	enum table_id table;
	return completion->table && succeeds(table_find(completion->table, &table)) ? table :
										      TABLE_DISK_IO;
}

void offer_metrics(struct completion *completion)
{
	enum table_id table = chosen_table(completion);
	const struct column *column;
	for (size_t i = 0; (column = column_at(table, i)); i++) {
		if (succeeds(breakdown_parse(&(struct breakdown){ table }, column->field.name,
					     "none")))
			offer(completion, column->field.name, column->meaning);
	}
}

void offer_graphs(struct completion *completion)
{
	complete_list_item(completion);
	for (enum graph_kind kind = 0; kind < GRAPH_KINDS; kind++)
		offer(completion, graph_name(kind), graph_title(kind));
	offer(completion, "all", NULL);
}

void offer_types(struct completion *completion)
{
	complete_list_item(completion);
	const struct trace_table *table = &trace_tables[chosen_table(completion)];
	for (int type = 1; type < table->type_count; type++)
		offer(completion, table->types[type], NULL);
}

void offer_reasons(struct completion *completion)
{
	complete_list_item(completion);
	for (int reason = 1; reason < REASON_COUNT; reason++)
		offer(completion, wait_reason_names[reason], NULL);
}

static void offer_columns(struct completion *completion, unsigned unwanted_traits, bool has_ratios)
{
	const struct column *column;
	for (size_t i = 0; (column = column_at(chosen_table(completion), i)); i++) {
		if (!(column->traits & unwanted_traits) && (has_ratios || !column->get_divisor))
			offer(completion, column->field.name, column->meaning);
	}
}

void offer_groupings(struct completion *completion)
{
	if (!strchr(completion->typed, ','))
		offer(completion, "none", "Only the total");
	complete_list_item(completion);
	offer_columns(completion, 0, false);
}

void offer_plain_columns(struct completion *completion)
{
	complete_list_item(completion);
	offer_columns(completion, COLUMN_ONLY_GROUPS, false);
}

static void offer_if_it_parses(struct completion *completion, const char *column, const char *word)
{
	AUTO_FREE char *text = text_format("%s:%s", column, word);
	if (text && succeeds(measure_parse(chosen_table(completion), text, &(struct measure){ 0 })))
		offer(completion, word, NULL);
}

static void offer_column_or_aggregate(struct completion *completion, unsigned unwanted_traits)
{
	static const char *const percentiles[] = { "p50", "p90", "p95", "p99", "p99.9" };
	const char *colon = strchr(completion->typed, ':');
	if (!colon) {
		offer_columns(completion, unwanted_traits, true);
		return;
	}
	AUTO_FREE char *column = strndup(completion->typed, colon - completion->typed);
	completion->typed = colon + 1;
	for (enum aggregate aggregate = 0; column && aggregate < AGGREGATE_PERCENTILE; aggregate++)
		offer_if_it_parses(completion, column, aggregate_name(aggregate));
	for (size_t i = 0; column && i < ARRAY_SIZE(percentiles); i++)
		offer_if_it_parses(completion, column, percentiles[i]);
}

void offer_measures(struct completion *completion)
{
	complete_list_item(completion);
	offer_column_or_aggregate(completion, COLUMN_ONLY_GROUPS);
}

void offer_sort_terms(struct completion *completion)
{
	complete_list_item(completion);
	completion->typed += *completion->typed == '-' || *completion->typed == '+';
	offer_column_or_aggregate(completion, 0);
}
