#include "analysis/unmatched_rows.h"

#include "analysis/renaming.h"

/* Bits of enum side. */
struct presence {
	uint8_t selected, wider;
};

struct search {
	struct comparison *comparison;
	bool ignores[MAX_KEYS];
	struct map presences; /* by the keys that are not ignored */
	enum side side;
};

static uint8_t sides_of(const struct weights *weights)
{
	return (weight_is_empty(weights->of[SIDE_BASE]) ? 0 : BIT(SIDE_BASE)) |
	       (weight_is_empty(weights->of[SIDE_TEST]) ? 0 : BIT(SIDE_TEST));
}

static struct error *note_value(struct map *sides_by_value, int64_t value, uint8_t sides)
{
	uint8_t *seen = map_put(sides_by_value, &value, NULL);
	if (!seen)
		return error_no_memory();
	*seen |= sides;
	return NULL;
}

static struct error *note_marks(struct comparison *comparison, struct map *sides_by_value)
{
	vector_for_each(run, &comparison->runs) {
		vector_for_each(mark, &run->dataset->sources.items[0].facts->marks) {
			int64_t text;
			TRY(pool_add(&comparison->texts, mark->text, &text));
			TRY(note_value(sides_by_value, text, BIT(run->side)));
		}
	}
	return NULL;
}

/* A container or a disk has another id if each side has one that the other lacks. */
static struct error *is_unmatched(struct comparison *comparison, size_t index, bool *unmatched)
{
	const struct column *column = comparison->breakdown.keys[index];
	bool is_mark = column_is(column, "mark");
	*unmatched = column_is(column, "interval");
	if (*unmatched || !(is_mark || column_varies_by_run(column)))
		return NULL;
	AUTO_MAP struct map sides_by_value = MAP_OF(int64_t, uint8_t);
	const struct map *sums = &comparison->sums;
	if (is_mark)
		TRY(note_marks(comparison, &sides_by_value));
	for (size_t i = 0; !is_mark && i < sums->count; i++)
		TRY(note_value(&sides_by_value, ((const int64_t *)map_key_at(sums, i))[index],
			       sides_of(map_value_at(sums, i))));
	bool base_has_own = false, test_has_own = false;
	for (size_t i = 0; i < sides_by_value.count; i++) {
		uint8_t sides = *(uint8_t *)map_value_at(&sides_by_value, i);
		base_has_own |= sides == BIT(SIDE_BASE);
		test_has_own |= sides == BIT(SIDE_TEST);
	}
	*unmatched = is_mark ? base_has_own || test_has_own : base_has_own && test_has_own;
	return NULL;
}

static const int64_t *without_ignored(const struct search *search, const int64_t *key,
				      int64_t room[MAX_KEYS])
{
	memset(room, 0, MAX_KEYS * sizeof(*room));
	for (size_t i = 0; i < search->comparison->breakdown.key_count; i++)
		room[i] = search->ignores[i] ? 0 : key[i];
	return room;
}

static struct error *note_wider(void *target, const struct breakdown_leaf *leaf)
{
	struct search *search = target;
	int64_t key[MAX_KEYS], room[MAX_KEYS];
	TRY(comparison_key(search->comparison, leaf->keys, key));
	struct presence *presence = map_get(&search->presences, without_ignored(search, key, room));
	if (presence)
		presence->wider |= BIT(search->side);
	return NULL;
}

/* `displaced` adds up the rows whose lacking side is among `sides`. */
static void add_if_lacking(struct weights *displaced, const struct weights *row, unsigned sides)
{
	if (sides & BIT(lacking_side(row)))
		weights_add(displaced, row);
}

static struct error *mark_sums(struct search *search, const struct selection *wider)
{
	struct comparison *comparison = search->comparison;
	const struct map *sums = &comparison->sums;
	int64_t room[MAX_KEYS];
	bool ignores_any = false;
	for (size_t i = 0; i < comparison->breakdown.key_count; i++) {
		TRY(is_unmatched(comparison, i, &search->ignores[i]));
		ignores_any |= search->ignores[i];
	}
	if (!wider && !ignores_any)
		return NULL;
	for (size_t i = 0; i < sums->count; i++) {
		struct presence *presence =
			map_put(&search->presences,
				without_ignored(search, map_key_at(sums, i), room), NULL);
		if (!presence)
			return error_no_memory();
		presence->selected |= sides_of(map_value_at(sums, i));
	}
	for (size_t i = 0; wider && i < comparison->runs.count; i++) {
		search->side = comparison->runs.items[i].side;
		TRY(breakdown_each(&comparison->breakdown, comparison->runs.items[i].dataset, wider,
				   note_wider, search));
	}
	for (size_t i = 0; i < sums->count; i++) {
		struct weights *row = map_value_at(sums, i);
		const struct presence *presence = map_get(
			&search->presences, without_ignored(search, map_key_at(sums, i), room));
		row->elsewhere = presence->selected | presence->wider;
		comparison->scale.total.elsewhere |= row->elsewhere;
		add_if_lacking(&comparison->displaced, row, presence->wider & ~presence->selected);
	}
	return NULL;
}

static struct error *mark_stacks(struct comparison *comparison, const struct selection *wider)
{
	struct profile *profile = comparison->profile;
	vector_for_each(run, &comparison->runs)
		TRY(profile_mark(profile, run->dataset, wider, run->side, NULL));
	vector_for_each(stack, &profile->stacks) {
		profile->scale.total.elsewhere |= stack->weights.elsewhere;
		add_if_lacking(&comparison->displaced, &stack->weights, stack->weights.elsewhere);
	}
	return NULL;
}

static struct error *mark_rows(struct comparison *comparison, const struct selection *wider)
{
	struct search search = { comparison, .presences = { comparison->sums.key_size,
							    sizeof(struct presence) } };
	struct error *error = mark_sums(&search, wider);
	map_free(&search.presences);
	return error;
}

static struct error *note_row(void *target, const struct breakdown_leaf *leaf)
{
	const struct search *search = target;
	struct weights *row;
	TRY(comparison_row(search->comparison, leaf, &row));
	row->of[search->side].requests = 1;
	return NULL;
}

static struct error *is_elsewhere(void *target, const struct breakdown_leaf *leaf, bool *passes)
{
	const struct search *search = target;
	struct weights *row;
	TRY(comparison_row(search->comparison, leaf, &row));
	*passes = row->elsewhere & BIT(search->side);
	return NULL;
}

/* A stack has lost track of its keys, so they are matched as rows first. */
static struct error *mark_renamed_stacks(struct comparison *comparison)
{
	struct profile *profile = comparison->profile;
	const struct breakdown *breakdown = &profile->breakdown;
	bool may_be_renamed = breakdown_has(breakdown, "mark");
	for (size_t i = 0; i < breakdown->key_count; i++)
		may_be_renamed |= column_varies_by_run(breakdown->keys[i]);
	if (!may_be_renamed)
		return NULL;
	comparison->breakdown = *breakdown;
	comparison->sums.key_size = breakdown->key_count * sizeof(int64_t);
	vector_for_each(run, &comparison->runs)
		TRY(breakdown_each(breakdown, run->dataset, &comparison->selection, note_row,
				   &(struct search){ comparison, .side = run->side }));
	TRY(mark_rows(comparison, NULL));
	vector_for_each(run, &comparison->runs) {
		struct search other = { comparison,
					.side = run->side == SIDE_BASE ? SIDE_TEST : SIDE_BASE };
		TRY(profile_mark(profile, run->dataset, &comparison->selection, other.side,
				 &(struct leaf_test){ is_elsewhere, &other }));
	}
	return NULL;
}

static bool is_most(struct weight part, struct weight whole)
{
	return whole.amount ? part.amount > whole.amount / 2 : part.count > whole.count / 2;
}

struct error *mark_unmatched_rows(struct comparison *comparison, const struct selection *wider,
				  bool *is_displaced)
{
	struct weights *displaced = &comparison->displaced;
	const struct profile *profile = comparison->profile;
	if (profile && wider)
		TRY(mark_stacks(comparison, wider));
	TRY(profile ? mark_renamed_stacks(comparison) : mark_rows(comparison, wider));
	const struct weights *total = profile ? &profile->scale.total : &comparison->scale.total;
	*is_displaced = is_most(displaced->of[SIDE_BASE], total->of[SIDE_BASE]) ||
			is_most(displaced->of[SIDE_TEST], total->of[SIDE_TEST]);
	return NULL;
}
