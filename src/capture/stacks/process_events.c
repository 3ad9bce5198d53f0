#include "capture/stacks/process_events.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "base/cleanup.h"
#include "base/clock.h"

/* Within what any user may lock for each CPU. */
#define BUFFER_BYTES (256 * KIB)
#define MAX_EVENT_BYTES (PATH_MAX + 256)

/* `name` is the kernel's for the mapping. `facts` needs all that the kernel reports. */
static struct error *add_mmap_event(event_list *events, int64_t time_ns,
				    const struct mapped_file *facts, uint64_t offset,
				    const char *name)
{
	struct process_event event = {
		time_ns, EVENT_MMAP, { facts->mapped_by }, { facts->start, facts->end, offset }
	};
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
static struct error *list_process(event_list *events, int64_t time_ns, uint32_t pid)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%u/maps", pid);
	AUTO(fclose) FILE *file = fopen(path, "re");
	AUTO_FREE char *line = NULL;
	size_t size = 0;
	for (bool first = true; file && getline(&line, &size, file) > 0; first = false) {
		if (first)
			TRY(vector_push(events,
					(struct process_event){ time_ns, EVENT_EXEC, { pid } }));
		TRY(add_listed(events, time_ns, pid, line));
	}
	return NULL;
}

struct error *list_running_processes(event_list *events, int64_t clock_offset_ns)
{
	AUTO(closedir) DIR *directory = opendir("/proc");
	for (const struct dirent *entry; directory && (entry = readdir(directory));) {
		uint32_t pid = strtoul(entry->d_name, NULL, 10);
		if (pid)
			TRY(list_process(events, monotonic_ns() - clock_offset_ns, pid));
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
static int open_cpu(struct perf_events *perf, int cpu)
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
	epoll_ctl(perf->epoll_fd, EPOLL_CTL_ADD, fd, &interest);
	perf->cpus.items[cpu] = (struct cpu_buffer){ TAKE_FD(fd), page };
	return 0;
}

struct error *perf_events_open(struct perf_events *perf, int epoll_fd, int64_t clock_offset_ns)
{
	perf->clock_offset_ns = clock_offset_ns;
	perf->epoll_fd = epoll_fd;
	for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++) {
		TRY(vector_push(&perf->cpus, (struct cpu_buffer){ -1 }));
		int failure = open_cpu(perf, cpu);
		if (failure && failure != ENODEV)
			return error_system(
				failure,
				"cannot follow which code processes load (run as root, or use --stacks=kernel): perf_event_open");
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

bool perf_events_renew(struct perf_events *perf)
{
	bool renewed = false;
	vector_for_each(cpu, &perf->cpus) {
		if (cpu->fd >= 0 && has_stopped(cpu)) {
			munmap(cpu->page, getpagesize() + BUFFER_BYTES);
			close(TAKE_FD(cpu->fd));
			renewed = true;
		}
		if (cpu->fd < 0)
			renewed |= open_cpu(perf, cpu - perf->cpus.items) == 0;
	}
	return renewed;
}

static struct error *add_mapping(event_list *events, const union perf_record *record,
				 int64_t time_ns, int64_t unix_offset_ns)
{
	struct mapped_file facts = { record->mapped.start,
				     record->mapped.start + record->mapped.length,
				     makedev(record->mapped.major, record->mapped.minor),
				     record->mapped.inode,
				     record->mapped.generation,
				     .mapped_unix_ns = time_ns + unix_offset_ns,
				     .mapped_by = record->mapped.pid };
	return add_mmap_event(events, time_ns, &facts, record->mapped.offset, record->mapped.name);
}

static struct error *add_record(event_list *events, const union perf_record *record,
				int64_t time_ns, int64_t unix_offset_ns)
{
	struct process_event event = { time_ns, .process = { record->task.pid } };
	uint32_t type = record->header.type;
	/* A pid of 0 lies outside our namespace. */
	if (!record->task.pid)
		return NULL;
	if (type == PERF_RECORD_MMAP2)
		return add_mapping(events, record, time_ns, unix_offset_ns);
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

static struct error *read_cpu(struct cpu_buffer *cpu, int64_t clock_offset_ns, event_list *events)
{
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
		error = add_record(events, &record, cpu->last_ns, unix_offset_ns);
	}
	__atomic_store_n(&cpu->page->data_tail, head, __ATOMIC_SEQ_CST);
	TRY(error);
	/* The kernel reports a loss only with its next event, which is too late. */
	if (__atomic_load_n(&cpu->page->data_head, __ATOMIC_SEQ_CST) - tail <=
	    BUFFER_BYTES - MAX_EVENT_BYTES)
		return NULL;
	return vector_push(events,
			   (struct process_event){ cpu->last_ns, EVENT_LOST,
						   .until_ns = monotonic_ns() - clock_offset_ns });
}

struct error *perf_events_read(struct perf_events *perf, event_list *events)
{
	vector_for_each(cpu, &perf->cpus) {
		if (cpu->fd >= 0)
			TRY(read_cpu(cpu, perf->clock_offset_ns, events));
	}
	return NULL;
}
