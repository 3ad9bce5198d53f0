#include "export/dataset_layout.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <time.h>

#include "base/memory_file.h"
#include "base/text.h"
#include "export/parquet_tables.h"
#include "query/conditions.h"
#include "query/pivot.h"
#include "store/info_keys.h"

/* Hive's word for NULL. */
#define NO_VALUE "__HIVE_DEFAULT_PARTITION__"
#define UNFINISHED "unfinished"
#define FINGERPRINT_MARK "x"
#define DAY_NS (86400 * NS_PER_S)
#define MAX_HOST_BYTES 64
#define LATEST_OFFSET_NS (INT64_MAX / 4)

/* Of a recording's time. */
struct span {
	int64_t recording; /* when it began; or below 0, its fingerprint's complement */
	int64_t from_ns, to_ns;
};

struct stored_file {
	struct span span;
	bool is_unfinished;  /* it has the rows that were so just before to_ns */
	int64_t fingerprint; /* of a file of trace_info */
	char *path;
};

typedef VECTOR(struct stored_file) stored_files;

static void stored_files_free(stored_files *files)
{
	vector_for_each(file, files)
		free(file->path);
	vector_free(files);
}
#define AUTO_STORED __attribute__((cleanup(stored_files_free)))

struct placer {
	int root_fd;
	struct dataset *dataset;
	const struct source *source;
	const char *host;    /* as a directory's name has it */
	struct span span;    /* of the trace */
	stored_files traces; /* the host's files of trace_info, each named for a whole trace */
	struct dataset_changes *changes;
	int64_t fingerprint;
};

static const char *table_name(enum table_id table)
{
	return table == INFO_TABLE ? "trace_info" : trace_tables[table].name;
}

static bool take_number(const char **text, int64_t least, char after, int64_t *number)
{
	char *end;
	errno = 0;
	*number = strtoll(*text, &end, 10);
	bool is_sound = end != *text && !errno && *number >= least && *end == after;
	*text = end + is_sound;
	return is_sound;
}

/* False for a file that someone else put there. */
static bool parse_name(const char *name, struct stored_file *file)
{
	struct span *span = &file->span;
	bool is_fingerprint = *name == FINGERPRINT_MARK[0];
	name += is_fingerprint;
	if (!take_number(&name, 0, '_', &span->recording) ||
	    !take_number(&name, 0, '_', &span->from_ns) ||
	    !take_number(&name, span->from_ns, '.', &span->to_ns))
		return false;
	span->recording = is_fingerprint ? ~span->recording : span->recording;
	if (isdigit((unsigned char)*name) && !take_number(&name, 0, '.', &file->fingerprint))
		return false;
	file->is_unfinished = strcmp(name, UNFINISHED ".parquet") == 0;
	return file->is_unfinished || strcmp(name, "parquet") == 0;
}

typedef struct error *entry_visitor(const struct placer *placer, const char *directory,
				    const char *name, stored_files *files);

/* A directory that does not exist has no entries. */
static struct error *each_entry(const struct placer *placer, const char *directory,
				entry_visitor *visit, stored_files *files)
{
	struct dirent **entries;
	int count = scandirat(placer->root_fd, directory, &entries, NULL, NULL);
	if (count < 0)
		return errno == ENOENT ?
			       NULL :
			       error_system(errno, "cannot list the dataset's %s", directory);
	struct error *error = NULL;
	for (int i = 0; i < count; i++) {
		if (!error)
			error = visit(placer, directory, entries[i]->d_name, files);
		free(entries[i]);
	}
	free(entries);
	return error;
}

static struct error *list_file(const struct placer *placer, const char *directory, const char *name,
			       stored_files *files)
{
	(void)placer;
	struct stored_file file = { 0 };
	if (!parse_name(name, &file))
		return NULL;
	TRY(vector_push(files, file));
	return (files->items[files->count - 1].path = text_format("%s/%s", directory, name)) ?
		       NULL :
		       error_no_memory();
}

static struct error *list_date(const struct placer *placer, const char *table, const char *name,
			       stored_files *files)
{
	if (!text_starts_with(name, "date="))
		return NULL;
	AUTO_FREE char *directory = text_format("%s/%s/host=%s", table, name, placer->host);
	return directory ? each_entry(placer, directory, list_file, files) : error_no_memory();
}

static int compare_starts(const void *left, const void *right)
{
	return COMPARE(((const struct stored_file *)left)->span.from_ns,
		       ((const struct stored_file *)right)->span.from_ns);
}

/* The host's, of every date. */
static struct error *list_table(const struct placer *placer, enum table_id table,
				stored_files *files)
{
	TRY(each_entry(placer, table_name(table), list_date, files));
	vector_sort(files, compare_starts);
	return NULL;
}

/* The first part of `span` that no file covers. It is empty if there is none. */
static struct span first_gap(const stored_files *files, struct span span)
{
	vector_for_each(file, files) {
		if (file->span.recording != span.recording || file->is_unfinished)
			continue;
		if (file->span.from_ns <= span.from_ns)
			span.from_ns = MAX(span.from_ns, file->span.to_ns);
		else
			span.to_ns = MIN(span.to_ns, file->span.from_ns);
	}
	return span;
}

static int64_t wall_time_at(const struct placer *placer, int64_t recording_ns)
{
	return wall_time_ns(placer->source, recording_ns - placer->span.from_ns);
}

/* Takes over `rows`. The file lies under the date on which `span` begins. */
static struct error *add_file(struct placer *placer, enum table_id table, struct span span,
			      const char *ending, struct predicate *rows)
{
	AUTO(predicate_free) struct predicate *predicate = rows;
	char date[sizeof(NO_VALUE)] = NO_VALUE;
	int64_t unix_ns = wall_time_at(placer, span.from_ns);
	struct tm parts;
	if (known(unix_ns) && gmtime_r(&(time_t){ unix_ns / NS_PER_S }, &parts))
		strftime(date, sizeof(date), "%F", &parts);
	TRY(vector_push(&placer->changes->added,
			(struct dataset_file){ NULL, table, { .table = table } }));
	struct dataset_file *file = &placer->changes->added.items[placer->changes->added.count - 1];
	file->path = text_format(
		"%s/date=%s/host=%s/%s%" PRId64 "_%" PRId64 "_%" PRId64 "%s.parquet",
		table_name(table), date, placer->host, span.recording < 0 ? FINGERPRINT_MARK : "",
		MAX(span.recording, ~span.recording), span.from_ns, span.to_ns, ending);
	if (!file->path)
		return error_no_memory();
	return predicate ? selection_add_predicate(&file->rows, TAKE(predicate)) : NULL;
}

/* Adds nothing where there is no such row. */
static struct error *add_rows(struct placer *placer, enum table_id table, struct span span,
			      bool is_unfinished)
{
	struct trace *trace = placer->source->trace;
	int64_t first_id = 1, end_id, count;
	/* An import may have rows before time 0. */
	if (span.from_ns > placer->span.from_ns)
		TRY(trace_find_time(trace, table, span.from_ns - placer->span.from_ns, &first_id));
	TRY(trace_find_time(trace, table, span.to_ns - placer->span.from_ns, &end_id));
	if (end_id <= first_id)
		return NULL;
	struct predicate *state = text_is(table, "state", UNFINISHED);
	AUTO(predicate_free) struct predicate *rows = NULL;
	TRY(predicate_finish(
		predicate_join(TEST_AND, predicate_between(id_column(table), first_id, end_id - 1),
			       is_unfinished ? state : predicate_wrap(TEST_NOT, state)),
		&rows));
	if (is_unfinished) {
		TRY(pivot_count(placer->dataset,
				&(struct selection){ .table = table, .subset = rows }, "count",
				&count));
		if (!count)
			return NULL;
	}
	return add_file(placer, table, span, is_unfinished ? "." UNFINISHED : "", TAKE(rows));
}

/* Whether a trace of the recording goes on past that end, and so has what was unfinished there. */
static bool is_passed(const struct placer *placer, int64_t to_ns)
{
	bool is_passed = placer->span.from_ns < to_ns && to_ns < placer->span.to_ns;
	vector_for_each(trace, &placer->traces)
		is_passed |= trace->span.recording == placer->span.recording &&
			     trace->span.from_ns < to_ns && to_ns < trace->span.to_ns;
	return is_passed;
}

static struct error *settle_unfinished(struct placer *placer, enum table_id table,
				       stored_files *files)
{
	struct span end = placer->span;
	end.from_ns = end.to_ns - 1;
	bool is_wanted = !is_passed(placer, end.to_ns);
	vector_for_each(file, files) {
		if (!file->is_unfinished || file->span.recording != end.recording)
			continue;
		is_wanted &= file->span.to_ns != end.to_ns;
		if (placer->span.from_ns < file->span.to_ns && file->span.to_ns < end.to_ns) {
			TRY(vector_push(&placer->changes->superseded, file->path));
			file->path = NULL;
		}
	}
	return is_wanted ? add_rows(placer, table, end, true) : NULL;
}

static struct error *add_table(struct placer *placer, enum table_id table)
{
	AUTO_STORED stored_files files = { 0 };
	TRY(list_table(placer, table, &files));
	for (struct span left = placer->span, gap;; left.from_ns = gap.to_ns) {
		gap = first_gap(&files, left);
		if (gap.from_ns >= gap.to_ns)
			break;
		int64_t unix_ns = wall_time_at(placer, gap.from_ns);
		if (known(unix_ns))
			gap.to_ns = MIN(gap.to_ns, gap.from_ns + DAY_NS - unix_ns % DAY_NS);
		TRY(add_rows(placer, table, gap, false));
	}
	return settle_unfinished(placer, table, &files);
}

/* Two recorders that ran at once have the same I/O, with times that differ a little. */
static struct error *refuse_other_recordings(const struct placer *placer)
{
	const struct span *own = &placer->span;
	vector_for_each(trace, &placer->traces) {
		const struct span *other = &trace->span;
		if (own->recording < 0 || other->recording < 0 ||
		    other->recording == own->recording)
			continue;
		__int128 shift_ns = (__int128)other->recording - own->recording;
		if (shift_ns + other->from_ns < own->to_ns &&
		    own->from_ns < shift_ns + other->to_ns)
			return error_new(
				"it overlaps another recording of the same host, %s, so I/O could count twice; "
				"export it to another directory, or under another --host",
				trace->path);
	}
	return NULL;
}

/* FNV-1a. It is in files' names, so it must never change. */
static void mix(uint64_t *hash, int64_t number)
{
	for (int shift = 0; shift < 64; shift += 8)
		*hash = (*hash ^ (uint8_t)((uint64_t)number >> shift)) * 0x100000001b3;
}

/* An import or a redacted trace has no clock, and is known by its totals. */
static struct error *find_fingerprint(struct placer *placer)
{
	int64_t totals[3];
	uint64_t hash = 0xcbf29ce484222325;
	TRY(pivot_count(placer->dataset, &(struct selection){ 0 }, "count,size,io_time", totals));
	for (size_t i = 0; i < ARRAY_SIZE(totals); i++)
		mix(&hash, totals[i]);
	mix(&hash, placer->source->facts->end_ns);
	placer->fingerprint = (int64_t)(hash >> 1);
	return NULL;
}

/* Whether this trace or a stored one is a redacted copy of the other. */
static bool has_copy(const struct placer *placer)
{
	vector_for_each(trace, &placer->traces) {
		if (trace->fingerprint == placer->fingerprint &&
		    (trace->span.recording < 0) != (placer->span.recording < 0))
			return true;
	}
	return false;
}

static void find_span(struct placer *placer)
{
	const struct trace *trace = placer->source->trace;
	struct span *span = &placer->span;
	span->recording = trace_info_number(trace, INFO_RECORDING_STARTED);
	span->from_ns = trace_info_number(trace, INFO_RECORDING_OFFSET);
	if (span->recording < 0 || span->from_ns < 0 || span->from_ns > LATEST_OFFSET_NS)
		*span = (struct span){ trace_info_number(trace, INFO_STARTED) };
	span->to_ns = span->from_ns + MAX(placer->source->facts->end_ns, 0) + 1;
	if (span->recording < 0)
		span->recording = ~placer->fingerprint;
}

static struct error *escape_host(const char *host, char **result)
{
	AUTO_MEMORY_FILE struct memory_file memory = { 0 };
	if (host && strlen(host) > MAX_HOST_BYTES)
		return error_new("a host's name can have %d bytes; give a shorter one with --host",
				 MAX_HOST_BYTES);
	AUTO_FREE char *text = text_as_utf8(host && *host ? host : NO_VALUE);
	if (!text)
		return error_no_memory();
	TRY(memory_file_open(&memory));
	for (host = text; *host; host++) {
		unsigned char byte = *host;
		fprintf(memory.file,
			byte >= 0x80 || isalnum(byte) || strchr("-._", byte) ? "%c" : "%%%02X",
			byte);
	}
	return memory_file_take(&memory, result);
}

static struct error *find_changes(struct placer *placer)
{
	TRY(find_fingerprint(placer));
	find_span(placer);
	TRY(list_table(placer, INFO_TABLE, &placer->traces));
	if (has_copy(placer))
		return NULL;
	TRY(refuse_other_recordings(placer));
	/* First, so that no row is ever there without its trace's losses. */
	struct span gap = first_gap(&placer->traces, placer->span);
	char ending[24];
	snprintf(ending, sizeof(ending), ".%" PRId64, placer->fingerprint);
	if (gap.from_ns < gap.to_ns)
		TRY(add_file(placer, INFO_TABLE, placer->span, ending, NULL));
	for (enum table_id table = 0; table < TABLE_COUNT; table++) {
		if (placer->source->facts->has_tables[table])
			TRY(add_table(placer, table));
	}
	return NULL;
}

struct error *dataset_changes_find(int root_fd, struct dataset *dataset, const char *host,
				   struct dataset_changes *changes)
{
	const struct source *source = &dataset->sources.items[0];
	AUTO_FREE char *escaped = NULL;
	if (source->facts->is_being_recorded)
		return error_new(
			"it is still being recorded, and its last rows may change; export it after 'ioledger stop'");
	if (source->facts->missing_log)
		return error_new("it lacks its last rows; copy %s too", source->facts->missing_log);
	TRY(escape_host(host ? host : trace_info_text(source->trace, INFO_HOST), &escaped));
	struct placer placer = { root_fd, dataset, source, escaped, .changes = changes };
	struct error *error = find_changes(&placer);
	stored_files_free(&placer.traces);
	return error;
}

void dataset_changes_free(struct dataset_changes *changes)
{
	vector_for_each(file, &changes->added) {
		free(file->path);
		selection_free(&file->rows);
	}
	vector_for_each(path, &changes->superseded)
		free(*path);
	vector_free(&changes->added);
	vector_free(&changes->superseded);
}
