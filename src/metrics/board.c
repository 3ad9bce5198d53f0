#include "metrics/board.h"

#include "base/cleanup.h"
#include "base/clock.h"

#define PATIENCE_NS (5 * NS_PER_S)
#define RETRY_AFTER_US 200

struct error *posting_init(struct posting *posting, size_t cap)
{
	for (int family = 0; family < FAMILY_COUNT; family++) {
		if (!(posting->series[family] = calloc(cap, sizeof(struct series))))
			return error_no_memory();
	}
	return NULL;
}

void posting_free(struct posting *posting)
{
	for (int family = 0; family < FAMILY_COUNT; family++)
		free(TAKE(posting->series[family]));
}

void board_post(struct board *board, struct series_table tables[FAMILY_COUNT],
		const struct recorder_figures *recorder)
{
	struct posting *posting = &board->posting;
	seqlock_begin_write(&board->lock);
	seqlock_copy(&posting->recorder, recorder, sizeof(*recorder));
	for (int family = 0; family < FAMILY_COUNT; family++) {
		struct series_slot *slots = tables[family].slots.items;
		int64_t count = tables[family].slots.count;
		seqlock_copy(&posting->counts[family], &count, sizeof(count));
		for (int64_t i = 0; i < count; i++) {
			if (TAKE_VALUE(slots[i].is_changed, false))
				seqlock_copy(&posting->series[family][i], &slots[i].series,
					     sizeof(struct series));
		}
	}
	seqlock_end_write(&board->lock);
}

/* Even in a torn copy each count is one that was posted, and so lies within the cap. */
static bool try_to_read(const struct board *board, struct posting *copy)
{
	const struct posting *posting = &board->posting;
	uint64_t began = seqlock_begin_read(&board->lock);
	seqlock_copy(&copy->recorder, &posting->recorder, sizeof(copy->recorder));
	seqlock_copy(copy->counts, posting->counts, sizeof(copy->counts));
	for (int family = 0; family < FAMILY_COUNT; family++)
		seqlock_copy(copy->series[family], posting->series[family],
			     copy->counts[family] * sizeof(struct series));
	return seqlock_read_was_whole(&board->lock, began);
}

struct error *board_read(const struct board *board, struct posting *copy)
{
	TRY(posting_init(copy, board->cap));
	int64_t deadline_ns = monotonic_ns() + PATIENCE_NS;
	while (!try_to_read(board, copy)) {
		if (monotonic_ns() > deadline_ns)
			return error_new("the figures changed each time that they were read");
		usleep(RETRY_AFTER_US);
	}
	return NULL;
}
