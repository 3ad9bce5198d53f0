/* What ioledger adds to SQL: percentile(value, percent) and the REGEXP operator. */
#define PCRE2_CODE_UNIT_WIDTH 8
#include <math.h>
#include <pcre2.h>

#include "base/percentile.h"
#include "base/rows.h"
#include "base/vector.h"
#include "store/sql_functions.h"

struct samples {
	VECTOR(struct cell) values;
	int64_t percentile;
};

static bool is_number(sqlite3_value *value)
{
	int type = sqlite3_value_numeric_type(value);
	return type == SQLITE_INTEGER || type == SQLITE_FLOAT;
}

static void percentile_step(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	(void)count;
	struct samples *samples = sqlite3_aggregate_context(context, sizeof(*samples));
	if (!samples) {
		sqlite3_result_error_nomem(context);
		return;
	}
	double percent = is_number(arguments[1]) ? sqlite3_value_double(arguments[1]) : -1;
	if (percent < 0 || percent > 100 ||
	    (samples->values.count && llround(percent * PERCENT) != samples->percentile)) {
		sqlite3_result_error(
			context, "percentile's second argument must be one number from 0 to 100",
			-1);
		return;
	}
	samples->percentile = llround(percent * PERCENT);
	if (sqlite3_value_type(arguments[0]) == SQLITE_NULL)
		return;
	if (!is_number(arguments[0])) {
		sqlite3_result_error(context, "percentile's first argument must be a number", -1);
		return;
	}
	struct cell value = sqlite3_value_type(arguments[0]) == SQLITE_FLOAT ?
				    real_cell(sqlite3_value_double(arguments[0])) :
				    integer_cell(sqlite3_value_int64(arguments[0]));
	struct error *error = vector_push(&samples->values, value);
	if (error)
		sqlite3_result_error_nomem(context);
	error_free(error);
}

static int compare_samples(const void *left, const void *right)
{
	const struct cell *a = left, *b = right;
	if (a->type == CELL_REAL || b->type == CELL_REAL)
		return COMPARE(cell_number(a), cell_number(b));
	return COMPARE(a->integer, b->integer);
}

static void percentile_finish(sqlite3_context *context)
{
	struct samples *samples = sqlite3_aggregate_context(context, 0);
	if (!samples || !samples->values.count)
		return;
	vector_sort(&samples->values, compare_samples);
	struct cell value =
		samples->values.items[percentile_index(samples->values.count, samples->percentile)];
	if (value.type == CELL_REAL)
		sqlite3_result_double(context, value.real);
	else
		sqlite3_result_int64(context, value.integer);
	vector_free(&samples->values);
}

struct pattern {
	pcre2_code *code;
	pcre2_match_data *match;
};

static void pattern_free(void *target)
{
	struct pattern *pattern = target;
	pcre2_match_data_free(pattern->match);
	pcre2_code_free(pattern->code);
	free(pattern);
}

static void report_pcre_error(sqlite3_context *context, int code)
{
	char message[192] = "bad regular expression: ";
	size_t length = strlen(message);
	pcre2_get_error_message(code, (PCRE2_UCHAR *)message + length, sizeof(message) - length);
	sqlite3_result_error(context, message, -1);
}

/* NULL once it has reported an error. */
static struct pattern *compile(sqlite3_context *context, PCRE2_SPTR text)
{
	struct pattern *pattern = calloc(1, sizeof(*pattern));
	if (!pattern) {
		sqlite3_result_error_nomem(context);
		return NULL;
	}
	int code;
	PCRE2_SIZE offset;
	pattern->code = pcre2_compile(text, PCRE2_ZERO_TERMINATED,
				      PCRE2_UTF | PCRE2_MATCH_INVALID_UTF, &code, &offset, NULL);
	pattern->match = pcre2_match_data_create(1, NULL);
	if (pattern->code && pattern->match)
		return pattern;
	report_pcre_error(context, pattern->code ? PCRE2_ERROR_NOMEMORY : code);
	pattern_free(pattern);
	return NULL;
}

/* `text REGEXP pattern` calls regexp(pattern, text). */
static void regexp(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	(void)count;
	PCRE2_SPTR source = sqlite3_value_text(arguments[0]);
	PCRE2_SPTR text = sqlite3_value_text(arguments[1]);
	if (!source || !text)
		return;
	struct pattern *cached = sqlite3_get_auxdata(context, 0);
	struct pattern *pattern = cached ? cached : compile(context, source);
	if (!pattern)
		return;
	int found = pcre2_match(pattern->code, text, sqlite3_value_bytes(arguments[1]), 0, 0,
				pattern->match, NULL);
	if (found >= PCRE2_ERROR_NOMATCH)
		sqlite3_result_int(context, found >= 0);
	else
		report_pcre_error(context, found);
	if (!cached)
		sqlite3_set_auxdata(context, 0, pattern, pattern_free);
}

struct error *add_sql_functions(sqlite3 *db)
{
	int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC;
	if (sqlite3_create_function(db, "percentile", 2, flags, NULL, NULL, percentile_step,
				    percentile_finish) != SQLITE_OK ||
	    sqlite3_create_function(db, "regexp", 2, flags, NULL, regexp, NULL, NULL) != SQLITE_OK)
		return database_error(db);
	return NULL;
}
