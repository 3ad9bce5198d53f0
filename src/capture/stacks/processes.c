#include "capture/stacks/processes.h"

#include <errno.h>
#include <signal.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/sort.h"

static void remove_process(struct processes *processes, uint32_t pid)
{
	const struct process *process = map_get(&processes->by_pid, &pid);
	if (process)
		address_space_release(process->space);
	map_remove(&processes->by_pid, &pid);
}

/* Any process may have run another program meanwhile, and an old name would be a wrong one. */
static void lose_track(struct processes *processes, int64_t until_ns)
{
	for (size_t i = 0; i < processes->by_pid.count; i++)
		address_space_release(
			((struct process *)map_value_at(&processes->by_pid, i))->space);
	map_clear(&processes->by_pid);
	processes->blind_until_ns = MAX(processes->blind_until_ns, until_ns);
	processes->needs_listing = true;
	++*processes->losses;
}

static void lose_track_on(struct processes *processes, struct error *error)
{
	if (error)
		lose_track(processes, monotonic_ns() - processes->feed.clock_offset_ns);
	error_free(error);
}

static bool is_earlier(const void *a, const void *b)
{
	return ((const struct change *)a)->time_ns < ((const struct change *)b)->time_ns;
}

static struct error *read_changes(struct processes *processes)
{
	change_list *pending = &processes->pending;
	vector_drop_front(pending, TAKE_VALUE(processes->played, 0));
	TRY(change_feed_read(&processes->feed, pending));
	return sort_nearly_sorted(pending->items, pending->count, sizeof(struct change),
				  is_earlier);
}

void processes_read(struct processes *processes)
{
	lose_track_on(processes, read_changes(processes));
}

static struct error *play(struct processes *processes, const struct change *change)
{
	struct process *process = map_put(&processes->by_pid, &change->process.pid, NULL);
	if (!process)
		return error_no_memory();
	if (change->kind == CHANGE_MAPPED)
		return address_space_map(&process->space, &change->mapping);
	if (change->kind == CHANGE_EXITED) {
		process->exited = true;
		return NULL;
	}
	address_space_release(process->space);
	*process = (struct process){ .parent = process->parent };
	if (change->kind == CHANGE_FORKED) {
		const struct process *parent = map_get(&processes->by_pid, &change->process.parent);
		process->parent = change->process.parent;
		process->space = address_space_share(parent ? parent->space : NULL);
	}
	return NULL;
}

void processes_play_until(struct processes *processes, int64_t time_ns)
{
	for (; processes->played < processes->pending.count; processes->played++) {
		const struct change *change = &processes->pending.items[processes->played];
		if (change->time_ns > time_ns)
			break;
		if (change->kind == CHANGE_LOST)
			lose_track(processes, change->until_ns);
		else if (change->time_ns > processes->blind_until_ns)
			lose_track_on(processes, play(processes, change));
		mapped_file_release(change->mapping.file);
	}
}

static bool may_replace(const struct change *change, uint32_t pid, uint64_t address)
{
	if (change->kind == CHANGE_LOST)
		return true;
	if (change->process.pid != pid || change->kind == CHANGE_EXITED)
		return false;
	return change->kind != CHANGE_MAPPED ||
	       (change->mapping.start <= address && address < change->mapping.end);
}

bool processes_still_map(struct processes *processes, uint32_t pid, const struct mapped_file *file)
{
	processes_read(processes);
	const struct process *process = map_get(&processes->by_pid, &pid);
	const struct mapping *mapping =
		address_space_find(process ? process->space : NULL, file->start);
	for (size_t i = processes->played; i < processes->pending.count; i++) {
		if (may_replace(&processes->pending.items[i], pid, file->start))
			return false;
	}
	return mapping && mapping->file == file;
}

static void follow_cpus(struct processes *processes)
{
	if (change_feed_renew(&processes->feed))
		lose_track(processes, monotonic_ns() - processes->feed.clock_offset_ns);
}

void processes_note_cpu_changes(struct processes *processes, uint32_t count)
{
	if (TAKE_VALUE(processes->cpu_changes, count) == count)
		return;
	/* It takes two looks to see that an event has just stopped. */
	follow_cpus(processes);
	follow_cpus(processes);
}

/* /proc may be that of another pid namespace, whose pids mean other processes. */
static struct error *check_proc(void)
{
	char link[32] = "";
	if (readlink("/proc/self", link, sizeof(link) - 1) > 0 &&
	    strtol(link, NULL, 10) == getpid())
		return NULL;
	return error_new(
		"/proc is not that of the recorder's pid namespace; mount it anew, or use --stacks=kernel");
}

struct error *processes_open(struct processes *processes, int epoll_fd, int64_t clock_offset_ns,
			     _Atomic int64_t *losses)
{
	processes->losses = losses;
	processes->by_pid = MAP_OF(uint32_t, struct process);
	TRY(check_proc());
	TRY(change_feed_open(&processes->feed, epoll_fd, clock_offset_ns));
	return changes_list_running(&processes->pending, clock_offset_ns);
}

void processes_tidy(struct processes *processes)
{
	/* In two turns, since its last stacks may be on their way when it is found to be gone. */
	for (size_t i = processes->by_pid.count; i--;) {
		struct process *process = map_value_at(&processes->by_pid, i);
		uint32_t pid = *(const uint32_t *)map_key_at(&processes->by_pid, i);
		if (process->gone)
			remove_process(processes, pid);
		else if (process->exited)
			process->gone = kill(pid, 0) != 0 && errno == ESRCH;
	}
	follow_cpus(processes);
	if (TAKE_VALUE(processes->needs_listing, false))
		lose_track_on(processes, changes_list_running(&processes->pending,
							      processes->feed.clock_offset_ns));
}
