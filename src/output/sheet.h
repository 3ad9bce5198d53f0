/* Writes typed rows in any format. Text is made harmless for the format, whatever its bytes. */
#pragma once

#include "base/cleanup.h"
#include "base/rows.h"
#include "base/suggest.h"
#include "output/style.h"

/* Offers each format that it passes over as a suggestion. */
bool format_find(struct suggestion *name, enum format *format);
MUST_CHECK struct error *format_by_name(const char *name, enum format *format);
/* FORMAT_UNSET if the file name's ending is not that of a format. */
enum format format_by_ending(const char *path);

struct sheet;

MUST_CHECK struct error *sheet_new(const struct sheet_style *style, FILE *file,
				   struct sheet **result);
struct row_sink sheet_sink(struct sheet *sheet);
/* Writes what was buffered, and flushes the file. */
MUST_CHECK struct error *sheet_finish(struct sheet *sheet);
void sheet_free(struct sheet *sheet);
DEFINE_CLEANUP(struct sheet *, sheet_free)
