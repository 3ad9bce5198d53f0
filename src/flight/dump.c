#include "flight/dump.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/cleanup.h"

#define SIGNATURE "ioledger window " IOLEDGER_VERSION
#define SEALS (F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE)
#define NO_MORE_NAMES NAME_KIND_COUNT

static struct error *pack_facts(byte_list *bytes, const struct dump_facts *facts)
{
	TRY(pack_text(bytes, SIGNATURE));
	const int64_t numbers[] = {
		LOSS_COUNT,	      facts->end_ns,
		facts->from_ns,	      facts->wanted_from_ns,
		facts->whole_from_ns, facts->slow_from_ns,
		facts->slow_seen_ns,  facts->end_unix_ns,
		facts->stacks,	      facts->file_io,
		facts->naming_died,   facts->kernel_limits,
		facts->is_slow_wait,  facts->has_waits ? facts->wait_threshold_ns : UNKNOWN,
		facts->start_unix_ns, facts->start_monotonic_ns
	};
	TRY(pack_numbers(bytes, numbers, ARRAY_SIZE(numbers)));
	TRY(pack_text(bytes, facts->options));
	return pack_text(bytes, facts->reason);
}

static void unpack_facts(struct unpacker *from, struct dump_facts *facts)
{
	const char *signature = unpack_text(from);
	from->damaged |= !signature || strcmp(signature, SIGNATURE) != 0 ||
			 unpack_number(from) != LOSS_COUNT;
	facts->end_ns = unpack_between(from, 0, LATEST_NS);
	facts->from_ns = unpack_between(from, 0, facts->end_ns);
	facts->wanted_from_ns = unpack_between(from, 0, facts->from_ns);
	facts->whole_from_ns = unpack_between(from, 0, LATEST_NS);
	facts->slow_from_ns = unpack_between(from, UNKNOWN, LATEST_NS);
	facts->slow_seen_ns = unpack_between(from, UNKNOWN, LATEST_NS);
	facts->end_unix_ns = unpack_between(from, 0, INT64_MAX);
	facts->stacks = unpack_between(from, 0, STACK_MODE_COUNT - 1);
	facts->file_io = unpack_number(from);
	facts->naming_died = unpack_number(from);
	facts->kernel_limits = unpack_number(from);
	facts->is_slow_wait = unpack_number(from);
	facts->wait_threshold_ns = unpack_number(from);
	facts->has_waits = known(facts->wait_threshold_ns);
	from->damaged |= facts->has_waits && facts->wait_threshold_ns < 0;
	facts->start_unix_ns = unpack_between(from, 0, INT64_MAX);
	facts->start_monotonic_ns = unpack_between(from, 0, INT64_MAX - LATEST_NS);
	facts->options = unpack_text(from);
	facts->reason = unpack_text(from);
}

static struct error *pack_name(byte_list *bytes, const struct name_table *names,
			       struct name_entry *entry)
{
	enum name_kind kind = entry->cached.kind;
	union name *name = &entry->name;
	TRY(pack_number(bytes, kind));
	TRY(pack_number(bytes, name->id));
	TRY(pack_number(bytes, entry->used_ns));
	if (kind == NAME_DEVICE) {
		TRY(pack_number(bytes, name->device.is_disk));
		TRY(pack_number(bytes, name->device.size_bytes));
	} else if (kind == NAME_FILE) {
		TRY(pack_number(bytes, name->file.identity));
		TRY(pack_number(bytes, name_table_is_deleted(names, entry)));
	} else if (kind != NAME_STACK) {
		TRY(pack_number(bytes,
				kind == NAME_PROCESS ? name->process.pid : name->thread.tid));
	}
	if (kind == NAME_PROCESS)
		TRY(pack_number(bytes, name->process.container_pid));
	const char **texts[MAX_NAME_TEXTS];
	for (size_t i = 0, count = name_texts(kind, name, texts); i < count; i++)
		TRY(pack_text(bytes, *texts[i]));
	return NULL;
}

bool dump_next_name(struct unpacker *from, struct dump_name *result)
{
	enum name_kind kind = unpack_between(from, 0, NO_MORE_NAMES);
	if (kind == NO_MORE_NAMES)
		return false;
	*result = (struct dump_name){ kind };
	union name *name = &result->name;
	name->id = unpack_between(from, 1, UINT32_MAX);
	result->used_ns = unpack_number(from);
	if (kind == NAME_DEVICE) {
		name->device.is_disk = unpack_number(from);
		name->device.size_bytes = unpack_number(from);
	} else if (kind == NAME_FILE) {
		name->file.identity = unpack_number(from);
		result->is_deleted = unpack_number(from);
	} else if (kind != NAME_STACK) {
		*(kind == NAME_PROCESS ? &name->process.pid : &name->thread.tid) =
			unpack_number(from);
	}
	if (kind == NAME_PROCESS)
		name->process.container_pid = unpack_number(from);
	const char **texts[MAX_NAME_TEXTS];
	for (size_t i = 0, count = name_texts(kind, name, texts); i < count; i++)
		*texts[i] = unpack_text(from);
	return !from->damaged;
}

static void write_packed(FILE *file, byte_list *bytes)
{
	fwrite(bytes->items, 1, TAKE_VALUE(bytes->count, 0), file);
}

static void write_segments(FILE *file, const struct segment *segment)
{
	for (; segment; segment = segment->next) {
		fwrite(&segment->facts, sizeof(segment->facts), 1, file);
		fwrite(segment->bytes, 1, segment->facts.size_bytes, file);
	}
}

static struct error *write_facts_and_names(FILE *file, const struct name_table *names,
					   const struct dump_facts *facts)
{
	AUTO_VECTOR byte_list bytes = { 0 };
	TRY(pack_facts(&bytes, facts));
	/* Any row of the window may name a culprit. */
	int64_t from_ns = facts->has_waits ? facts->whole_from_ns : facts->from_ns;
	for (size_t i = 0; i < names->entries.count; i++) {
		struct name_entry *entry = name_table_at(names, i);
		if (entry->used_ns < from_ns)
			continue;
		TRY(pack_name(&bytes, names, entry));
		write_packed(file, &bytes);
	}
	TRY(pack_number(&bytes, NO_MORE_NAMES));
	write_packed(file, &bytes);
	return NULL;
}

struct error *dump_create(struct window *window, const struct name_table *names,
			  const struct batch *batch, struct dump_facts facts, int *fd)
{
	facts.end_ns = window->horizon_ns;
	facts.wanted_from_ns = MIN(MAX(facts.wanted_from_ns, 0), facts.end_ns);
	facts.whole_from_ns = window->whole_from_ns;
	facts.from_ns = MAX(facts.wanted_from_ns, MAX(window->whole_from_ns, names->whole_from_ns));
	if (facts.from_ns > facts.end_ns)
		return error_new(
			"the window is empty: the last tenth of a second alone was too much for its memory; raise --keep-memory");
	facts.end_unix_ns = batch->zero_unix_ns + facts.end_ns;
	facts.start_unix_ns = batch->counters.start_unix_ns;
	facts.start_monotonic_ns = batch->counters.start_monotonic_ns;
	facts.naming_died = batch->counters.naming_died;
	facts.kernel_limits = batch->counters.kernel_limits;
	AUTO_FREE struct segment *unfinished = NULL;
	TRY(window_pack_unfinished(window, batch, &unfinished));

	AUTO_CLOSE int made = memfd_create("ioledger-window", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	AUTO_CLOSE int copy = made < 0 ? -1 : fcntl(made, F_DUPFD_CLOEXEC, 0);
	AUTO(fclose) FILE *file = copy < 0 ? NULL : fdopen(copy, "w");
	if (file) {
		(void)TAKE_FD(copy);
		TRY(write_facts_and_names(file, names, &facts));
		write_segments(file, window->oldest);
		write_segments(file, unfinished);
	}
	if (!file || fflush(file) != 0 || ferror(file) || fcntl(made, F_ADD_SEALS, SEALS) != 0)
		return error_system(errno, "cannot copy the window");
	*fd = TAKE_FD(made);
	return NULL;
}

static struct error *list_segments(struct dump *dump, struct unpacker *from)
{
	while (from->at < from->end) {
		struct dump_segment segment;
		struct segment_facts *facts = &segment.facts;
		const void *header = unpack_bytes(from, sizeof(*facts));
		if (!header)
			break;
		memcpy(facts, header, sizeof(*facts));
		const uint8_t *rows = unpack_bytes(from, facts->size_bytes);
		segment.rows = (struct unpacker){ rows, from->at };
		from->damaged |= (uint64_t)facts->row_count > (uint64_t)facts->size_bytes ||
				 facts->horizon_ns < 0 || facts->last_ns < facts->horizon_ns ||
				 facts->last_ns > LATEST_NS;
		TRY(vector_push(&dump->segments, segment));
	}
	return NULL;
}

struct error *dump_open(struct dump *dump, int fd)
{
	struct stat status;
	int seals = fcntl(fd, F_GET_SEALS);
	if (seals < 0 || (seals & SEALS) != SEALS || fstat(fd, &status) != 0)
		return error_new("the recorder sent something other than a window");
	void *mapping = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (mapping == MAP_FAILED)
		return error_system(errno, "cannot read the window");
	/* It could be swapped out while the snapshot waits for its disk. Not everyone may lock. */
	mlock(mapping, status.st_size);
	*dump = (struct dump){ .mapping = mapping, .size = status.st_size };
	struct unpacker from = { mapping, (const uint8_t *)mapping + dump->size };
	unpack_facts(&from, &dump->facts);
	dump->names = from;
	for (struct dump_name name; dump_next_name(&from, &name);)
		continue;
	TRY(list_segments(dump, &from));
	if (from.damaged || !dump->segments.count)
		return error_new(
			"the recorder sent a damaged window, or is another version of ioledger");
	return NULL;
}

void dump_close(struct dump *dump)
{
	vector_free(&dump->segments);
	if (dump->mapping)
		munmap(TAKE(dump->mapping), dump->size);
}
