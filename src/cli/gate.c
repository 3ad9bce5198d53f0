/* ioledger gate: fails if a run does more I/O than its baselines. */
#include "analysis/gate.h"

#include <math.h>

#include "cli/analysis.h"
#include "cli/comparing.h"
#include "cli/messages.h"
#include "cli/progress_line.h"
#include "cli/results.h"
#include "cli/stack_options.h"

#define EXIT_EXCEEDED 3
#define ROWS_FOR_PEOPLE 10

struct settings {
	struct comparing comparing;
	struct gate_options gate;
	struct result_settings results;
	VECTOR(char *) baselines;
	char *test;
	int64_t top;
};

static struct error *add_baseline(void *target, const char *value)
{
	return vector_push(&((struct settings *)target)->baselines, (char *)value);
}

static struct error *set_test(void *field, const char *value)
{
	if (*(char **)field)
		return error_usage("a gate judges one test; run it once for each");
	return option_set_text(field, value);
}

static struct error *set_limit(void *field, const char *value)
{
	struct gate_options *gate = field;
	gate->has_limit = strcmp(value, "auto") != 0;
	return gate->has_limit ? parse_amount(value, true, &gate->limit_percent) : NULL;
}

static const struct option_spec gate_options[] = {
	{ "baseline", 0, "TRACE...",
	  "runs of the accepted build; with several, their noise is measured", add_baseline,
	  .offer = offer_traces },
	{ "test", 0, "TRACE", "the run to judge", set_test, SETTING(test), .offer = offer_traces },
	{ "max-growth", 0, "PERCENT",
	  "fail past this much over the baselines' mean; by default 'auto', which "
	  "is their noise",
	  set_limit, SETTING(gate) },
	{ "allow-lossy", 0, NULL, "let a lossy or incomplete trace pass, with a warning",
	  option_set_true, SETTING(gate.allows_lossy) },
	{ "allow-empty", 0, NULL, "let a selection that matches nothing pass", option_set_true,
	  SETTING(gate.allows_empty) },
	{ "top", 0, "N", "show N of the rows responsible", option_set_count, SETTING(top) },
	{ "depth", 0, "N", "cut path_tree at N names", option_set_count,
	  SETTING(comparing.options.depth) },
	{ NULL },
};

static struct error *open_runs(struct settings *settings, const struct operands *operands)
{
	if (!settings->baselines.count || !settings->test)
		return error_usage("name the traces: ioledger gate --baseline A.db... --test T.db");
	/*
	 * With the options taken out, `--test t*.db` looks like more baselines. But a process's
	 * arguments lie end to end in memory, which tells the word that came after the test.
	 */
	for (int i = 0; i < operands->count; i++) {
		char *path = operands->words[i];
		if (path == settings->test + strlen(settings->test) + 1)
			return error_usage(
				"--test takes one trace, but %s follows %s; run the gate "
				"once for each",
				path, settings->test);
		TRY(vector_push(&settings->baselines, path));
	}
	vector_for_each(path, &settings->baselines) {
		for (char **earlier = settings->baselines.items; earlier < path; earlier++) {
			if (same_file(*earlier, *path))
				return error_usage(
					"%s and %s are the same run, which would hide the "
					"noise; name it once",
					*earlier, *path);
		}
		if (same_file(*path, settings->test))
			say_warning("%s is both the test and a baseline", *path);
		TRY(comparing_open(&settings->comparing, *path, SIDE_BASE));
	}
	return comparing_open(&settings->comparing, settings->test, SIDE_TEST);
}

static void print_verdict(FILE *file, const struct settings *settings,
			  const struct gate_verdict *verdict)
{
	static const char *const words[] = {
		[GATE_PASSED] = "PASS",
		[GATE_EXCEEDED] = "FAIL",
		[GATE_UNDECIDED] = "UNDECIDED",
	};
	const struct comparison_options *options = &settings->comparing.options;
	const struct scale *scale = &settings->comparing.comparison->scale;
	char growth[48] = "all new";
	if (isfinite(verdict->growth_percent))
		snprintf(growth, sizeof(growth), "%+.2f%%", verdict->growth_percent);
	fprintf(file, "%s: %s%s went from %s to %s (%s); the limit%s is +%.2f%%.\n",
		words[verdict->outcome], scale->metric->field.name,
		options->work_mark || options->work[SIDE_BASE] > 0 ? " per unit of work" : "",
		format_amount(scale, verdict->base).text, format_amount(scale, verdict->test).text,
		growth, settings->gate.has_limit ? "" : ", set from the noise,",
		verdict->limit_percent);
	if (verdict->baseline_count > 1)
		fprintf(file, "The %zu baselines lie between %s and %s. Their noise is %.2f%%.\n",
			verdict->baseline_count, format_amount(scale, verdict->min).text,
			format_amount(scale, verdict->max).text, verdict->noise_percent);
}

static struct error *report(const struct settings *settings, const struct gate_verdict *verdict)
{
	bool for_people = settings->results.for_people;
	bool rows_take_stdout = !for_people && !settings->results.path;
	say_warnings(&verdict->warnings);
	vector_for_each(doubt, &verdict->doubts.list)
		say("ioledger: %s", *doubt);
	progress_line_stop();
	print_verdict(rows_take_stdout ? stderr : stdout, settings, verdict);
	struct change_layout layout = { for_people, settings->top, .only_growth = for_people,
					.sort = for_people ? "-change" : NULL };
	if (for_people && !settings->top) {
		layout.top = ROWS_FOR_PEOPLE;
		layout.spares_counts = true;
	}
	if (for_people && !settings->results.path) {
		if (verdict->outcome != GATE_EXCEEDED)
			return NULL;
		putchar('\n');
	}
	return WRITE_RESULTS(&settings->results, sink,
			     comparison_emit(settings->comparing.comparison, &layout, sink));
}

static struct error *run(struct invocation *invocation)
{
	struct settings *settings = invocation->settings;
	TRY(results_choose_format(&settings->results, FORMAT_TABLE));
	TRY(open_runs(settings, &invocation->operands));
	settings->comparing.warns_of_every_loss = true;
	TRY(comparing_run(&settings->comparing));
	__attribute__((cleanup(gate_verdict_free))) struct gate_verdict verdict = { 0 };
	TRY(gate_judge(settings->comparing.comparison, &settings->comparing.selection,
		       &settings->gate, &verdict));
	invocation->exit_status = verdict.outcome == GATE_EXCEEDED  ? EXIT_EXCEEDED :
				  verdict.outcome == GATE_UNDECIDED ? EXIT_FAILURE :
								      EXIT_SUCCESS;
	return report(settings, &verdict);
}

static void free_baselines(void *settings)
{
	vector_free(&((struct settings *)settings)->baselines);
}

const struct command gate_command = {
	.name = "gate",
	.summary = "Fail if a run does more I/O than its baselines, for CI",
	.operands = "--baseline TRACE... --test TRACE",
	.max_operands = ANY_NUMBER,
	.offer = offer_traces,
	.details = "It exits with 0 within the limit, and with 3 past it. It exits with 1 "
		   "if it cannot tell: a trace is lossy or incomplete, or the selection "
		   "matches nothing.\n",
	.examples = "ioledger gate --baseline main.db --test t.db --max-growth 10\n"
		    "ioledger gate --baseline main-*.db --test t.db --metric count\n"
		    "ioledger gate --baseline main-*.db --test t.db --table io_wait\n",
	.groups = GROUPS({ "Judging", gate_options, .release = free_baselines },
			 GROUP("Comparing", comparing_options, comparing, comparing_free),
			 GROUP("Table", table_options, comparing.selection.table),
			 RULES_GROUP(comparing.options.profile.rules),
			 SELECTING_GROUP(comparing.selection), OUTPUT_GROUP(results)),
	.settings_size = sizeof(struct settings),
	.run = run,
};
