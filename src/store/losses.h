/* Every way in which a recording can lose something. Each is a key of trace_info. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "ledger/loss.h"

enum loss_effect {
	LOSES_ROWS,    /* counted in lost_ios */
	LOSES_CALLS,   /* rows of file_io; disk I/O is untouched */
	LOSES_WAITS,   /* rows of io_wait, or their culprits */
	LOSES_DETAILS, /* the row and its bytes are kept; some columns are unknown */
	LOSES_NOTHING, /* by itself; a hint when something else is missing */
};

/* What a row can lack. */
enum detail {
	DETAIL_INIT = 1,
	DETAIL_ISSUE = 2,
	DETAIL_COMPLETION = 4,
	DETAIL_PROCESS = 8,
	DETAIL_FILE = 16,
	DETAIL_STACK = 32,
};

#define TIME_DETAILS (DETAIL_INIT | DETAIL_ISSUE | DETAIL_COMPLETION)
#define NAME_DETAILS (DETAIL_PROCESS | DETAIL_FILE | DETAIL_STACK)
#define ALL_DETAILS (TIME_DETAILS | NAME_DETAILS)

struct loss_counter {
	const char *key;
	enum loss_effect effect;
	const char *meaning;
	const char *advice;  /* may be NULL */
	unsigned details;    /* that it can lose */
	bool is_per_request; /* each touches one request, where a lost name can touch any number */
};

extern const struct loss_counter loss_counters[LOSS_COUNT];

struct kernel_limit_text {
	const char *subject;
	const char *sentence;
};

extern const struct kernel_limit_text kernel_limit_texts[LIMIT_COUNT];

int64_t count_losses(const int64_t losses[LOSS_COUNT], enum loss_effect effect);
/* Whether so many, among these requests, could show in a sum or an average. */
bool loss_is_notable(enum loss loss, int64_t count, int64_t requests);
