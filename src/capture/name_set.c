#include "capture/name_set.h"

struct name_set name_set_new(void)
{
	return (struct name_set){ MAP_OF(struct name_key, bool) };
}

static void add(void *target, enum name_kind kind, uint32_t id)
{
	struct name_set *set = target;
	set->lacks_memory |= !map_put(&set->keys, &(struct name_key){ kind, id }, NULL);
}

struct error *name_set_add_batch(struct name_set *set, const struct batch *batch)
{
	batch_each_used_id(batch, add, set);
	return set->lacks_memory ? error_no_memory() : NULL;
}

struct error *name_set_add_wait(struct name_set *set, const struct wait_row *row)
{
	wait_row_each_used_id(row, add, set);
	return set->lacks_memory ? error_no_memory() : NULL;
}
