#include "query/getters.h"

#include "base/text.h"

#define GETTER(name)                                                      \
	int64_t name(__attribute__((unused)) struct slots slots,          \
		     __attribute__((unused)) const struct source *source, \
		     __attribute__((unused)) const struct io_row *row)

/* Only a damaged trace can overflow, and that gives unknown. */
static int64_t plus(int64_t a, int64_t b)
{
	int64_t sum;
	return known(a) && known(b) && !__builtin_add_overflow(a, b, &sum) ? sum : UNKNOWN;
}

static int64_t minus(int64_t a, int64_t b)
{
	return known(b) ? plus(a, -b) : UNKNOWN;
}

/* A whole request has a name only if its parts agree on it. */
static int64_t agreed(column_getter *get, struct slots slots, const struct source *source,
		      const struct io_row *row, int64_t value)
{
	for (size_t i = 0; i < row->part_count; i++) {
		struct io_row part = { .field = { [IO_CONTEXT] = row->parts[i].context,
						  [IO_FILE] = row->parts[i].file } };
		if (get(slots, source, &part) != value)
			return UNKNOWN;
	}
	return value;
}

GETTER(get_label)
{
	int64_t value = row_label(source, slots.first, row);
	return row->part_count ? agreed(get_label, slots, source, row, value) : value;
}

GETTER(get_either_label)
{
	int64_t first = row_label(source, slots.first, row);
	int64_t value = known(first) ? first : row_label(source, slots.second, row);
	return row->part_count ? agreed(get_either_label, slots, source, row, value) : value;
}

GETTER(get_field)
{
	return row->field[slots.first];
}

GETTER(get_sum)
{
	return plus(row->field[slots.first], row->field[slots.second]);
}

GETTER(get_difference)
{
	return minus(row->field[slots.first], row->field[slots.second]);
}

GETTER(get_last_byte)
{
	return minus(get_sum(slots, source, row), 1);
}

GETTER(get_field_if_completed)
{
	return row_label(source, LABEL_COMPLETED, row) > 0 ? row->field[slots.first] : UNKNOWN;
}

GETTER(get_field_if_completed_unless)
{
	return row->field[slots.second] > 0 ? UNKNOWN : get_field_if_completed(slots, source, row);
}

GETTER(get_field_unless_summed)
{
	return row_label(source, LABEL_STATE, row) == source->summed_word ? UNKNOWN :
									    row->field[slots.first];
}

GETTER(get_one)
{
	return 1;
}

GETTER(get_count)
{
	return !row->merged;
}

GETTER(get_merged)
{
	return row->merged;
}

GETTER(get_annotation)
{
	for (size_t i = 0; i < row->part_count; i++) {
		if (known(row->parts[i].note))
			return source->several_notes;
	}
	const int64_t *text = map_get(&source->notes, &row->field[IO_NOTE]);
	return text ? *text : UNKNOWN;
}

GETTER(get_trace)
{
	return source->name;
}

GETTER(get_mark)
{
	return phase_text(source, phase_at(source, row->field[IO_TIME]));
}

GETTER(get_if_read)
{
	return row_label(source, LABEL_IO_TYPE, row) == source->read_word ?
		       row->field[slots.first] :
		       0;
}

GETTER(get_if_write)
{
	return row_label(source, LABEL_IO_TYPE, row) == source->write_word ?
		       row->field[slots.first] :
		       0;
}

GETTER(get_flushes)
{
	return !row->merged && row_label(source, LABEL_IO_TYPE, row) == source->flush_word;
}

/* Besides writes, only reads and faults have a size. */
GETTER(get_call_read_size)
{
	return row_label(source, LABEL_IO_TYPE, row) == source->write_word ? 0 :
									     row->field[CALL_SIZE];
}

GETTER(get_call_write_size)
{
	return row_label(source, LABEL_IO_TYPE, row) == source->write_word ? row->field[CALL_SIZE] :
									     0;
}

GETTER(get_field_times_100)
{
	int64_t product;
	return __builtin_mul_overflow(row->field[slots.first], 100, &product) ? UNKNOWN : product;
}

GETTER(get_unsettled_read_size)
{
	return known(row->field[slots.first]) ? 0 : get_call_read_size(slots, source, row);
}

/* A mapping's hits are in no row, so its faults say nothing of a hit rate. */
GETTER(get_unsettled_hit_size)
{
	return row_label(source, LABEL_IO_TYPE, row) == source->read_word ?
		       get_unsettled_read_size(slots, source, row) :
		       get_call_read_size(slots, source, row);
}

/* A write has an async time once all of it has reached a disk, and none if it never will. */
GETTER(get_unsettled_write_size)
{
	int64_t written_bytes = row->field[slots.first];
	return !written_bytes || (known(written_bytes) && known(row->field[CALL_ASYNC])) ?
		       0 :
		       get_call_write_size(slots, source, row);
}

const char *wpa_io_type(const char *word)
{
	static const char *const words[IO_TYPE_COUNT] = {
		NULL, "Read", "Write", "Flush", "Discard", "Zeroes", "Passthrough", "Other",
	};
	int type = word_number(word, io_type_names, IO_TYPE_COUNT);
	return type ? words[type] : word;
}

const char *wpa_priority(const char *word)
{
	if (strcmp(word, "idle") == 0)
		return "Very Low";
	if (text_starts_with(word, "rt/"))
		return "Critical";
	if (strcmp(word, "none") == 0 || strcmp(word, "be/4") == 0)
		return "Normal";
	if (text_starts_with(word, "be/"))
		return strcmp(word, "be/4") > 0 ? "Low" : "High";
	return word;
}
