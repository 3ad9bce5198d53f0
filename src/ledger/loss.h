/* The ways to lose something, described in store/losses.c. The probes include this too. */
#pragma once

enum loss {
	LOSS_RING_FULL,
	LOSS_BIO_TABLE_FULL,
	LOSS_REQUEST_TABLE_FULL,
	LOSS_COMPLETION_MISSED,
	LOSS_PARTS,
	LOSS_NAMES,
	LOSS_OWNERS,
	LOSS_PROBE_SKIPPED,
	LOSS_PROBE_REENTRIES,
	LOSS_COUNT,
};
