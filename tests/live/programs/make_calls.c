/*
 * Usage: make-calls every|copy|ranges|submit|chain|reread|touch|contend|sample|browse FILE [COUNT].
 * Makes calls whose rows the tests know.
 */
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

static char bytes[4096];

static long must(long result)
{
	if (result < 0) {
		perror("make-calls");
		exit(1);
	}
	return result;
}

static void make_every_call(const char *path)
{
	struct iovec few[] = { { bytes, 10 }, { bytes, 20 } }, many[1000];
	for (size_t i = 0; i < sizeof(many) / sizeof(*many); i++)
		many[i] = (struct iovec){ bytes, 3 };
	int fd = must(open(path, O_RDWR | O_CREAT, 0600));
	must(write(fd, bytes, 100));
	must(writev(fd, few, 2));
	must(pwrite(fd, bytes, 200, 1000));
	must(pwritev(fd, many, 1000, 2000));
	must(pwritev2(fd, few, 2, -1, RWF_DSYNC));
	must(pwritev2(fd, few, 1, 0, RWF_APPEND));
	must(fsync(fd));
	must(fdatasync(fd));
	must(read(fd, bytes, 40));
	must(readv(fd, few, 2));
	must(pread(fd, bytes, 4096, 4000));
	must(preadv(fd, few, 2, 7));
	must(preadv2(fd, few, 2, -1, 0));
	must(syncfs(fd));
	fd = must(open(path, O_WRONLY | O_APPEND));
	must(write(fd, bytes, 5));
	must(-(read(fd, bytes, 1) != -1));
}

/* To standard output, which is a file. */
static void copy(const char *path)
{
	int fd = must(open(path, O_RDONLY)), ends[2];
	off_t from = 100000, to = 50000;
	must(pipe(ends));
	must(sendfile(STDOUT_FILENO, fd, NULL, 10000));
	must(sendfile(ends[1], fd, &from, 3000));
	must(splice(fd, &from, ends[1], NULL, 2000, 0));
	must(splice(ends[0], NULL, STDOUT_FILENO, &to, 5000, 0));
	must(copy_file_range(fd, NULL, STDOUT_FILENO, NULL, 7000, 0));
	must(fsync(STDOUT_FILENO));
}

/* Changes three pages that lie apart, and syncs two of them. */
static void sync_ranges(const char *path)
{
	int fd = must(open(path, O_RDWR));
	size_t far = (size_t)4 << 20;
	char *pages = mmap(NULL, far, PROT_READ | PROT_WRITE, MAP_SHARED, fd, far);
	must(madvise(pages, far, MADV_RANDOM));
	pages[8192] = 1;
	must(pwrite(fd, bytes, 4096, 0));
	must(pwrite(fd, bytes, 4096, far / 2));
	must(msync(pages + 8192, 4096, MS_ASYNC));
	must(msync(pages + 8192, 4096, MS_SYNC));
	must(sync_file_range(fd, 0, 4096, SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER));
}

/* Uses one iocb for all, and never asks for a completion. The kernel refuses the first write. */
static void submit(const char *path)
{
	aio_context_t context = 0;
	/* btrfs reads through the cache if the buffer is not resident. */
	char *buffer = mmap(NULL, 3 << 16, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	struct iovec halves[2];
	struct iocb iocb = { .aio_lio_opcode = IOCB_CMD_PREADV,
			     .aio_fildes = must(open(path, O_RDONLY | O_DIRECT)),
			     .aio_buf = (size_t)halves,
			     .aio_nbytes = 2 };
	struct iocb *list[] = { &iocb };
	must(syscall(SYS_io_setup, 8, &context));
	for (; iocb.aio_offset < 3 << 16; iocb.aio_offset += 1 << 16) {
		for (long i = 0; i < 2; i++)
			halves[i] = (struct iovec){ buffer + iocb.aio_offset + i * 4096, 4096 };
		must(syscall(SYS_io_submit, context, 1, list));
	}
	iocb.aio_lio_opcode = IOCB_CMD_PWRITEV;
	must(-(syscall(SYS_io_submit, context, 1, list) != -1));
	iocb.aio_fildes = must(open(path, O_WRONLY));
	iocb.aio_offset = 8 << 20;
	must(syscall(SYS_io_submit, context, 1, list));
	iocb = (struct iocb){ .aio_lio_opcode = IOCB_CMD_FSYNC, .aio_fildes = iocb.aio_fildes };
	must(syscall(SYS_io_submit, context, 1, list));
	must(syscall(SYS_io_destroy, context));
}

/* A read that reports no success, and then a chain whose write fails and so cancels its sync. */
static void chain(const char *path)
{
	static _Alignas(4096) char buffer[3][8192];
	int fd = must(open(path, O_RDONLY | O_DIRECT));
	const struct io_uring_sqe wanted[] = {
		{ IORING_OP_READ, IOSQE_CQE_SKIP_SUCCESS, .fd = fd, .off = 1 << 19,
		  .addr = (size_t)buffer[2], .len = 4096 },
		{ IORING_OP_READ, IOSQE_IO_LINK, .fd = fd, .addr = (size_t)buffer[0], .len = 4096 },
		{ IORING_OP_READ, IOSQE_IO_LINK, .fd = fd, .off = 1 << 16,
		  .addr = (size_t)buffer[1], .len = 8192 },
		{ IORING_OP_WRITE, IOSQE_IO_LINK, .fd = fd, .addr = (size_t)buffer[0],
		  .len = 4096 },
		{ IORING_OP_FSYNC, .fd = fd, .fsync_flags = IORING_FSYNC_DATASYNC },
	};
	unsigned count = sizeof(wanted) / sizeof(*wanted);
	struct io_uring_params layout = { 0 };
	int ring = must(syscall(SYS_io_uring_setup, count, &layout));
	unsigned *queue =
		mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
	memcpy(mmap(NULL, sizeof(wanted), PROT_READ | PROT_WRITE, MAP_SHARED, ring,
		    IORING_OFF_SQES),
	       wanted, sizeof(wanted));
	for (unsigned i = 0; i < count; i++)
		queue[layout.sq_off.array / sizeof(*queue) + i] = i;
	queue[layout.sq_off.tail / sizeof(*queue)] = count;
	must(syscall(SYS_io_uring_enter, ring, count, count - 1, IORING_ENTER_GETEVENTS, NULL, 0));
}

static long now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void reread(const char *path, long count)
{
	int fd = must(open(path, O_RDONLY));
	for (long i = 0; i < count; i++)
		must(pread(fd, bytes, 1 + i % 4096, i % 200 * 4096));
}

/* Every 64th page, and nothing around them. Prints the nanoseconds that it took. */
static void touch(const char *path, long count)
{
	size_t stride = (size_t)64 * getpagesize();
	volatile char *pages =
		mmap(NULL, count * stride, PROT_READ, MAP_SHARED, must(open(path, O_RDONLY)), 0);
	must(madvise((void *)pages, count * stride, MADV_RANDOM));
	long start_ns = now_ns();
	for (long i = 0; i < count; i++)
		bytes[0] = pages[i * stride + 5];
	printf("%ld\n", now_ns() - start_ns);
}

/* Reads random ranges, and prints how many of their bytes were resident at first or read before. */
static void sample(const char *path, long count)
{
	int fd = must(open(path, O_RDONLY));
	long size = must(lseek(fd, 0, SEEK_END)), page = getpagesize(), hit_bytes = 0;
	unsigned char *is_resident = malloc(size / page + 1);
	bool *was_read = calloc(size, sizeof(*was_read));
	must(is_resident && was_read ? 0 : -1);
	must(mincore(mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0), size, is_resident));
	for (unsigned seed = count; count--;) {
		long from = rand_r(&seed) % size;
		long got = must(pread(fd, bytes, 1 + rand_r(&seed) % sizeof(bytes), from));
		for (long at = from; at < from + got; at++) {
			hit_bytes += was_read[at] || is_resident[at / page] & 1;
			was_read[at] = true;
		}
	}
	printf("%ld\n", hit_bytes);
	free(is_resident);
	free(was_read);
}

/* As LMDB does: it reads the header, and then finds pages through a mapping. */
static void browse(const char *path, long count)
{
	must(pread(must(open(path, O_RDONLY)), bytes, 152, 0));
	touch(path, count);
}

static void *change_mappings(void *started)
{
	size_t size = (size_t)16 << 20;
	void *pages =
		mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	pthread_barrier_wait(started);
	for (int writable = 0;; writable ^= PROT_WRITE)
		must(mprotect(pages, size, PROT_READ | writable));
	return NULL;
}

/* The same, while other threads queue for the lock of the address space. */
static void contend(const char *path, long count)
{
	static pthread_barrier_t started;
	pthread_t threads[3];
	pthread_barrier_init(&started, NULL, 3 + 1);
	for (int i = 0; i < 3; i++)
		must(-pthread_create(&threads[i], NULL, change_mappings, &started));
	pthread_barrier_wait(&started);
	touch(path, count);
}

int main(int argc, char **argv)
{
	if (argc == 3 && strcmp(argv[1], "every") == 0)
		make_every_call(argv[2]);
	else if (argc == 3 && strcmp(argv[1], "copy") == 0)
		copy(argv[2]);
	else if (argc == 3 && strcmp(argv[1], "ranges") == 0)
		sync_ranges(argv[2]);
	else if (argc == 3 && strcmp(argv[1], "submit") == 0)
		submit(argv[2]);
	else if (argc == 3 && strcmp(argv[1], "chain") == 0)
		chain(argv[2]);
	else if (argc == 4 && strcmp(argv[1], "contend") == 0)
		contend(argv[2], strtol(argv[3], NULL, 10));
	else if (argc == 4 && strcmp(argv[1], "sample") == 0)
		sample(argv[2], strtol(argv[3], NULL, 10));
	else if (argc == 4 && strcmp(argv[1], "browse") == 0)
		browse(argv[2], strtol(argv[3], NULL, 10));
	else if (argc == 4)
		(strcmp(argv[1], "touch") == 0 ? touch : reread)(argv[2],
								 strtol(argv[3], NULL, 10));
	else
		return 2;
	return 0;
}
