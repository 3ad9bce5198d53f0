#include "analysis/profile.h"

#include "analysis/renaming.h"
#include "base/text.h"
#include "output/numbers.h"

#define NO_STACK "[no stack]"
#define ALL_FOLDED "[folded]"

struct error *profile_new(enum table_id table, const struct profile_options *options, bool compares,
			  struct profile **result)
{
	if (!trace_tables[table].has_stacks)
		return error_usage("%s has no stacks; select disk_io or io_wait",
				   trace_tables[table].name);
	AUTO(profile_free) struct profile *profile = calloc(1, sizeof(*profile));
	if (!profile)
		return error_no_memory();
	struct breakdown *breakdown = &profile->breakdown;
	breakdown->table = table;
	breakdown->drops_pids = compares;
	TRY(breakdown_parse(breakdown, options->metric,
			    options->by ? options->by : "process_name"));
	if (breakdown_has(breakdown, "interval") || breakdown_has(breakdown, "path_tree"))
		return error_usage(
			"--by: interval and path_tree cannot be frames; use mark or path");
	if (!breakdown_has(breakdown, "stack"))
		TRY(breakdown_parse(breakdown, options->metric, "stack"));
	profile->scale = (struct scale){ breakdown->metric, compares, { 1, 1 }, .table = table };
	profile->fold_percent = options->rules.fold_percent;
	TRY(frames_open(&profile->frames, &options->rules));
	*result = TAKE(profile);
	return NULL;
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	frames_close(&profile->frames);
	vector_free(&profile->path);
	vector_free(&profile->stacks);
	free(profile);
}

struct error *warn_of_no_stacks(const struct profile *profile, enum side side, const char *whose,
				struct remarks *warnings)
{
	if (profile->has_stacks[side])
		return NULL;
	if (profile->scale.table == TABLE_IO_WAIT)
		return ADD_REMARK(
			warnings,
			"the selected waits%s were too brief to have stacks; lower --wait-threshold",
			whose);
	return ADD_REMARK(warnings, "the selected I/O%s has no stacks; record with --stacks",
			  whose);
}

/* One stack on its way through the rules. */
struct builder {
	struct profile *profile;
	enum side side;
	bool only_marks;
	const struct leaf_test *test; /* of what to mark; NULL for all */
	struct merged_entries *merged;
	size_t start;
	struct frame caller; /* the last frame that was kept */
	uint64_t includes;
	bool is_excluded;
};

static struct error *add_frame(struct builder *builder, const char *text, size_t length,
			       enum frame_place *place)
{
	struct profile *profile = builder->profile;
	struct frame frame;
	TRY(frames_find(&profile->frames, text, length, *place, &frame));
	if (frame.kind == FRAME_KERNEL)
		*place = IN_KERNEL;
	builder->is_excluded |= frame.is_excluded;
	size_t depth = profile->path.count - builder->start;
	bool joins_caller = depth && (frame.name == builder->caller.name ||
				      (frame.keeps_entry && frame.group == builder->caller.group));
	if (frame.is_folded || joins_caller)
		return NULL;
	if (depth == DEEPEST_STACK)
		return error_new("a stack has more than %d frames; shorten it with --fold-pats or "
				 "--group-pats",
				 DEEPEST_STACK);
	builder->caller = frame;
	builder->includes |= frame.includes;
	return vector_push(&profile->path, frame.name);
}

static struct error *add_code(struct builder *builder, const struct column *column,
			      const struct cell *stack)
{
	const char *none = column->field.null_text ? column->field.null_text : NO_STACK;
	if (stack->type != CELL_TEXT)
		return add_frame(builder, none, strlen(none), &(enum frame_place){ AMONG_LABELS });
	builder->profile->has_stacks[builder->side] |= !builder->only_marks;
	enum frame_place place = IN_USER_CODE;
	for (const char *next = stack->text; *(next += strspn(next, ";"));) {
		size_t length = strcspn(next, ";");
		TRY(add_frame(builder, next, length, &place));
		next += length;
	}
	return NULL;
}

static struct error *add_label(struct builder *builder, const struct column *column,
			       const struct cell *key)
{
	const struct field *field = &column->field;
	struct short_text room;
	const char *value = human_cell(key, field, &room);
	size_t length = strlen(value);
	if (builder->profile->scale.compares && column_names_tasks(column))
		length = stable_name_length(value, length);
	else if (builder->profile->scale.compares && column_is(column, "pod"))
		length = workload_name_length(value);
	AUTO_FREE char *label =
		text_format("%s %.*s", column_is(column, "process_name") ? "Process" : field->title,
			    (int)length, value);
	if (!label)
		return error_no_memory();
	return add_frame(builder, label, strlen(label), &(enum frame_place){ AMONG_LABELS });
}

/* Its weight needs a name to stay in the total. */
static struct error *name_empty_stack(struct profile *profile, struct stack *stack)
{
	uint32_t name;
	TRY(frames_add_name(&profile->frames, ALL_FOLDED, FRAME_LABEL, &name));
	stack->start = profile->path.count;
	stack->depth = 1;
	return vector_push(&profile->path, name);
}

static struct error *add_stack(void *target, const struct breakdown_leaf *leaf)
{
	const struct cell *keys = leaf->keys;
	struct builder builder = *(struct builder *)target;
	struct profile *profile = builder.profile;
	bool passes = true;
	if (builder.test)
		TRY(builder.test->passes(builder.test->target, leaf, &passes));
	if (!passes)
		return NULL;
	builder.start = profile->path.count;
	for (size_t i = 0; i < profile->breakdown.key_count; i++) {
		const struct column *column = profile->breakdown.keys[i];
		TRY(column_is(column, "stack") ? add_code(&builder, column, &keys[i]) :
						 add_label(&builder, column, &keys[i]));
	}
	if (builder.is_excluded ||
	    (size_t)__builtin_popcountll(builder.includes) != profile->frames.include.list.count) {
		profile->path.count = builder.start;
		return NULL;
	}
	struct stack stack = { builder.start, profile->path.count - builder.start };
	if (!stack.depth)
		TRY(name_empty_stack(profile, &stack));
	if (builder.only_marks) {
		stack.weights.elsewhere = BIT(builder.side);
	} else {
		stack.weights.of[builder.side] = leaf->weight;
		TRY(scale_add(&profile->scale, builder.side, leaf->weight));
		TRY(merged_add(builder.merged, 0, profile->stacks.count, leaf));
	}
	return vector_push(&profile->stacks, stack);
}

/* Every view adds stacks up, so a merged request's amount is divided equally among its stacks. */
static struct error *divide_merged(struct profile *profile, struct merged_entries *merged,
				   enum side side)
{
	merged_sort(merged, 0);
	for (size_t next = 0; next < merged->list.count;) {
		struct weight weight = merged_weight(&merged->list.items[next]);
		TRY(scale_add(&profile->scale, side, weight));
		for (size_t end = merged_request_end(merged, next); next < end; next++) {
			struct weight share = { weight.amount / (int64_t)(end - next),
						.requests = 1 };
			weight.amount -= share.amount;
			weight_add(&profile->stacks.items[merged->list.items[next].row]
					    .weights.of[side],
				   share, 1);
		}
	}
	return NULL;
}

struct error *profile_add(struct profile *profile, struct dataset *dataset,
			  const struct selection *selection, enum side side)
{
	AUTO_VECTOR struct merged_entries merged = { 0 };
	TRY(breakdown_each(&profile->breakdown, dataset, selection, add_stack,
			   &(struct builder){ profile, side, .merged = &merged }));
	return divide_merged(profile, &merged, side);
}

struct error *profile_mark(struct profile *profile, struct dataset *dataset,
			   const struct selection *selection, enum side side,
			   const struct leaf_test *test)
{
	TRY(breakdown_each(&profile->breakdown, dataset, selection, add_stack,
			   &(struct builder){ profile, side, true, test }));
	profile_sort(profile);
	vector_keep_if(stack, &profile->stacks,
		       !weight_is_empty(stack->weights.of[SIDE_BASE]) ||
			       !weight_is_empty(stack->weights.of[SIDE_TEST]));
	return NULL;
}

static int compare_stacks(const void *left, const void *right, void *target)
{
	const struct profile *profile = target;
	const struct stack *a = left, *b = right;
	const uint32_t *a_names = stack_names(profile, a), *b_names = stack_names(profile, b);
	for (size_t i = 0; i < MIN(a->depth, b->depth); i++) {
		if (a_names[i] != b_names[i])
			return strcmp(profile_name(profile, a_names[i]),
				      profile_name(profile, b_names[i]));
	}
	return COMPARE(a->depth, b->depth);
}

void profile_sort(struct profile *profile)
{
	if (!profile->stacks.count)
		return;
	struct stack *stacks = profile->stacks.items, *last = stacks;
	qsort_r(stacks, profile->stacks.count, sizeof(*stacks), compare_stacks, profile);
	for (size_t i = 1; i < profile->stacks.count; i++) {
		if (compare_stacks(last, &stacks[i], profile) == 0)
			weights_add(&last->weights, &stacks[i].weights);
		else
			*++last = stacks[i];
	}
	profile->stacks.count = last + 1 - stacks;
}

struct error *profile_total_names(const struct profile *profile, struct name_total **totals)
{
	*totals = calloc(profile_name_count(profile) + 1, sizeof(**totals));
	if (!*totals)
		return error_no_memory();
	for (size_t number = 1; number <= profile->stacks.count; number++) {
		const struct stack *stack = &profile->stacks.items[number - 1];
		const uint32_t *names = stack_names(profile, stack);
		for (size_t i = 0; i < stack->depth; i++) {
			struct name_total *total = &(*totals)[names[i]];
			if (total->last_stack != number)
				weights_add(&total->inclusive, &stack->weights);
			total->last_stack = number;
		}
		weights_add(&(*totals)[names[stack->depth - 1]].exclusive, &stack->weights);
	}
	return NULL;
}

static bool is_small(const struct profile *profile, const struct weights *weights)
{
	bool is_weighed = false;
	for (int side = 0; side < SIDE_COUNT; side++) {
		double total = (double)profile->scale.total.of[side].amount;
		if (total > 0 &&
		    100 * (double)weights->of[side].amount >= profile->fold_percent * total)
			return false;
		is_weighed |= total > 0;
	}
	return is_weighed;
}

/* A node weighs no more than its name does over the whole view, so the name alone decides. */
static struct error *fold_small_names(struct profile *profile)
{
	AUTO_FREE struct name_total *totals = NULL;
	TRY(profile_total_names(profile, &totals));
	vector_for_each(stack, &profile->stacks) {
		const uint32_t *names = stack_names(profile, stack);
		size_t kept = 0;
		while (kept < stack->depth && !is_small(profile, &totals[names[kept]].inclusive))
			kept++;
		stack->depth = kept;
		if (!kept)
			TRY(name_empty_stack(profile, stack));
	}
	return NULL;
}

struct error *profile_finish(struct profile *profile)
{
	if (profile->fold_percent > 0)
		TRY(fold_small_names(profile));
	profile_sort(profile);
	return NULL;
}

struct error *profile_make(struct dataset *dataset, const struct selection *selection,
			   const struct profile_options *options, struct profile **result)
{
	AUTO(profile_free) struct profile *profile = NULL;
	TRY(profile_new(selection->table, options, false, &profile));
	TRY(profile_add(profile, dataset, selection, SIDE_TEST));
	TRY(profile_finish(profile));
	*result = TAKE(profile);
	return NULL;
}
