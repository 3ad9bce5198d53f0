/*
 * The only process that parses binaries and perf maps, and its messages, which pass over
 * SOCK_SEQPACKET. It opens nothing, and is sent descriptors. A file that it read may have taken it
 * over, so the symbolizer checks all that it says.
 */
#pragma once

#include "capture/symbols/elf_file.h"
#include "capture/symbols/function_name.h"
#include "capture/symbols/jit_table.h"
#include "capture/symbols/unwind_rules.h"

/* On the main socket, where the parser first sends an int: 0, or why it still has privilege. */
struct parser_request {
	enum {
		/* Comes with a socket for this load, and on that the binary follows. */
		PARSER_LOAD,
		PARSER_DESCRIBE, /* is answered with a site_reply */
		PARSER_FREE,
		/* The same for a perf map. The request is repeated with the file. */
		PARSER_LOAD_MAP,
		PARSER_DESCRIBE_JIT,
		PARSER_FREE_MAP,
	} kind;
	uint64_t handle;
	uint64_t place; /* an offset in a binary, or an address in a map */
	struct jit_moment moment;
};

/* Until it is done, each is answered with a file that may match the link, or with none. */
struct load_reply {
	uint8_t done;
	uint64_t image; /* 0 if it failed */
	uint32_t bytes;
	struct debug_link link; /* when done, only its build id */
};

struct map_reply {
	uint64_t table; /* 0 if it failed. If it is a new one, the request's stays too */
	uint32_t code_count, bytes;
	uint8_t is_dump;
};

struct site_reply {
	struct frame_rule rule;
	uint32_t peak_kib; /* of the parser */
	char function[MAX_FUNCTION_NAME + 1];
};

/* Gives up all privilege first. Returns when the symbolizer has closed its end. */
void run_parser(int socket_fd);
