/* ioledger summary: groups the I/O by any columns. */
#include "analysis/renaming.h"
#include "cli/analysis.h"
#include "cli/messages.h"
#include "cli/results.h"
#include "cli/stack_options.h"
#include "query/pivot.h"
#include "query/presets.h"
#include "store/info_keys.h"

struct settings {
	struct arrangement arrangement;
	struct selection selection;
	struct result_settings results;
	const char *preset;
	char *group_rules;
	bool subtotals;
};

static const struct option_spec view_options[] = {
	PRESET_OPTION(SETTING(preset)),
	{ "group-pats", 0, "RULES",
	  "rename paths and processes by 'PATTERN->NAME;...', so that many make one row",
	  option_add_patterns, SETTING(group_rules) },
	{ "subtotals", 0, NULL,
	  "in CSV, TSV and JSON, add the total, the subtotals and their level", option_set_true,
	  SETTING(subtotals) },
	{ NULL },
};

/* With nothing to group by, the overview. Only a table is cut to fit a screen. */
static void apply_overview(struct arrangement *arrangement, enum table_id table, bool for_people,
			   bool several_traces, struct short_text *by)
{
	if (arrangement->by || arrangement->interval_ns || arrangement->single_ios)
		return;
	snprintf(by->text, sizeof(by->text), "%sprocess,%s", several_traces ? "trace," : "",
		 arrangement->depth ? "path_tree" : trace_tables[table].detail_column);
	arrangement->by = by->text;
	if (!for_people)
		return;
	if (!arrangement->columns && trace_tables[table].is_default)
		arrangement->columns = overview_arrangement.columns;
	if (!arrangement->top) {
		arrangement->top = overview_arrangement.top;
		arrangement->inner_top = overview_arrangement.inner_top;
	}
}

static bool shows_bytes_without_count(const struct plan *plan, const struct pivot_node *node)
{
	for (size_t i = 0;
	     node->level >= 0 && trace_tables[plan->table].has_parts && i < plan->shown_count;
	     i++) {
		const struct measure *measure = &plan->measures.items[i];
		if (column_is(measure->column, "count") && measure->aggregate == AGGREGATE_SUM &&
		    !node->cells[i].integer && !plan->spreads)
			return true;
	}
	for (const struct pivot_node *child = node->first_child; child;
	     child = child->next_sibling) {
		if (shows_bytes_without_count(plan, child))
			return true;
	}
	return false;
}

/* Explains results that would surprise a new user. */
static void add_hints(const struct pivot *pivot)
{
	const struct pivot_node *last = pivot->total->first_child;
	while (last && last->next_sibling)
		last = last->next_sibling;
	const struct level *first = pivot->plan.levels;
	if (last && last->rest_count > first->top && first->spares_last &&
	    column_is(first->column, "process"))
		say("ioledger: note: '--by process_name,%s --top 5' joins the processes of each name",
		    trace_tables[pivot->plan.table].detail_column);
	if (shows_bytes_without_count(&pivot->plan, pivot->total))
		say("ioledger: note: count gives a merged request to the first of its files or processes; the column requests counts it in each");
}

/* The longest wait is seldom a brief one, so a maximum needs no note. */
static struct error *note_brief_waits(const struct dataset *dataset, const struct plan *plan,
				      struct remarks *notes)
{
	int64_t threshold_ns = 0;
	vector_for_each(source, &dataset->sources)
		threshold_ns =
			MAX(threshold_ns, trace_info_number(source->trace, INFO_WAIT_THRESHOLD));
	vector_for_each(measure, &plan->measures) {
		if (threshold_ns && measure_takes_singles(measure) &&
		    measure->aggregate != AGGREGATE_MAX)
			return ADD_REMARK(
				notes, "%s leaves out the waits under %s, which were only summed",
				measure_spec(measure).text, format_duration(threshold_ns).text);
	}
	return NULL;
}

static struct error *add_notes(struct dataset *dataset, const struct selection *selection,
			       const struct name_rules *rules, const struct pivot *pivot)
{
	if (pivot_is_empty(pivot)) {
		bool has_io = false;
		vector_for_each(source, &dataset->sources)
			has_io |= source->facts->last_ids[selection->table] > 0;
		say(has_io ? "No %s matches the selection.%s" : "The trace holds no %s.%s",
		    trace_tables[selection->table].noun, has_io ? in_flight_advice(selection) : "");
		return NULL;
	}
	AUTO_REMARKS struct remarks notes = { 0 };
	TRY(name_rules_note_unused(rules, &notes));
	TRY(loop_device_notes(dataset, selection, &notes));
	TRY(note_brief_waits(dataset, &pivot->plan, &notes));
	say_notes(&notes);
	return NULL;
}

static struct error *run(struct invocation *invocation)
{
	struct settings *settings = invocation->settings;
	struct arrangement arrangement = settings->arrangement;
	TRY(results_choose_format(&settings->results, FORMAT_TABLE));
	bool for_people = settings->results.for_people;
	AUTO_PRESETS struct presets presets = { 0 };
	if (settings->preset) {
		TRY(preset_apply(&presets, settings->preset, for_people, &arrangement));
		if (!trace_tables[presets.list.items[0].table].is_default)
			settings->selection.table = presets.list.items[0].table;
	}
	struct short_text by;
	apply_overview(&arrangement, settings->selection.table, for_people,
		       invocation->operands.count > 1, &by);
	AUTO_NAME_RULES struct name_rules rules = { 0 };
	TRY(name_rules_parse_groups(&rules, settings->group_rules));

	AUTO(dataset_close) struct dataset *dataset = NULL;
	AUTO(pivot_free) struct pivot *pivot = NULL;
	TRY(open_operands(invocation, &dataset));
	TRY(rename_dataset(dataset, &rules));
	TRY(pivot_make(dataset, &settings->selection, &arrangement, for_people, &pivot));
	TRY(warn_of_losses(dataset, plan_detail_use(&pivot->plan, &settings->selection)));
	enum layout layout = for_people		 ? LAYOUT_OUTLINE :
			     settings->subtotals ? LAYOUT_SUBTOTALS :
						   LAYOUT_LEAVES;
	TRY(WRITE_RESULTS(&settings->results, sink, pivot_emit(pivot, layout, sink)));
	if (for_people && isatty(STDERR_FILENO))
		add_hints(pivot);
	return add_notes(dataset, &settings->selection, &rules, pivot);
}

static void free_group_rules(void *settings)
{
	free(((struct settings *)settings)->group_rules);
}

const struct command summary_command = {
	.name = "summary",
	.summary = "Group a trace's I/O by any columns, with subtotals",
	TAKES_TRACES,
	.details = "With no options, it shows the busiest processes, and the files of each. "
		   "'ioledger columns' lists the columns.\n",
	.examples = "ioledger summary t.db --by process,path_tree --depth 3 --top 10\n"
		    "ioledger summary t.db --by io_type --columns requests,io_time:p99\n"
		    "ioledger summary t.db --interval 1s --columns size:rate -o t.csv\n"
		    "ioledger summary t.db --ios --sort -io_time --top 10\n"
		    "ioledger summary t.db --table file_io --by process,io_type\n"
		    "ioledger summary t.db --table io_wait --by process,reason,culprit\n",
	.groups = GROUPS(GROUP("Arranging", arranging_options, arrangement),
			 GROUP("Table", table_options, selection.table),
			 { "Views", view_options, .release = free_group_rules },
			 SELECTING_GROUP(selection), OUTPUT_GROUP(results)),
	.settings_size = sizeof(struct settings),
	.run = run,
};
