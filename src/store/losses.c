#include "store/losses.h"

#include <stddef.h>

const struct loss_counter loss_counters[LOSS_COUNT] = {
	[LOSS_RING_FULL] = { "loss.ring_full", LOSES_ROWS,
			     "I/Os that completed while the ring buffer was full",
			     "raise --buffer, or write the trace to a disk that keeps up" },
	[LOSS_BIO_TABLE_FULL] = { "loss.bio_table_full", LOSES_DETAILS,
				  "bios whose init time, process and file found no room",
				  "record fewer disks with --disk" },
	[LOSS_REQUEST_TABLE_FULL] = { "loss.request_table_full", LOSES_DETAILS,
				      "requests whose issue time found no room",
				      "record fewer disks with --disk" },
	[LOSS_COMPLETION_MISSED] = { "loss.completion_missed", LOSES_DETAILS,
				     "partial rows: the kernel ran no probe at their completion",
				     NULL },
	[LOSS_PARTS] = { "loss.parts", LOSES_DETAILS,
			 "pieces of merged requests whose process and file were dropped",
			 "raise --buffer" },
	[LOSS_NAMES] = { "loss.names", LOSES_DETAILS,
			 "times that a process or file name found its ring buffer full",
			 "raise --buffer" },
	[LOSS_OWNERS] = { "loss.owners", LOSES_DETAILS,
			  "times that a dirtier or an fsync caller could not be noted", NULL },
	[LOSS_PROBE_SKIPPED] = { "loss.probe_skipped", LOSES_DETAILS,
				 "probe runs that the kernel skipped before a twin was attached",
				 NULL },
	[LOSS_PROBE_REENTRIES] = { "loss.probe_reentries", LOSES_NOTHING,
				   "probe runs that the kernel skipped; a twin probe stands in",
				   NULL },
};
