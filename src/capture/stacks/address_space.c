#include "capture/stacks/address_space.h"

#include "base/cleanup.h"

#define MAX_MAPPINGS 8192

struct address_space *address_space_share(struct address_space *space)
{
	if (space)
		space->holders++;
	return space;
}

void address_space_release(struct address_space *space)
{
	if (!space || --space->holders)
		return;
	vector_for_each(mapping, &space->mappings)
		mapped_file_release(mapping->file);
	vector_free(&space->mappings);
	free(space);
}

DEFINE_CLEANUP(struct address_space *, address_space_release)

static size_t first_ending_after(const struct address_space *space, uint64_t address)
{
	size_t low = 0;
	for (size_t span = space->mappings.count; span;) {
		size_t half = span / 2;
		bool further = space->mappings.items[low + half].end <= address;
		low += further ? half + 1 : 0;
		span = further ? span - half - 1 : half;
	}
	return low;
}

static bool holds_any_of(const struct address_space *space, uint64_t start, uint64_t end)
{
	size_t index = space ? first_ending_after(space, start) : 0;
	return space && index < space->mappings.count && space->mappings.items[index].start < end;
}

const struct mapping *address_space_find(const struct address_space *space, uint64_t address)
{
	if (!space)
		return NULL;
	size_t index = first_ending_after(space, address);
	return index < space->mappings.count && space->mappings.items[index].start <= address ?
		       &space->mappings.items[index] :
		       NULL;
}

/* Adds what lies of a mapping between two addresses. */
static void add_within(struct address_space *space, struct mapping mapping, uint64_t from,
		       uint64_t to)
{
	from = MAX(from, mapping.start);
	to = MIN(to, mapping.end);
	if (!mapping.file || from >= to || space->mappings.count == space->mappings.capacity)
		return;
	mapping.file->holders++;
	space->mappings.items[space->mappings.count++] =
		(struct mapping){ from, to, mapping.offset + from - mapping.start, mapping.file };
}

struct error *address_space_map(struct address_space **space, const struct mapping *mapping)
{
	static const struct address_space empty;
	/* A JIT compiler does this all the time. */
	if (!mapping->file && !holds_any_of(*space, mapping->start, mapping->end))
		return NULL;
	const struct address_space *old = *space ? *space : &empty;
	AUTO(address_space_release) struct address_space *new = calloc(1, sizeof(*new));
	if (!new)
		return error_no_memory();
	new->holders = 1;
	new->mappings.capacity = MIN(old->mappings.count + 2, MAX_MAPPINGS);
	new->mappings.items = calloc(new->mappings.capacity, sizeof(struct mapping));
	if (!new->mappings.items)
		return error_no_memory();
	vector_for_each(kept, &old->mappings)
		add_within(new, *kept, 0, mapping->start);
	add_within(new, *mapping, 0, UINT64_MAX);
	vector_for_each(kept, &old->mappings)
		add_within(new, *kept, mapping->end, UINT64_MAX);
	address_space_release(*space);
	*space = TAKE(new);
	return NULL;
}
