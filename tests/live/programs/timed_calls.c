/*
 * Usage: timed-calls ACTION FILE [COUNT]. Repeats an action, with pauses, COUNT times or until
 * SIGTERM. It keeps the account of call_clock.h.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/aio_abi.h>
#include <linux/futex.h>
#include <linux/io_uring.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "call_clock.h"

#define PAGE 4096L
#define BURST (64 * PAGE)
#define TABLE_SIZE (4L << 20)
#define HEAP_SIZE (16L << 20)
#define CROWD 24

static _Alignas(PAGE) char bytes[TABLE_SIZE];
static int fd;

static long must(long result)
{
	if (result < 0) {
		perror("timed-calls");
		exit(1);
	}
	return result;
}

static void *map(size_t size, int flags, int file, off_t offset)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, file, offset);
	must(-(memory == MAP_FAILED));
	return memory;
}

static void append(void)
{
	must(write(fd, bytes, PAGE));
}

static void append_burst(void)
{
	for (int i = 0; i < 4; i++)
		must(write(fd, bytes, BURST));
}

static void commit(void)
{
	append();
	must(fsync(fd));
}

static void commit_in_place(void)
{
	must(pwrite(fd, bytes, PAGE, 0));
	must(fdatasync(fd));
}

static void commit_metadata(void)
{
	must(futimens(fd, NULL));
	must(fsync(fd));
}

static void read_page(void)
{
	must(pread(fd, bytes, PAGE, 0));
}

static void scan(void)
{
	must(pread(fd, bytes, TABLE_SIZE, 0));
}

/* The second store meets a page that is being written. */
static void store(void)
{
	static volatile char *page;
	if (!page)
		page = map(PAGE, MAP_SHARED, fd, 0);
	page[0]++;
	must(sync_file_range(fd, 0, PAGE, SYNC_FILE_RANGE_WRITE));
	page[0]++;
}

static void touch_heap(void)
{
	static volatile char *heap;
	if (!heap) {
		/* Nothing else may be swapped, or it would wait outside its calls. */
		must(mlockall(MCL_CURRENT | MCL_ONFAULT));
		heap = map(HEAP_SIZE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	}
	for (long i = 0; i < HEAP_SIZE; i += PAGE)
		heap[i]++;
}

static void read_by_aio(void)
{
	static aio_context_t context;
	if (!context)
		must(syscall(SYS_io_setup, 1, &context));
	struct iocb request = { .aio_fildes = fd, .aio_buf = (long)bytes, .aio_nbytes = PAGE };
	struct io_event event = { 0 };
	must(syscall(SYS_io_submit, context, 1, &(struct iocb *){ &request }));
	must(TEMP_FAILURE_RETRY(syscall(SYS_io_getevents, context, 1, 1, &event, NULL)));
	must(-(event.res != PAGE));
}

/* The ring has one entry, so every index is 0. */
static void read_by_ring(void)
{
	static struct io_uring_params layout;
	static struct io_uring_sqe *request;
	static char *rings;
	static int ring;
	if (!rings) {
		ring = must(syscall(SYS_io_uring_setup, 1, &layout));
		rings = map(PAGE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
		request = map(sizeof(*request), MAP_SHARED, ring, IORING_OFF_SQES);
	}
	*request = (struct io_uring_sqe){
		.opcode = IORING_OP_READ, .fd = fd, .addr = (long)bytes, .len = PAGE
	};
	++*(_Atomic unsigned *)(rings + layout.sq_off.tail);
	must(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0));
	/* A signal ends that wait with no error, since the request was submitted. */
	must(TEMP_FAILURE_RETRY(
		syscall(SYS_io_uring_enter, ring, 0, 1, IORING_ENTER_GETEVENTS, NULL, 0)));
	unsigned head = (*(_Atomic unsigned *)(rings + layout.cq_off.head))++;
	const struct io_uring_cqe *results = (void *)(rings + layout.cq_off.cqes);
	must(-(results[head % layout.cq_entries].res != PAGE));
}

static void *read_bursts(void *unused)
{
	for (int i = 0; i < 6; i++)
		must(pread(fd, bytes, BURST, 0));
	return unused;
}

static void read_in_crowd(void)
{
	pthread_t threads[CROWD];
	for (int i = 0; i < CROWD; i++)
		must(-pthread_create(&threads[i], NULL, read_bursts, NULL));
	for (int i = 0; i < CROWD; i++)
		pthread_join(threads[i], NULL);
}

static void pause_briefly(void)
{
	usleep(100000);
}

/* For up to a second, the kernel takes a writer's own pause off the one that it imposes. */
static void pause_past_credit(void)
{
	usleep(1200000);
}

static void pause_on_futex(void)
{
	syscall(SYS_futex, &(int){ 0 }, FUTEX_WAIT_PRIVATE, 0,
		&(struct timespec){ .tv_nsec = 500000000 });
}

static const struct action {
	const char *name;
	int open_flags;
	void (*call)(void), (*pause)(void);
} actions[] = {
	{ "append", O_APPEND, append, pause_briefly },
	{ "log", O_APPEND, append_burst, pause_past_credit },
	{ "commit", O_APPEND, commit, pause_briefly },
	{ "commit-in-place", 0, commit_in_place, pause_briefly },
	{ "commit-metadata", 0, commit_metadata, pause_briefly },
	{ "store", 0, store, pause_briefly },
	{ "touch-heap", 0, touch_heap, pause_briefly },
	{ "read", O_DIRECT, read_page, pause_briefly },
	{ "scan", O_DIRECT, scan, pause_briefly },
	{ "scan-and-futex", O_DIRECT, scan, pause_on_futex },
	{ "read-by-aio", O_DIRECT, read_by_aio, pause_briefly },
	{ "read-by-ring", O_DIRECT, read_by_ring, pause_briefly },
	{ "read-in-crowd", O_DIRECT, read_in_crowd, pause_briefly },
};

static void repeat(const struct action *action, const char *path, long count)
{
	sigset_t signals;
	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	begin_call();
	fd = must(open(path, O_RDWR | action->open_flags));
	end_call();
	for (long i = 0; i < count && !sigpending(&signals) && !sigismember(&signals, SIGTERM);
	     i++) {
		begin_call();
		action->call();
		end_call();
		action->pause();
	}
}

int main(int argc, char **argv)
{
	for (size_t i = 0; argc > 2 && i < sizeof(actions) / sizeof(*actions); i++) {
		if (strcmp(argv[1], actions[i].name) == 0) {
			repeat(&actions[i], argv[2],
			       argc > 3 ? strtol(argv[3], NULL, 10) : LONG_MAX);
			return 0;
		}
	}
	fputs("Usage: timed-calls ACTION FILE [COUNT]\n", stderr);
	return 2;
}
