/* Every way in which a recording can lose something. Each is a key of trace_info. */
#pragma once

#include <stdint.h>

#include "ledger/loss.h"

enum loss_effect {
	LOSES_ROWS,    /* counted in lost_ios */
	LOSES_CALLS,   /* rows of file_io; disk I/O is untouched */
	LOSES_DETAILS, /* the row and its bytes are kept; some columns are unknown */
	LOSES_NOTHING, /* by itself; a hint when something else is missing */
};

struct loss_counter {
	const char *key;
	enum loss_effect effect;
	const char *meaning;
	const char *advice; /* may be NULL */
};

extern const struct loss_counter loss_counters[LOSS_COUNT];

int64_t count_losses(const int64_t losses[LOSS_COUNT], enum loss_effect effect);
