#include "capture/wait_sites.h"

#include "base/cleanup.h"
#include "base/hash.h"

/* Past this many, all are forgotten. That costs only some repeated texts. */
#define MAX_SITES 4096

void wait_sites_init(struct wait_sites *sites, struct address_namer namer)
{
	sites->kernel = (struct kernel_names){ namer, MAP_OF(uint64_t, struct kernel_site) };
	sites->sleeps = MAP_OF(uint64_t, struct wait_site);
	sites->wakings = MAP_OF(uint64_t, enum waking);
	sites->last_id = FIRST_WAIT_STACK_ID - 1;
}

void wait_sites_forget(struct wait_sites *sites)
{
	for (size_t i = 0; i < sites->sleeps.count; i++)
		free(((struct wait_site *)map_value_at(&sites->sleeps, i))->text);
	map_clear(&sites->sleeps);
	map_clear(&sites->wakings);
	kernel_names_forget(&sites->kernel);
}

void wait_sites_free(struct wait_sites *sites)
{
	wait_sites_forget(sites);
	map_free(&sites->sleeps);
	map_free(&sites->wakings);
	map_free(&sites->kernel.by_address);
}

static uint64_t hash_addresses(const __u64 *addresses, size_t count)
{
	uint64_t hash = count;
	for (size_t i = 0; i < count; i++)
		hash = hash_mix(hash, addresses[i]);
	return hash;
}

static struct error *name_frames(struct wait_sites *sites, const __u64 *addresses, size_t count)
{
	if (sites->sleeps.count + sites->wakings.count >= MAX_SITES)
		wait_sites_forget(sites);
	sites->frames.count = 0;
	return add_kernel_frames(&sites->kernel, addresses, count, &sites->frames);
}

struct error *wait_sites_find(struct wait_sites *sites, const __u64 *addresses, size_t count,
			      struct wait_site **site)
{
	uint64_t hash = hash_addresses(addresses, count);
	if ((*site = map_get(&sites->sleeps, &hash)))
		return NULL;
	TRY(name_frames(sites, addresses, count));
	AUTO_FREE char *room = malloc(MAX_STACK_TEXT);
	AUTO_FREE char *text = room ? strndup(room, frames_format(&sites->frames, room)) : NULL;
	if (!text || !(*site = map_put(&sites->sleeps, &hash, NULL)))
		return error_no_memory();
	**site = (struct wait_site){ classify_sleep(&sites->frames), ++sites->last_id,
				     .text = TAKE(text) };
	return NULL;
}

struct error *wait_sites_find_waking(struct wait_sites *sites, const __u64 *addresses, size_t count,
				     enum waking *waking)
{
	uint64_t hash = hash_addresses(addresses, count);
	enum waking *found = map_get(&sites->wakings, &hash);
	if (!found) {
		TRY(name_frames(sites, addresses, count));
		if (!(found = map_put(&sites->wakings, &hash, NULL)))
			return error_no_memory();
		*found = classify_waking(&sites->frames);
	}
	*waking = *found;
	return NULL;
}

struct error *wait_sites_name(const struct wait_sites *sites, struct wait_site *site,
			      struct batch *batch)
{
	if (TAKE_VALUE(site->batch_serial, sites->batch_serial) == sites->batch_serial)
		return NULL;
	struct captured_stack stack = { site->stack_id };
	TRY(batch_copy_text(batch, site->text, &stack.text));
	return vector_push(&batch->stacks, stack);
}
