/* Writes a new trace. Text may hold any bytes; NULL is unknown. Ids are the source's, above 0. */
#pragma once

#include "base/cleanup.h"
#include "ledger/correlator.h"
#include "ledger/io_wait.h"
#include "ledger/names.h"

struct store_options {
	const char *path;
	bool replace; /* an existing file */
	/*
	 * A live trace appears at once, can be read while it grows, and survives a crash up to its
	 * last commit. Any other appears only when finished, and leaves nothing if it fails.
	 */
	bool live;
};

struct store_writer;
struct trace;

/* Fails as store_create() would for this path, without making anything. */
MUST_CHECK struct error *store_check_target(const struct store_options *options);
/* The file has mode 0600 and belongs to the calling user. It is incomplete until finished. */
MUST_CHECK struct error *store_create(const struct store_options *options,
				      struct store_writer **result);
/* A trace that has no file. End it with store_finish_in_memory(). */
MUST_CHECK struct error *store_create_in_memory(struct store_writer **result);
/* Drops whatever was not committed. */
void store_close(struct store_writer *writer);
DEFINE_CLEANUP(struct store_writer *, store_close)

/* Where a ledger puts its rows. */
struct ledger_sink store_ledger_sink(struct store_writer *writer);

/*
 * For a trace that is to have file calls, before any name or row. The correlator is the store's
 * own, and is shown the names and rows. The caller adds the calls, and advances and finishes it
 * after the ledger.
 */
MUST_CHECK struct error *store_open_correlator(struct store_writer *writer,
					       struct correlator **correlator);

/* For a trace that is to have waits. Gives where a wait ledger puts them. */
MUST_CHECK struct error *store_open_waits(struct store_writer *writer, int64_t threshold_ns,
					  struct wait_sink *sink);

/* Names may come before or after the rows that use them. A repeat fills in what was unknown. */
MUST_CHECK struct error *store_put_device(struct store_writer *writer,
					  const struct device_name *device);
MUST_CHECK struct error *store_put_process(struct store_writer *writer,
					   const struct process_name *process);
MUST_CHECK struct error *store_put_thread(struct store_writer *writer,
					  const struct thread_name *thread);
MUST_CHECK struct error *store_put_file(struct store_writer *writer, const struct file_name *file);
MUST_CHECK struct error *store_put_deletion(struct store_writer *writer, uint32_t identity);
MUST_CHECK struct error *store_put_stack(struct store_writer *writer, uint32_t id,
					 const char *text);
MUST_CHECK struct error *store_put_mark(struct store_writer *writer, int64_t time_ns,
					const char *text);
/* For the whole request, with before_bytes UNKNOWN; or for one part, if the parts do not agree. */
MUST_CHECK struct error *store_put_annotation(struct store_writer *writer, int64_t io_id,
					      int64_t before_bytes, uint32_t text_id,
					      const char *text);
MUST_CHECK struct error *store_put_figure(struct store_writer *writer,
					  const struct reconciled_figure *figure);
/* Sets a key of trace_info. See store/info_keys.h. */
MUST_CHECK struct error *store_put_info_text(struct store_writer *writer, const char *key,
					     const char *value);
MUST_CHECK struct error *store_put_info_number(struct store_writer *writer, const char *key,
					       int64_t value);

MUST_CHECK struct error *store_commit(struct store_writer *writer);
/* The size of the trace, with what is not yet committed. */
MUST_CHECK struct error *store_size(struct store_writer *writer, int64_t *bytes);
/*
 * Tries to hold the disk space for a live trace to grow by `wanted_bytes`. Gives how much is held,
 * or UNKNOWN if its file system cannot do that.
 */
MUST_CHECK struct error *store_reserve(struct store_writer *writer, int64_t wanted_bytes,
				       int64_t *held_bytes);
/* Whether the last store_reserve() fell short, or a write has found the disk full. */
bool store_lacks_room(const struct store_writer *writer);
/* Drops what was not committed, and stores why if it can. Only store_close() may follow. */
void store_abandon(struct store_writer *writer, const char *stop_reason);
/* Marks the trace complete and leaves it as one file. Only store_close() may follow. */
MUST_CHECK struct error *store_finish(struct store_writer *writer);
/* Marks the trace complete and opens it for reading. Only store_close() may follow. */
MUST_CHECK struct error *store_finish_in_memory(struct store_writer *writer, struct trace **result);
