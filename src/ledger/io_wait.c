#include "ledger/io_wait.h"

const char *const wait_reason_names[REASON_COUNT] = {
	NULL,	   "read",	     "direct_io",      "writeback",
	"flush",   "journal_commit", "journal_access", "dirty_throttle",
	"io_max",  "queue",	     "lock",	       "frozen",
	"reclaim", "swap",	     "other",
};
const char *const wait_state_names[WAIT_STATE_COUNT] = { "complete", "unfinished", "partial",
							 "summed" };
const char *const relation_names[RELATION_COUNT] = { NULL, "self", "sibling", "other" };

const char *culprit_work_name(int work)
{
	if (work < IO_TYPE_COUNT)
		return io_type_names[work];
	return work == CULPRIT_LOCKED ? "lock" : "freeze";
}
