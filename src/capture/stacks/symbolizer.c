#include "capture/stacks/symbolizer.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/pool.h"
#include "capture/stacks/host_processes.h"
#include "capture/stacks/unwinder.h"

#define PENDING_BYTES (64 * MIB)
/* Stays in memory between bursts. */
#define WARM_BYTES (4 * MIB)
/* Past this, texts are forgotten. That costs only some repeated rows. */
#define MAX_TEXT_BYTES (32 * MIB)
#define IDLE_MS 100
/* The probes wake us only as the ring passes a mark, which it may have done while we worked. */
#define BUSY_BYTES (256 * KIB)
#define BUSY_MS 2
#define TRIM_EVERY_NS (50 * NS_PER_MS)

/* Copies of the stacks that wait for a binary or a perf map to be loaded. */
struct pending_stacks {
	VECTOR(struct user_stack) stacks; /* each has a reference to its address space and map */
	char *records;
	size_t used_bytes;
};

struct symbolizer {
	struct channel channel;
	int epoll_fd;
	struct kernel_names kernel;
	struct processes processes;
	struct binaries binaries;
	struct perf_maps perf_maps;
	struct pending_stacks pending;
	struct pool texts;
	size_t text_bytes;
	uint32_t last_id;
	int64_t binaries_trimmed_ns, processes_trimmed_ns, parser_cpu_ns;
	struct frames frames;
	struct stack_message message;
};

static struct error *pending_open(struct pending_stacks *pending)
{
	pending->records = mmap(NULL, PENDING_BYTES, PROT_READ | PROT_WRITE,
				MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (pending->records == MAP_FAILED)
		return error_system(errno, "cannot make room for stacks");
	/* A busy program fills the ring faster than small pages can be faulted in. */
	madvise(pending->records, PENDING_BYTES, MADV_HUGEPAGE);
	return NULL;
}

/* The record may lie further up in the buffer already. */
static void append_pending(struct pending_stacks *pending, struct user_stack stack)
{
	size_t size = user_stack_bytes(stack.record);
	stack.record = memmove(pending->records + pending->used_bytes, stack.record, size);
	pending->used_bytes += size;
	pending->stacks.items[pending->stacks.count++] = stack;
}

/* False if there is no room. */
static bool pending_add(struct pending_stacks *pending, struct user_stack stack)
{
	struct error *error = vector_reserve(&pending->stacks, pending->stacks.count + 1);
	bool fits = !error && pending->used_bytes + user_stack_bytes(stack.record) <= PENDING_BYTES;
	error_free(error);
	if (fits) {
		address_space_share(stack.space);
		perf_map_share(stack.perf_map);
		append_pending(pending, stack);
	}
	return fits;
}

static void release_stack(const struct user_stack *stack)
{
	address_space_release(stack->space);
	perf_map_release(stack->perf_map);
}

static struct error *send_message(const struct symbolizer *symbolizer, size_t length)
{
	if (send(symbolizer->channel.socket_fd, &symbolizer->message,
		 offsetof(struct stack_message, text) + length, MSG_NOSIGNAL) < 0)
		return error_system(errno, "cannot reach the recorder");
	return NULL;
}

static void forget_texts(struct symbolizer *symbolizer)
{
	pool_free(&symbolizer->texts);
	symbolizer->text_bytes = 0;
	symbolizer->channel.shared->must_forget = false;
	symbolizer->channel.shared->forgotten_id = symbolizer->last_id;
}

static struct error *identify_frames(struct symbolizer *symbolizer, uint32_t *id)
{
	if (symbolizer->text_bytes > MAX_TEXT_BYTES || symbolizer->channel.shared->must_forget)
		forget_texts(symbolizer);
	size_t length = frames_format(&symbolizer->frames, symbolizer->message.text);
	size_t count = symbolizer->texts.texts.count;
	int64_t index;
	TRY(pool_add_bytes(&symbolizer->texts, symbolizer->message.text, length, &index));
	if (index == (int64_t)count) {
		symbolizer->text_bytes += length;
		symbolizer->message.id = ++symbolizer->last_id;
		struct error *error = send_message(symbolizer, length);
		if (error) {
			forget_texts(symbolizer);
			return error;
		}
	}
	*id = symbolizer->last_id - (symbolizer->texts.texts.count - 1 - index);
	return NULL;
}

static bool has_unknown_module(const struct frames *frames)
{
	for (size_t i = 0; i < frames->count; i++) {
		if (strcmp(frames->items[i].module, "?") == 0)
			return true;
	}
	return false;
}

static struct error *identify(struct symbolizer *symbolizer, const struct user_stack *stack,
			      uint32_t *id, bool *later)
{
	const struct stack_record *record = (const void *)stack->record;
	struct frames *frames = &symbolizer->frames;
	frames->count = 0;
	TRY(add_kernel_frames(&symbolizer->kernel, record->kernel_frames,
			      MAX(record->kernel_bytes, 0) / sizeof(__u64), frames));
	if (!frames->count)
		return error_new("the kernel gave no frames");
	if (record->user_part >= USER_LINKED) {
		if (frames->broken)
			frames_add(frames, "kernel", NULL);
		TRY(add_user_frames(&symbolizer->binaries, stack, frames, later));
	}
	frames->broken |= record->user_part == USER_GONE || record->user_part == USER_OUTSIDE;
	if (*later)
		return NULL;
	if (record->user_part == USER_OUTSIDE || (stack->is_hidden && has_unknown_module(frames)))
		symbolizer->channel.shared->losses[LOSS_PROCESSES]++;
	return identify_frames(symbolizer, id);
}

static void answer(const struct symbolizer *symbolizer, const struct stack_record *record,
		   uint32_t id)
{
	atomic_store_explicit(&symbolizer->channel.answers[ANSWER_SLOT(record->ticket)],
			      (uint64_t)record->ticket << 32 | id, memory_order_release);
}

/* False if it must wait for a binary or a map. */
static bool try_to_answer(struct symbolizer *symbolizer, const struct user_stack *stack)
{
	uint32_t id = 0;
	bool later = false;
	struct error *error = identify(symbolizer, stack, &id, &later);
	if (error)
		symbolizer->channel.shared->losses[LOSS_STACKS_FAILED]++;
	error_free(error);
	if (!later)
		answer(symbolizer, (const void *)stack->record, id);
	return !later;
}

static void retry_pending(struct symbolizer *symbolizer)
{
	struct pending_stacks *pending = &symbolizer->pending;
	size_t count = pending->stacks.count, used_bytes = pending->used_bytes;
	pending->stacks.count = pending->used_bytes = 0;
	for (size_t i = 0; i < count; i++) {
		struct user_stack stack = pending->stacks.items[i];
		if (try_to_answer(symbolizer, &stack))
			release_stack(&stack);
		else
			append_pending(pending, stack);
	}
	if (used_bytes > WARM_BYTES && pending->used_bytes <= WARM_BYTES)
		madvise(pending->records + WARM_BYTES, PENDING_BYTES - WARM_BYTES, MADV_DONTNEED);
}

static void take_first_page(struct symbolizer *symbolizer, const struct first_page_record *record)
{
	struct processes *processes = &symbolizer->processes;
	processes_play_until(processes, record->time_ns);
	const struct process *process =
		processes->is_foreign ? NULL : map_get(&processes->by_pid, &record->pid);
	const struct mapping *program =
		address_space_find(process ? process->space : NULL, record->code_address);
	if (program && !program->file->first_page &&
	    (program->file->first_page = malloc(FIRST_PAGE_BYTES)))
		memcpy(program->file->first_page, record->bytes, FIRST_PAGE_BYTES);
}

static void find_process(struct symbolizer *symbolizer, struct user_stack *stack)
{
	const struct user_stack_record *record = stack->record;
	struct processes *processes = &symbolizer->processes;
	processes_note_cpu_changes(processes, record->cpu_changes);
	processes_play_until(processes, record->stack.time_ns);
	struct process *process = processes->is_foreign ? host_process_find(processes, record) :
							  map_get(&processes->by_pid, &record->pid);
	stack->is_hidden = process && process->is_hidden;
	if (!process || !process->space)
		return;
	if (process->has_jit && !process->perf_map)
		process->perf_map = perf_map_new(&symbolizer->perf_maps, process->exec_ns);
	stack->perf_map = perf_map_share(process->perf_map);
	stack->space = address_space_share(process->space);
	stack->process = (struct process_ids){ record->pid, process->parent, record->root_mount };
	if (TAKE_VALUE(stack->space->pinned, true))
		return;
	vector_for_each(mapping, &stack->space->mappings)
		binaries_pin(&symbolizer->binaries, mapping->file, stack->process);
}

static struct error *take_stack(void *context, const void *record)
{
	struct symbolizer *symbolizer = context;
	struct user_stack stack = { record };
	if (!((const struct stack_record *)record)->ticket) {
		take_first_page(symbolizer, record);
		return NULL;
	}
	if (((const struct stack_record *)record)->user_part >= USER_LINKED)
		find_process(symbolizer, &stack);
	if (!try_to_answer(symbolizer, &stack) && !pending_add(&symbolizer->pending, stack)) {
		symbolizer->channel.shared->losses[LOSS_STACKS_LATE]++;
		answer(symbolizer, record, 0);
	}
	release_stack(&stack);
	return NULL;
}

static void trim(struct symbolizer *symbolizer, int64_t now_ns, bool caught_up)
{
	if (now_ns - symbolizer->binaries_trimmed_ns >= TRIM_EVERY_NS) {
		binaries_trim(&symbolizer->binaries, symbolizer->pending.stacks.count);
		perf_maps_trim(&symbolizer->perf_maps);
		symbolizer->binaries_trimmed_ns = now_ns;
	}
	if (caught_up && symbolizer->channel.mode >= STACKS_FP &&
	    now_ns - symbolizer->processes_trimmed_ns >= NS_PER_S) {
		processes_trim(&symbolizer->processes);
		symbolizer->processes_trimmed_ns = now_ns;
	}
}

static void publish_usage(struct symbolizer *symbolizer)
{
	const struct parser *parser = &symbolizer->channel.parser;
	struct shared_state *shared = symbolizer->channel.shared;
	struct rusage usage;
	struct timespec used;
	clockid_t clock;
	getrusage(RUSAGE_SELF, &usage);
	if (parser->pid && clock_getcpuclockid(parser->pid, &clock) == 0 &&
	    clock_gettime(clock, &used) == 0)
		symbolizer->parser_cpu_ns = used.tv_sec * NS_PER_S + used.tv_nsec;
	shared->cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) + symbolizer->parser_cpu_ns;
	shared->peak_bytes = usage.ru_maxrss * KIB + parser->peak_bytes;
}

/*
 * The ring's end is marked before the events are read, so that each stack finds its code mapped.
 * Returns how many milliseconds the next round can wait.
 */
static int run_round(struct symbolizer *symbolizer)
{
	struct ring *ring = &symbolizer->channel.ring;
	int64_t now_ns = monotonic_ns() - symbolizer->channel.clock_offset_ns;
	ring_mark_end(ring);
	bool busy = ring->end - *ring->consumer >= BUSY_BYTES, reached = true;
	processes_read(&symbolizer->processes);
	if (atomic_exchange(&symbolizer->channel.shared->modules_changed, false)) {
		kernel_names_forget(&symbolizer->kernel);
		if (symbolizer->kernel.namer.symbols)
			error_free(kernel_symbols_refresh(symbolizer->kernel.namer.symbols));
	}
	error_free(ring_read(ring, take_stack, symbolizer, &reached));
	if (reached)
		processes_play_until(&symbolizer->processes, now_ns);
	bool has_maps = perf_maps_collect(&symbolizer->perf_maps);
	if (binaries_collect(&symbolizer->binaries) || has_maps)
		retry_pending(symbolizer);
	perf_maps_read(&symbolizer->perf_maps);
	trim(symbolizer, now_ns, reached);
	publish_usage(symbolizer);
	bool waits = symbolizer->binaries.loading || symbolizer->perf_maps.waited_for;
	return busy || !reached || waits ? BUSY_MS : IDLE_MS;
}

static struct error *begin(struct symbolizer *symbolizer)
{
	const struct channel *channel = &symbolizer->channel;
	symbolizer->kernel =
		(struct kernel_names){ channel->namer, MAP_OF(uint64_t, struct kernel_site) };
	symbolizer->binaries =
		(struct binaries){ MAP_OF(struct file_identity, struct binary *),
				   &symbolizer->channel.parser, &symbolizer->processes,
				   .missed = &channel->shared->losses[LOSS_BINARIES] };
	symbolizer->perf_maps = (struct perf_maps){ .parser = &symbolizer->channel.parser,
						    .clock_offset_ns = channel->clock_offset_ns };
	TRY(ring_map(&symbolizer->channel.ring));
	TRY(pending_open(&symbolizer->pending));
	symbolizer->epoll_fd = epoll_create1(0);
	struct epoll_event by_edge = { .events = EPOLLIN | EPOLLET };
	if (epoll_ctl(symbolizer->epoll_fd, EPOLL_CTL_ADD, channel->ring.fd, &by_edge) != 0 ||
	    epoll_ctl(symbolizer->epoll_fd, EPOLL_CTL_ADD, channel->socket_fd, &by_edge) != 0)
		return error_system(errno, "cannot watch the ring of stacks");
	if (channel->mode >= STACKS_FP) {
		TRY(parser_await(&channel->parser));
		TRY(processes_open(&symbolizer->processes, symbolizer->epoll_fd,
				   channel->clock_offset_ns,
				   &channel->shared->losses[LOSS_MAPPINGS]));
	}
	return send_message(symbolizer, 0);
}

static bool daemon_is_there(const struct symbolizer *symbolizer)
{
	char byte;
	ssize_t length;
	do
		length = recv(symbolizer->channel.socket_fd, &byte, 1, MSG_DONTWAIT);
	while (length > 0);
	return length < 0 && errno == EAGAIN;
}

/* Nothing is released: the process ends when this returns. */
struct error *run_symbolizer(const struct channel *channel)
{
	static struct symbolizer symbolizer;
	symbolizer.channel = *channel;
	TRY(begin(&symbolizer));
	while (daemon_is_there(&symbolizer)) {
		struct epoll_event events[16];
		epoll_wait(symbolizer.epoll_fd, events, ARRAY_SIZE(events), run_round(&symbolizer));
	}
	return NULL;
}
