#include "capture/stacks/change_feed.h"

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
#define LARGEST_EVENT_BYTES (PATH_MAX + 256)

/* Each ends with its time. */
union event {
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
	uint64_t words[LARGEST_EVENT_BYTES / sizeof(uint64_t)];
};

/*
 * No build ids are asked for. Many kernels then flag the records of every later perf session as
 * holding one too, which crashes its reader. For the same reason the flag is never believed here.
 */
static int open_cpu(struct change_feed *feed, int cpu)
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
	epoll_ctl(feed->epoll_fd, EPOLL_CTL_ADD, fd, &interest);
	feed->cpus.items[cpu] = (struct cpu_feed){ TAKE_FD(fd), page };
	return 0;
}

struct error *change_feed_open(struct change_feed *feed, int epoll_fd, int64_t clock_offset_ns)
{
	feed->clock_offset_ns = clock_offset_ns;
	feed->epoll_fd = epoll_fd;
	for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++) {
		TRY(vector_push(&feed->cpus, (struct cpu_feed){ -1 }));
		int failure = open_cpu(feed, cpu);
		if (failure && failure != ENODEV)
			return error_system(
				failure,
				"cannot follow which code processes load (run as root, or use --stacks=kernel): perf_event_open");
	}
	return NULL;
}

/* An event stops for good when its CPU goes offline, and so does its clock. */
static bool has_stopped(struct cpu_feed *cpu)
{
	struct {
		uint64_t count, enabled_ns;
	} reading;
	return read(cpu->fd, &reading, sizeof(reading)) != sizeof(reading) ||
	       TAKE_VALUE(cpu->enabled_ns, reading.enabled_ns) == reading.enabled_ns;
}

bool change_feed_renew(struct change_feed *feed)
{
	bool renewed = false;
	vector_for_each(cpu, &feed->cpus) {
		if (cpu->fd >= 0 && has_stopped(cpu)) {
			munmap(cpu->page, getpagesize() + BUFFER_BYTES);
			close(TAKE_FD(cpu->fd));
			renewed = true;
		}
		if (cpu->fd < 0)
			renewed |= open_cpu(feed, cpu - feed->cpus.items) == 0;
	}
	return renewed;
}

static struct error *add_mapping(change_list *changes, const union event *event, int64_t time_ns,
				 int64_t unix_offset_ns)
{
	struct mapped_file facts = { event->mapped.start,
				     event->mapped.start + event->mapped.length,
				     makedev(event->mapped.major, event->mapped.minor),
				     event->mapped.inode,
				     event->mapped.generation,
				     .mapped_unix_ns = time_ns + unix_offset_ns,
				     .mapped_by = event->mapped.pid };
	return changes_add_mapping(changes, time_ns, &facts, event->mapped.offset,
				   event->mapped.name);
}

static struct error *add_event(change_list *changes, const union event *event, int64_t time_ns,
			       int64_t unix_offset_ns)
{
	struct change change = { time_ns, .process = { event->task.pid } };
	uint32_t type = event->header.type;
	/* A pid of 0 lies outside our namespace. */
	if (!event->task.pid)
		return NULL;
	if (type == PERF_RECORD_MMAP2)
		return add_mapping(changes, event, time_ns, unix_offset_ns);
	if (type == PERF_RECORD_COMM && event->header.misc & PERF_RECORD_MISC_COMM_EXEC) {
		change.kind = CHANGE_CLEARED;
	} else if (type == PERF_RECORD_FORK && event->task.pid == event->task.tid) {
		change.kind = CHANGE_FORKED;
		change.process.parent = event->task.parent;
	} else if (type == PERF_RECORD_EXIT && event->task.pid == event->task.tid) {
		change.kind = CHANGE_EXITED;
	} else {
		return NULL;
	}
	return vector_push(changes, change);
}

static void copy_out(const struct cpu_feed *cpu, uint64_t position, void *to, size_t size)
{
	const char *buffer = (const char *)cpu->page + getpagesize();
	size_t from = position % BUFFER_BYTES, before_end = MIN(size, BUFFER_BYTES - from);
	memcpy(mempcpy(to, buffer + from, before_end), buffer, size - before_end);
}

static struct error *read_cpu(struct cpu_feed *cpu, int64_t clock_offset_ns, change_list *changes)
{
	int64_t unix_offset_ns = clock_ns(CLOCK_REALTIME) - (monotonic_ns() - clock_offset_ns);
	uint64_t head = __atomic_load_n(&cpu->page->data_head, __ATOMIC_ACQUIRE);
	uint64_t tail = cpu->page->data_tail;
	struct error *error = NULL;
	union event event;
	for (uint64_t at = tail; at < head && !error; at += event.header.size) {
		copy_out(cpu, at, &event.header, sizeof(event.header));
		size_t size = MIN(event.header.size, sizeof(event));
		copy_out(cpu, at, &event, size);
		cpu->last_ns = event.words[size / sizeof(uint64_t) - 1];
		error = add_event(changes, &event, cpu->last_ns, unix_offset_ns);
	}
	__atomic_store_n(&cpu->page->data_tail, head, __ATOMIC_SEQ_CST);
	TRY(error);
	/* The kernel tells of a loss only with its next event, which is too late. */
	if (__atomic_load_n(&cpu->page->data_head, __ATOMIC_SEQ_CST) - tail <=
	    BUFFER_BYTES - LARGEST_EVENT_BYTES)
		return NULL;
	return vector_push(changes,
			   (struct change){ cpu->last_ns, CHANGE_LOST,
					    .until_ns = monotonic_ns() - clock_offset_ns });
}

struct error *change_feed_read(struct change_feed *feed, change_list *changes)
{
	vector_for_each(cpu, &feed->cpus) {
		if (cpu->fd >= 0)
			TRY(read_cpu(cpu, feed->clock_offset_ns, changes));
	}
	return NULL;
}
