#include "capture/stacks/processes.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/sort.h"
#include "base/text.h"
#include "capture/symbols/procfs.h"

/* Within what any user may lock for each CPU. */
#define BUFFER_BYTES (256 * KIB)
#define MAX_EVENT_BYTES (PATH_MAX + 256)
/* For the host's processes, from inside a pid namespace. */
#define KEEP_EVENTS_NS (3 * NS_PER_S)
#define KEEP_IDLE_PROCESS_NS (60 * NS_PER_S)

/* `name` is the kernel's for the mapping. `facts` needs all that the kernel reports. */
static struct error *add_mmap_event(event_list *events, int64_t time_ns,
				    const struct mapped_file *facts, uint64_t offset,
				    const char *name)
{
	struct process_event event = {
		time_ns, EVENT_MMAP, { facts->mapped_by }, { facts->start, facts->end, offset }
	};
	event.is_jit = !names_a_file(name) && (*name != '[' || text_starts_with(name, "[anon"));
	TRY(vector_reserve(events, events->count + 1));
	if (names_a_file(name) && !(event.mapping.file = mapped_file_new(facts, name)))
		return error_no_memory();
	events->items[events->count++] = event;
	return NULL;
}

/* start-end rwxp offset major:minor inode name */
static struct error *add_listed(event_list *events, int64_t time_ns, uint32_t pid, char *line)
{
	struct mapped_file facts = { .start = strtoull(line, &line, 16), .mapped_by = pid };
	facts.end = strtoull(line + 1, &line, 16);
	if (strlen(line) < strlen(" rwxp") || line[3] != 'x')
		return NULL;
	uint64_t offset = strtoull(line + strlen(" rwxp"), &line, 16);
	unsigned major = strtoul(line, &line, 16), minor = strtoul(line + 1, &line, 16);
	facts.device = makedev(major, minor);
	facts.inode = strtoull(line, &line, 10);
	facts.mapped_unix_ns = clock_ns(CLOCK_REALTIME);
	line[strcspn(line, "\n")] = '\0';
	return add_mmap_event(events, time_ns, &facts, offset, line + strspn(line, " "));
}

/* Dated from before the file is read, so that the events during the read are applied after it. */
struct error *processes_list(event_list *events, int64_t time_ns, uint32_t pid)
{
	AUTO(fclose) FILE *file = fopen(process_path(pid, "maps").text, "re");
	if (!file && (errno == EACCES || errno == EPERM))
		return vector_push(events,
				   (struct process_event){ time_ns, EVENT_HIDDEN, { pid } });
	AUTO_FREE char *line = NULL;
	size_t size = 0;
	for (bool first = true; file && getline(&line, &size, file) > 0; first = false) {
		if (first)
			TRY(vector_push(events,
					(struct process_event){ time_ns, EVENT_LISTED, { pid } }));
		TRY(add_listed(events, time_ns, pid, line));
	}
	return NULL;
}

/* Lists the code of every process that /proc shows and lets us read. */
static struct error *list_running_processes(event_list *events, int64_t clock_offset_ns)
{
	AUTO(closedir) DIR *directory = opendir("/proc");
	for (const struct dirent *entry; directory && (entry = readdir(directory));) {
		uint32_t pid = strtoul(entry->d_name, NULL, 10);
		if (pid)
			TRY(processes_list(events, monotonic_ns() - clock_offset_ns, pid));
	}
	return NULL;
}

/* Each ends with its time. */
union perf_record {
	struct perf_event_header header;
	struct {
		struct perf_event_header header;
		uint32_t pid, tid;
		uint64_t start, length, offset;
		uint32_t major, minor;
		uint64_t inode, generation;
		uint32_t protection, flags;
		char name[PATH_MAX];
	} mapped;
	struct {
		struct perf_event_header header;
		uint32_t pid, parent, tid;
	} task; /* a change of name has only the first */
	uint64_t words[MAX_EVENT_BYTES / sizeof(uint64_t)];
};

/*
 * No build ids are asked for. Many kernels then flag the records of every later perf session as
 * holding one too, which crashes its reader. For the same reason the flag is never believed here.
 */
static int open_cpu(struct processes *processes, int cpu)
{
	struct perf_event_attr wanted = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(wanted),
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED,
		.mmap = true,
		.mmap2 = true,
		.comm = true,
		.comm_exec = true,
		.task = true,
		.sample_id_all = true,
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,
		.watermark = true,
		.wakeup_watermark = BUFFER_BYTES / 8,
	};
	AUTO_CLOSE int fd =
		syscall(SYS_perf_event_open, &wanted, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	struct epoll_event interest = { .events = EPOLLIN | EPOLLET };
	if (fd < 0)
		return errno;
	void *page =
		mmap(NULL, getpagesize() + BUFFER_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (page == MAP_FAILED)
		return errno;
	/* Without this it is still read ten times a second. */
	epoll_ctl(processes->epoll_fd, EPOLL_CTL_ADD, fd, &interest);
	processes->cpus.items[cpu] = (struct cpu_buffer){ TAKE_FD(fd), page };
	return 0;
}

static struct error *open_cpus(struct processes *processes)
{
	for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++) {
		TRY(vector_push(&processes->cpus, (struct cpu_buffer){ -1 }));
		int failure = open_cpu(processes, cpu);
		if (failure && failure != ENODEV)
			return error_system(
				failure,
				"cannot follow which code processes load (run as root with CAP_SYS_ADMIN, or use --stacks=kernel): perf_event_open");
	}
	return NULL;
}

/* An event stops for good when its CPU goes offline, and so does its clock. */
static bool has_stopped(struct cpu_buffer *cpu)
{
	struct {
		uint64_t count, enabled_ns;
	} times;
	return read(cpu->fd, &times, sizeof(times)) != sizeof(times) ||
	       TAKE_VALUE(cpu->enabled_ns, times.enabled_ns) == times.enabled_ns;
}

/* Follows CPUs that have come online, as after a suspend. Returns whether there were any. */
static bool renew_cpus(struct processes *processes)
{
	bool renewed = false;
	vector_for_each(cpu, &processes->cpus) {
		if (cpu->fd >= 0 && has_stopped(cpu)) {
			munmap(cpu->page, getpagesize() + BUFFER_BYTES);
			close(TAKE_FD(cpu->fd));
			renewed = true;
		}
		if (cpu->fd < 0)
			renewed |= open_cpu(processes, cpu - processes->cpus.items) == 0;
	}
	return renewed;
}

static struct error *add_mapping(event_list *events, const union perf_record *record, uint32_t pid,
				 int64_t time_ns, int64_t unix_offset_ns)
{
	struct mapped_file facts = { record->mapped.start,
				     record->mapped.start + record->mapped.length,
				     makedev(record->mapped.major, record->mapped.minor),
				     record->mapped.inode,
				     record->mapped.generation,
				     .mapped_unix_ns = time_ns + unix_offset_ns,
				     .mapped_by = pid };
	return add_mmap_event(events, time_ns, &facts, record->mapped.offset, record->mapped.name);
}

void process_release(struct process *process)
{
	address_space_release(TAKE(process->space));
	perf_map_release(TAKE(process->perf_map));
}

/* Any process may have run another program meanwhile, and an old name would be a wrong one. */
static void lose_track(struct processes *processes, int64_t until_ns)
{
	for (size_t i = 0; i < processes->by_pid.count; i++)
		process_release(map_value_at(&processes->by_pid, i));
	map_clear(&processes->by_pid);
	processes->lost_until_ns = MAX(processes->lost_until_ns, until_ns);
	processes->needs_listing = !processes->is_foreign;
	++*processes->losses;
}

static struct error *add_record(struct processes *processes, const union perf_record *record,
				int64_t time_ns, int64_t unix_offset_ns)
{
	struct process_event event = { time_ns, .process = { record->task.pid } };
	uint32_t type = record->header.type;
	event_list *events = &processes->pending;
	/* A pid of 0 lies outside our namespace. */
	if (processes->is_foreign ? type != PERF_RECORD_MMAP2 : !record->task.pid)
		return NULL;
	if (type == PERF_RECORD_MMAP2)
		return add_mapping(events, record, processes->is_foreign ? 0 : record->task.pid,
				   time_ns, unix_offset_ns);
	if (type == PERF_RECORD_COMM && record->header.misc & PERF_RECORD_MISC_COMM_EXEC) {
		event.kind = EVENT_EXEC;
	} else if (type == PERF_RECORD_FORK && record->task.pid == record->task.tid) {
		event.kind = EVENT_FORK;
		event.process.parent = record->task.parent;
	} else if (type == PERF_RECORD_EXIT && record->task.pid == record->task.tid) {
		event.kind = EVENT_EXIT;
	} else {
		return NULL;
	}
	return vector_push(events, event);
}

static void copy_out(const struct cpu_buffer *cpu, uint64_t position, void *to, size_t size)
{
	const char *buffer = (const char *)cpu->page + getpagesize();
	size_t from = position % BUFFER_BYTES, before_end = MIN(size, BUFFER_BYTES - from);
	memcpy(mempcpy(to, buffer + from, before_end), buffer, size - before_end);
}

static struct error *read_cpu(struct processes *processes, struct cpu_buffer *cpu)
{
	int64_t clock_offset_ns = processes->clock_offset_ns;
	int64_t unix_offset_ns = clock_ns(CLOCK_REALTIME) - (monotonic_ns() - clock_offset_ns);
	uint64_t head = __atomic_load_n(&cpu->page->data_head, __ATOMIC_ACQUIRE);
	uint64_t tail = cpu->page->data_tail;
	struct error *error = NULL;
	union perf_record record;
	for (uint64_t at = tail; at < head && !error; at += record.header.size) {
		copy_out(cpu, at, &record.header, sizeof(record.header));
		size_t size = MIN(record.header.size, sizeof(record));
		copy_out(cpu, at, &record, size);
		cpu->last_ns = record.words[size / sizeof(uint64_t) - 1];
		error = add_record(processes, &record, cpu->last_ns, unix_offset_ns);
	}
	__atomic_store_n(&cpu->page->data_tail, head, __ATOMIC_SEQ_CST);
	TRY(error);
	/* The kernel reports a loss only with its next event, which is too late. */
	if (__atomic_load_n(&cpu->page->data_head, __ATOMIC_SEQ_CST) - tail <=
	    BUFFER_BYTES - MAX_EVENT_BYTES)
		return NULL;
	int64_t until_ns = monotonic_ns() - clock_offset_ns;
	if (!processes->is_foreign)
		return vector_push(
			&processes->pending,
			(struct process_event){ cpu->last_ns, EVENT_LOST, .until_ns = until_ns });
	lose_track(processes, until_ns);
	return NULL;
}

static void lose_track_on(struct processes *processes, struct error *error)
{
	if (error)
		lose_track(processes, monotonic_ns() - processes->clock_offset_ns);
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
	vector_for_each(cpu, &processes->cpus) {
		if (cpu->fd >= 0)
			TRY(read_cpu(processes, cpu));
	}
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
	if (event->kind == EVENT_MMAP) {
		process->has_jit |= event->is_jit;
		return address_space_map(&process->space, &event->mapping);
	}
	if (event->kind != EVENT_LISTED)
		perf_map_end(process->perf_map, event->time_ns);
	if (event->kind == EVENT_EXIT) {
		process->exited = true;
		return NULL;
	}
	process_release(process);
	*process = (struct process){ .exec_ns = event->kind == EVENT_EXEC ? event->time_ns : 0,
				     .parent = process->parent,
				     .is_hidden = event->kind == EVENT_HIDDEN };
	if (event->kind != EVENT_FORK)
		return NULL;
	const struct process *parent = map_get(&processes->by_pid, &event->process.parent);
	process->parent = event->process.parent;
	if (parent) {
		process->space = address_space_share(parent->space);
		process->has_jit = parent->has_jit;
		process->is_hidden = parent->is_hidden;
	}
	return NULL;
}

void processes_play_until(struct processes *processes, int64_t time_ns)
{
	for (; processes->played < processes->pending.count; processes->played++) {
		const struct process_event *event = &processes->pending.items[processes->played];
		if (event->time_ns > time_ns - (processes->is_foreign ? KEEP_EVENTS_NS : 0))
			break;
		if (processes->is_foreign)
			processes->lost_until_ns = MAX(processes->lost_until_ns, event->time_ns);
		else if (event->kind == EVENT_LOST)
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
	if (processes->is_foreign)
		return false;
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
	if (renew_cpus(processes))
		lose_track(processes, monotonic_ns() - processes->clock_offset_ns);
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
	processes->epoll_fd = epoll_fd;
	processes->clock_offset_ns = clock_offset_ns;
	processes->losses = losses;
	processes->by_pid = MAP_OF(uint32_t, struct process);
	processes->is_foreign = procfs_get()->is_foreign;
	if (!processes->is_foreign)
		TRY(check_proc());
	TRY(open_cpus(processes));
	if (processes->is_foreign) {
		processes->lost_until_ns = monotonic_ns() - clock_offset_ns;
		return NULL;
	}
	return list_running_processes(&processes->pending, clock_offset_ns);
}

void processes_trim(struct processes *processes)
{
	int64_t now_ns = monotonic_ns() - processes->clock_offset_ns;
	/* In two turns, since its last stacks may be on their way when it is found to be gone. */
	for (size_t i = processes->by_pid.count; i--;) {
		struct process *process = map_value_at(&processes->by_pid, i);
		uint32_t pid = *(const uint32_t *)map_key_at(&processes->by_pid, i);
		if (process->gone) {
			process_release(process);
			map_remove(&processes->by_pid, &pid);
		} else if (processes->is_foreign) {
			process->gone = now_ns - process->listing.checked_ns > KEEP_IDLE_PROCESS_NS;
		} else if (process->exited) {
			process->gone = kill(pid, 0) != 0 && errno == ESRCH;
		}
	}
	follow_cpus(processes);
	if (TAKE_VALUE(processes->needs_listing, false))
		lose_track_on(processes, list_running_processes(&processes->pending,
								processes->clock_offset_ns));
}
