#include "web/analysis.h"

#include "analysis/call_tree.h"
#include "base/memory_file.h"
#include "query/command_line.h"

static const struct tab {
	const char *name;
	enum stack_view view;
} stack_tabs[] = {
	{ "by-name", VIEW_BY_NAME },
	{ "tree", VIEW_CALL_TREE },
	{ "caller-callee", VIEW_CALLER_CALLEE },
	{ "flame", VIEW_CALL_TREE },
};

struct reader {
	const struct exchange *exchange;
	FILE *command;
};

/* Whatever is read also goes into the command, as `option`. */
static const char *read_text(const struct reader *reader, const char *name, const char *option)
{
	const char *text = exchange_text(reader->exchange, name);
	if (text)
		put_shell_option(reader->command, option, text);
	return text;
}

static struct error *read_amount(const struct reader *reader, const char *name, bool is_percent,
				 double *value)
{
	const char *text = read_text(reader, name, name);
	struct error *error = text ? parse_amount(text, is_percent, value) : NULL;
	if (!error && text && (is_percent ? *value > 100 : *value < 1e-6))
		error = error_usage("%s is out of range", text);
	return error ? error_wrap(error, "--%s", name) : NULL;
}

static struct error *read_stack_view(const struct reader *reader, const char *name,
				     struct analysis *analysis)
{
	const struct tab *tab = stack_tabs;
	while (strcmp(tab->name, name) != 0) {
		if (++tab == stack_tabs + ARRAY_SIZE(stack_tabs))
			return error_usage("there is no tab '%s'", name);
	}
	analysis->is_flame = strcmp(name, "flame") == 0;
	analysis->options.by_stack = true;
	put_shell_option(reader->command, analysis->is_flame ? "output" : "view",
			 analysis->is_flame ? "flames.svg" : name);
	analysis->layout.view = tab->view;
	if (tab->view == VIEW_BY_NAME) {
		const char *order = exchange_text(reader->exchange, "order");
		analysis->layout.by_inclusive = !order || strcmp(order, "exclusive") != 0;
		put_shell_option(reader->command, "sort",
				 analysis->layout.by_inclusive ? "inclusive" : "exclusive");
	} else {
		analysis->layout.focus = read_text(reader, "focus", "focus");
	}
	struct stack_rules *rules = &analysis->options.profile.rules;
	rules->group = read_text(reader, "group-pats", "group-pats");
	rules->fold = read_text(reader, "fold-pats", "fold-pats");
	rules->include = read_text(reader, "inc-pats", "inc-pats");
	rules->exclude = read_text(reader, "exc-pats", "exc-pats");
	return read_amount(reader, "fold-pct", true, &rules->fold_percent);
}

struct error *analysis_read(const struct exchange *exchange, const char *trace, const char *base,
			    const struct selection *selection, struct analysis *analysis)
{
	const char *tab = exchange_text(exchange, "tab");
	bool is_diff = tab && strcmp(tab, "diff") == 0,
	     compares = is_diff || exchange_text(exchange, "compare");
	if (compares && !base)
		return error_usage(
			"there is nothing to compare with; start the viewer with --baseline TRACE");
	*analysis = (struct analysis){ trace, compares ? base : NULL, selection };
	AUTO_MEMORY_FILE struct memory_file command = { 0 };
	TRY(memory_file_open(&command));
	const struct reader reader = { exchange, command.file };
	fprintf(command.file, "ioledger %s", compares ? "diff" : "stacks");
	if (compares)
		put_shell_path(command.file, base);
	put_shell_path(command.file, trace);

	struct comparison_options *options = &analysis->options;
	options->profile.metric = read_text(&reader, "metric", "metric");
	if (is_diff) {
		options->profile.by = read_text(&reader, "match", "by");
		options->profile.rules.group = read_text(&reader, "rename", "group-pats");
	} else {
		TRY(read_stack_view(&reader, tab ? tab : "", analysis));
	}
	if (compares) {
		TRY(read_amount(&reader, "per-base", false, &options->work[SIDE_BASE]));
		TRY(read_amount(&reader, "per-test", false, &options->work[SIDE_TEST]));
	}
	each_selecting_option(selection, put_shell_option, command.file);
	return memory_file_take(&command, &analysis->command);
}

static struct error *compare(struct analysis *analysis, struct dataset *dataset)
{
	TRY(dataset_open(&analysis->base, 1, false, &analysis->base_dataset));
	const struct run runs[] = { { analysis->base_dataset, SIDE_BASE }, { dataset, SIDE_TEST } };
	TRY(comparison_make(runs, ARRAY_SIZE(runs), analysis->selection, &analysis->options,
			    &analysis->comparison));
	analysis->profile = analysis->comparison->profile;
	TRY(health_warnings(analysis->base_dataset->sources.items[0].trace, &analysis->notes));
	vector_for_each(warning, &analysis->comparison->warnings.list)
		TRY(remarks_add(&analysis->notes, strdup(*warning)));
	return NULL;
}

struct error *analysis_run(struct analysis *analysis, struct dataset *dataset)
{
	if (analysis->base) {
		TRY(compare(analysis, dataset));
	} else {
		TRY(profile_make(dataset, analysis->selection, &analysis->options.profile,
				 &analysis->own_profile));
		analysis->profile = analysis->own_profile;
		TRY(frames_note_unused_rules(&analysis->profile->frames, &analysis->notes));
	}
	if (analysis->layout.view == VIEW_CALL_TREE && analysis->layout.focus)
		TRY(profile_focus(analysis->profile, analysis->layout.focus, false));
	return NULL;
}

struct error *analysis_emit(const struct analysis *analysis, bool for_people,
			    const struct row_sink *sink)
{
	struct stack_layout layout = analysis->layout;
	layout.for_people = for_people;
	if (analysis->options.by_stack)
		return profile_emit(analysis->profile, &layout, sink);
	return comparison_emit(analysis->comparison, &(struct change_layout){ for_people }, sink);
}

void analysis_free(struct analysis *analysis)
{
	free(analysis->command);
	comparison_free(analysis->comparison);
	profile_free(analysis->own_profile);
	dataset_close(analysis->base_dataset);
	remarks_free(&analysis->notes);
}
