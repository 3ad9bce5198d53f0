#include "analysis/call_tree.h"

#include "base/suggest.h"

struct call_node call_tree_root(const struct profile *profile)
{
	struct call_node root = { .end_stack = profile->stacks.count };
	vector_for_each(stack, &profile->stacks)
		weights_add(&root.inclusive, &stack->weights);
	return root;
}

struct error *call_tree_children(const struct profile *profile, const struct call_node *parent,
				 struct call_nodes *children)
{
	struct call_node *child = NULL;
	for (size_t i = parent->first_stack; i < parent->end_stack; i++) {
		const struct stack *stack = &profile->stacks.items[i];
		if (stack->depth == parent->depth)
			continue;
		uint32_t name = stack_names(profile, stack)[parent->depth];
		if (!child || child->name != name) {
			TRY(vector_push(&children->list,
					(struct call_node){ name, parent->depth + 1, i }));
			child = &children->list.items[children->list.count - 1];
		}
		child->end_stack = i + 1;
		weights_add(&child->inclusive, &stack->weights);
		if (stack->depth == child->depth)
			child->exclusive = stack->weights;
	}
	return NULL;
}

enum likeness {
	SAME_NAME,
	SAME_FUNCTION,
	MATCHES_PATTERN,
	LIKENESS_COUNT,
};

struct search {
	const struct profile *profile;
	const struct name_total *totals;
	struct suggestion suggestion;
	uint32_t found[2];
	size_t found_count;
};

static struct error *search_names(struct search *search, enum likeness likeness)
{
	const char *text = search->suggestion.typed;
	AUTO(name_pattern_free) struct name_pattern *pattern = NULL;
	if (likeness == MATCHES_PATTERN)
		TRY(name_pattern_new(text, false, &pattern));
	for (uint32_t id = 0; id < profile_name_count(search->profile); id++) {
		if (!search->totals[id].last_stack)
			continue;
		const char *name = profile_name(search->profile, id), *mark = strchr(name, '!');
		const char *function = mark ? mark + 1 : name;
		bool matches = strcmp(text, likeness == SAME_NAME ? name : function) == 0;
		if (pattern) {
			TRY(name_pattern_match(pattern, name, &matches));
			suggestion_offer(&search->suggestion, strchr(text, '!') ? name : function);
		}
		if (matches && search->found_count++ < ARRAY_SIZE(search->found))
			search->found[search->found_count - 1] = id;
	}
	return NULL;
}

static struct error *search_all(struct search *search)
{
	AUTO_FREE struct name_total *totals = NULL;
	TRY(profile_total_names(search->profile, &totals));
	search->totals = totals;
	struct error *error = NULL;
	for (int likeness = 0; !error && likeness < LIKENESS_COUNT && !search->found_count;
	     likeness++)
		error = search_names(search, likeness);
	search->totals = NULL;
	return error;
}

struct error *profile_has_name(const struct profile *profile, const char *text, bool *has)
{
	struct search search = { profile, .suggestion.typed = text };
	TRY(search_all(&search));
	*has = search.found_count;
	return NULL;
}

struct error *profile_find_name(const struct profile *profile, const char *text, uint32_t *name)
{
	struct search search = { profile, .suggestion.typed = text };
	TRY(search_all(&search));
	if (!search.found_count)
		return suggestion_error(&search.suggestion, "frame",
					"'ioledger stacks' with the same rules lists the names");
	if (search.found_count > 1)
		return error_usage("'%s' fits %s frames, such as '%s' and '%s'; name one in full",
				   text, format_count(search.found_count).text,
				   profile_name(profile, search.found[0]),
				   profile_name(profile, search.found[1]));
	*name = search.found[0];
	return NULL;
}

static void invert(uint32_t *names, size_t count)
{
	for (size_t i = 0; i < count / 2; i++) {
		uint32_t outer = names[i];
		names[i] = names[count - 1 - i];
		names[count - 1 - i] = outer;
	}
}

struct error *profile_focus(struct profile *profile, const char *frame, bool inverts)
{
	uint32_t focus = 0;
	if (frame)
		TRY(profile_find_name(profile, frame, &focus));
	vector_for_each(stack, &profile->stacks) {
		if (inverts)
			invert(stack_names(profile, stack), stack->depth);
		while (frame && stack->depth && *stack_names(profile, stack) != focus) {
			stack->start++;
			stack->depth--;
		}
	}
	vector_keep_if(stack, &profile->stacks, stack->depth);
	profile->is_inverted ^= inverts;
	profile_sort(profile);
	return NULL;
}
