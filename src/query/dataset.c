#include "query/dataset.h"

#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include "ledger/io_wait.h"
#include "store/info_keys.h"

/* Takes over *trace once there is room for it. */
static struct error *add_source(struct dataset *dataset, struct trace **trace)
{
	TRY(vector_push(&dataset->sources, (struct source){ .notes = MAP_OF(int64_t, int64_t) }));
	struct source *source = &dataset->sources.items[dataset->sources.count - 1];
	source->trace = TAKE(*trace);
	const struct trace_facts *facts = source->facts = trace_facts(source->trace);
	dataset->end_ns = MAX(dataset->end_ns, facts->end_ns);
	source->mark_texts = calloc(facts->marks.count + 1, sizeof(*source->mark_texts));
	if (!source->mark_texts)
		return error_no_memory();
	for (size_t i = 0; i < facts->marks.count; i++)
		TRY(pool_add(&dataset->texts, facts->marks.items[i].text, &source->mark_texts[i]));
	return NULL;
}

/* Traces from several hosts often have one name. Then all go by their paths. */
static struct error *name_sources(struct dataset *dataset)
{
	bool clash = false;
	vector_for_each(source, &dataset->sources) {
		TRY(pool_add(&dataset->texts, trace_info_text(source->trace, INFO_NAME),
			     &source->name));
		for (const struct source *other = dataset->sources.items; other < source; other++)
			clash |= other->name == source->name;
	}
	vector_for_each(source, &dataset->sources) {
		if (clash)
			TRY(pool_add(&dataset->texts, source->facts->path, &source->name));
	}
	return NULL;
}

static struct error *finish_sources(struct dataset *dataset)
{
	TRY(name_sources(dataset));
	vector_for_each(source, &dataset->sources) {
		TRY(pool_add(&dataset->texts, io_type_names[IO_READ], &source->read_word));
		TRY(pool_add(&dataset->texts, io_type_names[IO_WRITE], &source->write_word));
		TRY(pool_add(&dataset->texts, io_type_names[IO_FLUSH], &source->flush_word));
		TRY(pool_add(&dataset->texts, wait_state_names[WAIT_SUMMED], &source->summed_word));
		TRY(pool_add(&dataset->texts, "[several]", &source->several_notes));
		TRY(trace_load_notes(source->trace, &dataset->texts, &source->notes));
	}
	return NULL;
}

static struct error *refuse_repeats(const char *const *paths, size_t count)
{
	AUTO_MAP struct map seen = MAP_OF(uint64_t[2], size_t);
	for (size_t i = 0; i < count; i++) {
		struct stat status;
		if (stat(paths[i], &status) != 0)
			continue;
		bool added;
		size_t *first =
			map_put(&seen, (uint64_t[]){ status.st_dev, status.st_ino }, &added);
		if (!first)
			return error_no_memory();
		if (!added)
			return error_usage("%s and %s are the same file, which would be counted "
					   "twice; name it once",
					   paths[*first], paths[i]);
		*first = i;
	}
	return NULL;
}

struct error *dataset_open(const char *const *paths, size_t count, bool for_annotating,
			   struct dataset **result)
{
	TRY(refuse_repeats(paths, count));
	AUTO(dataset_close) struct dataset *dataset = calloc(1, sizeof(*dataset));
	if (!dataset)
		return error_no_memory();
	for (size_t i = 0; i < count; i++) {
		AUTO(trace_close) struct trace *trace = NULL;
		TRY(trace_open(&(struct trace_options){ paths[i], for_annotating }, &trace));
		TRY(add_source(dataset, &trace));
	}
	TRY(finish_sources(dataset));
	*result = TAKE(dataset);
	return NULL;
}

struct error *dataset_of_trace(struct trace **trace, struct dataset **result)
{
	AUTO(dataset_close) struct dataset *dataset = calloc(1, sizeof(*dataset));
	if (!dataset)
		return error_no_memory();
	TRY(add_source(dataset, trace));
	TRY(finish_sources(dataset));
	*result = TAKE(dataset);
	return NULL;
}

void dataset_close(struct dataset *dataset)
{
	if (!dataset)
		return;
	vector_for_each(source, &dataset->sources) {
		trace_close(source->trace);
		labels_free(&source->labels);
		labels_free(&source->recorded_labels);
		map_free(&source->notes);
		free(source->mark_texts);
	}
	vector_free(&dataset->sources);
	pool_free(&dataset->texts);
	free(dataset);
}

struct error *dataset_load_labels(struct dataset *dataset, bit_set labels)
{
	vector_for_each(source, &dataset->sources)
		TRY(trace_load_labels(source->trace, labels, NULL, &dataset->texts,
				      &source->labels));
	return NULL;
}

struct error *dataset_rename_labels(struct dataset *dataset, bit_set labels,
				    struct error *(*rename)(void *target, const char *name,
							    const char **renamed),
				    void *target)
{
	TRY(dataset_load_labels(dataset, labels));
	dataset->is_renamed = true;
	/* By the id of a name: that of its new one plus 1, or 0. */
	AUTO_FREE int64_t *new_ids = calloc(dataset->texts.texts.count, sizeof(*new_ids));
	if (!new_ids)
		return error_no_memory();
	vector_for_each(source, &dataset->sources) {
		for (int label = 0; label < LABEL_COUNT; label++) {
			int64_t *values = source->labels.values[label];
			size_t count = labels & BIT(label) ?
					       name_count(source->facts, label_field(label)) :
					       0;
			for (size_t i = 0; i < count; i++) {
				int64_t *id = &values[i];
				if (!known(*id))
					continue;
				if (!new_ids[*id]) {
					const char *renamed;
					int64_t new_id;
					TRY(rename(target, pool_text(&dataset->texts, *id),
						   &renamed));
					TRY(pool_add(&dataset->texts, renamed, &new_id));
					new_ids[*id] = 1 + (renamed ? new_id : *id);
				}
				*id = new_ids[*id] - 1;
			}
		}
	}
	return NULL;
}

/* By the time in the name, since copying or annotating a trace changes the file's own. */
struct error *find_newest_trace(char **path)
{
	AUTO(closedir) DIR *directory = opendir(".");
	if (!directory)
		return error_system(errno, "cannot look for a trace in the current directory");
	char newest[NAME_MAX + 1] = "";
	for (struct dirent *entry; (entry = readdir(directory));) {
		/* Without the ending, so that a name with a serial number added counts as later. */
		if (fnmatch("ioledger-[0-9]*-[0-9]*.db", entry->d_name, 0) != 0)
			continue;
		char stem[NAME_MAX + 1];
		snprintf(stem, sizeof(stem), "%.*s", (int)strlen(entry->d_name) - 3, entry->d_name);
		if (strverscmp(stem, newest) > 0)
			memcpy(newest, stem, sizeof(newest));
	}
	if (!*newest)
		return error_new(
			"there is no ioledger-*.db in the current directory; name a trace, or "
			"make one with 'sudo ioledger record'");
	return asprintf(path, "%s.db", newest) < 0 ? error_no_memory() : NULL;
}

size_t phase_at(const struct source *source, int64_t time_ns)
{
	size_t passed = 0, high = source->facts->marks.count;
	while (passed < high) {
		size_t middle = passed + (high - passed) / 2;
		if (source->facts->marks.items[middle].time_ns <= time_ns)
			passed = middle + 1;
		else
			high = middle;
	}
	return passed;
}
