/*
 * What passes between the namer and the parser, over SOCK_SEQPACKET. The parser may have been
 * taken over by a file that it read, so the namer checks all that it says.
 */
#pragma once

#include "capture/symbols/debug_file.h"
#include "capture/symbols/frame_rule.h"
#include "capture/symbols/function_name.h"

/* On the main socket, where the parser first sends an int: 0, or why it still has privilege. */
struct parser_request {
	enum {
		/* Comes with a socket for this reading, and on that the binary follows. */
		PARSER_READ,
		PARSER_DESCRIBE, /* is answered with a site_reply */
		PARSER_FREE,
	} kind;
	uint64_t image, offset;
};

/* Until it is done, the namer answers each with a file that may match the link, or with none. */
struct reading_reply {
	uint8_t done;
	uint64_t image; /* 0 if it failed */
	uint32_t bytes;
	struct debug_link link; /* when done, only its build id */
};

struct site_reply {
	struct frame_rule rule;
	uint32_t peak_kib; /* of the parser */
	char function[LONGEST_FUNCTION_NAME + 1];
};

/* `fd` may be -1, and stays the caller's. */
bool message_send(int socket_fd, const void *message, size_t size, int fd);
/* False unless one of just this size came. A descriptor is taken only if `fd` is not NULL. */
bool message_receive(int socket_fd, void *message, size_t size, int *fd);
