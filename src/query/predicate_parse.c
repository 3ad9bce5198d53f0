/*
 * Recognizes comparisons of a column with constants of its own type, joined by AND, OR and NOT.
 * It never reports a mistake: whatever it does not know is SQLite's to run, or to refuse.
 */
#include <ctype.h>
#include <strings.h>

#include "query/predicate.h"

#define DEEPEST_NESTING 64
/* Up to here a double holds every whole number, so that 1e6 compares as 1000000 does. */
#define LARGEST_EXACT (INT64_C(1) << 53)

struct parser {
	const char *next;
	struct pool *texts;
	enum table_id table;
	int depth;
	struct error *error;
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

/* Takes over the operands. Like all that follow, it gives NULL when parsing cannot go on. */
static struct predicate *new_predicate(struct parser *parser, struct predicate model)
{
	struct predicate *predicate = malloc(sizeof(*predicate));
	if (predicate) {
		*predicate = model;
		return predicate;
	}
	predicate_free(model.first_operand);
	parser->error = error_first(parser->error, error_no_memory());
	return NULL;
}

static struct predicate *wrap(struct parser *parser, enum test test, struct predicate *operand)
{
	return operand ? new_predicate(parser, (struct predicate){ test, operand }) : NULL;
}

static struct predicate *negate_if(struct parser *parser, bool negates, struct predicate *operand)
{
	return negates ? wrap(parser, TEST_NOT, operand) : operand;
}

static bool take_text(struct parser *parser, int64_t *id)
{
	if (!take(parser, "'"))
		return false;
	AUTO_VECTOR VECTOR(char) text = { 0 };
	for (; !parser->error && *parser->next; parser->next++) {
		if (*parser->next == '\'' && *++parser->next != '\'') {
			parser->error = pool_add_bytes(parser->texts, text.count ? text.items : "",
						       text.count, id);
			return !parser->error;
		}
		parser->error = vector_push(&text, *parser->next);
	}
	return false;
}

static bool take_digits(struct parser *parser, int64_t *number)
{
	const char *first = parser->next;
	for (*number = 0; isdigit((unsigned char)*parser->next); parser->next++) {
		if (*number > (INT64_MAX - 9) / 10)
			return false;
		*number = *number * 10 + (*parser->next - '0');
	}
	return parser->next > first;
}

static bool take_number(struct parser *parser, int64_t *number)
{
	bool is_negative = take(parser, "-");
	if (!take_digits(parser, number))
		return false;
	if (tolower((unsigned char)*parser->next) == 'e') {
		int64_t exponent;
		parser->next++;
		if (!take_digits(parser, &exponent) || exponent > 16)
			return false;
		while (*number <= LARGEST_EXACT && exponent--)
			*number *= 10;
		if (*number > LARGEST_EXACT)
			return false;
	}
	*number *= is_negative ? -1 : 1;
	return !is_word_character(*parser->next) && *parser->next != '.';
}

static struct predicate *parse_constant(struct parser *parser, const struct column *column,
					enum test test, unsigned orders)
{
	struct predicate model = { test, .column = column, .value = UNKNOWN, .orders = orders };
	if (!take(parser, "NULL") &&
	    !(column->field.unit == UNIT_TEXT ? take_text : take_number)(parser, &model.value))
		return NULL;
	if (test == TEST_LIKE && take(parser, "ESCAPE")) {
		int64_t id;
		if (!take_text(parser, &id) || strlen(pool_text(parser->texts, id)) != 1)
			return NULL;
		model.escape = *pool_text(parser->texts, id);
		if (model.escape == '%' || model.escape == '_')
			return NULL;
	}
	return new_predicate(parser, model);
}

static struct predicate *parse_list(struct parser *parser, const struct column *column)
{
	AUTO(predicate_free) struct predicate *items = NULL;
	struct predicate **link = &items;
	if (!take(parser, "("))
		return NULL;
	do {
		if (!(*link = parse_constant(parser, column, TEST_ORDER, ORDER_EQUAL)))
			return NULL;
		link = &(*link)->next;
	} while (take(parser, ","));
	return take(parser, ")") ? wrap(parser, TEST_OR, TAKE(items)) : NULL;
}

static struct predicate *parse_between(struct parser *parser, const struct column *column)
{
	AUTO(predicate_free) struct predicate *bounds = NULL;
	bounds = parse_constant(parser, column, TEST_ORDER, ORDER_EQUAL | ORDER_MORE);
	if (!bounds || !take(parser, "AND"))
		return NULL;
	bounds->next = parse_constant(parser, column, TEST_ORDER, ORDER_LESS | ORDER_EQUAL);
	return bounds->next ? wrap(parser, TEST_AND, TAKE(bounds)) : NULL;
}

/* `trace` is left out: the views hold a trace's own name, which a query may have replaced. */
static const struct column *take_column(struct parser *parser)
{
	char name[32];
	size_t length = 0;
	for (skip_space(parser); is_word_character(*parser->next); parser->next++) {
		if (length + 1 == sizeof(name))
			return NULL;
		name[length++] = *parser->next;
	}
	name[length] = '\0';
	const struct column *column = column_named(parser->table, name);
	return column && !(column->traits & COLUMN_NOT_IN_SQL) && !column_is(column, "trace") ?
		       column :
		       NULL;
}

static struct predicate *parse_comparison(struct parser *parser)
{
	static const struct {
		const char *token;
		unsigned orders;
	} operators[] = {
		{ "<=", ORDER_LESS | ORDER_EQUAL },
		{ ">=", ORDER_MORE | ORDER_EQUAL },
		{ "<>", ORDER_LESS | ORDER_MORE },
		{ "!=", ORDER_LESS | ORDER_MORE },
		{ "==", ORDER_EQUAL },
		{ "=", ORDER_EQUAL },
		{ "<", ORDER_LESS },
		{ ">", ORDER_MORE },
	};
	const struct column *column = take_column(parser);
	if (!column)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(operators); i++) {
		if (take(parser, operators[i].token))
			return parse_constant(parser, column, TEST_ORDER, operators[i].orders);
	}
	bool has_is = take(parser, "IS"), negates = take(parser, "NOT");
	bool is_text = column->field.unit == UNIT_TEXT;
	struct predicate *test = NULL;
	if (has_is)
		test = parse_constant(parser, column, TEST_IS, 0);
	else if (negates && take(parser, "NULL"))
		test = new_predicate(
			parser, (struct predicate){ TEST_IS, .column = column, .value = UNKNOWN });
	else if (take(parser, "IN"))
		test = parse_list(parser, column);
	else if (take(parser, "BETWEEN"))
		test = parse_between(parser, column);
	else if (is_text && take(parser, "GLOB"))
		test = parse_constant(parser, column, TEST_GLOB, 0);
	else if (is_text && take(parser, "LIKE"))
		test = parse_constant(parser, column, TEST_LIKE, 0);
	return negate_if(parser, negates, test);
}

static struct predicate *parse_joined(struct parser *parser, enum test test);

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
	return negate_if(parser, negates, wrap(parser, TEST_IS_TRUE, TAKE(inner)));
}

static bool tests_parts(const struct predicate *predicate)
{
	for (; predicate; predicate = predicate->next) {
		if (predicate->column ? predicate->column->traits & COLUMN_VARIES :
					tests_parts(predicate->first_operand))
			return true;
	}
	return false;
}

static struct predicate *parse_of_request(struct parser *parser)
{
	AUTO(predicate_free) struct predicate *inner = parse_joined(parser, TEST_OR);
	if (!inner || !take(parser, ")") || !trace_tables[parser->table].has_parts ||
	    tests_parts(inner))
		return NULL;
	return wrap(parser, TEST_REQUEST, TAKE(inner));
}

static struct predicate *parse_factor(struct parser *parser)
{
	if (++parser->depth > DEEPEST_NESTING)
		return NULL;
	struct predicate *factor = take(parser, "NOT") ?
					   wrap(parser, TEST_NOT, parse_factor(parser)) :
				   take(parser, "(")		  ? parse_bracketed(parser) :
				   take(parser, OF_WHOLE_REQUEST) ? parse_of_request(parser) :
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
	return operands->next ? wrap(parser, test, TAKE(operands)) : TAKE(operands);
}

struct error *predicate_parse(enum table_id table, const char *sql, struct pool *texts,
			      struct predicate **result)
{
	struct parser parser = { sql, texts, table };
	AUTO(predicate_free) struct predicate *predicate = parse_joined(&parser, TEST_OR);
	skip_space(&parser);
	if (!parser.error && !*parser.next)
		*result = TAKE(predicate);
	return parser.error;
}
