#include "query/predicate_words.h"

#include "base/memory_file.h"
#include "base/text.h"
#include "output/numbers.h"
#include "query/conditions.h"

#define MAX_NAMED 3
#define BENEATH "/?*"

static void put_value(FILE *file, const struct predicate *test)
{
	if (test->text)
		fputs(test->text, file);
	else if (known(test->value))
		fputs(human_number(integer_cell(test->value), test->column->field.unit).text, file);
	else
		fputs("unknown", file);
}

static void put_subject(FILE *file, const struct predicate *test, bool negates)
{
	fprintf(file, "%s is %s", test->column->field.title, negates ? "not " : "");
}

static void put_comparison(FILE *file, const struct predicate *test, bool negates)
{
	static const char *const relations[TEST_REQUEST + 1] = {
		[TEST_LESS] = "under ",	       [TEST_AT_MOST] = "at most ", [TEST_MORE] = "over ",
		[TEST_AT_LEAST] = "at least ", [TEST_GLOB] = "like ",	    [TEST_LIKE] = "like ",
	};
	if (negates && test->test == TEST_IS && !test->text && !known(test->value)) {
		fprintf(file, "%s is known", test->column->field.title);
		return;
	}
	put_subject(file, test, negates != (test->test == TEST_UNEQUAL));
	if (test->test == TEST_GLOB && test->text && text_ends_with(test->text, BENEATH)) {
		fprintf(file, "beneath %.*s", (int)(strlen(test->text) - strlen(BENEATH)),
			test->text);
		return;
	}
	if (relations[test->test])
		fputs(relations[test->test], file);
	put_value(file, test);
}

static size_t operand_count(const struct predicate *predicate)
{
	size_t count = 0;
	for (const struct predicate *next = predicate->first_operand; next; next = next->next)
		count++;
	return count;
}

/* From this operand on, with those of the brackets that a long chain was printed in. */
static size_t alternatives_from(const struct predicate *operand)
{
	size_t count = 0;
	for (; operand; operand = operand->next)
		count += operand->test == TEST_OR ? operand_count(operand) : 1;
	return count;
}

static void put_list(FILE *file, const struct predicate *list, bool negates)
{
	const struct predicate *item = list->first_operand;
	size_t count = operand_count(list);
	put_subject(file, item, negates);
	if (count > MAX_NAMED)
		fprintf(file, "one of these %s: ", format_count((int64_t)count).text);
	for (size_t i = 0; item && i < MAX_NAMED; i++, item = item->next) {
		fputs(!i ? "" : item->next ? ", " : " or ", file);
		put_value(file, item);
	}
	fputs(item ? ", …" : "", file);
}

/* Beside a test of kind, this only keeps out the types that a table shows in rows of their own. */
static bool sets_types_aside(const struct predicate *before, const struct predicate *test)
{
	if (!before || !before->column || !column_is(before->column, "kind") ||
	    test->test != TEST_NOT || test->first_operand->test != TEST_IS_TRUE)
		return false;
	const struct predicate *list = test->first_operand->first_operand;
	if (list->test != TEST_OR || !predicate_is_list(list) ||
	    !column_is(list->first_operand->column, "io_type"))
		return false;
	AUTO(predicate_free)
	struct predicate *types = types_shown_apart(list->first_operand->column);
	return predicates_equal(list, types);
}

static void put_words(FILE *file, const struct predicate *predicate, bool negates, bool is_inner);

static void put_operands(FILE *file, const struct predicate *predicate)
{
	bool is_and = predicate->test == TEST_AND;
	const struct predicate *before = NULL;
	size_t said = 0;
	for (const struct predicate *next = predicate->first_operand; next;
	     before = next, next = next->next) {
		if (is_and && sets_types_aside(before, next))
			continue;
		fputs(!before ? "" : is_and ? " and " : " or ", file);
		if (!is_and && next->next && said++ == MAX_NAMED) {
			fprintf(file, "%s more",
				format_count((int64_t)alternatives_from(next)).text);
			return;
		}
		if (!is_and || !predicate_begins_range(next)) {
			put_words(file, next, false, next->test != predicate->test);
			continue;
		}
		put_subject(file, next, false);
		put_value(file, next);
		fputs(" to ", file);
		put_value(file, next = next->next);
	}
}

static void put_words(FILE *file, const struct predicate *predicate, bool negates, bool is_inner)
{
	enum test test = predicate->test;
	if (predicate->column) {
		put_comparison(file, predicate, negates);
	} else if (test != TEST_AND && test != TEST_OR) {
		put_words(file, predicate->first_operand, negates != (test == TEST_NOT), is_inner);
	} else if (predicate_is_list(predicate)) {
		put_list(file, predicate, negates);
	} else {
		/* What it says must survive the cutting of its end. */
		fputs(!negates ? "" : is_inner ? "not " : "Except where ", file);
		fputs(is_inner ? "(" : "", file);
		put_operands(file, predicate);
		fputs(is_inner ? ")" : "", file);
	}
}

struct error *predicate_in_words(const struct predicate *predicate, char **words)
{
	AUTO_MEMORY_FILE struct memory_file memory = { 0 };
	TRY(memory_file_open(&memory));
	put_words(memory.file, predicate, false, false);
	return memory_file_take(&memory, words);
}
