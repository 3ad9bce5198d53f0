#include "explain/names.h"

#include <fnmatch.h>

#include "analysis/renaming.h"
#include "base/text.h"
#include "store/info_keys.h"

#define AWAITED_TYPES "'read', 'flush', 'passthrough'"
#define LABELS                                                                                     \
	(BIT(LABEL_PROCESS) | BIT(LABEL_TID) | BIT(LABEL_COMMAND_LINE) | BIT(LABEL_SUBMITTER) |    \
	 BIT(LABEL_IO_TYPE) | BIT(LABEL_KIND) | BIT(LABEL_IO_MODE) | BIT(LABEL_FLAGS) |            \
	 BIT(LABEL_ATTRIBUTION) | BIT(LABEL_DISK) | BIT(LABEL_COMPLETED) | BIT(LABEL_SHOWN_PATH) | \
	 BIT(LABEL_PROCESS_IN_ROLE) | BIT(LABEL_CONTAINER_NAME) | BIT(LABEL_NAMESPACE_AND_POD))

const struct kernel_thread kernel_threads[MAX_KERNEL_THREADS] = {
	{ NULL },
	{ "jbd2", "jbd2/*",
	  "commits ext4's journal, when a program calls fsync and otherwise every few seconds",
	  true },
	{ "ext4lazyinit", "ext4lazyinit",
	  "zeroes the inode tables of a new ext4 file system, and stops for good when done" },
	{ "kmmpd", "kmmpd-*",
	  "writes one block every few seconds, to keep ext4 from being mounted twice" },
	{ "kswapd", "kswapd[0-9]*",
	  "frees memory when it runs short, by dropping cache and swapping" },
	{ "xfsaild", "xfsaild/*",
	  "writes XFS's logged metadata to its place, so that the log can be reused", true },
	{ "btrfs-transaction", "btrfs-transacti*",
	  "commits btrfs's changes, by default every 30 seconds", true },
	{ "btrfs-cleaner", "btrfs-cleaner",
	  "frees the space of deleted btrfs snapshots and files" },
	{ "kworker", "kworker/*",
	  "does deferred work for others, such as writing cached data back or sending discards",
	  true },
	{ "dmcrypt_write", "dmcrypt_write*", "submits the writes that dm-crypt has encrypted",
	  true },
	{ "md_raid", "md[0-9]*_raid*",
	  "submits I/O for a software RAID array, and keeps its bitmap", true },
	{ "md_resync", "md[0-9]*_resync", "checks or rebuilds a software RAID array" },
};

struct loader {
	struct label_names *names;
	struct pool *texts;
	struct map processes, disks; /* their keys are ids of text, in the order of their numbers */
	struct map programs;	     /* from the id of a name to its first process */
};

/* The keys are numbered in the order in which they come. */
static struct error *number_key(struct map *numbers, const void *key, uint32_t *number)
{
	bool added;
	uint32_t *value = map_put(numbers, key, &added);
	if (!value)
		return error_no_memory();
	if (added)
		*value = numbers->count - 1;
	*number = *value;
	return NULL;
}

static struct error *number_disk(struct loader *loader, int64_t text, uint16_t *disk)
{
	uint32_t number = 0;
	TRY(number_key(&loader->disks, &text, &number));
	if (number > UINT16_MAX)
		return error_new("the trace has more than 65,535 disks");
	*disk = number;
	if (number < loader->names->disks.count)
		return NULL;
	return vector_push(&loader->names->disks, pool_text(loader->texts, text));
}

static struct error *number_process(struct loader *loader, int64_t text, uint32_t *number)
{
	TRY(number_key(&loader->processes, &text, number));
	if (*number < loader->names->processes.count)
		return NULL;
	const char *label = pool_text(loader->texts, text);
	size_t length = label ? length_without_pid(label) : 0;
	if (label && label[length] == ' ')
		TRY(pool_add_bytes(loader->texts, label, length, &text));
	struct named_process process = { label, pool_text(loader->texts, text) };
	for (int i = 1; label && kernel_threads[i].name; i++) {
		if (fnmatch(kernel_threads[i].pattern, process.name, 0) == 0)
			process.kernel_thread = i;
	}
	return vector_push(&loader->names->processes, process);
}

/* A server's processes share a name, but those with different roles are no more alike for that. */
static struct error *number_programs(struct loader *loader)
{
	for (size_t number = 0; number < loader->names->processes.count; number++) {
		struct named_process *process = &loader->names->processes.items[number];
		int64_t text;
		if (process->in_role)
			TRY(pool_add_bytes(loader->texts, process->in_role,
					   length_without_pid(process->in_role), &text));
		else
			TRY(pool_add(loader->texts, process->name, &text));
		process->name_and_role = process->in_role ? pool_text(loader->texts, text) : NULL;
		bool is_first;
		uint32_t *program = map_put(&loader->programs, &text, &is_first);
		if (!program)
			return error_no_memory();
		process->program = *program = is_first ? number : *program;
	}
	return NULL;
}

static void fill_in(const char **text, const struct label_names *names, enum label label, size_t id)
{
	*text = *text ? *text : context_text(names, label, id);
}

static void read_trait(const struct label_names *names, size_t id, bool has_flags)
{
	struct io_context *context = &names->contexts[id];
	const char *flags = context_text(names, LABEL_FLAGS, id);
	int mode = word_number(context_text(names, LABEL_IO_MODE, id), io_mode_names, MODE_COUNT);
	int type =
		word_number(context_text(names, LABEL_IO_TYPE, id), io_type_names, IO_TYPE_COUNT);
	context->io_type = type;
	context->kind = word_number(context_text(names, LABEL_KIND, id), io_kind_names, KIND_COUNT);
	context->is_awaited = type == IO_READ || type == IO_FLUSH || type == IO_PASSTHROUGH ||
			      (has_flags ? flags && strstr(flags, "sync") : type == IO_WRITE);
	context->is_direct = mode == MODE_DIRECT;
	context->is_cached = mode == MODE_BUFFERED || mode == MODE_READAHEAD;
	context->is_read_ahead = mode == MODE_READAHEAD;
	context->is_forced = word_number(context_text(names, LABEL_ATTRIBUTION, id),
					 attribution_names, ATTRIBUTION_COUNT) == BY_FSYNC;
	context->is_completed = names->source->labels.values[LABEL_COMPLETED][id] > 0;
}

static struct error *read_context(struct loader *loader, size_t id)
{
	struct label_names *names = loader->names;
	struct io_context *context = &names->contexts[id];
	int64_t *const *labels = names->source->labels.values;
	names->has_kinds |= context->kind != KIND_UNKNOWN;
	context->id = id;
	context->thread = MAX(labels[LABEL_TID][id], 0);
	TRY(number_disk(loader, labels[LABEL_DISK][id], &context->disk));
	TRY(number_process(loader, labels[LABEL_PROCESS][id], &context->process));
	/* Any program can take a kernel thread's name, but only programs have arguments. */
	const char *command_line = context_text(names, LABEL_COMMAND_LINE, id);
	if (command_line && *command_line) {
		names->processes.items[context->process].kernel_thread = 0;
		fill_in(&names->processes.items[context->process].command_line, names,
			LABEL_COMMAND_LINE, id);
	}
	if (context->process != NO_PROCESS) {
		struct named_process *named = &names->processes.items[context->process];
		fill_in(&named->in_role, names, LABEL_PROCESS_IN_ROLE, id);
		fill_in(&named->container, names, LABEL_CONTAINER_NAME, id);
		fill_in(&named->pod, names, LABEL_NAMESPACE_AND_POD, id);
	}
	bool has_offset = context->io_type == IO_READ || context->io_type == IO_WRITE;
	struct pathless_place place = { context->process, context->disk, context->kind,
					has_offset ? 0 : context->io_type };
	TRY(number_key(&names->pathless_places, &place, &context->pathless_place));
	context->pathless_place += names->text_count;
	return NULL;
}

static struct error *read_contexts(struct loader *loader)
{
	struct label_names *names = loader->names;
	size_t count = names->source->facts->context_count;
	TRY(number_process(loader, UNKNOWN, &(uint32_t){ NO_PROCESS }));
	TRY(number_disk(loader, UNKNOWN, &(uint16_t){ NO_DISK }));
	/* Where a source never tells of flags, any write may have had a waiter. */
	const char *origin = trace_info_text(names->source->trace, INFO_SOURCE);
	bool has_flags = origin && strcmp(origin, "recording") == 0;
	for (size_t id = 0; !has_flags && id < count; id++)
		has_flags = context_text(names, LABEL_FLAGS, id);
	names->awaited_sql = has_flags ? "io_type IN (" AWAITED_TYPES ") OR flags GLOB '*sync*'" :
					 "io_type IN (" AWAITED_TYPES ", 'write')";
	for (size_t id = 0; id < count; id++) {
		read_trait(names, id, has_flags);
		TRY(read_context(loader, id));
	}
	for (size_t id = 0; id < count; id++) {
		struct io_context *context = &names->contexts[id];
		/* On XFS the caller of fsync often submits the log write itself. */
		context->is_forced |= context->process != NO_PROCESS &&
				      !names->processes.items[context->process].kernel_thread;
		uint32_t submitter = 0;
		TRY(number_process(loader, names->source->labels.values[LABEL_SUBMITTER][id],
				   &submitter));
		context->kernel_thread = names->processes.items[submitter].kernel_thread;
		if (!names->culprits)
			continue;
		TRY(number_process(loader, names->source->labels.values[LABEL_CULPRIT][id],
				   &names->culprits[id]));
		fill_in(&names->processes.items[names->culprits[id]].in_role, names,
			LABEL_CULPRIT_IN_ROLE, id);
	}
	return number_programs(loader);
}

struct error *label_names_load(struct dataset *dataset, struct label_names *names)
{
	const struct source *source = dataset->sources.items;
	bool has_waits = source->facts->has_tables[TABLE_IO_WAIT];
	TRY(dataset_load_labels(
		dataset,
		LABELS | (has_waits ? BIT(LABEL_CULPRIT) | BIT(LABEL_CULPRIT_IN_ROLE) : 0)));
	*names = (struct label_names){ source, &dataset->texts,
				       calloc(source->facts->context_count,
					      sizeof(*names->contexts)),
				       .pathless_places = MAP_OF(struct pathless_place, uint32_t),
				       .text_count = dataset->texts.texts.count };
	if (has_waits)
		names->culprits = calloc(source->facts->context_count, sizeof(*names->culprits));
	if (!names->contexts || (has_waits && !names->culprits))
		return error_no_memory();
	for (size_t file = 0; file < source->facts->file_count; file++) {
		const char *path =
			pool_text(names->texts, source->labels.values[LABEL_SHOWN_PATH][file]);
		names->has_paths |= path != NULL;
		names->has_container_files |= path && text_starts_with(path, CONTAINER_MARK);
	}
	struct loader loader = { names, &dataset->texts, MAP_OF(int64_t, uint32_t),
				 MAP_OF(int64_t, uint32_t), MAP_OF(int64_t, uint32_t) };
	struct error *error = read_contexts(&loader);
	names->place_count = names->text_count + names->pathless_places.count;
	map_free(&loader.processes);
	map_free(&loader.disks);
	map_free(&loader.programs);
	return error;
}

void label_names_free(struct label_names *names)
{
	free(TAKE(names->contexts));
	free(TAKE(names->culprits));
	vector_free(&names->processes);
	vector_free(&names->disks);
	map_free(&names->pathless_places);
}

const char *place_label(const struct label_names *names, uint32_t place)
{
	static const char *const types[IO_TYPE_COUNT] = {
		[IO_FLUSH] = "[flush]", "[discard]", "[zeroes]", "[passthrough]"
	};
	static const char *const kinds[KIND_COUNT] = { NULL,	    "[data]", "[metadata]",
						       "[journal]", "[swap]", "[raw]" };
	if (place < names->text_count)
		return place_path(names, place);
	const struct pathless_place *pathless = pathless_place(names, place);
	return types[pathless->io_type] ? types[pathless->io_type] : kinds[pathless->kind];
}
