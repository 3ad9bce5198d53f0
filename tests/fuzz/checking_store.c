/*
 * Linked in place of the store, which would take a hundred times as long as the parser under test.
 * It keeps nothing, and dies on a row or a name that the store could not hold.
 */
#include <string.h>

#include "fuzz_import.h"
#include "store/writer.h"

#define REQUIRE(condition) ((condition) ? (void)0 : die("broken: " #condition))

static struct store_writer {
	int64_t rows, last_annotated;
	uint32_t devices, processes, threads, files, stacks; /* the highest id named */
	bool finished;
	size_t text_bytes; /* so that ASan sees each text read to its end */
} held;

static void check_origin(const struct origin *origin)
{
	REQUIRE(origin->process <= held.processes && origin->submitter <= held.processes);
	REQUIRE(origin->thread <= held.threads && origin->volume <= held.devices);
	REQUIRE(origin->file <= held.files && origin->stack <= held.stacks);
	REQUIRE(origin->attribution < ATTRIBUTION_COUNT && origin->kind < KIND_COUNT &&
		origin->io_mode < MODE_COUNT);
}

static struct error *check_rows(void *target __attribute__((unused)), const struct ledger_row *rows,
				size_t count)
{
	for (const struct ledger_row *row = rows; row < rows + count; row++) {
		const struct request *request = row->request;
		REQUIRE(row->io_id == ++held.rows && row->time_ns >= 0);
		REQUIRE(request->disk <= held.devices && request->io_type < IO_TYPE_COUNT);
		REQUIRE(!known(request->init_ns) || request->init_ns >= 0);
		REQUIRE(!known(request->size_bytes) || request->size_bytes >= 0);
		REQUIRE(!known(request->offset_bytes) || request->offset_bytes >= 0);
		REQUIRE(known(request->init_ns) || request->state == STATE_PARTIAL);
		check_origin(&request->origin);
		int64_t part_bytes = 0;
		for (uint32_t i = 0; i < request->part_count; i++) {
			REQUIRE(request->parts[i].size_bytes > 0);
			part_bytes += request->parts[i].size_bytes;
			check_origin(&request->parts[i].origin);
		}
		REQUIRE(!request->part_count || part_bytes == request->size_bytes);
	}
	return NULL;
}

static struct error *take_text(const char *text)
{
	held.text_bytes += text ? strlen(text) : 0;
	return NULL;
}

static struct error *take_name(uint32_t *highest, uint32_t id, const char *text)
{
	REQUIRE(id == ++*highest);
	return take_text(text);
}

void check_trace(int64_t requests)
{
	REQUIRE(known(requests) ? held.finished && held.rows == requests : !held.finished);
}

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters): these are the store's signatures */

struct error *store_create(const struct store_options *options, struct store_writer **result)
{
	held = (struct store_writer){ 0 };
	*result = &held;
	return NULL;
}

void store_close(struct store_writer *writer)
{
	REQUIRE(writer == &held);
}

/* The ledger reads rows back only in traces far longer than a fuzzer's. */
struct ledger_sink store_ledger_sink(struct store_writer *writer)
{
	return (struct ledger_sink){ writer, check_rows };
}

struct error *store_put_device(struct store_writer *writer, const struct device_name *device)
{
	REQUIRE(device->name);
	return take_name(&writer->devices, device->id, device->name);
}

struct error *store_put_process(struct store_writer *writer, const struct process_name *process)
{
	return take_name(&writer->processes, process->id, process->name);
}

struct error *store_put_thread(struct store_writer *writer, const struct thread_name *thread)
{
	return take_name(&writer->threads, thread->id, thread->name);
}

struct error *store_put_file(struct store_writer *writer, const struct file_name *file)
{
	return take_name(&writer->files, file->id, file->path);
}

struct error *store_put_stack(struct store_writer *writer, uint32_t id, const char *text)
{
	REQUIRE(text);
	return take_name(&writer->stacks, id, text);
}

struct error *store_put_deletion(struct store_writer *writer, uint32_t identity)
{
	REQUIRE(identity && identity <= writer->files);
	return NULL;
}

struct error *store_put_annotation(struct store_writer *writer, int64_t io_id, int64_t before_bytes,
				   uint32_t text_id, const char *text)
{
	REQUIRE(io_id > writer->last_annotated ||
		(io_id == writer->last_annotated && before_bytes > 0));
	REQUIRE(text_id && text);
	writer->last_annotated = io_id;
	return take_text(text);
}

struct error *store_put_info_text(struct store_writer *writer, const char *key, const char *value)
{
	return take_text(value);
}

struct error *store_put_info_number(struct store_writer *writer, const char *key, int64_t value)
{
	return take_text(key);
}

/* The pipeline calls these four for recordings, and never for an import. */
struct error *store_open_correlator(struct store_writer *writer, struct correlator **correlator)
{
	die("broken: an import has file calls");
}

struct error *store_open_waits(struct store_writer *writer, int64_t threshold_ns,
			       struct wait_sink *sink)
{
	die("broken: an import has waits");
}

struct error *store_put_mark(struct store_writer *writer, int64_t time_ns, const char *text)
{
	die("broken: an import has a mark");
}

struct error *store_put_figure(struct store_writer *writer, const struct reconciled_figure *figure)
{
	die("broken: an import has a figure from diskstats");
}

struct error *store_finish(struct store_writer *writer)
{
	REQUIRE(writer->last_annotated <= writer->rows);
	writer->finished = true;
	return NULL;
}

/* NOLINTEND(misc-unused-parameters) */
