#include "query/predicate_sql.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

#include "base/memory_file.h"

#define DEEPEST_NESTING 64
#define MAX_DIGITS 32
/* To SQLite each OR is a level deeper, and it takes 1,000 levels. So more are put in brackets. */
#define LONGEST_CHAIN 200
/* A double keeps so many digits, so that 1.5e6 compares as 1500000 does. */
#define LARGEST_EXACT INT64_C(1000000000000000)

/* A token comes before any other that begins it. */
static const struct {
	const char *token;
	enum test test;
} operators[] = {
	{ "<=", TEST_AT_MOST }, { ">=", TEST_AT_LEAST }, { "!=", TEST_UNEQUAL },
	{ "<>", TEST_UNEQUAL }, { "==", TEST_EQUAL },	 { "=", TEST_EQUAL },
	{ "<", TEST_LESS },	{ ">", TEST_MORE },
};

struct parser {
	const char *next;
	enum table_id table;
	int depth;
};

static bool is_word_character(char character)
{
	return isalnum((unsigned char)character) || character == '_' || character == '$' ||
	       character & 0x80;
}

static void skip_space(struct parser *parser)
{
	parser->next += strspn(parser->next, " \t\r\n");
}

static bool take(struct parser *parser, const char *token)
{
	skip_space(parser);
	size_t length = strlen(token);
	if (strncasecmp(parser->next, token, length) != 0 ||
	    (is_word_character(token[length - 1]) && is_word_character(parser->next[length])))
		return false;
	parser->next += length;
	return true;
}

/* Like all that follow, it gives NULL when parsing cannot go on. */
static struct predicate *negate_if(bool negates, struct predicate *operand)
{
	return negates ? predicate_wrap(TEST_NOT, operand) : operand;
}

/* A new string. */
static char *take_text(struct parser *parser)
{
	if (!take(parser, "'"))
		return NULL;
	const char *end = parser->next;
	while (*end && (*end != '\'' || end[1] == '\''))
		end += 1 + (*end == '\'');
	char *text = *end ? calloc(end - parser->next + 1, 1) : NULL;
	for (char *put = text; text && parser->next < end; parser->next += 1 + (*put++ == '\''))
		*put = *parser->next;
	parser->next = end + !!*end;
	return text;
}

/* Appends them to *number, and returns how many there were; -1 if they are too many. */
static int take_digits(struct parser *parser, int64_t *number)
{
	int count = 0;
	for (; isdigit((unsigned char)*parser->next); parser->next++, count++) {
		if (*number > (INT64_MAX - 9) / 10 || count > MAX_DIGITS)
			return -1;
		*number = *number * 10 + (*parser->next - '0');
	}
	return count;
}

static bool take_exponent(struct parser *parser, int64_t *exponent)
{
	bool is_negative = *++parser->next == '-';
	parser->next += is_negative || *parser->next == '+';
	if (take_digits(parser, exponent) <= 0 || *exponent > MAX_DIGITS)
		return false;
	*exponent *= is_negative ? -1 : 1;
	return true;
}

/* Rounds down, and tells whether that changed it. */
static bool take_number(struct parser *parser, int64_t *number, bool *has_fraction)
{
	bool is_negative = take(parser, "-");
	int64_t exponent = *number = 0;
	int whole_digits = take_digits(parser, number), decimals = 0;
	bool is_real = *parser->next == '.';
	if (is_real) {
		parser->next++;
		decimals = take_digits(parser, number);
	}
	if (whole_digits < 0 || decimals < 0 || !(whole_digits + decimals))
		return false;
	if (tolower((unsigned char)*parser->next) == 'e' &&
	    !(is_real = take_exponent(parser, &exponent)))
		return false;
	for (exponent -= decimals; exponent > 0 && *number <= LARGEST_EXACT; exponent--)
		*number *= 10;
	if (is_real && *number > LARGEST_EXACT)
		return false;
	for (*has_fraction = false; exponent < 0; exponent++) {
		*has_fraction |= *number % 10;
		*number /= 10;
	}
	*number = is_negative ? -*number - *has_fraction : *number;
	return !is_word_character(*parser->next) && *parser->next != '.';
}

/* Every value is whole, so a test of order can have a whole bound in place of a fraction. */
static bool take_bound(struct parser *parser, struct predicate *predicate)
{
	bool has_fraction;
	if (!take_number(parser, &predicate->value, &has_fraction))
		return false;
	enum test test = predicate->test;
	predicate->value += has_fraction && (test == TEST_LESS || test == TEST_AT_LEAST);
	return !has_fraction || (test != TEST_EQUAL && test != TEST_UNEQUAL && test != TEST_IS);
}

static struct predicate *parse_constant(struct parser *parser, const struct column *column,
					enum test test)
{
	AUTO(predicate_free) struct predicate *predicate = predicate_number(column, test, UNKNOWN);
	if (!predicate ||
	    !(take(parser, "NULL") ||
	      (column->field.unit == UNIT_TEXT ? (predicate->text = take_text(parser)) != NULL :
						 take_bound(parser, predicate))))
		return NULL;
	if (test == TEST_LIKE && take(parser, "ESCAPE")) {
		AUTO_FREE char *escape = take_text(parser);
		if (!escape || strlen(escape) != 1 || strchr("%_", *escape))
			return NULL;
		predicate->escape = *escape;
	}
	return TAKE(predicate);
}

static struct predicate *parse_joined(struct parser *parser, enum test test);

static bool varies(const struct column *column)
{
	return column->traits & COLUMN_VARIES;
}

/* What follows `column IN (SELECT`. A table's own view has a row for each whole request. */
static struct predicate *parse_subquery(struct parser *parser, const struct column *column)
{
	const struct trace_table *table = &trace_tables[parser->table];
	if (!table->has_parts || column != id_column(parser->table) ||
	    !take(parser, column->field.name) || !take(parser, "FROM") ||
	    !take(parser, table->name) || !take(parser, "WHERE"))
		return NULL;
	AUTO(predicate_free) struct predicate *inner = parse_joined(parser, TEST_OR);
	if (!take(parser, ")") || predicate_has_column(inner, varies))
		return NULL;
	return predicate_wrap(TEST_REQUEST, TAKE(inner));
}

static struct predicate *parse_list(struct parser *parser, const struct column *column)
{
	AUTO(predicate_free) struct predicate *items = NULL;
	struct predicate **link = &items;
	if (!take(parser, "("))
		return NULL;
	if (take(parser, "SELECT"))
		return parse_subquery(parser, column);
	do {
		if (!(*link = parse_constant(parser, column, TEST_EQUAL)))
			return NULL;
		link = &(*link)->next;
	} while (take(parser, ","));
	return take(parser, ")") ? predicate_wrap(TEST_OR, TAKE(items)) : NULL;
}

static struct predicate *parse_between(struct parser *parser, const struct column *column)
{
	struct predicate *low = parse_constant(parser, column, TEST_AT_LEAST);
	return predicate_join(TEST_AND, low,
			      take(parser, "AND") ? parse_constant(parser, column, TEST_AT_MOST) :
						    NULL);
}

static const struct column *take_column(struct parser *parser)
{
	const struct column *column;
	for (size_t i = 0; (column = column_at(parser->table, i)); i++) {
		if (column->sql && take(parser, column->sql))
			return column;
	}
	char name[32];
	size_t length = 0;
	for (skip_space(parser); is_word_character(*parser->next); parser->next++) {
		if (length + 1 == sizeof(name))
			return NULL;
		name[length++] = *parser->next;
	}
	name[length] = '\0';
	column = column_named(parser->table, name);
	return column && !column->sql && sql_can_test(column) ? column : NULL;
}

static struct predicate *parse_comparison(struct parser *parser)
{
	const struct column *column = take_column(parser);
	if (!column)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(operators); i++) {
		if (take(parser, operators[i].token))
			return parse_constant(parser, column, operators[i].test);
	}
	bool has_is = take(parser, "IS"), negates = take(parser, "NOT");
	bool is_text = column->field.unit == UNIT_TEXT;
	struct predicate *test = NULL;
	if (has_is)
		test = parse_constant(parser, column, TEST_IS);
	else if (negates && take(parser, "NULL"))
		test = predicate_number(column, TEST_IS, UNKNOWN);
	else if (take(parser, "IN"))
		test = parse_list(parser, column);
	else if (take(parser, "BETWEEN"))
		test = parse_between(parser, column);
	else if (is_text && take(parser, "GLOB"))
		test = parse_constant(parser, column, TEST_GLOB);
	else if (is_text && take(parser, "LIKE"))
		test = parse_constant(parser, column, TEST_LIKE);
	return negate_if(negates, test);
}

static struct predicate *parse_bracketed(struct parser *parser)
{
	AUTO(predicate_free) struct predicate *inner = parse_joined(parser, TEST_OR);
	if (!inner || !take(parser, ")"))
		return NULL;
	if (!take(parser, "IS"))
		return TAKE(inner);
	bool negates = take(parser, "NOT");
	if (!take(parser, "TRUE"))
		return NULL;
	return negate_if(negates, predicate_wrap(TEST_IS_TRUE, TAKE(inner)));
}

static struct predicate *parse_factor(struct parser *parser)
{
	if (++parser->depth > DEEPEST_NESTING)
		return NULL;
	struct predicate *factor = take(parser, "NOT") ?
					   predicate_wrap(TEST_NOT, parse_factor(parser)) :
				   take(parser, "(") ? parse_bracketed(parser) :
						       parse_comparison(parser);
	parser->depth--;
	return factor;
}

static struct predicate *parse_joined(struct parser *parser, enum test test)
{
	AUTO(predicate_free) struct predicate *operands = NULL;
	struct predicate **link = &operands;
	do {
		*link = test == TEST_OR ? parse_joined(parser, TEST_AND) : parse_factor(parser);
		if (!*link)
			return NULL;
		link = &(*link)->next;
	} while (take(parser, test == TEST_OR ? "OR" : "AND"));
	return operands->next ? predicate_wrap(test, TAKE(operands)) : TAKE(operands);
}

struct predicate *predicate_parse(enum table_id table, const char *sql)
{
	struct parser parser = { sql, table };
	AUTO(predicate_free) struct predicate *predicate = parse_joined(&parser, TEST_OR);
	skip_space(&parser);
	return *parser.next ? NULL : TAKE(predicate);
}

static void put_text(FILE *file, const char *text)
{
	putc('\'', file);
	for (; *text; text++) {
		if (*text == '\'')
			putc('\'', file);
		putc(*text, file);
	}
	putc('\'', file);
}

static void put_constant(FILE *file, const char *before, const struct predicate *test)
{
	fputs(before, file);
	if (test->text)
		put_text(file, test->text);
	else if (known(test->value))
		fprintf(file, "%" PRId64, test->value);
	else
		fputs("NULL", file);
	if (test->escape) {
		fputs(" ESCAPE ", file);
		put_text(file, (char[]){ test->escape, '\0' });
	}
}

static void put_column(FILE *file, const struct column *column)
{
	if (column->sql)
		fputs(column->sql, file);
	else
		fprintf(file, "%s%s", column->field.name, unit_suffix(column->field.unit, false));
}

static void put_comparison(FILE *file, const struct predicate *test, const char *words)
{
	put_column(file, test->column);
	put_constant(file, words, test);
}

static void put_predicate(FILE *file, enum table_id table, const struct predicate *predicate);

static void put_enclosed(FILE *file, enum table_id table, const char *before,
			 const struct predicate *predicate, const char *after)
{
	fputs(before, file);
	put_predicate(file, table, predicate);
	fputs(after, file);
}

static void put_operands(FILE *file, enum table_id table, const struct predicate *predicate)
{
	bool is_and = predicate->test == TEST_AND;
	size_t place = 0;
	for (const struct predicate *next = predicate->first_operand; next;
	     next = next->next, place++) {
		bool is_bracketed = !is_and && place >= LONGEST_CHAIN;
		if (is_bracketed && place % LONGEST_CHAIN == 0)
			putc('(', file);
		bool is_looser = is_and && next->test == TEST_OR && !predicate_is_list(next);
		if (is_and && predicate_begins_range(next)) {
			put_comparison(file, next, " BETWEEN ");
			next = next->next;
			put_constant(file, " AND ", next);
		} else {
			put_enclosed(file, table, is_looser ? "(" : "", next, is_looser ? ")" : "");
		}
		if (is_bracketed && (!next->next || (place + 1) % LONGEST_CHAIN == 0))
			putc(')', file);
		if (next->next)
			fputs(is_and ? " AND " : " OR ", file);
	}
}

static void put_predicate(FILE *file, enum table_id table, const struct predicate *predicate)
{
	static const char *const words[] = { NULL,   " < ",  " = ",  " <= ",   " > ",
					     " != ", " >= ", " IS ", " GLOB ", " LIKE " };
	const struct predicate *operand = predicate->first_operand;
	if (predicate->test == TEST_AMONG) {
		put_column(file, predicate->column);
		fputs(" IN (", file);
		vector_for_each(value, &predicate->values)
			fprintf(file, "%s%" PRId64, value > predicate->values.items ? ", " : "",
				*value);
		putc(')', file);
	} else if (predicate->column) {
		put_comparison(file, predicate, words[predicate->test]);
	} else if (predicate->test == TEST_NOT && operand->test == TEST_IS) {
		put_comparison(file, operand, " IS NOT ");
	} else if (predicate->test == TEST_NOT && operand->test == TEST_IS_TRUE) {
		put_enclosed(file, table, "(", operand->first_operand, ") IS NOT TRUE");
	} else if (predicate->test == TEST_NOT) {
		put_enclosed(file, table, "NOT (", operand, ")");
	} else if (predicate->test == TEST_IS_TRUE) {
		put_enclosed(file, table, "(", operand, ") IS TRUE");
	} else if (predicate->test == TEST_REQUEST) {
		const char *id = id_column(table)->field.name;
		fprintf(file, "%s IN (SELECT %s FROM %s", id, id, trace_tables[table].name);
		put_enclosed(file, table, " WHERE ", operand, ")");
	} else if (predicate_is_list(predicate)) {
		put_comparison(file, operand, " IN (");
		while ((operand = operand->next))
			put_constant(file, ", ", operand);
		putc(')', file);
	} else {
		put_operands(file, table, predicate);
	}
}

struct error *predicate_print(enum table_id table, const struct predicate *predicate, char **sql)
{
	AUTO_MEMORY_FILE struct memory_file memory = { 0 };
	TRY(memory_file_open(&memory));
	put_predicate(memory.file, table, predicate);
	return memory_file_take(&memory, sql);
}
