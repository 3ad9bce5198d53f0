#include "capture/stacks/host_processes.h"

#include "base/cleanup.h"
#include "base/clock.h"

/* Each pair of them is compared. */
#define MAX_EVENTS_IN_LIFE 1024

struct event_range {
	const struct process_event *first, *end;
};

static const struct process_event *first_event_from(const struct processes *processes,
						    int64_t time_ns)
{
	size_t low = processes->played, high = processes->pending.count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (processes->pending.items[middle].time_ns < time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return processes->pending.items + low;
}

/* False if some were lost, or have been forgotten. */
static bool find_events(const struct processes *processes, int64_t from_ns, int64_t to_ns,
			struct event_range *range)
{
	*range = (struct event_range){ 0 };
	if (processes->pending.count)
		*range = (struct event_range){ first_event_from(processes, from_ns),
					       first_event_from(processes, to_ns) };
	return from_ns > processes->lost_until_ns;
}

static bool overlap(const struct mapping *a, const struct mapping *b)
{
	return a->start < b->end && b->start < a->end;
}

static bool is_still_true(const struct processes *processes, const struct process *process,
			  const struct user_stack_record *record)
{
	struct event_range since;
	int64_t time_ns = record->stack.time_ns;
	if (process->listing.code_pages != record->code_pages ||
	    time_ns > process->listing.expires_ns)
		return false;
	if (!process->space)
		return true;
	if (!find_events(processes, process->listing.checked_ns, time_ns, &since))
		return false;
	for (const struct process_event *event = since.first; event < since.end; event++) {
		if (address_space_overlaps(process->space, &event->mapping))
			return false;
	}
	return true;
}

/* Some file systems list another device than their events have, so only the inode is compared. */
static bool may_be_newer(const struct mapping *mapping, struct event_range since)
{
	for (const struct process_event *event = since.first; event < since.end; event++) {
		if (event->mapping.file && overlap(mapping, &event->mapping) &&
		    (uint32_t)event->mapping.file->inode == (uint32_t)mapping->file->inode)
			return true;
	}
	return false;
}

static void release_events(event_list *events)
{
	vector_for_each(event, events)
		mapped_file_release(event->mapping.file);
	vector_free(events);
}

/* Sets *is_whole if the process is still there, and no mapping had to be left out. */
static struct error *add_listed_mappings(struct processes *processes, struct process *process,
					 const struct user_stack_record *record, bool *is_whole)
{
	__attribute__((cleanup(release_events))) event_list listed = { 0 };
	struct event_range since;
	TRY(processes_list(&listed, 0, record->pid));
	processes_read(processes);
	if (!find_events(processes, record->stack.time_ns, INT64_MAX, &since))
		return NULL;
	*is_whole = listed.count > 1;
	vector_for_each(event, &listed) {
		process->has_jit |= event->is_jit;
		if (!event->mapping.file)
			continue;
		if (may_be_newer(&event->mapping, since))
			*is_whole = false;
		else
			TRY(address_space_map(&process->space, &event->mapping));
	}
	return NULL;
}

static bool is_same_code(const struct mapping *a, const struct mapping *b)
{
	return a->file && b->file && a->start - a->offset == b->start - b->offset &&
	       a->file->device == b->file->device && a->file->inode == b->file->inode &&
	       a->file->generation == b->file->generation;
}

static bool is_undisputed(const struct mapping *mapping, struct event_range life)
{
	for (const struct process_event *event = life.first; event < life.end; event++) {
		if (overlap(mapping, &event->mapping) && !is_same_code(mapping, &event->mapping))
			return false;
	}
	return true;
}

/*
 * All the code of a program that began lately is among the events since then. Other processes' code
 * is there too, but where that overlaps nothing, no frame of this one can lie in it.
 */
static struct error *add_recent_mappings(const struct processes *processes, struct process *process,
					 const struct user_stack_record *record)
{
	struct event_range life;
	if (record->is_fork ||
	    !find_events(processes, record->start_ns, record->stack.time_ns, &life) ||
	    life.end - life.first > MAX_EVENTS_IN_LIFE)
		return NULL;
	/* Backwards, so that the earliest stays: a file is proven by being older than its mapping.
	 */
	for (const struct process_event *event = life.end; event > life.first;) {
		process->has_jit |= (--event)->is_jit;
		if (event->mapping.file && is_undisputed(&event->mapping, life))
			TRY(address_space_map(&process->space, &event->mapping));
	}
	if (process->space)
		process->space->pinned = true;
	return NULL;
}

static struct error *list_anew(struct processes *processes, struct process *process,
			       const struct user_stack_record *record)
{
	bool is_whole = false;
	address_space_release(TAKE(process->space));
	TRY(add_listed_mappings(processes, process, record, &is_whole));
	process->listing.code_pages = record->code_pages;
	process->listing.expires_ns =
		is_whole ? INT64_MAX : monotonic_ns() - processes->clock_offset_ns;
	if (!is_whole)
		TRY(add_recent_mappings(processes, process, record));
	process->is_hidden = !is_whole;
	return NULL;
}

struct process *host_process_find(struct processes *processes,
				  const struct user_stack_record *record)
{
	/* Not the table's own entry, since reading events may find a loss and empty the table. */
	struct process *stored = map_get(&processes->by_pid, &record->pid);
	struct process process = stored ? *stored : (struct process){ 0 };
	map_remove(&processes->by_pid, &record->pid);
	int64_t time_ns = record->stack.time_ns;
	if (process.listing.start_ns != record->start_ns ||
	    process.listing.exec_count != record->exec_count) {
		perf_map_end(process.perf_map, time_ns);
		process_release(&process);
		/* It was some time after the last stack. */
		int64_t exec_ns = process.listing.checked_ns;
		process = (struct process){ .exec_ns = exec_ns,
					    .listing = { record->start_ns, record->exec_count } };
	}
	struct error *error = is_still_true(processes, &process, record) ?
				      NULL :
				      list_anew(processes, &process, record);
	process.listing.checked_ns = time_ns;
	process.parent = record->host_parent;
	process.gone = false;
	stored = error ? NULL : map_put(&processes->by_pid, &record->pid, NULL);
	error_free(error);
	if (stored)
		*stored = process;
	else
		process_release(&process);
	return stored;
}
