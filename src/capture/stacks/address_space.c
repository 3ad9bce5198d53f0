#include "capture/stacks/address_space.h"

#include "base/cleanup.h"

#define MAX_MAPPINGS 8192

struct address_space *address_space_share(struct address_space *space)
{
	if (space)
		space->references++;
	return space;
}

void address_space_release(struct address_space *space)
{
	if (!space || --space->references)
		return;
	vector_for_each(mapping, &space->mappings)
		mapped_file_release(mapping->file);
	vector_free(&space->mappings);
	free(space);
}

DEFINE_CLEANUP(struct address_space *, address_space_release)

static int compare_ranges(const void *left, const void *right)
{
	const struct mapping *a = left, *b = right;
	return a->start >= b->end ? 1 : a->end <= b->start ? -1 : 0;
}

static const struct mapping *find_overlap(const struct address_space *space,
					  const struct mapping *range)
{
	return space && space->mappings.count ?
		       bsearch(range, space->mappings.items, space->mappings.count, sizeof(*range),
			       compare_ranges) :
		       NULL;
}

bool address_space_overlaps(const struct address_space *space, const struct mapping *range)
{
	return find_overlap(space, range);
}

const struct mapping *address_space_find(const struct address_space *space, uint64_t address)
{
	return find_overlap(space, &(struct mapping){ address, address + 1 });
}

/* Adds what lies of a mapping between two addresses. */
static void add_within(struct address_space *space, struct mapping mapping, uint64_t from,
		       uint64_t to)
{
	from = MAX(from, mapping.start);
	to = MIN(to, mapping.end);
	if (!mapping.file || from >= to || space->mappings.count == space->mappings.capacity)
		return;
	mapping.file->references++;
	space->mappings.items[space->mappings.count++] =
		(struct mapping){ from, to, mapping.offset + from - mapping.start, mapping.file };
}

struct error *address_space_map(struct address_space **space, const struct mapping *mapping)
{
	static const struct address_space empty;
	/* A JIT compiler does this all the time. */
	if (!mapping->file && !find_overlap(*space, mapping))
		return NULL;
	const struct address_space *old = *space ? *space : &empty;
	AUTO(address_space_release) struct address_space *new = calloc(1, sizeof(*new));
	if (!new)
		return error_no_memory();
	new->references = 1;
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
