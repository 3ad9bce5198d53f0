#include "query/predicate.h"

#include <sqlite3.h>

static struct predicate *new_predicate(struct predicate model)
{
	struct predicate *predicate = malloc(sizeof(*predicate));
	if (predicate)
		*predicate = model;
	else
		predicate_free(model.first_operand);
	return predicate;
}

struct predicate *predicate_number(const struct column *column, enum test test, int64_t number)
{
	return new_predicate((struct predicate){ test, .column = column, .value = number });
}

struct predicate *predicate_text(const struct column *column, enum test test, const char *text)
{
	AUTO(predicate_free) struct predicate *predicate = predicate_number(column, test, UNKNOWN);
	return predicate && (!text || (predicate->text = strdup(text))) ? TAKE(predicate) : NULL;
}

struct predicate *predicate_between(const struct column *column, int64_t low, int64_t high)
{
	return predicate_join(TEST_AND, predicate_number(column, TEST_AT_LEAST, low),
			      predicate_number(column, TEST_AT_MOST, high));
}

static int compare_numbers(const void *left, const void *right)
{
	return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

static struct error *set_values(struct predicate *predicate, const int64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		TRY(vector_push(&predicate->values, numbers[i]));
	return NULL;
}

struct predicate *predicate_among(const struct column *column, const int64_t *numbers, size_t count)
{
	AUTO(predicate_free)
	struct predicate *among = predicate_number(column, TEST_AMONG, UNKNOWN);
	struct error *error = among ? set_values(among, numbers, count) : NULL;
	if (!among || error) {
		error_free(error);
		return NULL;
	}
	vector_sort(&among->values, compare_numbers);
	int64_t last = UNKNOWN;
	vector_keep_if(value, &among->values, TAKE_VALUE(last, *value) != *value);
	return TAKE(among);
}

struct predicate *predicate_wrap(enum test test, struct predicate *operand)
{
	return operand ? new_predicate((struct predicate){ test, operand }) : NULL;
}

struct predicate *predicate_join(enum test test, struct predicate *left, struct predicate *right)
{
	if (left && left->test != test)
		left = predicate_wrap(test, left);
	if (!left || !right) {
		predicate_free(left);
		predicate_free(right);
		return NULL;
	}
	struct predicate *last = left->first_operand;
	while (last->next)
		last = last->next;
	last->next = right;
	return left;
}

struct error *predicate_add(struct predicate **joined, enum test test, struct predicate *operand)
{
	return predicate_finish(*joined ? predicate_join(test, *joined, operand) : operand, joined);
}

struct error *predicate_copy(const struct predicate *predicate, struct predicate **copy)
{
	if (!predicate)
		return NULL;
	TRY(predicate_finish(predicate_text(predicate->column, predicate->test, predicate->text),
			     copy));
	(*copy)->value = predicate->value;
	(*copy)->escape = predicate->escape;
	TRY(set_values(*copy, predicate->values.items, predicate->values.count));
	struct predicate **link = &(*copy)->first_operand;
	for (const struct predicate *next = predicate->first_operand; next; next = next->next) {
		TRY(predicate_copy(next, link));
		link = &(*link)->next;
	}
	return NULL;
}

void predicate_free(struct predicate *predicate)
{
	while (predicate) {
		struct predicate *next = predicate->next;
		predicate_free(predicate->first_operand);
		free(predicate->text);
		free(predicate->truths);
		vector_free(&predicate->values);
		free(predicate);
		predicate = next;
	}
}

bool predicates_equal(const struct predicate *a, const struct predicate *b)
{
	for (; a && b; a = a->next, b = b->next) {
		if (a->test != b->test || a->column != b->column || a->value != b->value ||
		    a->escape != b->escape || a->values.count != b->values.count ||
		    (a->values.count && memcmp(a->values.items, b->values.items,
					       a->values.count * sizeof(int64_t)) != 0) ||
		    (a->text && b->text ? strcmp(a->text, b->text) != 0 : a->text != b->text) ||
		    !predicates_equal(a->first_operand, b->first_operand))
			return false;
	}
	return a == b;
}

bool predicate_has_column(const struct predicate *predicate, bool (*is_it)(const struct column *))
{
	for (; predicate; predicate = predicate->next) {
		if (predicate->column ? is_it(predicate->column) :
					predicate_has_column(predicate->first_operand, is_it))
			return true;
	}
	return false;
}

bool predicate_is_list(const struct predicate *predicate)
{
	const struct predicate *first = predicate->first_operand, *next = first;
	while (next && next->test == TEST_EQUAL && next->column == first->column)
		next = next->next;
	return predicate->test == TEST_OR && first && !next;
}

struct id_range predicate_bounds(const struct predicate *predicate, const struct column *column)
{
	const struct id_range any = { INT64_MIN, INT64_MAX }, none = { INT64_MAX, INT64_MIN };
	if (!predicate || predicate->test == TEST_NOT ||
	    (predicate->column && predicate->column != column))
		return any;
	enum test test = predicate->test;
	size_t count = predicate->values.count;
	if (test == TEST_AMONG)
		return count ? (struct id_range){ predicate->values.items[0],
						  predicate->values.items[count - 1] } :
			       none;
	if (predicate->column) {
		test = test == TEST_IS ? TEST_EQUAL : test;
		return (struct id_range){ test & TEST_LESS ? any.first : predicate->value,
					  test & TEST_MORE ? any.last : predicate->value };
	}
	struct id_range bounds = test == TEST_OR ? none : any;
	for (const struct predicate *next = predicate->first_operand; next; next = next->next) {
		struct id_range own = predicate_bounds(next, column);
		bounds = test == TEST_OR ? (struct id_range){ MIN(bounds.first, own.first),
							      MAX(bounds.last, own.last) } :
					   (struct id_range){ MAX(bounds.first, own.first),
							      MIN(bounds.last, own.last) };
	}
	return bounds;
}

static enum truth truth_of(bool is_true)
{
	return is_true ? IS_TRUE : IS_FALSE;
}

static enum truth test_value(const struct predicate *predicate, const struct pool *texts,
			     int64_t value)
{
	if (predicate->test == TEST_IS)
		return truth_of(value == predicate->value);
	if (predicate->test == TEST_AMONG && known(value))
		return truth_of(predicate->values.count &&
				bsearch(&value, predicate->values.items, predicate->values.count,
					sizeof(value), compare_numbers));
	if (!known(value) || !known(predicate->value))
		return IS_NEITHER;
	int order = COMPARE(value, predicate->value);
	if (predicate->column->field.unit == UNIT_TEXT) {
		const char *text = pool_text(texts, value);
		if (predicate->test == TEST_GLOB)
			return truth_of(!sqlite3_strglob(predicate->text, text));
		if (predicate->test == TEST_LIKE)
			return truth_of(!sqlite3_strlike(predicate->text, text, predicate->escape));
		order = strcmp(text, predicate->text);
	}
	return truth_of(predicate->test & (order < 0 ? TEST_LESS : order ? TEST_MORE : TEST_EQUAL));
}

enum truth predicate_truth(const struct predicate *predicate, const struct pool *texts,
			   const struct source *source, const struct io_row *row)
{
	if (predicate->truths)
		return predicate->truths[row->field[predicate->truths_by]];
	if (predicate->column)
		return test_value(predicate, texts, column_value(predicate->column, source, row));
	const struct predicate *operand = predicate->first_operand;
	enum truth truth = predicate_truth(operand, texts, source,
					   predicate->test == TEST_REQUEST ? whole_row(row) : row);
	if (predicate->test == TEST_NOT)
		return IS_TRUE - truth;
	if (predicate->test == TEST_IS_TRUE || predicate->test == TEST_REQUEST)
		return truth_of(truth == IS_TRUE);
	enum truth decisive = truth_of(predicate->test == TEST_OR);
	while (truth != decisive && (operand = operand->next)) {
		enum truth next = predicate_truth(operand, texts, source, row);
		if (next == decisive || next == IS_NEITHER)
			truth = next;
	}
	return truth;
}

static void note_columns(const struct predicate *predicate, struct predicate_needs *needs)
{
	if (predicate->column) {
		needs->fields |= predicate->column->needs.fields;
		needs->labels |= predicate->column->needs.labels;
		needs->by_part |= predicate->column->traits & COLUMN_VARIES;
		needs->by_row |= !(predicate->column->traits & COLUMN_OF_NAMES);
	}
	for (const struct predicate *next = predicate->first_operand; next; next = next->next)
		note_columns(next, needs);
}

/* Works out in advance each test that depends only on the context, or only on the file. */
static struct error *decide_names(struct predicate *predicate, const struct pool *texts,
				  const struct source *source)
{
	struct predicate_needs needs = { 0 };
	note_columns(predicate, &needs);
	bool of_files = needs.labels & file_labels;
	if (needs.by_row || (of_files && needs.labels & ~file_labels)) {
		for (struct predicate *next = predicate->first_operand; next; next = next->next)
			TRY(decide_names(next, texts, source));
		return NULL;
	}
	predicate->truths_by = of_files ? IO_FILE : IO_CONTEXT;
	size_t count = name_count(source->facts, predicate->truths_by);
	uint8_t *truths = malloc(count);
	if (!truths)
		return error_no_memory();
	struct io_row row = { 0 };
	for (size_t i = 0; i < count; i++) {
		row.field[predicate->truths_by] = i;
		truths[i] = predicate_truth(predicate, texts, source, &row);
	}
	predicate->truths = truths;
	return NULL;
}

static struct error *number_texts(struct predicate *predicate, struct pool *texts)
{
	for (struct predicate *next = predicate->first_operand; next; next = next->next)
		TRY(number_texts(next, texts));
	return predicate->text ? pool_add(texts, predicate->text, &predicate->value) : NULL;
}

/* A search takes the place of a test for each item. Text is equal where its ids are. */
static struct error *sort_lists(struct predicate *predicate)
{
	bool is_list = predicate_is_list(predicate);
	for (struct predicate *next = predicate->first_operand; next; next = next->next) {
		TRY(sort_lists(next));
		is_list &= known(next->value);
	}
	if (!is_list)
		return NULL;
	for (const struct predicate *next = predicate->first_operand; next; next = next->next) {
		predicate->column = next->column;
		TRY(vector_push(&predicate->values, next->value));
	}
	vector_sort(&predicate->values, compare_numbers);
	predicate->test = TEST_AMONG;
	predicate->value = UNKNOWN;
	predicate_free(TAKE(predicate->first_operand));
	return NULL;
}

struct error *predicate_prepare(const struct predicate *predicate, struct dataset *dataset,
				const struct source *source, struct predicate_needs *needs,
				struct predicate **prepared)
{
	if (!predicate)
		return NULL;
	TRY(predicate_copy(predicate, prepared));
	TRY(number_texts(*prepared, &dataset->texts));
	TRY(sort_lists(*prepared));
	note_columns(predicate, needs);
	TRY(dataset_load_labels(dataset, needs->labels));
	return decide_names(*prepared, &dataset->texts, source);
}
