#include "api/boundary.h"

#include <math.h>

/* More than this is no struct of options, but a size that was never set. */
#define LARGEST_OPTIONS 4096

const char *ioledger_version(void)
{
	return IOLEDGER_VERSION;
}

const char *ioledger_error_message(const struct ioledger_error *error)
{
	return ((const struct error *)error)->message;
}

enum ioledger_error_kind ioledger_error_get_kind(const struct ioledger_error *error)
{
	return ((const struct error *)error)->kind == ERROR_USAGE ? IOLEDGER_ERROR_USAGE :
								    IOLEDGER_ERROR_FAILED;
}

int ioledger_error_errno(const struct ioledger_error *error)
{
	return ((const struct error *)error)->errno_value;
}

void ioledger_error_free(struct ioledger_error *error)
{
	error_free((struct error *)error);
}

struct error *read_options(const void *given, void *ours, size_t our_size, size_t min_size)
{
	memset(ours, 0, our_size);
	if (!given)
		return NULL;
	size_t size = *(const size_t *)given;
	if (size < min_size || size > LARGEST_OPTIONS)
		return error_usage("the options' size is %zu; set it to their sizeof", size);
	for (size_t i = our_size; i < size; i++) {
		if (((const char *)given)[i])
			return error_usage(
				"an option is set that libioledger %s lacks; use a newer one",
				IOLEDGER_VERSION);
	}
	memcpy(ours, given, MIN(size, our_size));
	return NULL;
}

struct ioledger_value public_value(struct cell cell)
{
	switch (cell.type) {
	case CELL_INTEGER:
		return (struct ioledger_value){ IOLEDGER_INTEGER, cell.integer,
						(double)cell.integer };
	case CELL_REAL:
		return (struct ioledger_value){ IOLEDGER_REAL, .real = cell.real };
	case CELL_TEXT:
		return (struct ioledger_value){ IOLEDGER_TEXT, .real = NAN, .text = cell.text };
	case CELL_NULL:
		return (struct ioledger_value){ IOLEDGER_UNKNOWN, .real = NAN };
	case CELL_BLANK:
		break;
	}
	return (struct ioledger_value){ IOLEDGER_ABSENT, .real = NAN };
}

/* A switch, so that the compiler tells when the core gains a unit. */
static enum ioledger_unit public_unit(enum unit unit)
{
	switch (unit) {
	case UNIT_COUNT:
		return IOLEDGER_UNIT_COUNT;
	case UNIT_BYTES:
		return IOLEDGER_UNIT_BYTES;
	case UNIT_OFFSET:
		return IOLEDGER_UNIT_OFFSET_BYTES;
	case UNIT_INSTANT:
		return IOLEDGER_UNIT_INSTANT_NS;
	case UNIT_DURATION:
		return IOLEDGER_UNIT_DURATION_NS;
	case UNIT_PERCENT:
		return IOLEDGER_UNIT_PERCENT;
	case UNIT_PER_SECOND:
		return IOLEDGER_UNIT_PER_SECOND;
	case UNIT_BYTES_PER_SECOND:
		return IOLEDGER_UNIT_BYTES_PER_SECOND;
	case UNIT_TEXT:
	case UNIT_NONE:
		break;
	}
	return IOLEDGER_UNIT_NONE;
}

struct error *public_columns_add(struct public_columns *columns, const struct field *field)
{
	AUTO_FREE char *name = text_format("%s%s", field->name, unit_suffix(field->unit, false));
	if (!name)
		return error_no_memory();
	struct ioledger_column column = { .unit = public_unit(field->unit) };
	TRY(pool_keep(&columns->texts, name, &column.name));
	TRY(pool_keep(&columns->texts, field->title, &column.title));
	return vector_push(&columns->list, column);
}

void public_columns_free(struct public_columns *columns)
{
	vector_free(&columns->list);
	pool_free(&columns->texts);
}
