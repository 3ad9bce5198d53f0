/* The tables of `stalls`. */
#include "explain/holders.h"
#include "explain/latencies.h"

/* Each costs another look at the trace. */
#define MAX_WAITERS_REVISITED 5
#define MAX_HOLDERS_EACH 3

static struct error *emit_waits(void *state, size_t max_rows, const struct row_sink *sink)
{
	static const struct field fields[] = {
		{ "process", "Process" },
		{ "waited", "Waited", .unit = UNIT_DURATION },
		{ "count", "Count", .unit = UNIT_COUNT },
		{ "queue_time", "In Queue", .unit = UNIT_DURATION },
		{ "device_time", "In Device", .unit = UNIT_DURATION },
		{ "io_time_max", "Slowest", .unit = UNIT_DURATION },
		{ "alone_avg", "Avg Alone", .unit = UNIT_DURATION },
		{ "shared_avg", "Avg Shared", .unit = UNIT_DURATION },
	};
	const struct stalls *stalls = state;
	RANK(longest, max_rows, i, stalls->explanation->names.processes.count,
	     stalls->waiters[i].waited_ns, stalls->waiters[i].waited_ns);
	TRY(BEGIN_TABLE(sink, fields));
	for_each_ranked(process, &longest) {
		const struct waiter *waiter = &stalls->waiters[process->index];
		struct latencies alone = latencies_total(waiter->alone),
				 crowded = latencies_total(waiter->crowded);
		bool has_issues = waiter->queue_ns || waiter->device_ns;
		TRY(EMIT_ROW(sink, process_cell(stalls->explanation, process->index),
			     integer_cell(waiter->waited_ns), integer_cell(waiter->count),
			     integer_cell(has_issues ? waiter->queue_ns : UNKNOWN),
			     integer_cell(has_issues ? waiter->device_ns : UNKNOWN),
			     integer_cell(waiter->slowest_ns),
			     ratio_cell(alone.sum_ns, alone.count),
			     ratio_cell(crowded.sum_ns, crowded.count)));
	}
	return NULL;
}

static struct cell holder_cell(const struct explanation *explanation, const struct holding *holder)
{
	return holder->is_discards ? text_cell("[discard]") :
				     process_cell(explanation, holder->process);
}

static struct error *emit_slow_io(struct explanation *explanation, const struct io *io,
				  const struct row_sink *sink)
{
	const struct cell blank = { CELL_BLANK };
	AUTO_HOLDERS struct holders holders = { 0 };
	TRY(holders_find(
		explanation,
		&(struct period){ io->context.disk, io->init_ns, io->end_ns, .io_id = io->id },
		&holders));
	const struct holding *first = holders.processes.items;
	bool was_held = first && first->held_ns;
	return EMIT_ROW(
		sink, integer_cell(io->init_ns), process_cell(explanation, io->context.process),
		text_cell(io_type_names[io->context.io_type]), place_cell(explanation, io->place),
		integer_cell(io_wait_ns(io)), integer_cell(io->queue_ns),
		integer_cell(difference_if_known(io_wait_ns(io), io->queue_ns)),
		was_held ? holder_cell(explanation, first) : blank,
		was_held ? integer_cell(first->held_ns) : blank,
		integer_cell(holders.jumped_count));
}

static struct error *emit_slowest(void *state, size_t max_rows, const struct row_sink *sink)
{
	static const struct field fields[] = {
		{ "init_time", "Began", .unit = UNIT_INSTANT },
		{ "process", "Process" },
		{ "io_type", "Type" },
		{ "path", "Path" },
		{ "io_time", "IO Time", .unit = UNIT_DURATION },
		{ "queue_time", "In Queue", .unit = UNIT_DURATION },
		{ "device_time", "In Device", .unit = UNIT_DURATION },
		{ "holder", "Disk Held By" },
		{ "held", "For", .unit = UNIT_DURATION },
		{ "jumped", "Jumped", .unit = UNIT_COUNT },
	};
	const struct stalls *stalls = state;
	TRY(BEGIN_TABLE(sink, fields));
	for (size_t i = 0; i < MIN(stalls->slowest.count, max_rows); i++)
		TRY(emit_slow_io(stalls->explanation, top_n_item(&stalls->slowest, i), sink));
	return NULL;
}

static struct error *emit_holders_of(const struct stalls *stalls, uint32_t process,
				     size_t *rows_left, const struct row_sink *sink)
{
	struct explanation *explanation = stalls->explanation;
	const struct waiter *waiter = &stalls->waiters[process];
	AUTO_HOLDERS struct holders holders = { 0 };
	TRY(holders_find(explanation,
			 &(struct period){ waiter->crowded_disk, waiter->first_ns, waiter->last_ns,
					   process },
			 &holders));
	size_t shown = 0;
	vector_for_each(holding, &holders.places) {
		if (holding->process == process || !holding->held_ns)
			continue;
		TRY(EMIT_ROW(sink, process_cell(explanation, process),
			     process_cell(explanation, holding->process),
			     holding->is_discards ? holder_cell(explanation, holding) :
						    place_cell(explanation, holding->place),
			     integer_cell(holding->held_ns),
			     ratio_cell(100.0 * holding->held_ns, holders.waited_ns),
			     integer_cell(holding->count), integer_cell(holding->bytes),
			     integer_cell(holding->jumped_count)));
		if (!--*rows_left || ++shown == MAX_HOLDERS_EACH)
			break;
	}
	return NULL;
}

static int64_t crowded_ns(const struct waiter *waiter)
{
	return MIN(latencies_total(waiter->crowded).sum_ns, waiter->waited_ns);
}

static struct error *emit_holders(void *state, size_t max_rows, const struct row_sink *sink)
{
	static const struct field fields[] = {
		{ "process", "Waiting" },
		{ "holder", "Disk Held By" },
		{ "path", "Path" },
		{ "held", "For", .unit = UNIT_DURATION },
		{ "held_share", "Of Wait", .unit = UNIT_PERCENT },
		{ "count", "Count", .unit = UNIT_COUNT },
		{ "size", "Size", .unit = UNIT_BYTES },
		{ "jumped", "Jumped", .unit = UNIT_COUNT },
	};
	const struct stalls *stalls = state;
	RANK(crowded, MAX_WAITERS_REVISITED, i, stalls->explanation->names.processes.count,
	     i && crowded_ns(&stalls->waiters[i]), crowded_ns(&stalls->waiters[i]));
	TRY(BEGIN_TABLE(sink, fields));
	for_each_ranked(process, &crowded) {
		if (max_rows)
			TRY(emit_holders_of(stalls, process->index, &max_rows, sink));
	}
	return NULL;
}

const struct table_maker stall_tables[] = {
	{ "waits",
	  "Who waited for reads, flushes and synchronous writes",
	  emit_waits,
	  { "process", "requests,queue_time,device_time,io_time:max", "-io_time" },
	  .is_of_awaited = true },
	{ "slowest",
	  "The slowest of those, and how many later I/Os jumped ahead of each",
	  emit_slowest,
	  { "io_id", "init_time,process,path,io_time,queue_time,device_time,iacb", "-io_time", 10 },
	  .is_of_awaited = true },
	{ "holders", "Whose I/O the disk served while others waited", emit_holders },
	{ "calls", "The slowest file calls",
	  .arrangement = { "call_id",
			   "start_time,process,io_type,path,thread_time,cpu_time,ready_time,disk_time",
			   "-thread_time", 10 },
	  .table = TABLE_FILE_IO, .condition = "thread_time_ns >= 1000000" },
	{ NULL },
};
