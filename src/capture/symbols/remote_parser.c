#include "capture/symbols/remote_parser.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/message.h"

#define TIMEOUT_S 10

struct error *parser_await(const struct parser *parser)
{
	struct timeval timeout = { TIMEOUT_S };
	int failure;
	if (setsockopt(parser->socket_fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) ||
	    setsockopt(parser->socket_fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)))
		return error_system(errno, "cannot start reading binaries");
	if (message_receive(parser->socket_fd, &failure, sizeof(failure), NULL) != sizeof(failure))
		return error_new("cannot record stacks: the process that reads binaries has died");
	if (failure)
		return error_system(
			failure,
			"cannot confine the process that reads binaries (use --stacks=kernel)");
	return NULL;
}

int parser_begin_load(const struct parser *parser, const struct parser_request *request)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
		return -1;
	AUTO_CLOSE int near_end = ends[0];
	AUTO_CLOSE int far_end = ends[1];
	if (!message_send(parser->socket_fd, request, sizeof(*request), far_end))
		return -1;
	return TAKE_FD(near_end);
}

/* The unwinder uses these numbers as indexes. */
static bool is_within_bounds(const struct frame_rule *rule)
{
	bool fine = rule->return_register < REGISTER_COUNT && rule->cfa.base <= BASE_CFA &&
		    !((uint64_t)rule->restored >> REGISTER_COUNT);
	for (int number = 0; number < REGISTER_COUNT; number++)
		fine &= !(rule->restored & 1U << number) || rule->recipes[number].base <= BASE_CFA;
	return fine;
}

/* After a reply that is late or malformed, no later one could be matched with its request. */
bool parser_ask(struct parser *parser, const struct parser_request *request,
		struct site_reply *reply)
{
	if (parser->failed)
		return false;
	if (!message_send(parser->socket_fd, request, sizeof(*request), -1) ||
	    message_receive(parser->socket_fd, reply, sizeof(*reply), NULL) != sizeof(*reply)) {
		parser->failed = true;
		kill(parser->pid, SIGKILL);
		return false;
	}
	parser->peak_bytes = reply->peak_kib * KIB;
	reply->function[MAX_FUNCTION_NAME] = '\0';
	replace_separators(reply->function);
	if (!is_within_bounds(&reply->rule))
		reply->rule = (struct frame_rule){ RULE_UNUSABLE };
	return true;
}
