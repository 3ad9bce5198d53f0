#include "export/iolog.h"

#include <inttypes.h>

#include "base/text.h"
#include "query/export.h"
#include "query/pivot.h"

/* A replay writes over its targets. These lead nowhere until the user gives real ones. */
#define FILES_DIRECTORY "ioledger-replay/"
#define DISK "needs-replay_redirect/disk"
/* A process can usually have 1,024. */
#define MAX_OPEN_FILES 900
/* They are sorted in memory, and fio takes several times as much for each. */
#define MAX_IOS 20000000
/* fio takes a buffer of the largest size for each I/O that it may have in flight. */
#define MAX_PIECE_BYTES (64 * MIB)

static const struct action {
	const char *io_type, *word;
	bool has_range;
} actions[] = {
	{ "read", "read", true }, { "write", "write", true }, { "discard", "trim", true },
	{ "flush", "sync" },	  { "fsync", "sync" },	      { "fdatasync", "datasync" },
};

struct entry {
	int64_t time_ns, id, offset_bytes, size_bytes;
	uint32_t target;
	uint16_t action;
	bool syncs; /* as a write with O_SYNC does */
};

struct target {
	size_t entry_count; /* still to be written */
	bool is_open;
};

struct iolog {
	const struct pool *texts;
	bool by_file;
	const struct column *offset, *size;
	int64_t type_texts[ARRAY_SIZE(actions)];
	struct map targets; /* by the id of the disk's or file's name */
	VECTOR(struct entry) entries;
	bool of_calls;
	int64_t direct_text, sync_text;
	int64_t other_count, unplaced_count, direct_count;
	VECTOR(uint32_t) opened; /* since all were last closed */
	size_t open_count;
};

static void iolog_free(struct iolog *log)
{
	map_free(&log->targets);
	vector_free(&log->entries);
	vector_free(&log->opened);
}

static int64_t file_name(const struct source *source, const struct io_row *row)
{
	return row_label(source, LABEL_SHOWN_PATH, row);
}

static struct error *refuse_second_disk(const struct iolog *log, int64_t name)
{
	const char *first = pool_text(log->texts, *(const int64_t *)map_key_at(&log->targets, 0));
	const char *second = pool_text(log->texts, name);
	return error_usage(
		"a replay has one disk, and the selection has %s and %s; choose one with --disk, or use --by-file",
		first ? first : "[unknown]", second ? second : "[unknown]");
}

static struct error *add_entry(void *target, const struct source *source, const struct io_row *row)
{
	struct iolog *log = target;
	struct entry entry = { row->field[IO_TIME] - MAX(row->field[IO_SINCE_INIT], 0),
			       row->field[IO_ID] };
	int64_t type = row_label(source, LABEL_IO_TYPE, row);
	while (entry.action < ARRAY_SIZE(actions) && log->type_texts[entry.action] != type)
		entry.action++;
	if (entry.action == ARRAY_SIZE(actions)) {
		log->other_count++;
		return NULL;
	}
	if (actions[entry.action].has_range) {
		entry.offset_bytes = column_value(log->offset, source, row);
		entry.size_bytes = column_value(log->size, source, row);
	}
	int64_t name = log->by_file ? file_name(source, row) : row_label(source, LABEL_DISK, row);
	if ((log->by_file && !known(name)) || entry.offset_bytes < 0 ||
	    entry.size_bytes < actions[entry.action].has_range) {
		log->unplaced_count++;
		return NULL;
	}
	struct target *file = map_put(&log->targets, &name, NULL);
	if (!file)
		return error_no_memory();
	if (!log->by_file && log->targets.count > 1)
		return refuse_second_disk(log, name);
	file->entry_count++;
	if (log->of_calls && actions[entry.action].has_range) {
		log->direct_count += row_label(source, LABEL_IO_MODE, row) == log->direct_text;
		entry.syncs = type == source->write_word &&
			      row_label(source, LABEL_FLAGS, row) == log->sync_text;
	}
	entry.target = map_index_of(&log->targets, file);
	return vector_push(&log->entries, entry);
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	if (a->time_ns != b->time_ns || a->id != b->id)
		return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns) :
						  COMPARE(a->id, b->id);
	return a->target != b->target ? COMPARE(a->target, b->target) :
					COMPARE(a->offset_bytes, b->offset_bytes);
}

/* The selected parts of a request that adjoin are one I/O again. */
static void join_parts(struct iolog *log)
{
	struct entry *last = NULL;
	vector_for_each(entry, &log->entries) {
		if (last && last->id == entry->id && last->target == entry->target &&
		    entry->offset_bytes - last->offset_bytes == last->size_bytes) {
			last->size_bytes += entry->size_bytes;
			((struct target *)map_value_at(&log->targets, entry->target))
				->entry_count--;
		} else {
			last = last ? last + 1 : entry;
			*last = *entry;
		}
	}
	log->entries.count = last ? (size_t)(last - log->entries.items) + 1 : 0;
}

static void put_action(FILE *file, const struct iolog *log, int64_t time_us, size_t target,
		       const char *word)
{
	if (log->by_file)
		fprintf(file, "%" PRId64 " " FILES_DIRECTORY "%zu %s", time_us, target + 1, word);
	else
		fprintf(file, "%" PRId64 " " DISK " %s", time_us, word);
}

static void close_target(FILE *file, struct iolog *log, int64_t time_us, uint32_t index)
{
	if (!TAKE_VALUE(((struct target *)map_value_at(&log->targets, index))->is_open, false))
		return;
	put_action(file, log, time_us, index, "close\n");
	log->open_count--;
}

static struct error *open_target(FILE *file, struct iolog *log, int64_t time_us, uint32_t index)
{
	if (log->open_count == MAX_OPEN_FILES) {
		vector_for_each(other, &log->opened)
			close_target(file, log, time_us, *other);
		log->opened.count = 0;
	}
	put_action(file, log, time_us, index, "open\n");
	((struct target *)map_value_at(&log->targets, index))->is_open = true;
	log->open_count++;
	return vector_push(&log->opened, index);
}

static struct error *put_entry(FILE *file, struct iolog *log, const struct entry *entry,
			       int64_t time_us)
{
	struct target *target = map_value_at(&log->targets, entry->target);
	if (!target->is_open)
		TRY(open_target(file, log, time_us, entry->target));
	int64_t done_bytes = 0;
	do {
		int64_t size_bytes = MIN(entry->size_bytes - done_bytes, MAX_PIECE_BYTES);
		put_action(file, log, time_us, entry->target, actions[entry->action].word);
		fprintf(file, " %" PRIu64 " %" PRId64 "\n",
			(uint64_t)entry->offset_bytes + done_bytes, size_bytes);
		done_bytes += size_bytes;
	} while (done_bytes < entry->size_bytes);
	if (entry->syncs)
		put_action(file, log, time_us, entry->target, "datasync 0 0\n");
	if (!--target->entry_count)
		close_target(file, log, time_us, entry->target);
	return NULL;
}

static struct error *put_log(FILE *file, struct iolog *log)
{
	/* fio takes a time of 0 for none, and would not wait after it. */
	const int64_t first_us = 1;
	fputs("fio version 3 iolog\n", file);
	for (size_t i = 0; i < log->targets.count; i++)
		put_action(file, log, first_us, i, "add\n");
	vector_for_each(entry, &log->entries)
		TRY(put_entry(file, log, entry,
			      first_us +
				      (entry->time_ns - log->entries.items->time_ns) / NS_PER_US));
	return NULL;
}

static struct error *note_left_out(const struct iolog *log, enum table_id table,
				   struct remarks *notes)
{
	const char *noun = trace_tables[table].noun;
	if (log->other_count)
		TRY(ADD_REMARK(notes, "left out %s %s%s of a type that fio cannot replay",
			       format_count(log->other_count).text, noun,
			       log->other_count == 1 ? "" : "s"));
	if (log->unplaced_count)
		TRY(ADD_REMARK(notes, "left out %s %s%s with no %s",
			       format_count(log->unplaced_count).text, noun,
			       log->unplaced_count == 1 ? "" : "s",
			       log->by_file ? "file, no offset in it or no size" :
					      "offset or no size"));
	if (log->direct_count)
		TRY(ADD_REMARK(
			notes,
			"direct reads and writes among the calls: %s. A log cannot say so; give fio --direct=1 for them",
			format_count(log->direct_count).text));
	return NULL;
}

static bool moves_data(const struct iolog *log)
{
	vector_for_each(entry, &log->entries) {
		if (actions[entry->action].has_range)
			return true;
	}
	return false;
}

struct error *export_iolog(struct dataset *dataset, const struct selection *selection, bool by_file,
			   FILE *file, struct remarks *notes)
{
	enum table_id table = selection->table;
	if (!column_named(table, "file_offset"))
		return error_usage("fio replays disk I/O or file calls, not %s; leave out --table",
				   trace_tables[table].plural);
	bool of_calls = !column_named(table, "min_offset");
	by_file |= of_calls;
	__attribute__((cleanup(iolog_free))) struct iolog log = {
		&dataset->texts,
		by_file,
		.offset = column_named(table, by_file ? "file_offset" : "min_offset"),
		.size = column_named(table, "size"),
		.targets = MAP_OF(int64_t, struct target),
		.of_calls = of_calls,
	};
	int64_t count;
	TRY(pivot_count(dataset, selection, "count", &count));
	if (count > MAX_IOS)
		return error_usage(
			"a replay can have %s I/Os, and the selection has %s; narrow it with --from and --to",
			format_count(MAX_IOS).text, format_count(count).text);
	for (size_t i = 0; i < ARRAY_SIZE(actions); i++)
		TRY(pool_add(&dataset->texts, actions[i].io_type, &log.type_texts[i]));
	struct needs needs = { BIT(IO_ID) | BIT(IO_TIME) | BIT(IO_SINCE_INIT),
			       BIT(LABEL_IO_TYPE) | BIT(by_file ? LABEL_SHOWN_PATH : LABEL_DISK) };
	TRY(pool_add(&dataset->texts, "direct", &log.direct_text));
	TRY(pool_add(&dataset->texts, "sync", &log.sync_text));
	needs.labels |= BIT(LABEL_IO_MODE) | BIT(LABEL_FLAGS);
	column_add_needs(log.offset, &needs);
	column_add_needs(log.size, &needs);
	TRY(export_scan(dataset, selection, needs, &(struct export_visitor){ &log, add_entry }));
	TRY(note_left_out(&log, table, notes));
	if (!moves_data(&log))
		return error_new(
			"the selection has no read, write or discard %s, so fio would have nothing to replay",
			by_file ? "at a known place in a file" : "with an offset");
	vector_sort(&log.entries, compare_entries);
	join_parts(&log);
	return put_log(file, &log);
}
