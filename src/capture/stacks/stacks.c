#include "capture/stacks/stacks.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "capture/probes.h"
#include "capture/stacks/child_processes.h"

#define ANSWER_BYTES (SERIES_COUNT * SERIES_SLOTS * sizeof(uint64_t))
#define SOCKET_BYTES (4 * MIB)
#define START_PATIENCE_MS 20000
/* From a batch's draining. Longer than a binary's reading may take. */
#define ANSWER_PATIENCE_NS (15 * NS_PER_S)
#define EXIT_PATIENCE_MS 500

const char *const stack_mode_names[STACK_MODE_COUNT] = { NULL, "kernel", "fp", "dwarf" };

struct stacks {
	pid_t namer_pid, parser_pid;
	int socket_fd;
	bool ended; /* the naming process has */
	_Atomic uint64_t *answers;
	struct shared_state *shared;
	struct stack_message message;
};

DEFINE_CLEANUP(struct stacks *, stacks_close)

static bool receive_message(struct stacks *stacks)
{
	ssize_t length =
		recv(stacks->socket_fd, &stacks->message,
		     offsetof(struct stack_message, text) + LONGEST_STACK_TEXT, MSG_DONTWAIT);
	if (length < (ssize_t)offsetof(struct stack_message, text)) {
		stacks->ended |= !length;
		return false;
	}
	stacks->message.text[length - offsetof(struct stack_message, text)] = '\0';
	return true;
}

static void await_message(const struct stacks *stacks, int patience_ms)
{
	poll(&(struct pollfd){ stacks->socket_fd, POLLIN }, 1, patience_ms);
}

static void *map_shared(size_t size, int fd)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_SHARED | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);
	return memory == MAP_FAILED ? NULL : memory;
}

static struct error *start_parser(struct stacks *stacks, struct parser *parser)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
		return error_system(errno, "cannot start reading binaries");
	AUTO_CLOSE int near_end = ends[0];
	AUTO_CLOSE int far_end = ends[1];
	stacks->parser_pid = fork_parser(far_end);
	if (stacks->parser_pid < 0)
		return error_system(errno, "cannot start reading binaries");
	*parser = (struct parser){ stacks->parser_pid, TAKE_FD(near_end) };
	return NULL;
}

static struct error *start_naming(struct stacks *stacks, struct channel *channel)
{
	if (channel->mode >= STACKS_FP)
		TRY(start_parser(stacks, &channel->parser));
	__attribute__((unused)) AUTO_CLOSE int parser_fd = channel->parser.socket_fd;
	int ends[2], size = SOCKET_BYTES;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
		return error_system(errno, "cannot start naming stacks");
	stacks->socket_fd = ends[0];
	AUTO_CLOSE int far_end = ends[1];
	if (setsockopt(far_end, SOL_SOCKET, SO_SNDBUFFORCE, &size, sizeof(size)) != 0)
		setsockopt(far_end, SOL_SOCKET, SO_SNDBUF, &size, sizeof(size));
	channel->socket_fd = far_end;
	stacks->namer_pid = fork_namer(channel);
	return stacks->namer_pid < 0 ? error_system(errno, "cannot start naming stacks") : NULL;
}

struct error *stacks_open(const struct probes *probes, enum stack_mode mode,
			  int64_t clock_offset_ns, struct stacks **result)
{
	AUTO(stacks_close) struct stacks *stacks = calloc(1, sizeof(*stacks));
	if (!stacks)
		return error_no_memory();
	stacks->socket_fd = -1;
	const struct stack_probes *kernel = &probes->stacks;
	stacks->answers = map_shared(ANSWER_BYTES, kernel->answers_fd);
	stacks->shared = map_shared(sizeof(*stacks->shared), -1);
	if (!stacks->answers || !stacks->shared)
		return error_system(errno, "cannot map the table of stacks");
	TRY(start_naming(stacks, &(struct channel){ mode, clock_offset_ns, -1, kernel->ring,
						    kernel->naming_program_fd, kernel->name_map_fd,
						    stacks->answers, stacks->shared,
						    .parser.socket_fd = -1 }));
	await_message(stacks, START_PATIENCE_MS);
	if (!receive_message(stacks))
		return error_new(
			"cannot record stacks: %s",
			stacks->ended ?
				"the process that names them has died" :
				"some process's /proc/PID/maps does not answer; try --stacks=kernel");
	if (*stacks->message.text)
		return error_new("%s", stacks->message.text);
	*result = TAKE(stacks);
	return NULL;
}

/* One that is stuck in a file system cannot die yet, and is left to init. */
static void end_child(pid_t pid)
{
	if (pid <= 0 || kill(pid, SIGKILL) != 0)
		return;
	for (int ms = 0; ms < EXIT_PATIENCE_MS && !waitpid(pid, NULL, WNOHANG); ms++)
		usleep(1000);
}

void stacks_close(struct stacks *stacks)
{
	if (!stacks)
		return;
	end_child(stacks->namer_pid);
	end_child(stacks->parser_pid);
	close_cleanup(&stacks->socket_fd);
	if (stacks->answers)
		munmap((void *)stacks->answers, ANSWER_BYTES);
	if (stacks->shared)
		munmap(stacks->shared, sizeof(*stacks->shared));
	free(stacks);
}

void stacks_follow_modules(struct stacks *stacks)
{
	if (stacks)
		stacks->shared->modules_changed = true;
}

void stacks_add_counters(const struct stacks *stacks, struct capture_counters *counters)
{
	if (!stacks)
		return;
	for (int loss = FIRST_STACK_LOSS; loss < LOSS_COUNT; loss++)
		counters->losses[loss] += stacks->shared->losses[loss];
	counters->naming_cpu_ns = stacks->shared->cpu_ns;
	counters->naming_peak_bytes = stacks->shared->peak_bytes;
}

bool stacks_may_repeat(struct stacks *stacks, uint32_t id, bool end_it)
{
	bool may_repeat = id > stacks->shared->forgotten_id;
	if (may_repeat && end_it)
		stacks->shared->must_forget = true;
	return may_repeat;
}

struct settling {
	struct stacks *stacks;
	struct batch *batch;
	bool (*may_wait)(void *context);
	void *context;
	bool asked, given_up;
};

static struct error *take_texts(struct stacks *stacks, struct batch *batch)
{
	while (receive_message(stacks)) {
		struct captured_stack stack = { stacks->message.id };
		TRY(batch_copy_text(batch, stacks->message.text, &stack.text));
		TRY(vector_push(&batch->stacks, stack));
	}
	return NULL;
}

static struct error *wait_a_moment(struct settling *settling)
{
	struct stacks *stacks = settling->stacks;
	if (!TAKE_VALUE(settling->asked, true))
		send(stacks->socket_fd, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
	await_message(stacks, 1);
	TRY(take_texts(stacks, settling->batch));
	settling->given_up =
		stacks->ended ||
		monotonic_ns() - settling->batch->drained_clock_ns > ANSWER_PATIENCE_NS ||
		(settling->may_wait && !settling->may_wait(settling->context));
	return NULL;
}

static bool is_overtaken(uint32_t ticket, uint32_t answered)
{
	return answered && ((answered - ticket) & SERIAL_MASK) < SERIAL_MASK / 2;
}

static struct error *redeem(struct settling *settling, uint32_t *stack)
{
	while (IS_TICKET(*stack)) {
		uint64_t answer = settling->stacks->answers[ANSWER_SLOT(*stack)];
		if (answer >> 32 == *stack) {
			*stack = answer;
		} else if (settling->given_up || is_overtaken(*stack, answer >> 32)) {
			settling->stacks->shared->losses[LOSS_STACKS_LATE]++;
			*stack = 0;
		} else {
			TRY(wait_a_moment(settling));
		}
	}
	return NULL;
}

/* Parts that only their tickets kept apart become one. */
static struct error *redeem_request(struct settling *settling, struct request *request)
{
	if (!request->part_count)
		return redeem(settling, &request->origin.stack);
	for (size_t i = 0; i < request->part_count; i++)
		TRY(redeem(settling, &request->parts[i].origin.stack));
	AUTO_FREE struct part *parts = TAKE(request->parts);
	size_t part_count = TAKE_VALUE(request->part_count, 0);
	size_t stretch_count = TAKE_VALUE(request->stretch_count, 0);
	TRY(request_set_parts(request, parts, part_count));
	return request_add_stretches(request, parts + part_count, stretch_count);
}

struct error *stacks_resolve(struct stacks *stacks, struct batch *batch,
			     bool (*may_wait)(void *context), void *context)
{
	if (!stacks)
		return NULL;
	struct settling settling = { stacks, batch, may_wait, context };
	vector_for_each(request, &batch->requests)
		TRY(redeem_request(&settling, request));
	TRY(take_texts(stacks, batch));
	stacks_add_counters(stacks, &batch->counters);
	batch->counters.naming_died = stacks->ended;
	return NULL;
}
