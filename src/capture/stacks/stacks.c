#include "capture/stacks/stacks.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/numbers.h"
#include "capture/probes.h"
#include "capture/stacks/symbolizer.h"
#include "capture/symbols/parser.h"

#define MAX_MEMORY_BYTES GIB
/* The symbolizer must open a brief program's file before it is deleted, even on a busy machine. */
#define NICENESS (-10)
#define ANSWER_BYTES (SERIES_COUNT * SERIES_SLOTS * sizeof(uint64_t))
#define SOCKET_BYTES (4 * MIB)
#define START_TIMEOUT_MS 20000
/* From when a batch was drained. Longer than loading a binary may take. */
#define ANSWER_TIMEOUT_NS (15 * NS_PER_S)
#define EXIT_TIMEOUT_MS 500

const char *const stack_mode_names[STACK_MODE_COUNT] = { NULL, "kernel", "fp", "dwarf" };

struct stacks {
	pid_t symbolizer_pid, parser_pid;
	int socket_fd;
	bool ended; /* the symbolizer has exited */
	_Atomic uint64_t *answers;
	struct shared_state *shared;
	struct stack_message message;
};

DEFINE_CLEANUP(struct stacks *, stacks_close)

/* A child must not keep the probes attached, or the control socket's name taken. */
static void close_all_but(const int *kept, size_t count)
{
	int nothing = open("/dev/null", O_RDWR), highest = STDERR_FILENO;
	for (size_t i = 0; i < count; i++)
		highest = MAX(highest, kept[i]);
	for (int fd = 0; fd <= highest; fd++) {
		bool is_kept = false;
		for (size_t i = 0; i < count; i++)
			is_kept |= fd == kept[i];
		if (!is_kept && fd <= STDERR_FILENO)
			dup2(nothing, fd);
		else if (!is_kept)
			close(fd);
	}
	close_range(highest + 1, ~0U, 0);
}

static void set_limits(void)
{
	struct rlimit files;
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
#ifndef __SANITIZE_ADDRESS__
	setrlimit(RLIMIT_DATA, &(struct rlimit){ MAX_MEMORY_BYTES, MAX_MEMORY_BYTES });
#endif
	setpriority(PRIO_PROCESS, 0, NICENESS);
	/* Users' files decide its size, so it must not share the recorder's protection. */
	AUTO_CLOSE int fd = open("/proc/self/oom_score_adj", O_WRONLY);
	dprintf(fd, "0");
}

static void become_child(const char *name, const int *kept_fds, size_t count)
{
	/* Ctrl-C reaches it too, and the last stacks are still to be named. */
	signal(SIGINT, SIG_IGN);
	signal(SIGTERM, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_NAME, name);
	close_all_but(kept_fds, count);
	set_limits();
}

/* No other thread may hold a lock of ours. These two return as fork() does to the parent. */
static pid_t fork_parser(int socket_fd)
{
	pid_t pid = fork();
	if (pid)
		return pid;
	become_child("ioledger-elf", &socket_fd, 1);
	if (chdir("/") == 0)
		run_parser(socket_fd);
	_exit(EXIT_SUCCESS);
}

static pid_t fork_symbolizer(const struct channel *channel)
{
	pid_t pid = fork();
	if (pid)
		return pid;
	const int kept_fds[] = { channel->socket_fd, channel->ring.fd, channel->namer.program_fd,
				 channel->namer.map_fd, channel->parser.socket_fd };
	become_child("ioledger-stacks", kept_fds, ARRAY_SIZE(kept_fds));
	struct error *error =
		chdir("/") == 0 ? run_symbolizer(channel) : error_new("cannot enter /");
	if (error) {
		static struct stack_message message;
		size_t length = strnlen(error->message, MAX_STACK_TEXT);
		memcpy(message.text, error->message, length);
		send(channel->socket_fd, &message, offsetof(struct stack_message, text) + length,
		     MSG_NOSIGNAL);
	}
	_exit(error ? EXIT_FAILURE : EXIT_SUCCESS);
}

static bool receive_message(struct stacks *stacks)
{
	ssize_t length = recv(stacks->socket_fd, &stacks->message,
			      offsetof(struct stack_message, text) + MAX_STACK_TEXT, MSG_DONTWAIT);
	if (length < (ssize_t)offsetof(struct stack_message, text)) {
		stacks->ended |= !length;
		return false;
	}
	stacks->message.text[length - offsetof(struct stack_message, text)] = '\0';
	return true;
}

static void await_message(const struct stacks *stacks, int timeout_ms)
{
	poll(&(struct pollfd){ stacks->socket_fd, POLLIN }, 1, timeout_ms);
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

static struct error *start_symbolizer(struct stacks *stacks, struct channel *channel)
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
	stacks->symbolizer_pid = fork_symbolizer(channel);
	return stacks->symbolizer_pid < 0 ? error_system(errno, "cannot start naming stacks") :
					    NULL;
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
	TRY(start_symbolizer(stacks, &(struct channel){ mode, clock_offset_ns, -1, kernel->ring,
							probes->namer, stacks->answers,
							stacks->shared, .parser.socket_fd = -1 }));
	await_message(stacks, START_TIMEOUT_MS);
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
	for (int ms = 0; ms < EXIT_TIMEOUT_MS && !waitpid(pid, NULL, WNOHANG); ms++)
		usleep(1000);
}

void stacks_close(struct stacks *stacks)
{
	if (!stacks)
		return;
	end_child(stacks->symbolizer_pid);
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

struct resolver {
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

static struct error *wait_a_moment(struct resolver *resolver)
{
	struct stacks *stacks = resolver->stacks;
	if (!TAKE_VALUE(resolver->asked, true))
		send(stacks->socket_fd, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
	await_message(stacks, 1);
	TRY(take_texts(stacks, resolver->batch));
	resolver->given_up =
		stacks->ended ||
		monotonic_ns() - resolver->batch->drained_clock_ns > ANSWER_TIMEOUT_NS ||
		(resolver->may_wait && !resolver->may_wait(resolver->context));
	return NULL;
}

static bool is_overtaken(uint32_t ticket, uint32_t answered)
{
	return answered && ((answered - ticket) & SERIAL_MASK) < SERIAL_MASK / 2;
}

static struct error *resolve_ticket(struct resolver *resolver, uint32_t *stack)
{
	while (IS_TICKET(*stack)) {
		uint64_t answer = resolver->stacks->answers[ANSWER_SLOT(*stack)];
		if (answer >> 32 == *stack) {
			*stack = answer;
		} else if (resolver->given_up || is_overtaken(*stack, answer >> 32)) {
			resolver->stacks->shared->losses[LOSS_STACKS_LATE]++;
			*stack = 0;
		} else {
			TRY(wait_a_moment(resolver));
		}
	}
	return NULL;
}

/* Parts that only their tickets kept apart become one. */
static struct error *resolve_request(struct resolver *resolver, struct request *request)
{
	if (!request->part_count)
		return resolve_ticket(resolver, &request->origin.stack);
	for (size_t i = 0; i < request->part_count; i++)
		TRY(resolve_ticket(resolver, &request->parts[i].origin.stack));
	AUTO_FREE struct part *parts = TAKE(request->parts);
	size_t part_count = TAKE_VALUE(request->part_count, 0);
	size_t extent_count = TAKE_VALUE(request->extent_count, 0);
	TRY(request_set_parts(request, parts, part_count));
	return request_add_extents(request, parts + part_count, extent_count);
}

struct error *stacks_resolve(struct stacks *stacks, struct batch *batch,
			     bool (*may_wait)(void *context), void *context)
{
	if (!stacks)
		return NULL;
	struct resolver resolver = { stacks, batch, may_wait, context };
	vector_for_each(request, &batch->requests)
		TRY(resolve_request(&resolver, request));
	vector_for_each(wait, &batch->waits) {
		TRY(resolve_ticket(&resolver, &wait->ticket));
		if (wait->ticket)
			wait->stack = TAKE_VALUE(wait->ticket, 0);
	}
	TRY(take_texts(stacks, batch));
	stacks_add_counters(stacks, &batch->counters);
	batch->counters.naming_died = stacks->ended;
	return NULL;
}
