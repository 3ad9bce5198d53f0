#include "query/predicate.h"

#include <sqlite3.h>

void predicate_free(struct predicate *predicate)
{
	while (predicate) {
		struct predicate *next = predicate->next;
		predicate_free(predicate->first_operand);
		free(predicate->truths);
		free(predicate);
		predicate = next;
	}
}

static enum truth truth_of(bool holds)
{
	return holds ? IS_TRUE : IS_FALSE;
}

static enum truth test_value(const struct predicate *predicate, const struct pool *texts,
			     int64_t value)
{
	if (predicate->test == TEST_IS)
		return truth_of(value == predicate->value);
	if (!known(value) || !known(predicate->value))
		return IS_NEITHER;
	int order = COMPARE(value, predicate->value);
	if (predicate->column->field.unit == UNIT_TEXT) {
		const char *text = pool_text(texts, value);
		const char *given = pool_text(texts, predicate->value);
		if (predicate->test == TEST_GLOB)
			return truth_of(!sqlite3_strglob(given, text));
		if (predicate->test == TEST_LIKE)
			return truth_of(!sqlite3_strlike(given, text, predicate->escape));
		order = strcmp(text, given);
	}
	return truth_of(predicate->orders & (order < 0 ? ORDER_LESS :
					     order     ? ORDER_MORE :
							 ORDER_EQUAL));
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

struct error *predicate_prepare(struct predicate *predicate, struct dataset *dataset,
				const struct source *source, struct predicate_needs *needs)
{
	note_columns(predicate, needs);
	TRY(dataset_load_labels(dataset, needs->labels));
	return decide_names(predicate, &dataset->texts, source);
}
