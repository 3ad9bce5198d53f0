#include "import/spool.h"

#include <errno.h>
#include <fcntl.h>

#include "base/cleanup.h"
#include "base/text.h"

#define RUN_BYTES (16 * MIB)
#define BUFFER_RECORDS 256

/* Positions count records from the start of the file. */
struct spool_run {
	int64_t next, end;
	int64_t buffer_start, buffer_end;
	char *buffer;
};

struct spool spool_new(size_t record_size, sort_before before, const char *beside)
{
	return (struct spool){ record_size, before, beside, RUN_BYTES / record_size, .fd = -1 };
}

void spool_free(struct spool *spool)
{
	if (spool->fd >= 0)
		close(TAKE_FD(spool->fd));
	vector_free(&spool->memory);
	vector_free(&spool->runs);
}

static struct error *open_file(struct spool *spool)
{
	const char *slash = strrchr(spool->beside, '/');
	AUTO_FREE char *path =
		text_format("%.*s.ioledger-XXXXXX", slash ? (int)(slash + 1 - spool->beside) : 0,
			    spool->beside);
	if (!path)
		return error_no_memory();
	spool->fd = mkostemp(path, O_CLOEXEC);
	if (spool->fd < 0 || unlink(path) != 0)
		return error_system(errno, "cannot make a working file beside %s", spool->beside);
	return NULL;
}

static struct error *sort_memory(struct spool *spool)
{
	return sort_nearly_sorted(spool->memory.items, spool->memory.count / spool->record_size,
				  spool->record_size, spool->before);
}

static struct error *write_run(struct spool *spool)
{
	if (spool->fd < 0)
		TRY(open_file(spool));
	TRY(sort_memory(spool));
	for (size_t done = 0; done < spool->memory.count;) {
		ssize_t written =
			write(spool->fd, spool->memory.items + done, spool->memory.count - done);
		if (written < 0)
			return error_system(errno, "cannot write a working file beside %s",
					    spool->beside);
		done += written;
	}
	int64_t first = spool->added - (int64_t)(spool->memory.count / spool->record_size);
	spool->memory.count = 0;
	return vector_push(&spool->runs, (struct spool_run){ first, spool->added });
}

struct error *spool_add(struct spool *spool, const void *record)
{
	if (spool->memory.count == spool->run_records * spool->record_size)
		TRY(write_run(spool));
	TRY(vector_reserve(&spool->memory, spool->memory.count + spool->record_size));
	memcpy(spool->memory.items + spool->memory.count, record, spool->record_size);
	spool->memory.count += spool->record_size;
	spool->added++;
	return NULL;
}

static struct error *fill_buffer(const struct spool *spool, struct spool_run *run)
{
	run->buffer_start = run->next;
	run->buffer_end = MIN(run->end, run->next + BUFFER_RECORDS);
	size_t size = (run->buffer_end - run->next) * spool->record_size;
	ssize_t got = pread(spool->fd, run->buffer, size, run->next * (off_t)spool->record_size);
	if (got != (ssize_t)size)
		return error_system(got < 0 ? errno : EIO, "cannot read a working file beside %s",
				    spool->beside);
	return NULL;
}

static const char *head_of(const struct spool *spool, const struct spool_run *run)
{
	return run->buffer + (run->next - run->buffer_start) * spool->record_size;
}

/* Of two equal records, the one that was added first. */
static bool run_before(const struct spool *spool, const struct spool_run *a,
		       const struct spool_run *b)
{
	if (a->next < b->next)
		return !spool->before(head_of(spool, b), head_of(spool, a));
	return spool->before(head_of(spool, a), head_of(spool, b));
}

static void sift_down(struct spool *spool, size_t at)
{
	struct spool_run *runs = spool->runs.items;
	for (size_t child; (child = 2 * at + 1) < spool->runs.count; at = child) {
		if (child + 1 < spool->runs.count &&
		    run_before(spool, &runs[child + 1], &runs[child]))
			child++;
		if (!run_before(spool, &runs[child], &runs[at]))
			break;
		struct spool_run parent = runs[at];
		runs[at] = runs[child];
		runs[child] = parent;
	}
}

struct error *spool_sort(struct spool *spool)
{
	if (spool->fd < 0)
		return sort_memory(spool);
	TRY(write_run(spool));
	size_t buffer_bytes = BUFFER_RECORDS * spool->record_size;
	vector_free(&spool->memory);
	TRY(vector_reserve(&spool->memory, spool->runs.count * buffer_bytes));
	for (size_t i = spool->runs.count; i--;) {
		spool->runs.items[i].buffer = spool->memory.items + i * buffer_bytes;
		TRY(fill_buffer(spool, &spool->runs.items[i]));
		sift_down(spool, i);
	}
	return NULL;
}

struct error *spool_take(struct spool *spool, void *record)
{
	int64_t index = spool->taken++;
	if (spool->fd < 0) {
		memcpy(record, spool->memory.items + index * spool->record_size,
		       spool->record_size);
		return NULL;
	}
	struct spool_run *run = spool->runs.items;
	memcpy(record, head_of(spool, run), spool->record_size);
	if (++run->next == run->end)
		*run = spool->runs.items[--spool->runs.count];
	else if (run->next == run->buffer_end)
		TRY(fill_buffer(spool, run));
	sift_down(spool, 0);
	return NULL;
}
