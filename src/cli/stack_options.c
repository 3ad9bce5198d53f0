#include "cli/stack_options.h"

#include "analysis/call_tree.h"
#include "analysis/flame_graph.h"
#include "analysis/stack_files.h"
#include "base/suggest.h"
#include "base/text.h"

struct error *option_add_patterns(void *field, const char *value)
{
	char **list = field;
	char *longer = *list ? text_format("%s;%s", *list, value) : strdup(value);
	if (!longer)
		return error_no_memory();
	free(*list);
	*list = longer;
	return NULL;
}

static const struct choice grouping_choices[] = {
	{ "modules" },
	{ "module-entries" },
	{ "my-app" },
	{ NULL },
};

static struct error *add_ready_made(void *field, const char *value)
{
	static const char *const rules[] = { GROUP_MODULES, GROUP_MODULE_ENTRIES,
					     GROUP_JUST_MY_APP };
	int index;
	TRY(choice_find(grouping_choices, value, "grouping",
			"use modules, module-entries or my-app", &index));
	return option_add_patterns(field, rules[index]);
}

static struct error *set_fold_percent(void *field, const char *value)
{
	TRY(parse_amount(value, true, field));
	return *(double *)field > 100 ?
		       error_usage("%s is more than the whole; give 0 to 100", value) :
		       NULL;
}

#define RULES(member) offsetof(struct stack_rules, member)

const struct option_spec stack_rule_options[] = {
	{ "group-pats", 0, "RULES",
	  "rename by 'PATTERN->NAME;...'; with => a group keeps the frame by which it was entered",
	  option_add_patterns, RULES(group) },
	{ "group", 0, "NAME", "group the frames in a ready-made way", add_ready_made, RULES(group),
	  .choices = grouping_choices },
	{ "exc-pats", 0, "PATTERNS", "drop the stacks with a frame that matches any of these",
	  option_add_patterns, RULES(exclude) },
	{ "fold-pats", 0, "PATTERNS", "give the frames that match to their callers",
	  option_add_patterns, RULES(fold) },
	{ "inc-pats", 0, "PATTERNS", "keep the stacks in which each of these matches a frame",
	  option_add_patterns, RULES(include) },
	{ "fold-pct", 0, "PERCENT", "give names below this share of the total to their callers",
	  set_fold_percent, RULES(fold_percent) },
	{ NULL },
};

void free_stack_rules(void *target)
{
	struct stack_rules *rules = target;
	free((char *)rules->group);
	free((char *)rules->fold);
	free((char *)rules->include);
	free((char *)rules->exclude);
}

static const struct choice view_choices[] = {
	{ "by-name", "each name, with its weight" },
	{ "tree", "the call tree" },
	{ "caller-callee", "--focus, with its direct callers and callees" },
	{ "callers", "the tree turned over, from --focus or the innermost frames" },
	{ "callees", "the tree beneath --focus" },
	{ NULL },
};

/* Beside the choices. */
static const struct named_view {
	enum stack_view view;
	bool inverts;
} views[] = {
	{ VIEW_BY_NAME },	  { VIEW_CALL_TREE }, { VIEW_CALLER_CALLEE },
	{ VIEW_CALL_TREE, true }, { VIEW_CALL_TREE },
};

static const struct {
	const char *name, *ending;
} formats[] = {
	[STACKS_FOLDED] = { "folded", ".folded" },
	[STACKS_SPEEDSCOPE] = { "speedscope", ".speedscope.json" },
	[STACKS_SVG] = { "svg", ".svg" },
};

static struct error *set_view(void *field, const char *value)
{
	int index;
	TRY(choice_find(
		view_choices, value, "view",
		"use by-name, tree, caller-callee, callers or callees; a flame graph is --format svg",
		&index));
	((struct stack_results *)field)->view = &views[index];
	return NULL;
}

static const char *without_sign(const char *order)
{
	return order + (*order == '-');
}

bool is_order_of_frames(const char *order)
{
	return strcmp(without_sign(order), "inclusive") == 0 ||
	       strcmp(without_sign(order), "exclusive") == 0;
}

static struct error *set_format(void *field, const char *value)
{
	struct stack_results *results = field;
	struct suggestion suggestion = { .typed = value };
	results->rows.style.format = FORMAT_UNSET;
	for (results->format = STACKS_SVG; results->format != STACKS_AS_ROWS; results->format--) {
		if (strcmp(value, formats[results->format].name) == 0)
			return NULL;
		suggestion_offer(&suggestion, formats[results->format].name);
	}
	if (format_find(&suggestion, &results->rows.style.format))
		return NULL;
	return suggestion_error(&suggestion, "format",
				"use table, csv, tsv, json, markdown, folded, speedscope or svg");
}

static struct error *set_width(void *field, const char *value)
{
	return parse_integer(value, NARROWEST_FLAME_GRAPH, WIDEST_FLAME_GRAPH, field);
}

static const struct choice order_choices[] = {
	{ "exclusive" },
	{ "inclusive" },
	{ NULL },
};

static const struct choice format_choices[] = {
	{ "table" },  { "csv" },	{ "tsv" }, { "json" }, { "markdown" },
	{ "folded" }, { "speedscope" }, { "svg" }, { NULL },
};

#define LAYOUT(member) offsetof(struct stack_results, layout.member)

const struct option_spec stack_view_options[] = {
	{ "view", 0, "VIEW", "show this view of the stacks", set_view, .choices = view_choices },
	{ "focus", 0, "FRAME", "the frame that the view is about; alone, it gives caller-callee",
	  option_set_text, LAYOUT(focus) },
	{ "sort", 0, "WEIGHT", "order names by this weight", option_set_text,
	  offsetof(struct stack_results, order), .choices = order_choices },
	{ "top", 0, "N", "keep N rows beneath each parent, and one row for the rest",
	  option_set_count, LAYOUT(top) },
	{ "depth", 0, "N", "keep N levels of a tree", option_set_count, LAYOUT(depth) },
	{ NULL },
};

const struct option_spec stack_format_options[] = {
	{ "format", 0, "FORMAT",
	  "write in this format, of which the last three are for stacks, and svg "
	  "is a flame graph",
	  set_format, .choices = format_choices },
	{ "width", 0, "PIXELS", "make a flame graph this wide; by default 1200", set_width,
	  offsetof(struct stack_results, width) },
	{ NULL },
};

static struct error *check_whole_stacks(const struct stack_results *results)
{
	const struct sheet_style *style = &results->rows.style;
	const char *format = formats[results->format].name;
	if (results->view && results->view->view != VIEW_CALL_TREE)
		return error_usage("%s holds whole stacks, not the view %s; leave out --view",
				   format, view_choices[results->view - views].name);
	if (results->layout.top || results->layout.depth || results->order)
		return error_usage(
			"--top, --depth and --sort are for rows; thin out %s with --fold-pct",
			format);
	if (style->delimiter || style->decimal_comma || style->bom)
		return error_usage("--delimiter, --decimal-comma and --bom are for CSV, not %s",
				   format);
	return NULL;
}

struct error *stack_results_settle(struct stack_results *results)
{
	struct stack_layout *layout = &results->layout;
	if (results->order && !is_order_of_frames(results->order))
		return error_usage(
			"--sort: '%s' is no order of frames; use exclusive or inclusive, and choose the weight with --metric",
			results->order);
	if (results->order)
		layout->by_inclusive = strcmp(without_sign(results->order), "inclusive") == 0;
	const char *path = results->rows.style.format ? NULL : results->rows.path;
	for (size_t i = STACKS_FOLDED; path && !results->format && i < ARRAY_SIZE(formats); i++) {
		if (path_has_ending(path, formats[i].ending))
			results->format = i;
	}
	if (path && !results->format && path_has_ending(path, ".png"))
		return error_usage("cannot write a .png file; a flame graph ends in .svg");
	if (results->width && results->format != STACKS_SVG)
		return error_usage("--width is for a flame graph; add --format svg");
	layout->view = results->view			? results->view->view :
		       results->format || layout->depth ? VIEW_CALL_TREE :
		       layout->focus			? VIEW_CALLER_CALLEE :
							  VIEW_BY_NAME;
	if (results->format)
		return check_whole_stacks(results);
	if (layout->depth && layout->view != VIEW_CALL_TREE)
		return error_usage("--depth is for a tree; use --view tree");
	if (results->order && layout->view != VIEW_BY_NAME)
		return error_usage(
			"--sort is for --view by-name; the others go by inclusive weight");
	TRY(results_choose_format(&results->rows, FORMAT_TABLE));
	layout->for_people = results->rows.for_people;
	layout->spares_width = results->rows.style.format == FORMAT_TABLE;
	return NULL;
}

static struct error *write_whole_stacks(const struct stack_results *results,
					const struct profile *profile, const char *title,
					FILE *file)
{
	if (results->format == STACKS_FOLDED)
		return profile_write_folded(profile, file);
	if (results->format == STACKS_SPEEDSCOPE)
		return profile_write_speedscope(profile, title, file);
	AUTO_FREE char *svg = NULL;
	TRY(profile_draw_flames(profile, results->width, title, &svg));
	fputs(svg, file);
	return NULL;
}

struct error *stack_results_write(const struct stack_results *results, struct profile *profile,
				  const char *title)
{
	const struct stack_layout *layout = &results->layout;
	bool inverts = results->view && results->view->inverts;
	if (layout->view != VIEW_CALLER_CALLEE && (layout->focus || inverts))
		TRY(profile_focus(profile, layout->focus, inverts));
	if (results->format)
		return WRITE_FILE(results->rows.path, file,
				  write_whole_stacks(results, profile, title, file));
	return WRITE_RESULTS(&results->rows, sink, profile_emit(profile, layout, sink));
}
