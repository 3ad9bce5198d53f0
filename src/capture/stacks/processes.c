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
	processes->lost_until_ns = MAX(processes->lost_until_ns, until_ns);
	processes->needs_listing = true;
	++*processes->losses;
}

static void lose_track_on(struct processes *processes, struct error *error)
{
	if (error)
		lose_track(processes, monotonic_ns() - processes->perf.clock_offset_ns);
	error_free(error);
}

static bool is_earlier(const void *a, const void *b)
{
	return ((const struct process_event *)a)->time_ns <
	       ((const struct process_event *)b)->time_ns;
}

static struct error *read_events(struct processes *processes)
{
	event_list *pending = &processes->pending;
	vector_drop_front(pending, TAKE_VALUE(processes->played, 0));
	TRY(perf_events_read(&processes->perf, pending));
	return sort_nearly_sorted(pending->items, pending->count, sizeof(struct process_event),
				  is_earlier);
}

void processes_read(struct processes *processes)
{
	lose_track_on(processes, read_events(processes));
}

static struct error *play(struct processes *processes, const struct process_event *event)
{
	struct process *process = map_put(&processes->by_pid, &event->process.pid, NULL);
	if (!process)
		return error_no_memory();
	if (event->kind == EVENT_MMAP)
		return address_space_map(&process->space, &event->mapping);
	if (event->kind == EVENT_EXIT) {
		process->exited = true;
		return NULL;
	}
	address_space_release(process->space);
	*process = (struct process){ .parent = process->parent };
	if (event->kind == EVENT_FORK) {
		const struct process *parent = map_get(&processes->by_pid, &event->process.parent);
		process->parent = event->process.parent;
		process->space = address_space_share(parent ? parent->space : NULL);
	}
	return NULL;
}

void processes_play_until(struct processes *processes, int64_t time_ns)
{
	for (; processes->played < processes->pending.count; processes->played++) {
		const struct process_event *event = &processes->pending.items[processes->played];
		if (event->time_ns > time_ns)
			break;
		if (event->kind == EVENT_LOST)
			lose_track(processes, event->until_ns);
		else if (event->time_ns > processes->lost_until_ns)
			lose_track_on(processes, play(processes, event));
		mapped_file_release(event->mapping.file);
	}
}

static bool may_replace(const struct process_event *event, uint32_t pid, uint64_t address)
{
	if (event->kind == EVENT_LOST)
		return true;
	if (event->process.pid != pid || event->kind == EVENT_EXIT)
		return false;
	return event->kind != EVENT_MMAP ||
	       (event->mapping.start <= address && address < event->mapping.end);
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
	if (perf_events_renew(&processes->perf))
		lose_track(processes, monotonic_ns() - processes->perf.clock_offset_ns);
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
	TRY(perf_events_open(&processes->perf, epoll_fd, clock_offset_ns));
	return list_running_processes(&processes->pending, clock_offset_ns);
}

void processes_trim(struct processes *processes)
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
		lose_track_on(processes, list_running_processes(&processes->pending,
								processes->perf.clock_offset_ns));
}
