/* The symbolizer's end of its connection to the parser. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "capture/symbols/parser.h"

struct parser {
	pid_t pid;
	int socket_fd;
	bool failed; /* and was killed */
	int64_t peak_bytes;
};

struct site {
	char *function; /* NULL if no symbol covers it */
	struct frame_rule rule;
};

/* Returns once it has given up its privilege. */
MUST_CHECK struct error *parser_await(const struct parser *parser);

/* Returns the socket for this load, or -1. Any thread may call it. */
int parser_begin_load(const struct parser *parser, const struct parser_request *request);
/* False if the parser has failed. The reply has been made safe to use. */
bool parser_ask(struct parser *parser, const struct parser_request *request,
		struct site_reply *reply);
