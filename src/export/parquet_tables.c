#include "export/parquet_tables.h"

#include "export/parquet.h"
#include "store/info_keys.h"

enum added_column {
	ADDED_WALL_TIME,
	ADDED_WALL_TIME_NS,
	ADDED_DISK_MODEL,
	ADDED_HOST, /* last, since a partition lacks it */
	ADDED_COUNT,
};

static const struct parquet_column added_columns[ADDED_COUNT] = {
	{ "wall_time", PARQUET_TIMESTAMP },
	{ "wall_time_ns", PARQUET_INTEGER },
	{ "disk_model", PARQUET_TEXT },
	{ "host", PARQUET_TEXT },
};

struct table_writer {
	struct dataset *dataset;
	const struct parquet_options *options;
	FILE *file;
	struct export_columns own;
	struct parquet_column columns[COLUMN_SLOTS + ADDED_COUNT];
	struct parquet *parquet;
	/* Of the trace being read. */
	const struct source *source;
	int64_t host, started_ns;
	struct map models; /* the ids of their text, by that of the disk's name */
};

static void table_writer_free(struct table_writer *writer)
{
	parquet_free(writer->parquet);
	map_free(&writer->models);
}

static int64_t after_start(int64_t started_ns, int64_t time_ns)
{
	int64_t sum_ns;
	return !known(started_ns) || !known(time_ns) ||
			       __builtin_add_overflow(started_ns, time_ns, &sum_ns) || sum_ns < 0 ?
		       UNKNOWN :
		       sum_ns;
}

int64_t wall_time_ns(const struct source *source, int64_t time_ns)
{
	return after_start(trace_info_number(source->trace, INFO_STARTED), time_ns);
}

static int64_t as_timestamp(int64_t unix_ns)
{
	return known(unix_ns) ? unix_ns / NS_PER_US : UNKNOWN;
}

/* Two disks that had one name in turn may be of different models. It is then not known. */
static struct error *add_model(struct table_writer *writer, const struct device_name *disk)
{
	int64_t name, model;
	bool added;
	TRY(pool_add(&writer->dataset->texts, disk->name, &name));
	TRY(pool_add(&writer->dataset->texts, disk->model, &model));
	int64_t *kept = map_put(&writer->models, &name, &added);
	if (!kept)
		return error_no_memory();
	*kept = added || *kept == model ? model : UNKNOWN;
	return NULL;
}

static struct error *begin_source(struct table_writer *writer, const struct source *source)
{
	writer->source = source;
	writer->started_ns = trace_info_number(source->trace, INFO_STARTED);
	map_clear(&writer->models);
	vector_for_each(device, &source->facts->devices) {
		if (device->is_disk)
			TRY(add_model(writer, device));
	}
	const char *host = writer->options->host;
	return pool_add(&writer->dataset->texts,
			host ? host : trace_info_text(source->trace, INFO_HOST), &writer->host);
}

static struct error *write_row(void *target, const struct source *source, const struct io_row *row)
{
	struct table_writer *writer = target;
	int64_t values[COLUMN_SLOTS + ADDED_COUNT], *added = values + writer->own.count;
	if (source != writer->source)
		TRY(begin_source(writer, source));
	for (size_t i = 0; i < writer->own.count; i++)
		values[i] = column_value(writer->own.items[i], source, row);
	const int64_t *model =
		map_get(&writer->models, &(int64_t){ row_label(source, LABEL_DISK, row) });
	added[ADDED_WALL_TIME_NS] = after_start(writer->started_ns, row->field[IO_TIME]);
	added[ADDED_WALL_TIME] = as_timestamp(added[ADDED_WALL_TIME_NS]);
	added[ADDED_DISK_MODEL] = model ? *model : UNKNOWN;
	added[ADDED_HOST] = writer->host;
	return parquet_add(writer->parquet, values);
}

static struct error *begin_file(void *target)
{
	struct table_writer *writer = target;
	for (size_t i = 0; i < writer->own.count; i++) {
		const struct field *field = &writer->own.items[i]->field;
		struct parquet_column *column = &writer->columns[i];
		snprintf(column->name, sizeof(column->name), "%s%s", field->name,
			 unit_suffix(field->unit, false));
		column->type = field->unit == UNIT_TEXT ? PARQUET_TEXT : PARQUET_INTEGER;
	}
	memcpy(writer->columns + writer->own.count, added_columns, sizeof(added_columns));
	return parquet_open(writer->file, writer->columns,
			    writer->own.count + ADDED_COUNT - writer->options->is_partition,
			    &writer->dataset->texts, &writer->parquet);
}

struct error *export_parquet(struct dataset *dataset, const struct selection *selection,
			     const struct parquet_options *options, FILE *file)
{
	__attribute__((cleanup(table_writer_free))) struct table_writer writer = {
		dataset, options, file, .models = MAP_OF(int64_t, int64_t)
	};
	TRY(export_choose_columns(selection->table, &(struct export_options){ options->columns },
				  &writer.own));
	struct needs needs = writer.own.needs;
	needs.fields |= BIT(IO_TIME);
	needs.labels |= BIT(LABEL_DISK);
	TRY(export_scan(dataset, selection, needs,
			&(struct export_visitor){ &writer, write_row, begin_file }));
	return parquet_finish(writer.parquet);
}

struct error *export_parquet_info(struct dataset *dataset, FILE *file)
{
	/* A Parquet column has one type, so `value` is text, and `number` is it again if it is one.
	 */
	static const struct parquet_column columns[] = {
		{ "key", PARQUET_TEXT },
		{ "value", PARQUET_TEXT },
		{ "number", PARQUET_INTEGER },
		{ "trace", PARQUET_TEXT },
		{ "wall_time", PARQUET_TIMESTAMP },
		{ "wall_time_ns", PARQUET_INTEGER },
	};
	const struct source *source = &dataset->sources.items[0];
	int64_t started_ns = wall_time_ns(source, 0);
	AUTO(parquet_free) struct parquet *parquet = NULL;
	TRY(parquet_open(file, columns, ARRAY_SIZE(columns), &dataset->texts, &parquet));
	vector_for_each(entry, &source->facts->info) {
		int64_t key, value;
		TRY(pool_add(&dataset->texts, entry->key, &key));
		TRY(pool_add(&dataset->texts, entry->text, &value));
		TRY(parquet_add(parquet,
				(const int64_t[]){ key, value, entry->number, source->name,
						   as_timestamp(started_ns), started_ns }));
	}
	return parquet_finish(parquet);
}
