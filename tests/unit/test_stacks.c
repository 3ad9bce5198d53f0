/* Seeded stacks and rules, against plain SQL over the same trace. */
#include "analysis/call_tree.h"
#include "analysis/renaming.h"
#include "pivot_fixture.h"

#define STACK_COUNT 60
#define PICK(state, words) ((words)[random_below(state, ARRAY_SIZE(words))])

static const char *const frames[] = {
	"app!main",	"app!wal",	    "app!compact",   "libc.so.6!write", "libc.so.6!fsync",
	"libz.so!pack", "kernel!vfs_write", "kernel!submit", "ext4!map",	"?!?",
};

static const char *const metrics[][2] = {
	{ "count", "count" },
	{ "size", "size_bytes" },
	{ "io_time", "io_time_ns" },
	{ "busy_time", "busy_time_ns" },
};

/* Frames repeat within a stack, so there is recursion of both kinds. */
static void begin_with_stacks(uint64_t *state)
{
	fixture_begin(*state, 600);
	dataset_close(fixture_dataset);
	number("BEGIN");
	for (int id = 1; id <= STACK_COUNT; id++) {
		struct text stack = { "" };
		for (uint64_t depth = 1 + random_below(state, 9); depth; depth--)
			append(&stack, "%s%s", PICK(state, frames), depth > 1 ? ";" : "");
		number("INSERT OR REPLACE INTO stack VALUES (%d, '%s')", id, stack.text);
	}
	number("UPDATE context SET stack = nullif(id * 7 %% %d, 0)", STACK_COUNT + 1);
	number("COMMIT");
	number("CREATE TEMP TABLE whole AS SELECT * FROM disk_io_part");
	OK(dataset_open(&(const char *){ scratch_path("t.db") }, 1, false, &fixture_dataset));
}

static struct text random_list(uint64_t *state, const char *const *entries, size_t count)
{
	struct text list = { "" };
	for (uint64_t left = random_below(state, 4); left; left--)
		append(&list, "%s;", entries[random_below(state, count)]);
	return list;
}

/* Each node must be its own weight and its children's. */
static void check_tree(const struct profile *profile, const struct call_node *node)
{
	AUTO_VECTOR struct call_nodes children = { 0 };
	OK(call_tree_children(profile, node, &children));
	struct weights sum = node->exclusive;
	vector_for_each(child, &children.list) {
		EXPECT_EQUAL(node->depth && child->name == node->name, false);
		weights_add(&sum, &child->inclusive);
		check_tree(profile, child);
	}
	EXPECT_EQUAL(sum.of[SIDE_TEST].amount, node->inclusive.of[SIDE_TEST].amount);
	EXPECT_EQUAL(sum.of[SIDE_TEST].count, node->inclusive.of[SIDE_TEST].count);
}

static void check_totals(const struct profile_options *options, int64_t amount, int64_t count)
{
	AUTO(profile_free) struct profile *profile = NULL;
	AUTO_FREE struct name_total *totals = NULL;
	OK(profile_make(fixture_dataset, &(struct selection){ 0 }, options, &profile));
	OK(profile_total_names(profile, &totals));
	struct weights exclusive = { 0 };
	for (size_t name = 0; name < profile_name_count(profile); name++) {
		weights_add(&exclusive, &totals[name].exclusive);
		EXPECT_EQUAL(totals[name].inclusive.of[SIDE_TEST].amount <= amount, true);
	}
	EXPECT_EQUAL(exclusive.of[SIDE_TEST].amount, amount);
	EXPECT_EQUAL(exclusive.of[SIDE_TEST].count, count);
	struct call_node root = call_tree_root(profile);
	EXPECT_EQUAL(root.inclusive.of[SIDE_TEST].amount, amount);
	check_tree(profile, &root);
}

LOOP_TEST(grouping_and_folding_keep_the_total, 8)
{
	static const char *const groups[] = {
		"{%}!->$1", "{%}!=>in $1", "lib=>LIB",		 "write|pack->io",
		"*->all",   "app!->",	   "@(.)!(.)->$2$1",	 "Process->app!main",
		"main",	    GROUP_MODULES, GROUP_MODULE_ENTRIES, GROUP_JUST_MY_APP,
	};
	static const char *const folds[] = {
		"kernel", "^lib", "*", "main|wal", "process", "<<", "["
	};
	static const char *const levels[] = { "none", "process", "io_type,stack,path" };
	static const double percents[] = { 0, 0, 1, 10, 40, 100 };
	uint64_t state = 700 + _i;
	begin_with_stacks(&state);
	for (int round = 0; round < 25; round++) {
		const char *const *metric = PICK(&state, metrics);
		struct text group = random_list(&state, groups, ARRAY_SIZE(groups));
		struct text fold = random_list(&state, folds, ARRAY_SIZE(folds));
		struct profile_options options = { metric[0],
						   PICK(&state, levels),
						   { group.text, fold.text } };
		options.rules.fold_percent = PICK(&state, percents);
		check_totals(&options, number("SELECT sum(%s) FROM disk_io", metric[1]),
			     number("SELECT count(*) FROM disk_io"));
	}
	fixture_end();
}
END_TEST

#define HAS_FRAME "ifnull(instr(';' || stack || ';', ';%s;'), 0)"

LOOP_TEST(names_and_filters_agree_with_sql, 3)
{
	uint64_t state = 800 + _i;
	begin_with_stacks(&state);
	AUTO(profile_free) struct profile *profile = NULL;
	AUTO_FREE struct name_total *totals = NULL;
	OK(profile_make(fixture_dataset, &(struct selection){ 0 }, &(struct profile_options){ 0 },
			&profile));
	OK(profile_total_names(profile, &totals));
	for (size_t i = 0; i < ARRAY_SIZE(frames); i++) {
		uint32_t name;
		OK(profile_find_name(profile, frames[i], &name));
		EXPECT_EQUAL(
			totals[name].inclusive.of[SIDE_TEST].amount,
			number("SELECT total(size_bytes) FROM whole WHERE " HAS_FRAME, frames[i]));
		EXPECT_EQUAL(
			totals[name].exclusive.of[SIDE_TEST].amount,
			number("SELECT total(size_bytes) FROM whole WHERE substr(stack, -%zu) = '%s'",
			       strlen(frames[i]), frames[i]));
		const char *also = PICK(&state, frames), *never = PICK(&state, frames);
		struct text include = { "" }, where = { "" };
		append(&include, "%s;%s", frames[i], also);
		append(&where, HAS_FRAME " AND " HAS_FRAME " AND NOT " HAS_FRAME, frames[i], also,
		       never);
		check_totals(&(struct profile_options){ .rules = { .include = include.text,
								   .exclude = never } },
			     number("SELECT total(size_bytes) FROM whole WHERE %s", where.text),
			     number("SELECT total(count) FROM whole WHERE %s", where.text));
	}
	fixture_end();
}
END_TEST

LOOP_TEST(renaming_keeps_what_was_selected, 4)
{
	static const char *const groups[] = { "*->all", "1->[one]", "{%}2->$1", "^/->[top] x",
					      "e=>E" };
	uint64_t state = 900 + _i;
	fixture_begin(state, 600);
	struct selection selection = { 0 };
	OK(selection_add(&selection, SELECT_PATH, "*1*"));
	if (_i % 2)
		OK(selection_add(&selection, SELECT_PROCESS, "*[13579])"));
	int64_t expected = number("SELECT sum(size_bytes) FROM disk_io_part WHERE path GLOB '*1*' "
				  "AND (%d OR process GLOB '*[13579])')",
				  !(_i % 2));
	EXPECT_EQUAL(expected > 0, true);
	struct text text = { "" };
	append(&text, "%s;%s", groups[_i], PICK(&state, groups));
	AUTO_NAME_RULES struct name_rules rules = { 0 };
	OK(name_rules_parse_groups(&rules, text.text));
	OK(rename_dataset(fixture_dataset, &rules));
	pivot_into_table(&selection, &(struct arrangement){ "process,path", "size" },
			 LAYOUT_LEAVES);
	EXPECT_EQUAL(number("SELECT sum(c2) FROM got"), expected);
	selection_free(&selection);
	fixture_end();
}
END_TEST
