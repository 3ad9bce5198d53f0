#include "explain/roles.h"

#include "analysis/renaming.h"
#include "explain/kernel_threads.h"
#include "store/info_keys.h"

#define AWAITED_TYPES "'read', 'flush', 'passthrough'"

struct casting {
	struct dataset *dataset;
	struct source *source;
	struct roles *roles;
	/* Labels that no other query is likely to want, held only while they are read. */
	struct labels own;
	struct map processes, disks, pathless_places; /* to their numbers */
	uint32_t *place_of_path;		      /* by the id of a text: the number + 1 */
};

static const char *own_text(const struct casting *casting, enum label label, size_t context)
{
	return pool_text(&casting->dataset->texts, casting->own.values[label][context]);
}

static struct error *load_own(struct casting *casting, bit_set labels)
{
	labels_free(&casting->own);
	return trace_load_labels(casting->source->trace, labels, NULL, &casting->dataset->texts,
				 &casting->own);
}

static uint8_t word_number(const char *word, const char *const *words, int count)
{
	for (int i = 1; word && i < count; i++) {
		if (word[0] == words[i][0] && strcmp(word, words[i]) == 0)
			return i;
	}
	return 0;
}

static struct error *number_disk(struct casting *casting, int64_t text, uint16_t *disk)
{
	bool added;
	uint16_t *number = map_put(&casting->disks, &text, &added);
	if (!number)
		return error_no_memory();
	if (added) {
		if (casting->roles->disks.count > UINT16_MAX)
			return error_new("the trace has more than 65,535 disks");
		*number = casting->roles->disks.count;
		TRY(vector_push(&casting->roles->disks, pool_text(&casting->dataset->texts, text)));
	}
	*disk = *number;
	return NULL;
}

static struct error *read_traits(struct casting *casting)
{
	struct roles *roles = casting->roles;
	TRY(load_own(casting, BIT(LABEL_IO_TYPE) | BIT(LABEL_KIND) | BIT(LABEL_IO_MODE) |
				      BIT(LABEL_FLAGS) | BIT(LABEL_ATTRIBUTION) | BIT(LABEL_DISK) |
				      BIT(LABEL_COMPLETED)));
	/* Where a source never tells of flags, any write may have had a waiter. */
	const char *origin = trace_info_text(casting->source->trace, INFO_SOURCE);
	bool has_flags = origin && strcmp(origin, "recording") == 0;
	for (size_t i = 0; !has_flags && i < casting->source->facts->context_count; i++)
		has_flags = own_text(casting, LABEL_FLAGS, i);
	roles->awaited_sql = has_flags ? "io_type IN (" AWAITED_TYPES ") OR flags GLOB '*sync*'" :
					 "io_type IN (" AWAITED_TYPES ", 'write')";
	for (size_t i = 0; i < casting->source->facts->context_count; i++) {
		struct role *role = &roles->of_context[i];
		const char *flags = own_text(casting, LABEL_FLAGS, i);
		int mode =
			word_number(own_text(casting, LABEL_IO_MODE, i), io_mode_names, MODE_COUNT);
		role->io_type = word_number(own_text(casting, LABEL_IO_TYPE, i), io_type_names,
					    IO_TYPE_COUNT);
		role->kind =
			word_number(own_text(casting, LABEL_KIND, i), io_kind_names, KIND_COUNT);
		role->is_awaited =
			role->io_type == IO_READ || role->io_type == IO_FLUSH ||
			role->io_type == IO_PASSTHROUGH ||
			(has_flags ? flags && strstr(flags, "sync") : role->io_type == IO_WRITE);
		role->is_direct = mode == MODE_DIRECT;
		role->is_cached = mode == MODE_BUFFERED || mode == MODE_READAHEAD;
		role->is_forced = word_number(own_text(casting, LABEL_ATTRIBUTION, i),
					      attribution_names, ATTRIBUTION_COUNT) == BY_FSYNC;
		role->is_completed = casting->own.values[LABEL_COMPLETED][i] > 0;
		roles->has_kinds |= role->kind != KIND_UNKNOWN;
		TRY(number_disk(casting, casting->own.values[LABEL_DISK][i], &role->disk));
	}
	return NULL;
}

static struct error *number_process(struct casting *casting, int64_t text, uint32_t *process)
{
	bool added;
	uint32_t *number = map_put(&casting->processes, &text, &added);
	if (!number)
		return error_no_memory();
	if (added) {
		struct pool *texts = &casting->dataset->texts;
		const char *label = pool_text(texts, text);
		size_t length = label ? length_without_pid(label) : 0;
		int64_t name = text;
		if (label && label[length] == ' ')
			TRY(pool_add_bytes(texts, label, length, &name));
		*number = casting->roles->processes.count;
		TRY(vector_push(&casting->roles->processes,
				(struct actor){ label, pool_text(texts, name), NULL,
						kernel_thread_sort(pool_text(texts, name)) }));
	}
	*process = *number;
	return NULL;
}

static struct error *read_processes(struct casting *casting)
{
	struct roles *roles = casting->roles;
	TRY(load_own(casting, BIT(LABEL_TID) | BIT(LABEL_COMMAND_LINE) | BIT(LABEL_SUBMITTER)));
	for (size_t i = 0; i < casting->source->facts->context_count; i++) {
		struct role *role = &roles->of_context[i];
		role->thread = MAX(casting->own.values[LABEL_TID][i], 0);
		TRY(number_process(casting, casting->source->labels.values[LABEL_PROCESS][i],
				   &role->process));
		/* Any program can take a kernel thread's name, but only programs have arguments. */
		const char *command_line = own_text(casting, LABEL_COMMAND_LINE, i);
		if (command_line && *command_line) {
			roles->processes.items[role->process].kernel_thread = 0;
			roles->processes.items[role->process].command_line = command_line;
		}
	}
	for (size_t i = 0; i < casting->source->facts->context_count; i++) {
		struct role *role = &roles->of_context[i];
		/* On XFS the caller of fsync often submits the log write itself. */
		role->is_forced |= role->process != NO_PROCESS &&
				   !roles->processes.items[role->process].kernel_thread;
		uint32_t submitter;
		TRY(number_process(casting, casting->own.values[LABEL_SUBMITTER][i], &submitter));
		role->kernel_thread = roles->processes.items[submitter].kernel_thread;
	}
	return NULL;
}

static struct error *number_pathless_place(struct casting *casting, struct role *role)
{
	bool has_offset = role->io_type == IO_READ || role->io_type == IO_WRITE;
	struct place place = { NULL, role->process, role->disk, role->kind,
			       has_offset ? 0 : role->io_type };
	bool added;
	uint32_t *number = map_put(&casting->pathless_places, &place, &added);
	if (!number)
		return error_no_memory();
	if (added) {
		*number = casting->roles->places.count;
		TRY(vector_push(&casting->roles->places, place));
	}
	role->place = *number;
	return NULL;
}

static struct error *number_file(void *target, const struct io_row *row)
{
	struct casting *casting = target;
	struct roles *roles = casting->roles;
	int64_t path = row_label(casting->source, LABEL_PATH, row);
	if (!known(path))
		return NULL;
	if (!casting->place_of_path[path]) {
		TRY(vector_push(
			&roles->places,
			(struct place){ pool_text(&casting->dataset->texts, path),
					.kind = roles->of_context[row->field[IO_CONTEXT]].kind }));
		casting->place_of_path[path] = roles->places.count;
	}
	roles->place_of_file[row->field[IO_FILE]] = casting->place_of_path[path];
	roles->has_paths = true;
	return NULL;
}

static struct error *read_places(struct casting *casting)
{
	struct roles *roles = casting->roles;
	const struct trace_facts *facts = casting->source->facts;
	casting->place_of_path = calloc(casting->dataset->texts.texts.count, sizeof(uint32_t));
	roles->place_of_file = calloc(facts->file_count, sizeof(uint32_t));
	if (!casting->place_of_path || !roles->place_of_file)
		return error_no_memory();
	for (size_t i = 0; i < facts->context_count; i++)
		TRY(number_pathless_place(casting, &roles->of_context[i]));
	struct scan scan = { .parts = PARTS_AS_ROWS,
			     .last_id = INT64_MAX,
			     .visit = number_file,
			     .target = casting };
	for (; scan.table < TABLE_COUNT; scan.table++)
		TRY(trace_scan(casting->source->trace, &scan));
	return NULL;
}

static struct error *cast(struct casting *casting)
{
	struct roles *roles = casting->roles;
	TRY(dataset_load_labels(casting->dataset, BIT(LABEL_PROCESS) | BIT(LABEL_PATH)));
	roles->of_context = calloc(casting->source->facts->context_count, sizeof(struct role));
	if (!roles->of_context)
		return error_no_memory();
	TRY(number_process(casting, UNKNOWN, &(uint32_t){ NO_PROCESS }));
	TRY(number_disk(casting, UNKNOWN, &(uint16_t){ NO_DISK }));
	TRY(read_traits(casting));
	TRY(read_processes(casting));
	return read_places(casting);
}

struct error *roles_make(struct dataset *dataset, struct roles *roles)
{
	struct casting casting = {
		dataset,
		&dataset->sources.items[0],
		roles,
		.processes = MAP_OF(int64_t, uint32_t),
		.disks = MAP_OF(int64_t, uint16_t),
		.pathless_places = MAP_OF(struct place, uint32_t),
	};
	struct error *error = cast(&casting);
	labels_free(&casting.own);
	map_free(&casting.processes);
	map_free(&casting.disks);
	map_free(&casting.pathless_places);
	free(casting.place_of_path);
	return error;
}

void roles_free(struct roles *roles)
{
	free(TAKE(roles->of_context));
	free(TAKE(roles->place_of_file));
	vector_free(&roles->processes);
	vector_free(&roles->places);
	vector_free(&roles->disks);
}

const char *place_label(const struct place *place)
{
	static const char *const types[IO_TYPE_COUNT] = {
		[IO_FLUSH] = "[flush]", "[discard]", "[zeroes]", "[passthrough]"
	};
	static const char *const kinds[KIND_COUNT] = { NULL,	    "[data]", "[metadata]",
						       "[journal]", "[swap]", "[raw]" };
	if (place->path)
		return place->path;
	return types[place->io_type] ? types[place->io_type] : kinds[place->kind];
}
