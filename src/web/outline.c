#include "web/outline.h"

#include "base/hash.h"
#include "output/numbers.h"
#include "web/row_ids.h"

#define MAX_OUTLINE_ROWS 1000000

static struct error *begin(void *target, const struct field *fields, size_t count)
{
	struct outline *outline = target;
	for (size_t i = 0; i < count; i++) {
		struct field field = fields[i];
		TRY(pool_keep(&outline->texts, field.name, &field.name));
		TRY(pool_keep(&outline->texts, field.title, &field.title));
		TRY(vector_push(&outline->fields, field));
	}
	return NULL;
}

static struct error *add_row(void *target, const struct row *row)
{
	struct outline *outline = target;
	size_t index = outline->rows.count;
	if (index == MAX_OUTLINE_ROWS)
		return error_usage(
			"that makes more than %s rows; group or fold names, or select fewer I/Os",
			format_count(MAX_OUTLINE_ROWS).text);
	struct outline_row kept = { 0, row->indent, .end = index + 1 };
	for (size_t i = 0; i < outline->fields.count; i++) {
		const struct field *field = &outline->fields.items[i];
		struct short_text room;
		const char *text;
		TRY(pool_keep(&outline->texts, human_cell(&row->cells[i], field, &room), &text));
		TRY(vector_push(&outline->cells, text));
		kept.is_name |= cell_is_number(&row->cells[i]);
		if (!i || field->unit <= UNIT_NONE)
			kept.hash = hash_mix(kept.hash, hash_bytes(text, strlen(text))) >>
				    ID_SPARE_BITS;
	}
	for (; outline->unended.count > (size_t)row->indent; outline->unended.count--)
		outline->rows.items[outline->unended.items[outline->unended.count - 1]].end = index;
	TRY(vector_push(&outline->unended, index));
	return vector_push(&outline->rows, kept);
}

struct row_sink outline_sink(struct outline *outline)
{
	return (struct row_sink){ outline, begin, add_row };
}

void outline_free(struct outline *outline)
{
	vector_free(&outline->fields);
	vector_free(&outline->rows);
	vector_free(&outline->cells);
	vector_free(&outline->unended);
	pool_free(&outline->texts);
	*outline = (struct outline){ 0 };
}

void outline_find_children(const struct outline *outline, const char *path, size_t *first,
			   size_t *end)
{
	const struct outline_row *rows = outline->rows.items;
	*first = 0;
	*end = outline->rows.count - !!outline->rows.count;
	while (*path && *first < *end) {
		uint64_t hash = strtoull(path, NULL, ID_BASE);
		while (*first < *end && rows[*first].hash != hash)
			*first = rows[*first].end;
		if (*first < *end)
			*end = rows[(*first)++].end;
		path += strcspn(path, ".");
		path += !!*path;
	}
}
