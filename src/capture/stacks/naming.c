#include "capture/stacks/naming.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/pool.h"
#include "capture/stacks/kernel_frames.h"
#include "capture/stacks/processes.h"
#include "capture/stacks/waiting_room.h"

/* Past this, texts are forgotten. That costs only some repeated rows. */
#define MAX_TEXT_BYTES (32 * MIB)
#define IDLE_MS 100
/* The probes wake us only as the ring passes a mark, which it may have done while we worked. */
#define BUSY_BYTES (256 * KIB)
#define BUSY_MS 2
#define TIDY_EVERY_NS (50 * NS_PER_MS)

struct naming {
	struct channel channel;
	int epoll_fd;
	struct kernel_names kernel;
	struct processes processes;
	struct binaries binaries;
	struct waiting_room waiting;
	struct pool texts;
	size_t text_bytes;
	uint32_t last_id;
	int64_t binaries_tidied_ns, processes_tidied_ns, parser_cpu_ns;
	struct frames frames;
	struct stack_message message;
};

static struct error *send_message(const struct naming *naming, size_t length)
{
	if (send(naming->channel.socket_fd, &naming->message,
		 offsetof(struct stack_message, text) + length, MSG_NOSIGNAL) < 0)
		return error_system(errno, "cannot reach the recorder");
	return NULL;
}

static void forget_texts(struct naming *naming)
{
	pool_free(&naming->texts);
	naming->texts = (struct pool){ 0 };
	naming->text_bytes = 0;
	naming->channel.shared->must_forget = false;
	naming->channel.shared->forgotten_id = naming->last_id;
}

static struct error *identify_frames(struct naming *naming, uint32_t *id)
{
	if (naming->text_bytes > MAX_TEXT_BYTES || naming->channel.shared->must_forget)
		forget_texts(naming);
	size_t length = frames_spell(&naming->frames, naming->message.text);
	size_t count = naming->texts.texts.count;
	int64_t index;
	TRY(pool_add_bytes(&naming->texts, naming->message.text, length, &index));
	if (index == (int64_t)count) {
		naming->text_bytes += length;
		naming->message.id = ++naming->last_id;
		struct error *error = send_message(naming, length);
		if (error) {
			forget_texts(naming);
			return error;
		}
	}
	*id = naming->last_id - (naming->texts.texts.count - 1 - index);
	return NULL;
}

static struct error *identify(struct naming *naming, const struct user_stack *stack, uint32_t *id,
			      bool *later)
{
	const struct stack_record *record = (const void *)stack->record;
	struct frames *frames = &naming->frames;
	frames->count = 0;
	TRY(add_kernel_frames(&naming->kernel, record, frames));
	if (!frames->count)
		return error_new("the kernel gave no frames");
	if (record->user_part >= USER_LINKED) {
		if (frames->broken)
			frames_add(frames, "kernel", NULL);
		TRY(add_user_frames(&naming->binaries, stack, frames, later));
	}
	frames->broken |= record->user_part == USER_GONE;
	return *later ? NULL : identify_frames(naming, id);
}

static void answer(const struct naming *naming, const struct stack_record *record, uint32_t id)
{
	atomic_store_explicit(&naming->channel.answers[ANSWER_SLOT(record->ticket)],
			      (uint64_t)record->ticket << 32 | id, memory_order_release);
}

/* False if it must wait for a binary. */
static bool try_to_answer(void *context, const struct user_stack *stack)
{
	struct naming *naming = context;
	uint32_t id = 0;
	bool later = false;
	struct error *error = identify(naming, stack, &id, &later);
	if (error)
		naming->channel.shared->losses[LOSS_STACKS_FAILED]++;
	error_free(error);
	if (!later)
		answer(naming, (const void *)stack->record, id);
	return !later;
}

static const struct process *process_at(struct naming *naming, uint32_t pid, int64_t time_ns)
{
	processes_play_until(&naming->processes, time_ns);
	return map_get(&naming->processes.by_pid, &pid);
}

static void take_first_page(struct naming *naming, const struct first_page_record *record)
{
	const struct process *process = process_at(naming, record->pid, record->time_ns);
	const struct mapping *program =
		address_space_find(process ? process->space : NULL, record->code_address);
	if (program && !program->file->first_page &&
	    (program->file->first_page = malloc(FIRST_PAGE_BYTES)))
		memcpy(program->file->first_page, record->bytes, FIRST_PAGE_BYTES);
}

static void find_process(struct naming *naming, struct user_stack *stack)
{
	const struct user_stack_record *record = stack->record;
	processes_note_cpu_changes(&naming->processes, record->cpu_changes);
	const struct process *process = process_at(naming, record->pid, record->stack.time_ns);
	if (!process || !process->space)
		return;
	stack->space = address_space_share(process->space);
	stack->process = (struct process_ids){ record->pid, process->parent, record->root_mount };
	if (TAKE_VALUE(stack->space->pinned, true))
		return;
	vector_for_each(mapping, &stack->space->mappings)
		binaries_pin(&naming->binaries, mapping->file, stack->process);
}

static struct error *take_stack(void *context, const void *record)
{
	struct naming *naming = context;
	struct user_stack stack = { record };
	if (!((const struct stack_record *)record)->ticket) {
		take_first_page(naming, record);
		return NULL;
	}
	if (((const struct stack_record *)record)->user_part >= USER_LINKED)
		find_process(naming, &stack);
	if (!try_to_answer(naming, &stack) && !waiting_room_add(&naming->waiting, stack)) {
		naming->channel.shared->losses[LOSS_STACKS_LATE]++;
		answer(naming, record, 0);
	}
	address_space_release(stack.space);
	return NULL;
}

static void tidy(struct naming *naming, int64_t now_ns, bool caught_up)
{
	if (now_ns - naming->binaries_tidied_ns >= TIDY_EVERY_NS) {
		binaries_tidy(&naming->binaries, naming->waiting.stacks.count);
		naming->binaries_tidied_ns = now_ns;
	}
	if (caught_up && naming->channel.mode >= STACKS_FP &&
	    now_ns - naming->processes_tidied_ns >= NS_PER_S) {
		processes_tidy(&naming->processes);
		naming->processes_tidied_ns = now_ns;
	}
}

static void publish_usage(struct naming *naming)
{
	const struct parser *parser = &naming->channel.parser;
	struct shared_state *shared = naming->channel.shared;
	struct rusage usage;
	struct timespec used;
	clockid_t clock;
	getrusage(RUSAGE_SELF, &usage);
	if (parser->pid && clock_getcpuclockid(parser->pid, &clock) == 0 &&
	    clock_gettime(clock, &used) == 0)
		naming->parser_cpu_ns = used.tv_sec * NS_PER_S + used.tv_nsec;
	shared->cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) + naming->parser_cpu_ns;
	shared->peak_bytes = usage.ru_maxrss * KIB + parser->peak_bytes;
}

/*
 * The goal is set before the changes are read, so that each stack finds its code mapped.
 * Returns how many milliseconds the next round can wait.
 */
static int run_round(struct naming *naming)
{
	struct ring *ring = &naming->channel.ring;
	int64_t now_ns = monotonic_ns() - naming->channel.clock_offset_ns;
	ring_set_goal(ring);
	bool busy = ring->goal - *ring->consumer >= BUSY_BYTES, reached = true;
	processes_read(&naming->processes);
	if (atomic_exchange(&naming->channel.shared->modules_changed, false))
		kernel_names_forget(&naming->kernel);
	error_free(ring_read(ring, take_stack, naming, &reached));
	if (reached)
		processes_play_until(&naming->processes, now_ns);
	if (binaries_collect(&naming->binaries))
		waiting_room_retry(&naming->waiting, try_to_answer, naming);
	tidy(naming, now_ns, reached);
	publish_usage(naming);
	return busy || !reached || naming->binaries.reading ? BUSY_MS : IDLE_MS;
}

static struct error *begin(struct naming *naming)
{
	const struct channel *channel = &naming->channel;
	kernel_names_init(&naming->kernel, channel->program_fd, channel->name_map_fd);
	binaries_init(&naming->binaries, &naming->channel.parser, &naming->processes,
		      &channel->shared->losses[LOSS_BINARIES]);
	TRY(ring_map(&naming->channel.ring));
	TRY(waiting_room_open(&naming->waiting));
	naming->epoll_fd = epoll_create1(0);
	struct epoll_event by_edge = { .events = EPOLLIN | EPOLLET };
	if (epoll_ctl(naming->epoll_fd, EPOLL_CTL_ADD, channel->ring.fd, &by_edge) != 0 ||
	    epoll_ctl(naming->epoll_fd, EPOLL_CTL_ADD, channel->socket_fd, &by_edge) != 0)
		return error_system(errno, "cannot watch the ring of stacks");
	if (channel->mode >= STACKS_FP) {
		TRY(parser_await(&channel->parser));
		TRY(processes_open(&naming->processes, naming->epoll_fd, channel->clock_offset_ns,
				   &channel->shared->losses[LOSS_MAPPINGS]));
	}
	return send_message(naming, 0);
}

static bool daemon_is_there(const struct naming *naming)
{
	char byte;
	ssize_t length;
	do
		length = recv(naming->channel.socket_fd, &byte, 1, MSG_DONTWAIT);
	while (length > 0);
	return length < 0 && errno == EAGAIN;
}

/* Nothing is released: the process ends when this returns. */
struct error *name_stacks(const struct channel *channel)
{
	static struct naming naming;
	naming.channel = *channel;
	TRY(begin(&naming));
	while (daemon_is_there(&naming)) {
		struct epoll_event events[16];
		epoll_wait(naming.epoll_fd, events, ARRAY_SIZE(events), run_round(&naming));
	}
	return NULL;
}
