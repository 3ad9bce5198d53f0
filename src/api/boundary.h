/* What crosses between the library's caller and the core: errors, options, values and columns. */
#pragma once

#include <ioledger.h>

#include "base/rows.h"
#include "query/health.h"

/* A public error is the core's own, under another name. */
static inline struct ioledger_error *public_error(struct error *error)
{
	return (struct ioledger_error *)error;
}

/* TRY, for a function that returns a public error. */
#define API_TRY(call)                                    \
	do {                                             \
		struct error *api_error_ = (call);       \
		if (api_error_)                          \
			return public_error(api_error_); \
	} while (0)

#define REQUIRE(argument) API_TRY((argument) ? NULL : error_usage("%s is NULL", #argument))

/*
 * Copies a caller's options, which may be NULL, or from an older or a newer header, over zeros.
 * `last_of_first` is the member that ended the struct when it was first released.
 */
#define READ_OPTIONS(given, ours, last_of_first)   \
	read_options(given, ours, sizeof(*(ours)), \
		     offsetof(__typeof__(*(ours)), last_of_first) + sizeof((ours)->last_of_first))
MUST_CHECK struct error *read_options(const void *given, void *ours, size_t our_size,
				      size_t min_size);

struct ioledger_value public_value(struct cell cell);
#define NO_VALUE public_value((struct cell){ CELL_BLANK })

struct public_columns {
	VECTOR(struct ioledger_column) list;
	struct pool texts;
};

MUST_CHECK struct error *public_columns_add(struct public_columns *columns,
					    const struct field *field);
void public_columns_free(struct public_columns *columns);

static inline const struct ioledger_column *public_column_at(const struct public_columns *columns,
							     size_t index)
{
	return index < columns->list.count ? &columns->list.items[index] : NULL;
}

static inline const char *remark_at(const struct remarks *remarks, size_t index)
{
	return index < remarks->list.count ? remarks->list.items[index] : NULL;
}
