#include "base/cleanup.h"
#include "recorder/book_private.h"

#define STALL_NS NS_PER_S
/* Not a halt, since a request whose completion was missed looks like a stall that never ends. */
#define STALL_SLOWS_BY 10
/* The allocator's header, and a place in the maps. */
#define OVERHEAD_BYTES 64
/* The probes have this many bits for a thread, and stacks for theirs. */
#define LAST_ID ((UINT32_C(1) << 30) - MIB)

void book_init(struct book *book, struct name_source source, int64_t writeback_ns)
{
	*book = (struct book){ source, MAX_BOOK_BYTES, writeback_ns,
			       MAP_OF(struct book_key, struct book_entry *),
			       MAP_OF(uint32_t, struct identity) };
}

void book_free(struct book *book)
{
	for (size_t i = 0; i < book->entries.count; i++)
		free(book_entry_at(book, i));
	map_free(&book->entries);
	map_free(&book->identities);
}

/* As in a trace, a repeat fills in what was unknown. */
static struct book_entry *new_entry(enum name_kind kind, union name name, struct book_entry *old)
{
	const char **texts[MAX_NAME_TEXTS], **old_texts[MAX_NAME_TEXTS];
	size_t count = name_texts(kind, &name, texts), size = sizeof(struct book_entry);
	name_texts(kind, old ? &old->name : &name, old_texts);
	for (size_t i = 0; i < count; i++) {
		*texts[i] = *old_texts[i] ? *old_texts[i] : *texts[i];
		size += *texts[i] ? strlen(*texts[i]) + 1 : 0;
	}
	struct book_entry *entry = malloc(size);
	if (!entry)
		return NULL;
	char *next = entry->texts;
	for (size_t i = 0; i < count; i++) {
		const char *text = *texts[i];
		if (text) {
			*texts[i] = next;
			next = stpcpy(next, text) + 1;
		}
	}
	*entry = (struct book_entry){
		{ kind, name.id }, size + OVERHEAD_BYTES, .withdrawn_ns = UNKNOWN, .name = name
	};
	return entry;
}

static struct error *add(struct book *book, enum name_kind kind, union name name)
{
	if (name.id > (kind == NAME_FILE ? UINT32_MAX - MIB : LAST_ID))
		return error_new("the recording has used up its ids for names; start it again");
	struct book_entry *old = find_entry(book, kind, name.id);
	AUTO_FREE struct book_entry *entry = new_entry(kind, name, old);
	struct book_entry **slot =
		entry ? map_put(&book->entries, &(struct book_key){ kind, name.id }, NULL) : NULL;
	if (!slot)
		return error_no_memory();
	entry->used_ns = book->now_ns;
	book->bytes += (int64_t)entry->bytes - (old ? old->bytes : 0);
	*slot = TAKE(entry);
	if (old) {
		free(old);
	} else if (kind == NAME_FILE) {
		struct identity *identity = map_put(&book->identities, &name.file.identity, NULL);
		if (!identity)
			return error_no_memory();
		identity->name_count++;
	}
	return NULL;
}

static struct error *add_names(struct book *book, const struct batch *batch)
{
	vector_for_each(device, &batch->devices)
		TRY(add(book, NAME_DEVICE, (union name){ .device = *device }));
	vector_for_each(process, &batch->processes)
		TRY(add(book, NAME_PROCESS, (union name){ .process = process->name }));
	vector_for_each(thread, &batch->threads)
		TRY(add(book, NAME_THREAD, (union name){ .thread = *thread }));
	vector_for_each(file, &batch->files)
		TRY(add(book, NAME_FILE, (union name){ .file = *file }));
	vector_for_each(stack, &batch->stacks)
		TRY(add(book, NAME_STACK, (union name){ .stack = *stack }));
	vector_for_each(cached, &batch->cached) {
		struct book_entry *entry = find_entry(book, cached->kind, cached->id);
		if (entry)
			entry->cached = *cached;
	}
	vector_for_each(deleted, &batch->deletions) {
		struct identity *identity = map_get(&book->identities, deleted);
		if (identity)
			identity->is_deleted = true;
	}
	return NULL;
}

static void use(struct book *book, enum name_kind kind, uint32_t id)
{
	struct book_entry *entry = id ? find_entry(book, kind, id) : NULL;
	if (entry)
		entry->used_ns = book->now_ns;
	else
		book->missed += id && id <= book->highest_dropped[kind];
}

/* Neighbouring requests mostly have the same names. */
static void use_origin(struct book *book, const struct origin *origin, struct origin *last)
{
	if (origin->process != last->process)
		use(book, NAME_PROCESS, origin->process);
	if (origin->submitter != last->submitter)
		use(book, NAME_PROCESS, origin->submitter);
	if (origin->thread != last->thread)
		use(book, NAME_THREAD, origin->thread);
	if (origin->file != last->file)
		use(book, NAME_FILE, origin->file);
	if (origin->stack != last->stack)
		use(book, NAME_STACK, origin->stack);
	if (origin->volume != last->volume)
		use(book, NAME_DEVICE, origin->volume);
	*last = *origin;
}

/* Whether the disk with the oldest request in flight has completed none. */
static bool shows_a_stall(const struct batch *batch)
{
	const struct request *oldest = NULL;
	vector_for_each(request, &batch->in_flight)
		oldest = oldest && oldest->init_ns <= request->init_ns ? oldest : request;
	if (!oldest || oldest->init_ns + STALL_NS > batch->horizon_ns)
		return false;
	vector_for_each(request, &batch->requests) {
		if (request->disk == oldest->disk)
			return false;
	}
	return true;
}

struct error *book_take(struct book *book, const struct batch *batch)
{
	int64_t now_ns = MAX(book->now_ns, batch->horizon_ns);
	vector_for_each(request, &batch->requests)
		now_ns = MAX(now_ns, request_time_ns(request));
	vector_for_each(call, &batch->calls)
		now_ns = MAX(now_ns, call->end_ns);
	book->flowing_ns += (now_ns - book->now_ns) / (shows_a_stall(batch) ? STALL_SLOWS_BY : 1);
	book->now_ns = now_ns;
	TRY(add_names(book, batch));
	struct origin last = { 0 };
	uint32_t last_disk = 0;
	vector_for_each(request, &batch->requests) {
		if (request->disk != last_disk)
			use(book, NAME_DEVICE, last_disk = request->disk);
		use_origin(book, &request->origin, &last);
		for (size_t i = 0; i < request->part_count; i++)
			use_origin(book, &request->parts[i].origin, &last);
	}
	vector_for_each(call, &batch->calls) {
		if (call->disk != last_disk)
			use(book, NAME_DEVICE, last_disk = call->disk);
		use_origin(book,
			   &(struct origin){ call->process, call->thread, .file = call->file,
					     .volume = call->volume },
			   &last);
	}
	/* These will be counted when they complete. */
	int64_t missed = book->missed;
	vector_for_each(request, &batch->in_flight)
		use_origin(book, &request->origin, &last);
	book->missed = missed;
	return NULL;
}

static const void *find_name(const struct book *book, enum name_kind kind, uint32_t id)
{
	const struct book_entry *entry = find_entry(book, kind, id);
	return entry ? &entry->name : NULL;
}

const struct device_name *book_device(const struct book *book, uint32_t id)
{
	return find_name(book, NAME_DEVICE, id);
}

const struct process_name *book_process(const struct book *book, uint32_t id)
{
	return find_name(book, NAME_PROCESS, id);
}

const struct thread_name *book_thread(const struct book *book, uint32_t id)
{
	return find_name(book, NAME_THREAD, id);
}

const struct file_name *book_file(const struct book *book, uint32_t id)
{
	return find_name(book, NAME_FILE, id);
}

bool book_is_deleted(const struct book *book, const struct file_name *file)
{
	const struct identity *identity = map_get(&book->identities, &file->identity);
	return identity && identity->is_deleted;
}
