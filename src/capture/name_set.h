/* The ids that some rows use, so that only their names need be stored. */
#pragma once

#include "capture/name_table.h"

struct name_set {
	struct map keys; /* of struct name_key */
	bool lacks_memory;
};

struct name_set name_set_new(void);
MUST_CHECK struct error *name_set_add_batch(struct name_set *set, const struct batch *batch);
MUST_CHECK struct error *name_set_add_wait(struct name_set *set, const struct wait_row *row);
