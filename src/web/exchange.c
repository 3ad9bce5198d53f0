#include "web/exchange.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "output/markup.h"
#include "output/numbers.h"

#define LARGEST_PAGE 100000

const char *exchange_text(const struct exchange *exchange, const char *name)
{
	vector_for_each(parameter, &exchange->parameters) {
		if (strcmp(parameter->name, name) == 0 && *parameter->value)
			return parameter->value;
	}
	return NULL;
}

struct error *exchange_number(const struct exchange *exchange, const char *name, int64_t min,
			      int64_t max, int64_t *value)
{
	const char *text = exchange_text(exchange, name);
	*value = min;
	struct error *error = text ? parse_integer(text, min, max, value) : NULL;
	return error ? error_wrap(error, "%s", name) : NULL;
}

void put_exact(FILE *file, const char *before, const char *name, const char *text)
{
	fprintf(file, "%s\"%s\":", before, name);
	put_json_string(file, text);
}

void put_shown_string(FILE *file, const char *text)
{
	AUTO_FREE char *safe = text ? text_for_terminal(text) : NULL;
	put_json_string(file, text && !safe ? "[out of memory]" : safe);
}

void put_shown(FILE *file, const char *before, const char *name, const char *text)
{
	fprintf(file, "%s\"%s\":", before, name);
	put_shown_string(file, text);
}

void put_shown_cell(FILE *file, const struct cell *cell, const struct field *field)
{
	struct short_text room;
	put_shown_string(file, human_cell(cell, field, &room));
}

void put_flag(FILE *file, const char *name, bool value)
{
	fprintf(file, ",\"%s\":%s", name, value ? "true" : "false");
}

void put_remarks(FILE *file, const char *name, const struct remarks *remarks)
{
	fprintf(file, ",\"%s\":[", name);
	vector_for_each(remark, &remarks->list) {
		fputs(remark > remarks->list.items ? "," : "", file);
		put_shown_string(file, *remark);
	}
	fputs("]", file);
}

struct error *read_page_range(const struct exchange *exchange, struct page_range *range)
{
	const char *parent = exchange_text(exchange, "parent");
	range->parent = parent ? parent : "";
	TRY(exchange_number(exchange, "first", 0, MAX_ROWS, &range->first));
	TRY(exchange_number(exchange, "count", 1, LARGEST_PAGE, &range->count));
	range->count = MIN(range->count, MAX_ROWS - range->first);
	return NULL;
}

void end_page(FILE *file, int64_t total)
{
	fprintf(file, "],\"total\":%" PRId64 ",\"most\":%d}", total, MAX_ROWS);
}
