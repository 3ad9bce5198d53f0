/* The library's stacks. */
#include "analysis/profile.h"
#include "api/selection.h"
#include "api/traces.h"

struct ioledger_stacks {
	struct profile *profile;
	VECTOR(struct ioledger_stack) list;   /* beside the profile's stacks */
	VECTOR(struct ioledger_frame) frames; /* beside its names */
	struct public_columns metric;
	struct remarks warnings;
};

DEFINE_CLEANUP(struct ioledger_stacks *, ioledger_stacks_free)

static struct error *read_profile_options(const struct ioledger_stack_options *given,
					  struct profile_options *result)
{
	struct ioledger_stack_options options;
	TRY(READ_OPTIONS(given, &options, fold_percent));
	if (!(options.fold_percent >= 0 && options.fold_percent <= 100))
		return error_usage("fold_percent must be from 0 to 100");
	*result = (struct profile_options){ options.metric, options.by,
					    .rules = { .group = options.group_patterns,
						       .fold = options.fold_patterns,
						       .include = options.include_patterns,
						       .exclude = options.exclude_patterns,
						       .fold_percent = options.fold_percent } };
	return NULL;
}

static enum ioledger_frame_kind public_frame_kind(enum frame_kind kind)
{
	switch (kind) {
	case FRAME_BROKEN:
		return IOLEDGER_FRAME_BROKEN;
	case FRAME_APP:
		return IOLEDGER_FRAME_PROGRAM;
	case FRAME_LIBRARY:
		return IOLEDGER_FRAME_LIBRARY;
	case FRAME_KERNEL:
		return IOLEDGER_FRAME_KERNEL;
	case FRAME_LABEL:
	case FRAME_KIND_COUNT:
		break;
	}
	return IOLEDGER_FRAME_LABEL;
}

static struct error *publish(struct ioledger_stacks *stacks)
{
	const struct profile *profile = stacks->profile;
	vector_for_each(stack, &profile->stacks) {
		struct weight weight = stack->weights.of[SIDE_TEST];
		TRY(vector_push(&stacks->list, (struct ioledger_stack){ weight.amount, weight.count,
									stack->depth }));
	}
	for (size_t id = 0; id < profile_name_count(profile); id++)
		TRY(vector_push(&stacks->frames,
				(struct ioledger_frame){
					profile_name(profile, id), id,
					public_frame_kind(profile->frames.kinds.items[id]) }));
	TRY(public_columns_add(&stacks->metric, &profile->scale.metric->field));
	if (profile->stacks.count)
		TRY(warn_of_no_stacks(profile, SIDE_TEST, "", &stacks->warnings));
	return frames_note_unused_rules(&profile->frames, &stacks->warnings);
}

struct ioledger_error *ioledger_stacks_new(struct ioledger_traces *traces,
					   const struct ioledger_selection *selection,
					   const struct ioledger_stack_options *given,
					   struct ioledger_stacks **stacks)
{
	const struct selection *core = core_selection(selection);
	AUTO_CLAIM struct ioledger_traces *claim = NULL;
	struct profile_options options;
	REQUIRE(stacks);
	*stacks = NULL;
	API_TRY(read_profile_options(given, &options));
	API_TRY(traces_claim(traces, &claim));
	AUTO(ioledger_stacks_free) struct ioledger_stacks *made = calloc(1, sizeof(*made));
	if (!made)
		return public_error(error_no_memory());
	API_TRY(profile_make(traces->dataset, core, &options, &made->profile));
	API_TRY(publish(made));
	API_TRY(loop_device_notes(traces->dataset, core, &made->warnings));
	*stacks = TAKE(made);
	return NULL;
}

void ioledger_stacks_free(struct ioledger_stacks *stacks)
{
	if (!stacks)
		return;
	remarks_free(&stacks->warnings);
	public_columns_free(&stacks->metric);
	vector_free(&stacks->frames);
	vector_free(&stacks->list);
	profile_free(stacks->profile);
	free(stacks);
}

const struct ioledger_stack *ioledger_stacks_at(const struct ioledger_stacks *stacks, size_t index)
{
	return index < stacks->list.count ? &stacks->list.items[index] : NULL;
}

const struct ioledger_frame *ioledger_stacks_frame(const struct ioledger_stacks *stacks,
						   size_t index, size_t depth)
{
	if (index >= stacks->list.count || depth >= stacks->list.items[index].depth)
		return NULL;
	const struct profile *profile = stacks->profile;
	return &stacks->frames.items[stack_names(profile, &profile->stacks.items[index])[depth]];
}

size_t ioledger_stacks_frame_count(const struct ioledger_stacks *stacks)
{
	return stacks->frames.count;
}

const struct ioledger_column *ioledger_stacks_metric(const struct ioledger_stacks *stacks)
{
	return public_column_at(&stacks->metric, 0);
}

const char *ioledger_stacks_warning(const struct ioledger_stacks *stacks, size_t index)
{
	return remark_at(&stacks->warnings, index);
}
