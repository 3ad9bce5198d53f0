/* What is known of each kernel stack that has slept or woken, so that each is named only once. */
#pragma once

#include "capture/wait_rules.h"
#include "ledger/batch.h"

struct wait_site {
	struct sleep_site sleep;
	uint32_t stack_id;
	uint64_t batch_serial; /* of the last batch that was given its text */
	char *text;
};

struct wait_sites {
	struct kernel_names kernel;
	struct map sleeps, wakings; /* by the hash of their addresses */
	uint32_t last_id;
	uint64_t batch_serial; /* the caller raises it for each batch */
	struct frames frames;
};

void wait_sites_init(struct wait_sites *sites, struct address_namer namer);
/* For when a module may lie where another did. */
void wait_sites_forget(struct wait_sites *sites);
void wait_sites_free(struct wait_sites *sites);

/* The pointer lasts until the next call. */
MUST_CHECK struct error *wait_sites_find(struct wait_sites *sites, const __u64 *addresses,
					 size_t count, struct wait_site **site);
MUST_CHECK struct error *wait_sites_find_waking(struct wait_sites *sites, const __u64 *addresses,
						size_t count, enum waking *waking);
/* Each batch has the texts of the stacks that it uses, so no receiver need keep them. */
MUST_CHECK struct error *wait_sites_name(const struct wait_sites *sites, struct wait_site *site,
					 struct batch *batch);
